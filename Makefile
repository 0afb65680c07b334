PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv-oldest
QUICK_TESTS := tests/test_libraries.py tests/test_compiled.py tests/cli/test_commands.py tests/tables/layout \
	tests/network/routing/test_routing.py tests/results/test_version_1.py tests/spaces/io/test_saving.py \
	tests/spaces/convert/test_geojson.py tests/spaces/convert/test_gaps.py tests/network/energy/test_weather.py
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: install demo test lint oldest bench results

install: .venv/.dev

# The demo needs the program alone; the other targets need the tools too.
.venv/.program: PACKAGE := .
.venv/.dev: PACKAGE := .[dev]
.venv/.dev: .venv/.program
.venv/.program .venv/.dev: pyproject.toml
	if command -v uv >/dev/null; then \
		uv venv --quiet --allow-existing --seed --python $(PYTHON) .venv && \
		uv pip install --quiet --compile-bytecode --python $(BIN)/python -e '$(PACKAGE)'; \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet -e '$(PACKAGE)'; \
	fi
	$(BIN)/python -m compileall -q wsnmerge
	touch $@

demo: .venv/.program
	$(BIN)/wsnmerge decay demo --jobs 1 --out out/demo --force

test: install
	$(BIN)/pytest -q -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A few quick tests, with each library at the lower bound that pyproject.toml gives it.
oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(PYTHON) .ci/oldest.py > $(OLDEST)/pins.txt
	$(OLDEST)/bin/python -m pip install --quiet --no-compile --prefer-binary -r $(OLDEST)/pins.txt -e . pytest
	$(ONE_THREAD) NUMBA_CACHE_DIR=$(OLDEST)/numba $(OLDEST)/bin/pytest -q -k 'not leach' $(QUICK_TESTS)

# WsnSimPy is the peer that the network is measured against; nothing else needs it.
bench: install
	$(BIN)/python -m pip install --quiet wsnsimpy
	for script in benchmarks/*.py; do echo "== $$script"; $(ONE_THREAD) $(BIN)/python $$script || exit; done

results: install
	for script in results/*.py; do echo "== $$script"; $(BIN)/python $$script || exit; done
