"""Arrival, reversing and cusps in closed loop, judged from the plant's true state."""

import math

import numpy as np
import pytest

from mppi_ros.driver.journey import legs
from mppi_ros.driver.messages import Path
from mppi_ros.driver.status import Reason

OMNI = {"model.type": "omnidirectional"}


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"actions.speed.rate": 0.2},
        {"actions.speed.max": 3.0, "limits.max_speed": 3.0},
        {"delay.speed": 0.2, "delay.yaw_rate": 0.2, "model.lag": 0.3},
        {"plant.noise.position": 0.005, "plant.noise.yaw": 0.01, "plant.noise.speed": 0.02},
        {"sim.state_rate": 10.0},
        OMNI,
    ],
    ids=["preset", "weak brakes", "fast", "slow actuators", "noise", "10 Hz", "omnidirectional"],
)
def test_a_robot_stops_short_of_the_end_and_turns_to_its_heading(kit, overrides):
    result = kit.drive(kit.line(0, 5), overrides=overrides, end_yaw=2.5)
    kit.assert_arrived(result, 5, 2.5)
    assert result.points.real.max() <= 5.0
    turning = (abs(result.log["yaw"]) > 0.5) & (abs(result.log["yaw"]) < 2.0)
    assert abs(result.points[turning] - 5).max() < 0.2


def test_a_car_like_robot_with_weak_brakes_stops_short_of_the_end(kit):
    weak = {"actions.acceleration.min": -0.25}
    result = kit.drive(kit.line(0, 6), preset="car_like", overrides=weak, end_yaw=0.0)
    kit.assert_arrived(result, 6, 0.0)
    assert result.points.real.max() <= 6.0


def test_a_racing_car_with_weak_brakes_stops_short_of_the_end(kit):
    weak = {"actions.acceleration.min": -3.0}
    result = kit.drive(kit.line(0, 80), preset="formula_student", overrides=weak)
    assert result.message == "arrived" and result.log["speed"].max() > 12.0
    assert 75.0 < result.points.real.max() < 80.0


def test_it_rests_at_the_goal_until_there_is_a_new_one(kit):
    run = kit.simulation(kit.line(0, 1))
    run.run(1, 10.0)

    def send(points):
        run.driver.on_path(Path(run.plant.time, np.column_stack([points.real, points.imag])))
        for _ in range(600):
            run.tick()
        assert run.driver.reason is Reason.ARRIVED
        return complex(*run.plant.pose[:2])

    assert send(kit.line(0.5, 1)) == pytest.approx(send(kit.line(0.2, 1.01)), abs=1e-4)
    assert abs(send(kit.line(1, 1 + 1j)) - (1 + 1j)) < 0.05


def test_a_plan_that_spins_at_the_yaw_rate_limit_recovers(kit):
    """Beyond a limit, small samples are all clamped alike, and nothing tells them apart."""

    def wind_up(run):
        if 1.5 < run.time < 1.7:
            run.controller._plan[:, 1] = -2.7

    kit.assert_arrived(kit.drive(kit.line(0, 0.5), end_yaw=-2.5, watcher=wind_up), 0.5, -2.5)


def test_a_robot_that_faces_away_turns_on_the_spot_and_drives_the_whole_path(kit):
    path = kit.line(0, 3, 3 + 0.8j, 0.8j)  # whose far end is near, and runs the way it faces
    result = kit.drive(path, start=(0.0, 0.0, 3.1))
    kit.assert_arrived(result, 0.8j, math.pi)
    assert abs(result.points[:, None] - path).min(axis=0).max() < 0.25


def test_an_omnidirectional_robot_moves_sideways(kit):
    no_turning = OMNI | {"actions.yaw_rate.min": 0.0, "actions.yaw_rate.max": 0.0}
    result = kit.drive(kit.line(0, 5), kit.doorway(0.7, 0.5), overrides=no_turning)
    kit.assert_arrived(result, 5, 0.0)
    assert 0.1 < abs(result.log["lateral_speed"]).max() <= 0.5 and not result.log["yaw"].any()


@pytest.mark.parametrize("preset", ["diff_drive", "car_like"])
def test_a_three_point_turn_changes_gear_at_each_cusp(kit, preset):
    side = 1.5 * math.sqrt(3)
    parts = kit.arc(1.5j, 1.5, -90, -30), kit.arc(side, 1.5, 150, 210), kit.arc(-1.5j, 1.5, 30, 90)
    path = np.concatenate([parts[0], parts[1][1:], parts[2][1:]])
    result = kit.drive(path, preset=preset, end_yaw=math.pi)
    kit.assert_arrived(result, 0, math.pi)
    moving = abs(result.log["speed"]) > 0.1
    changes = result.points[moving][np.flatnonzero(np.diff(result.log["speed"][moving] > 0))]
    assert changes == pytest.approx([parts[0][-1], parts[1][-1]], abs=0.15)


@pytest.mark.parametrize("preset", ["diff_drive", "car_like"])
def test_an_arc_is_followed_as_well_backwards_as_forwards(kit, preset):
    path = kit.arc(2j, 2.0, -90, 60)
    forwards = kit.drive(path, preset=preset)
    backwards = kit.drive(path, preset=preset, start=(0.0, 0.0, math.pi), reverse=True)
    assert forwards.log["speed"].min() > -0.1 and backwards.log["speed"].max() < 0.1
    for result in (forwards, backwards):
        kit.assert_arrived(result, path[-1])
        assert abs(abs(result.points - 2j) - 2.0).max() < 0.05


def test_a_car_is_asked_for_a_heading_only_if_the_path_states_one(kit):
    """Half a wheelbase ahead of the rear axle, the body is 8 degrees off this arc's tangent."""
    path, options = kit.arc(2j, 2.0, -90, 0), {"overrides": {"model.rear_length": 0.3}}
    kit.assert_arrived(kit.drive(path, preset="car_like", **options), path[-1])
    result = kit.drive(path, preset="car_like", end_yaw=3.0, **options)
    assert "no plan gets closer to the goal" in result.message


def test_a_car_without_reverse_gear_stops_at_the_cusp_and_says_so(kit):
    overrides = {"model.reverse_speed": 0.0}
    result = kit.drive(kit.line(0, 2, 0.5), preset="car_like", overrides=overrides, seconds=12.0)
    assert "backwards, and the vehicle cannot" in result.message
    assert abs(result.points[-1] - 2) < 0.1


def test_a_car_stops_before_a_turn_that_is_too_tight_and_says_so(kit):
    path = np.concatenate([kit.line(-3, 0), kit.arc(0.4j, 0.4, -90, 90), kit.line(0.8j, -3 + 0.8j)])
    result = kit.drive(path, preset="car_like", overrides={"track.width": 0.8})
    assert "too tight" in result.message and not result.contacts
    assert result.points[-1].real < 0.4 and abs(result.log["speed"][-1]) < 0.01


def test_a_robot_that_is_held_reports_no_progress(kit):
    run = kit.simulation(kit.line(0, 5))
    for _ in range(1100):
        run.tick()
        run.plant.push(x=-run.plant.pose[0])
    assert "no progress for 10 s" in " ".join(run.driver.status().warnings)


def test_jitter_is_no_cusp_and_headings_give_the_gear(kit):
    random = np.random.default_rng(0)
    points = kit.line(0, 3, 1)
    points += random.normal(0, 0.01, (len(points), 2)) @ (1, 1j)
    out, back = legs.split(points, np.full(len(points), 0.01), closed=False)
    assert abs(points[out.rows[-1]] - 3) < 0.1 and back.after_cusp
    assert (out.backwards, back.backwards) == (False, True)
