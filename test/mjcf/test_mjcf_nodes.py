"""An MJCF robot through the real nodes."""

import json
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")


def test_the_nodes_swing_the_cartpole_up(tmp_path):
    command = [sys.executable, "-m", "mppi_ros", "demo", "--config", "cartpole", "--json"]
    command += ["--duration", "3", "--log", "log.csv", "--set", "mppi.threads=1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["backend"] == "mujoco"
    rows = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True)
    assert np.abs(rows["pole"][rows["time"] > 2.5]).max() < 0.2
