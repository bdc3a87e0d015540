"""MMEngine only warns when weights do not fit. An age model must refuse them."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from msdnn_mm.utils.errors import InputError

_OPTIONAL = (
    "num_batches_tracked",
    "data_preprocessor.gain",
    "data_preprocessor.offset",
    "backbone.identity",
)


class StrictWeights(nn.Module):
    """Raises when loaded weights leave out, add or reshape any of this module's."""

    def _load_from_state_dict(
        self, state_dict: Mapping[str, Tensor], prefix: str, *args: Any, **kwargs: Any
    ) -> None:
        def shapes(weights: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
            return {
                name: tuple(value.shape)
                for name, value in weights.items()
                if name.startswith(prefix) and not name.endswith(_OPTIONAL)
            }

        needed, given = shapes(self.state_dict(prefix=prefix)), shapes(state_dict)
        if wrong := sorted({name for name, _ in needed.items() ^ given.items()}):
            raise InputError(
                f"The checkpoint does not fit this model: {len(wrong)} weights differ, such as "
                f"{wrong[0]} ({given.get(wrong[0], 'absent')} there, "
                f"{needed.get(wrong[0], 'absent')} here). Use the config that it was trained "
                "with. Weights for a backbone alone go in model.backbone."
            )
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)
