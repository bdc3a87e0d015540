import gc
import subprocess
import sys

import pytest
from mmengine import registry

from msdnn_mm import InputError
from msdnn_mm.compat import imports, memory
from msdnn_mm.compat.registration import COMPONENTS


def python(code):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout


def test_components_register_even_if_the_package_is_imported_before_mm():
    code = """
import sys, msdnn_mm
assert "torch" not in sys.modules
from mmpretrain.registry import DATASETS, MODELS
print(MODELS.get("AdaptiveLoss").__name__, DATASETS.get("AgeCSV").__name__)
"""
    assert python(code).split() == ["AdaptiveLoss", "AgeCSV"]


def test_a_program_that_uses_mmengine_is_left_alone_until_it_asks_for_a_component():
    code = """
import sys
from mmengine.registry import MODELS
had_torch = "torch" in sys.modules
from msdnn_mm import AgeEstimator
AgeEstimator()
assert MODELS.get("SomebodyElses") is None and ("torch" in sys.modules) == had_torch
from mmengine.runner import CheckpointLoader
loaders = dict(CheckpointLoader._schemes)
assert not any("msdnn_mm" in loader.__module__ for loader in loaders.values())
assert "mmpretrain" not in sys.modules
print(MODELS.get("AgeRegressor").__name__, loaders != CheckpointLoader._schemes)
"""
    assert python(code).split() == ["AgeRegressor", "True"]


def test_the_names_that_register_on_demand_are_all_our_components():
    registries = [
        value for value in vars(registry).values() if isinstance(value, registry.Registry)
    ]
    components = {
        name
        for found in registries
        for name, component in found.module_dict.items()
        if component.__module__.startswith("msdnn_mm.")
    }
    assert components == COMPONENTS


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ("libGL.so.1: cannot open", "opencv-python-headless"),
        ("No module named 'torch'", r"\[train\]"),
    ],
)
def test_a_failed_import_names_the_command_that_fixes_it(monkeypatch, fault, fix):
    def fail(name):
        raise ImportError(fault)

    monkeypatch.setattr(imports, "import_module", fail)
    with pytest.raises(InputError, match=fix):
        imports.import_mmpretrain()


def test_the_multimodal_part_is_left_out_under_transformers_5(monkeypatch):
    from mmpretrain.utils import dependency

    monkeypatch.setattr(dependency, "WITH_MULTIMODAL", True)
    monkeypatch.setattr(dependency, "satisfy_requirement", lambda need: need == "transformers>=5")
    imports.import_mmpretrain()
    assert not dependency.WITH_MULTIMODAL


@pytest.mark.skipif(sys.platform != "linux", reason="glibc only")
def test_freed_memory_is_used_again_without_page_faults():
    code = """
import resource
from msdnn_mm.compat.memory import keep_freed_memory
keep_freed_memory()
b"x" * 10**8
before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
b"x" * 10**8
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    assert int(python(code)) < 20


def test_slurm_on_a_cpu_starts_gloo():
    code = """
import os, torch.distributed as d
os.environ.update(SLURM_PROCID="0", SLURM_NTASKS="1", SLURM_LOCALID="0")
os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
from msdnn_mm.compat.distributed import start_cpu_process_group
start_cpu_process_group("slurm")
print(d.get_backend(), d.get_world_size())
"""
    assert python(code).split()[-2:] == ["gloo", "1"]


def test_the_collector_is_paused_and_comes_back_after_an_error():
    with pytest.raises(KeyError), memory.paused_collector():
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()


def test_two_runs_of_one_second_keep_their_own_logs(make_runner, tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "20270101_000000")
    first, second = (make_runner(tmp_path / name) for name in "ab")
    assert first.message_hub is not second.message_hub
    assert list((tmp_path / "b").glob("*/*.log"))
