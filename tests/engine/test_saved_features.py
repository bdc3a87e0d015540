"""A frozen backbone and a teacher each see a face once, and that changes no result."""

import hashlib

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
from onnxruntime import InferenceSession
from safetensors.torch import save_file

from msdnn_mm import AgeEstimator, InputError
from msdnn_mm.engine.configs import load_config
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.features import FeatureSaver
from msdnn_mm.engine.runner import AgeRunner
from msdnn_mm.engine.saved_teacher import chance_right
from msdnn_mm.evaluation.runs import find_prediction_files, read_run
from msdnn_mm.faces.detector import FaceDetector
from msdnn_mm.faces.framing import Framing, as_template
from msdnn_mm.faces.photos import read_photo
from msdnn_mm.models.backbones import foundations
from msdnn_mm.models.batch import AgeBatch
from msdnn_mm.models.necks.mixing import StageMixingNeck
from msdnn_mm.models.second_opinion import SecondOpinion
from msdnn_mm.utils.hub import HUB_FILES, HubFile
from msdnn_mm.weights.mm_loaders import load_checkpoint
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.rebuild import load_model


@pytest.fixture(scope="module")
def tiny_foundation(tmp_path_factory):
    """Stands in for the hub, and gives the weights that it serves."""
    torch.manual_seed(0)
    network, file = (
        timm.create_model("test_vit", num_classes=0),
        tmp_path_factory.mktemp("hub") / "w",
    )
    save_file(network.state_dict(), file)
    entry = HubFile("a/b", hashlib.sha256(file.read_bytes()).hexdigest())
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(HUB_FILES, "tiny", entry)
        patch.setitem(foundations.FOUNDATIONS, "tiny", foundations.Foundation("test_vit", entry))
        patch.setattr(huggingface_hub, "hf_hub_download", lambda *_: str(file))
        yield network.eval()


@pytest.fixture(scope="module")
def frozen_runner(tiny_foundation, synthetic):
    def make(folder, *options, **settings):
        backbone = ["name=tiny", "img_size=160", "out_indices=(1,3)"]
        own = [f"model.backbone.{setting}" for setting in backbone]
        own += [f"data.data_root={synthetic}", "data.cropped=True", "data.size=160"]
        own += ["train_dataloader.batch_size=16", "optim_wrapper.optimizer.lr=1e-2"]
        own += ["train_cfg.max_epochs=10", "model.neck.dropout=0", "precision=fp32", "device=cpu"]
        config = load_config("msdnn_frozen_csv", [*own, "log_level=ERROR", *options])
        config.update(work_dir=str(folder), **settings)
        return AgeRunner.from_cfg(config)

    return make


@pytest.fixture(scope="module")
def frozen(frozen_runner, tmp_path_factory):
    frozen_runner(folder := tmp_path_factory.mktemp("frozen")).train()
    return folder


@pytest.fixture
def faces_seen(monkeypatch):
    """The size of each batch that the frozen network is given."""
    sizes, kind = [], timm.models.VisionTransformer
    run = kind.forward_intermediates

    def counted(network, images, *arguments, **settings):
        sizes.append(len(images))
        return run(network, images, *arguments, **settings)

    monkeypatch.setattr(kind, "forward_intermediates", counted)
    return sizes


def test_the_stages_are_the_mean_tokens_of_timms_blocks(frozen_runner, tiny_foundation, tmp_path):
    images, expected = torch.randn(2, 3, 160, 160), []
    for index in (1, 3):
        tiny_foundation.blocks[index].register_forward_hook(
            lambda _, __, tokens: expected.append(tokens[:, 1:].mean(dim=1))
        )
    tiny_foundation(images)
    backbone = frozen_runner(tmp_path).model.backbone
    torch.testing.assert_close(list(backbone(images)), expected)
    torch.testing.assert_close(list(backbone(images.bfloat16())), expected, atol=0.005, rtol=0.02)


