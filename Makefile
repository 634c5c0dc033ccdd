PYTHON ?= python3
BIN := .venv/bin
KERNEL := CMakeLists.txt $(wildcard vluxy_jax/kernels/native/*/*.h vluxy_jax/kernels/native/*/*.cc vluxy_jax/kernels/native/*/*.cu)

# The extra that suits this machine's cards, or nothing. CUDA 13 needs driver 580 and Turing, and CUDA 12 needs 525.
lowest = $(shell nvidia-smi --query-gpu=$(1) --format=csv,noheader 2>/dev/null | grep -Eo '^[0-9]+\.[0-9]+' | sort -n | head -1)
ifeq ($(origin CUDA_EXTRA),undefined)
CUDA_EXTRA := $(shell awk -v driver=$(call lowest,driver_version) -v card=$(call lowest,compute_cap) \
  'BEGIN { if (driver + 0 >= 525) print (driver + 0 >= 580 && (card == "" || card >= 7.5)) ? "cuda" : "cuda12" }')
endif
DEMO_INSTALL := .venv/installed$(CUDA_EXTRA:%=-%)
CHECK_INSTALL := .venv/installed-test$(CUDA_EXTRA:%=-%)

# A quick install leaves out the builds that only tests run. It also leaves Python to compile the few modules that it
# imports, which is why Python must be allowed to keep them.
QUICK_INSTALL := PIP_COMPILE=0 $(BIN)/pip install --quiet --config-settings cmake.define.VLUXY_ALL_BUILDS=OFF --editable
unexport PYTHONDONTWRITEBYTECODE

# Several processes cannot each reserve most of a card, so only the demo and check-gpu use one.
test notebooks benchmark: export JAX_PLATFORMS ?= cpu

.PHONY: demo test lint notebooks benchmark check-gpu

demo: $(DEMO_INSTALL)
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

check-gpu: $(CHECK_INSTALL)
	$(BIN)/python -m benchmarks.gpu

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(DEMO_INSTALL): pyproject.toml $(KERNEL) | $(BIN)/python
	rm -f .venv/installed-dev
	$(QUICK_INSTALL) ".$(CUDA_EXTRA:%=[%])"
	touch $@

$(CHECK_INSTALL): pyproject.toml $(KERNEL) | $(BIN)/python
	rm -f .venv/installed-dev
	$(QUICK_INSTALL) ".[$(CUDA_EXTRA:%=%,)test]"
	touch $(DEMO_INSTALL) $@

.venv/installed-dev: pyproject.toml $(KERNEL) | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch .venv/installed .venv/installed-test $@
