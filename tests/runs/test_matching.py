from pathlib import Path

import pytest

from slr_bench.errors import InputError
from slr_bench.manifest import Manifest, Sample
from slr_bench.runs.matching import with_classes_of


def matched(theirs, ours):
    samples = tuple(Sample(name, Path(), name, None, "test") for name in theirs)
    return with_classes_of(Manifest("other", tuple(theirs), samples, 25, "whole"), ours, run="RUN")


def test_classes_match_in_any_order_and_spelling():
    ours = ["book", "thank you", "дом", "a\u0301", "1", "drink"]
    found = matched(["ДОМ", "THANK_YOU", "book", "\u00e1", "-1", "book2"], ours)
    labels = {"ДОМ": "дом", "THANK_YOU": "thank you", "book": "book", "\u00e1": "a\u0301"}
    assert {sample.id: sample.label for sample in found.samples} == labels
    assert list(found.classes) == ours
    assert "knows 4 of the data's 6, which have 4 of its 6 test clips" in found.notes[0]


def test_the_same_classes_leave_the_data_alone_and_the_same_spelling_comes_first():
    assert matched("ab", "ab").overlap is None
    assert [sample.label for sample in matched(["polish", "Polish"], ["Polish", "polish"]).samples] == [
        "polish",
        "Polish",
    ]


@pytest.mark.parametrize(
    ("theirs", "ours", "cause"),
    [
        (["POLISH"], ["Polish", "polish"], "could be 'Polish' or 'polish'"),
        (["Book", "book"], ["book", "x"], "'Book' and 'book' could each be"),
        (["x"], ["y", "z"], "knows the sign of no test clip"),
    ],
)
def test_what_is_unclear_is_refused(theirs, ours, cause):
    with pytest.raises(InputError, match=cause):
        matched(theirs, ours)
