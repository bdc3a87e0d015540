"""Writing on pictures."""

import io

from PIL import Image, ImageDraw, ImageFont

COLOUR = "#ffd400"


def draw_label(picture: Image.Image, corner: tuple[float, float], text: str) -> None:
    """Write ``text`` on a plate above ``corner``, or below it at the top of the picture."""
    size = max(11, min(picture.size) // 40)
    font, pen = ImageFont.load_default(size), ImageDraw.Draw(picture)
    width, height = pen.textlength(text, font) + 4, size + 4
    left, top = max(min(corner[0], picture.width - width), 0), max(corner[1] - height, 0)
    pen.rectangle((left, top, left + width, top + height), fill=COLOUR)
    pen.text((left + 2, top + 1), text, "black", font)


def encode_picture(picture: Image.Image, kind: str) -> bytes:
    """The pixels alone as JPEG or PNG: no location or other metadata is carried over."""
    stream = io.BytesIO()
    picture.save(stream, kind, quality=92, comment=b"")
    return stream.getvalue()
