"""The published datasets' adapters, on generated files in each one's layout."""

import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from slr_bench.adapters import load_manifest
from slr_bench.adapters.catalog import all_specs
from slr_bench.errors import InputError
from slr_bench.manifest import SPLITS

SEEDS = itertools.count()


def write(path, *lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def points(path, count=75):
    path.parent.mkdir(parents=True, exist_ok=True)
    landmarks = np.random.default_rng(next(SEEDS)).random((6, count, 3), np.float32)
    if path.suffix == ".npy":
        np.save(path, landmarks)
    else:
        np.savez(path, landmarks=landmarks, fps=25.0, aspect=1.0)
    return path


def facts(manifest):
    return {s.id: (s.label, s.signer, s.split) for s in manifest.samples}


@pytest.fixture
def citizen(video, tmp_path):
    rows = {
        "train": ["P1,1-SOCCER 2.mp4,SOCCER2 ,A_1", "P1,2-HURDLE-TRIP.mp4,HURDLE/TRIP1,B", "P2,3-a.mp4,a,B"],
        "val": ["P3,4-SOCCER 2.mp4,SOCCER2,A_1"],
        "test": ["P4,5-A.mp4,a,B", "P4,6-A.mp4,a,B"],
    }
    folder = tmp_path / "ASL_Citizen"
    for split, lines in rows.items():
        write(folder / "splits" / f"{split}.csv", "Participant ID,Video file,Gloss,ASL-LEX Code", *lines)
    for line in list(itertools.chain(*rows.values()))[:-1]:
        video(folder / "videos" / line.split(",")[1])
    return folder


def test_asl_citizen_takes_its_labels_from_the_table_in_the_makers_order(citizen):
    manifest = load_manifest("asl_citizen", citizen.parent)
    assert manifest.classes == ("HURDLE/TRIP1", "SOCCER2", "a")
    assert facts(manifest)["4-SOCCER 2"] == ("SOCCER2", "P3", "val")
    assert (manifest.protocol, manifest.total_classes, manifest.coverage("test")) == (
        "official",
        2731,
        (2, 1, 1),
    )
    assert "2 test clips, where ASL Citizen has 32,941" in " ".join(manifest.notes)
    for root in (citizen, citizen / "splits", citizen / "splits" / "val.csv"):
        assert load_manifest("asl_citizen", root).fingerprint == manifest.fingerprint


def test_a_test_split_drawn_from_train_is_not_called_official(citizen):
    (citizen / "splits" / "test.csv").unlink()
    assert load_manifest("asl_citizen", citizen).protocol == "holdout"


def test_a_repeated_row_counts_once_and_a_clip_in_two_splits_is_refused(citizen):
    with (citizen / "splits" / "val.csv").open("a", buffering=1) as table:
        table.write("P3,4-SOCCER 2.mp4,SOCCER2,A_1\n")
        assert load_manifest("asl_citizen", citizen).coverage("val") == (1, 1, 1)
        table.write("P2,3-a.mp4,a,B\n")
    with pytest.raises(InputError, match=r"val.csv, line 4: it disagrees with train.csv, line 4"):
        load_manifest("asl_citizen", citizen)


def test_the_makers_folder_is_preferred_and_two_other_copies_are_refused(citizen):
    shutil.copytree(citizen / "videos", citizen / "small")
    assert {s.path.parent.name for s in load_manifest("asl_citizen", citizen).samples} == {"videos"}
    (citizen / "videos").rename(citizen / "large")
    with pytest.raises(InputError, match=r"several copies.*move the other out"):
        load_manifest("asl_citizen", citizen)
    shutil.move(citizen / "small", citizen.parent)
    assert len(load_manifest("asl_citizen", citizen).samples) == 5


def test_keypoints_below_the_root_serve_only_without_videos_and_without_others_asked_for(citizen, tmp_path):
    for folder in (citizen / "poses", tmp_path / "asked"):
        points(folder / "5-A.npz")
    assert {s.path.suffix for s in load_manifest("asl_citizen", citizen).samples} == {".mp4"}
    shutil.rmtree(citizen / "videos")
    (own,), (asked,) = (load_manifest("asl_citizen", citizen, keypoints=k).samples for k in (None, folder))
    assert own.path == citizen / "poses" / "5-A.npz"
    assert own.digest != asked.digest


def test_a_copy_made_of_frames_is_read_in_place_of_a_few_videos(citizen):
    for number, path in enumerate(sorted((citizen / "videos").iterdir())):
        (frames := citizen / "frames" / path.stem).mkdir(parents=True)
        for frame in range(3):
            Image.new("RGB", (16, 16), (50 * number, frame, 0)).save(frames / f"{frame}.png")
    assert {s.path.parent.name for s in load_manifest("asl_citizen", citizen).samples} == {"videos"}
    path.unlink()
    assert [s.path.parent.name for s in load_manifest("asl_citizen", citizen).samples] == ["frames"] * 5


@pytest.mark.parametrize(
    "name",
    ["asl_citizen", "autsl", "msasl100", "include50", "semlex", "bukva", "google_islr", "phoenix2014t"],
)
def test_a_folder_without_annotations_is_told_where_to_get_them(name, tmp_path):
    with pytest.raises(InputError, match=f"There is no .* slr-bench download {name} --to"):
        load_manifest(name, tmp_path)


def test_autsl_reads_labels_without_a_header_and_never_a_depth_video(video, tmp_path):
    write(tmp_path / "train_labels.csv", "signer0_sample1,41", "signer0_sample2,225", end="\r\n")
    write(tmp_path / "val_gt.csv", "id;label", "signer1_sample1;41")
    write(tmp_path / "test_labels.csv", "signer34_sample1,0")
    for name in ("train/signer0_sample1", "val/signer1_sample1", "test/test/signer34_sample1"):
        video(tmp_path / f"{name}_color.mp4")
    video(tmp_path / "train" / "signer0_sample2_depth.mp4")
    assert facts(load_manifest("autsl", tmp_path)) == {
        "signer0_sample1": ("41", "0", "train"),
        "signer1_sample1": ("41", "1", "val"),
        "signer34_sample1": ("0", "34", "test"),
    }
    write(tmp_path / "SignList_ClassId_TR_EN.csv", "ClassId,TR,EN", *(f"{n},z{-n},you" for n in range(226)))
    assert load_manifest("autsl", tmp_path).classes[41] == "z-41"
    for line, cause in (("signer34_sample1,226", "0 to 225"), ("signer34_sample1", "line 1.*such as")):
        write(tmp_path / "test_labels.csv", line)
        with pytest.raises(InputError, match=cause):
            load_manifest("autsl", tmp_path)


INCLUDE = {
    "train": ["Adjectives/83. big large/MVI_1.MOV", "Places/19. House/Extra/MVI_1.MOV"],
    "val": ["Seasons/Ex. Monsoon/MVI_2.MOV"],
    "test": ["Days_and_Time/Second (Number)/MVI_3.MOV", "Places/19. House/MVI_2.MOV"],
}


def test_include_tells_files_of_one_name_apart_by_their_word(video, tmp_path):
    for split, paths in INCLUDE.items():
        write(tmp_path / "train_test_paths" / f"include_{split}.txt", *paths)
    for path in list(itertools.chain(*INCLUDE.values()))[:-1]:
        video(tmp_path / "Part_1of2" / path.replace(".MOV", ".MP4"))
    manifest = load_manifest("include", tmp_path)
    assert manifest.classes == ("biglarge", "exmonsoon", "house", "secondnumber")
    assert [(s.id, s.path.parent.name) for s in manifest.split("train")] == [
        ("biglarge_MVI_1", "83. big large"),
        ("house_MVI_1", "Extra"),
    ]
    assert [absent.sample.id for absent in manifest.absent] == ["house_MVI_2"]


def test_include50_reads_the_tables_and_shares_its_ids_with_include(tmp_path):
    for split in ("train", "test"):
        rows = (f"c,w,v,{path}" for path in INCLUDE[split])
        write(tmp_path / f"{split}_include50.csv", "Category,Word,Video,FilePath", *rows)
    write(tmp_path / "include_train.txt", *INCLUDE["test"])
    points(tmp_path / "keypoints" / "house_MVI_2.npz")
    small, whole = (load_manifest(name, tmp_path, require_videos=False) for name in ("include50", "include"))
    assert facts(small) == {"house_MVI_2": ("house", None, "test")}
    assert (whole.family, whole.samples[0].id) == (small.family, "house_MVI_2")


def msasl_row(video, label, start, end, *, fps=15):
    frames = {"start": round(start * fps), "end": round(end * fps), "start_time": start, "end_time": end}
    words = {"label": label, "clean_text": f"w{label}", "signer_id": label, "signer": -1}
    return {"url": f"www.youtube.com/watch?v={video * 11}&t=1s", **frames, **words}


@pytest.fixture
def msasl(tmp_path):
    splits = {
        "train": [msasl_row("a", 1, 0.4, 0.8), msasl_row("a", 150, 0, 1), msasl_row("a", 2, 0.4, 0.8)],
        "val": [msasl_row("b", 150, 0, 1), msasl_row("b", 1, 2, 2.4)],
        "test": [msasl_row("c", 2, 0.4, 0.8)],
    }
    for name, document in {**splits, "classes": [f"c{999 - n}" for n in range(1000)]}.items():
        write(tmp_path / "MS-ASL" / f"MSASL_{name}.json", json.dumps(document))
    return tmp_path


def test_msasl_cuts_whole_videos_by_time_and_uses_cut_ones_whole(msasl, video, shown):
    video(msasl / "raw" / "train" / "w1" / f"{'a' * 11}&t=1s.mp4", frames=30)
    video(msasl / "MS-ASL-Val" / "w1" / "w11.mp4", frames=10)
    manifest = load_manifest("msasl100", msasl)
    assert (manifest.classes[:2], len(manifest.classes)) == (("c999", "c998"), 100)
    assert {s.id: (s.label, s.signer, *shown(s)) for s in manifest.samples} == {
        f"{'a' * 11}_6_12": ("c998", "1", 10, 10),
        f"{'a' * 11}_6_12_2": ("c997", "2", 10, 10),
        f"{'b' * 11}_30_36": ("c998", "1", 0, 10),
    }
    assert [load_manifest("msasl200", msasl).coverage(split).expected for split in SPLITS] == [3, 2, 1]


def test_msasl_never_cuts_a_clip_twice_and_its_advice_works(msasl, video, shown):
    path = video(msasl / "videos" / f"{'c' * 11}.mp4", frames=10)
    with pytest.raises(InputError, match=f"already cut to this sign, name it {'c' * 11}_6_12.mp4"):
        load_manifest("msasl100", msasl)
    path = path.rename(path.with_stem(f"{'c' * 11}_6_12"))
    assert shown(*load_manifest("msasl100", msasl).samples) == (0, 10)
    video(path, frames=60)
    with pytest.raises(InputError, match=f"whole video, name it {'c' * 11}.mp4"):
        load_manifest("msasl100", msasl)


@pytest.mark.parametrize("text", ['[{"url": "x', '[{"url": "https://vimeo.com/1"}]', "[3]"])
def test_msasl_names_a_damaged_file(msasl, text):
    write(msasl / "MS-ASL" / "MSASL_val.json", text)
    with pytest.raises(InputError, match=r"MSASL_val\.json is not one of.*download msasl"):
        load_manifest("msasl100", msasl)


def test_semlex_keeps_each_asl_lex_label_of_a_video_once(tmp_path):
    write(
        tmp_path / "semlex_metadata.csv",
        ",video_id,signer_id,duration,split,label_type,label,Handshape",
        *("0,aa,1,900,train,asllex,eat_1,o", "1,aa,1,900,train,asllex,eat_1,o"),
        *("2,aa,1,900,train,asllex,food,o", "3,bb,2,900,val,freetext,,", "4,cc,2,900,val,asllex,food,"),
        *("5,dd,3,900,test,asllex,eat_1,o", "6,ee,3,900,test,asllex,food,o"),
    )
    for name in ("train/aa", "val/bb", "val/cc", "test/dd"):
        points(tmp_path / f"{name}.npy", 553)
    manifest = load_manifest("semlex", tmp_path)
    assert list(facts(manifest)) == ["test/eat_1/dd", "train/eat_1/aa", "train/food/aa", "val/food/cc"]
    assert (manifest.coverage("test"), manifest.samples[0].seconds) == ((2, 1, 1), pytest.approx(6 / 30))


def test_bukva_cuts_originals_only_and_puts_yo_first(video, shown, tmp_path):
    rows = (("a", "Я", "True"), ("b", "Е\N{COMBINING DIAERESIS}", "True"), ("c", "А", "False"))
    write(
        tmp_path / "annotations.tsv",
        "attachment_id\tuser_id\ttext\tbegin\tend\theight\twidth\ttrain\tlength",
        *(f"{name}\tu{name}\t{text}\t10\t18\t1920\t1080\t{train}\t30" for name, text, train in rows),
    )
    for name in "abc":
        video(tmp_path / "original" / f"{name}.mp4", frames=30, fps=30)
    video(tmp_path / "trimmed" / "a.mp4", frames=20, fps=30)
    manifest = load_manifest("bukva", tmp_path)
    assert manifest.classes == ("Ё", "А", "Я")
    assert {s.id: shown(s) for s in manifest.samples} == {"a": (0, 20), "b": (10, 8), "c": (10, 8)}
    assert facts(manifest)["c"] == ("А", "uc", "test")


def test_google_islr_tests_every_signer_once_and_never_on_a_training_signer(tmp_path):
    clips = [(signer, 10 * signer + n, sign) for signer in range(6) for n, sign in enumerate(["after", "TV"])]
    rows = (f"train_landmark_files/{signer}/{n}.parquet,{signer},{n},{sign}" for signer, n, sign in clips)
    write(tmp_path / "train.csv", "path,participant_id,sequence_id,sign", *rows)
    for _, number, _ in clips:
        points(tmp_path / "points" / f"{number}.npz")
    folds = [load_manifest("google_islr", tmp_path, fold=fold) for fold in range(5)]
    assert folds[0].classes == ("TV", "after")
    assert sorted(int(s.id) for fold in folds for s in fold.split("test")) == [n for _, n, _ in clips]
    assert all(len({(s.signer, s.split) for s in fold.samples}) == 6 for fold in folds)


def test_phoenix_finds_the_frames_and_keeps_the_glosses_as_written(tmp_path):
    folder = tmp_path / "PHOENIX-2014-T-release-v3" / "PHOENIX-2014-T"
    for number, split in enumerate(("train", "dev", "test")):
        name = f"01April_2010_Thursday_heute-{number}"
        write(
            folder / "annotations" / "manual" / f"PHOENIX-2014-T.{split}.corpus.csv",
            "name|video|start|end|speaker|orth|translation",
            f"{name}|{name}/1/*.png|-1|-1|Signer04|cl-KOMMEN neg-HABEN S+H|es wird kühl",
        )
        frames = folder / "features" / "fullFrame-210x260px" / split / name
        frames.mkdir(parents=True)
        for frame in range(5):
            Image.new("RGB", (16, 20), (50 * number, frame, 0)).save(frames / f"images{frame + 1:04}.png")
    glosses, sentences = (load_manifest("phoenix2014t", tmp_path, target=t) for t in ("glosses", "sentence"))
    assert list(facts(glosses).values()) == [
        ("cl-KOMMEN neg-HABEN S+H", "Signer04", split) for split in SPLITS
    ]
    assert {(s.label, round(s.seconds, 3)) for s in sentences.samples} == {("es wird kühl", 0.2)}


def test_every_published_dataset_has_bibtex():
    for name, spec in all_specs():
        assert bool(spec.bibtex) == bool(spec.citation), name
        assert spec.bibtex.count("{") == spec.bibtex.count("}"), name
