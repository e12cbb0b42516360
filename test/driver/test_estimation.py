"""The state that the solver is given, frames, and what is learnt while driving."""

import math

import numpy as np
import pytest

from mppi_ros.core.grid import Grid
from mppi_ros.driver.messages import Path
from mppi_ros.driver.status import Reason

NOISE = {"plant.noise.position": 0.02, "plant.noise.yaw": 0.0087, "plant.noise.speed": 0.1}


def projection_error(rig, seconds):
    """The largest difference between what the solver started from and the truth at that time."""
    given, solve, began = [], rig.controller.generate_action, rig.clock()
    first = len(rig.states)
    rig.controller.generate_action = lambda *inputs: (given.append(inputs), solve(*inputs))[1]
    rig.run(seconds)
    errors = []
    for state, time in given[10:]:
        row = first + round((time - began) / 0.01) - 1
        if row < len(rig.states):
            errors.append(np.subtract(state, rig.states[row]))
    assert len(errors) > 20
    errors = dict(zip(state._fields, np.transpose(errors), strict=True))
    errors["yaw"] = np.angle(np.exp(1j * errors["yaw"]))
    return {name: np.abs(values).max() for name, values in errors.items()}


@pytest.mark.parametrize(
    "settings",
    [
        {"delay.steering": 0.2, "delay.acceleration": 0.05},
        {"delay.steering": 0.02, "delay.acceleration": 0.15, "command.type": "ackermann"},
        {"state.offset_x": -0.765, "state.offset_y": 0.3},
        {"state.lateral_velocity": False},
    ],
)
def test_the_solver_starts_from_where_the_car_will_be(make_rig, settings):
    exact = {"limits.max_speed": 8.0, "control.max_extra_delay": 0.0}
    rig = make_rig(exact | settings, track="demo")
    rig.every = 1
    error = projection_error(rig, 3.0)
    assert max(error["x"], error["y"]) < 0.03 and error["yaw"] < 0.01
    assert error["speed"] < 0.15 and error["steering_angle"] < 0.01


def test_an_old_state_is_carried_forward(make_rig):
    rig = make_rig({"limits.max_speed": 8.0, "control.max_extra_delay": 0.0}, track="demo")
    queue = []
    rig.tamper = lambda odometry: (queue.append(odometry), len(queue) > 5 and queue.pop(0))[1]
    error = projection_error(rig, 3.0)
    assert max(error["x"], error["y"]) < 0.03 and error["speed"] < 0.15
    assert rig.driver.status().state_age == pytest.approx(0.12)


def test_a_measured_steering_angle_replaces_the_predicted_one(make_rig):
    def error(joints):
        settings = {"plant.lag": 4.0, "state.steering_joints": joints, "limits.max_speed": 5.0}
        rig = make_rig(settings | {"state.smoothing": 0.0})
        rig.plant.place(y=0.5)
        errors = []
        for _ in range(50):
            rig.run(0.02)
            errors.append(rig.driver.state.steering_angle - rig.states[-2].steering_angle)
        return np.abs(errors).max()

    assert error(["left_wheel", "right_wheel"]) < 0.01 < error([])


@pytest.mark.parametrize(
    ("settings", "grip", "delay"),
    [
        ({}, 1.0, 0.0),
        ({"plant.grip": 0.85, "plant.extra_delay": 0.03}, 0.85, 0.03),
        ({"plant.grip": 0.85, "state.lateral_velocity": False}, 0.85, 0.0),
    ],
)
def test_grip_and_undeclared_delay_are_found_through_noise(make_rig, settings, grip, delay):
    rig = make_rig(NOISE | settings, track="demo")
    rig.run(10.0)
    status = rig.driver.status()
    assert status.grip == pytest.approx(grip, abs=0.03)
    assert status.extra_delay == pytest.approx(delay, abs=0.012)
    assert not status.warnings and 0.0 < status.prediction_error < 0.2
    assert sum(status.cost_shares.values()) == pytest.approx(1.0)
    rig.set({"costs.progress.weight": 1.1})
    assert rig.controller.problem.model.grip == status.grip


def test_a_wrong_model_is_reported_with_a_pointer_to_identify(make_rig):
    rig = make_rig(NOISE | {"limits.max_speed": 6.0, "track.width": 6.0}, path=False)
    angles = np.linspace(0.0, 2.0 * math.pi, 60)
    rig.driver.on_path(Path(0.0, 12.0 * np.column_stack([np.sin(angles), 1.0 - np.cos(angles)])))
    rig.run(4.0)
    assert not rig.driver.status().warnings
    rig.set({"command.steering_gain": 1.6})  # which the plant does not undo
    assert rig.run(10.0, until=lambda: rig.driver.status().warnings)
    assert "mppi identify" in rig.driver.status().warnings[0]


