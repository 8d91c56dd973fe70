import csv
import json

import numpy as np
import pytest
from pympi.Elan import Eaf

from slr_bench import load_manifest
from slr_bench.adapters.downloading import download_dataset
from slr_bench.errors import InputError
from slr_bench.pose.keypoints import at_rate
from slr_bench.pose.readers import write_npz
from slr_bench.pose.store import KeypointStore

HEADER = "VIDEO_ID VIDEO_NAME SENTENCE_ID SENTENCE_NAME START_REALIGNED END_REALIGNED SENTENCE".split()
QUOTED = '"Oops", he said, "no'
FIRST, SECOND, OTHER = "-a-1_0-3-rgb_front", "-a-1_1-3-rgb_front", "b_0-10-rgb_front"


def row(source, number, signer, start=0.0, end=1.0, sentence="Hi!"):
    names = [f"{source}-{signer}-rgb_front", f"{source}_{number}", f"{source}_{number}-{signer}-rgb_front"]
    return [source, *names, start, end, sentence]


def write_table(root, split, rows, separator="\t"):
    path = root / f"sentence_level/{split}/text/en/raw_text/re_aligned/how2sign_realigned_{split}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([HEADER, *rows])
    return path


@pytest.fixture
def copy(tmp_path, video):
    """The makers' layout, with one full video in both views and a ready-cut clip of every sentence."""
    root = tmp_path / "How2Sign"
    write_table(root, "val", [row("-a-1", 0, 3, 0.4, 1.2, QUOTED), row("-a-1", 1, 3, 2, 3, "The cats ran.")])
    write_table(root, "test", [row("b", 0, 10)], ",")
    for view in ("front", "side"):
        video(root / f"video_level/val/rgb_{view}/raw_videos/-a-1-3-rgb_{view}.mp4", 100)
    for name in (FIRST, SECOND, OTHER):
        video(root / f"sentence_level/val/rgb_front/raw_videos/{name}.mp4")
        video(root / f"sentence_level/val/rgb_front/features/openpose_output/video/{name}.mp4", 100)
    return root


def test_full_videos_are_cut_and_clips_are_the_second_choice(copy, shown):
    manifest = load_manifest("how2sign", copy.parent)
    first, second, other = manifest.samples
    assert (first.id, first.label, first.signer, first.split) == (FIRST, QUOTED, "3", "val")
    assert [shown(sample) for sample in manifest.samples] == [(10, 20), (50, 25), (0, 6)]
    assert [first.seconds, second.seconds, other.seconds] == pytest.approx([0.8, 1, 0.24])
    assert (other.signer, other.split, manifest.target, manifest.classes) == ("10", "test", "sentence", ())
    assert "2 sentences are cut from full videos" in str(manifest.notes)
    assert "1 sentences are ready-cut" in str(manifest.notes)


def test_the_side_view_is_never_filled_up_from_the_front(copy):
    manifest = load_manifest("how2sign", copy, view="side")
    assert {sample.path.name for sample in manifest.samples} == {"-a-1-3-rgb_side.mp4"}
    assert [absent.sample.id for absent in manifest.absent] == ["b_0-10-rgb_side"]


def test_one_table_as_the_root_finds_its_videos(copy):
    manifest = load_manifest("how2sign", next(copy.rglob("*_val.csv")))
    assert [(s.id, s.end_seconds) for s in manifest.samples] == [(FIRST, 1.2), (SECOND, 3)]


def test_empty_sentences_and_spans_outside_the_video_are_reported(copy):
    spans = [(0, 1, " "), (3, 9, "Late."), (2, 1, "Backwards."), (0, 0, "None."), (3, 4.2, "Rounded.")]
    write_table(copy, "val", [row("-a-1", number, 3, *span) for number, span in enumerate(spans)])
    manifest = load_manifest("how2sign", copy)
    assert [absent.reason for absent in manifest.absent] == [
        "it has no sentence",
        "its span reaches 9 s, and the video ends at 4.00 s",
        "its span, 2 to 1 s, is shorter than a frame",
        "its span, 0 to 0 s, is shorter than a frame",
    ]
    assert [(s.label, s.seconds) for s in manifest.split("val")] == [("Rounded.", pytest.approx(1))]


def test_drawn_splits_hold_out_whole_source_videos_and_are_not_called_official(tmp_path):
    rows = [row(f"v{v}", n, signer) for v in range(50) for n in range(1 + v % 7) for signer in (1, 2)]
    write_table(tmp_path, "train", rows)

    def videos():
        manifest = load_manifest("how2sign", tmp_path, require_videos=False)
        train = [absent.sample for absent in manifest.absent if absent.sample.listed_split == "train"]
        splits = ("train", "val", "test")
        return manifest.protocol, [len({s.recording for s in train if s.split == name}) for name in splits]

    assert videos() == ("video_holdout", [36, 4, 10])
    write_table(tmp_path, "test", [row("b", 0, 10)])
    assert videos() == ("official", [45, 5, 0])


def test_a_sentences_own_keypoints_are_not_cut_again_and_a_videos_are(copy, tmp_path):
    frames = tmp_path / "points" / "json" / SECOND
    frames.mkdir(parents=True)
    for frame in range(9):
        person = {"pose_keypoints_2d": [4, 8, 0.9] * 25}
        (frames / f"{SECOND}_{frame:012}_keypoints.json").write_text(json.dumps({"people": [person]}))
    numbered = np.arange(100, dtype=np.float32)[:, None, None] * np.ones((75, 3), np.float32) / 100
    for name in ("-a-1-3-rgb_front", "b-10-rgb_front"):
        write_npz(tmp_path / "points" / f"{name}.npz", at_rate(numbered, 25, 1.0))
    manifest = load_manifest("how2sign", copy, keypoints=tmp_path / "points")
    points = [KeypointStore(tmp_path / "points").open(sample).points for sample in manifest.samples]
    assert [len(rows) for rows in points] == [20, 9, 25]
    assert points[0][0, 0, 0] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "sign"}, "task=ctc or task=translation"),
        ({"target": "glosses"}, "dataset.glosses=.*dataset.target=pseudo_glosses"),
        ({"target": "words"}, "Choose from: sign, glosses"),
        ({"view": "top"}, "front, side"),
        ({"max_classes": 3}, "sentences have no classes"),
        ({"glosses": "nowhere"}, "nowhere does not exist"),
    ],
)
def test_what_the_data_lacks_is_an_error_with_the_remedy(copy, options, message):
    with pytest.raises(InputError, match=message):
        load_manifest("how2sign", copy, **options)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["#NAME?", *row("-a", 0, 1)[1:]]], "line 2: VIDEO_ID is '#NAME\\?'.*spreadsheet"),
        ([[*row("-a", 0, 1)[:3], "#NAME?", 0, 1, "Hi"]], "line 2: SENTENCE_NAME is '#NAME"),
        ([row("b", 0, 10)], "also in how2sign_realigned_val.csv, line 2"),
    ],
)
def test_a_damaged_table_is_refused(copy, rows, message):
    write_table(copy, "val", rows)
    with pytest.raises(InputError, match=message):
        load_manifest("how2sign", copy)


def test_glosses_from_a_table_serve_both_views(copy, tmp_path):
    table = tmp_path / "glosses.tsv"
    table.write_text(f"SENTENCE_NAME\tGlosses\n{FIRST}\tfs-Ann again++\n{SECOND}\t\nstray\tX\n")
    for view in ("front", "side"):
        manifest = load_manifest("how2sign", copy, target="glosses", glosses=table, view=view)
        assert [sample.label for sample in manifest.samples] == ["FS:ANN AGAIN"]
        assert manifest.absent[0].reason == "it has no glosses"
        assert "1 names in glosses.tsv match no clip: stray" in manifest.notes
    assert load_manifest("how2sign", copy, target="pseudo_glosses").samples[1].label == "CAT RAN"
    table.write_text("sentence_name,glosses\nstray,X\n")
    with pytest.raises(InputError, match="glosses for none"):
        load_manifest("how2sign", copy, glosses=table)


def write_elan(path, tiers):
    document = Eaf()
    for name, annotations in tiers.items():
        document.add_tier(name)
        for annotation in annotations:
            document.add_annotation(name, *annotation)
    path.parent.mkdir(exist_ok=True)
    path.unlink(missing_ok=True)
    document.to_file(str(path))


def test_elan_glosses_go_to_the_sentence_that_holds_their_middle(copy, tmp_path):
    folder = tmp_path / "elan"
    glosses = [(2500, 2900, "CL:3(going uphill)"), (300, 700, "HI"), (1400, 1600, "UM"), (1900, 2400, "CAR")]
    write_elan(folder / "-a-1-3-rgb_front.eaf", {"English": [(0, 900, "Hello")], "ASL Gloss": glosses})
    write_elan(folder / f"{OTHER}.eaf", {"gloss": [(5000, 6000, "IX")]})
    for _ in ("full videos", "ready-cut clips"):
        manifest = load_manifest("how2sign", copy, target="glosses", glosses=folder)
        assert [sample.label for sample in manifest.samples] == ["HI", "CAR CL:3", "IX"]
        (copy / "video_level/val/rgb_front/raw_videos/-a-1-3-rgb_front.mp4").unlink(missing_ok=True)

    write_elan(folder / f"{OTHER}.eaf", {"gloss left": [(0, 9, "A")], "gloss right": [(0, 9, "B")]})
    with pytest.raises(InputError, match="which holds the glosses is not clear"):
        load_manifest("how2sign", copy, glosses=folder)
    (folder / f"{OTHER}.eaf").write_text("<html>")
    with pytest.raises(InputError, match="not a readable ELAN file"):
        load_manifest("how2sign", copy, glosses=folder)


def test_download_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"CC BY-NC 4\.0.*https://how2sign\.github\.io"):
        download_dataset("how2sign", tmp_path)


def test_the_real_tables_give_every_sentence_with_tabs_or_commas(real_data, tmp_path):
    expected = {}
    for table in (real_data / "how2sign").glob("*.csv"):
        with table.open(newline="", encoding="utf-8") as file:
            rows = list(csv.reader(file, delimiter="\t"))
        expected |= {cells[3]: " ".join(cells[6].split()) for cells in rows[1:]}
        with (tmp_path / table.name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    for root in (real_data / "how2sign", tmp_path):
        manifest = load_manifest("how2sign", root, require_videos=False)
        assert [manifest.coverage(split).expected for split in ("val", "test")] == [1_741, 2_357]
        assert {s.id: s.label for s in (*manifest.samples, *(a.sample for a in manifest.absent))} == expected


def test_the_real_clips_and_the_real_openpose_frame_load(real_data, shown):
    root = real_data / "how2sign"
    clips = load_manifest("how2sign", root).samples
    assert len(clips) == 8
    shortest = min(clips, key=lambda sample: sample.seconds)
    assert shown(shortest)[1] == round(24 * shortest.seconds) == 32

    (sample,) = set(load_manifest("how2sign", root, keypoints=root).samples) - set(clips)
    (points,) = KeypointStore(root).open(sample).points
    body = json.loads(next(root.rglob("*.json")).read_text())["people"][0]["pose_keypoints_2d"]
    assert points[0, :2] * (1280, 720) == pytest.approx(body[:2])
    assert np.isfinite(points[33:]).all()
