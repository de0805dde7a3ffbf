PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo gui test test-bounds lint docs bench

demo: .venv/has-base
	$(BIN)/doa-sbl demo

gui: .venv/has-gui
	$(BIN)/doa-sbl gui

test: .venv/has-test
	$(BIN)/python -m pytest -q

# numba's cache does not know of the flag, so the checked kernels get a cache of their own.
test-bounds: .venv/has-test
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.venv/bounds-cache $(BIN)/python -m pytest -q \
		tests/arrays tests/solvers tests/estimation

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning fails the build. Open build/reference/index.html.
docs: .venv/has-docs
	$(BIN)/python -m sphinx --quiet --fresh-env --fail-on-warning docs/reference build/reference

bench: .venv/has-test .venv/has-bench
	$(BIN)/python benchmarks/run_all.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter base,$*),,[$*])"
	touch $@
