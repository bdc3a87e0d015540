"""The one image reader: anything a user has becomes an upright RGB picture."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from msdnn_mm.utils.errors import InputError

Photo: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 175_000_000
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "avif bmp gif heic heif jfif jpe jpeg jpg pgm png ppm tif tiff webp".split()  # noqa: SIM905
)
# Pillow's other readers include one that hands the file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
_TOO_LARGE = f"is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."


def read_photo(photo: Photo) -> Image.Image:
    """Decode a path, bytes, PIL image or RGB array, and apply its EXIF rotation."""
    if not isinstance(photo, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise InputError(f"A photo is a path, bytes, PIL image or array, not {type(photo)}.")
    name = os.fspath(photo) if isinstance(photo, str | os.PathLike) else "The image"
    try:
        if isinstance(photo, np.ndarray):
            return _upright_rgb(_from_array(photo), name)
        if isinstance(photo, Image.Image):
            return _upright_rgb(photo, name)
        with io.BytesIO(photo) if isinstance(photo, bytes) else open(os.fspath(photo), "rb") as f:
            return _upright_rgb(_open(f), name)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is not an image in a known format. Save it as JPEG.") from None
    except Exception as error:  # Each decoder and metadata parser fails in its own way.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read ({reason}). Check or replace it.") from None


def find_photos(folder: Path) -> Iterator[Path]:
    """Every picture under a folder in a stable order, without the files that systems hide."""
    for parent, folders, names in os.walk(folder, onerror=_refuse_folder, followlinks=True):
        real = Path(parent).resolve()
        folders[:] = sorted(
            name
            for name in folders
            # A link back to an ancestor would be walked for ever.
            if not name.startswith((".", "__MACOSX"))
            and not real.is_relative_to((real / name).resolve())
        )
        for name in sorted(names):
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in SUFFIXES:
                yield Path(parent, name)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be listed ({error.strerror}). Check the path.")


def _open(stream: IO[bytes]) -> Image.Image:
    is_heif = stream.read(12)[4:] in {b"ftyp" + b for b in (b"heic", b"heix", b"mif1", b"msf1")}
    if is_heif:
        # Imported here because it takes longer than estimating an age from a JPEG.
        from pillow_heif import register_heif_opener

        register_heif_opener()
    try:
        return Image.open(stream, formats=("HEIF", *_FORMATS) if is_heif else _FORMATS)
    except KeyError:  # Pillow before 11.2 has no AVIF reader, the last one tried.
        raise UnidentifiedImageError from None


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_layout = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not has_layout or array.dtype not in (np.uint8, np.uint16):
        raise InputError(
            f"An array must be height x width x RGB, in uint8 or uint16; this one is {array.shape} "
            f"in {array.dtype}. For floats from 0 to 1, pass (x * 255).round().astype('uint8')."
        )
    return Image.fromarray((array >> 8).astype(np.uint8) if array.dtype == np.uint16 else array)


def _upright_rgb(image: Image.Image, name: str) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(f"{name} {_TOO_LARGE}")
    image.load()
    if image.getexif().get(Image.ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        raise InputError(f"{name} holds floating-point pixels. Save it with 8 or 16 bits.")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = _from_array(np.asarray(image).astype(np.uint16))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
