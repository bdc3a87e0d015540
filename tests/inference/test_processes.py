"""An estimator inside a program that forks or spawns."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from msdnn_mm import AgeEstimator
from msdnn_mm.locations import SHIPPED_MODEL

START = """
import gc, multiprocessing, os, pickle, sys, threading, time
import msdnn_mm.faces.runtime
from msdnn_mm import AgeEstimator

msdnn_mm.faces.runtime.usable_cores = lambda: 2  # With one, there is no pool to inherit.
model, photo = sys.argv[1:]
estimator = AgeEstimator(model, device="cpu")

def check(faces):
    assert abs(faces[0].age - estimator.predict(photo)[0].age) < 0.01

def wait_for(child):
    assert os.waitpid(child, 0)[1] == 0
"""

FORK = """
faces = estimator.predict(photo)
for action in ("exit", "use", "replace"):
    if not (child := os.fork()):
        if action == "replace":
            estimator = AgeEstimator(model, device="cpu")
            gc.collect()
        if action != "exit":
            check(faces)
            check(estimator.predict([photo, photo])[1])
        sys.exit()
    wait_for(child)
check(faces)
with multiprocessing.get_context("fork").Pool(1) as pool:
    check(pool.apply(estimator.predict, [photo]))
"""

# The first photo makes Pillow import its readers. This one takes its time.
FORK_DURING_AN_IMPORT = """
importing = threading.Event()

def pause_once(event, arguments):
    if event == "exec" and "JpegImagePlugin" in str(arguments[0]) and not importing.is_set():
        importing.set()
        time.sleep(0.3)

sys.addaudithook(pause_once)
threading.Thread(target=estimator.predict, args=[photo]).start()
assert importing.wait(20)
if not (child := os.fork()):
    sys.exit(0 if estimator.predict(photo) else 1)
wait_for(child)
"""

SPAWN = """
with multiprocessing.get_context("spawn").Pool(1) as pool:
    check(pool.apply(estimator.predict, [photo]))
"""


@pytest.fixture
def run_program(hopper, tmp_path):
    hopper.save(tmp_path / "a.jpg")

    def run(code, model):
        command = [sys.executable, "-c", START + code, model, tmp_path / "a.jpg"]
        environment = os.environ | {"OMP_NUM_THREADS": "2"}
        with subprocess.Popen(command, env=environment, start_new_session=True) as program:
            try:
                assert program.wait(120) == 0
            finally:
                with suppress(ProcessLookupError):  # A child that hangs would outlive the test.
                    os.killpg(program.pid, signal.SIGKILL)

    return run


@pytest.fixture(params=["exported", "checkpoint"])
def model(request, root):
    return (
        SHIPPED_MODEL if request.param == "exported" else root / "tests/formats/v1/checkpoint.pth"
    )


def test_a_forked_child_can_use_an_estimator_replace_it_and_exit(run_program, model):
    run_program(FORK, model)


def test_a_fork_is_safe_while_another_thread_predicts(run_program):
    run_program(FORK_DURING_AN_IMPORT, SHIPPED_MODEL)


def test_an_estimator_can_be_sent_to_a_spawned_process(run_program, model):
    run_program(SPAWN, model)


def test_a_pickle_keeps_the_settings_and_needs_no_model_file(model, hopper, tmp_path):
    copy = tmp_path / model.name
    copy.write_bytes(model.read_bytes())
    estimator = AgeEstimator(copy, level=0.5, min_face=100)
    (expected,) = estimator.predict(hopper)
    copy.unlink()
    assert pickle.loads(pickle.dumps(estimator)).predict(hopper) == [expected]
    assert pickle.loads(pickle.dumps(expected)).to_dict() == expected.to_dict()
