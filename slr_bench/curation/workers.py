"""Rule 1: whose work counts."""

import statistics
from typing import NamedTuple

from slr_bench.curation.names import loosely
from slr_bench.curation.settings import Rules
from slr_bench.manifest.tables import composed

Answers = dict[str, dict[str, bool]]  # worker -> question -> whether the answer was right


class Standing(NamedTuple):
    exam_right: int
    exam_questions: int
    controls_wrong: int
    controls: int
    fault: str  # why nothing of this worker's counts; empty if it all does


class Workers:
    """Everyone whom the tables name: signers, judges and markers alike."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._names: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._standings: dict[str, Standing] = {}

    def name(self, cell: str) -> str:
        """One spelling for each worker, so that `Anna` cannot judge the video of `anna`."""
        if cell not in self._names:
            self._names[cell] = self._spellings.setdefault(loosely(cell), composed(cell))
        return self._names[cell]

    def examine(self, exam: Answers, controls: Answers) -> None:
        # Who leaves after one right answer has not scored 100%: unanswered questions count as wrong.
        usual = max(statistics.multimode(map(len, exam.values())), default=0)
        length = self._rules.exam_questions or usual
        for worker in exam.keys() | controls.keys():
            self._standings[worker] = self._judge(exam.get(worker, {}), length, controls.get(worker, {}))

    def standing(self, worker: str) -> Standing:
        if worker not in self._standings:
            self._standings[worker] = self._judge({}, 0, {})
        return self._standings[worker]

    def standings(self) -> dict[str, Standing]:
        return {worker: self.standing(worker) for worker in sorted(self._spellings.values())}

    def _judge(self, exam: dict[str, bool], length: int, controls: dict[str, bool]) -> Standing:
        right, asked = sum(exam.values()), max(len(exam), length) if exam else 0
        wrong = len(controls) - sum(controls.values())
        fault = ""
        if self._rules.exam_percent and not exam:
            fault = "took no exam"
        elif 100 * right < self._rules.exam_percent * asked:
            fault = "failed the exam"
        elif wrong >= self._rules.control_failures:
            fault = "failed control questions"
        return Standing(right, asked, wrong, len(controls), fault)
