PYTHON ?= python3
BIN = .venv/bin
UV = .tools/bin/uv
INSTALL = $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt
need-data = $(if $(DATA),,$(error give DATA=FOLDER, the LibriSpeech manifests of docs/benchmarks.md))

.PHONY: setup demo test test-k2 test-lowest test-newest test-install lint bench small-models adapter

setup: .venv/installed

$(UV):
	$(PYTHON) -m pip install --quiet --target .tools uv

.venv/installed: pyproject.toml constraints.txt | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(INSTALL) --editable '.[dev]'
	touch $@

demo: setup
	@$(BIN)/python examples/demo.py

test: lint test-k2
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

# k2's wheels import only beside an old torch and an old Python, so it gets an environment of its own.
test-k2: .tools/k2/installed
	.tools/k2/bin/python -c 'import k2'
	.tools/k2/bin/pytest -q -p no:cacheprovider --noconftest tests/k2_side

.tools/k2/installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --directory tests/k2_side $(CURDIR)/.tools/k2
	$(UV) pip install --quiet --python .tools/k2/bin/python --editable . pytest k2==1.23.4 torch==1.13.1 'numpy<2'
	touch $@

# The lowest versions that pyproject.toml allows for the core and the two toolkits, on the lowest Python that ESPnet does.
test-lowest: | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.12 .tools/lowest
	$(UV) pip install --quiet --python .tools/lowest/bin/python --resolution lowest-direct --editable '.[nemo,espnet]' \
		'torchaudio>=2.11' 'pytest>=8' 'hypothesis>=6.100' 'filelock>=3.16'
	.tools/lowest/bin/pytest -q -o cache_dir=.tools/lowest/cache -k 'not llm' tests/core tests/test_recognizer.py tests/test_batches.py

# The core and the speech LLMs, on the newest Python and torch, which neither toolkit takes.
test-newest: | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.15 .tools/newest
	$(UV) pip install --quiet --python .tools/newest/bin/python --upgrade --editable '.[llm,compare]' \
		pytest hypothesis filelock sentencepiece
	.tools/newest/bin/pytest -q -o cache_dir=.tools/newest/cache -k 'not (datasets or products or shortlist)' tests/core tests/llm

# A wheel and a git URL, each in an environment of its own, with the newest libraries that pyproject.toml allows.
test-install: setup
	$(BIN)/pytest -q tests/install_side/test_install.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(need-data)
	$(INSTALL) --editable '.[dev,bench]'
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks $(DATA) $(TABLES)

small-models: setup
	$(need-data)
	$(BIN)/python -m benchmarks.small_models $(DATA) hybrid espnet

adapter: setup
	$(need-data)
ifneq ($(filter baleen logit-attention,$(METHOD)),)
	test -f exp/small/ctc.nemo || $(BIN)/python -m benchmarks.small_models $(DATA) ctc
	test -f exp/corpus/test.jsonl || $(BIN)/earmark corpus --wikitext $(DATA)/../wikitext/wiki.test.raw --hours 3 \
		--model facebook/wav2vec2-base-960h --workers 2 --output exp/corpus
	DATA=$(DATA) $(BIN)/python recipes/nemo/train.py recipes/nemo/small.yaml name=$(METHOD) method=$(METHOD) \
		$(if $(filter logit-attention,$(METHOD)),warm_up=0)
else
	DATA=$(DATA) $(BIN)/python recipes/espnet/run.py --training_config recipes/espnet/conf/small/$(METHOD).yaml
endif
