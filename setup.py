"""Packaging. The base install only predicts; the ``train`` extra adds torch and MM."""

from pathlib import Path

from setuptools import find_namespace_packages, setup

# Pillow and ONNX Runtime do all the image work, so prediction needs no libGL.
PREDICT = [
    "lazy-loader>=0.4",
    "numpy>=1.26,<3",
    "onnxruntime>=1.20,<2",
    "pillow>=10.4",
    # HEIC with no GPL encoder. It is discontinued, so later Pythons have no wheel.
    'pi-heif>=0.18; python_version < "3.15"',
    "tqdm>=4.66",
]
# PyAV's wheels bring FFmpeg with GPL encoders.
VIDEO = ["av>=17"]
SERVE = [
    "fastapi>=0.115",
    "fastapi-offline>=1.7",
    "httptools>=0.6",
    "python-multipart>=0.0.18",
    "starlette>=0.46",
    "uvicorn>=0.30",
]
# For a model that is exported without its backbone, which ONNX Runtime reads from the hub's file.
HUB = ["huggingface_hub>=0.24", "onnxruntime>=1.23"]
# What the plugin adds to an environment that already has MMPretrain.
PLUGIN = [
    "beautifulsoup4>=4.12",
    "filelock>=3.15",
    *HUB,
    "jinja2>=3.1",
    "matplotlib>=3.8",
    "onnx>=1.17,<2",
    "platformdirs>=4",
    "python-calamine>=0.4",
    "pyyaml>=6",
    "safetensors>=0.4",
    "scipy>=1.11",
    "timm>=1.0.15,<2",
]
MMPRETRAIN = [
    "mmcv-lite>=2.1,<2.3",
    "mmengine>=0.11.0rc3,<0.12",
    "mmpretrain>=1.2,<1.3",
    "torch>=2.9,<2.15",
    "torchvision>=0.24,<0.30",
]
DEVELOP = [
    "coral-pytorch",
    "facenet-pytorch==2.5.3",
    "grad-cam<1.5",
    "hypothesis",
    "import-linter",
    "mypy",
    "openpyxl",
    "playwright",
    "psutil",
    "pytest",
    "pytest-xdist",
    "ruff",
    "scikit-learn",
]

CONFIGS = ["configs", *(f"configs.{name}" for name in find_namespace_packages("configs"))]

setup(
    name="msdnn_mm",
    version="0.1.0",
    description="Age estimation from a face: MSDNN as an MMPretrain plugin",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[
        name
        for name in find_namespace_packages(include=["msdnn_mm*"])
        + [f"msdnn_mm.{name}" for name in CONFIGS]
        if "__pycache__" not in name
    ],
    package_dir={"msdnn_mm": "msdnn_mm", "msdnn_mm.configs": "configs"},
    package_data={"": ["py.typed", "*.pyi", "*.onnx", "*.html", "*.j2", "*.yaml", "NOTICE"]},
    install_requires=PREDICT,
    extras_require={
        "heic": ["pillow-heif>=0.18"],
        "hub": HUB,
        "video": VIDEO,
        "serve": SERVE,
        "plugin": PLUGIN,
        "train": PLUGIN + MMPRETRAIN,
        "dev": PLUGIN + MMPRETRAIN + VIDEO + SERVE + DEVELOP,
    },
    entry_points={"console_scripts": ["msdnn = msdnn_mm.cli.main:main"]},
)
