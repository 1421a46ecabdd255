PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-platforms lint setup java

demo: setup
	$(BIN)/gicf demo

test: lint
	$(BIN)/pytest -m "not slow and not platform"

test-slow: setup
	$(BIN)/pytest -m slow

test-platforms: setup
	bash scripts/fetch-platforms.sh
	$(BIN)/pytest -m platform

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: java $(VENV)/.installed

java:
	@sh scripts/ensure-java.sh

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gicf needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
