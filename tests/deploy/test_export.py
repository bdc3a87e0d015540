import re

import numpy as np
import onnx
import pytest
import torch
from mmpretrain.registry import MODELS

from msdnn_mm import AgeEstimator
from msdnn_mm.datasets.locate import read_located
from msdnn_mm.datasets.synthetic import draw_face
from msdnn_mm.deploy.export import export
from msdnn_mm.engine.configs import load_config
from msdnn_mm.faces.runtime import Network
from msdnn_mm.models.crops_to_ages import CropsToAges


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"msdnn_{n}_utkface", []) for n in ("effnet", "mobilenetv3", "fast", "dinov2", "timm")),
        *((f"msdnn_{n}_utkface", []) for n in ("resnet18", "convnext", "swin")),
        ("msdnn_vit_utkface", ["model.backbone.arch=deit-tiny"]),
        ("msdnn_read_base_csv", []),
        ("msdnn_small_utkface", ["model.neck.type=StageAttentionNeck", "model.neck.norm=True"]),
    ],
)
def test_every_backbone_and_head_exports_with_a_free_batch_size(name, options):
    torch.manual_seed(0)
    config = load_config(name, options)
    network, size = CropsToAges(MODELS.build(config.model)), config.data.size
    random = np.random.default_rng(1)
    crops = np.stack([draw_face(age, random).resize((size, size)) for age in (9, 40, 70)])
    # Without real batch-norm statistics, an untrained network's ages run to millions.
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.train().momentum = 1
    network.run(crops)
    graph, _ = export(network.eval(), size, half_weights=False)
    assert Network(graph.SerializeToString())(crops)[0] == pytest.approx(
        network.run(crops)[0], abs=0.01
    )


def validation_ages(model, synthetic):
    records = read_located(synthetic / "val.csv").checked()
    results = AgeEstimator(model).predict([record.file for record in records], cropped=True)
    return np.array(
        [[face.age, record.age] for (face,), record in zip(results, records, strict=True)]
    ).T


def test_the_file_is_the_checkpoint_without_its_local_paths(tmp_path, trained, synthetic, msdnn):
    assert msdnn("export", trained, tmp_path / "m.onnx")[0] == 0
    assert validation_ages(tmp_path / "m.onnx", synthetic) == pytest.approx(
        validation_ages(trained, synthetic), abs=0.01
    )
    assert str(synthetic.parent).encode() not in (tmp_path / "m.onnx").read_bytes()
    assert "--overwrite" in msdnn("export", trained, tmp_path / "m.onnx")[2]


def test_int8_reports_its_real_change(tmp_path, trained, synthetic, msdnn):
    status, out, _ = msdnn("export", trained, tmp_path / "m.onnx", "--int8")
    assert status == 0
    assert "QuantizeLinear" in {node.op_type for node in onnx.load(tmp_path / "m.onnx").graph.node}
    maes = [
        np.abs(np.subtract(*validation_ages(m, synthetic))).mean()
        for m in (trained, tmp_path / "m.onnx")
    ]
    assert list(map(float, re.search(r"from ([\d.]+) to ([\d.]+)", out).groups())) == pytest.approx(
        maes, abs=0.01
    )
    assert abs(maes[1] - maes[0]) <= 0.1


def test_a_full_disk_leaves_the_old_file(tmp_path, trained, msdnn, full_disk):
    (tmp_path / "m.onnx").write_text("old")
    full_disk()
    status, _, errors = msdnn("export", trained, tmp_path / "m.onnx", "--overwrite")
    assert (status, "No space" in errors, "m.onnx" in errors) == (2, True, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
