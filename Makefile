PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo check lint test test-local-model test-live-clients soak bench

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

test-live-clients: $(VENV)/.dev
	$(BIN)/python -m e2e.live
	$(BIN)/pytest -q -m live_client

soak: $(VENV)/.dev
	$(BIN)/pytest -q -n auto -m 'not local_model and not live_client' --hypothesis-profile soak

bench: $(VENV)/.dev
	$(BIN)/pip install -q -e '.[bench]'
	$(BIN)/python -m bench.compression
	$(BIN)/python -m bench.speed

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e . pytest
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e '.[dev]'
	.ci/get-program $(BIN) rg ripgrep
	[ "$$(uname)" != Linux ] || .ci/get-program $(BIN) bwrap bubblewrap
	@touch $@
