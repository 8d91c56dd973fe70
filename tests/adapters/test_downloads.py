"""Every request goes to a server that the test starts on the loopback address."""

import io
import json
import random
import stat
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from filelock import FileLock

from slr_bench import downloads
from slr_bench.adapters import downloading
from slr_bench.adapters.downloading import download_dataset
from slr_bench.errors import InputError

VIDEO = random.Random(0).randbytes(400_000)
PAGE = b"\n<!DOCTYPE html><title>Quota exceeded</title>"


def archive(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return buffer.getvalue()


ARCHIVE = archive({"annotations.csv": b"table", "train/": b"", "train/a.mp4": VIDEO})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.asked.append(asked)
        status = server.statuses.pop(0) if server.statuses else 200
        start = asked if server.ranges and self.headers.get("If-Range", server.tag) == server.tag else 0
        size = len(server.body)
        if status != 200:
            return self.send_error(status)
        self.send_response(416 if start >= size else 206 if start else 200)
        if start:
            self.send_header(
                "Content-Range", f"bytes {f'{start}-{size - 1}' if start < size else '*'}/{size}"
            )
        self.send_header("Content-Length", str(max(size - start, 0)))
        self.send_header("Content-Type", server.kind)
        self.send_header("ETag", server.tag)
        self.end_headers()
        self.wfile.write(server.body[start:][: server.cuts.pop(0) if server.cuts else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/file"
        monkeypatch.setattr(
            downloading, "fetch_file", lambda _, *rest, **more: downloads.fetch_file(url, *rest, **more)
        )
        vars(server).update(body=ARCHIVE, kind="application/zip", tag='"1"', ranges=True)
        vars(server).update(asked=[], cuts=[], statuses=[])
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def visible(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("[!.]*") if p.is_file())


def test_download_shows_the_licence_unpacks_and_is_not_repeated(server, tmp_path, capsys):
    for _ in range(2):
        download_dataset("slovo", tmp_path / "новая папка")
    assert visible(tmp_path / "новая папка") == ["annotations.csv", "slovo.zip", "train/a.mp4"]
    assert server.asked == [0]
    assert "CC BY-SA 4.0" in capsys.readouterr().err


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_connection_resumes(server, tmp_path, ranges):
    server.cuts, server.statuses, server.ranges = [140_000, 140_000], [503], ranges
    download_dataset("lsa64", tmp_path)
    assert (tmp_path / "train/a.mp4").read_bytes() == VIDEO
    assert 0 < server.asked[2] <= 140_000
    assert (server.asked[3] > server.asked[2]) == ranges


@pytest.mark.parametrize("changed", [False, True])
def test_a_later_call_resumes_unless_the_file_has_changed(server, tmp_path, changed):
    server.cuts = [140_000] + [0] * downloads.TRIES
    with pytest.raises(InputError, match="Run the command again to go on from"):
        download_dataset("slovo", tmp_path)
    assert not (tmp_path / "slovo.zip").exists()
    if changed:
        server.body, server.tag = archive({"train/a.mp4": VIDEO[::-1]}), '"2"'
    download_dataset("slovo", tmp_path)
    assert server.asked[-1] > 0
    assert (tmp_path / "slovo.zip").read_bytes() == server.body


@pytest.mark.parametrize("part", [ARCHIVE, ARCHIVE * 2], ids=["whole", "too long"])
def test_a_part_that_lacks_nothing(server, tmp_path, part):
    (tmp_path / "slovo.zip.part").write_bytes(part)
    download_dataset("slovo", tmp_path)
    assert (tmp_path / "slovo.zip").read_bytes() == ARCHIVE


@pytest.mark.parametrize("name", ["lsa64", "wlasl"])
@pytest.mark.parametrize("kind", ["text/html; charset=utf-8", "application/octet-stream"])
def test_a_web_page_is_not_kept_as_the_file(server, tmp_path, name, kind):
    server.body, server.kind = PAGE, kind
    with pytest.raises(InputError, match=r"web page.*fetch it in a browser"):
        download_dataset(name, tmp_path)
    assert visible(tmp_path) == []


def test_a_dead_address_is_not_tried_again_and_a_file_fetched_by_hand_is_used(server, tmp_path):
    server.statuses = [404]
    with pytest.raises(InputError, match=r"HTTP 404.*save it as .*lsa64_cut\.zip"):
        download_dataset("lsa64", tmp_path)
    (tmp_path / "lsa64_cut.zip").write_bytes(ARCHIVE)
    download_dataset("lsa64", tmp_path)
    assert (server.asked, (tmp_path / "train/a.mp4").read_bytes()) == ([0], VIDEO)


def test_a_damaged_member_is_not_unpacked(server, tmp_path):
    server.body = ARCHIVE.replace(VIDEO[1000:1010], bytes(10))
    with pytest.raises(InputError, match=r"damaged \(Bad CRC"):
        download_dataset("slovo", tmp_path)
    assert list((tmp_path / "train").iterdir()) == []


@pytest.mark.parametrize(
    "name", ["../out.mp4", "a/../../out.mp4", "..\\out.mp4", "C:out.mp4", "{}/out.mp4", "link"]
)
def test_nothing_is_unpacked_outside_the_folder(server, tmp_path, name):
    member = zipfile.ZipInfo(name.format(tmp_path))
    member.external_attr = (stat.S_IFLNK if name == "link" else stat.S_IFREG) << 16
    server.body = archive({"good.mp4": b"x", member: b".."})
    with pytest.raises(InputError, match="Nothing was unpacked"):
        download_dataset("slovo", tmp_path / "to")
    assert visible(tmp_path) == ["to/slovo.zip"]


def test_an_archive_that_expands_too_far_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "SMALL_BYTES", 1000)
    server.body = archive({"zeros": bytes(10**6)}, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="times its size"):
        download_dataset("slovo", tmp_path)


def test_a_users_file_is_never_replaced(server, tmp_path):
    (tmp_path / "annotations.csv").write_text("my own edits")
    with pytest.raises(InputError, match=r"left as they are, such as 'annotations\.csv'"):
        download_dataset("slovo", tmp_path)
    assert (tmp_path / "annotations.csv").read_text() == "my own edits"


def test_wlasl_gives_annotations_and_says_how_to_get_the_videos(server, tmp_path, capsys):
    whole = json.dumps([{"gloss": "book", "instances": [{"video_id": "00335"}]}]).encode()
    server.body = whole[:-5]
    with pytest.raises(InputError, match="not a whole WLASL annotation file"):
        download_dataset("wlasl", tmp_path)
    server.body = whole
    download_dataset("wlasl2000", tmp_path)
    assert visible(tmp_path) == ["WLASL_v0.3.json"]
    assert "must be fetched by hand" in capsys.readouterr().err


def test_bad_requests_are_refused_before_any_transfer(server, tmp_path):
    with pytest.raises(InputError, match="Choose from: slovo"):
        download_dataset("slov", tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="choose another --to"):
        download_dataset("slovo", tmp_path / "file")
    with FileLock(tmp_path / ".slovo.zip.lock"), pytest.raises(InputError, match="Another download"):
        download_dataset("slovo", tmp_path)
    assert server.asked == []


def tarball(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as file:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            file.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def test_a_tar_archive_is_checked_and_unpacked_without_replacing_anything(server, tmp_path):
    whole = tarball({"release/a.csv": b"table", "release/b/1.png": VIDEO})
    server.body = whole[:-4]
    with pytest.raises(InputError, match=r"not a whole \.tar\.gz"):
        download_dataset("phoenix2014t", tmp_path)
    server.body = whole
    download_dataset("phoenix2014t", tmp_path)
    assert (tmp_path / "release/b/1.png").read_bytes() == VIDEO
    (tmp_path / "release/a.csv").write_text("my own")
    with pytest.raises(InputError, match="differs from the archive's"):
        download_dataset("phoenix2014t", tmp_path)
    assert (tmp_path / "release/a.csv").read_text() == "my own"


def test_a_tar_archive_writes_nothing_outside_the_folder(server, tmp_path):
    server.body = tarball({"../outside": b"x"})
    with pytest.raises(InputError, match="outside the folder"):
        download_dataset("phoenix2014t", tmp_path / "to")
    assert visible(tmp_path) == ["to/phoenix-2014-T.v3.tar.gz"]


def test_a_download_of_many_files_fetches_each_and_goes_on_where_it_stopped(server, tmp_path):
    server.body = b"Animals/4. Bird/MVI_2988.MOV\n"
    download_dataset("include_lists", tmp_path)
    assert len(visible(tmp_path)) == len(server.asked) == 6
    server.body = archive({"Animals/4. Bird/MVI_2988.MOV": b"video"})
    download_dataset("include50", tmp_path)
    assert len(server.asked) == 6 + 44
    assert {"Adjectives_8of8.zip", "Animals/4. Bird/MVI_2988.MOV"} < set(visible(tmp_path))


@pytest.mark.parametrize("name", ["autsl", "semlex", "google_islr"])
def test_data_behind_a_form_or_a_key_is_not_fetched_but_pointed_to(name, server, tmp_path):
    with pytest.raises(InputError, match=f"https://.*inspect dataset={name} dataset.root={tmp_path}"):
        download_dataset(name, tmp_path)
    assert not server.asked
