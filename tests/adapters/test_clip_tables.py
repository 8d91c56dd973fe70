import shutil
import zipfile

import pytest

from slr_bench import evaluate
from slr_bench.adapters import load_manifest
from slr_bench.errors import InputError
from slr_bench.results.record import read_record

CLEAN = "path,label,signer,split,start,end\na.mp4,x,1,train,0.1,0.3\nb.mp4,7,2,test,61.5,62\n"
ROWS = CLEAN.partition("\n")[2]


@pytest.fixture
def save(tmp_path):
    def write(text, name="clips.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


def listed(table, **options):
    return load_manifest("csv", table, require_videos=False, **options).listed


def together(offers):
    return {"columns": {ours: name for offer in offers for ours, name in offer["columns"].items()}}


@pytest.mark.parametrize("name", ["participant.csv", "sign.csv"])
def test_a_listed_split_and_signers_under_common_names(inputs, name):
    manifest = load_manifest("csv", inputs / "table_column_names" / name)
    assert (manifest.protocol, manifest.classes) == ("official", ("a", "b"))
    assert [sample.signer for sample in manifest.split("test")] == ["P3", "P3"]


def test_spans_under_common_names(inputs):
    manifest = load_manifest("csv", inputs / "table_column_names/times.csv")
    assert [sample.seconds for sample in manifest.samples] == [1] * 8
    assert not any("repeat" in note for note in manifest.notes)


@pytest.mark.parametrize(
    "text",
    [
        "Video\n\nFile name,Gloss,Signer ID,Subset,Start time (s),End time (s)\n" + ROWS,
        "video,sign,user_id,split,start,duration\na.mp4,x,1,train,0.1,0.2\nb.mp4,7,2,test,61.5,0.5\n",
        "path,label,signer,split,start_ms,end_ms\na.mp4,x,1,train,100,300\nb.mp4,7,2,test,61500,62000\n",
        CLEAN.replace("\n", ",speaker,duration,word\n", 1).replace("0.3\n", "0.3,Ann,9,y\n"),
        CLEAN.replace(",", " "),
    ],
)
def test_common_names_give_what_ours_give(save, text):
    assert listed(save(text)) == listed(save(CLEAN))


def test_a_length_alone_is_no_span(save):
    assert [s.id for s in listed(save("path,label,duration,frames\na.mp4,x,2.5,60\n"))] == ["a.mp4"]


def test_columns_that_look_important_stop_the_load_until_they_are_settled(save, advice):
    clean, table = listed(save(CLEAN)), save("path,label,actor,grupo,onset,offset\n" + ROWS)
    _, offers = advice("csv", table)
    assert listed(table, **together(offers[::2])) == clean
    ignored = listed(table, **together(offers[1::2]))
    assert {(s.signer, s.listed_split, s.end_seconds) for s in ignored} == {(None, None, None)}


@pytest.mark.parametrize(
    ("text", "cause", "ids"),
    [
        ("path,label,start\na.mp4,x,1\n", "half a span", ["a.mp4#1.0-"]),
        ("path,label,end_time\na.mp4,x,1\n", "half a span", ["a.mp4#0.0-1.0"]),
        ("path,label,start_frame,end_frame\na.mp4,x,1,9\n", "in seconds", ["a.mp4"]),
        ("path,label,fold\na.mp4,x,1\n", "looks like the split", ["a.mp4"]),
        ("path,label,subset\na.mp4,x,asl100\n", "yet holds 'asl100'", ["a.mp4"]),
        ("archivo,label\na.mp4,x\n", "no header with a column for the path", ["a.mp4"]),
        ("video,file,label\n7,a.mp4,x\n", "several columns", ["a.mp4"]),
        ("path,label,take\na.mp4,x,1\na.mp4,x,2\n", "only in take", ["a.mp4"]),
    ],
)
def test_following_the_advice_loads_the_table(save, advice, text, cause, ids):
    message, offers = advice("csv", save(text))
    assert cause in message
    assert [sample.id for sample in listed(save(text), **together(offers))] == ids


def test_rows_that_differ_in_unknown_times_are_no_repeats(save, advice):
    table = save("path,label,von,bis\na.mp4,x,0,1\na.mp4,x,2,3\n")
    offers = advice("csv", table)[1]
    assert [s.id for s in listed(table, **together(offers[:2]))] == ["a.mp4#0.0-1.0", "a.mp4#2.0-3.0"]
    notes = load_manifest("csv", table, require_videos=False, **offers[2]).notes
    assert "with another von, bis" in notes[0]


def test_frame_numbers_beside_seconds_are_not_taken_for_seconds(save, advice):
    table = save("path,label,start,end,start_time,end_time\na.mp4,x,25,50,1,2\n")
    start = advice("csv", table)[1][1]
    end = advice("csv", table, **start)[1][1]
    assert [sample.id for sample in listed(table, **together([start, end]))] == ["a.mp4#1.0-2.0"]


def test_a_mapping_that_does_not_fit(save, advice):
    message, offers = advice("csv", save(CLEAN), columns={"label": "seña"})
    assert "no column 'seña'" in message
    assert listed(save(CLEAN), **offers[0]) == listed(save(CLEAN))
    assert "no dataset.columns.sign" in advice("csv", save(CLEAN), columns={"sign": "label"})[0]


def test_evaluate_takes_a_table_with_other_names(tiny_run, own_table, tmp_path):
    own_table.write_text(own_table.read_text().replace("path,label", "ruta,label"))
    place = [f"dataset.root={own_table}", f"output={tmp_path / 'again'}"]
    record = read_record(evaluate(tiny_run, *place, "dataset.columns.path=ruta")[0].folder)
    assert record.data.fingerprint == read_record(tiny_run).data.fingerprint
    assert record.config["dataset"]["columns"] == {"path": "ruta"}


@pytest.mark.parametrize("name", ["train_list.txt", "with_header.txt"])
def test_a_list_file(inputs, name):
    manifest = load_manifest("csv", inputs / "list_file" / name)
    assert {s.id: s.label for s in manifest.samples} == {f"videos/{i}.mp4": str(i % 2) for i in range(6)}


def test_list_files_for_each_split(save, tmp_path):
    save("frames/a 120 4\nmy clip.mp4 3\n", "my_train_list.txt")
    save("b.mp4\tthank you\n", "my_test_list.txt")
    save("hello\n", "label_map.txt")
    assert {(s.id, s.label, s.listed_split) for s in listed(tmp_path)} == {
        ("my clip.mp4", "3", "train"),
        ("frames/a", "4", "train"),
        ("b.mp4", "thank you", "test"),
    }
    for text in ("a.mp4 1 2\n", "a.mp4,x,train\n", "a.mp4 1\nb.mp4\n"):
        with pytest.raises(InputError, match="not a path and one label"):
            listed(save(text))


@pytest.mark.parametrize("name", ["with_header.csv", "labels.csv"])
def test_ids_in_place_of_paths_get_the_setting_that_finds_their_files(inputs, advice, name):
    message, offers = advice("csv", inputs / "autsl_ids" / name)
    assert "signer0_sample0_color.mp4 lies there" in message
    manifest = load_manifest("csv", inputs / "autsl_ids" / name, **offers[0])
    assert sorted(s.id for s in manifest.samples) == [f"signer0_sample{i}_color.mp4" for i in range(6)]


def test_a_list_apart_from_its_videos(inputs, advice, tmp_path):
    shutil.copytree(inputs / "list_file/videos", tmp_path / "data/videos")
    (tmp_path / "lists").mkdir()
    table = shutil.copy(inputs / "list_file/train_list.txt", tmp_path / "lists")
    assert len(load_manifest("csv", table, **advice("csv", table)[1][0]).samples) == 6


def test_a_published_table_names_its_dataset(inputs, advice, tmp_path):
    assert "dataset=phoenix2014t" in advice("csv", inputs / "phoenix_table/corpus.csv")[0]
    text = (inputs / "phoenix_table/corpus.csv").read_text().replace("c1", "01April_2010_Thursday_heute-1")
    (tmp_path / "PHOENIX-2014-T.test.corpus.csv").write_text(text)
    assert "dataset=phoenix2014t" in advice("csv", tmp_path)[0]
    (sample,) = load_manifest("phoenix2014t", tmp_path, target="glosses", require_videos=False).listed
    assert sample.label == "HEUTE SONNE"


def workbook(path, **sheets):
    """The least that a spreadsheet program opens."""

    def cell(value):
        if value is None:
            return '<c t="e"><v>#DIV/0!</v></c>'
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as book:
        names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>')
        links = "".join(
            f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        top = f'<Relationship Id="a" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{top}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
    return path


def test_a_sheet_gives_what_its_csv_gives(save, tmp_path):
    rows = [["My clips"], CLEAN.split()[0].split(","), ["a.mp4", "x", 1, "train", 0.1, 0.1 + 0.2], []]
    rows.append(["b.mp4", 7, 2, "test", 61.5, 62])
    assert listed(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], clips=rows)) == listed(save(CLEAN))
    with pytest.raises(InputError, match="line 6: start is '#DIV/0!'"):
        listed(workbook(tmp_path / "a.xlsx", clips=[*rows, ["c.mp4", "x", 1, "val", None, 3]]))
    with pytest.raises(InputError, match="each of the sheets 'old', 'new'"):
        listed(workbook(tmp_path / "b.xlsx", old=rows, new=rows))
    with pytest.raises(InputError, match="not a readable workbook"):
        listed(save(CLEAN, "c.xlsx"))
