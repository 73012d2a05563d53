# Each target sets up all that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint studio setup

demo: $(VENV)/has-local
	$(BIN)/langgraph-jury judge examples/data/demo.jsonl

test: $(VENV)/has-test
	$(BIN)/python -m pytest

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

studio: $(VENV)/has-local $(VENV)/has-studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 $(BIN)/langgraph dev

setup: $(VENV)/has-dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
