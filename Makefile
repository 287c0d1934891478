PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint constraints demo-detector

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "carview needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/carview demo

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About an hour on 2 cores.
demo-detector: install
	$(BIN)/python -m pipelines.demo_detector build/demo-detector

# Pins what .venv holds. CUDA's libraries are left to torch, which pins them for each platform.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip \
		| grep -Ev '^(nvidia-|cuda-|triton=)' | sed 's/+.*//' > constraints.txt
