"""Results drawn on their photo."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from msdnn_mm.faces.drawing import COLOUR, draw_label
from msdnn_mm.inference.claims import Evidence
from msdnn_mm.inference.results import Face


def draw_faces(picture: Image.Image, faces: Sequence[Face], evidence: Evidence) -> None:
    """Draw each face's box, age and interval, and the model's age range if it is narrow."""
    for face in faces:
        ImageDraw.Draw(picture).rectangle(face.box, None, COLOUR, max(2, min(picture.size) // 300))
        bounds = " ({:.0f}-{:.0f})".format(*face.interval) if face.interval else ""
        draw_label(picture, face.box[:2], f"{face.age:.0f}{bounds}")
    if evidence.age_range and evidence.range_warning:
        caption = "model knows ages {:.0f}-{:.0f}".format(*evidence.age_range)
        draw_label(picture, (0, picture.height), caption)
