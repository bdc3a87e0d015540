"""Make ``import msdnn_mm`` register the components, but only once one of them is asked for.

``custom_imports`` can only import a module, and a program that merely predicts imports the same
one. Registering takes torch and MMPretrain, and replaces MMEngine's checkpoint loaders, so it
waits until a registry is asked for one of our names. MMEngine has no hook for an unknown name.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from msdnn_mm.compat.model_hub import add_models

_PLUGIN = "msdnn_mm.plugin"
COMPONENTS = frozenset(
    """AFAD APPAReal AdaptiveLoss Adience AgeCSV AgeCheckpointHook AgeDB AgeDataPreprocessor
    AgeDistributionHead AgePriorHead AgeRegressionHead AgeRegressor AgeRunner AgeVisualizationHook
    AlignFace AllAgeFaces BalancedSampler BatchAffine BatchCloseUp BatchColorJitter BatchDegrade
    BatchFlip BatchGlasses BatchGrain BatchGrey BatchJPEG BatchLight BatchMask BenchmarkList CACD
    CORALHead CORNHead CumulativeScore DEXHead DLDLv2Head DistillationHook EpochSeedHook FGNET
    FairFace FlipAverageTTA FrozenStages FullBatchSampler FusedAnnealingEMA IMDBWIKI LossWindowHook
    MAE MORPH2 MeanVarianceHead MergedGroupsConstructor MobileNetV3Stages MultiStageNeck ORCNNHead
    RangeAccuracy RecordingHook SORDHead SavedTeacherHook ScaledEpochLoop SoftmaxHead
    StageAttentionNeck StageMixingNeck TimmStages UTKFace WarmupDecayLR
    """.split()  # noqa: SIM905
)


def register_on_demand() -> None:
    """Watch MMEngine's registries, and name our models in MMPretrain's list of models."""
    _once_imported("mmengine.registry.registry", _watch)
    _once_imported("mmpretrain.apis.model", add_models)


def _once_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, action))


def _watch(module: ModuleType) -> None:
    registry_class = module.Registry
    look_up = registry_class.get

    @functools.wraps(look_up)
    def get(registry: Any, key: str) -> Any:
        found = look_up(registry, key)
        if found is None and key.rpartition(".")[2] in COMPONENTS:
            import_module(_PLUGIN)
            return look_up(registry, key)
        return found

    registry_class.get = get


class _Finder:
    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action = name, action

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self._name else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_act(module: ModuleType) -> None:
            execute(module)
            self._action(module)

        spec.loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec
