"""The simulator and the controller together, as users start them."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

pytest.importorskip("rclpy")

from rig import PATIENCE, Process

from mppi_ros.ros.isolation import node_command


def demo(folder, *arguments):
    command = [sys.executable, "-m", "mppi_ros", "demo", "--json", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_the_demo_laps_the_mujoco_car(tmp_path):
    result = demo(tmp_path, "--set", "command.type=array", "--set", "mppi.threads=1")
    assert result["finished"] and result["contacts"] == 0
    assert 10 < result["lap_times"][0] < 22
    assert (tmp_path / "mppi_demo.png").read_bytes().startswith(b"\x89PNG")


def test_a_robot_passes_an_obstacle_on_the_map_and_reports_arrival(tmp_path):
    image = np.full((80, 120), 254, np.uint8)
    image[36:44, 56:64] = 0  # a box of 0.4 m on the path
    Image.fromarray(image).save(tmp_path / "room.png")
    (tmp_path / "room.yaml").write_text(
        "image: room.png\nresolution: 0.05\norigin: [-1, -2, 0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2\n"
    )
    (tmp_path / "path.csv").write_text("".join(f"{x / 2},0\n" for x in range(9)))
    result = demo(
        tmp_path,
        *("--config", "diff_drive", "--map", "room.yaml", "--track", "path.csv"),
        *("--set", "safety.require_map=true", "--set", "mppi.threads=1"),
        *("--set", "control.max_rate=25"),  # slower than the simulator's states
    )
    assert result["finished"] and result["contacts"] == 0 and "arrived" in result["status"]


@pytest.mark.gpu
def test_the_node_laps_a_real_track_on_the_gpu(tmp_path, shared):
    track = shared / "tracks/pacsim/FSG19.yaml"
    result = demo(tmp_path, "--track", track, "--laps", "2", "--set", "backend=cuda")
    assert result["backend"] == "cuda" and result["finished"] and result["contacts"] == 0
    assert min(result["lap_times"]) < 20


def test_both_nodes_lap_in_wall_time_and_end_on_a_signal(ros, tmp_path):
    """Slowly and with long timeouts, since here nothing waits for a busy machine."""
    (tmp_path / "line.csv").write_text("".join(f"{x},0,3,3\n" for x in range(11)))
    values = {
        "track.file": "line.csv",  # beside the parameter file
        "start_enabled": True,
        "command.type": "twist",
        "limits.max_speed": 3.0,
        "state.timeout": 10.0,
        "control.deadline": 10.0,
        "mppi.threads": 1,
    }
    simulator = Process(node_command("simulator"), tmp_path, "pair", values)
    controller = Process(node_command("controller"), tmp_path, "pair", values | {"track.file": ""})
    try:
        deadline = time.monotonic() + PATIENCE
        while "lap 1" not in simulator.log:
            running = simulator.popen.poll() is None and controller.popen.poll() is None
            assert running and time.monotonic() < deadline, simulator.log + controller.log
            time.sleep(0.2)
        assert "contact" not in simulator.log
        for process in (controller, simulator):
            process.popen.send_signal(signal.SIGINT)
            assert process.popen.wait(PATIENCE) == 0
    finally:
        simulator.end(), controller.end()
