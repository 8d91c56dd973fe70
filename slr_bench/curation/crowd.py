"""The crowd's tables, read into the answers that count. No result depends on the order of their rows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from slr_bench.adapters.files import walk
from slr_bench.adapters.slovo import NO_EVENT
from slr_bench.curation.names import VideoNames, loosely
from slr_bench.curation.settings import Rules
from slr_bench.curation.workers import Answers, Standing, Workers
from slr_bench.errors import InputError
from slr_bench.machine import collector_paused
from slr_bench.manifest.tables import Row, composed, read_table, table_rows

TABLES = ("recordings", "exam", "controls", "votes", "spans")
# Spreadsheets write TRUE and FALSE in their own language.
VERDICTS = {
    **dict.fromkeys("yes y true 1 ok correct accept да истина wahr vrai verdadero".split(), True),
    **dict.fromkeys("no n false 0 bad incorrect reject нет ложь falsch faux falso".split(), False),
}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,000 may be one or a thousand

Answer = TypeVar("Answer")


class Recording(NamedTuple):
    video: str  # its id
    label: str
    signer: str
    file: str  # as the table gives it


@dataclass(slots=True)
class Mark:
    start: float  # frames from 0, or seconds
    end: float  # excluded
    in_frames: bool
    line: int = field(default=0, compare=False)


class Ignored(NamedTuple):
    table: str
    line: int
    video: str
    worker: str
    reason: str


@dataclass(frozen=True)
class Crowd:
    tables: Mapping[str, Path]
    recordings: Mapping[str, Recording]  # by video, sorted
    standings: Mapping[str, Standing]  # by worker
    votes: Mapping[str, Mapping[str, bool | None]]  # video -> worker -> vote; None where it does not count
    marks: Mapping[str, Mapping[str, Mark | None]]
    ignored: list[Ignored]


def find_tables(folder: Path) -> dict[str, Path]:
    """Those of `TABLES` that the folder has, as `NAME.csv` or `NAME.tsv` in any letter case."""
    found: dict[str, Path] = {}
    for name in next(walk(folder, 0))[2]:
        stem, _, suffix = name.lower().rpartition(".")
        if stem in TABLES and suffix in ("csv", "tsv"):
            if stem in found:
                raise InputError(f"{folder} has both {found[stem].name} and {name}. Keep one of them.")
            found[stem] = folder / name
    if "recordings" not in found:
        raise InputError(
            f"{folder} has no recordings.csv, with the columns video, label and signer. Save it there, "
            "or give its folder as --tables. To see every table: slr-bench curate NEW_FOLDER --example"
        )
    return found


@collector_paused()
def read_crowd(tables: Mapping[str, Path], rules: Rules) -> Crowd:
    if rules.exam_percent and "exam" not in tables:
        raise InputError(
            f"{tables['recordings'].parent} has no exam.csv, with the columns worker, question, answer and "
            "expected. Save it there or, if there was no exam, give --exam-percent 0."
        )
    workers = Workers(rules)
    recordings = _recordings(tables["recordings"], workers)
    workers.examine(*(_answers(tables.get(name), workers) for name in ("exam", "controls")))
    videos = VideoNames(recordings)
    ignored: list[Ignored] = []

    def opinions(
        table: str, columns: tuple[str, ...], parse: Callable[[Row], Answer | None]
    ) -> dict[str, dict[str, Answer | None]]:
        given: dict[str, dict[str, Answer | None]] = {}
        for row in table_rows(tables[table], ("video", "worker"), columns) if table in tables else ():
            answer, worker = parse(row), workers.name(row.cells["worker"])
            video = _only(videos, row)
            if video is None:
                reason = "the video is not in the recordings table"
            elif worker == recordings[video].signer:
                reason = "the worker's own video"
            elif fault := workers.standing(worker).fault:
                reason = f"the worker {fault}"
            else:
                reason = "no answer" if answer is None else _add(given.setdefault(video, {}), worker, answer)
            if reason:
                ignored.append(Ignored(table, row.line, row.cells["video"], worker, reason))
        return given

    votes = opinions("votes", ("vote",), _vote)
    marks = opinions("spans", ("first_frame", "last_frame", "start", "end"), lambda row: _mark(row, rules))
    return Crowd(tables, recordings, workers.standings(), votes, marks, ignored)


def _recordings(table: Path, workers: Workers) -> dict[str, Recording]:
    found: dict[str, Recording] = {}
    for row in read_table(table, ("video", "label", "signer"), ("path",)):
        video, label = composed(row.cells["video"]), composed(row.cells["label"])
        if label == NO_EVENT:
            raise row.error(f"the label {NO_EVENT} is kept for what surrounds the signs. Remove the row.")
        recording = Recording(video, label, workers.name(row.cells["signer"]), row.cells.get("path") or video)
        if found.setdefault(video, recording) != recording:
            raise row.error(
                f"an earlier row gives {video!r} another label, signer or path. Keep one of them."
            )
    return dict(sorted(found.items()))


def _answers(table: Path | None, workers: Workers) -> Answers:
    """A question that was answered twice is right only if it was right both times."""
    answers: Answers = {}
    for row in table_rows(table, ("worker", "question", "expected"), ("answer",)) if table else ():
        _require(row, "answer")
        own, question = answers.setdefault(workers.name(row.cells["worker"]), {}), row.cells["question"]
        right = _meaning(row.cells["answer"]) == _meaning(row.cells["expected"])
        own[loosely(question)] = right and own.get(loosely(question), True)
    return answers


def _require(row: Row, column: str) -> None:
    """For a column that must be there, and whose cell is empty where a worker skipped the task."""
    if column not in row.cells:
        raise InputError(f"{row.path} has no column {column}. Name it in the header.")


@cache
def _meaning(answer: str) -> bool | str:
    return VERDICTS.get(loosely(answer), loosely(answer))


def _only(videos: VideoNames, row: Row) -> str | None:
    found = videos.matches(row.cells["video"])
    if len(found) > 1:
        raise row.error(
            f"{row.cells['video']!r} may be {found[0]!r} or {found[1]!r}. Spell it as in the recordings."
        )
    return found[0] if found else None


def _add(given: dict[str, Answer | None], worker: str, answer: Answer) -> str:
    """Record a worker's answer for a video. Returns why its row adds nothing, if so."""
    if worker not in given:
        given[worker] = answer
        return ""
    if given[worker] == answer:
        return "repeats the worker's earlier answer"
    given[worker] = None
    return "the worker gave different answers, so none of them counts"


