PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install
INSTALLED := .venv/.installed
TOOLS := .venv/.tools

.PHONY: install tools demo serve test lint docs lock floors

install: $(INSTALLED)

tools: $(TOOLS)

# As constraints, the lock fixes the versions without bringing in the tools that it also lists.
$(INSTALLED): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Posterity needs Python 3.11 or later: try make PYTHON=python3.11")'
	@echo "Installing the locked dependencies into .venv (a minute or two, once)"
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint requirements.lock --editable .
	@touch $@

$(TOOLS): $(INSTALLED)
	@echo "Adding the tools for tests, linting and the manual"
	$(INSTALL) --quiet --no-deps --requirement requirements.lock
	@touch $@

demo: $(INSTALLED)
	$(BIN)/posterity demo

serve: $(INSTALLED)
	$(BIN)/posterity serve

test: $(TOOLS)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# With .venv on the PATH, mkdocstrings finds ruff and lays out long signatures.
docs: $(TOOLS)
	PATH="$(CURDIR)/$(BIN):$$PATH" mkdocs build --strict

# Needs uv. Keeps the locked versions unless pyproject.toml rules them out.
lock:
	uv pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--quiet --no-header --no-annotate --output-file requirements.lock

# Needs uv.
floors:
	PYTHON=$(PYTHON) scripts/try_floors.sh
