# Each target makes and fills its own virtual environment first, if that is out of date.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXTENSIONS := $(shell find cuda_core -name '*.pyx' | sort)
CYTHON := $(EXTENSIONS) $(shell find cuda_core -name '*.pxd')
PYTEST_FLAGS ?= -n auto
# A wheel from `make dist`, to use in place of a build. By default the checkout is installed, editable.
WHEEL ?=

.PHONY: demo test test-gpu test-install lint stubs docs benchmark dist clean

demo: $(VENV)/built
	$(BIN)/python examples/histogram.py
	@if $(BIN)/python -c "from cuda.core import jit; raise SystemExit(not jit.is_available())"; \
	then $(BIN)/python examples/jit_histogram.py; \
	else echo "With no GPU, a JIT kernel now runs on the CPU target."; \
	    CUDA_CORE_JIT_TARGET=cpu $(BIN)/python examples/jit_histogram.py; fi

test: $(VENV)/with-test
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

test-gpu: $(VENV)/with-test
	$(BIN)/python -m pytest $(PYTEST_FLAGS) -m gpu --require-gpu
	$(BIN)/python -m pytest tests/trials/test_sanitizer.py -k alone --require-gpu

test-install: $(if $(WHEEL),,dist) | $(BIN)/python
	tools/check_install.sh "$(abspath $(BIN))/python" "$(or $(WHEEL),$$(echo dist/*.whl))"

lint: $(VENV)/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON)
	$(BIN)/python tools/make_stubs.py --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml \
	    --allowlist tools/stubtest_allowlist.txt --ignore-disjoint-bases \
	    $(subst /,.,$(EXTENSIONS:cuda_core/%.pyx=%))

stubs: $(VENV)/with-lint
	$(BIN)/python tools/make_stubs.py

docs: $(VENV)/with-lint
	$(BIN)/sphinx-build -q -W --keep-going docs/source build/docs

benchmark: $(VENV)/built
	$(BIN)/python benchmarks/run.py $(BENCHMARK_FLAGS)

# The sdist, and a wheel that is built from it.
dist: | $(BIN)/python
	rm -rf dist && mkdir dist
	$(BIN)/python -m pip install --quiet build
	$(BIN)/python -m build > dist/build.log 2>&1 || { tail -n 40 dist/build.log; exit 1; }

clean:
	rm -rf $(VENV) build dist cuda_core/*.egg-info
	find cuda_core -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/built: pyproject.toml setup.py $(CYTHON) | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(if $(WHEEL),'$(WHEEL)[cu13]',--editable '.[cu13]')
	touch $@

# An extra's packages, without building the extensions again.
$(VENV)/with-%: $(VENV)/built
	$(BIN)/python -c "import sys, tomllib; project = tomllib.load(sys.stdin.buffer)['project']; \
	    print(*project['optional-dependencies']['$*'], sep='\n')" < pyproject.toml > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	touch $@
