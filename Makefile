PYTHON ?= python3
BIN = .venv/bin
UV = .tools/bin/uv
INSTALL = $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt
need-data = $(if $(DATA),,$(error give DATA=FOLDER, the LibriSpeech manifests of docs/benchmarks.md))

.PHONY: setup demo test lint bench small-models adapter constraints

setup: .venv/installed

$(UV):
	$(PYTHON) -m pip install --quiet --target .tools uv

.venv/installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.12 .venv
	$(INSTALL) --editable '.[dev]'
	touch $@

demo: setup
	@$(BIN)/python examples/demo.py

test: lint
	$(BIN)/pytest -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(need-data)
	$(INSTALL) --editable '.[dev,bench]'
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks $(DATA)

small-models: setup
	$(need-data)
	$(BIN)/python -m benchmarks.small_models $(DATA) hybrid espnet

constraints: | $(UV)
	$(UV) pip compile --quiet --no-header --no-annotate --python-version 3.12 --extra dev --extra bench pyproject.toml -o constraints.txt
