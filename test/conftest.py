import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("MPPI_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"needs the public track files in {SHARED}")
    return SHARED


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from mppi_ros.backends.choice import gpu_present

        if not gpu_present():
            pytest.skip("needs an NVIDIA GPU")
