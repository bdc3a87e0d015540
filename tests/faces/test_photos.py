import base64
import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from msdnn_mm import InputError
from msdnn_mm.faces.photos import find_photos, read_photo

# matplotlib's public-domain grace_hopper.jpg, at a quarter of its size.
HEIC = Path(__file__).parent / "samples" / "grace_hopper.heic"


def encoded(picture, kind, **settings):
    stream = io.BytesIO()
    picture.save(stream, kind, **settings)
    return stream.getvalue()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(hopper, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = encoded(hopper, "JPEG", exif=exif)
    assert np.array_equal(read_photo(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert (read_photo(data).size == hopper.size) == (orientation < 5)


def test_heic_is_read_without_the_package_that_has_the_gpl_encoder(hopper, tmp_path):
    code = (
        "import sys; sys.modules['pillow_heif'] = None\n"
        "from msdnn_mm.faces.photos import read_photo; read_photo(sys.argv[1]).save(sys.argv[2])"
    )
    subprocess.run([sys.executable, "-c", code, HEIC, tmp_path / "read.png"], check=True)
    expected = np.asarray(hopper.resize((128, 150), Image.Resampling.LANCZOS), dtype=float)
    assert np.abs(expected - np.asarray(Image.open(tmp_path / "read.png"))).mean() < 4


def test_without_a_heic_reader_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(InputError, match=r"grace_hopper\.heic.*\[heic\]"):
        read_photo(HEIC)


def test_binary_files_are_read_from_the_start_and_left_open(hopper, tmp_path):
    just_written = io.BytesIO()
    hopper.save(just_written, "PNG")
    hopper.save(tmp_path / "a.png")
    with open(tmp_path / "a.png", "rb") as opened:
        for file in (just_written, opened, opened):
            assert np.array_equal(read_photo(file), hopper) and not file.closed


def test_a_stream_that_cannot_seek_is_read(hopper):
    small, (reader, writer) = hopper.resize((20, 20)), os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(encoded(small, "PNG"))
    with open(reader, "rb") as pipe:
        assert np.array_equal(read_photo(pipe), small)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_file_in_text_mode_is_an_error_that_names_the_fix(encoding):
    with open(HEIC, encoding=encoding) as file, pytest.raises(InputError, match=r"heic.*'rb'"):
        read_photo(file)


def test_base64_is_an_error_that_says_to_decode_it(hopper):
    with pytest.raises(InputError, match="decode it"):
        read_photo(base64.b64encode(encoded(hopper, "JPEG")).decode())


def test_sixteen_bit_grey_keeps_its_tones():
    picture = Image.fromarray(np.array([[0, 128 * 257, 65535]], dtype=np.uint16))
    assert np.asarray(read_photo(encoded(picture, "PNG")))[0, :, 1].tolist() == [0, 128, 255]


def test_transparency_becomes_white():
    assert read_photo(Image.new("RGBA", (2, 2), (9, 9, 9, 0))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"])
def test_a_truncated_file_is_an_error_that_names_it(hopper, tmp_path, kind):
    data = encoded(hopper, kind)
    for length in (0, 10, 40, len(data) // 2):
        (tmp_path / "cut.jpg").write_bytes(data[:length])
        with pytest.raises(InputError, match=r"cut\.jpg"):
            read_photo(tmp_path / "cut.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_300, 60_000])
def test_the_pixel_limit_is_checked_from_the_header(side):
    data = bytearray(encoded(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(InputError, match="175 megapixels"):
        read_photo(bytes(data))


@pytest.mark.parametrize("array", [np.ones((30, 30, 3)), np.ones((3, 30, 30), np.uint8)])
def test_floats_and_channels_first_are_refused(array):
    with pytest.raises(InputError, match="height x width x RGB"):
        read_photo(array)


def test_a_folder_gives_its_photos_without_clutter_or_loops(tmp_path, noise_photos):
    noise_photos("b.JPG", "a/é.jpeg", "._b.JPG", "Thumbs.db", ".DS_Store", "__MACOSX/c.jpg")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert [path.name for path in find_photos(tmp_path)] == ["b.JPG", "é.jpeg"]