def test_another_seed_or_tap_runs_no_backbone_and_a_new_view_only_its_own(
    frozen, frozen_runner, tmp_path, faces_seen
):
    other = ["randomness.seed=1", "model.backbone.out_indices=(0,5)", "train_cfg.max_epochs=2"]
    frozen_runner(tmp_path / "seed", *other).train()
    assert not faces_seen
    runner = frozen_runner(tmp_path / "views", "train_cfg.max_epochs=2", saved_views=3)
    runner.train()
    assert sum(faces_seen) == 2 * 64
    dataset = runner.train_dataloader.dataset
    assert len({dataset[0]["features"].sum().item() for _ in range(40)}) == 3


def test_another_framing_runs_the_backbone_only_on_the_crops_that_it_changes(
    frozen, frozen_runner, tmp_path, faces_seen
):
    old = ModelFile.open(frozen).description.framing
    new = Framing(old.size, as_template(np.array(old.template) + 0.001))
    runner = frozen_runner(tmp_path, f"data.template={new.template}", "train_cfg.max_epochs=1")
    runner.train()
    parts = [*runner.train_parts, *runner.val_dataloader.dataset.parts]
    photos = [read_photo(record.file) for part in parts for record in part.records]
    changed = sum(not np.array_equal(old.crop(photo), new.crop(photo)) for photo in photos)
    assert 0 < sum(faces_seen) == changed < len(photos)


def test_a_fraction_of_a_view_and_of_a_list_are_seen_and_no_more(
    frozen, frozen_runner, tmp_path, faces_seen
):
    options = ["data.most_training_images=40", "model.data_preprocessor.augments.0.degrees=30"]
    options += [f"data.template={ModelFile.open(frozen).description.framing.template}"]
    runner = frozen_runner(tmp_path, *options, "train_cfg.max_epochs=2", saved_views=1.5)
    runner.train()
    dataset = runner.train_dataloader.dataset
    assert len(dataset) == runner.description.provenance.in_role("train")[0].images == 40
    versions = [len({dataset[i]["features"].sum().item() for _ in range(30)}) for i in range(40)]
    assert 10 < versions.count(2) == sum(faces_seen) == 40 - versions.count(1) < 30


def test_saved_features_give_the_ages_that_prediction_and_an_export_give(
    frozen, frozen_runner, synthetic, tmp_path, msdnn
):
    score = frozen_runner(tmp_path, load_from=str(frozen)).test()["age/mae"]
    run = read_run(*find_prediction_files([tmp_path]))
    assert run.predictions.std() > 5
    assert msdnn("export", frozen, tmp_path / "m.onnx")[0] == 0
    assert msdnn("export", frozen, tmp_path / "head.onnx", "--without-backbone")[0] == 0
    assert (tmp_path / "head.onnx").stat().st_size < (tmp_path / "m.onnx").stat().st_size / 5
    assert msdnn("export", tmp_path / "head.onnx", tmp_path / "whole again.onnx")[0] == 0
    for model in (frozen, *tmp_path.glob("*.onnx")):
        faces = AgeEstimator(model).predict([synthetic / path for path in run.paths], cropped=True)
        assert [face.age for (face,) in faces] == pytest.approx(run.predictions, abs=0.3)
    again = frozen_runner(tmp_path / "export", load_from=str(tmp_path / "m.onnx")).test()
    assert again["age/mae"] == pytest.approx(score, abs=1e-3)
    stored = sum(tensor.numel() for tensor in load_checkpoint(frozen)["state_dict"].values())
    assert stored < 20_000 < 300_000 < run.about["parameters"]


def test_a_second_opinion_is_the_trained_model_on_its_own_crop(trained, hopper):
    small, described = load_model(ModelFile.open(trained))
    weights = {"type": "Pretrained", "checkpoint": str(trained)}
    opinion = SecondOpinion(described.model, described.framing.size, weights)
    opinion.init_weights()
    landmarks = FaceDetector().main_face(hopper).landmarks
    middle = np.mean(described.framing.template, axis=0)
    wide = Framing(160, as_template(0.6 * (described.framing.template - middle) + (0.45, 0.55)))
    opinion.look_within(wide.template)
    seen = []
    opinion.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    odds = opinion(torch.tensor(wide.crop(hopper, landmarks)).permute(2, 0, 1)[None].float())
    own = torch.tensor(described.framing.crop(hopper, landmarks))
    expected = small.data_preprocessor({"faces": [own, own.flip(1)]})["inputs"]
    assert (seen[0] - expected).abs().mean() < 0.1 * expected.std()
    torch.testing.assert_close(odds[0], small(seen[0]).mean(dim=0))
    with pytest.raises(InputError, match="crops of 7 px"):
        SecondOpinion(described.model, 7, weights).init_weights()


