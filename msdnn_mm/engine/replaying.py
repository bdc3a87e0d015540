"""The ``cuda_graphs`` setting."""

from functools import partial
from typing import Any

from mmengine.hooks import Hook

from msdnn_mm.compat.devices import on_cuda
from msdnn_mm.compat.runner import unwrapped
from msdnn_mm.models import AgeDataPreprocessor, AgeRegressor
from msdnn_mm.models.cuda_graphs import Replayed
from msdnn_mm.models.regressor import estimate
from msdnn_mm.utils.errors import InputError

_KNOWN_PACKAGES = ("msdnn_mm.", "mmengine.")
_COMPILER_GRAPHS = ("reduce-overhead", "max-autotune")


class CudaGraphHook(Hook):
    """Has the model replay CUDA graphs for as long as a training, validation or test loop runs.

    Args:
        setting: True, False, or ``auto``, which is off beside a hook from elsewhere. Such a hook
            may change the model between steps, and a replay would not notice.
    """

    priority = "LOWEST"

    def __init__(self, setting: bool | str) -> None:
        if setting not in (True, False, "auto"):
            raise InputError(f"cuda_graphs is auto, True or False, not {setting!r}.")
        self._setting = setting
        self._model: AgeRegressor | None = None

    def before_run(self, runner: Any) -> None:
        model = unwrapped(runner.model)
        if not (self._setting and on_cuda() and isinstance(model, AgeRegressor)):
            return
        kinds = map(type, runner.hooks)
        others = [
            kind.__name__ for kind in kinds if not kind.__module__.startswith(_KNOWN_PACKAGES)
        ]
        if others and self._setting == "auto":
            runner.logger.info(
                f"CUDA graphs are off, since {others[0]} may change the model between steps. "
                "If it does not, cuda_graphs=True trains faster."
            )
        elif runner.cfg.get("compile_mode") not in _COMPILER_GRAPHS:
            self._model = model

    def before_train(self, runner: Any) -> None:
        if model := self._model:
            model.replayed_features = Replayed(model.extract_feat, model)
            if isinstance(preprocessor := model.data_preprocessor, AgeDataPreprocessor):
                preprocessor.replayed = Replayed(preprocessor.augmented, preprocessor)

    def after_train(self, runner: Any) -> None:
        if model := self._model:
            model.replayed_features = None
            if isinstance(preprocessor := model.data_preprocessor, AgeDataPreprocessor):
                preprocessor.replayed = None

    def before_val_epoch(self, runner: Any) -> None:
        # Recorded anew each time, since some backbones work out constants as they enter eval mode.
        if model := self._model:
            model.replayed_estimate = Replayed(partial(estimate, model), model)

    def after_val_epoch(self, runner: Any, metrics: dict | None = None) -> None:
        if model := self._model:
            model.replayed_estimate = None

    before_test_epoch, after_test_epoch = before_val_epoch, after_val_epoch
