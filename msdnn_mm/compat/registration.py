"""Make ``import msdnn_mm`` register the components, but only once one of them is asked for.

``custom_imports`` can only import a module, and a program that merely predicts imports the same
one. Registering takes torch and MMPretrain, and replaces MMEngine's checkpoint loaders, so it
waits until a registry is asked for one of our names. MMEngine has no hook for an unknown name.
"""

import functools
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_PLUGIN, _REGISTRY_MODULE = "msdnn_mm.plugin", "mmengine.registry.registry"
COMPONENTS = frozenset(
    """AFAD AdaptiveLoss AgeCSV AgeCheckpointHook AgeDataPreprocessor AgeDistributionHead
    AgePriorHead AgeRegressionHead AgeRegressor AgeRunner AgeVisualizationHook BalancedSampler
    BatchAffine BatchColorJitter BatchDegrade BatchFlip BatchGrey CACD CumulativeScore
    DistillationHook EpochSeedHook FGNET FlipAverageTTA FullBatchSampler FusedAnnealingEMA
    LossWindowHook MAE MORPH2 MergedGroupsConstructor MobileNetV3Stages MultiStageNeck RecordingHook
    ScaledEpochLoop StageAttentionNeck TimmStages UTKFace WarmupDecayLR
    """.split()  # noqa: SIM905
)


def register_on_demand() -> None:
    """Watch MMEngine's registries, from now or from when it is first imported."""
    if _REGISTRY_MODULE in sys.modules:
        _watch(sys.modules[_REGISTRY_MODULE].Registry)
    else:
        sys.meta_path.insert(0, _RegistryFinder())


def _watch(registry_class: Any) -> None:
    look_up = registry_class.get

    @functools.wraps(look_up)
    def get(registry: Any, key: str) -> Any:
        found = look_up(registry, key)
        if found is None and key.rpartition(".")[2] in COMPONENTS:
            import_module(_PLUGIN)
            return look_up(registry, key)
        return found

    registry_class.get = get


class _RegistryFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == _REGISTRY_MODULE else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            execute(module)
            _watch(module.Registry)

        spec.loader.exec_module = execute_and_watch  # type: ignore[method-assign]
        return spec
