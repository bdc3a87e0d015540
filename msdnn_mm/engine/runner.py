"""The runner that the shipped configs name in ``runner_type``. Its loops are MMEngine's."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import barrier, is_main_process
from mmengine.registry import RUNNERS
from torch import nn

from msdnn_mm.compat.devices import checked_device_name
from msdnn_mm.compat.distributed import waiting_for_every_rank
from msdnn_mm.compat.runner import OpenRunner, unwrapped
from msdnn_mm.datasets.plan import Part
from msdnn_mm.datasets.source import SPLITS
from msdnn_mm.engine import provenance, resuming, saved_lists
from msdnn_mm.engine.averaging import with_weight_averaging
from msdnn_mm.engine.data import RunData
from msdnn_mm.engine.features import with_saved_features
from msdnn_mm.engine.finetuning import with_source_model
from msdnn_mm.engine.loaders import ages_as_drawn, build_loader
from msdnn_mm.engine.precision import set_precision
from msdnn_mm.engine.replaying import CudaGraphHook
from msdnn_mm.formats.description import Description
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.models import AgePriorHead, AgeRegressor
from msdnn_mm.models.augments.hiding import place_on_the_face
from msdnn_mm.utils.files import write_file
from msdnn_mm.weights.mm_loaders import open_source, replace_loaders
from msdnn_mm.weights.model_file import ModelFile
from msdnn_mm.weights.rebuild import model_settings


@RUNNERS.register_module()
class AgeRunner(OpenRunner):
    """Runs one config on a CPU, a GPU or many, and reads these further top-level settings:

    - ``data``: defaults for every dataset, such as ``size`` or ``data_root``, and ``sources``.
    - ``device``: ``auto``, ``cpu`` or ``cuda``.
    - ``precision``: ``auto``, ``fp32``, ``bf16`` or ``fp16``, for training.
    - ``cuda_graphs``: ``auto``, True or False: whether a GPU replays each step from a recording.
    - ``compile_mode``: a ``torch.compile`` mode for the backbone, or None.
    - ``saved_views``: how many versions of each face a frozen backbone's features are saved for.
    - ``weight_averaging``: whether an average of recent weights is what is validated and saved.
    - ``finetune_from``: a checkpoint or exported model to take the model and its weights from.
    - ``name``: the run's name on a leaderboard.

    Attributes:
        description: What this run's checkpoints say about themselves, once it trains.
        train_parts: The images that it trains on.
        tested_file: The model file under test, once it tests.
        test_parts: The images that it is tested on.
    """

    description: Description | None = None
    train_parts: Sequence[Part] = ()
    tested_file: ModelFile | None = None
    test_parts: Sequence[Part] = ()

    @classmethod
    def from_cfg(cls, cfg: Config) -> "AgeRunner":
        replace_loaders()
        runner = super().from_cfg(with_weight_averaging(with_source_model(cfg)))
        runner.register_hook(CudaGraphHook(runner.cfg.get("cuda_graphs", False)))
        return runner

    def build_model(self, model: Any) -> nn.Module:
        self.logger.info(f"The device is {checked_device_name()}.")
        built = super().build_model(model)
        if isinstance(built, AgeRegressor):
            taps = getattr(built.backbone, "out_indices", "its outputs")
            self.logger.info(f"The backbone is tapped at {taps}, of widths {built.stage_widths}.")
        return built

    def dump_config(self) -> None:
        """Put off until :meth:`train`, so that a test or a refused run replaces nothing."""

    def train(self) -> nn.Module:
        folder = WorkDir(Path(self.work_dir))
        with folder.locked() if is_main_process() else nullcontext():
            with waiting_for_every_rank():
                self._prepare_training(folder)
            asked = self.cfg.get("precision", "auto")
            precision = set_precision(asked, unwrapped(self.model), self.optim_wrapper)
            self.logger.info(f"Training in {precision}; validation and tests run in fp32.")
            if mode := self.cfg.get("compile_mode"):
                unwrapped(self.model).backbone.compile(mode=mode)
            return super().train()

    def build_test_loop(self, loop: Any) -> Any:
        # Here rather than in test(), because the stock script's --out builds the loop before it.
        if not isinstance(loop, dict):
            return loop
        has_trained = self.description is not None
        if self.weights_source and not has_trained:
            self.tested_file = open_source(self.weights_source)
        # The model is tested on faces framed as it was trained, whatever this config says.
        described = self.tested_file.description if self.tested_file else self.description
        with waiting_for_every_rank():
            if framing := described and described.framing:
                data = self._read_lists(["test"], self.tested_file, size=framing.size)
                data = data.cropped(framing.template, fixed=True)
            else:
                data = self._read_lists(["test"], self.tested_file).cropped()
            data = with_saved_features(data, ["test"], self, self.tested_file)
            loader = build_loader(data, "test")
        self.test_parts = loader.parts
        self.use_loader("test", loader.config)
        return super().build_test_loop(loop)

    def before_init_weights(self) -> None:
        head = unwrapped(self.model).head
        if self.train_parts and hasattr(head, "start_from"):
            head.start_from(torch.tensor([r.age for p in self.train_parts for r in p.records]))

    def load_or_resume(self) -> None:
        super().load_or_resume()
        model = unwrapped(self.model)
        if not self.description:
            return
        if isinstance(model.head, AgePriorHead):
            model.head.train_on(ages_as_drawn(self.train_dataloader))
        if getattr(model, "second_opinion", None) and self.description.framing:
            model.second_opinion.look_within(self.description.framing.template)

    def _prepare_training(self, folder: WorkDir) -> None:
        resumed = resuming.checkpoint_to_resume(folder, self.resuming, self.weights_source)
        parent = None
        if resumed:
            self.start_from(str(resumed.path), resume=True)
        elif source := self.weights_source or self.cfg.get("finetune_from"):
            parent = open_source(source)
            self.start_from(source, resume=False)
        else:
            self.start_from(None, resume=False)
        barrier()
        start = resumed or parent
        template = start.template if start else None
        # The test lists are read too, so that a bad test image is not found hours later.
        data = self._read_lists(SPLITS, resumed).cropped(template, fixed=bool(resumed))
        if template := data.plan.training_template():
            place_on_the_face(self.model, template)
        data = with_saved_features(data, ["train", "val"], self, start)
        loaders = {name: build_loader(data, name) for name in ("train", "val")}
        for name, loader in loaders.items():
            self.use_loader(name, loader.config)
        parts = {**data.plan.parts, **{name: loader.parts for name, loader in loaders.items()}}
        self.train_parts = parts["train"]
        if parts["train"]:  # Else it is someone else's dataset, and there is nothing to record.
            own = provenance.own_provenance(self.cfg, self.seed, loaders)
            if resumed:
                own = resuming.continued(resumed, own, loaders)
            parents = provenance.teachers(self.hooks) + ([parent] if parent else [])
            parents += [] if start else provenance.pretrained_parents(self.cfg.model)
            at_hand = data.plan.all_parts()
            history = own.descended_from(provenance.provenance_of(f, at_hand) for f in parents)
            framing = provenance.repeatable_framing(data.loaders, parts["train"])
            settings = model_settings(self.cfg.model, unwrapped(self.model))
            self.description = Description(settings, framing, None, history)
        if is_main_process():
            self._save_config(folder)
            if self.description:
                provenance.log_leaks(parts, self.description.provenance)
                saved_lists.save_lists(parts, folder)

    def _read_lists(self, names: Sequence[str], model: ModelFile | None, **forced: Any) -> RunData:
        """The lists of some loaders, split as they were for ``model`` if that is this run's."""
        loaders, data = {name: self.loader_config(name) for name in names}, self.cfg.get("data")
        listed = RunData.listed(loaders, data or {}, **forced)
        saved = model and saved_lists.saved_split(listed.plan, model.provenance, model.work_dir)
        if not saved:
            return listed
        return RunData.listed(loaders, data or {}, **forced, lists=str(saved))

    def _save_config(self, folder: WorkDir) -> None:
        target = folder.path / Path(self.cfg.filename or "config.py").name
        is_input = target.resolve() == Path(self.cfg.filename or "").resolve()
        if not is_input and not (target.exists() and self.resuming):
            write_file(target, self.cfg.pretty_text)
