from dataclasses import replace

import pytest

from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError
from slr_bench.manifest import Absent
from slr_bench.results.predictions import read_predictions
from slr_bench.results.record import read_record
from slr_bench.runs.submitting import import_predictions

CLASSES = ("true", "None", "С", "с", "нежный, мягкий", "=1+1", "7:45")
CLEAN = 'id,predicted\n00000,true\n00001,None\n00002,с\n00003,с\n00004,"нежный, мягкий"\n'


@pytest.fixture
def manifest(runs):
    return runs.manifest(test=range(5), val=[5, 6], classes=CLASSES)


@pytest.fixture
def bring(runs, manifest, tmp_path):
    def bring(text, **options):
        path = tmp_path / "theirs.csv"
        path.write_text(text, encoding="utf-8")
        return import_predictions(path, manifest, name="Their/net", output=runs.folder, **options)

    return bring


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + "03000,true\n00000,true\n",
        "My model\n\nPredicted;ID\nнежный,\xa0мягкий;4\nTRUE;0\nnone;1\n;\nс;2\nс;00003.mp4\n",
    ],
)
def test_a_table_however_it_is_saved(bring, text):
    folder = bring(text)
    assert [(row.id, row.predicted) for row in read_predictions(folder)] == [
        ("00000", "true"),
        ("00001", "None"),
        ("00002", "с"),
        ("00003", "с"),
        ("00004", "нежный, мягкий"),
    ]
    assert read_record(folder).metrics["test"].top1 == 0.8


def test_it_is_ranked_with_our_runs_and_has_no_invented_top5(bring, runs, manifest):
    runs.add(range(3), manifest=manifest)
    folder = bring(CLEAN)
    theirs, ours = runs.rows()
    assert (theirs.model, theirs.flags, theirs.differences) == ("Their/net", ["imported"], [])
    assert ("top5" in theirs.scores, "top5" in ours.scores) == (False, True)
    assert read_record(folder).metrics["test"].top5 is None


def test_five_guesses_give_top5(bring):
    rows = "".join(f"{clip},None,С,'=1+1,7:45,true\n" for clip in range(7))
    metrics = read_record(
        bring("id,predicted,predicted_2,predicted_3,predicted_4,predicted_5\n" + rows)
    ).metrics
    assert (metrics["test"].top1, metrics["test"].top5, metrics["val"].top5) == (0.2, 0.6, 1)


def test_missing_clips_are_ranked_only_on_shared_ones(bring, runs, manifest):
    runs.add(range(3), manifest=manifest)
    bring(CLEAN.replace("00002,с\n", ""), allow_missing=True)
    assert [table.rows[0].flags for table in runs.board().tables] == [[], ["partial data", "imported"]]
    assert [row.score.value for row in runs.rows(shared_clips=True)] == [1, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("00002,с\n", ""), "no prediction for 1 of the 5 test clips, such as '00002'"),
        (CLEAN + "00005,true\n", "no prediction for 1 of the 7 val and test clips"),
        (CLEAN + "777,true\n", "line 7: wlasl100 has no clip '777'"),
        (CLEAN + "0,None\n", "line 7: '00000' already has another prediction"),
        (CLEAN.replace("None", "1"), "line 3: predicted is '1', which is not a class"),
        ("id,label,predicted\n0,None,None\n", "the label of '00000' is 'None'"),
        ("id,predicted,predicted_3\n0,true,None\n", "a gap or a repeat"),
        ("id,predicted\n03000,true\n", "no test clip"),
    ],
)
def test_a_table_that_does_not_fit_the_manifest(bring, runs, text, message):
    with pytest.raises(InputError, match=message):
        bring(text)
    assert not runs.folder.exists()


def test_two_seeds_make_one_row_and_other_predictions_are_never_overwritten(bring, runs):
    worse = CLEAN.replace("00001,None", "00001,true")
    first = bring(CLEAN)
    assert bring(CLEAN) == first
    with pytest.raises(InputError, match="holds other predictions of Their/net with seed=0"):
        bring(worse)
    second = bring(worse, seed=1)
    assert [read_record(folder).metrics["test"].top1 for folder in (first, second)] == [0.8, 0.6]
    (row,) = runs.rows()
    assert (row.seeds, row.score.value) == (2, pytest.approx(0.7))
    assert read_record(bring(worse, overwrite=True)).metrics["test"].top1 == 0.6


@pytest.mark.parametrize("reading", ["names", "indices"])
def test_numbers_that_may_be_names_or_indices(runs, tmp_path, reading):
    manifest = runs.manifest(test=range(24), val=[], classes=tuple(sorted(map(str, range(12)))))
    right = {
        s.id: s.label if reading == "names" else manifest.classes.index(s.label) for s in manifest.samples
    }

    def top1(header, line, **options):
        path = tmp_path / "theirs.csv"
        path.write_text("\n".join([header, *(line.format(*pair) for pair in right.items())]))
        folder = import_predictions(path, manifest, name="perfect", output=runs.folder, **options)
        return read_record(folder).metrics["test"].top1

    with pytest.raises(
        InputError, match=r"ambiguous: 10 may be the class named '10', or the index of .* '8'"
    ):
        top1("id,predicted", "{0},{1}")
    assert top1("id,predicted", "{0},{1}", classes=reading) == 1
    assert top1("id,predicted,label", "{0},{1},{1}") == 1


def test_signers_are_judged_by_the_whole_train_split_when_only_test_videos_are_here(real_data, tmp_path):
    root = real_data / "wlasl100_complete"
    whole = load_manifest("wlasl100", root)
    (tmp_path / "videos").mkdir()
    (tmp_path / "WLASL_v0.3.json").symlink_to(root / "WLASL_v0.3.json")
    for sample in whole.split("test"):
        (tmp_path / "videos" / sample.path.name).symlink_to(sample.path)
    table = tmp_path / "theirs.csv"
    table.write_text("id,predicted\n" + "".join(f"{sample.id},book\n" for sample in whole.split("test")))
    rows = read_predictions(
        import_predictions(table, load_manifest("wlasl100", tmp_path), name="x", output=tmp_path)
    )
    assert (len(rows), sum(not row.seen_signer for row in rows)) == (258, 5)


@pytest.mark.parametrize("listed", [True, False])
def test_signers_of_absent_training_clips_are_seen_and_of_unlisted_ones_unknown(manifest, tmp_path, listed):
    absent = (Absent(manifest.samples[0], "missing", ""),) if listed else ()
    (tmp_path / "theirs.csv").write_text(CLEAN, encoding="utf-8")
    test_only = replace(manifest, samples=tuple(manifest.split("test")), absent=absent)
    rows = read_predictions(import_predictions(tmp_path / "theirs.csv", test_only, name="x", output=tmp_path))
    assert [row.seen_signer for row in rows] == ([True, False, False, True, False] if listed else [None] * 5)


@pytest.mark.parametrize("validated", ["", "00005,=1+1\n"])
def test_a_partial_import_under_our_models_name_changes_nothing_about_our_rows(
    bring, runs, manifest, validated
):
    runs.add(range(2), manifest=manifest, model="Their/net", val=2)
    runs.add(range(3), manifest=manifest, model="Their/net", val=1, interval=1)
    bring(CLEAN.replace("00002,с\n", "") + validated, allow_missing=True)
    (table,) = runs.board(shared_clips=True).tables
    assert [row.interval for row in table.rows if row.best_on_val and not row.imported] == [2]
    assert (table.pick is not None, table.leader.interval) == (True, 2)
    assert [caveat.split()[0] for caveat in table.caveats] == ["Rescored"]
