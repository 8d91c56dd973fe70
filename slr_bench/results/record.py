"""`result.json`: what a run was, what it scored and what it cost. It holds no machine paths."""

from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from slr_bench.card import TaskName
from slr_bench.errors import InputError
from slr_bench.manifest.samples import Overlap, Target
from slr_bench.storage import read_versioned, replacing

FORMAT_VERSION = 3
RECORD_FILE = "result.json"


class Metrics(BaseModel):
    """Accuracies are fractions."""

    top1: float
    top5: float | None  # None for imported predictions with too few guesses per clip, as are mrr and dcg
    top10: float | None
    mean_class_top1: float
    count: int
    # Records from before these four lack them. `results.metrics.completed` adds them.
    top20: float | None = None
    mrr: float | None = None
    dcg: float | None = None
    macro_f1: float | None = None

    def brief(self) -> str:
        return f"{self.top1:.1%}"


class GlossMetrics(BaseModel):
    """Of task=ctc. Errors are counted in tokens, and `wer` is their sum over the references' `tokens`."""

    wer: float
    substitutions: int
    deletions: int
    insertions: int
    tokens: int
    count: int
    # The same for the sentences that use only the commonest training tokens; None if there is none.
    common: "GlossMetrics | None" = None
    rules: str = ""  # see `DatasetSpec.wer_rules`

    def brief(self) -> str:
        return f"WER {self.wer:.1%}"


class TranslationMetrics(BaseModel):
    """Of task=translation, on sacrebleu's scale of 0 to 100."""

    bleu1: float
    bleu2: float
    bleu3: float
    bleu4: float
    chrf: float
    count: int
    bleu_signature: str
    chrf_signature: str

    @property
    def rules(self) -> str:
        """BLEU's tokeniser."""
        return self.bleu_signature.partition("tok:")[2].partition("|")[0]

    def brief(self) -> str:
        return f"BLEU-4 {self.bleu4:.1f}"


AnyMetrics = Metrics | GlossMetrics | TranslationMetrics


class SplitCoverage(BaseModel):
    expected: int
    present: int
    readable: int


class Data(BaseModel):
    name: str
    protocol: str
    fold: int | None
    folds: int
    disjoint_folds: bool
    fingerprint: str
    clips_digest: str = ""  # of all clips' ids, labels, bytes and spans; the same in every fold
    test_digest: str = ""  # likewise, of the test clips alone
    synthetic: bool
    fps: float
    classes: list[str]
    total_classes: int  # above len(classes) when the run used a subset
    coverage: dict[str, SplitCoverage]
    absent: dict[str, Literal["missing", "unreadable"]]  # by clip id
    padding: float  # share of the test clips' frames that lie past the end of the video
    target: Target = "sign"
    no_person: int = 0  # clips in whose keypoints nobody was found, for a model that reads only those
    overlap: Overlap | None = None  # of an evaluation on data with other classes; `classes` are the model's
    title: str | None = None  # the user's name for the data; no part of a run's identity
    caveat: str | None = None  # a warning to show beside its scores; nor is this

    @property
    def partial(self) -> bool:
        return len(self.classes) < self.total_classes or bool(self.absent)


class Weights(BaseModel):
    """What the run began from."""

    name: str  # "none", "imagenet", "kinetics400", or the name of a file or run without its folder
    sha256: str | None
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class Epoch(BaseModel):
    model_config = ConfigDict(
        ser_json_inf_nan="strings"
    )  # a diverged loss must not make the record unreadable

    epoch: int  # from 1
    train_loss: float
    lr: float
    val_top1: float | None  # None without a validation split
    val_loss: float | None
    seconds: float
    val_wer: float | None = None  # in place of val_top1 for task=ctc
    val_bleu4: float | None = None  # and for task=translation

    def merit(self) -> tuple[float, float, int]:
        """Higher is better: the task's validation score, then the loss. Without them, the last epoch wins."""
        return self.val_top1 or self.val_bleu4 or -(self.val_wer or 0.0), -(self.val_loss or 0.0), self.epoch


class Cost(BaseModel):
    device: str
    devices: int
    parameters: int
    gflops: float | None  # multiply-adds for one view, in billions; None if they could not be counted
    latency_ms: float | None  # one view, batch 1
    peak_memory_mb: float  # the GPU's if there is one, else the training process's
    train_seconds: float
    clips_per_second: float
    data_wait_share: float


class Part(BaseModel):
    """One of the runs in a fusion."""

    name: str
    temperature: float
    weight: float  # of its calibrated log probabilities
    models: list[str]  # the runs whose models it takes: itself, unless it is a fusion


class Commit(BaseModel):
    """Of the user's git repository."""

    id: str
    dirty: bool  # tracked files had changed since


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    status: Literal["finished", "running", "failed", "stopped"]  # stopped: cut short by successive halving
    config: dict[str, Any]  # exactly the settings that affect the result
    command: str  # repeats the run, once the paths in capitals are filled in
    label: str | None = None  # the user's tag for finding the run; no part of its identity
    display_name: str | None = None  # of its model in tables; nor is this
    date: str | None = None  # when it began, in ISO 8601
    commit: Commit | None = None
    data: Data
    weights: Weights | None = None  # None until the model is built
    metrics: dict[str, AnyMetrics] = {}
    too_long: list[str] = []  # training sentences that CTC left out: more tokens than their frames allow
    parts: list[Part] = []  # of a fusion, whose validation score is optimistic: it chose the weights
    ready_keypoints: bool = False  # it read dataset.keypoints, whose path no record holds
    selected_epoch: int | None = None
    history: list[Epoch] = []
    cost: Cost | None = None
    environment: dict[str, str] = {}
    error: str | None = None

    @property
    def rules(self) -> dict[str, str]:
        """By split, how its sentences were counted. Scores under different rules cannot be compared."""
        return {split: found.rules for split, found in self.metrics.items() if not isinstance(found, Metrics)}

    @property
    def task(self) -> TaskName:
        return self.config.get("task", {}).get("name", "classification")


def write_record(folder: Path, record: Record) -> None:
    with replacing(folder / RECORD_FILE) as path:
        path.write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_record(folder: Path) -> Record:
    if not (folder / RECORD_FILE).exists():
        raise InputError(f"{folder} has no {RECORD_FILE}. Give the folder of one run.")
    return read_versioned(folder / RECORD_FILE, FORMAT_VERSION, _parse)


def _parse(fields: dict[str, Any]) -> Record:
    try:
        record = Record.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if not isinstance(record.config.get("task", {}), dict) or record.task not in get_args(TaskName):
        raise ValueError("config.task names no known task")
    return record
