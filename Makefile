# Each target sets up what it needs in .venv. Only Python 3.11 or later is required.
PYTHON ?= python3
CUDA ?= 13
VENV ?= .venv
BIN = $(VENV)/bin
# Benchmarks let every library choose its best kernels.
UNPINNED = env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE
# Interrupts a run in time to report what it finished within five minutes.
FIVE_MINUTES = timeout --foreground --signal INT --kill-after 20 275

.PHONY: demo test lint bench test-gpu bench-gpu

demo: $(VENV)/.base
	$(BIN)/gpukselect demo

test: lint
	$(BIN)/pytest -n auto

lint: $(VENV)/.with-test $(VENV)/.with-emulation
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: $(VENV)/.with-bench
	$(UNPINNED) $(BIN)/python -m benchmarks.cpu
	$(UNPINNED) $(BIN)/python -m benchmarks.features
	$(UNPINNED) $(BIN)/python -m benchmarks.tables
	$(UNPINNED) $(BIN)/python -m benchmarks.explaining

test-gpu: $(VENV)/.with-test $(VENV)/.with-cuda$(CUDA)
	$(FIVE_MINUTES) $(BIN)/pytest --gpu -m gpu -v -n auto --maxprocesses 8 --maxschedchunk 1

bench-gpu: $(VENV)/.with-bench-gpu $(VENV)/.with-cuda$(CUDA)
	$(UNPINNED) $(FIVE_MINUTES) $(BIN)/python -m benchmarks.gpu

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -e .
	touch $@

$(VENV)/.with-%: $(VENV)/.base
	$(BIN)/pip install --quiet -e ".[$*]"
	touch $@
