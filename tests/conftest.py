import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLR_BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SLR_BENCH_REAL_DATA"):
        pytest.skip("SLR_BENCH_REAL_DATA is not set")
    return Path(os.environ["SLR_BENCH_REAL_DATA"])


@pytest.fixture(scope="session")
def awkward():
    return Path(__file__).parent / "awkward_videos"
