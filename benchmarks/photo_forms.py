"""The forms that everyday photos take, each made from a good photo and its face's box."""

import io
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFilter, ImageOps

Box = tuple[float, float, float, float]
Form = Callable[[Image.Image, Box], Image.Image]


def as_jpeg(photo: Image.Image, quality: int = 85) -> Image.Image:
    photo.save(stream := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(stream).convert("RGB")


def exposed(
    photo: Image.Image, gain: ArrayLike, lift: ArrayLike = 0, noise: float = 0
) -> Image.Image:
    """``gain`` is one number, or one for each channel. ``noise`` is in grey levels."""
    pixels = np.asarray(photo, np.float32) * np.asarray(gain, np.float32) + lift
    if noise:
        pixels += noise * np.random.default_rng(photo.size).standard_normal(pixels.shape, "f")
    return Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8))


def close_up(photo: Image.Image, face: Box, share: float, shape: float = 4 / 3) -> Image.Image:
    """A frame that is ``share`` of the face's width wide, and ``shape`` times that high."""
    centre = np.add(face[:2], face[2:]) / 2
    reach = (face[2] - face[0]) * share / 2 * np.array([1, shape])
    frame = np.concatenate([centre - reach, centre + reach]).clip(0, photo.size * 2)
    return photo.crop(frame.round().tolist())


def at_the_edge(photo: Image.Image, face: Box) -> Image.Image:
    return photo.crop((round(face[0] + 0.12 * (face[2] - face[0])), 0, *photo.size))


