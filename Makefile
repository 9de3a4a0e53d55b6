PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test setup lint stack bench

# ARGS goes to `thermite serve`, as in: make run ARGS="--demo --port 8900"
run: .venv/.run
	$(BIN)/thermite serve $(ARGS)

# On SQLite, or on the Postgres server that DATABASE_URL names.
test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

setup: .venv/.dev

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	THERMITE_CONTROL_DIR=.mypy_cache/control $(BIN)/mypy
	$(BIN)/lint-imports

# Web, worker, beat, Postgres and Redis on loopback, from local binaries.
stack: .venv/.run
	PATH="$(CURDIR)/$(BIN):$$PATH" bash deploy/stack.sh $(ARGS)

bench: .venv/.run
	$(BIN)/python -m benchmarks.speed --text "$(or $(TEXT),$(error name a folder of text: make bench TEXT=folder))" $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[semantic]'
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[semantic,dev]'
	touch $@ .venv/.run
