"""Whose code a file is."""

import site
import sysconfig
from functools import cache
from pathlib import Path

# Their versions are in each record's environment. Upgrading one does not make a finished run another.
FRAMEWORKS = frozenset({"builtins", "numpy", "slr_bench", "timm", "torch", "torchvision", "transformers"})


@cache
def _library_folders() -> tuple[Path, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return (*(Path(folder).resolve() for folder in folders), Path(__file__).resolve().parents[1])


def is_users_file(name: str) -> bool:
    """False for Python's own files, an installed package's and ours."""
    path = Path(name).resolve()
    installed = "site-packages" in path.parts or any(map(path.is_relative_to, _library_folders()))
    return not installed and not name.startswith("<")
