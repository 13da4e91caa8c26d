PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
TORCH = .stacks/torch-cpu
TORCH_CUDA = .stacks/torch-cuda
TORCH_CUDA_VERSION = 2.14.1

.PHONY: compiled scan test test-slow test-all test-stacks lint stacks bench bundle

# make scan STACK=/opt/venv/bin/python. `doctor` would repeat the scan's remarks, so they are shown only if it fails.
scan: $(VENV)/.installed
	@$(BIN)/ixprobe scan --trials $(if $(STACK),--python $(STACK))
	@echo
	@report="$$(dirname "$$(ls -t reports/*/report.yaml | head -1)")"; exec 3>&1; \
	  remarks="$$($(BIN)/ixprobe doctor -r "$$report" 2>&1 >&3)"; test $$? -ne 2 || { echo "$$remarks"; exit 2; }
	@echo
	@echo 'next: make scan STACK=/path/to/python   for the Python that has your stack'
	@echo '      docs/tutorial.md                  to practise without a GPU'

# The tests start ixprobe thousands of times, and where Python may not write byte code it compiles each time.
compiled: $(VENV)/.installed-dev
	@$(BIN)/python -m compileall -q ixprobe probes

# One more than there are cores, since some tests only wait.
WORKERS ?= $(shell expr $$(nproc) + 1)

PYTEST = $(BIN)/pytest -q -n $(WORKERS) --dist worksteal $(FLAGS)

test: compiled
	$(PYTEST) -m 'not slow and not stacks'

test-slow: compiled
	$(PYTEST) -m 'slow and not stacks'

test-all: compiled
	$(PYTEST) $(TESTS)

test-stacks: compiled stacks
	$(PYTEST) -m stacks

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/.installed-dev stacks .stacks/vllm/.installed
	$(BIN)/python benchmarks/run.py

# make bundle FOR_PYTHON=3.10 FOR_MACHINE=aarch64
FOR_PYTHON ?= 3.10
FOR_MACHINE ?= x86_64
bundle: $(VENV)/.installed-dev
	$(BIN)/python tools/bundle.py $(FOR_PYTHON) $(FOR_MACHINE) dist

stacks: $(TORCH)/.installed $(TORCH_CUDA)/.installed $(TORCH)-3.10/.installed $(TORCH)-3.12/.installed \
  .stacks/wheels/.fetched .stacks/modules/.fetched .stacks/rocm/.fetched .stacks/vllm-python/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	@touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@

$(TORCH)/.installed:
	$(PYTHON) -m venv $(TORCH)
	$(TORCH)/bin/pip install -q torch==2.13.0 numpy ninja
	@touch $@

# `record` has one hook for Python 3.10 and 3.11, and another from 3.12 on. These compute on the CPU, but PyPI's torch
# does not load without NVIDIA's libraries. They are 3 GB and the same for every Python, so they are borrowed.
$(TORCH)-%/.installed: | $(TORCH_CUDA)/.installed
	$$(tools/find_python.sh $*) -m venv --clear $(@D)
	$(@D)/bin/pip install -q filelock fsspec jinja2 networkx numpy setuptools sympy typing-extensions
	$(@D)/bin/pip install -q --no-deps torch==$(TORCH_CUDA_VERSION)
	ln -s $(abspath $(TORCH_CUDA))/lib/*/site-packages/nvidia $(@D)/lib/*/site-packages
	@touch $@

$(TORCH_CUDA)/.installed:
	$(PYTHON) -m venv $(TORCH_CUDA)
	$(TORCH_CUDA)/bin/pip install -q torch==$(TORCH_CUDA_VERSION)
	@touch $@

# A whole serving stack of 10 GB, for the figures alone.
.stacks/vllm/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q vllm==0.34.0
	@touch $@

# vllm without its compiled code, with what its layers import. It borrows the CPU torch.
.stacks/vllm-python/.installed: | $(TORCH)/.installed
	$(PYTHON) -m venv $(@D)
	echo $(abspath $(TORCH))/lib/*/site-packages > $$(echo $(@D)/lib/*/site-packages)/torch.pth
	$(@D)/bin/pip install -q -r tests/vllm-requirements.txt
	$(@D)/bin/pip install -q --no-deps vllm==0.34.0 compressed-tensors==0.17.0 xgrammar==0.2.8
	find $(@D)/lib/*/site-packages/vllm -name '*.so' -delete
	@touch $@

# The vllm wheels are read, never installed.
.stacks/wheels/.fetched: | $(TORCH)/.installed
	for version in 0.6.3.post1 0.8.5.post1 0.17.0 0.23.0 0.35.0; do \
	  $(TORCH)/bin/pip download -q --no-deps --only-binary :all: -d $(@D) vllm==$$version || exit; done
	$(TORCH)/bin/pip download -q --no-deps --only-binary :all: -d $(@D) vllm_ascend==0.23.0
	@touch $@

# Real HIP device code.
.stacks/rocm/.fetched: | $(TORCH)/.installed
	$(TORCH)/bin/pip download -q --no-deps --only-binary :all: -d $(@D) bitsandbytes==0.50.2
	$(TORCH)/bin/pip download -q --no-deps --only-binary :all: -d $(@D) --python-version 3.12 jax-rocm7-plugin==0.12.0
	$(TORCH)/bin/pip download -q --no-deps --only-binary :all: -d $(@D) --python-version 3.11 jax-rocm60-plugin==0.5.0
	@touch $@

# Older pybind11 to compile with, and real compiled modules to read.
.stacks/modules/.fetched: | $(TORCH)/.installed
	$(TORCH)/bin/pip install -q --no-deps --target .stacks/pybind11-2.11.1 pybind11==2.11.1
	$(TORCH)/bin/pip install -q --only-binary :all: --target $(@D) numpy iminuit boost-histogram contourpy google-re2 optree ujson
	@touch $@
