"""Parameters, diagnostics and the display of a real node process."""

import pathlib
import shutil
import subprocess

import numpy as np
import pytest

pytest.importorskip("ackermann_msgs")

import rclpy
from nav_msgs.msg import Path
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from rig import PERIOD, path_message
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from mppi_ros.ros.isolation import node_command
from mppi_ros.ros.parameters import declare
from mppi_ros.settings.document import read
from mppi_ros.settings.schema import parameters

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["-p", "mppi.samples:=0"], "mppi.samples"),
        (["-p", "mppi.sampels:=64"], "mppi.sampels"),
        (["-p", "track.file:=nowhere.csv"], "nowhere.csv"),
        (["-p", "model.type:=nowhere:Car"], "model.type"),
        (["--params-file", "nowhere.yaml"], "nowhere.yaml"),
        (["--parms-file", "car.yaml"], "--parms-file"),
        (["--params-file", "car.yaml"], "car.yaml: no parameters under /** or /mppi_controller"),
        (["--params-file", "car.yaml", "-r", "__node:=mpi_controller", "-r", "__ns:=/a"], "/a/mpi"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(ros, tmp_path, arguments, named):
    (tmp_path / "car.yaml").write_text("mpi_controller: {ros__parameters: {preset: f1tenth}}")
    command = [*node_command("controller"), "--ros-args", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2 and "Traceback" not in result.stderr
    (message,) = [
        line for line in result.stderr.splitlines() if line.startswith("mppi_controller:")
    ]
    assert named in message


def test_a_launch_files_cap_beats_any_section_of_a_users_file(ros, tmp_path):
    files = {
        "stack": "/**: {ros__parameters: {preset: f1tenth}}",
        "car": "capped: {ros__parameters: {start_enabled: true, limits.max_speed: 7, grip.min: 1}}",
        "launch": "/**: {ros__parameters: {start_enabled: false, limits.max_speed: 1.0}}",
    }
    arguments = ["--ros-args", "-p", "grip.min:=0.7", "-p", "grip.max:=1.5"]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        arguments += ["--params-file", str(tmp_path / name)]
    node = rclpy.create_node("capped", cli_args=arguments)
    settings = declare(node, arguments)
    assert (settings.preset, settings.grip.min, settings.grip.max) == ("f1tenth", 1.0, 1.5)
    assert settings.limits.max_speed == node.get_parameter("limits.max_speed").value == 1.0
    assert not settings.start_enabled
    node.destroy_node()


def test_every_parameter_is_described(rig):
    declared = parameters(rig.settings)
    assert set(declared) <= set(rig.call(ListParameters, "list_parameters").result.names)
    described = rig.call(
        DescribeParameters, "describe_parameters", names=list(declared)
    ).descriptors
    for descriptor, parameter in zip(described, declared.values(), strict=True):
        assert descriptor.description and parameter.setting.unit in descriptor.description
        ranges = [*descriptor.floating_point_range, *descriptor.integer_range]
        assert len(ranges) == (parameter.hint in (int, float))
        assert all(each.from_value <= parameter.value <= each.to_value for each in ranges)


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("mppi.samples", 0, "mppi.samples"),
        ("mppi.samples", 64, "restart"),
        ("use_sim_time", False, "restart"),
        ("model.mass", 0.0, "greater than 0"),
        ("limits.max_speed", "fast", "limits.max_speed"),
        ("actions.steering.min", 1.0, "steering"),
    ],
)
def test_a_bad_change_is_refused_and_it_drives_on(rig, key, value, why):
    rig.drive(2.0)
    result = rig.set(key, value)
    assert not result.successful and why in result.reason
    rig.run(0.3)
    assert rig.reason == "" and rig.speed > 3


def test_changes_at_speed_cause_no_gap_jolt_or_compile(rig):
    rig.drive(10.0)
    rig.commands.clear()
    changes = {
        "costs.progress.weight": 2,  # for 2.0
        "model.mass": 195.0,
        "actions.steering.sigma": 0.08,
        "limits.max_speed": 7,
    }
    for key, value in changes.items():
        assert rig.set(key, value).successful
        rig.run(0.1)
    rig.run(2.0)
    assert rig.reason == "" and 5 < rig.speed < 7.2 and not rig.scorer.contacts
    assert np.diff([command.stamp for command in rig.commands]).max() < 1.5 * PERIOD
    assert "compiles" not in rig.controller.log
    (mass,) = rig.call(GetParameters, "get_parameters", names=["model.mass"]).values
    assert mass.double_value == 195.0


def test_a_users_cost_is_loaded_from_beside_its_file_and_tuned_live(start, tmp_path):
    shutil.copy(EXAMPLES / "keep_right.py", tmp_path)
    values = read(EXAMPLES / "keep_right.yaml")
    rig = start(values, preset=values["preset"])
    rig.spline.publish(path_message(np.array([(-1.0, 0.0), (50.0, 0.0)])))
    rig.place((0.0, 0.0, 0.0))
    rig.call(Trigger, "reset")
    rig.run(0.2)
    rig.drive(0.5)
    for lane in (0.3, -0.4):
        assert rig.set("costs.keep_right.lane", lane).successful
        rig.run(4.0)
        assert rig.plant.pose[1] == pytest.approx(-lane, abs=0.1)


def test_diagnostics_tell_how_it_drives(rig):
    rig.drive()
    rig.until(lambda: rig.scorer.distance > rig.track.length + 30)
    report = rig.fresh_report()
    assert (report["backend"], report["laps"], report["armed"]) == (
        rig.reports[-1].hardware_id,
        "1",
        "True",
    )
    assert float(report["rate"]) == pytest.approx(1 / PERIOD, rel=0.1)
    assert float(report["progress"]) == pytest.approx(30, abs=3)
    assert float(report["grip"]) == pytest.approx(1, abs=0.1)
    assert float(report["solve_time"]) > 0 and float(report["state_age"]) < PERIOD
    assert 1 <= float(report["effective_samples"]) <= rig.settings.mppi.samples
    shares = [float(report[f"cost_shares.{label}"]) for label in rig.settings.costs]
    assert sum(shares) == pytest.approx(1, abs=1e-3)


def test_the_display_is_drawn_only_for_subscribers(rig):
    rig.drive()
    rig.wait(lambda: not rig.node.count_subscribers("markers"))
    rig.fresh_report()
    rig.inject("display tells")
    rig.fresh_report()
    assert "drawing" not in rig.log

    arrays, plans = rig.listen(MarkerArray, "markers"), rig.listen(Path, "plan")
    rig.wait(lambda: plans and len({m.ns for array in arrays for m in array.markers}) == 7)
    drawn = {marker.ns: marker for array in arrays for marker in array.markers}
    lines = {ns: np.array([(p.x, p.y) for p in marker.points]) for ns, marker in drawn.items()}
    position = np.array(rig.plant.pose[:2])
    assert {marker.header.frame_id for marker in drawn.values()} == {"odom"}
    assert lines["footprint"][:4].mean(axis=0) == pytest.approx(position, abs=0.3)
    assert np.linalg.norm(lines["plan"][0] - position) < 2
    assert np.linalg.norm(
        lines["left_boundary"] - lines["right_boundary"], axis=1
    ) == pytest.approx(3)
    assert len(drawn["samples"].colors) == len(lines["samples"]) > rig.settings.display.samples
    assert len({colour.r for colour in drawn["plan"].colors}) > 1
    assert "m/s" in drawn["status"].text
    assert plans[-1].poses[-1].pose.position.x == pytest.approx(lines["plan"][-1, 0])
