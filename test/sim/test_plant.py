"""The simulated vehicle's side of the topics."""

import math

import numpy as np
import pytest

from mppi_ros.core.spline import Spline
from mppi_ros.driver.messages import Command
from mppi_ros.settings.files import load
from mppi_ros.settings.sections.sim import SimSettings
from mppi_ros.sim.plant import Plant
from mppi_ros.sim.sight import Sight


def plant(preset="formula_student", start=(0, 0, 0), seed=0, **overrides):
    settings = load(preset, {key.replace("__", "."): value for key, value in overrides.items()})
    return Plant(settings, start, seed)


def test_each_action_waits_for_its_own_delay_and_steering_keeps_its_rate():
    car = plant(plant__extra_delay=0.03)
    car.send(Command(0, (), steering_angle=9, acceleration=99))
    seen = {}
    for time in (0.028, 0.034, 0.078, 0.18, 1):
        car.advance(time)
        seen[time] = tuple(car.action)
    expected = [(0, 0), (0, 10), (0, 10), (0.15, 10), (0.52, 10)]
    assert np.array(list(seen.values())) == pytest.approx(np.array(expected))


def test_the_speed_loop_is_stiffer_when_braking():
    car = plant("f1tenth")
    car.send(Command(0, (), speed=1))
    car.advance(0.2)
    reached = car.state.speed
    assert reached == pytest.approx(1 - math.exp(-4.755 * 0.2), rel=0.01)
    car.send(Command(0, (), speed=reached - 0.3))
    car.advance(0.25)
    assert reached - car.state.speed == pytest.approx(0.3 * (1 - math.exp(-19.02 * 0.05)), rel=0.02)


def test_a_twist_gives_a_car_its_curvature():
    car = plant("f1tenth", command__type="twist")
    car.send(Command(0, (), speed=1, yaw_rate=0.5))
    car.advance(3)
    assert (car.state.speed, car.state.yaw_rate) == pytest.approx((1, 0.5), rel=0.02)


def test_odometry_has_the_stated_noise_and_losses_and_repeats_from_its_seed():
    def reports(seed):
        car = plant(
            "f1tenth", (3, 4, 1), seed, plant__noise__position=0.02, sim__dropped_states=0.3
        )
        return [car.odometry() for _ in range(2000)]

    kept = [report for report in reports(1) if report]
    positions = np.array([report.position[:2] for report in kept])
    assert len(kept) == pytest.approx(1400, abs=80)
    assert positions.mean(axis=0) == pytest.approx((3, 4), abs=0.003)
    assert positions.std(axis=0) == pytest.approx(0.02, rel=0.1)
    assert kept[0].yaw == pytest.approx(1)
    assert reports(1) == reports(1) != reports(2)


def test_odometry_is_measured_at_the_stated_point():
    car = plant(state__offset_x=-0.765)
    car.place(yaw=math.pi / 2, speed=5, yaw_rate=1)
    odometry = car.odometry()
    assert odometry.position == pytest.approx((0, -0.765, 0))
    assert odometry.linear == pytest.approx((5, -0.765, 0))


def test_sight_is_a_piece_of_track_in_the_vehicles_frame():
    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    circle = Spline(20 * np.column_stack([np.cos(angles), np.sin(angles)]), 1, 2, closed=True)
    sight = Sight(circle, SimSettings(sight=15))
    pose = (20 * math.cos(-0.3), 20 * math.sin(-0.3), math.pi / 2 - 0.3)  # looks across the seam
    view = sight.look(5.0, pose)
    for path, radius in zip(view, (20, 19, 22), strict=True):
        assert np.hypot(*(path.points - (0, 20)).T) == pytest.approx(radius, abs=0.01)
    assert view.centre.points[-1, 0] == pytest.approx(20 * math.sin(15 / 20), abs=0.02)
    assert sight.look(5.05, pose) is None
    assert sight.look(5.1, pose).centre.stamp == 5.1
