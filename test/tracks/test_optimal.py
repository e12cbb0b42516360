"""The yardstick in bench/ must describe the product's own cars."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from mppi_ros.models.car import CarAction
from mppi_ros.models.chassis import ChassisState
from mppi_ros.models.dynamic_bicycle import DynamicBicycle
from mppi_ros.models.single_track import SingleTrack
from mppi_ros.settings.files import load
from mppi_ros.tracks.load import load_track

casadi = pytest.importorskip("casadi")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    return importlib.import_module


@pytest.mark.parametrize("car", [DynamicBicycle(), SingleTrack()])
def test_the_equations_are_the_limit_of_the_models_step(bench, car):
    rng, dt = np.random.default_rng(0), 1e-7
    for _ in range(100):
        velocity = rng.uniform([4, -0.3, -0.5], [7, 0.3, 0.5])
        steering, split = rng.uniform(-0.1, 0.1), rng.uniform(-0.6, 0.6)
        motion = bench("optimal_cars").motion(car, casadi.DM(velocity), steering, split)
        state = ChassisState(0, 0, 0, *velocity, steering)
        after = car.step(state, CarAction(steering, float(motion.acceleration)), dt)
        rates = (np.array(after[3:6]) - velocity) / dt
        scale = np.array([1, 1, car.mass * car.front_axle / car.yaw_inertia])  # to m/s^2
        assert motion.rates.full().ravel() / scale == pytest.approx(rates / scale, abs=0.2)


def test_the_optimal_acceleration_run_is_full_throttle(bench):
    settings = load("formula_student", {"limits.max_speed": 50})
    lap = bench("optimal_lap").solve(settings, load_track("acceleration"), None, 2.5)
    # dv/dt = a - k v^2 from rest covers s in acosh(exp(k s)) / sqrt(a k).
    a, k = 10 - 180 / 190, 0.7 / 190
    first, last = np.arccosh(np.exp(k * np.array([0.3, 75.3]))) / np.sqrt(a * k)
    assert lap.converged and lap.times == pytest.approx([last - first], rel=0.005)
