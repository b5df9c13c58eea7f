PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint libraries gpu oracle bench

# Train the example, compiled.
demo: $(VENV)/has-examples
	$(BIN)/python -m rushlight examples/char_gpt.py

test: $(VENV)/has-test
	$(BIN)/python -m rushlight -m pytest -q -n auto
	$(BIN)/python -m rushlight.opcheck

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run real libraries and two small models, which this downloads.
libraries: $(VENV)/has-test
	$(BIN)/python -m pip install --quiet -r tests/ecosystem/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps -r tests/ecosystem/requirements-no-deps.txt
	$(BIN)/python -m rushlight -m pytest -q -n auto -m 'not large' tests/ecosystem

# The GPU's tests, on a simulation of one. With a real one and the cuda extra, `make test` has them.
gpu: $(VENV)/has-test $(VENV)/has-simulator
	$(BIN)/python tests/cuda/simulator.py -m pytest -q tests/cuda
	$(BIN)/python tests/cuda/simulator.py -m rushlight.opcheck --only gpu

# Compare with PyTorch, which these two install.
oracle: $(VENV)/has-test $(VENV)/has-oracle
	$(BIN)/python -m pytest -q -n auto --dist worksteal tests/oracle

bench: $(VENV)/has-oracle
	$(BIN)/python benchmarks/compare.py
	$(BIN)/python benchmarks/calls.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@