def test_a_second_opinion_is_averaged_in_and_exported_and_its_history_is_kept(
    frozen_runner, trained, synthetic, tmp_path, msdnn
):
    described = ModelFile.open(trained).description
    opinion = {"model": described.model, "size": described.framing.size}
    opinion["init_cfg"] = {"type": "Pretrained", "checkpoint": str(trained)}
    config = frozen_runner(tmp_path / "plain", "data.most_training_images=40").cfg
    config.model.second_opinion, config.work_dir = opinion, str(both := tmp_path / "both")
    config.model.head = {"type": "AgePriorHead", "prior": (0, 40)}
    config.train_cfg.validations = 1
    AgeRunner.from_cfg(config).train()
    model, together = load_model(ModelFile.open(both))
    assert {seen.images for seen in together.provenance.lineage if seen.role == "train"} == {40, 64}
    small, _ = load_model(ModelFile.open(trained))
    torch.testing.assert_close(model.second_opinion.model.state_dict(), small.state_dict())
    paths = sorted(synthetic.rglob("*.jpg"))[:4]
    crops = torch.tensor(np.array([together.framing.crop(read_photo(path)) for path in paths]))
    own = model.head(model.extract_feat(model.data_preprocessor({"faces": crops})["inputs"]))
    other = model.second_opinion(crops.permute(0, 3, 1, 2).float())
    # The geometric mean of the two beliefs, and the year in which it passes a half.
    beliefs = ((own + model.head.log_prior).softmax(dim=1) * other.softmax(dim=1)).sqrt()
    medians = (beliefs.cumsum(dim=1) < beliefs.sum(dim=1, keepdim=True) / 2).sum(dim=1)
    (part,) = RunData.of_config(config, ["val"]).cropped(together.framing.template).plan.all_parts()
    as_taught = torch.cat(list(FeatureSaver(model, (), False).outputs(part, part.records[:4])))
    faces = torch.tensor(part.crops.cache.open()[part.crops.rows[:4]])
    as_predicted = model(model.data_preprocessor({"faces": faces})["inputs"])
    torch.testing.assert_close(as_taught, as_predicted, atol=0.05, rtol=0)
    flags = ["--half-weights", "--without-backbone"]
    assert msdnn("export", both, tmp_path / "m.onnx", *flags)[0] == 0
    assert msdnn("export", tmp_path / "m.onnx", tmp_path / "whole.onnx")[0] == 0
    for file in (both, *tmp_path.glob("*.onnx")):
        ages = [face.age for (face,) in AgeEstimator(file).predict(paths, cropped=True)]
        assert ages == pytest.approx(medians.tolist(), abs=0.6)


@pytest.mark.filterwarnings("ignore")
def test_the_neck_exports_where_the_exporter_has_lost_its_width_as_behind_dinov2(tmp_path):
    neck, stage = StageMixingNeck([6], single_stage=True).eval(), torch.randn(3, 6)
    file, free = str(tmp_path / "neck.onnx"), {"stage": {0: "batch", 1: "width"}}
    torch.onnx.export(neck, (stage,), file, input_names=["stage"], dynamic_axes=free, dynamo=False)
    (exported,) = InferenceSession(file).run(None, {"stage": stage.numpy()})
    assert exported == pytest.approx(neck(stage)[0].detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("setting", ["img_size=128", "out_indices=(1,4)"])
def test_a_head_is_refused_on_other_features(frozen, frozen_runner, tmp_path, setting):
    with pytest.raises(InputError, match="another frozen backbone"):
        frozen_runner(tmp_path, f"model.backbone.{setting}", load_from=str(frozen)).test()


def test_other_weights_and_no_network_are_clear_errors(tiny_foundation, monkeypatch):
    with pytest.raises(InputError, match="not the file that we know"):
        HubFile("a/b", "0" * 64).path()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_: 1 / 0)
    with pytest.raises(InputError, match="a/c could not be downloaded"):
        HubFile("a/c", "").path()


