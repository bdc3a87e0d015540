"""The large model. Its backbone is never downloaded here, so one test needs it in the cache."""

import shutil

import huggingface_hub
import onnx
import pytest

from msdnn_mm import AgeEstimator
from msdnn_mm.engine.configs import load_config
from msdnn_mm.faces.framing import standard_template
from msdnn_mm.formats.description import Description
from msdnn_mm.locations import LARGE_CONFIG, LARGE_MODEL
from msdnn_mm.utils import hub
from msdnn_mm.weights.model_file import find_weights
from msdnn_mm.weights.rebuild import as_plain_data

SIGLIP = hub.HUB_FILES["siglip_base"]
IS_CACHED = huggingface_hub.try_to_load_from_cache(SIGLIP.repository, "model.safetensors")


def test_what_we_ship_is_small_and_is_what_its_config_trains():
    content, config = LARGE_MODEL.read_bytes(), load_config(LARGE_CONFIG, [])
    assert len(content) < 8e6
    assert SIGLIP.alias.encode() in content
    (stored,) = onnx.load_from_string(content).metadata_props
    described = Description.from_json(stored.value, LARGE_MODEL)
    assert described.model == as_plain_data(config.model)
    assert described.framing.template == standard_template(config.data.margin)
    assert {seen.name for seen in described.provenance.in_role("train")} == set(config.data.sources)


def test_the_hub_is_asked_only_for_it_and_a_failure_names_the_fix(
    hopper, tmp_path, monkeypatch, msdnn
):
    asked = []
    hub._checked_path.cache_clear()
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *a: asked.append(a) or 1 / 0)
    hopper.save(photo := tmp_path / "a.jpg")
    assert msdnn("predict", photo)[0] == 0
    assert not asked
    status, _, errors = msdnn("predict", photo, "--model", "large")
    assert status == 2
    assert f"{SIGLIP.repository} could not be downloaded" in errors


def test_a_run_of_that_name_wins_and_a_folder_of_photos_does_not(tmp_path, monkeypatch, root):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "large").mkdir()
    assert find_weights("large") == LARGE_MODEL
    shutil.copy(root / "tests/formats/v1/checkpoint.pth", own := tmp_path / "large/epoch_1.pth")
    assert find_weights("large").resolve() == own.resolve()


@pytest.mark.skipif(not IS_CACHED, reason="needs SigLIP in the Hugging Face cache")
def test_it_is_right_about_a_real_face(hopper):
    (face,) = AgeEstimator("large").predict(hopper)
    assert face.interval[0] < 77 < face.interval[1]
    assert face.age == pytest.approx(77, abs=8)
