PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
CAREFUL := tests/methods tests/features tests/test_buffers.py tests/test_kernels.py

# Installing compiles no bytecode, so each module is compiled when it is first used, and must then be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test careful uncompiled bounds lint smoke wheel server bench oldest check new-venv

install: .venv/.base  ## the `crm` command, in .venv/bin

demo: .venv/.base  ## MACRO on the New York flights: results and figures
	$(BIN)/crm demo

test: .venv/.test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

careful: .venv/.test  ## some tests with nothing compiled, and some with each index checked, side by side
	$(MAKE) --jobs 2 uncompiled bounds

uncompiled: .venv/.test
	NUMBA_DISABLE_JIT=1 $(BIN)/pytest -q -m uncompiled $(CAREFUL)

bounds: .venv/.test
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 NUMBA_CACHE_DIR=.bounds_cache $(BIN)/pytest -q -m bounds $(CAREFUL)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

smoke: .venv/.base
	$(BIN)/crm run configs/toy.yaml
	$(BIN)/crm plot results/toy

bench: .venv/.test  ## crm against its peers; RACES names some, and docs/performance.md lists the data that some need
	PYTHONPATH=scripts $(BIN)/python -m bench $(RACES)

wheel:  ## install a built wheel outside the checkout, and use it there
	PYTHON=$(abspath $(BIN)/python) bash scripts/check_wheel.sh

server:  ## compile ahead, and run from a read-only installation as a user with no home; needs root
	PYTHON=$(PYTHON) bash scripts/check_server.sh

oldest:  ## the tests with each dependency at its lower bound; TESTS names some
	PYTHON=$(abspath $(BIN)/python) bash scripts/check_oldest.sh $(TESTS)

check: lint test careful smoke wheel  ## all that CI runs

# A .venv is made anew if it is absent, half made, or made with a Python that is too old or gone.
ifneq ($(shell { $(BIN)/python $(NEW_ENOUGH) && $(BIN)/python -c 'import pip'; } 2>/dev/null && echo usable),usable)
.venv/.base wheel oldest: new-venv
endif

new-venv:
	@$(PYTHON) $(NEW_ENOUGH) || { \
	  echo "crm needs Python 3.11 to 3.14. $(PYTHON) is: $$($(PYTHON) -V 2>&1)"; \
	  echo "Name another, as in: make PYTHON=python3.12 $(MAKECMDGOALS)"; exit 1; } >&2
	@$(BIN)/python $(NEW_ENOUGH) 2>/dev/null || rm -rf .venv
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt
	@echo "Installing crm into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: .venv/.base
	$(INSTALL) --editable ".[$*]"
	@touch $@
