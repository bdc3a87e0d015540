"""Video files, as phones and editors write them."""

import csv
import json
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageFilter

from msdnn_mm import AgeEstimator, VideoError
from msdnn_mm.inference.video.reading import Video

EMPTY = Image.new("RGB", (320, 240), "#678")


@pytest.fixture(scope="module")
def estimator():
    return AgeEstimator()


@pytest.fixture(scope="module")
def walk(hopper):
    """Two seconds at 12 frames a second, in the second of which a portrait crosses the frame."""
    frames = [EMPTY.copy() for _ in range(24)]
    for step, frame in enumerate(frames[12:]):
        frame.paste(hopper.resize((205, 240)), (8 * step, 0))
    return frames


def write_video(path, frames, times=None, rotation=0, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("h264", options={"crf": "16", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = frames[0].size
        stream.codec_context.time_base = Fraction(1, 600)
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(frames):
            frame = av.VideoFrame.from_image(picture)
            frame.pts = round(600 * (times[index] if times else index / 12))
            frame.time_base = Fraction(1, 600)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["a.mp4", "b.MOV", "c.mkv", "d.ts"])
def test_a_moving_face_is_one_person_of_the_photos_age(estimator, walk, tmp_path, name):
    (person,) = estimator.predict_video(write_video(tmp_path / name, walk))
    (face,) = estimator.predict(walk[-1])
    assert (person.id, person.first_seen) == (1, pytest.approx(1, abs=0.01))
    assert person.last_seen == pytest.approx(23 / 12, abs=0.01)
    assert person.age == pytest.approx(face.age, abs=4)
    assert person.box == pytest.approx(face.box, abs=6)
    assert np.ptp(person.interval) > 0.8 * np.ptp(face.interval)


@pytest.mark.parametrize(("after_a_cut", "first_seen"), [(False, 1), (True, 0.5)])
def test_a_small_face_is_found_within_a_second_or_at_a_cut_and_then_followed(
    estimator, hopper, tmp_path, after_a_cut, first_seen
):
    room = Image.linear_gradient("L").resize((800, 800)).convert("RGB")
    entered = room.rotate(90 * after_a_cut)
    entered.paste(hopper.resize((102, 120)), (300, 300))
    frames = [room] * 6 + [entered] * 17
    (person,) = estimator.predict_video(write_video(tmp_path / "a.mp4", frames))
    assert (person.first_seen, person.last_seen) == pytest.approx((first_seen, 22 / 12), abs=0.01)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_rotation_tag_is_honoured(walk, tmp_path, rotation):
    # The tag says how far a player turns the stored picture anticlockwise.
    stored = [walk[-1].rotate(-rotation, expand=True)]
    (frame,) = Video(write_video(tmp_path / "a.mp4", stored, rotation=rotation))
    assert np.abs(np.subtract(frame.picture(), walk[-1], dtype=float)).mean() < 4


def test_times_are_the_frames_own_when_the_rate_varies(estimator, walk, tmp_path):
    times = [index / 60 for index in range(12)] + [3 + index / 5 for index in range(12)]
    (person,) = estimator.predict_video(write_video(tmp_path / "a.mp4", walk, times))
    assert (person.first_seen, person.last_seen) == pytest.approx((3, 5.2))


def test_sharp_frames_set_the_age_of_a_cameras_person(estimator, walk):
    sharp, tracker = walk[-1], estimator.tracker()
    blurred = sharp.filter(ImageFilter.GaussianBlur(1.6))
    for picture in [sharp, blurred, blurred]:
        (person,) = tracker.update(np.asarray(picture))
    (clear,), (unclear,) = estimator.predict([sharp, blurred])
    assert abs(person.age - clear.age) < abs(person.age - unclear.age) / 2
    assert tracker.people() == [person]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_truncated_file_gives_what_was_read_and_an_error(estimator, walk, tmp_path, msdnn, name):
    noise = np.random.default_rng(0).integers(256, size=(12, 240, 320, 3), dtype=np.uint8)
    options = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = write_video(tmp_path / name, walk + list(map(Image.fromarray, noise)), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 4])
    with pytest.raises(VideoError, match=f"{name} is cut short") as caught:
        estimator.predict_video(path)
    assert len(caught.value.people) == 1
    status, out, _ = msdnn("predict", path, "--format", "jsonl")
    assert (status, len(json.loads(out)["people"])) == (1, 1)


@pytest.mark.parametrize("content", [b"", b"not a video", b"ffconcat version 1.0\nfile real.mp4\n"])
def test_what_is_no_video_is_refused_and_a_playlist_opens_nothing(
    estimator, walk, tmp_path, content
):
    write_video(tmp_path / "real.mp4", walk[-1:])
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(VideoError, match=r"a\.mp4 cannot be read as a video"):
        estimator.predict_video(tmp_path / "a.mp4")


def test_the_command_mixes_photos_and_videos_and_draws_a_steady_label(walk, tmp_path, msdnn):
    (folder := tmp_path / "in").mkdir()
    walk[-1].save(folder / "a.png")
    write_video(folder / "b.mp4", [frame.rotate(90, expand=True) for frame in walk], rotation=-90)
    command = ["predict", folder, "--out", tmp_path / "r.csv", "--draw", tmp_path / "drawn"]
    status, out, _ = msdnn(*command)
    assert status == 0
    assert "#1, 1.0 to 1.9 s" in out
    photo, video = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert (photo["id"], video["id"], video["first_seen"]) == ("", "1", "1.0")
    drawn = list(Video(tmp_path / "drawn/b.mp4.mp4"))
    assert [frame.time for frame in drawn] == pytest.approx(np.arange(24) / 12, abs=1e-3)
    lefts = []
    for frame in drawn:
        is_yellow = np.abs(np.subtract(frame.picture(), (255, 212, 0))).max(axis=2) < 40
        lefts += np.flatnonzero(is_yellow.sum(axis=0) > 8)[:1].tolist()
    assert np.diff(lefts) == pytest.approx([8] * 11, abs=4)
    assert "--overwrite" in msdnn("predict", folder / "b.mp4", *command[-2:])[2]


def test_video_needs_no_torch_and_names_its_extra(walk, tmp_path):
    path = write_video(tmp_path / "a.mp4", walk[-1:])
    program = (
        "import sys; sys.modules[sys.argv.pop(1)] = None; import msdnn_mm.__main__ as m; m.main()"
    )
    results = [
        subprocess.run(
            [sys.executable, "-c", program, absent, "predict", path], capture_output=True, text=True
        )
        for absent in ("torch", "av")
    ]
    assert [result.returncode for result in results] == [0, 1]
    assert '".[video]"' in results[1].stderr
