import pytest
from pympi.Elan import Eaf

from slr_bench.adapters import load_manifest


def glosses(folder, **options):
    options = {"glosses": folder, "target": "glosses", "require_videos": False, **options}
    manifest = load_manifest("csv", folder / "clips.csv", **options)
    return [sample.label for sample in sorted(manifest.listed, key=lambda sample: sample.id)]


def write(path, media, **tiers):
    """`media` is relative path -> offset. A tier's annotations last 900 ms, from each whole second."""
    document = Eaf()
    for name, origin in media.items():
        document.add_linked_file(f"file:///D:/{name}", f"./{name}", "video/mp4", origin)
    for name, texts in tiers.items():
        document.add_tier(name)
        for second, text in enumerate(texts):
            document.add_annotation(name, 1000 * second, 1000 * second + 900, text)
    path.parent.mkdir(exist_ok=True)
    document.to_file(str(path))


def table(folder, *rows):
    (folder / "clips.csv").write_text("\n".join(["path,start,end,signer", *rows]), encoding="utf-8")


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("elan_time_origin", ["", "ONE", "TWO", "THREE"]),
        ("elan_named_by_id", ["ONE", "TWO", "THREE", ""]),
        ("elan_spaces", ["THANK-YOU", "BEGIN-START", "ONE", ""]),
    ],
)
def test_a_corpus_as_it_lies(inputs, folder, expected):
    assert glosses(inputs / folder, require_videos=True) == expected


def test_a_setting_picks_a_hand_or_merges_both(inputs, advice):
    folder = inputs / "elan_two_hands"
    _, offers = advice("csv", folder / "clips.csv", glosses=folder)
    assert offers == [{"tiers": "GlossR S1"}, {"tiers": "GlossR S1,GlossL S1"}]
    for offer in (*offers, {"tiers": "gloss*"}):
        assert glosses(folder, **offer) == ["ONE", "TWO", "THREE", ""]
    assert glosses(folder, tiers="GlossL S1") == ["ONE", "", "", ""]
    message, offers = advice("csv", folder / "clips.csv", glosses=folder, tiers="GlossR S1,GlosL S1")
    assert "has the tier 'GlosL S1'" in message
    assert glosses(folder, **offers[0])[1] == "TWO"


def test_each_camera_has_its_offset_and_each_signer_their_tiers(tmp_path):
    tiers = {"R S1": ["A", "A", "B"], "L S1": ["A", "", "C"], "R S2": ["X", "Y", "Z"]}
    write(tmp_path / "7.eaf", {"cam%20a.mov": 0, "é.mp4": 2000}, **tiers)
    table(tmp_path, "cam a.mp4,0,4,S1", "é.mp4,0,4,S2")
    assert glosses(tmp_path, tiers="? {signer}") == ["A A B C", "X Y"]


def test_namesakes_are_told_apart_by_their_folders(tmp_path, advice):
    for name in "ab":
        write(tmp_path / name / "notes.eaf", {"cam.mp4": 0}, gloss=[name])
    table(tmp_path, "a/cam.mp4,0,1,", "b/cam.mp4,0,1,")
    assert glosses(tmp_path) == ["A", "B"]
    (tmp_path / "b/notes.eaf").rename(tmp_path / "notes.eaf")
    assert "may belong to" in advice("csv", tmp_path / "clips.csv", glosses=tmp_path)[0]
    (tmp_path / "notes.eaf").rename(tmp_path / "b/cam.eaf")
    assert glosses(tmp_path) == ["A", "B"]


def test_a_name_and_a_link_that_disagree_are_refused(tmp_path, advice):
    write(tmp_path / "1.eaf", {"2.mp4": 0}, gloss=["A"])
    table(tmp_path, "1.mp4,0,1,", "2.mp4,0,1,")
    assert "is linked to 2.mp4" in advice("csv", tmp_path / "clips.csv", glosses=tmp_path)[0]
    (tmp_path / "1.eaf").rename(tmp_path / "x.eaf")
    assert glosses(tmp_path) == ["", "A"]


def test_annotations_of_whole_sentences_keep_their_glosses(tmp_path):
    write(tmp_path / "a.eaf", {}, gloss=["ME GO HOME", "YOU LIKE TEA", "THANK YOU"])
    table(tmp_path, "a.mp4,0,1,", "a.mp4,2,3,")
    assert glosses(tmp_path) == ["ME GO HOME", "THANK YOU"]
