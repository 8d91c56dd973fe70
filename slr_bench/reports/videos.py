"""Where the page finds the videos of wrong clips, and an example of each sign. Records hold no paths."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slr_bench.config.dataset import DatasetSettings
from slr_bench.config.validation import validated
from slr_bench.console import console, printable, progress_bar
from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.plugins import require_trust
from slr_bench.reports.board import Board, Table
from slr_bench.reports.comparing import answers_of
from slr_bench.storage import relative_url, replacing, value_digest
from slr_bench.video.forms import clip_form
from slr_bench.video.pictures import Framing
from slr_bench.video.reading import read_pictures
from slr_bench.video.writing import write_video

_SIDE = 360  # pixels, of a copy's longer side
# The record of an import or a fusion states only the dataset's name, protocol and fold.
_UNSTATED = {"fold": 0, "folds": None, "split_seed": 0, "max_classes": None, "fps": None}


class Video(NamedTuple):
    id: str
    url: str  # from the page
    start_seconds: float
    end_seconds: float | None


class Videos(NamedTuple):
    clips: dict[str, Video]  # by id
    examples: dict[str, Video]  # by sign


def find_videos(
    board: Board, roots: Sequence[Path | None], out: Path, *, copies: Path | None, trust_code: bool
) -> dict[str, Videos]:
    """By table. Each root is tried on every table; None is built-in data. Copies go to `copies`."""
    found: dict[str, Videos] = {}
    for root in roots:
        faults, before = [], len(found)
        for table in (table for table in board.tables if table.id not in found):
            try:
                clips, examples = _samples(table, board.texts, _manifest(table, root, trust_code))
            except InputError as error:
                faults.append(f"{table.title}: {error}")
                continue
            videos = _videos({*clips.values(), *examples.values()}, out, copies)
            found[table.id] = Videos(
                *({key: videos[s] for key, s in part.items() if s in videos} for part in (clips, examples))
            )
        if faults and len(found) == before:
            raise InputError("\n".join([f"--root {root or ''} has no table's videos.", *faults]))
    return found


def _manifest(table: Table, root: Path | None, trust_code: bool) -> Manifest:
    run = max(table.runs, key=lambda run: len(run.record.config.get("dataset", ())))
    stated = {key: value for key, value in run.record.config.get("dataset", {}).items() if value is not None}
    require_trust(run.folder, stated, trust_code=trust_code)
    given = {"name": table.dataset, "protocol": table.protocol, "root": root}
    # Only paths and spans are wanted, so sentences need none of the files that hold their glosses.
    return validated(DatasetSettings, _UNSTATED | stated | given | {"target": None}).load(to_inspect=True)


def _samples(table: Table, texts: Sequence[str], manifest: Manifest) -> tuple[dict[str, Sample], ...]:
    """The clips that some run got wrong, by id, and an example of each sign that they involve."""
    answers, signs = answers_of(table, texts), table.task == "classification"
    labels = {texts[id_]: texts[label] for id_, label in zip(answers.id, answers.label, strict=True)}
    filmed = [sample for sample in manifest.samples if _has_pictures(sample.path)]
    # Another dataset's files may have the same names, and a clip of another sign would mislead.
    here = {s.id: s for s in filmed if s.id in labels and (not signs or s.label == labels[s.id])}
    if not here:
        raise InputError(f"it has no video of a scored clip, such as {next(iter(labels))}.")
    wrong: set[int] = set()
    involved: set[int] = set()
    for predicted in answers.predicted:
        seed, place = np.nonzero(predicted != answers.label[answers.clip])
        wrong.update(answers.id[answers.clip[place]].tolist())
        involved.update(predicted[seed, place].tolist(), answers.label[answers.clip[place]].tolist())
    ids, names = {texts[code] for code in wrong}, {texts[code] for code in involved if signs}
    examples: dict[str, Sample] = {}
    for sample in sorted(filmed, key=lambda sample: (sample.id in labels, sample.split != "train")):
        if sample.label in names and sample.id not in ids:
            examples.setdefault(sample.label, sample)
    return {id_: sample for id_, sample in here.items() if id_ in ids}, examples


def _has_pictures(path: Path) -> bool:
    return not ((form := clip_form(path)) and form.is_keypoints)


def _videos(samples: Iterable[Sample], out: Path, copies: Path | None) -> Mapping[Sample, Video]:
    def url(path: Path) -> str:
        return relative_url(path, out.resolve()) or path.absolute().as_uri()

    if not copies:
        return {s: Video(s.id, url(s.path), s.start_seconds, s.end_seconds) for s in samples}
    videos = {}
    with progress_bar() as bar:
        for sample in bar.track(sorted(samples, key=lambda sample: sample.id), description="Copying clips"):
            try:
                videos[sample] = Video(sample.id, url(_copy(sample, copies.resolve())), 0, None)
            except InputError as error:
                console.print(printable(f"{sample.id} is not copied. {error}"))
    return videos


def _copy(sample: Sample, folder: Path) -> Path:
    """The span alone, small, and in H.264, which every browser plays."""
    span = sample.start_seconds, sample.end_seconds
    path = folder / f"{value_digest([sample.digest, sample.fps, *span])[:16]}.mp4"
    if not path.exists():
        pictures = list(
            read_pictures(sample.path, *span, reader="pyav", fps=sample.fps, framing=Framing(_SIDE, "pad"))
        )
        fps = len(pictures) / (pictures[-1].end - pictures[0].start)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary:
            write_video(temporary, (picture.pixels for picture in pictures), fps=fps, form="mp4")
    return path
