from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from threading import Barrier
from types import SimpleNamespace

import pytest

from slr_bench.training.scoring import infer


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("count", [1, 128, 383, 384, 385, 1000])
def test_every_rank_gets_every_output_in_order(ranks, count):
    posted, barrier = [None] * ranks, Barrier(ranks, timeout=30)

    def work(rank):
        def gather(value):
            posted[rank] = value
            barrier.wait()
            everyone = list(posted)
            barrier.wait()
            return everyone

        hardware = SimpleNamespace(rank=rank, ranks=ranks, gather=gather, autocast=nullcontext)
        options = {
            "feed": lambda requests: (r.samples for r in requests),
            "hardware": hardware,
            "batch_size": 2,
        }
        return list(infer(lambda inputs, _: inputs, range(count), **options))

    with ThreadPoolExecutor(ranks) as pool:
        assert list(pool.map(work, range(ranks))) == [list(range(count))] * ranks
