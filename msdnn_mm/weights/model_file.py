"""Opening a checkpoint or an exported model. Only a checkpoint needs torch."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from msdnn_mm.faces.framing import Template
from msdnn_mm.faces.runtime import Network
from msdnn_mm.formats.description import KEY, Description
from msdnn_mm.formats.provenance import Provenance
from msdnn_mm.formats.work_dir import WorkDir
from msdnn_mm.locations import LARGE_MODEL, SHIPPED_MODEL
from msdnn_mm.utils.errors import InputError, shorten

# In a config's text, the signs of a run that started from, or learnt from, another model.
_HAS_PARENT = re.compile(
    r"^(finetune_from|load_from) = (?!None)|Distillation|checkpoint=\s*['\"](?!https:)", re.M
)


def find_weights(name: str | Path) -> Path:
    """A file as given, a work folder's best checkpoint, ``shipped`` or ``large``."""
    path = SHIPPED_MODEL if name == "shipped" else Path(name).expanduser()
    try:
        # Someone with a run of that name means their own.
        if name == "large" and not WorkDir(path).checkpoints():
            return LARGE_MODEL
        if path.is_dir():
            if found := WorkDir(path).checkpoints():
                return found[0]
            raise InputError(f"{path} holds no checkpoint. Train first, or name the file.")
        reason = "" if path.is_file() else "does not exist"
    except OSError as error:  # Its own message holds the whole name, however long.
        reason = f"cannot be opened ({error.strerror})"
    if reason:
        raise InputError(
            f"{shorten(str(path))} {reason}. Give a checkpoint, work folder or .onnx file."
        )
    return path


def is_export(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


@dataclass(frozen=True)
class ModelFile:
    """A checkpoint or an exported model, opened.

    Attributes:
        path: Where it is.
        description: What it says about itself. None for a checkpoint that another runner wrote.
        checkpoint: A checkpoint's contents, without the config text that MM would execute.
        network: An exported model, ready to run.
    """

    path: Path
    description: Description | None
    checkpoint: dict[str, Any] | None = None
    network: Network | None = None

    @classmethod
    def open(
        cls, name: str | Path, map_location: Any = "cpu", provider: str = "CPUExecutionProvider"
    ) -> "ModelFile":
        """Open a file, a work folder's best checkpoint, ``shipped`` or ``large``.

        Args:
            name: Which.
            map_location: Where a checkpoint's tensors go.
            provider: The ONNX Runtime provider for an exported model.
        """
        path = find_weights(name)
        if is_export(path):
            network = Network(path.read_bytes(), provider)
            try:
                text = network.session().get_modelmeta().custom_metadata_map.get(KEY)
            except InputError:
                raise
            except Exception as error:  # ONNX Runtime's errors share no base class but this.
                raise InputError(
                    f"{path} is damaged or is not an ONNX model. Export it again."
                ) from error
            return cls(path, _described(text, path, may_have_parent=True), network=network)
        from msdnn_mm.weights.safe_loading import read_checkpoint  # It imports torch.

        checkpoint = read_checkpoint(path, map_location)
        meta = checkpoint.get("meta", {})
        config, _ = meta.pop("cfg", None), meta.pop("config", None)
        had_parent = not isinstance(config, str) or bool(_HAS_PARENT.search(config))
        described = _described(meta[KEY], path, had_parent) if KEY in meta else None
        return cls(path, described, checkpoint)

    @property
    def provenance(self) -> Provenance:
        """What made its weights, as far as it says."""
        if self.description:
            return self.description.provenance
        return Provenance(gaps=(f"{self.path.name} does not say what it was trained on",))

    @property
    def template(self) -> Template | None:
        """How its faces were framed, if it says."""
        framing = self.description and self.description.framing
        return framing.template if framing else None

    @property
    def work_dir(self) -> WorkDir:
        """The folder that it is in, where its run may have left its lists."""
        return WorkDir(self.path.parent)

    def as_checkpoint(self) -> dict[str, Any]:
        """Its weights as MMEngine takes them."""
        if self.checkpoint is not None:
            return self.checkpoint
        from msdnn_mm.weights.onnx_weights import read_onnx_weights  # It imports torch and onnx.

        framing = self.description and self.description.framing
        meta = {"dataset_meta": {"framing": asdict(framing)}} if framing else {}
        return {"state_dict": read_onnx_weights(self.path), "meta": meta}


def _described(text: str | None, path: Path, may_have_parent: bool) -> Description:
    description = Description.from_json(text, path)
    if description.version > 1 or not may_have_parent:
        return description
    gap = "version 0.1.0 did not record what a model was fine-tuned from or taught by"
    return replace(description, provenance=replace(description.provenance, gaps=(gap,)))
