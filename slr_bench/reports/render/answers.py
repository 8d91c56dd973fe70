"""What a table says: which row to take, and whether its margin is real."""

from slr_bench.reports.board import Table
from slr_bench.reports.partition import partition
from slr_bench.reports.render import display
from slr_bench.reports.render.display import percent
from slr_bench.reports.rows import Row

_PARTED_BY = {
    "loss": "its validation loss is the lowest on record",
    "cost": "loss leaves a tie, and it is the cheapest",
}
_STANDINGS = {
    "ahead": "behind",
    "tie": "tied with",
    "behind": "ahead of",
}  # the leader's, by the other's verdict
_NAMED = 4  # rows in one clause


def by_model(table: Table) -> list[tuple[list[Row], Row | None]]:
    """Each model's rows, and the one among them that validation chose. The leader's model comes first."""
    models = partition(table.rows, lambda row: row.family)
    chosen = [(rows, next((row for row in rows if row.best_on_val), None)) for rows in models]
    return sorted(
        chosen,
        key=lambda entry: (
            all(row is not table.leader for row in entry[0]),
            -(entry[1] or entry[0][0]).merit,
        ),
    )


def rivals(table: Table) -> list[Row]:
    """The row of each other model that would go into a paper: its best on validation, or else its highest."""
    return [best or rows[0] for rows, best in by_model(table)[1:]]


def full_name(table: Table, row: Row) -> str:
    """With what tells the row from others of the same model and sampling."""
    name = display.row_name(row)
    shared = display.shared_setup([other for other in table.rows if display.row_name(other) == name])
    own = [part for part in display.setup(row) if part not in shared]
    return f"{name} ({'; '.join(own)})" if own else name


def answer(table: Table) -> str:
    return _choice(table) + _search(table)


def _search(table: Table) -> str:
    if not table.stopped or table.pick is None:
        return ""
    settings = table.leader.differences
    won = f"The settings that won are {_listed(settings)}: successive" if settings else "Successive"
    return f" {won} halving stopped {display.counted(table.stopped, 'other run')}."


def _choice(table: Table) -> str:
    row, metric = table.leader, table.metric
    name, word = full_name(table, row), metric.word
    score = f"{percent(row.score.value)}{metric.unit} (95% interval {display.bounds(row.score)})"
    if len(table.rows) == 1:
        return f"{name} has a {display.split_word(table)} {word} of {score}."
    if table.pick is None or row.val is None:
        best = "highest" if metric.sign > 0 else "lowest"
        return (
            f"Validation picks no row, as {_why_no_pick(table)}. {name} has the {best} "
            f"{display.split_word(table)} {word}, {score}; choosing it for that flatters it."
        )
    val = score if table.split == "val" else f"{percent(row.val)}{metric.unit}"
    text = f"Validation picks {name}, whose validation {word} is {val}."
    if table.picked_by in _PARTED_BY:
        equal = sum(other.val == row.val for other in table.rows)
        text += f" {equal} rows have that score; {_PARTED_BY[table.picked_by]}."
    if table.split == "val":
        return text + (f" Its run is {row.runs[0].name}." if len(row.runs) == 1 else "")
    return f"{text} Its test {word} is {score}."


def headline(table: Table) -> str:
    """Whether the leader's margin is real, in a few words."""
    verdicts, of_rivals = {row.verdict for row in table.rows}, {row.verdict for row in rivals(table)}
    if len(table.rows) == 1:
        return "Nothing to compare"
    if of_rivals - {"behind"}:
        return "Another model is ahead" if "ahead" in of_rivals else "No clear winner"
    if verdicts == {"leader", "behind"}:
        return "Yes"
    if of_rivals:
        return "Only between models"
    return "Another setting is ahead" if "ahead" in verdicts else "No clear winner"


def finding(table: Table) -> str:
    """Whether the leader's margin is real: first over the rows that go into a paper, then over the rest."""
    if len(table.rows) == 1:
        return "There is no other setting to compare with."
    opening = f"On {display.split_word(table)}, the {display.leader_word(table)} is"
    chosen, sentences = rivals(table), []
    if chosen:
        clauses = [
            f"{standing} {_names(rows)}"
            for verdict, standing in _STANDINGS.items()
            if (rows := [row for row in chosen if row.verdict == verdict])
        ]
        sentences.append(f"{opening} {'; '.join(clauses)}.")
    rest = [row.verdict for row in table.rows if all(row is not other for other in (table.leader, *chosen))]
    if rest:
        counts = {
            standing: rest.count(verdict) for verdict, standing in _STANDINGS.items() if verdict in rest
        }
        text = _listed([f"{standing} {count}" for standing, count in counts.items()])
        noun = "other setting" + "s" * (list(counts.values())[-1] > 1)
        sentences.append(f"{'It is' if chosen else opening} {text} {noun}.")
    if any(row.verdict in ("behind", "ahead") and row.p_seeds is None for row in table.rows):
        sentences.append(display.FEW_SEEDS)
    return " ".join(sentences)


def summary(table: Table) -> str:
    return f"{answer(table)} {finding(table)}"


def _why_no_pick(table: Table) -> str:
    validated = [row for row in table.rows if row.val is not None]
    if len(validated) < 2:
        return "fewer than two have a validation score"
    return "they were validated on different clips, or nothing there parts the best ones"


def _names(rows: list[Row]) -> str:
    names = [display.row_name(row) for row in rows]
    if len(names) > _NAMED:
        names[_NAMED - 1 :] = [f"{len(names) - _NAMED + 1} more models"]
    return _listed(names)


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
