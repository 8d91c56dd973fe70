"""MediaPipe's own Python environment, built in the cache on first use.

Current wheels carry no models. 0.10.21 has Holistic's, but needs numpy < 2 and Python 3.12 or older, so it
cannot be installed beside slr-bench.
"""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from slr_bench.console import console
from slr_bench.errors import InputError, needs_extra
from slr_bench.storage import cache_path, value_digest, writing_cache

MEDIAPIPE = "0.10.18" if platform.machine() == "aarch64" else "0.10.21"  # the last for Linux on Arm
# Only what Holistic imports: the wheel also asks for JAX and a desktop OpenCV, which it never uses here.
_PACKAGES = (
    f"mediapipe=={MEDIAPIPE}",
    "numpy==1.26.4",
    "protobuf==4.25.8",
    "absl-py==2.3.1",
    "attrs==25.3.0",
)


def interpreter() -> Path:
    """A Python that has MediaPipe: the one that `SLR_BENCH_MEDIAPIPE_PYTHON` names, or our own."""
    if own := os.environ.get("SLR_BENCH_MEDIAPIPE_PYTHON"):
        return Path(own).expanduser()
    folder = cache_path("environments") / f"mediapipe-{MEDIAPIPE}-{value_digest(_PACKAGES)[:8]}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def ready() -> bool:
        return (folder / "ready").exists() and python.exists()

    if ready():  # with no lock, which a read-only cache cannot give
        return python
    with writing_cache(folder.parent), FileLock(f"{folder}.lock"):
        if not ready():
            console.print(f"Installing MediaPipe {MEDIAPIPE}, once, in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            _uv("venv", "--python", sys.executable if sys.version_info < (3, 13) else "3.12", folder)
            _uv("pip", "install", "--python", python, "--no-deps", "--only-binary", ":all:", *_PACKAGES)
            (folder / "ready").touch()
    return python


def _uv(*arguments: str | Path) -> None:
    with needs_extra("pose"):
        from uv import find_uv_bin

    # Away from the user's project, whose own pins uv would apply.
    done = subprocess.run(
        [find_uv_bin(), *arguments],
        cwd=cache_path("environments"),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise InputError(
            f"MediaPipe {MEDIAPIPE} could not be installed:\n{done.stderr.strip()}\n"
            "Repeat this with a connection to PyPI (UV_DEFAULT_INDEX names a mirror), or set "
            f"SLR_BENCH_MEDIAPIPE_PYTHON to a Python that has mediapipe=={MEDIAPIPE}."
        )
