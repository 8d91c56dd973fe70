import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slr_bench import InputError, StridedSampler, UniformSampler
from slr_bench.sampling import warp_time

quick = settings(derandomize=True, max_examples=60, deadline=None)


def test_strided_indices_equal_mmaction2s():
    cases = json.loads(Path(__file__).with_name("sampler_indices.json").read_text())
    assert len(cases) > 100
    for case in cases:
        expected, length = case.pop("indices"), case.pop("length")
        assert StridedSampler(**case)(length).tolist() == expected, (case, length)


def test_training_offsets_cover_their_whole_range():
    rng = np.random.default_rng(0)
    assert {StridedSampler(frames=4, interval=2)(11, rng)[0, 0] for _ in range(200)} == {0, 1, 2, 3}
    assert StridedSampler(frames=4, interval=2)(6, rng).tolist() == [[0, 2, 4, 4]]


def test_uniform_takes_each_segments_middle_in_testing():
    assert UniformSampler(frames=4)(20).tolist() == [[2, 7, 12, 17]]
    assert UniformSampler(frames=4)(2).tolist() == [[0, 0, 1, 1]]
    assert UniformSampler(frames=2, views=2)(20).tolist() == [[2, 12], [7, 17]]


@quick
@given(length=st.integers(1, 300), frames=st.integers(1, 64), interval=st.integers(1, 5))
def test_padding_is_the_share_of_repeated_frames(length, frames, interval):
    for sampler in (StridedSampler(frames=frames, interval=interval), UniformSampler(frames=frames)):
        assert sampler.padding(length) == pytest.approx(1 - len(set(sampler(length)[0])) / frames)
        drawn = sampler(length, np.random.default_rng(length))[0]
        assert 0 <= drawn[0] <= drawn[-1] < length
        assert (np.diff(drawn) >= 0).all()


@quick
@given(length=st.integers(1, 300), seed=st.integers(0, 1000))
def test_warped_time_runs_forward_inside_the_video(length, seed):
    rng = np.random.default_rng(seed)
    frames = warp_time(length, rng, speed=0.5, shift=0.2, drop=0.3, repeat=0.3)
    assert 0 <= frames[0] <= frames[-1] < length
    assert (np.diff(frames) >= 0).all()
    assert warp_time(length, rng, speed=0, shift=0, drop=0, repeat=0).tolist() == list(range(length))


@pytest.mark.parametrize("bad", [{"frames": 0}, {"interval": -1}, {"views": 1.5}, {"short": "pad"}])
def test_impossible_settings_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        StridedSampler(**{"frames": 8, "interval": 1, **bad})
