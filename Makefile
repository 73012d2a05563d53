# Each target sets up all that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint studio bench wheel lowest setup

demo: $(VENV)/has-local
	@rm -rf runs/demo
	@printf '\n1. Branch-Solve-Merge writes criteria, and scores two responses on each.\n\n'
	$(BIN)/langgraph-jury judge -q "A tray holds 12 muffins. How many trays do I need for 40?" \
		-a "40 divided by 12 is about 3, so 3 trays will be plenty." -b "4 trays."
	@printf '\n2. WideDeep recruits reviewers, who review blind and then discuss.\n\n'
	$(BIN)/langgraph-jury judge --method widedeep --mode written --set max_reviewers=3 \
		-q "Decline a meeting on Friday." -a "Friday is no good." \
		-b "Thank you, but I cannot make Friday. Would Monday work?"
	@printf '\n3. Two agents answer 25 questions, and the judge compares them.\n\n'
	$(BIN)/langgraph-jury compare examples/compare/questions.csv --out runs/demo \
		--system old=examples/compare/assistants.py:old \
		--system new=examples/compare/assistants.py:new --no-controls --concurrency 25

test: $(VENV)/has-test
	$(BIN)/python -m pytest

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

studio: $(VENV)/has-local $(VENV)/has-studio
	LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=1 \
		$(BIN)/langgraph dev --no-reload --n-jobs-per-worker 10

# Needs LANGGRAPH_JURY_DATA, and ollama and llama-server on PATH. ONLY="help cpu" picks measures.
bench: $(VENV)/has-dev $(VENV)/has-bench
	$(BIN)/python -m benchmarks.speed $(ONLY)

# Builds the wheel, and runs the main job from it in a new environment.
wheel:
	@set -e; new=$$(mktemp -d); trap 'rm -rf "$$new"' EXIT; \
	$(PYTHON) -m venv "$$new"; rm -rf dist; \
	"$$new/bin/pip" wheel --quiet --no-deps --wheel-dir dist .; \
	"$$new/bin/pip" install --quiet --no-compile --constraint constraints.txt dist/*.whl; \
	"$$new/bin/python" .ci/check_install.py

# The same with the `local` extra, on the lowest versions that pyproject.toml allows.
lowest:
	@set -e; new=$$(mktemp -d); trap 'rm -rf "$$new"' EXIT; \
	$(PYTHON) -m venv "$$new"; $(PYTHON) .ci/lowest_versions.py > "$$new/lowest.txt"; \
	"$$new/bin/pip" install --quiet --no-compile --constraint "$$new/lowest.txt" ".[local]"; \
	"$$new/bin/python" .ci/check_install.py local:HuggingFaceTB/SmolLM2-135M-Instruct

setup: $(VENV)/has-dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
