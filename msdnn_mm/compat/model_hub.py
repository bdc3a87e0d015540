"""Our names in MMPretrain's list of models, which otherwise takes only a file of fixed paths."""

from types import ModuleType

from msdnn_mm.locations import (
    CONFIGS,
    LARGE_CONFIG,
    LARGE_MODEL,
    SHIPPED_CONFIG,
    SHIPPED_MODEL,
    find_config,
)

# Without a task, ``inference_model`` finds no inferencer. Its classes are then years.
_RESULTS = [{"Task": "Image Classification", "Dataset": "faces", "Metrics": {}}]


def add_models(apis: ModuleType) -> None:
    """The two shipped models, and each main config by its own name, with no weights."""
    configs = {path.stem: path for path in CONFIGS.glob("msdnn_*.py")}
    configs |= {"msdnn": find_config(SHIPPED_CONFIG), LARGE_CONFIG: find_config(LARGE_CONFIG)}
    trained = {"msdnn": str(SHIPPED_MODEL), LARGE_CONFIG: str(LARGE_MODEL)}
    del configs["msdnn_finetune_csv"]  # Its model is whichever it is told to fine-tune.
    for name, config in configs.items():
        entry = apis.Model(name, results=_RESULTS, weights=trained.get(name), config=str(config))
        apis.ModelHub._models_dict[name] = entry
