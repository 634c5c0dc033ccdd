PYTHON ?= python3
BIN := .venv/bin
KERNEL := CMakeLists.txt $(wildcard vluxy_jax/kernels/native/*/*.h vluxy_jax/kernels/native/*/*.cc vluxy_jax/kernels/native/*/*.cu)

.PHONY: demo test lint notebooks benchmark check-gpu

demo: .venv/installed
	$(BIN)/vluxy demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(filter-out CMakeLists.txt,$(KERNEL))

notebooks: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter execute notebooks/*.ipynb

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed

check-gpu: .venv/installed-dev
	$(BIN)/pip install --quiet "jax[cuda$$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')]" --editable .
	$(BIN)/python -m benchmarks.gpu

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(KERNEL) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml $(KERNEL) | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch .venv/installed $@
