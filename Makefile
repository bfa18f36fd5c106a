PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint programs

run: .venv/run.stamp
	$(BIN)/loadseer up $(ARGS)

test: .venv/dev.stamp programs
	$(BIN)/pytest $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

programs:
	@scripts/fetch-programs.sh

$(BIN)/pip:
	@scripts/make-venv.sh $(PYTHON) .venv

.venv/run.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
