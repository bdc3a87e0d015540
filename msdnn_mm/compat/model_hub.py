"""Our names in MMPretrain's list of models, which otherwise takes only a file of fixed paths."""

from types import ModuleType

from msdnn_mm.locations import CONFIGS, SHIPPED_CONFIG, SHIPPED_MODEL, find_config

# Without a task, ``inference_model`` finds no inferencer. Its classes are then years.
_RESULTS = [{"Task": "Image Classification", "Dataset": "faces", "Metrics": {}}]


def add_models(apis: ModuleType) -> None:
    """``msdnn`` is the shipped model. Each main config has its own name, and no weights."""
    configs = {path.stem: path for path in CONFIGS.glob("msdnn_*.py")}
    configs["msdnn"] = find_config(SHIPPED_CONFIG)
    del configs["msdnn_finetune_csv"]  # Its model is whichever it is told to fine-tune.
    for name, config in configs.items():
        weights = str(SHIPPED_MODEL) if name == "msdnn" else None
        entry = apis.Model(name, results=_RESULTS, weights=weights, config=str(config))
        apis.ModelHub._models_dict[name] = entry
