"""What a checkpoint or exported model says about itself, as plain data."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from msdnn_mm.faces.framing import Framing
from msdnn_mm.formats.calibration import Calibration
from msdnn_mm.formats.provenance import Provenance
from msdnn_mm.utils.errors import InputError, check_format

KEY = "msdnn_mm"
FORMAT, VERSION = "msdnn_mm model", 2


@dataclass(frozen=True)
class Description:
    """All that is needed to use a model's weights.

    Args:
        model: The model's config, normalisation included.
        framing: How its faces are cut out. None if its own pipeline read or reshaped them.
        calibration: Its errors on the validation set, if it had one.
        provenance: Where it came from.
        version: The version of the format that it was read from.
    """

    model: dict[str, Any]
    framing: Framing | None
    calibration: Calibration | None = None
    provenance: Provenance = field(default_factory=lambda: Provenance.from_data({}))
    version: int = field(default=VERSION, compare=False)

    def to_json(self) -> str:
        return json.dumps(
            {
                "format": FORMAT,
                "version": VERSION,
                "model": self.model,
                "framing": self.framing and asdict(self.framing),
                "calibration": self.calibration and asdict(self.calibration),
                "training": self.provenance.to_data(),
            }
        )

    @classmethod
    def from_json(cls, text: str | None, source: object) -> "Description":
        """Read what :meth:`to_json` wrote into the file ``source``."""
        try:
            stored = json.loads(text or "null")
            check_format(stored, FORMAT, VERSION, source)
            framing, calibration = stored["framing"], stored["calibration"]
            if stored["version"] == 1 and stored["model"].get("type") == "AgeRegressor":
                _drop_single_stage(stored["model"]["backbone"])
            return cls(
                stored["model"],
                framing and Framing(framing["size"], tuple(map(tuple, framing["template"]))),
                calibration and Calibration(**calibration),
                Provenance.from_data(stored["training"]),
                stored["version"],
            )
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{source} is damaged. Export or copy it again.") from None


def _drop_single_stage(backbone: dict[str, Any]) -> None:
    """Version 1 tapped every stage of a backbone whose config named just one."""
    taps = backbone.get("out_indices")
    if not (isinstance(taps, list) and len(taps) > 1):
        backbone.pop("out_indices", None)
