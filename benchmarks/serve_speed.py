"""The service under 16 clients against the command on a list, and its memory as requests go by.

Usage: MSDNN_DATA=... python benchmarks/serve_speed.py [REQUESTS]
The clients run on the same cores, and send FG-NET's photos.
"""

import http.client
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from processes import hardware, measure

from msdnn_mm.faces.photos import find_photos
from msdnn_mm.locations import data_home

CLIENTS, ROUNDS, LIST_REPEATS = 16, 5, 4


def list_rate(folder: Path, count: int) -> float:
    """Photos/s through ``msdnn predict``, less its start-up."""
    with tempfile.TemporaryDirectory() as scratch:
        command, log = ["-m", "msdnn_mm", "predict", "--format=jsonl"], Path(scratch, "log")
        start_up = measure(*command, next(find_photos(folder)), log=log).seconds
        whole = measure(*command, *[folder] * LIST_REPEATS, log=log).seconds
    return LIST_REPEATS * count / (whole - start_up)


def served_rate(port: int, photos: list[bytes], count: int) -> float:
    def client(first: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        for index in range(first, count, CLIENTS):
            connection.request("POST", "/predict", photos[index % len(photos)])
            response = connection.getresponse()
            text = response.read()
            assert response.status == 200, text

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))
    return count / (time.perf_counter() - start)


def main() -> None:
    print(hardware())
    folder, each = data_home() / "fgnet", int(sys.argv[1] if sys.argv[1:] else 10_000) // ROUNDS
    photos = [path.read_bytes() for path in find_photos(folder)]
    command = [sys.executable, "-m", "msdnn_mm", "serve", "--port=0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
            for done in range(each, each * ROUNDS + 1, each):
                listed, served = list_rate(folder, len(photos)), served_rate(port, photos, each)
                print(
                    f"{done} requests: {served:.0f}/s against {listed:.0f}/s, "
                    f"{served / listed:.0%}; {server.memory_info().rss / 1e6:.0f} MB",
                    flush=True,
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
