"""The real ONNX Runtime is only ever loaded here in a namespace that has no network."""

import os
import shutil
import subprocess
import sys

import pytest

# Ends the process at the moment that ONNX Runtime would be loaded, so it needs no namespace.
STOP_AT_IMPORT = """
import importlib.machinery, os, sys

class Stop:
    def find_spec(self, name, *_):
        return importlib.machinery.ModuleSpec(name, self) if name == "onnxruntime" else None

    def create_module(self, spec):
        print("switch:", os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)

    exec_module = create_module

sys.meta_path.insert(0, Stop())
"""


@pytest.fixture
def new_user(root, tmp_path):
    """Runs a command in an empty home, and without ``CI``, which also turns telemetry off."""
    (tmp_path / "home").mkdir()
    environment = {"HOME": str(tmp_path / "home"), "PATH": os.defpath, "PYTHONPATH": str(root)}

    def run(*command, **variables):
        return subprocess.run(
            command, env=environment | variables, cwd=tmp_path, capture_output=True, text=True
        )

    return run


@pytest.fixture
def offline_python(new_user):
    isolated = [shutil.which("unshare"), "--map-root-user", "--net", sys.executable]
    if not isolated[0] or new_user(*isolated, "-c", "pass").returncode:
        pytest.skip("needs a network namespace")
    return lambda *arguments: new_user(*isolated, *arguments)


def test_predicting_stores_nothing_in_a_fresh_home(offline_python, hopper, tmp_path):
    hopper.save(tmp_path / "a.jpg")
    for arguments in (
        ["-m", "msdnn_mm", "predict", "a.jpg"],
        ["-c", "from msdnn_mm import AgeEstimator; AgeEstimator().predict('a.jpg')"],
    ):
        done = offline_python(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        assert not list((tmp_path / "home").iterdir())
    # The same check does notice a process that has not opted out.
    offline_python("-c", "import onnxruntime")
    assert list((tmp_path / "home").rglob("deviceid"))


@pytest.mark.parametrize(
    "code",
    [
        "import msdnn_mm.faces.detector",
        "import msdnn_mm.inference.loading",
        "import runpy; sys.argv[1:] = ['msdnn_fast_csv']\n"
        "runpy.run_path('{root}/tools/train.py', run_name='__main__')",
        # The order in which a stock script reaches a config's custom_imports.
        "import mmengine.runner, mmpretrain, timm, torch.onnx; import msdnn_mm.plugin",
    ],
    ids=["faces", "inference", "tools", "stock script"],
)
def test_every_way_in_opts_out_before_onnx_runtime_loads(new_user, root, code):
    program = STOP_AT_IMPORT + code.format(root=root)
    done = new_user(sys.executable, "-c", program, ORT_DISABLE_TELEMETRY="")
    assert done.stdout.endswith("switch: 1\n"), done.stderr


@pytest.mark.parametrize(("switch", "warned"), [("", True), ("1", False)])
def test_a_program_that_loaded_onnx_runtime_first_is_warned(new_user, switch, warned):
    code = "import sys; sys.modules['onnxruntime'] = sys; import msdnn_mm"
    done = new_user(sys.executable, "-c", code, ORT_DISABLE_TELEMETRY=switch)
    assert done.returncode == 0 and ("Import msdnn_mm first" in done.stderr) == warned


@pytest.mark.parametrize(
    "modules", ["msdnn_mm, huggingface_hub.constants", "huggingface_hub.constants, msdnn_mm"]
)
def test_the_model_hub_is_opted_out_in_either_order(new_user, modules):
    code = f"import {modules}; print(huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY)"
    assert new_user(sys.executable, "-c", code).stdout == "True\n"
