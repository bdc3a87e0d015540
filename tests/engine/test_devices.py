import onnxruntime
import pytest
import torch

from msdnn_mm import AgeEstimator, InputError
from msdnn_mm.engine.precision import choose_precision

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="stands in for a broken GPU")


def test_a_gpu_that_torch_cannot_use_stops_the_run_before_any_cropping(
    tmp_path, make_runner, monkeypatch
):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho Tesla V100")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with pytest.raises(InputError, match=r"(?s)Tesla V100.*pip install.*device=cpu"):
        make_runner(tmp_path)
    assert not make_runner(tmp_path, "device=cpu").model.head.fc.weight.is_cuda
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    make_runner(tmp_path)
    with pytest.raises(InputError, match="finds no GPU"):
        make_runner(tmp_path, "device=cuda")


@pytest.mark.parametrize("on_gpu", [False, True])
@pytest.mark.parametrize("asked", ["fp32", "bf16"])
def test_the_amp_flag_does_not_override_a_precision_that_was_set(asked, on_gpu):
    assert choose_precision(asked, amp_flag=True, on_gpu=on_gpu) == asked


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_cuda_provider_that_does_not_start_is_an_error(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(InputError, match="could not start its CUDA"):
        AgeEstimator(device="cuda")
