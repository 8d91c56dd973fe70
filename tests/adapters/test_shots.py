import shutil
from collections import Counter

import pytest

from slr_bench import evaluate, train
from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError
from slr_bench.results.record import read_record


def test_shots_are_nested_and_touch_only_train(small_table):
    whole, earlier = load_manifest("csv", small_table), set()
    for shots in (1, 2, 3, 9):
        few = load_manifest("csv", small_table, shots=shots)
        assert Counter(s.label for s in few.split("train")) == dict.fromkeys(whole.classes, min(shots, 4))
        assert earlier < set(few.split("train"))
        assert (few.split("val"), few.split("test")) == (whole.split("val"), whole.split("test"))
        assert (few.absent, few.total_classes) == ((), None)
        earlier = set(few.split("train"))
    assert "3 classes have fewer" in few.notes[-1]
    assert len({load_manifest("csv", small_table, shots=2, split_seed=s).fingerprint for s in range(4)}) > 1
    with pytest.raises(InputError, match="shots is 0"):
        load_manifest("csv", small_table, shots=0)


def test_a_missing_shot_is_replaced_while_its_class_has_more(own_table):
    load_manifest("csv", own_table, shots=1).split("train")[0].path.unlink()
    assert load_manifest("csv", own_table, shots=3).coverage("train") == (9, 9, 9)
    assert load_manifest("csv", own_table, shots=4).coverage("train") == (12, 11, 11)


def test_a_title_and_a_caveat_reach_a_finished_run_and_its_evaluations(tiny, tiny_run, small_table, tmp_path):
    folder = shutil.copytree(tiny_run, tmp_path / "runs" / tiny_run.name)
    texts = ["dataset.title=Жесты (2024)", "dataset.caveat=Spliced, so {too} easy: 100%"]
    assert train(*tiny, *texts)[0].folder == folder
    (scored,) = evaluate(folder, f"dataset.root={small_table}", f"output={tmp_path / 'again'}")
    for data in (read_record(folder).data, read_record(scored.folder).data):
        assert (data.title, data.caveat) == ("Жесты (2024)", "Spliced, so {too} easy: 100%")
    train(*tiny, "dataset.caveat=")
    assert (read_record(folder).data.title, read_record(folder).data.caveat) == ("Жесты (2024)", None)
