PYTHON ?= python3
BIN = .venv/bin
READY = .venv/installed

.PHONY: run test check bench install

run: $(READY)  ## cross-validate the sample data
	$(BIN)/mcreg cv sample_data/X.csv sample_data/Y.csv --overwrite

test: $(READY)
	$(BIN)/pytest

check: $(READY)  ## style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
