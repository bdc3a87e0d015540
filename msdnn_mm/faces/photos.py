"""The one image reader: anything a user has becomes an upright RGB picture."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TypeAlias, cast

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from msdnn_mm.utils.errors import InputError, TooLargeError, shorten

Photo: TypeAlias = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray

MAX_PIXELS = 175_000_000
SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in "avif bmp gif heic heif jfif jpe jpeg jpg pgm png ppm tif tiff webp".split()  # noqa: SIM905
)
# Pillow's other readers include one that hands the file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
# pillow-heif has the newer decoder, but brings a GPL encoder, so it is only an extra.
_HEIF_READERS = ("pillow_heif", "pi_heif")
_URL_OR_BASE64 = re.compile(r"data:|https?://|[\w+/=\s-]{1000}", re.ASCII)


def read_photo(
    photo: Photo, enough: int | None = None, max_pixels: int = MAX_PIXELS
) -> Image.Image:
    """Decode a path, bytes, binary file, PIL image or RGB array, and apply its EXIF rotation.

    With ``enough``, a JPEG may be decoded at a smaller scale, down to that many pixels a side.
    """
    name = _name_of(photo)
    try:
        if isinstance(photo, np.ndarray):
            return _upright_rgb(_from_array(photo), name, max_pixels)
        if isinstance(photo, Image.Image):
            return _upright_rgb(photo, name, max_pixels)
        with _stream_of(photo, name) as stream:
            image = _open(stream, name)
            if enough and image.width * image.height <= max_pixels:
                image.draft(None, (enough, enough))
            return _upright_rgb(image, name, max_pixels)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(name, max_pixels) from None
    except UnidentifiedImageError:
        raise InputError(f"{name} is not an image in a known format. Save it as JPEG.") from None
    except Exception as error:  # Each decoder and metadata parser fails in its own way.
        reason = shorten(str(getattr(error, "strerror", None) or error))
        raise InputError(f"{name} cannot be read ({reason}). Check or replace it.") from None


def find_photos(folder: Path, suffixes: frozenset[str] = SUFFIXES) -> Iterator[Path]:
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
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes:
                yield Path(parent, name)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be listed ({error.strerror}). Check the path.")


def _name_of(photo: Photo) -> str:
    if isinstance(photo, str | os.PathLike):
        return shorten(os.fsdecode(photo))
    name = getattr(photo, "name", None)
    return shorten(name) if isinstance(name, str) and name else "The image"


def _stream_of(photo: object, name: str) -> IO[bytes]:
    """A stream that is ours to seek in and to close."""
    if isinstance(photo, str) and _URL_OR_BASE64.match(photo) and not os.path.exists(photo):
        raise InputError(
            f"{shorten(photo, 90)!r} is not a file. If it is a URL or base64, download or "
            "decode it, and pass the bytes."
        )
    if isinstance(photo, str | os.PathLike):
        return open(photo, "rb")
    if isinstance(photo, bytes | bytearray | memoryview):
        return io.BytesIO(photo)
    if hasattr(photo, "read"):
        return io.BytesIO(_contents(cast(IO[bytes], photo), name))
    raise InputError(
        f"A photo is a path, bytes, binary file, PIL image or array, not {type(photo)}."
    )


def _contents(file: IO[bytes], name: str) -> bytes:
    # From the start, as Pillow reads it: a file that was just written to is at its end.
    with suppress(AttributeError, OSError):  # A pipe or a download cannot seek.
        file.seek(0)
    with suppress(UnicodeDecodeError):
        if isinstance(contents := file.read(), bytes | bytearray):
            return contents
    raise InputError(f"{name} does not give bytes when read. Open it in binary mode, with 'rb'.")


def _register_heif_reader(name: str) -> None:
    reader = next(filter(find_spec, _HEIF_READERS), None)
    if reader is None:
        raise InputError(
            f'{name} is HEIC. Save it as JPEG, or in the checkout run: pip install ".[heic]"'
        )
    # Imported here because it takes longer than estimating an age from a JPEG.
    import_module(reader).register_heif_opener()


def _open(stream: IO[bytes], name: str) -> Image.Image:
    is_heif = stream.read(12)[4:] in {b"ftyp" + b for b in (b"heic", b"heix", b"mif1", b"msf1")}
    if is_heif:
        _register_heif_reader(name)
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


def _too_large(name: str, limit: int) -> TooLargeError:
    return TooLargeError(f"{name} is over the limit of {limit // 10**6} megapixels. Scale it down.")


def _upright_rgb(image: Image.Image, name: str, max_pixels: int) -> Image.Image:
    if image.width * image.height > max_pixels:
        raise _too_large(name, max_pixels)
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
