PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: install demo test lint bench results

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	if command -v uv >/dev/null; then \
		uv venv --quiet --allow-existing --seed --python $(PYTHON) .venv && \
		uv pip install --quiet --compile-bytecode --python $(BIN)/python -e '.[dev]'; \
	else \
		$(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet -e '.[dev]'; \
	fi
	touch $@

demo: install
	$(BIN)/wsnmerge run fire --out out/demo --force

test: install
	$(BIN)/pytest -q -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# WsnSimPy is the peer that the network is measured against; nothing else needs it.
bench: install
	$(BIN)/python -m pip install --quiet wsnsimpy
	for script in benchmarks/*.py; do echo "== $$script"; $(ONE_THREAD) $(BIN)/python $$script || exit; done

results: install
	for script in results/*.py; do echo "== $$script"; $(BIN)/python $$script || exit; done
