"""A signal ends a command, and all that it started, in the middle of a video that takes minutes."""

import re
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
import pytest

from slr_bench.video.writing import write_video

PROMPTLY = 7  # seconds on a busy machine, and less than the deadline that ends any command


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.h264"
    write_video(path, np.zeros((10, 2160, 3840, 3), np.uint8), fps=25)
    path.write_bytes(path.read_bytes() * 3000)  # a raw stream can be repeated as it is
    return path


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """It starts without torch."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "released" / "0.2.1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "exports" / "rgb"


@contextmanager
def started(*arguments):
    with psutil.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.05)


def reads(process, name):
    return any(file.path.endswith(name) and file.mode == "r" for file in process.open_files())


@pytest.mark.parametrize(("number", "options"), [(signal.SIGTERM, []), (signal.SIGINT, ["--stream"])])
def test_predict_stops(export, long_video, number, options):
    with started("-m", "slr_bench", "predict", export, *[long_video] * 3, *options) as process:
        wait_until(lambda: reads(process, long_video.name), process)
        process.send_signal(number)
        assert process.wait(PROMPTLY) == 128 + number


def test_predict_stops_when_its_reader_has_gone(export, long_video, awkward):
    with started("-m", "slr_bench", "predict", export, awkward / "plain.mp4", long_video) as process:
        process.stdout.close()
        assert process.wait(30) == 1  # its start included


def test_serve_stops_during_an_upload(export, long_video):
    with started("-m", "slr_bench", "serve", export, "--port", "0") as process:
        connection = HTTPConnection(re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0])
        connection.request("POST", "/predict?trim=true", long_video.read_bytes())
        wait_until(lambda: reads(process, "upload"), process)
        process.terminate()
        assert process.wait(PROMPTLY) == 0
        connection.close()


def test_workers_end_with_their_command_and_leave_no_part(long_video, tmp_path):
    script = f"""
from pathlib import Path
from slr_bench.manifest import Sample
from slr_bench.video.cache import FrameStore, Framing
store = FrameStore(Framing(16, "pad"), "pyav", 90, Path({str(tmp_path)!r}))
store.prepare([Sample("a", Path({str(long_video)!r}), "a", None, "train")])
"""
    with started("-c", script) as process:
        wait_until(lambda: any(tmp_path.rglob("*.part")), process)
        (worker,) = process.children()
    deadline = time.monotonic() + PROMPTLY
    with suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
        worker.kill()
    assert time.monotonic() < deadline
    assert not any(tmp_path.rglob("*.part"))


def test_a_stop_that_a_library_swallows_still_ends_the_command():
    script = """
import signal, time
from slr_bench import cli, stopping
def run(_):
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException:
        time.sleep(60)
cli.run, stopping._GRACE_SECONDS = run, 0.1
cli.main()
"""
    with started("-c", script) as process:
        assert process.wait(30) == 128 + signal.SIGTERM
