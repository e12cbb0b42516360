"""The simulator and the controller together, as users start them."""

import json
import signal
import subprocess
import sys
import time

import pytest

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
