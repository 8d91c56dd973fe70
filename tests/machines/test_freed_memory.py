import platform

import numpy as np
import psutil
import pytest
import torch

from slr_bench.machine import keep_freed_memory
from slr_bench.training.hardware import Hardware
from slr_bench.training.scoring import infer


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_long_scoring_gives_back_the_memory_that_it_has_freed():
    """Scoring ASL Citizen's 43,000 clips leaves the heap with 2.7 GB of gaps."""
    resident = []

    def answer(inputs, samples):
        if samples == [0]:
            np.ones(2**28, np.uint8)
        resident.append(psutil.Process().memory_info().rss)
        return samples

    keep_freed_memory()
    hardware, samples = Hardware(torch.device("cpu"), torch.float32, 1), list(range(100))
    assert list(infer(answer, samples, feed=iter, hardware=hardware, batch_size=1)) == samples
    assert resident[-1] < resident[0] - 2**27
