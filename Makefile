PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test fast browser lint generate bench

demo: .venv/installed
	$(BIN)/descheduler demo

# Cluster tests mostly wait, so more workers than cores pay off. Each worker has one control plane.
test: .venv/installed
	$(BIN)/pytest -q -n 3 --dist worksteal --ignore tests/browser

fast: .venv/installed
	$(BIN)/pytest -q -n 2 --ignore tests/e2e --ignore tests/browser

# Needs chromium on PATH, which no Python package brings.
browser: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt playwright
	$(BIN)/pytest -q tests/browser

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/generate.py --check

generate: .venv/installed
	$(BIN)/python tools/generate.py

# UPSTREAM is the path of an upstream binary to measure beside ours. ARGS go to the runner.
bench: .venv/installed
	$(BIN)/python -m benchmarks $(if $(UPSTREAM),--upstream $(UPSTREAM)) $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,tracing,dev]'
	$(BIN)/python -m compileall -q operator
	touch $@
