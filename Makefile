PYTHON ?= python3
BIN := .venv/bin
# `make install ACCELERATOR=cuda`, `cuda12` or `tpu` adds JAX's backend for it.
ACCELERATOR ?=
# CI pins every version with `PINS=constraints.txt`.
PINS ?=
PIP := $(BIN)/python -m pip install --quiet $(if $(PINS),--constraint $(PINS))
JAX ?=
NEWEST := .venv-3.12$(if $(JAX),-jax$(JAX))
SLURM_PACKAGES := slurmctld slurmd slurm-client munge iproute2
# The test that is left out takes longer than all the others, and `test-slow` runs it.
NEWEST_TESTS := tests/core tests/parallel tests/released tests/inference/test_outputs.py \
	tests/project/test_fit.py::test_both_exports_and_embedded_features_agree_with_predict \
	tests/training/test_refit.py::test_one_label_wins_its_whole_cluster \
	-k 'not one_device_four_devices'

.PHONY: install demo test test-slow test-hub test-browser test-slurm test-tools test-newest lint api bench accelerator-check accuracy long-runs pins

install: .venv/has-tfds $(if $(ACCELERATOR),.venv/has-$(ACCELERATOR))

demo: .venv/has-core
	$(BIN)/adsh-prg train --config=digits_mnar

test: .venv/has-tfds .venv/has-dev
	$(BIN)/pytest -n 2 --dist worksteal

test-slow: .venv/has-tfds .venv/has-dev .venv/has-mlflow
	$(BIN)/pytest -n 2 --dist worksteal -m slow

test-hub: .venv/has-dev
	$(BIN)/pytest -m hub tests/models tests/features

# It needs `chromium` on the PATH, or $CHROMIUM. As root on Debian it installs it.
test-browser: .venv/has-dev .venv/has-browser
	@command -v "$${CHROMIUM:-chromium}" || (apt-get update -qq && apt-get install -y -qq chromium)
	$(BIN)/pytest -m browser tests/review

# It needs root, for a Slurm in a private network. On Debian it installs what is missing.
test-slurm: .venv/has-dev
	@for name in slurmctld slurmd sbatch munged ip; do command -v $$name > /dev/null || \
		{ apt-get update -qq && apt-get install -y -qq --no-install-recommends $(SLURM_PACKAGES); exit; }; done
	$(BIN)/python tests/support/private_slurm.py $(BIN)/pytest -m slurm tests/sweeps

# The labelling tools and OpenCV, in an environment of their own, read and write our files.
test-tools: .venv/has-dev .venv/tools/has-all
	$(BIN)/pytest -m tools tests/data/test_other_tools.py

.venv/tools/has-all: | $(BIN)/python
	$(PYTHON) -m venv .venv/tools
	.venv/tools/bin/python -m pip install --quiet datasets==5.2.0 datumaro==1.5.2 \
		label-studio-sdk==2.1.6 opencv-python-headless==5.1.0.95
	@touch $@

# Python 3.11 gets JAX 0.10. This is Python 3.12 with the newest JAX, or with `JAX=0.11.2`.
test-newest: $(NEWEST)/has-dev
	$(NEWEST)/bin/pytest -n 2 --dist worksteal -m 'not hub and not browser' $(NEWEST_TESTS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The reference of every module that has an __all__, from its docstrings: build/api/index.html.
# Classifier and Project are imported on first use, so pdoc needs their own modules.
api: .venv/has-dev
	$(BIN)/pdoc --docformat google --output-directory build/api adsh_prg/classifier.py \
		adsh_prg/project/project.py $$(grep -rl --include='*.py' '^__all__' adsh_prg)

# PyTorch gets an environment of its own, since its CUDA libraries clash with JAX's.
bench: .venv/has-core .venv/torch/has-peft $(if $(ACCELERATOR),.venv/has-$(ACCELERATOR))
	$(BIN)/python -m benchmarks.step_time --torch-python .venv/torch/bin/python $(BENCH_FLAGS)
	$(BIN)/python -m benchmarks.recipe --torch-python .venv/torch/bin/python
	$(BIN)/python -m benchmarks.encoder --torch-python .venv/torch/bin/python
	$(BIN)/python -m benchmarks.adapters.step --torch-python .venv/torch/bin/python
	$(BIN)/python -m benchmarks.start

# CIFAR is an .npz, or a folder with train/ and test/. Once both environments exist, it needs no network.
accelerator-check: .venv/has-core .venv/torch/has-peft $(if $(ACCELERATOR),.venv/has-$(ACCELERATOR))
	$(BIN)/python -m benchmarks.accelerator "$(CIFAR)" --torch-python .venv/torch/bin/python $(CHECK_FLAGS)

accuracy: .venv/has-tfds
	$(BIN)/python -m benchmarks.leaderboard $(ACCURACY_FLAGS)

long-runs: .venv/has-tfds
	$(BIN)/python -m benchmarks.long $(LONG_FLAGS)

.venv/torch/has-peft: | $(BIN)/python
	$(PYTHON) -m venv .venv/torch
	.venv/torch/bin/python -m pip install --quiet torch==2.13.0 numpy pillow transformers peft
	@touch $@

# Needs uv.
pins:
	uv pip compile setup.cfg --extra tfds --extra dev --extra browser --extra mlflow --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/has-core: setup.cfg | $(BIN)/python
	$(PIP) --editable .
	@touch $@

# TensorFlow has no wheel for some systems, and only `tfds:` sources need it.
.venv/has-tfds: .venv/has-core
	$(PIP) --editable '.[tfds]' || echo 'TensorFlow cannot be installed here; use hf: sources for tfds: ones.'
	@touch $@

.venv/has-%: setup.cfg | $(BIN)/python
	$(PIP) --editable '.[$*]'
	@touch .venv/has-core $@

# Python 3.12 comes from the PATH, or else from conda-forge.
$(NEWEST)/bin/python:
	if python3.12 -c ''; then python3.12 -m venv $(NEWEST); \
	else micromamba create --yes --quiet --prefix "$(CURDIR)/$(NEWEST)" -c conda-forge python=3.12 pip; fi

$(NEWEST)/has-dev: setup.cfg | $(NEWEST)/bin/python
	$(NEWEST)/bin/python -m pip install --quiet --editable '.[dev]' \
		$(if $(JAX),jax==$(JAX),$(if $(PINS),--constraint $(PINS)))
	@touch $@
