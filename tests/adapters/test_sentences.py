import numpy as np
import pytest

from slr_bench import load_manifest
from slr_bench.adapters import synthetic_sentences
from slr_bench.errors import InputError
from slr_bench.pose.keypoints import LEFT_HAND, RIGHT_HAND, SHOULDERS, WRISTS
from slr_bench.pose.readers import read_keypoints


def load(folder, lines, **options):
    (folder / "clips.csv").write_text("\n".join(lines))
    return load_manifest("csv", folder / "clips.csv", **{"require_videos": False, **options})


def listed(manifest):
    return [*manifest.samples, *(absent.sample for absent in manifest.absent)]


def test_a_table_gives_each_target_and_reports_empty_cells(tmp_path, video):
    video(tmp_path / "a.mp4", 50)
    lines = [
        "path,start,end,sentence,glosses,split",
        'a.mp4,0,0.5,"The  dogs, again.",dog again++,train',
        "a.mp4,1,,Hello.,,test",
    ]
    targets = (None, "glosses", "pseudo_glosses")
    sentences, glosses, pseudo = (load(tmp_path, lines, target=target) for target in targets)
    assert [(s.label, s.seconds) for s in sentences.samples] == [("The dogs, again.", 0.5), ("Hello.", 1)]
    assert (sentences.target, sentences.classes, sentences.total_classes) == ("sentence", (), None)
    assert [s.label for s in glosses.samples] == ["DOG AGAIN"]
    assert [(a.sample.id, a.reason) for a in glosses.absent] == [("a.mp4#1.0-", "it has no glosses")]
    assert (pseudo.target, [s.label for s in pseudo.samples]) == ("pseudo_glosses", ["DOG AGAIN", "HELLO"])


def test_a_target_that_the_table_lacks_is_refused(tmp_path):
    assert load(tmp_path, ["path,glosses", "a.mp4,X Y"]).target == "glosses"
    with pytest.raises(InputError, match="glosses and no sentences"):
        load(tmp_path, ["path,glosses", "a.mp4,X Y"], target="sentence")
    with pytest.raises(InputError, match="holds isolated signs"):
        load(tmp_path, ["path,label", "a.mp4,x"], target="glosses")


def test_a_table_without_texts_takes_glosses_from_another(tmp_path):
    (tmp_path / "glosses.tsv").write_text("id\tgloss\nv/a.mp4\thi me\n")
    manifest = load(tmp_path, ["path,signer", "v/a.mp4,ann"], glosses=tmp_path / "glosses.tsv")
    assert (manifest.target, listed(manifest)[0].label) == ("glosses", "HI ME")


def test_a_column_of_sentences_changes_nothing_for_isolated_signs(tmp_path):
    rows = [f"{n % 30}.mp4,{n % 3}" for n in range(32)]
    plain = load(tmp_path, ["path,label", *rows])
    noted = load(tmp_path, ["path,label,sentence", *(f"{row},note {n}" for n, row in enumerate(rows))])
    assert noted == plain


def test_val_is_a_tenth_of_the_source_videos_for_every_target(tmp_path):
    rows = [f"{v}_{n}.mp4,v{v},s{v % 4},say {n},G{v},train" for v in range(40) for n in range(1 + v % 5)]
    lines = ["path,recording,signer,sentence,glosses,split", *rows, "t.mp4,,s9,say,G,test"]
    by_sentence, by_gloss = (listed(load(tmp_path, lines, target=t)) for t in ("sentence", "glosses"))
    assert [s.split for s in by_sentence] == [s.split for s in by_gloss]
    train, val = ({s.recording for s in by_sentence if s.split == split} for split in ("train", "val"))
    assert (len(train), len(val), train & val) == (36, 4, set())


@pytest.mark.parametrize("seed", range(5))
def test_a_recording_and_a_file_each_stay_in_one_split(tmp_path, seed):
    # Each file has two spans, and only the first names the recording that it shares with another file.
    rows = [f"{n}.mp4,x,{start},{'' if start else f'r{n // 2}'}" for n in range(40) for start in (0, 1)]
    samples = listed(load(tmp_path, ["path,label,start,recording,end", *rows], split_seed=seed))
    assert len({(int(s.path.stem) // 2, s.split) for s in samples}) == 20
    assert {s.split for s in samples} == {"train", "val", "test"}


def test_every_fold_states_the_same_rate(tmp_path, video):
    rates = [10, 20, 30]
    lines = [f"{video(tmp_path / f'{fps}.mp4', 6, fps).name},x,s{fps}" for fps in rates]
    folds = [load(tmp_path, ["path,label,signer", *lines], protocol="signer_folds", fold=k) for k in range(3)]
    assert [manifest.fps for manifest in folds] == [20, 20, 20]


def test_synthetic_sentences_and_their_signers_are_unseen_in_test():
    english, glosses = (load_manifest("synthetic_sentences", target=t) for t in (None, "glosses"))
    assert english.synthetic
    assert [len(english.split(split)) for split in ("train", "val", "test")] == [800, 100, 150]
    assert len({s.label for s in english.samples}) == len({s.label for s in glosses.samples}) == 1_050
    assert not {s.signer for s in english.split("test")} & {s.signer for s in english.split("train")}
    assert {len(s.label.split()) for s in glosses.samples} == {3, 4, 5, 6}
    assert min(len(s.label.split()) for s in english.samples) == 5
    assert len({token for s in glosses.split("train") for token in s.label.split()}) == 20
    sentence = synthetic_sentences.Sentence("yesterday", "book", "", "teacher", "buy", "not")
    assert sentence.glosses == "YESTERDAY BOOK TEACHER BUY NOT".split()
    assert sentence.english == "the teacher did not buy the book yesterday"

    points = read_keypoints(english.samples[0].path).points
    assert np.flatnonzero(np.isfinite(points).all((0, 2))).tolist() == [0, *range(9, 17), *range(33, 75)]
    left, right = points[:, SHOULDERS, 0].mean(0)
    assert left > right  # facing the camera
    assert np.abs(points[:, WRISTS] - points[:, [LEFT_HAND.start, RIGHT_HAND.start]]).max() < 0.03


def test_a_synthetic_sign_is_nearest_to_the_same_sign_of_another_signer():
    rng = np.random.default_rng(1)

    def signs():
        signer = synthetic_sentences.Signer.random(rng)
        for gloss in synthetic_sentences.SIGNS:
            points = synthetic_sentences.perform([gloss], signer, rng).points[..., :2]
            points = points[np.linspace(0.3 * len(points), 0.7 * len(points), 5).astype(int), 33:]
            yield ((points - (signer.centre.real, signer.centre.imag)) / signer.size).ravel()

    one, other = np.array(list(signs())), np.array(list(signs()))
    assert np.linalg.norm(one[:, None] - other, axis=-1).argmin(1).tolist() == list(range(20))
