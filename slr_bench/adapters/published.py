"""What the adapters of published datasets share: finding the makers' split files, and the clips they name."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from slr_bench.adapters.files import LEVELS_ABOVE, walk
from slr_bench.adapters.listing import SPLIT_NAMES, Listing
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS, Sample, Split
from slr_bench.manifest.protocols import Protocol, official, official_by_signer, signer_folds
from slr_bench.manifest.tables import Row, text_lines
from slr_bench.video.forms import Form, clip_form, file_form

SPLIT = f"(?P<split>{'|'.join(SPLIT_NAMES)})"  # in the pattern of a file's name
DEPTH = LEVELS_ABOVE + 3


class Copy:
    """A user's copy of the dataset `name`: the files below `root`."""

    def __init__(self, name: str, root: Path) -> None:
        self._name, self.root = name, root if root.is_dir() else root.parent
        self._clips: dict[Form, list[Path]] = defaultdict(list)
        self._others: list[Path] = []
        folders: dict[Path, Form | None] = {}
        for folder, _, names in walk(self.root, DEPTH, as_file=lambda f: folders.setdefault(f, clip_form(f))):
            for file in names:
                path = folder / file
                form = file_form(file) or folders.get(path)
                (self._clips[form] if form else self._others).append(path)

    def find(self, pattern: str) -> list[Path]:
        """The files with such a name, in any letter case, that lie nearest to the root."""
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        paths = [path for path in self._others if matches(path.name)]
        return [path for path in paths if len(path.parts) == len(paths[0].parts)]

    def file(self, pattern: str, usual_name: str) -> Path:
        if not (paths := self.find(pattern)):
            raise self._lacks(usual_name)
        return self._only(paths)

    def split_files(self, pattern: str, usual_name: str) -> dict[Split, Path]:
        """`pattern` holds `SPLIT`. One split is enough."""
        found = defaultdict(list)
        for path in self.find(pattern):
            if named := re.fullmatch(pattern, path.name, re.IGNORECASE):
                found[SPLIT_NAMES[named["split"].lower()]].append(path)
        if not found:
            raise self._lacks(usual_name)
        return {split: self._only(found[split]) for split in SPLITS if split in found}

    def videos(self) -> list[Path]:
        return self._clips[Form.VIDEO]

    def locate(
        self,
        samples: Sequence[Sample],
        keypoints: Path | None,
        key: Callable[[Path], str] = lambda path: path.stem,
        *,
        any_copy: bool = False,
    ) -> list[Sample]:
        """The samples, which come with their paths in the makers' layout, with the paths of this copy.

        `key` tells which clip a file is. One form serves for all clips, the one that most have. That is
        keypoints only in a copy without pictures, and if no others were asked for as `keypoints`.
        Two files that are equally like the makers' are refused, unless `any_copy` will do.
        """
        wanted = [key(sample.path) for sample in samples]
        forms = {form: _by_key(self._clips[form], key, set(wanted)) for form in Form}
        pictures = [found for form, found in forms.items() if found and not form.is_keypoints]
        makers = {sample.path for sample in samples}
        found = max(
            pictures or ([] if keypoints else forms.values()),
            key=lambda found: (len(found), any(not makers.isdisjoint(paths) for paths in found.values())),
            default={},
        )
        if any_copy:  # the largest, as others may have been cut
            found = {name: [max(paths, key=os.path.getsize)] for name, paths in found.items()}
        return [
            sample._replace(path=self._nearest(found[name], sample.path)) if name in found else sample
            for sample, name in zip(samples, wanted, strict=True)
        ]

    def _nearest(self, paths: list[Path], expected: Path) -> Path:
        if expected in paths:
            return expected
        likeness = {p: (p.parent.name == expected.parent.name, p.suffix == expected.suffix) for p in paths}
        return self._only([path for path in paths if likeness[path] == max(likeness.values())])

    def _only(self, paths: Sequence[Path]) -> Path:
        if len(paths) > 1:
            raise InputError(
                f"{self.root} holds several copies: {paths[0]} and {paths[1]}. "
                "Set dataset.root to the folder of one, or move the other out of it."
            )
        return paths[0]

    def _lacks(self, usual_name: str) -> InputError:
        return InputError(
            f"There is no {usual_name} in {self.root} or below. Set dataset.root to the folder that has it. "
            f"To get it, or to learn where it is: slr-bench download {self._name} --to DIR"
        )


def _by_key(paths: Iterable[Path], key: Callable[[Path], str], wanted: set[str]) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in paths:
        if (name := key(path)) in wanted:
            found[name].append(path)
    return found


def read_lines(path: Path, pattern: str, example: str) -> list[Row]:
    """A file with a clip on each line. The cells are the pattern's groups. A header is passed over."""
    rows: list[Row] = []
    clip = re.compile(rf'["\s]*{pattern}["\s,;]*')
    for number, line in enumerate(map(str.strip, text_lines(path, ())), 1):
        row = Row(path, number, found.groupdict() if (found := clip.fullmatch(line)) else {})
        if found:
            rows.append(row)
        elif re.search(r"\w" if rows else r"\d", line):
            raise row.error(f"it is {line[:80]!r}. Give a line such as {example}.")
    if not rows:
        raise InputError(f"{path} lists no clip. Get the makers' file again.")
    return rows


def distinct(listed: Iterable[tuple[Row, Sample]]) -> list[Sample]:
    """A row that is there twice counts once. Two rows that disagree about a clip are refused."""
    first: dict[str, tuple[Path, int, Sample]] = {}
    for row, sample in listed:
        path, line, earlier = first.setdefault(sample.id, (row.path, row.line, sample))
        if earlier != sample:
            raise row.error(
                f"it disagrees with {path.name}, line {line}, about the clip {sample.id}. Remove one of them."
            )
    return [sample for _, _, sample in first.values()]


@dataclass(frozen=True)
class Release:
    """What the makers published, against which a copy is checked."""

    title: str
    clips: Mapping[Split, int]  # empty where the sizes are not known
    classes: int | None
    fps: float | None
    layout: str  # where the videos belong
    protocols: Mapping[str, Protocol] | None = None  # where the makers fixed no split

    def listing(self, classes: Sequence[str], samples: Sequence[Sample], *notes: str) -> Listing:
        if not samples:
            raise InputError(f"These annotations list no clip of {self.title}. Get the makers' files again.")
        counts = Counter(sample.split for sample in samples)
        differences = [
            f"The annotations list {counts[split]:,} {split} clips, where {self.title} has {count:,}."
            for split, count in self.clips.items()
            if counts[split] != count
        ]
        if self.classes and len(classes) > self.classes:
            differences.append(
                f"The annotations name {len(classes):,} classes, where {self.title} has {self.classes:,}."
            )
        return Listing(
            classes,
            samples,
            self.protocols or _protocols(samples),
            f"{self.layout} Or give dataset.keypoints=FOLDER.",
            fps=self.fps,
            total_classes=self.classes,
            notes=[*differences, *notes],
        )


def _protocols(samples: Sequence[Sample]) -> dict[str, Protocol]:
    """The makers' split, and folds by signer where signers are named."""
    splits = {sample.split for sample in samples}
    # A test split drawn from train must not pass for the official one.
    default = "holdout" if "train" in splits and "test" not in splits else "official"
    if any(sample.signer for sample in samples):
        return {default: official_by_signer, "signer_folds": signer_folds}
    return {default: official}
