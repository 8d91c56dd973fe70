import json
import tarfile
from pathlib import Path

import pytest

from slr_bench.cli import run


@pytest.mark.parametrize(
    ("command", "model"),
    [("predict", "resnet3d_mini"), ("predict", "pose_conv-ctc"), ("serve", "resnet3d_mini")],
)
def test_a_strangers_code_is_imported_only_with_the_flag(command, model, tmp_path, monkeypatch, capsys):
    with tarfile.open(Path(__file__).parents[1] / "released" / "0.2.1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (card,) = tmp_path.glob(f"runs/csv-{model}-*/model.json")
    card.write_text(
        json.dumps(json.loads(card.read_bytes()) | {"name": "custom", "net": {"_target_": "stranger.Net"}})
    )
    (tmp_path / "stranger.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    words = [command, str(card.parent), "a.mp4" if command == "predict" else "--port=0"]
    assert run(words) == 2
    assert "--trust-code" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="imported"):
        run([*words, "--trust-code"])
