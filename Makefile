PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-page test-platforms lint setup lock java

demo: setup
	$(BIN)/gicf demo

test: lint
	$(BIN)/pytest -m "not slow and not platform"

test-slow: test-page
	$(BIN)/pytest -m slow

# The report's script: its linter, and those of its tests that need no browser.
test-page: setup
	bash scripts/fetch-browser-tools.sh
	npm run --silent lint
	npm test --silent

test-platforms: setup
	bash scripts/fetch-platforms.sh
	$(BIN)/pytest -m platform

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: java $(VENV)/.installed

# Keeps the versions that still fit pyproject.toml. For newer ones: make lock UPGRADE=--upgrade
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate $(UPGRADE) \
		--custom-compile-command "make lock" --output-file requirements.lock pyproject.toml

java:
	@sh scripts/ensure-java.sh

$(VENV)/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "gicf needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv $(VENV)
	sh scripts/install.sh $(VENV)
	touch $@
