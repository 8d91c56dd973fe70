"""The files that slr-bench wrote in its cache, which may be a folder that holds the user's own too."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from slr_bench.generated import LEDGER, generated_files
from slr_bench.storage import cache_path

_CLIP = ("[0-9a-f]{2}", r"[0-9a-f]{30}\.(frames|npz)")
_READ = r"read-v\d+"
# A pattern for each step down to a file. Those of earlier releases stay, so that their files can be cleared.
_LAYOUTS: dict[str, list[tuple[str, ...]]] = {
    "frames": [(r"v\d+-(pad|crop|squeeze|signer)\d+-q\d+-(pyav|decord)", *_CLIP)],
    "keypoints": [
        (rf"{_READ}|extracted-v\d+-mediapipe[\d.]+", *_CLIP),
        (_READ, "slovo-[0-9a-f]{16}", rf"_.*\.npz|ready|\.?lock|{re.escape(LEDGER)}"),
    ],
    "crops": [(r"v\d+-\d+x\d+-(pyav|decord)", *_CLIP)],
    "tokens": [(r"v\d+-[0-9a-f]{16}", *_CLIP)],
    "tracks": [(r"v\d+", *_CLIP)],
    "probes": [(r"((videos|keypoints\d*)-)?v\d+\.sqlite(-journal)?",)],
}
CLIP_CACHES = ("frames", "keypoints", "crops", "tokens", "tracks")


def cached_files(name: str) -> Iterator[Path]:
    """Below `cache_path(name)`. Links to folders are followed, as to another disk. Others are not ours."""
    for layout in _LAYOUTS[name]:
        yield from _matching(cache_path(name), *layout)


def _matching(folder: Path, pattern: str, *below: str) -> Iterator[Path]:
    unfinished = rf"\.({pattern})\.[0-9a-f]{{8}}\.part"  # left by a killed process
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if below:
            if re.fullmatch(pattern, path.name):
                yield from _matching(path, *below)
        elif re.fullmatch(f"{pattern}|{unfinished}", path.name) and path.is_file() and not path.is_symlink():
            yield path


def clear() -> None:
    """Weights, MediaPipe's environment and consents stay, as does any folder that is not left empty."""
    root = cache_path()
    files = [path for name in _LAYOUTS for path in cached_files(name)]
    files += [path for folder in root.glob("synthetic*/v*/") for path in generated_files(folder)]
    for path in files:
        path.unlink(missing_ok=True)
    emptied = {root / folder for path in files for folder in path.relative_to(root).parents[:-2]}
    for folder in sorted(emptied, reverse=True):
        with suppress(OSError):
            folder.rmdir()
