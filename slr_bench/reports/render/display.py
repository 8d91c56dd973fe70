"""The words that all formats share."""

from collections.abc import Sequence

from slr_bench.reports.board import Table
from slr_bench.reports.grouping import partition
from slr_bench.reports.rows import Row
from slr_bench.reports.stats.uncertainty import Score

BEST = "★"
TIED = "≈"
LEGEND = (
    f"{TIED} tied with the leader: the gap could be chance (paired test, Holm-corrected, 5% level). "
    f"{BEST} the model's best setting, chosen on validation. Sampling is frames × interval."
)
PUBLISHED_NOTE = (
    "As reported by their authors on the whole dataset. They were not reproduced here and are not ranked "
    "with the runs above. Second-hand scores were copied from another work and not confirmed at their source."
)
FUSION_NOTE = "A fusion has no validation score: its weights were fitted to those clips."
EXAMPLES_NOTE = "Evenly spaced from the best output to the worst, in the row's first run."


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def bounds(score: Score) -> str:
    return f"{percent(score.low)}–{percent(score.high)}"


def with_bounds(score: Score) -> str:
    return f"{percent(score.value)} ({bounds(score)})"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def setup(row: Row) -> list[str]:
    """What, beside model and sampling, a reader must know to compare the row."""
    weights = "no pre-training" if row.weights == "none" else row.weights and f"from {row.weights}"
    if "evaluated" in row.settings:
        weights = f"evaluation of {row.settings['evaluated']}"
    onnx = f"ONNX {row.settings['onnx']}" if "onnx" in row.settings else None
    probe = "linear probe" if row.settings.get("trainer.probe") else None
    window = None if row.frames else row.settings.get("sampler.frames")  # of a sentence, for an RGB model
    pose = any(key.startswith("pose.") for key in row.settings)
    reads = "keypoints" if pose else window and f"windows of {window} frames"
    fused = f"of {' + '.join(row.settings['fusion.parts'])}" if row.fused else None
    parts = [
        reads,
        fused,
        weights,
        onnx,
        probe,
        row.recipe and f"{row.recipe} recipe",
        row.views and counted(row.views, "view"),
    ]
    return [part for part in parts if part] + row.differences


def shared_setup(rows: Sequence[Row]) -> list[str]:
    return [part for part in setup(rows[0]) if all(part in setup(row) for row in rows)]


def repeats(row: Row) -> list[str]:
    """Such as "3 seeds, sd 1.2"."""
    spreads = ("seed", row.seeds, row.seed_sd), ("fold", row.folds, row.fold_sd)
    return [f"{counted(number, noun)}, sd {percent(sd)}" for noun, number, sd in spreads if sd is not None]


def row_name(row: Row) -> str:
    return f"{row.model} {row.sampling}".strip()


def marks(row: Row) -> str:
    return BEST * row.best_on_val + TIED * (row.verdict == "tie")


def verdict(row: Row) -> str:
    return f"{TIED} tie" if row.verdict == "tie" else row.verdict


def extent(table: Table) -> str:
    runs = sum(len(row.runs) for row in table.rows)
    classes = [counted(table.classes, "class")] if table.classes else []
    return ", ".join([counted(table.test_clips, f"test {table.metric.noun}"), *classes, counted(runs, "run")])


def notes(table: Table) -> list[str]:
    direction = [f"Lower {table.metric.title} is better."] if table.metric.sign < 0 else []
    return direction + table.notes + [FUSION_NOTE] * any(row.fused for row in table.rows)


def span(table: Table) -> tuple[float, float]:
    """From the lowest bound to the highest. Never empty, though perfect sentences have no spread."""
    low = min(row.score.low for row in table.rows)
    return low, max(low + 0.001, *(row.score.high for row in table.rows))


def rivals(table: Table) -> list[str]:
    """The other models that have a setting tied with the leader."""
    tied = [row.model for row in table.rows if row.verdict == "tie" and row.model != table.rows[0].model]
    return list(dict.fromkeys(tied))


def finding(table: Table) -> str:
    """Whether the leader's margin is real."""
    leader, *others = table.rows
    if not others:
        return "There is no other setting to compare with."
    if ties := sum(row.verdict == "tie" for row in others):
        text = f"The leader is tied with {ties} of {counted(len(others), 'other setting')}"
        text += "." if rivals(table) else f", all of {leader.model}."
    else:
        gap = percent(leader.merit - others[0].merit)
        text = f"The leader is ahead of every other setting, by {gap} points or more."
    if any(row.verdict == "behind" and row.p_seeds is None for row in others):
        text += " Seeds are too few to tell how much of a gap is luck in training."
    return text


def by_model(table: Table) -> list[tuple[list[Row], Row | None]]:
    """Each model's rows, and the one among them that validation chose."""
    models = partition(table.rows, lambda row: row.model)
    chosen = [(rows, next((row for row in rows if row.best_on_val), None)) for rows in models]
    return sorted(chosen, key=lambda entry: -(entry[1] or entry[0][0]).merit)
