PYTHON ?= python3
BIN := .venv/bin
PEERS_BIN := .venv-peers/bin
# The npm project that lints and tests the report's script, which ships without a build step.
NPM_DIRECTORY := tests/reporting/script
NODE_MODULES := $(NPM_DIRECTORY)/node_modules/.package-lock.json

.PHONY: demo test check test-peers bench

demo: .venv/.base
	$(BIN)/python examples/demo.py

test: .venv/.development $(NODE_MODULES)
	npm --prefix $(NPM_DIRECTORY) test
	$(BIN)/python -m pytest -q -n auto

check: .venv/.development $(NODE_MODULES)
	npm --prefix $(NPM_DIRECTORY) run check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -n 2

test-peers: .venv-peers/.ready
	$(PEERS_BIN)/python -m pytest -q tests/peers

bench: .venv-peers/.ready
	$(PEERS_BIN)/python -m tests.benchmarks $(ONLY)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.development: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -e '.[test,check]'
	touch .venv/.base $@

$(NODE_MODULES): $(NPM_DIRECTORY)/package-lock.json
	npm --prefix $(NPM_DIRECTORY) ci

# The peers need torch, and numba limits NumPy's version, so they get their own environment.
.venv-peers/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-peers
	$(PEERS_BIN)/pip install -q --only-binary :all: -e '.[test]' --group peers
	$(PEERS_BIN)/pip install -q --no-deps --ignore-requires-python --group capped-peers
	touch $@
