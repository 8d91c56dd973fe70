"""What every cache of clips promises, checked for each of them."""

import resource
import shutil
from contextlib import contextmanager

import numpy as np
import pytest

from slr_bench import InputError
from slr_bench.baseline import tracking
from slr_bench.baseline.options import Glove
from slr_bench.cli import run
from slr_bench.generated import ensure_generated
from slr_bench.manifest import Sample
from slr_bench.pose import extraction
from slr_bench.pose.keypoints import at_rate
from slr_bench.pose.readers import write_npz
from slr_bench.pose.store import KeypointStore
from slr_bench.storage import cache_path, file_digest
from slr_bench.video import probing, reading
from slr_bench.video.cache import FrameStore
from slr_bench.video.pictures import Framing
from slr_bench.video.probing import probe_videos
from slr_bench.video.writing import write_video


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def in_this_process(monkeypatch):
    """Probes without workers. Returns the list of files that were probed."""
    probed = []

    def run_here(function, items, **_):
        probed.extend(items)
        return ((item, function(item)) for item in items)

    monkeypatch.setattr(probing, "run_isolated", run_here)
    return probed


def video(path, frames):
    write_video(path, np.full((frames, 32, 32, 3), 100, np.uint8), fps=25)
    return path


def points(rows):
    return at_rate(np.full((rows, 75, 3), 0.5, np.float32), 25, 1)


def sample_of(path, *, digest=True):
    return Sample(path.stem, path, "a", None, "train", digest=file_digest(path) if digest else "")


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def make_store(kind, monkeypatch):
    """Keypoints come from a stand-in for MediaPipe, with a row for each frame."""
    if kind == "keypoints":
        monkeypatch.setattr(extraction, "extract", lambda path, *_: points(len(reading.read_video(path))))
        return KeypointStore(None)
    if kind == "tracks":
        return tracking.TrackStore(cache_path("tracks"), (Glove(hue=(0, 20), saturation=0.5),) * 2)
    return FrameStore(Framing(16, "pad"), "pyav", 90, cache_path("frames") if kind == "frames" else None)


@pytest.fixture(params=["frames", "keypoints", "tracks"])
def store(request, monkeypatch):
    return make_store(request.param, monkeypatch)


def length(store, sample):
    return len(store.open(sample).times) - (not isinstance(store, tracking.TrackStore))


def test_samples_without_a_digest_get_their_own_clips(store, tmp_path):
    samples = [sample_of(video(tmp_path / f"{frames}.mp4", frames), digest=False) for frames in (3, 4)]
    assert [length(store, sample) for sample in samples] == [3, 4]
    video(samples[0].path, 5)
    assert length(store, samples[0]) == 5


@pytest.mark.parametrize("store", ["frames", "uncached", "keypoints", "tracks"], indirect=True)
def test_a_video_replaced_after_probing_is_never_taken_for_the_old_one(store, tmp_path):
    sample = sample_of(shutil.copy(video(tmp_path / "old.mp4", 3), tmp_path / "a.mp4"))
    video(sample.path, 4)
    with pytest.raises(InputError, match=r"a\.mp4 has changed"):
        store.open(sample)
    assert length(store, sample_of(sample.path)) == 4
    assert length(store, sample_of(tmp_path / "old.mp4")) == 3


@pytest.mark.parametrize("store", ["frames", "uncached", "keypoints", "tracks"], indirect=True)
def test_a_video_replaced_as_decoding_begins_is_not_cached(store, tmp_path, monkeypatch, cache):
    sample, opened = sample_of(video(tmp_path / "a.mp4", 3)), reading.open_stream
    monkeypatch.setattr(reading, "open_stream", lambda path, **given: opened(video(path, 4), **given))
    with pytest.raises(InputError, match=r"a\.mp4 has changed"):
        store.open(sample)
    assert files_in(cache) == []


def test_workers_stop_the_command_for_a_replaced_video(tmp_path, monkeypatch):
    sample = sample_of(video(tmp_path / "a.mp4", 3))
    video(sample.path, 4)
    with pytest.raises(InputError, match="repeat the command"):
        make_store("frames", monkeypatch).prepare([sample])


def test_a_replaced_keypoint_file_is_never_taken_for_the_old_one(tmp_path):
    write_npz(tmp_path / "a.npz", points(3))
    sample = sample_of(tmp_path / "a.npz")
    write_npz(sample.path, points(4))
    with pytest.raises(InputError, match=r"a\.npz has changed"):
        KeypointStore(None).open(sample)


def test_a_video_replaced_while_it_is_probed_is_probed_again(tmp_path, monkeypatch, in_this_process):
    path, newer = video(tmp_path / "a.mp4", 3), video(tmp_path / "b.mp4", 4)

    def replaced_first(path):
        return file_digest(newer.replace(path) if newer.exists() else path)

    monkeypatch.setattr(probing, "file_digest", replaced_first)
    info = probe_videos([path])[path]
    assert (info.frames, info.digest) == (4, file_digest(path))


