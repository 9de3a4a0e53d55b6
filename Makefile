PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
NEW_ENOUGH := import sys; sys.version_info >= (3, 11) or sys.exit("Thermite needs Python 3.11 or newer, and \
	$(PYTHON) is %d.%d. Name a newer one, as in: make run PYTHON=python3.12" % sys.version_info[:2])
# Some machines, such as older Macs, have no wheels for the semantic extra. Thermite works without it.
ADD_SEMANTIC := $(INSTALL) '.[semantic]' --only-binary onnxruntime,tokenizers,hf-xet 2>.venv/semantic.log || \
	echo "The semantic extra could not be installed (see .venv/semantic.log), so search goes by words alone."

.PHONY: run test setup lint stack bench

# ARGS goes to `thermite serve`, as in: make run ARGS="--demo --port 8900"
run: .venv/.run
	$(BIN)/thermite serve $(ARGS)

# On SQLite, or on the Postgres server that DATABASE_URL names. Many tests wait for a process or the disk,
# so four workers pay even on two cores.
test: .venv/.dev
	$(BIN)/pytest --numprocesses 4 --dist worksteal $(ARGS)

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

# A .venv that an older Python made cannot hold Thermite, so it is made again.
ifneq ($(shell $(BIN)/python -c '$(NEW_ENOUGH)' 2>/dev/null && echo usable),usable)
.PHONY: $(BIN)/python
endif
$(BIN)/python:
	@$(PYTHON) -c '$(NEW_ENOUGH)'
	$(PYTHON) -m venv --clear .venv

.venv/.run: pyproject.toml constraints.txt $(BIN)/python
	$(INSTALL) .
	@$(ADD_SEMANTIC)
	touch $@

.venv/.dev: pyproject.toml constraints.txt $(BIN)/python
	$(INSTALL) '.[dev]'
	@$(ADD_SEMANTIC)
	touch $@ .venv/.run
