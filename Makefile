PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-mmengine-0.10 lint gpu-report shipped-model

install: .venv/installed

.venv/installed: setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
# A server without libGL cannot import the OpenCV that mmcv asks for.
	$(BIN)/python -c "import cv2" || $(BIN)/python -m pip install --force-reinstall --no-deps \
		--constraint constraints.txt opencv-python-headless
	touch $@

demo: install
	$(BIN)/msdnn demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# The quick tests in an environment of its own, with the oldest MM packages that we support.
OLD := .venv-mmengine-0.10
test-mmengine-0.10:
	$(PYTHON) -m venv $(OLD)
	$(OLD)/bin/python -m pip install torch==2.9.1 torchvision==0.24.1 mmengine==0.10.7 \
		mmcv-lite==2.1.0 mmpretrain==1.2.0 "setuptools<81" grad-cam==1.4.8 hypothesis pytest \
		--editable ".[plugin]"
	$(OLD)/bin/python -c "import cv2" || \
		$(OLD)/bin/python -m pip install --force-reinstall --no-deps opencv-python-headless
	$(OLD)/bin/python -m pytest tests/models tests/weights tests/test_compat.py \
		tests/test_configs.py tests/test_mm_tools.py tests/engine/test_training.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The GPU tests, then the speed table for docs/results.md. It needs no network and no data.
gpu-report: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 -m gpu
	$(BIN)/python benchmarks/gpu_report.py

# Needs the model card's four sets in $MSDNN_DATA. A run that is broken off or finished is resumed.
shipped-model: install
	$(BIN)/msdnn train msdnn_dinov2_utkface --resume
	$(BIN)/msdnn train msdnn_distil_utkface --resume
	$(BIN)/msdnn train msdnn_four_sets --resume
	$(BIN)/msdnn train msdnn_large --resume
	$(BIN)/msdnn export work_dirs/msdnn_large msdnn_mm/inference/large.onnx \
		--half-weights --without-backbone --overwrite
	$(BIN)/msdnn train msdnn_everyday --resume
	$(BIN)/msdnn export work_dirs/msdnn_everyday msdnn_mm/inference/everyday.onnx \
		--half-weights --overwrite
