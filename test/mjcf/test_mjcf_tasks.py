"""MJCF robots in the closed loop of `mppi sim`. bench/mujoco_tasks.py runs many seeds."""

import json

import mujoco
import numpy as np
import pytest

from mppi_ros.cli.main import main
from mppi_ros.driver.messages import JointStates, planar_odometry
from mppi_ros.driver.status import Reason
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.sim.world import load_world


def simulate(preset, values=None, **options):
    settings = load(preset, {"mppi.threads": 1} | (values or {}))
    return Simulation(settings, *load_world(settings), **options)


def test_the_cartpole_swings_up_from_the_command_line(tmp_path, capsys):
    log, report = tmp_path / "log.csv", tmp_path / "report.png"
    arguments = ["--duration", "3", "--log", str(log), "--report", str(report), "--json"]
    assert main(["sim", "--config", "cartpole", "--set", "mppi.threads=1", *arguments]) == 0
    assert json.loads(capsys.readouterr().out)["backend"] == "mujoco"
    rows = np.genfromtxt(log, delimiter=",", names=True)
    assert abs(rows["pole"][0]) == pytest.approx(np.pi)
    assert np.abs(rows["pole"][rows["time"] > 2]).max() < 0.2 and np.abs(rows["cart"]).max() < 1.8
    assert report.read_bytes().startswith(b"\x89PNG")


def test_the_arm_pushes_the_box_to_a_goal_that_only_joint_states_tell():
    simulation = simulate("pusher")
    simulation.plant.place(goal_x=0.5, goal_y=0.1)
    log = simulation.run(duration=3.0).log
    assert np.hypot(log["box_x"][-1] - 0.5, log["box_y"][-1] - 0.1) < 0.03


def test_the_car_follows_the_track_on_planar_odometry_alone_and_stops():
    simulation = simulate("mujoco_car", {"mppi.samples": 24})
    plant = simulation.plant
    plant.joint_states = lambda: None
    plant.odometry = lambda: planar_odometry(plant.time, *plant.pose, *plant.velocity())
    simulation.run(duration=4.0)
    assert simulation.referee.scorer.distance > 20.0 and plant.state.speed > 5.0
    simulation.driver.enable(False)
    assert not simulation.run(duration=8.0).contacts
    assert simulation.driver.standing and abs(plant.state.speed) < 0.1


@pytest.fixture
def rover_loop(rover):
    def make(values=None):
        heard = []
        values = {"model.file": rover.file, "model.keyframe": "bent", "mppi.samples": 8} | (
            values or {}
        )
        return simulate("mujoco", values | {"mppi.steps": 4}, listener=heard.append), heard

    return make


def test_the_estimate_is_the_true_state_from_joints_in_any_order_and_split(rover_loop):
    simulation, _ = rover_loop()
    plant, driver = simulation.plant, simulation.driver
    values = {"z": 2.0, "roll": 0.4, "pitch": -1.2, "yaw": 2.5, "vertical_speed": 0.3}
    values |= {"pitch_rate": 1.0, "yaw_joint": 0.7, "wrist_wy": 2.0, "crate_vx": 1.0, "lure_y": 4.0}
    plant.place(**values)
    stamp, *columns = plant.joint_states()
    for half in np.array_split(np.random.default_rng(0).permutation(len(columns[0])), 2):
        driver.on_joint_states(JointStates(stamp, *([c[i] for i in half] for c in columns)))
    driver.on_odometry(plant.odometry())
    assert driver.state[:-9] == pytest.approx(plant.state[:-9])


def test_a_missing_joint_is_named_and_no_servo_is_sent_anywhere(rover_loop):
    simulation, heard = rover_loop()
    whole = simulation.plant.joint_states
    simulation.plant.joint_states = lambda: whole()._replace(
        names=[name.replace("lift", "raise") for name in whole().names]
    )
    message = simulation.run(duration=0.3).message
    assert simulation.driver.reason is Reason.NO_STATE and "arm/lift-1" in message
    assert not [each for each in heard if hasattr(each, "action")]


def test_the_first_command_holds_the_arm_where_it_was_measured_after_a_backlog(rover_loop):
    simulation, heard = rover_loop()
    plant, driver = simulation.plant, simulation.driver
    plant.place(arm_lift_1=1.2)
    driver.on_joint_states(plant.joint_states())
    for age in (0.2, 0.1, 0.0):
        driver.on_odometry(plant.odometry()._replace(stamp=plant.time - age))
    driver.enable(False)
    assert heard[0].action[0] == pytest.approx(1.2)