def _vote(row: Row) -> bool | None:
    _require(row, "vote")
    vote = _meaning(row.cells["vote"])
    if isinstance(vote, str) and vote:
        raise row.error(f"vote is {row.cells['vote']!r}. Give yes or no.")
    return vote if isinstance(vote, bool) else None


def _mark(row: Row, rules: Rules) -> Mark | None:
    cells = row.cells
    if not (("first_frame" in cells and "last_frame" in cells) or ("start" in cells and "end" in cells)):
        raise InputError(
            f"{row.path} needs the columns first_frame and last_frame, or start and end in seconds. "
            "Name them in the header."
        )
    if cells.get("first_frame") and cells.get("last_frame"):
        first, last = _frame(row, "first_frame"), _frame(row, "last_frame")
        return Mark(first - rules.first_frame, last + 1 - rules.first_frame, True, row.line)
    if cells.get("start") and cells.get("end"):
        return Mark(_signed(row, "start", Row.seconds), _signed(row, "end", Row.seconds), False, row.line)
    return None


def _frame(row: Row, column: str) -> int:
    text = row.cells[column]
    if text.isdecimal() and len(text) < 10:
        return int(text)
    value = _signed(row, column, Row.number)
    if value % 1 or _THOUSANDS.fullmatch(text):
        raise row.error(f"{column} is {text!r}. Give a whole frame number, in digits alone.")
    return int(value)


def _signed(row: Row, column: str, read: Callable[[Row, str], float | None]) -> float:
    if (text := row.cells[column]).startswith("-"):  # a worker's slip, not a broken table
        return -(read(row._replace(cells={column: text[1:]}), column) or 0.0)
    return read(row, column) or 0.0
