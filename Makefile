PYTHON ?= python3
BIN := .venv/bin
KERNEL := CMakeLists.txt $(wildcard vluxy_jax/kernels/native/*/*.h vluxy_jax/kernels/native/*/*.cc vluxy_jax/kernels/native/*/*.cu)

# The extra that suits this machine's cards, or nothing. CUDA 13 needs driver 580 and Turing, and CUDA 12 needs 525.
lowest = $(shell nvidia-smi --query-gpu=$(1) --format=csv,noheader 2>/dev/null | grep -Eo '^[0-9]+\.[0-9]+' | sort -n | head -1)
ifeq ($(origin CUDA_EXTRA),undefined)
CUDA_EXTRA := $(shell awk -v driver=$(call lowest,driver_version) -v card=$(call lowest,compute_cap) \
  'BEGIN { if (driver + 0 >= 525) print (driver + 0 >= 580 && (card == "" || card >= 7.5)) ? "cuda" : "cuda12" }')
endif

# $(call quick_install,KERNEL,+EXTRA+EXTRA) compiles a draft or a tuned kernel while a second pip fetches the requirements.
quick_install = $(MAKE) --no-print-directory --silent --jobs=2 .venv/kernel-$(1) .venv/requires-base$(2)$(CUDA_EXTRA:%=+%)
# Python compiles the few modules that it imports sooner than pip compiles them all, so it must be allowed to keep them.
QUICK_PIP := PIP_COMPILE=0 $(BIN)/pip install --quiet
INSTALL := $(QUICK_PIP)
unexport PYTHONDONTWRITEBYTECODE

define LIST_REQUIREMENTS
import pathlib, sys, tomllib
project = tomllib.loads(pathlib.Path("pyproject.toml").read_text("utf-8"))["project"]
groups = {"base": project["dependencies"], **project["optional-dependencies"]}
print(*(line for name in sys.argv[1].split("+") for line in groups[name] if "vluxy" not in line), sep="\n")
endef
export LIST_REQUIREMENTS

# Several processes cannot each reserve most of a card, so only the demo and check-gpu use one.
test test-slow notebooks benchmark: export JAX_PLATFORMS ?= cpu

.PHONY: demo test test-slow lint notebooks benchmark check-gpu

demo:
	@$(call quick_install,draft)
	$(BIN)/vluxy demo

# `make test MARKS=` runs the slow tests too. That is quicker than two runs, since they share what they compile.
MARKS ?= not slow
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=loadfile -m "$(MARKS)"

test-slow: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=loadfile -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(filter-out CMakeLists.txt,$(KERNEL)) tests/arm/lanes.cc

notebooks: .venv/installed-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter execute notebooks/*.ipynb

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed

check-gpu:
	@$(call quick_install,tuned,+all+test)
	$(BIN)/python -m benchmarks.gpu

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/kernel-draft .venv/kernel-tuned: pyproject.toml $(KERNEL) | $(BIN)/python
	echo "Compiling the kernel for this processor"
	rm -f .venv/installed-dev .venv/kernel-*
	$(QUICK_PIP) --no-deps --editable . --config-settings cmake.define.VLUXY_ALL_BUILDS=OFF \
	  --config-settings cmake.define.VLUXY_FULL_SPEED=$(if $(findstring tuned,$@),ON,OFF)
	touch .venv/kernel-draft $@

.venv/requires-%: pyproject.toml | $(BIN)/python
	echo "Installing the requirements ($*) into .venv"
	$(BIN)/python -c "$$LIST_REQUIREMENTS" $* >.venv/requirements.txt
	$(INSTALL) --requirement .venv/requirements.txt
	$(BIN)/python -c "import jax, matplotlib.pyplot, shapely"  # Compiles them while the kernel is still building.
	touch $@

.venv/kernel-all: pyproject.toml $(KERNEL) | $(BIN)/python
	$(QUICK_PIP) --no-deps --editable .
	touch .venv/kernel-draft .venv/kernel-tuned $@

# pip takes over a minute to install so many requirements, and uv a few seconds.
.venv/installed-dev: pyproject.toml $(KERNEL) | $(BIN)/python
	$(QUICK_PIP) uv
	@$(MAKE) --no-print-directory --silent --jobs=2 .venv/kernel-all .venv/requires-base+all+viewer+test+dev \
	  INSTALL="$(BIN)/uv pip install --quiet --python $(BIN)/python"
	touch .venv/requires-base $@
