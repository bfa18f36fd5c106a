PYTHON ?= python3
BIN := .venv/bin
# The tests need only its CPU build, which pip takes if one of its indexes has it.
TORCH ?= torch==2.13.0

.PHONY: run test test-latest test-training test-deployment lint programs

run: .venv/run.stamp
	$(BIN)/loadseer up $(ARGS)

test: .venv/dev.stamp programs
	$(BIN)/pytest --numprocesses=2 --dist=worksteal $(ARGS)

# The tests that start Prometheus, and those of the rules, again on Prometheus 3.
# Those of the sidecar's own faults and reloads are slow, and ask Prometheus nothing new.
ON_PROMETHEUS = $(shell grep -lwE 'tests\.prometheus|promtool' --exclude=test_faults.py \
	--exclude=test_reload.py tests/integration/test_*.py tests/grafana/test_*.py)
test-latest: .venv/dev.stamp programs
	@scripts/fetch-latest-programs.sh
	LATEST_PROGRAMS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile $(ON_PROMETHEUS) $(ARGS)

test-training: .venv/torch.stamp
	$(BIN)/mypy training
	$(BIN)/pytest tests/training/in_torch $(ARGS)

test-deployment: .venv/dev.stamp programs
	@scripts/fetch-deploy-tools.sh
	@scripts/fetch-grafana-libraries.sh
	$(BIN)/pytest tests/deployment/slow $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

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

.venv/torch.stamp: Makefile .venv/dev.stamp
	$(BIN)/pip install --quiet '$(TORCH)'
	@touch $@
