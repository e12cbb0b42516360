"""An MJCF robot through the real nodes."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

rclpy = pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool

from mppi_ros.ros.isolation import child, node_command, private_domain

PARAMETERS = """
/**:
  ros__parameters:
    backend: mujoco
    model: {{file: {file}}}
    mppi: {{threads: 1, samples: 16}}
    state: {{timeout: 10.0}}
    control: {{deadline: 10.0}}
    costs:
      effort: {{type: none}}
      go: {{type: target, of: slide, value: 5}}
"""


@pytest.fixture
def executor(monkeypatch):
    with private_domain() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        context = rclpy.Context()
        context.init()
        yield SingleThreadedExecutor(context=context)
        context.shutdown()


def test_the_node_holds_a_servo_where_it_is_until_enabled(executor, slider, tmp_path):
    file = slider('<position joint="slide" kp="400" kv="40" ctrlrange="-5 5"/>')
    (tmp_path / "robot.yaml").write_text(PARAMETERS.format(file=file))
    node, commands, reports = rclpy.create_node("robot", context=executor.context), [], []
    executor.add_node(node)
    joints = node.create_publisher(JointState, "joint_states", 1)
    node.create_subscription(Float64MultiArray, "control_action", commands.append, 10)
    node.create_subscription(DiagnosticArray, "/diagnostics", reports.append, 10)
    enable = node.create_client(SetBool, "mppi_controller/enable")

    def until(condition, position, enabled=False):
        deadline = time.monotonic() + 240.0
        while not (commands and reports and condition(commands[-1].data[0])):
            assert process.poll() is None and time.monotonic() < deadline, reports[-1:]
            message = JointState(
                name=["door", "slide"], position=[9.0, position], velocity=[0.0] * 2
            )
            message.header.stamp = node.get_clock().now().to_msg()
            joints.publish(message)
            if enabled:
                enable.call_async(SetBool.Request(data=True))
            time.sleep(0.02)
            for _ in range(10):
                executor.spin_once(0.0)

    arguments = ["--ros-args", "--params-file", str(tmp_path / "robot.yaml")]
    with child(node_command("controller") + arguments) as process:
        until(lambda _: len(commands) > 5, 0.25)
        assert {tuple(command.data) for command in commands} == {(0.25,)}
        until(lambda sent: sent > 2.0, 0.5, enabled=True)
    assert {each.key: each.value for each in reports[-1].status[0].values}[
        "diverged_rollouts"
    ] == "0"


def test_the_nodes_swing_the_cartpole_up(tmp_path):
    command = [sys.executable, "-m", "mppi_ros", "demo", "--config", "cartpole", "--json"]
    command += ["--duration", "3", "--log", "log.csv", "--set", "mppi.threads=1"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["backend"] == "mujoco"
    rows = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True)
    assert np.abs(rows["pole"][rows["time"] > 2.5]).max() < 0.2
