"""Finding a dataset's files under the folder that the user gave."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from slr_bench.errors import InputError
from slr_bench.video.forms import VIDEO_SUFFIXES, Form, clip_form, file_form

MAX_ENTRIES = 2_000_000
LEVELS_ABOVE = 2  # how far above the dataset's own folder the root may be
SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class Video(NamedTuple):
    folders: tuple[str, ...]  # between the searched folder and the file
    stem: str
    folder: Path
    name: str

    @property
    def path(self) -> Path:
        """Made when asked for, so that it lies in memory beside its sample: that speeds up large datasets."""
        return self.folder / self.name


def walk(
    root: Path,
    depth: int,
    skip: Callable[[str], object] = lambda name: False,
    as_file: Callable[[Path], object] = lambda folder: False,
) -> Iterator[tuple[Path, tuple[str, ...], list[str]]]:
    """(folder, its parts below `root`, its file names), shallowest first, down to `depth` folders below.

    Hidden and system files are left out, as are folders whose name is one to `skip`. Links are followed,
    except back to a folder above. A folder that counts `as_file` is named among the files, and not entered.
    """
    queue: list[tuple[Path, tuple[str, ...]]] = [(root, ())]
    seen = 0
    for folder, parts in queue:
        try:
            with os.scandir(folder) as scan:
                entries = [e for e in scan if not e.name.startswith(".") and e.name not in SYSTEM_FOLDERS]
        except OSError as error:
            raise InputError(
                f"{folder} cannot be listed ({error.strerror}). "
                "Mend its permissions, or set dataset.root to the dataset's own folder."
            ) from None
        seen += len(entries)
        if seen > MAX_ENTRIES:
            raise InputError(
                f"{root} holds over {MAX_ENTRIES:,} files. Set dataset.root to the dataset's own folder."
            )
        names = []
        for entry in sorted(entries, key=lambda entry: entry.name):
            if not entry.is_dir() or as_file(folder / entry.name):
                names.append(entry.name)
            elif len(parts) < depth and not skip(entry.name):
                child = folder / entry.name
                if not (entry.is_symlink() and _leads_back(child, len(parts) + 1)):
                    queue.append((child, (*parts, entry.name)))
        yield folder, parts, names


def _leads_back(link: Path, levels: int) -> bool:
    target = link.resolve()
    return any(above.resolve().is_relative_to(target) for above in link.parents[:levels])


def find_videos(root: Path, depth: int) -> list[Video]:
    videos = []
    for folder, parts, names in walk(root, depth):
        for name in names:
            stem, dot, suffix = name.rpartition(".")
            if dot + suffix.lower() in VIDEO_SUFFIXES:
                videos.append(Video(parts, stem, folder, name))
    return videos


def find_clips(root: Path, depth: int) -> tuple[dict[Video, Form], list[str]]:
    """(the clips in any form, the names of all other files)"""
    whole: dict[Path, dict[str, Form]] = {}  # the folders that are clips, by where they lie

    def is_clip(folder: Path) -> bool:
        if form := clip_form(folder):
            whole.setdefault(folder.parent, {})[folder.name] = form
        return bool(form)

    clips, others = {}, []
    for folder, parts, names in walk(root, depth, as_file=is_clip):
        folders = whole.pop(folder, {})
        for name in names:
            if form := folders.get(name) or file_form(name):
                clips[Video(parts, name if name in folders else name.rpartition(".")[0], folder, name)] = form
            else:
                others.append(name)
    return clips, others


def find_annotations(root: Path, matches: Callable[[str], object]) -> list[Path]:
    """The files whose lower-case name `matches`, in the nearest folder that has any. `root` may be one."""
    if root.is_file():
        return [root]
    found: list[list[Path]] = []
    for folder, parts, names in walk(root, LEVELS_ABOVE):
        if found and len(parts) >= len(found[0][0].relative_to(root).parts):
            break
        if paths := [folder / name for name in names if matches(name.lower())]:
            found.append(paths)
    if len(found) > 1:
        raise InputError(
            f"{root} holds several copies: {found[0][0]} and {found[1][0]}. "
            "Set dataset.root to the folder of one."
        )
    return found[0] if found else []


def videos_near(annotations: Path, root: Path, stems: set[str]) -> Sequence[Video]:
    """The videos named in `stems` below the annotations' folder or, if it has none, below `root`."""
    for folder in dict.fromkeys([annotations.parent, root if root.is_dir() else root.parent]):
        if videos := [video for video in find_videos(folder, LEVELS_ABOVE + 1) if video.stem in stems]:
            return videos
    return []
