"""What a job's folder holds, and setting aside whatever in it is damaged so that it is made again."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from slr_bench.card import CARD_FILE, WEIGHTS_FILE, verify_model
from slr_bench.console import console
from slr_bench.errors import InputError, NewerFormat
from slr_bench.reports.runs import check_run
from slr_bench.results.embeddings import EMBEDDINGS_FILE, read_map
from slr_bench.results.predictions import PREDICTIONS_FILE
from slr_bench.results.record import RECORD_FILE, Record, read_record, write_record
from slr_bench.results.scores import SCORES_FILE, check_scores
from slr_bench.runs.leakage import SEEN_FILE, read_seen
from slr_bench.runs.locating import BACKUP_FILE
from slr_bench.runs.method import Job, Turn
from slr_bench.storage import replacing, unused_path
from slr_bench.training.checkpoints import CHECKPOINT_FILE, verify_checkpoint

ERROR_FILE = "error.log"
DAMAGED_FOLDER = ".damaged"
_MODEL = (WEIGHTS_FILE, CARD_FILE)


def saved_record(job: Job) -> Record | None:
    """None if there is none that can be read."""
    try:
        return read_record(job.folder)
    except NewerFormat:
        raise
    except InputError:
        return None


def save_record(folder: Path, record: Record) -> None:
    """A finished run's is kept twice, as nothing else could make its history again."""
    write_record(folder, record)
    if record.status == "finished":
        with replacing(folder / BACKUP_FILE) as path:
            shutil.copyfile(folder / RECORD_FILE, path)


def has_model(folder: Path) -> bool:
    return all((folder / name).exists() for name in _MODEL)


def is_done(job: Job, turn: Turn | None = None) -> bool:
    """Whether all that was asked for is there, and whole."""
    record, folder = saved_record(job), job.folder
    if record is None or record.status in ("running", "failed"):
        return False
    if record.status == "stopped":
        return turn is not None and turn.until_epoch is not None and len(record.history) >= turn.until_epoch
    scored = (folder / PREDICTIONS_FILE).exists() and (
        "test" in record.metrics or not job.settings.trainer.score_test
    )
    scored &= (folder / EMBEDDINGS_FILE).exists() or not job.settings.embeddings
    # Weights that were deleted to save space, or never copied, are not trained again unasked.
    remembers = (folder / SEEN_FILE).exists() or not (folder / WEIGHTS_FILE).exists()
    return scored and remembers and not any(_damage(folder)) and all(map(is_done, job.parts))


def with_parts(jobs: Sequence[Job]) -> list[Job]:
    """Each job, and the other runs that it has made."""
    return [each for job in jobs for each in (job, *filter(saved_record, job.parts))]


def has_failed(job: Job) -> bool:
    """After its sweep. A run that was only to be scored again keeps its status if that fails."""
    record = saved_record(job)
    return not record or record.status in ("running", "failed") or (job.folder / ERROR_FILE).exists()


def repair(job: Job) -> None:
    """To be called with the run's lock held."""
    folder = job.folder
    if (folder / RECORD_FILE).exists() and saved_record(job) is None:
        _set_aside(folder, (RECORD_FILE,), f"{folder / RECORD_FILE} is damaged.")
    if (folder / BACKUP_FILE).exists() and not (folder / RECORD_FILE).exists():
        (folder / BACKUP_FILE).rename(folder / RECORD_FILE)
        if record := saved_record(job):
            save_record(folder, record)
    record = saved_record(job)
    for names, cause in list(_damage(folder)):
        if WEIGHTS_FILE in names and record and record.status != "finished":
            for name in _MODEL:  # a kill came between the two, which only copy the checkpoint's weights
                (folder / name).unlink(missing_ok=True)
        else:
            _set_aside(folder, names, cause)


def _damage(folder: Path) -> Iterator[tuple[tuple[str, ...], str]]:
    """The files to be made again, and why."""

    def predictions(folder: Path) -> None:
        if (folder / RECORD_FILE).exists() and read_record(folder).status == "finished":
            check_run(folder)

    checks: dict[tuple[str, ...], Callable[[Path], object]] = {
        (*_MODEL, PREDICTIONS_FILE, SCORES_FILE): verify_model,
        (PREDICTIONS_FILE, SCORES_FILE): predictions,
        (SCORES_FILE, PREDICTIONS_FILE): check_scores,
        (EMBEDDINGS_FILE,): read_map,
        (SEEN_FILE,): read_seen,
        (CHECKPOINT_FILE,): verify_checkpoint,
    }
    for names, check in checks.items():
        try:
            if (folder / names[0]).exists():
                check(folder)
        except NewerFormat:
            raise
        except InputError as error:
            yield names, str(error).partition(". ")[0] + "."


def _set_aside(folder: Path, names: tuple[str, ...], cause: str) -> None:
    aside = folder / DAMAGED_FOLDER
    aside.mkdir(exist_ok=True)
    for path in (folder / name for name in names):
        if path.exists():
            path.rename(unused_path(aside, path.stem, path.suffix))
    console.print(f"{cause} It is made again; the old file is now in {aside}.")