def framed(photo: Image.Image, colour: str) -> Image.Image:
    return ImageOps.expand(photo, photo.width // 5, colour)


def letterboxed(photo: Image.Image, colour: str) -> Image.Image:
    return ImageOps.expand(photo, (photo.width // 2, 0), colour)


def screenshot(photo: Image.Image) -> Image.Image:
    screen = Image.new("RGB", (photo.width + 60, photo.height + 260), "#f0f2f5")
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, screen.width, 50), "#3b5998")
    for top in (15, 70, photo.height + 130, photo.height + 170):
        pen.text((10, top), "Yesterday at the lake, with everyone", "black", font_size=18)
    screen.paste(photo, (30, 110))
    return screen


def _oval(photo: Image.Image, face: Box, grown: float) -> Image.Image:
    mask, margin = Image.new("L", photo.size), np.subtract(face[2:], face[:2]) * grown
    ImageDraw.Draw(mask).ellipse([*(face[:2] - margin), *(face[2:] + margin)], 255)
    return mask


def cut_out(photo: Image.Image, face: Box, colour: str) -> Image.Image:
    """Only an oval round the face is left, as in an avatar or on a transparent background."""
    return Image.composite(photo, Image.new("RGB", photo.size, colour), _oval(photo, face, 0.03))


def back_lit(photo: Image.Image, face: Box) -> Image.Image:
    head = _oval(photo, face, 0.2).filter(ImageFilter.BoxBlur(float(face[2] - face[0]) / 25))
    return Image.composite(exposed(photo, 0.25, 5), exposed(photo, 1, 130), head)


def small_in_a_dark_room(photo: Image.Image, face: Box) -> Image.Image:
    """A face of 70 pixels in a large, dark and noisy picture, with one lamp."""
    room = photo.resize((6, 4)).resize((960, 720), Image.Resampling.BICUBIC)
    room.paste(ImageOps.scale(photo, 70 / (face[2] - face[0])), (500, 300))
    room = exposed(room, 0.15, noise=1.5)
    ImageDraw.Draw(room).ellipse((60, 40, 260, 240), "#fff4e0")
    return room


def grainy(photo: Image.Image, deviation: float) -> Image.Image:
    grain = np.random.default_rng(0).normal(0, deviation, (photo.height, photo.width, 1))
    return exposed(photo, 1, grain)


def barred(crop: Image.Image) -> Image.Image:
    """A crop of a photo that ended an eighth of the way in, padded with black."""
    crop = crop.copy()
    ImageDraw.Draw(crop).rectangle((0, 0, crop.width // 8, crop.height), "black")
    return crop


def masked(photo: Image.Image, landmarks: ArrayLike) -> Image.Image:
    """A light blue surgical mask, from the nose to under the chin, with pleats and straps."""
    left_eye, right_eye, _, *mouth = (complex(*point) for point in np.asarray(landmarks))
    eyes = (left_eye + right_eye) / 2
    down, across = sum(mouth) / 2 - eyes, right_eye - left_eye

    def line(*places: tuple[float, float]) -> list[tuple[float, float]]:
        points = [eyes + x * across + y * down for x, y in places]
        return [(point.real, point.imag) for point in points]

    pen, width = ImageDraw.Draw(photo := photo.copy()), max(round(abs(down) / 40), 1)
    half = [(0, 0.25), (0.95, 0.45), (0.85, 1.2), (0.4, 1.65)]
    pen.polygon(line(*half, *[(-x, y) for x, y in half[::-1]]), "#a9cfe8")
    for y in (0.7, 0.95, 1.2):
        pen.line(line((-0.85, y - 0.05), (0, y), (0.85, y - 0.05)), "#8cb4d2", width)
    for side in (-1, 1):
        pen.line(line((0.95 * side, 0.45), (1.15 * side, 0.2)), "white", width)
    return photo


def turned(photo: Image.Image, degrees: float) -> Image.Image:
    return photo.rotate(degrees, Image.Resampling.BICUBIC, expand=True)


# These leave the face where it is, so they also suit given boxes and ready crops.
LIGHT_FORMS: dict[str, Form] = {
    "dark, 40%": lambda p, _: exposed(p, 0.4),
    "dark, 15%": lambda p, _: exposed(p, 0.15),
    "dark, 15%, noise 2": lambda p, _: exposed(p, 0.15, noise=2),
    "dark, 15%, noise 4": lambda p, _: exposed(p, 0.15, noise=4),
    "dark, 15%, noise 3, JPEG": lambda p, _: as_jpeg(exposed(p, 0.15, noise=3)),
    "back-lit": back_lit,
    "washed out": lambda p, _: exposed(p, 0.4, 140),
    "over-exposed, 160%": lambda p, _: exposed(p, 1.6),
    "warm cast": lambda p, _: exposed(p, (1, 0.8, 0.5)),
    "blue cast": lambda p, _: exposed(p, (0.6, 0.8, 1)),
    "green cast": lambda p, _: exposed(p, (0.75, 1, 0.7)),
    "purple cast": lambda p, _: exposed(p, (1, 0.65, 1)),
    "grey": lambda p, _: p.convert("L").convert("RGB"),
}
PHOTO_FORMS: dict[str, Form] = {
    "close-up, 100%": lambda p, face: close_up(p, face, 1),
    "close-up, 80%": lambda p, face: close_up(p, face, 0.8),
    "close-up, 80%, square": lambda p, face: close_up(p, face, 0.8, shape=1),
    "close-up, 70%": lambda p, face: close_up(p, face, 0.7),
    "at the frame's edge": at_the_edge,
    "close-up in black bars": lambda p, face: letterboxed(close_up(p, face, 0.85), "black"),
    "close-up in a white frame": lambda p, face: framed(close_up(p, face, 0.85), "white"),
    "close-up in a red frame, JPEG": lambda p, f: as_jpeg(framed(close_up(p, f, 0.85), "red")),
    "close-up in a screenshot": lambda p, face: screenshot(close_up(p, face, 0.85)),
    "cut out on white": lambda p, face: cut_out(p, face, "white"),
    "cut out on black": lambda p, face: cut_out(p, face, "black"),
    **LIGHT_FORMS,
    "dark in a white frame": lambda p, _: framed(exposed(p, 0.15), "white"),
    "small in a dark room": small_in_a_dark_room,
    "turned left": lambda p, _: turned(p, 90),
    "turned right": lambda p, _: turned(p, -90),
    "upside down": lambda p, _: turned(p, 180),
    "tilted 30°": lambda p, _: turned(p, -30),
    "tilted 45°": lambda p, _: turned(p, 45),
    "tilted 135°": lambda p, _: turned(p, 135),
    "dark, noise 2, turned left": lambda p, _: turned(exposed(p, 0.15, noise=2), 90),
    "close-up, 80%, turned right": lambda p, face: turned(close_up(p, face, 0.8), -90),
}
CROP_FORMS: dict[str, Form] = {
    **{name: form for name, form in LIGHT_FORMS.items() if name != "back-lit"},
    "a black bar": lambda p, _: barred(p),
    "in a white frame": lambda p, _: framed(p, "white"),
    "blurred by 1% of the side": lambda p, _: p.filter(ImageFilter.GaussianBlur(p.width / 100)),
    "48 px": lambda p, _: p.resize((48, 48)),
    "turned 8° and shifted 4%": lambda p, _: p.rotate(
        8, Image.Resampling.BICUBIC, translate=(0.04 * p.width, 0)
    ),
    "JPEG quality 20": lambda p, _: as_jpeg(p, 20),
    "grain of 8 grey levels": lambda p, _: grainy(p, 8),
}
