"""Make ``import msdnn_mm`` register the components, without making prediction import torch."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

PLUGIN = "msdnn_mm.plugin"


class _RegistryWatcher:
    """Adds the plugin to the places that MMPretrain's registries import on first use."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "mmpretrain.registry" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_extend(module: ModuleType) -> None:
            execute(module)
            for registry in vars(module).values():
                if isinstance(registry, module.Registry):
                    registry._locations = [*registry._locations, PLUGIN]

        spec.loader.exec_module = execute_and_extend  # type: ignore[method-assign]
        return spec


def register_with_mm() -> None:
    """Register now if MMEngine is in use, else when MMPretrain first is."""
    if "mmengine" in sys.modules:
        import_module(PLUGIN)
    else:
        sys.meta_path.insert(0, _RegistryWatcher())
