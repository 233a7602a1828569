PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: run test lint

run: $(READY)
	$(BIN)/segue $(ARGS)

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/pip check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
ifeq ($(CUDA),no)
	$(BIN)/pip install --no-deps --index-url $(TORCH_INDEX) --constraint requirements.txt torch
endif
	$(BIN)/pip install -r requirements.txt
	$(BIN)/pip install --no-deps -e .
	touch $@
