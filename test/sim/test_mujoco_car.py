"""The MuJoCo car has the limits of the model that the controller plans with."""

import math

import numpy as np
import pytest

from mppi_ros.errors import InputError
from mppi_ros.models.car import CarAction
from mppi_ros.settings.files import load
from mppi_ros.sim.bodies import make_body


def both(grip):
    overrides = [{"plant.type": kind, "plant.grip": grip} for kind in ("model", "mujoco")]
    return [make_body(load("formula_student", each)) for each in overrides]


def cornering_limit(body, speed):
    """The most lateral acceleration, held for 0.1 s, as the steering winds on at constant speed."""
    body.place(speed=speed)
    accelerations = []
    for steering in np.linspace(0, 30 * 1.53 / speed**2 + 0.06, 1500):
        before = body.state
        body.step(CarAction(steering, float(np.clip(8 * (speed - before.speed) + 1, -5, 6))))
        sliding = (body.state.lateral_speed - before.lateral_speed) / body.timestep
        accelerations.append(sliding + before.speed * before.yaw_rate)
    return np.reshape(accelerations, (-1, 50)).mean(axis=1).max()


def speed_change(body, speed, acceleration):
    body.place(speed=speed)
    for _ in range(300):
        body.step(CarAction(0, acceleration))
    return body.state.speed - speed


@pytest.mark.parametrize(("speed", "grip"), [(10, 1), (14, 1), (22, 1), (12, 0.7)])
def test_cornering_limit_is_within_5_percent_of_the_model(speed, grip):
    model, mujoco = (cornering_limit(body, speed) for body in both(grip))
    assert model == pytest.approx(grip * 1.6 * (9.81 + 0.01 * speed**2), rel=0.08)
    assert mujoco == pytest.approx(model, rel=0.05)


@pytest.mark.parametrize(
    ("speed", "acceleration", "grip"), [(12, -16, 1), (25, -16, 1), (15, -16, 0.7), (0, 10, 1)]
)
def test_braking_and_drive_are_within_5_percent_of_the_model(speed, acceleration, grip):
    model, mujoco = (speed_change(body, speed, acceleration) for body in both(grip))
    assert mujoco == pytest.approx(model, rel=0.05)


def test_it_brakes_to_a_standstill_and_stays():
    _, car = both(1)
    car.place(x=5, yaw=2, speed=3)
    states = []
    for _ in range(1000):
        car.step(CarAction(0, -16))
        states.append(car.state)
    travel = [math.dist((5, 0), state[:2]) for state in states]
    assert max(travel) - travel[-1] < 0.02  # the chassis rocks back on its springs
    assert math.dist(states[500][:2], states[-1][:2]) < 1e-3
    assert travel[-1] == pytest.approx(9 / 2 / 16.6, abs=0.05)


def test_another_vehicle_is_refused():
    with pytest.raises(InputError, match=r"plant\.type"):
        make_body(load("f1tenth", {"plant.type": "mujoco"}))
