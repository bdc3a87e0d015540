"""Writing on pictures."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from msdnn_mm.files import atomic_open

COLOUR = "#ffd400"


def draw_label(picture: Image.Image, corner: tuple[float, float], text: str) -> None:
    """Write ``text`` on a plate above ``corner``, or below it at the top of the picture."""
    size = max(11, min(picture.size) // 40)
    font, pen = ImageFont.load_default(size), ImageDraw.Draw(picture)
    width, height = pen.textlength(text, font) + 4, size + 4
    left, top = max(min(corner[0], picture.width - width), 0), max(corner[1] - height, 0)
    pen.rectangle((left, top, left + width, top + height), fill=COLOUR)
    pen.text((left + 2, top + 1), text, "black", font)


def save_picture(picture: Image.Image, path: Path) -> None:
    """Save as PNG or JPEG, by the suffix. No metadata, such as a location, is carried over."""
    with atomic_open(path, "wb") as stream:
        picture.save(stream, "PNG" if path.suffix == ".png" else "JPEG", quality=92)