def test_siglips_weights_go_where_timm_has_them():
    stored = {"text_model.x": None, "vision_model.head.probe": None}
    stored["vision_model.embeddings.position_embedding.weight"] = torch.ones(4, 1)
    for value, part in enumerate(("q", "k", "v", "out")):
        stored[f"vision_model.encoder.layers.7.self_attn.{part}_proj.bias"] = torch.tensor([value])
    converted = foundations.FOUNDATIONS["siglip_base"].convert(stored)
    assert {name: tensor.tolist() for name, tensor in converted.items()} == {
        "pos_embed": [[[1]] * 4],
        "blocks.7.attn.qkv.bias": [0, 1, 2],
        "blocks.7.attn.proj.bias": [3],
    }


@pytest.mark.parametrize("share", [1, 0.5])
def test_a_student_of_another_size_is_taught_the_teachers_distribution_for_each_face_it_saw(
    frozen, make_runner, synthetic, tmp_path, faces_seen, share
):
    hook = {"type": "SavedTeacherHook", "teacher": str(frozen), "share": 0.8}
    hook["faces_seen"] = {synthetic.name: share}
    runner = make_runner(tmp_path, "precision=fp32", "device=cpu", custom_hooks=[hook])
    student = runner.train()
    assert not faces_seen  # Its own training saved those features.
    batch = student.data_preprocessor(next(iter(runner.train_dataloader)), True)["data_samples"]
    teacher, described = load_model(ModelFile.open(frozen))
    files = batch.details["img_path"]
    crops = [described.framing.crop(read_photo(file)) for file in files]
    inputs = teacher.data_preprocessor({"faces": list(map(torch.tensor, crops))})["inputs"]
    seen = {r.file for r in runner.train_parts[0].records if r.is_in_share(share)}
    assert len(seen) == pytest.approx(64 * share, abs=10)
    taught = torch.tensor([[0.8 * (file in seen)] for file in files])
    target = student.head.labels(batch.ages).lerp(teacher(inputs).softmax(dim=1), taught)
    outputs = torch.zeros_like(target, requires_grad=True)
    sum(student.teacher(None, outputs, batch).values()).backward()
    # The gradient of cross-entropy is the belief less the target.
    pulled_to = outputs.softmax(dim=1) - len(outputs) * outputs.grad
    torch.testing.assert_close(pulled_to, target, atol=1e-4, rtol=0)


def test_a_face_that_the_teacher_did_not_see_has_its_label_doubted_by_the_student(
    frozen, make_runner, synthetic, tmp_path
):
    hook = {"type": "SavedTeacherHook", "teacher": str(frozen)}
    hook |= {"faces_seen": {synthetic.name: 0.5}, "wrong_labels": {synthetic.name: 0.1}}
    runner = make_runner(tmp_path, "train_cfg.max_epochs=1", "device=cpu", custom_hooks=[hook])
    student = runner.train()
    unseen = [r.file for r in runner.train_parts[0].records if not r.is_in_share(0.5)][:2]
    batch = AgeBatch(torch.tensor([33.0, 70]), {"source": [synthetic.name] * 2, "img_path": unseen})
    outputs = student.head.labels(torch.tensor([30.0, 30])).clamp(min=1e-9).log().requires_grad_()
    sum(student.teacher(None, outputs, batch).values()).backward()
    near, far = 2 * outputs.grad.abs().sum(dim=1)
    assert far < 1e-3 and near > 0.9


def test_a_label_is_doubted_by_bayes_rule():
    labels, taught = torch.eye(2)[[0, 1, 1]], torch.tensor([[0.999, 0.001]] * 3)
    right = chance_right(labels, taught, torch.tensor([0.06, 0.06, 0.0]))
    assert right.tolist() == pytest.approx([0.939 / 0.940, 0.00094 / 0.00194, 1], abs=1e-4)
