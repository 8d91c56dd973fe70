import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slr_bench.errors import InputError
from slr_bench.results.predictions import Prediction, read_predictions, write_predictions

PLAIN = ["no", "None", "7:45", "00335", "нежный, мягкий", "С", "с", "don't want", "'tis", "-1", "-", " a "]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-fZc293MpJk"]


def rows_of(texts):
    flags = [True, False, None]
    return [
        Prediction(t, "test", t, t, t, i + 1, 1 / (i + 3), flags[i % 3], i % 2 == 0)
        for i, t in enumerate(texts)
    ]


def test_only_formulas_are_escaped_and_all_come_back(tmp_path):
    rows = rows_of(PLAIN + FORMULAS)
    write_predictions(tmp_path, rows)
    with (tmp_path / "predictions.csv").open(encoding="utf-8", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == PLAIN + [f"'{text}" for text in FORMULAS]
    assert read_predictions(tmp_path) == rows


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("'=+-@1a \t\r\n\",;я\ufeff"), max_size=6))
def test_any_text_comes_back(tmp_path_factory, texts):
    folder = tmp_path_factory.getbasetemp()
    write_predictions(folder, rows_of(texts))
    assert read_predictions(folder) == rows_of(texts)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    write_predictions(tmp_path, rows_of(PLAIN))
    with pytest.raises(TypeError):
        write_predictions(tmp_path, [*rows_of(["a"]), None])
    assert read_predictions(tmp_path) == rows_of(PLAIN)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-12], "line 13 has"),
        (lambda data: data.replace(b"rank", b"place"), "'rank'"),
        (lambda data: b"", "'id'"),
        (lambda data: b"\xff" + data, "decode"),
    ],
)
def test_damage_is_named(tmp_path, damage, cause):
    write_predictions(tmp_path, rows_of(PLAIN))
    path = tmp_path / "predictions.csv"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=rf"predictions\.csv is damaged.*{cause}"):
        read_predictions(tmp_path)
