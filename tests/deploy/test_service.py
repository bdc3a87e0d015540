"""The service over real sockets on this machine."""

import http.client
import io
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import requests
import uvicorn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from msdnn_mm import AgeEstimator
from msdnn_mm.deploy.service import schema
from msdnn_mm.deploy.service.app import create_app
from msdnn_mm.deploy.service.server import listening
from msdnn_mm.deploy.service.uploads import Limits
from msdnn_mm.faces.drawing import encode_picture

NO_TORCH = "import sys; sys.modules['torch'] = None; from msdnn_mm.cli.main import main; main()"


@contextmanager
def running(estimator, **limits):
    with listening("127.0.0.1", 0) as listener:
        app = create_app(estimator, 18, Limits(**limits))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        port = listener.getsockname()[1]
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            yield port
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def port():
    with running(AgeEstimator(), body_bytes=2_000_000, pixels=4_000_000) as port:
        yield port


@pytest.fixture(scope="module")
def photo(hopper):
    return encode_picture(hopper, "JPEG")


def post(port, query="", **content):
    with requests.Session() as session:
        session.trust_env = False
        return session.post(f"http://127.0.0.1:{port}/predict{query}", timeout=30, **content)


def begin(port, length, sent=b""):
    """A connection that has promised ``length`` bytes."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=30)
    head = f"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n"
    connection.sendall(head.encode() + sent)
    return connection


def reply(connection):
    with connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.load(response)


def test_a_body_and_a_form_give_the_commands_json(port, photo, tmp_path, msdnn):
    (tmp_path / "a.jpg").write_bytes(photo)
    printed = json.loads(msdnn("predict", tmp_path / "a.jpg", "--format=jsonl", "--at-least=65")[1])
    as_body = post(port, "?at_least=65", data=photo).json()
    in_form = post(port, "?at_least=65", files={"any": ("é.jpg", photo)}, data={"x": "y"}).json()
    assert (as_body, in_form) == (printed | {"path": None}, printed | {"path": "é.jpg"})
    assert schema.PhotoRecord(**as_body).model_dump() == as_body


def test_a_large_upload_never_reaches_the_disk(port, photo, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: 1 / 0)
    assert post(port, files={"file": photo + bytes(1_500_000)}).status_code == 200


def test_a_path_is_never_opened_and_bad_requests_say_why(port, photo, tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(photo)
    large = encode_picture(Image.new("1", (2001, 2000)), "PNG")
    broken_form = {"Content-Type": "multipart/form-data; boundary=x"}
    for content, status, reason in [
        ({"data": str(path)}, 400, "not an image"),
        ({"json": {"path": str(path)}}, 400, "not an image"),
        ({"files": {"file": (None, str(path))}}, 400, "no file"),
        ({"files": {"file": (str(path), b"")}}, 400, "not an image"),
        ({"files": {"a": photo, "b": photo}}, 400, "only file"),
        ({"data": photo, "headers": broken_form}, 400, "cannot be used"),
        ({"data": photo[:9000]}, 400, "truncated"),
        ({"data": b""}, 400, "empty"),
        ({"data": large}, 413, "4 megapixels"),
        ({"data": iter([bytes(10**6)] * 3)}, 413, "2 MB"),
        ({"data": photo, "query": "?at_least=nan"}, 422, "at_least"),
    ]:
        response = post(port, **content)
        assert (response.status_code, response.json()["faces"]) == (status, [])
        assert reason in response.json()["error"]
    assert reply(begin(port, 10**12))[0] == 413  # Before any of it is sent.


def test_slow_and_broken_clients_keep_nobody_out(photo):
    with running(AgeEstimator(), waiting=1, silent_seconds=1) as port, ExitStack() as stack:
        slow = [stack.enter_context(begin(port, 5000, b"abc")) for _ in range(8)]
        begin(port, 5000, b"abc").close()
        assert post(port, data=photo).status_code == 200
        assert reply(slow[0])[0] == 408


@pytest.mark.parametrize("limit", ["waiting", "held_bytes"])
def test_a_full_service_refuses_at_once_and_recovers(photo, limit):
    busy, release = threading.Event(), threading.Event()

    class Stuck:
        def predict(self, picture, cropped):
            busy.set()
            release.wait(30)
            return []

    with running(Stuck(), **{limit: 1 if limit == "waiting" else len(photo)}) as port:
        first = begin(port, len(photo), photo)
        assert busy.wait(30)
        refused = post(port, data=photo)
        release.set()
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert reply(first)[0] == post(port, data=photo).status_code == 200


def test_the_command_listens_on_loopback_logs_nothing_and_finishes_on_sigterm(photo, msdnn):
    command = [sys.executable, "-c", NO_TORCH, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.STDOUT, stdout=subprocess.PIPE) as server:
        try:
            port = int(re.search(rb"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1])
            assert "another --port" in msdnn("serve", "--port", port)[2]
            in_hand = begin(port, len(photo), photo[:100])
            assert post(port, files={"file": ("private name.jpg", photo)}).ok
            server.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            in_hand.sendall(photo[100:])
            assert len(reply(in_hand)[1]["faces"]) == 1
            assert (server.wait(30), server.stdout.read()) == (0, b"")
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_works_on_a_phone_by_keyboard_and_fetches_nothing_else(port, hopper):
    # Stored sideways with a tag, as a phone does.
    tag, sideways = Image.Exif(), io.BytesIO()
    tag[Image.ExifTags.Base.Orientation] = 6
    hopper.rotate(90, expand=True).save(sideways, "JPEG", exif=tag)
    (face,) = post(port, data=sideways.getvalue()).json()["faces"]
    fake_camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=fake_camera
        )
        page, fetched = browser.new_page(viewport={"width": 340, "height": 640}), []
        page.on("request", lambda request: fetched.append(request.url))
        # Playwright starts to catch file choosers without waiting, and a key can get there first.
        page.on("filechooser", lambda _: None)
        page.goto(home := f"http://127.0.0.1:{port}/")
        expect(page.get_by_text("no proof of age")).to_be_in_viewport()
        status = page.get_by_role("status")
        with page.expect_file_chooser() as chooser:
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
        file = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": sideways.getvalue()}
        chooser.value.set_files(file)
        expect(status).to_have_text("1 face was found.", timeout=30_000)
        cells = [f"{face['age']:.0f}", "{:.0f} to {:.0f}".format(*face["interval"])]
        assert page.locator("td").all_inner_texts()[1:3] == cells
        shown, box = page.locator("img").bounding_box(), page.locator(".box").bounding_box()
        scale = hopper.width / shown["width"]
        corner = [(box[axis] - shown[axis]) * scale for axis in "xy"]
        assert corner == pytest.approx(face["box"][:2], abs=2)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        dropped = page.evaluate_handle(
            "() => { const d = new DataTransfer(); d.items.add(new File(['x'], 'x')); return d }"
        )
        page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
        expect(status).to_contain_text("not an image")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Take the photo")).to_be_focused(timeout=30_000)
        page.keyboard.press("Enter")
        expect(status).to_have_text("No face was found.", timeout=30_000)
        page.goto(f"{home}docs")
        expect(page.get_by_text("/health")).to_be_visible(timeout=30_000)
        assert all(url.startswith((home, "blob:", "data:")) for url in fetched)
