"""What differs on Windows, as far as another system can stand in."""

import io
import mimetypes
import ntpath
import os
import sys
from unittest.mock import MagicMock
from xml.etree import ElementTree

import pytest
import torch

from slr_bench.cli import run
from slr_bench.console import never_fail_to_print
from slr_bench.models.weights.checkpoints import read_checkpoint
from slr_bench.streaming.captions import write_elan
from slr_bench.training.tracking import _has_key


def redirect(monkeypatch):
    monkeypatch.setattr(
        sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True)
    )
    return written


def test_a_commands_redirected_output_is_utf_8(monkeypatch):
    written = redirect(monkeypatch)
    monkeypatch.setattr("slr_bench.cli.runs.runs", lambda _: print("★ жест"))
    assert run(["runs"]) == 0
    assert written.getvalue().decode() == "★ жест\n"


def test_a_scripts_output_keeps_its_encoding_and_escapes_the_rest(monkeypatch):
    written = redirect(monkeypatch)
    never_fail_to_print()
    print("★ año")
    assert written.getvalue() == b"\\u2605 a\xf1o\n"


def test_torchs_own_reader_is_never_given_a_path(tmp_path, monkeypatch):
    def reader(source, real=torch._C.PyTorchFileReader):
        assert hasattr(source, "read"), "on Windows it opens no path beyond ASCII"
        return real(source)

    torch.save({"weight": torch.ones(1)}, tmp_path / "веса.pt")
    monkeypatch.setattr(torch._C, "PyTorchFileReader", reader)
    assert list(read_checkpoint(tmp_path / "веса.pt").tensors) == ["weight"]


@pytest.mark.parametrize("name", [".netrc", "_netrc"])
def test_wandbs_key_is_found_under_either_name(name, tmp_path, monkeypatch):
    for variable in ("NETRC", "WANDB_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert not _has_key()
    (tmp_path / name).write_text("machine api.wandb.ai login user password made-up")
    assert _has_key()


def test_the_pages_scripts_are_served_as_scripts_whatever_the_registry_says(monkeypatch):
    pytest.importorskip("flask")
    from slr_bench.serving import app

    mimetypes.add_type("text/plain", ".js")  # create_app puts it right again
    monkeypatch.setattr(app, "Answers", MagicMock())
    client = app.create_app(MagicMock(), name="", max_upload_mb=1).test_client()
    with client.get("/static/page.js") as reply:
        assert (reply.status_code, reply.mimetype) == (200, "text/javascript")


def test_an_elan_file_links_to_a_video_on_another_drive(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/signs/a.mp4", "C:/notes"))
        write_elan(tmp_path / "a.eaf", [], tmp_path / "a.mp4")
    link = ElementTree.parse(tmp_path / "a.eaf").find("HEADER/MEDIA_DESCRIPTOR").attrib
    assert link == {"MEDIA_URL": (tmp_path / "a.mp4").as_uri(), "MIME_TYPE": "video/mp4"}