def test_a_robot_that_is_enabled_before_its_first_state_sets_off_from_where_it_is(rover_loop):
    simulation, heard = rover_loop({"actions.lift.rate": 1.0})
    simulation.plant.place(arm_lift_1=1.2, lift_activation=1.2)
    simulation.run(duration=0.1)
    lifts = [each.action[0] for each in heard if hasattr(each, "action")]
    assert len(lifts) > 3  # the first may use the rate for one step of the plan, 0.05 s
    assert np.abs(np.diff([1.2, *lifts])).max() < 0.051


@pytest.mark.parametrize("given", [(), (0.1, np.inf, 1.0, 0.0, 0.0, 0.0, -0.5)])
def test_a_stop_holds_the_arm_or_does_as_configured(rover_loop, given):
    simulation, heard = rover_loop({"safety.stop_action": given})
    simulation.run(duration=0.3)
    before = heard[-1].action
    simulation.driver.enable(False)
    simulation.tick()  # the longest delay
    angle = simulation.plant.state.arm_lift_1
    simulation.run(duration=0.6)
    lift, yaw, *_, thrust = next(e for e in reversed(heard) if hasattr(e, "action")).action
    expected = (0.1, before[1], -0.5) if given else (angle, 0, 0)
    assert (lift, yaw, thrust) == pytest.approx(expected, abs=0.01)


def test_servos_keep_their_last_command_if_mujoco_fails_in_the_stop(rover_loop, monkeypatch):
    simulation, heard = rover_loop()
    simulation.run(duration=0.1)
    lift, _, *wrist, _ = heard[-1].action
    monkeypatch.setattr(mujoco, "MjData", None)
    simulation.driver.enable(False)
    assert heard[-1].action == (lift, 0.0, *wrist, 0.0)
    assert simulation.driver.reason is not None


def test_after_the_state_is_lost_servos_hold_where_the_plan_took_them(slider):
    servo = '<position joint="slide" kp="400" kv="40" ctrlrange="-5 5"/>'
    values = {"model.file": slider(servo), "actions.slide.rate": 2.0, "costs.effort.type": "none"}
    values |= {"costs.go.type": "target", "costs.go.of": "slide", "costs.go.value": 5.0}
    simulation = simulate("mujoco", values)
    simulation.run(duration=0.3)
    simulation.plant.joint_states = lambda: None
    while simulation.driver.reason is None:
        simulation.tick()
    stopped_at = simulation.plant.state.slide
    for _ in range(100):
        simulation.tick()
    assert simulation.driver.reason is Reason.STALE_STATE and stopped_at > 0.6
    assert simulation.plant.state.slide == pytest.approx(stopped_at, abs=0.05)


@pytest.mark.parametrize("published", [["slide"], ["slide", "slide_activation"]])
def test_an_integrating_servo_reaches_its_goal_from_where_the_file_does_not_start(
    slider, published
):
    servo = (
        '<intvelocity joint="slide" gear="2" kp="100" kv="10" ctrlrange="-2 2" actrange="-9 9"/>'
    )
    values = {"model.file": slider(servo), "mppi.samples": 32, "costs.effort.type": "none"}
    values |= {"costs.go.type": "target", "costs.go.of": "slide", "costs.go.value": 1.5}
    simulation = simulate("mujoco", values)
    simulation.plant.place(slide=1.0, slide_activation=2.0)
    whole, count = simulation.plant.joint_states, len(published)
    assert whole().names[:count] == published
    simulation.plant.joint_states = lambda: JointStates(
        simulation.plant.time, *(column[:count] for column in whole()[1:])
    )
    slide = simulation.run(duration=2.0).log["slide"]
    assert slide[-30:] == pytest.approx(1.5, abs=0.02) and slide.max() < 1.6


def test_diagnostics_count_diverged_rollouts(slider):
    bomb = '<motor joint="slide" gear="1e20" ctrlrange="0 1"/>'
    simulation = simulate("mujoco", {"model.file": slider(bomb), "mppi.steps": 1})
    assert simulation.run(duration=0.05).finished
    assert simulation.driver.status().diverged_rollouts > 0
