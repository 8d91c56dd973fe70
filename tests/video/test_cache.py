import io
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from slr_bench import InputError, load_manifest
from slr_bench.manifest import Sample
from slr_bench.storage import file_digest
from slr_bench.video.cache import FrameStore
from slr_bench.video.isolation import Unreadable, run_isolated
from slr_bench.video.packing import compress, decompress
from slr_bench.video.pictures import Framing


def sample_of(path, **span):
    return Sample(path.stem, path, "a", None, "train", digest=file_digest(path), **span)


def frames_of(store, sample):
    times, frame = store.open(sample)
    return np.stack([frame(index) for index in range(len(times) - 1)])


@pytest.fixture
def store(tmp_path):
    return FrameStore(Framing(48, "pad"), "pyav", 93, tmp_path / "frames")


@pytest.mark.parametrize(
    ("pattern", "mode"),
    [
        ("slovo/untrimmed/*.mp4", "pad"),
        ("lsa64/all/*.mp4", "crop"),
        ("wlasl_originals/videos/00625.mp4", "crop"),
    ],
)
def test_cached_frames_are_within_40_db_of_uncached_ones(real_data, store, pattern, mode):
    sample, store = sample_of(next(real_data.glob(pattern))), replace(store, framing=Framing(300, mode))
    assert cv2.PSNR(frames_of(store, sample), frames_of(replace(store, root=None), sample)) >= 40


def test_a_cached_clip_is_not_decoded_again(store, awkward, tmp_path):
    sample = sample_of(shutil.copy(awkward / "plain.mp4", tmp_path / "a.mp4"))
    assert store.prepare([sample]) == {}
    sample.path.unlink()
    assert store.prepare([sample]) == {}
    assert frames_of(store, sample).shape == (45, 32, 48, 3)


def test_another_span_or_setting_is_never_served_from_the_same_file(store, awkward):
    sample = sample_of(awkward / "plain.mp4")
    whole = frames_of(store, sample)
    part = frames_of(store, sample._replace(start_seconds=0.5, end_seconds=1.0))
    assert np.array_equal(part, whole[15:30])
    assert frames_of(replace(store, framing=Framing(48, "crop")), sample).shape == (45, 48, 48, 3)
    assert not np.array_equal(frames_of(replace(store, quality=20), sample), whole)


def test_a_file_replaced_under_the_same_name_size_and_date_is_noticed(store, own_table):
    def first():
        return frames_of(store, next(s for s in load_manifest("csv", own_table).samples if s.path == path))

    path, other = own_table.with_name("red0.mp4"), own_table.with_name("blue0.mp4").read_bytes()
    size = max(len(other), path.stat().st_size) + 4
    path.write_bytes(path.read_bytes().ljust(size, b"\0"))
    before, stat = first(), path.stat()
    path.write_bytes(other.ljust(size, b"\0"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert before.mean((0, 1, 2)).argmax() == 0
    assert first().mean((0, 1, 2)).argmax() == 2


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_cache_file_is_rebuilt(store, awkward, kept):
    sample = sample_of(awkward / "plain.mp4")
    whole = frames_of(store, sample)
    (path,) = store.folder.glob("*/*.frames")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert np.array_equal(frames_of(store, sample), whole)


def test_a_flipped_bit_anywhere_in_a_cache_file_is_noticed_and_mended(store, awkward):
    sample = sample_of(awkward / "plain.mp4", end_seconds=0.1)
    whole, times = frames_of(store, sample), store.open(sample).times.copy()
    (path,) = store.folder.glob("*/*.frames")
    sound, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [*rng.integers(len(sound), size=40), *range(-104, 0, 4)]:  # the index is at the end
        damaged = bytearray(sound)
        damaged[place] ^= 1 << int(rng.integers(8))
        path.write_bytes(damaged)
        assert np.array_equal(store.open(sample).times, times)
        assert np.array_equal(frames_of(store, sample), whole)
        assert path.read_bytes() == sound


@pytest.mark.parametrize("quality", [1, 13, 93, 100])
def test_decoding_only_the_top_rows_equals_pillow_on_the_whole_frame(quality):
    jpeg = compress(np.random.default_rng(quality).integers(0, 256, (37, 21, 3), np.uint8), quality)
    whole = np.asarray(Image.open(io.BytesIO(jpeg)))
    for rows in range(1, 45):
        part = decompress(jpeg, rows)
        assert part.shape == whole.shape
        assert np.array_equal(part[:rows], whole[:rows])


def test_two_builders_after_a_killed_one_leave_a_whole_cache(small_table, tmp_path, monkeypatch):
    monkeypatch.setenv("SLR_BENCH_CACHE", str(tmp_path))
    command = [
        sys.executable,
        "-m",
        "slr_bench",
        "cache",
        "dataset=csv",
        f"dataset.root={small_table}",
        "transform.size=448",
    ]
    killed = subprocess.Popen(command)
    while not any(tmp_path.glob("frames/*/*/*")):
        assert killed.poll() is None
        time.sleep(0.01)
    killed.kill()
    killed.wait()
    assert [builder.wait() for builder in [subprocess.Popen(command), subprocess.Popen(command)]] == [0, 0]
    samples, store = (
        load_manifest("csv", small_table).samples,
        FrameStore(Framing(512, "squeeze"), "pyav", 93, tmp_path / "frames"),
    )
    built = {path.name: path.read_bytes() for path in store.folder.glob("*/*.frames")}
    alone = replace(store, root=tmp_path / "alone")
    alone.prepare(samples)
    assert len(built) == len(samples)
    assert built == {path.name: path.read_bytes() for path in alone.folder.glob("*/*.frames")}


def test_a_crash_or_a_hang_costs_one_item():
    items = ["1 + 1", "__import__('os').abort()", "__import__('time').sleep(60)", "2 + 2", "3 + 3"]
    results = dict(
        run_isolated(eval, items, allowed_seconds=lambda item: 1 if "sleep" in item else 60, description="")
    )
    assert [results[item] for item in items] == [
        2,
        Unreadable("the decoder crashed", lasting=False),
        Unreadable("the decoder hung for 1 s", lasting=False),
        4,
        6,
    ]


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_video(store, awkward):
    store.root.write_text("in the way")
    with pytest.raises(InputError, match=f"Move {store.root} out of the way, or set SLR_BENCH_CACHE"):
        store.prepare([sample_of(awkward / "plain.mp4")])
