"""LSA64: 64 signs x 10 signers x 5 repetitions, described by the file names alone."""

import itertools
import re
from pathlib import Path

from slr_bench.adapters import citations
from slr_bench.adapters.files import LEVELS_ABOVE, Video, find_videos
from slr_bench.adapters.listing import Listing, split_named
from slr_bench.adapters.spec import DatasetSpec, Download
from slr_bench.errors import InputError
from slr_bench.manifest import Sample, protocols

FPS = 59.94
SIGNERS, REPETITIONS = 10, 5
_NAMES = (
    "Opaque, Red, Green, Yellow, Bright, Light-blue, Colors, Pink, Women, Enemy, Son, Man, Away, Drawer, "
    "Born, Learn, Call, Skimmer, Bitter, Sweet milk, Milk, Water, Food, Argentina, Uruguay, Country, "
    "Last name, Where, Mock, Birthday, Breakfast, Photo, Hungry, Map, Coin, Music, Ship, None, Name, "
    "Patience, Perfume, Deaf, Trap, Rice, Barbecue, Candy, Chewing-gum, Spaghetti, Yogurt, Accept, Thanks, "
    "Shut down, Appear, To land, Catch, Help, Dance, Bathe, Buy, Copy, Run, Realize, Give, Find"
)
CLASSES = tuple(_NAMES.split(", "))
LAYOUT = "Its files are named <sign>_<signer>_<repetition>.mp4, such as all_cut/001_001_001.mp4."


def list_lsa64(root: Path) -> Listing:
    if not root.is_dir():
        raise InputError(f"{root} is a file. Unpack it, and set dataset.root to the folder. {LAYOUT}")
    numbers = itertools.product(range(1, len(CLASSES) + 1), range(1, SIGNERS + 1), range(1, REPETITIONS + 1))
    clips = {f"{sign:03}_{signer:03}_{take:03}": (sign, signer) for sign, signer, take in numbers}
    # Cut and raw copies use the same names, so one copy is chosen and never filled up from another.
    copies: dict[Path, dict[str, Path]] = {}
    for video in find_videos(root, LEVELS_ABOVE + 2):
        if video.stem in clips:
            copies.setdefault(_copy_folder(video), {}).setdefault(video.stem, video.path)
    folder = _choose(copies, root)
    files = copies.get(folder, {})
    samples = [
        Sample(name, files.get(name) or folder / f"{name}.mp4", CLASSES[sign - 1], str(signer), "train")
        for name, (sign, signer) in clips.items()
    ]
    offered: dict[str, protocols.Protocol] = {
        "signer_holdout": protocols.last_signer_out,
        "leave_one_signer_out": protocols.leave_one_signer_out,
        "random": protocols.random,
        "signer_folds": protocols.signer_folds,
    }
    version = {
        "cut": "By their folder's name, the videos are the cut version",
        "raw": "By their folder's name, the videos are the raw version, with rest around each sign",
        None: "The folder's name does not say whether the videos are the cut or the raw version",
    }[_version(folder)]
    notes = [f"{version}; they are used whole."]
    if (
        len({split_named(name) for path in files.values() for name in path.relative_to(root).parts} - {None})
        > 1
    ):
        notes.append("dataset.protocol makes the split, whichever split's folder a video lies in.")
    return Listing(CLASSES, samples, offered, LAYOUT, fps=FPS, notes=notes)


def _copy_folder(video: Video) -> Path:
    """The folder of the whole copy, also where it is sorted into folders by sign or by split."""
    folder = video.path.parent
    for name in reversed(video.folders):
        sign = int(video.stem[:3])
        by_sign = name.lstrip("0").lower() in (str(sign), CLASSES[sign - 1].lower())
        if not (by_sign or split_named(name)):
            break
        if version := _version(folder):  # cut_train and raw_train are not of one copy
            return folder.parent / version
        folder = folder.parent
    return folder


def _version(folder: Path) -> str | None:
    words = set(re.split(r"[^a-z]+", folder.name.lower()))
    if "cut" in words:
        return "cut"
    return "raw" if words & {"all", "raw", "uncut"} else None


def _choose(copies: dict[Path, dict[str, Path]], root: Path) -> Path:
    """The only copy, or the cut one where both versions are there."""
    folders = [folder for folder in copies if _version(folder) == "cut"] or list(copies) or [root]
    if len(folders) > 1:
        raise InputError(
            f"{root} holds several copies of LSA64: {folders[0]} and {folders[1]}. "
            "Set dataset.root to the folder of one."
        )
    return folders[0]


def _on_drive(file: str, drive_id: str) -> Download:
    return Download(
        f"https://drive.usercontent.google.com/download?id={drive_id}&export=download&confirm=t",
        file,
        f"https://drive.google.com/file/d/{drive_id}/view",
    )


SPECS = {
    "lsa64": DatasetSpec(
        list_lsa64,
        family="lsa",  # runs have stored their clips under this name
        licence="CC BY-NC-SA 4.0, no commercial use: https://facundoq.github.io/datasets/lsa64/",
        citation='Ronchetti et al., "LSA64: An Argentinian Sign Language Dataset", CACIC 2016',
        bibtex=citations.LSA64,
        downloads={
            "lsa64": _on_drive("lsa64_cut.zip", "18VuWBAxHaSBbO7wx57kQVre78FN7GYzQ"),
            "lsa64_raw": _on_drive("lsa64_raw.zip", "1C7k_m2m4n5VzI4lljMoezc-uowDEgIUh"),
        },
    )
}
