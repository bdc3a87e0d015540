"""Alignment as a pipeline step, for MMPretrain's tools that start from a photo."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar

from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS
from PIL import Image

from msdnn_mm.faces.detector import FaceDetector, most_prominent
from msdnn_mm.faces.framing import Framing, standard_template


@TRANSFORMS.register_module()
class AlignFace(BaseTransform):
    """Replaces ``img`` with its large central face, cropped as training crops it.

    Our datasets drop this step when they serve cached crops, which are aligned already.

    Args:
        framing: The crop's ``size`` and ``template``. By default those of the model that
            MMPretrain's ``get_model`` made last, since its tools build a pipeline next.
    """

    latest_framing: ClassVar[Framing] = Framing(224, standard_template())

    def __init__(self, framing: Mapping[str, Any] | None = None) -> None:
        self.framing = Framing(**framing) if framing else self.latest_framing
        self._detector = FaceDetector()

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        photo = Image.fromarray(results["img"][..., ::-1])
        face = most_prominent(self._detector.detect(photo), photo.size)
        if face is None:
            warnings.warn("No face was found in a photo, so its centre is used.", stacklevel=1)
        crop = self.framing.crop(photo, face.landmarks if face else None)
        return results | {"img": crop[..., ::-1].copy(), "img_shape": crop.shape[:2]}
