import json
import shutil

import pytest

from slr_bench.errors import InputError
from slr_bench.reports import write_report
from slr_bench.reports.runs import check_run, load_runs
from slr_bench.results.record import FORMAT_VERSION


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def drop_last_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


DAMAGE = {
    "result.json is damaged": lambda run: drop_last_line(run / "result.json"),
    "status": lambda run: edit(run / "result.json", b'"finished"', b'"done"'),
    "Upgrade slr-bench": lambda run: edit(
        run / "result.json", b'"format_version": %d' % FORMAT_VERSION, b'"format_version": 99'
    ),
    "predictions.csv is missing": lambda run: (run / "predictions.csv").unlink(),
    "257 test rows": lambda run: drop_last_line(run / "predictions.csv"),
    "twice": lambda run: edit(run / "predictions.csv", b"00001,test", b"00002,test"),
    "contradict": lambda run: edit(run / "predictions.csv", b"sign 0,sign 0,1", b"sign 0,sign 1,1"),
    "top-1 is not": lambda run: edit(run / "predictions.csv", b"sign 0,sign 0,1", b"sign 0,sign 1,2"),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_run_is_named_and_left_out(runs, cause):
    runs.add(range(100), model="sound")
    damaged = runs.add(range(200))
    check_run(damaged)
    DAMAGE[cause](damaged)
    with pytest.raises(InputError, match=cause):
        check_run(damaged)
    board = runs.board()
    (left_out,) = board.unranked
    assert [row.model for row in board.tables[0].rows] == ["sound"]
    assert left_out.name == damaged.name
    assert cause in left_out.cause
    assert str(runs.folder) not in left_out.cause


def test_nothing_to_report_is_an_error(runs, tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        load_runs([runs.folder])
    with pytest.raises(InputError, match=r"No result\.json under"):
        load_runs([tmp_path])
    DAMAGE["Upgrade slr-bench"](runs.add(range(9)))
    with pytest.raises(InputError, match="Upgrade slr-bench"):
        load_runs([runs.folder])


def test_runs_are_found_at_any_depth_and_count_once(runs):
    run = runs.add(range(100))
    shutil.copytree(run, runs.folder / "other machine" / "copy")
    (runs.folder / "loop").symlink_to(runs.folder)
    (runs.folder / "a" / "b").mkdir(parents=True)
    runs.add(range(50), model="deep").rename(runs.folder / "a" / "b" / "deep")
    runs.add(range(9), model="hidden").rename(runs.folder / ".hidden")
    found = load_runs([run, runs.folder])
    assert [run.settings["model.name"] for run in found.runs] == ["net", "deep"]
    assert not found.left_out


def test_a_repeat_with_other_predictions_is_named(runs):
    runs.add(range(100))
    runs.add(range(200))
    board = runs.board()
    assert [len(row.runs) for row in board.tables[0].rows] == [1]
    assert "other predictions" in board.unranked[0].cause


def test_unfinished_runs_are_listed_and_never_ranked(runs, tmp_path, capsys):
    for status in ("failed", "running", "stopped"):
        runs.add(
            range(258), model=status, status=status, error="out of memory" if status == "failed" else None
        )
    page = write_report([runs.folder], tmp_path / "report")
    document = json.loads(page.with_suffix(".json").read_bytes())
    assert document["tables"] == []
    assert [run["status"] for run in document["unranked"]] == ["failed", "running", "stopped"]
    assert "(failed): out of memory" in capsys.readouterr().out


def test_an_output_that_is_a_file(runs):
    run = runs.add(range(9))
    with pytest.raises(InputError, match="Cannot write the report"):
        write_report([run], run / "result.json")
