PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo check lint test test-local-model

demo: $(VENV)/.runtime
	@$(BIN)/python -m e2e.demo

check: lint test

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

test-local-model: $(VENV)/.dev
	$(BIN)/pip install -q -e '.[local-model]'
	$(BIN)/python -m e2e.local_model
	$(BIN)/pytest -q -m local_model

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e . pytest
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@