@pytest.mark.parametrize("store", ["keypoints", "tracks"], indirect=True)  # test_cache.py has the frames'
def test_a_flipped_bit_in_a_file_of_arrays_changes_no_clip(store, tmp_path, cache):
    sample = sample_of(video(tmp_path / "a.mp4", 5))
    expected, (path,) = store.open(sample), files_in(cache)
    sound, rng = path.read_bytes(), np.random.default_rng(0)
    shape = sound.index(b"'shape': (5") + 10
    for place in [shape, *rng.integers(len(sound), size=5), *range(0, 60, 6), *range(-130, 0, 4)]:
        damaged = bytearray(sound)
        damaged[place] ^= 1
        path.write_bytes(damaged)
        np.testing.assert_equal(tuple(store.open(sample)), tuple(expected))


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_cache_names_its_path_and_the_remedy_and_keeps_no_part(store, tmp_path, cache):
    sample = sample_of(video(tmp_path / "a.mp4", 3))
    with pytest.raises(InputError, match=f"{cache}.*Make room.*SLR_BENCH_CACHE"), full_disk():
        store.open(sample)
    assert files_in(cache) == []
    assert length(store, sample) == 3


def test_damaged_probes_are_made_again_and_never_believed(tmp_path, cache, in_this_process, capsys):
    paths = [video(tmp_path / f"{frames}.mp4", frames) for frames in (3, 4)]
    expected, (database,) = probe_videos(paths), files_in(cache)
    sound, rng = database.read_bytes(), np.random.default_rng(0)
    used = np.flatnonzero(np.frombuffer(sound, np.uint8))
    for at in rng.choice(used, 60):
        database.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :])
        assert probe_videos(paths) == expected
    for damaged in [b"junk" * 999, sound[:5000], sound.replace(b"[3, ", b"[7, ")]:
        database.write_bytes(damaged)
        assert probe_videos(paths) == expected
        in_this_process.clear()
        assert probe_videos(paths) == expected
        assert in_this_process == []
    assert capsys.readouterr().err == ""


def test_probes_that_cannot_be_kept_stop_nothing(tmp_path, cache, in_this_process, capsys):
    path = video(tmp_path / "a.mp4", 3)
    cache.write_text("in the way")
    assert probe_videos([path])[path].frames == 3
    assert f"Move {cache} out of the way" in capsys.readouterr().err
    cache.unlink()
    with full_disk():
        assert probe_videos([path])[path].frames == 3
    assert "Make room" in capsys.readouterr().err


def test_a_generated_folder_is_filled_again_only_when_it_is_damaged(cache):
    folder, fills = cache / "synthetic" / "v1", []

    def fill():
        fills.append([(folder / name).write_text(name) for name in "ab"])

    for number, damage in enumerate(
        [
            lambda: None,
            lambda: (folder / "a").unlink(),
            lambda: (folder / "b").write_text("cut"),
            lambda: next(folder.glob(".*.json")).write_text("{"),
        ]
    ):
        damage()
        assert [path.read_text() for path in ensure_generated(folder, fill)] == ["a", "b"]
        (folder / "a").touch()
        ensure_generated(folder, fill)
        assert len(fills) == number + 1


def test_a_damaged_built_in_dataset_is_rendered_again():
    from slr_bench.adapters.synthetic import render_once

    def render():
        return render_once("few/v1", ["train"], lambda *_: [("a", np.zeros((2, 16, 16, 3), np.uint8))])

    clip = render().with_name("avatar00_a.mp4")
    sound = clip.read_bytes()
    clip.write_bytes(sound[:100])
    render()
    assert clip.read_bytes() == sound


def test_clear_deletes_all_that_we_wrote_and_nothing_else(tmp_path, cache, monkeypatch, in_this_process):
    (cache / "keypoints").mkdir(parents=True)
    (tmp_path / "disk").mkdir()
    (cache / "frames").symlink_to(tmp_path / "disk")
    write_npz(cache / "keypoints" / "a.npz", points(3))
    sample = sample_of(video(tmp_path / "a.mp4", 3))
    own = "frames/sign/001.jpg keypoints/v1/00/a.npz tracks/v1/01/a.npz probes/mine.sqlite synthetic/v1/own"
    for name in own.split():
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_text("the user's")
    (cache / "tracks/v1/01" / f"{'0' * 30}.npz").symlink_to(sample.path)
    (cache / "keypoints" / "linked").symlink_to(cache / "synthetic")
    (cache / "keypoints" / "to fill").mkdir()
    before = set(tmp_path.rglob("*"))

    for kind in ("frames", "keypoints", "tracks"):
        make_store(kind, monkeypatch).open(sample)
    KeypointStore(cache / "keypoints" / "a.npz").open(sample)
    ensure_generated(cache / "synthetic" / "v1", (cache / "synthetic/v1/clips.csv").touch)
    earlier = (
        f"probes/v1.sqlite probes/keypoints-v1.sqlite keypoints/read-v1/slovo-{'a' * 16}/_clip.npz "
        f"frames/v2-crop256-q93-decord/ab/.{'c' * 30}.frames.0123abcd.part"
    )
    for name in earlier.split():
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).touch()
    assert run(["cache", "--clear"]) == 0
    assert set(tmp_path.rglob("*")) - {cache / "synthetic/v1/.lock"} == before
