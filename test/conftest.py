import importlib.util
import os
import shlex
import subprocess
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("MPPI_SHARED", Path(__file__).parents[2] / "shared"))


def pytest_cmdline_main(config):
    """`colcon test` runs the system's Python, which has no Numba: hand over to `make test`."""
    if importlib.util.find_spec("numba"):
        return None
    options = f"{os.environ.get('PYTEST_ADDOPTS', '')} {shlex.join(config.invocation_params.args)}"
    environment = os.environ | {"PYTEST_ADDOPTS": options}
    return subprocess.call(["make", "test"], cwd=config.rootpath, env=environment)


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