def test_one_path_in_map_is_followed_while_odom_drifts(make_rig):
    rig = make_rig({"limits.max_speed": 5.0, "mppi.samples": 256}, path=False)
    rig.every = 5

    def drift(odometry):
        """The true pose is in `map`; odom slides and turns away from it."""
        age = rig.clock() - 100.0
        x, y, yaw = rig.transforms["map", "odom"] = (0.2 * age, -0.4 * age, 0.005 * age)
        seen = (complex(*odometry.position[:2]) - complex(x, y)) * np.exp(-1j * yaw)
        half = (odometry.yaw - yaw) / 2
        turned = (0.0, 0.0, math.sin(half), math.cos(half))
        return odometry._replace(position=(seen.real, seen.imag, 0.0), orientation=turned)

    rig.tamper = drift
    rig.driver.on_path(rig.straight(frame="map"))
    rig.run(0.1)
    spline = rig.controller.spline
    rig.run(60.0)
    assert rig.controller.spline is spline and rig.driver.frame == "map"
    assert rig.state.x > 280.0 and max(abs(state.y) for state in rig.states) < 0.8


@pytest.mark.parametrize(("frame", "mount"), [("base_link", None), ("lidar", (1.0, 0.2, 0.5))])
def test_a_path_seen_from_the_vehicle_lands_where_it_was_seen(make_rig, frame, mount):
    rig = make_rig({"limits.max_speed": 8.0}, track="demo")
    rig.run(3.01)  # between two states
    world = rig.controller.spline.points[100:500:10]
    stamp, (x, y, yaw) = rig.clock(), rig.plant.pose
    seen = (world @ [1, 1j] - complex(x, y)) * np.exp(-1j * yaw)
    if mount:
        rig.static["base_link", frame] = mount
        seen = (seen - complex(*mount[:2])) * np.exp(-1j * mount[2])
    rig.run(0.15)
    rig.driver.on_path(Path(stamp, np.column_stack([seen.real, seen.imag]), frame))
    assert np.abs(rig.controller.spline.points[[0, -1]] - world[[0, -1]]).max() < 0.02
    rig.driver.on_path(Path(stamp - 20.0, np.column_stack([seen.real, seen.imag]), frame))
    assert rig.logged("no odometry from its stamp") == 1


@pytest.mark.parametrize("frame", ["base_link", "map"])
def test_a_map_in_another_frame_stops_the_robot_at_its_wall_until_it_clears(make_rig, frame):
    rig = make_rig(preset="diff_drive")
    rig.every = 5
    rig.run(1.01)
    x, y, yaw = rig.plant.pose
    rig.transforms["odom", "map"] = rig.transforms["map", "odom"] = (x, y, yaw)
    cells = np.zeros((300, 60), np.int8)
    cells[:, 40:44] = 100  # 2 m ahead
    rig.driver.on_map(Grid(cells, 0.05, (0.0, -7.5, 0.0)), rig.clock(), frame)
    assert rig.run(20.0, until=lambda: rig.driver.standing)
    assert rig.driver.reason is Reason.BLOCKED and x + 0.5 < rig.state.x < x + 2.0 - 0.25
    rig.run(2.0)
    rig.driver.on_map(Grid(0 * cells, 0.05, (0.0, -7.5, 0.0)), rig.clock(), frame)
    assert rig.run(6.0, until=lambda: rig.state.x > x + 2.5)


def test_boundaries_set_the_widths_and_a_repeated_path_keeps_its_spline(cruising):
    rig = cruising
    rig.driver.on_boundary("left", rig.straight(y=2.5))
    rig.run(0.04)
    spline = rig.controller.spline
    assert spline.left == pytest.approx(2.5) and spline.right == pytest.approx(1.5)
    rig.driver.on_path(rig.straight())
    rig.run(0.04)
    assert rig.controller.spline is spline


@pytest.mark.parametrize("frame", ["odom", "utm"])
def test_utm_coordinates_and_unix_time_lose_nothing(make_rig, frame):
    """In the state itself, or only in the path's frame."""
    east, north = 691_607.0, 5_334_760.0
    angles = np.linspace(0.0, 2.0 * math.pi, 60)
    ring = 12.0 * np.column_stack([np.sin(angles), 1.0 - np.cos(angles)])
    rig = make_rig({"limits.max_speed": 8.0, "control.max_extra_delay": 0.0}, path=False)
    rig.clock_shift, rig.every = 1.8e9, 1
    x, y = (east, north) if frame == "odom" else (0.0, 0.0)
    rig.plant.place(x=x, y=y)
    rig.transforms["utm", "odom"] = (east, north, 0.0)
    rig.driver.on_path(Path(0.0, ring + np.array([east, north]), frame))
    rig.run(3.0)
    assert rig.state.speed > 7.8 and rig.driver.status().prediction_error < 0.01
    rig.tamper = lambda odometry: None
    rig.assert_stops_and_holds(Reason.STALE_STATE)
    assert max(abs(math.hypot(s.x - x, s.y - y - 12.0) - 12.0) for s in rig.states) < 0.8
