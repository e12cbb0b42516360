"""Faults that users of other MPPI controllers report, as closed loops with the presets."""

import numpy as np
import pytest

from mppi_ros.core.spline import Spline
from mppi_ros.settings.files import load
from mppi_ros.settings.schema import parameters

STRAIGHT = np.arange(0, 300, 2) + 0j


def kicked(run, seconds):
    """The lateral error at each time after a kick of 0.5 m at full speed."""
    run.run(duration=3)
    run.plant.push(y=0.5 - run.plant.state.y)
    result = run.run(duration=3 + seconds)
    assert not result.contacts
    assert result.message == "driving"
    return result.log["time"] - 3, abs(result.log["y"])


@pytest.mark.parametrize("delay", [0.13, 0.2, 0.4])
def test_a_declared_delay_does_not_make_it_weave(simulation, road, delay):
    run = simulation(road(STRAIGHT), {"limits.max_speed": 8.0, "delay.steering": delay})
    time, error = kicked(run, 7)
    assert error[time > 4].max() < 0.05


def test_twice_the_steering_lag_settles_on_a_straight(simulation, road):
    time, error = kicked(simulation(road(STRAIGHT), {"limits.max_speed": 11, "plant.lag": 2}), 7)
    assert error[time > 4].max() < 0.1


def test_twice_the_steering_lag_laps_at_half_the_grip_limit(simulation, ring):
    result = simulation(ring, {"limits.max_speed": 8.5, "plant.lag": 2}).run()
    assert result.clean
    assert abs(result.log["speed"] * result.log["yaw_rate"]).max() > 0.5 * 1.6 * 9.81


@pytest.mark.parametrize(
    ("preset", "limit"), [("formula_student", 4), ("formula_student", 15), ("f1tenth", 5)]
)
def test_it_holds_the_speed_limit(simulation, road, preset, limit):
    log = simulation(road(STRAIGHT), {"limits.max_speed": limit}, preset).run(duration=7).log
    assert log["speed"][log["time"] > 3].min() >= 0.98 * limit
    assert log["speed"].max() <= 1.02 * limit


@pytest.mark.parametrize("limit", [0.5, 1.0, 1.5])
def test_at_walking_pace_a_car_set_down_askew_does_not_stall(simulation, limit):
    run = simulation("demo", {"limits.max_speed": limit, "sim.state_rate": 20})
    run.plant.push(y=0.2, yaw=0.15)
    log = run.run(duration=8).log
    assert log["speed"][log["time"] > 1.5].mean() > 0.9 * limit


def test_the_state_rate_does_not_matter(simulation, ring):
    runs = [
        simulation(ring, {"limits.max_speed": 10, "sim.state_rate": rate}).run()
        for rate in (10, 20, 50, 100)
    ]
    times = [run.lap_times[0] for run in runs]
    assert all(run.clean for run in runs)
    assert max(times) < 1.03 * min(times)


def test_the_scale_of_the_costs_does_not_matter(simulation, ring):
    preset = parameters(load("formula_student", {}))
    weights = {key: p.value for key, p in preset.items() if key.endswith("weight")}
    runs = [
        simulation(ring, {key: scale * value for key, value in weights.items()}).run()
        for scale in (0.01, 1, 100)
    ]
    times = [run.lap_times[0] for run in runs]
    assert all(run.clean for run in runs)
    assert max(times) < 1.01 * min(times)


def test_a_figure_of_eight_is_driven_in_order(simulation, road):
    angle = np.linspace(0.5, 0.5 + 2 * np.pi, 120, endpoint=False)
    track = road(28 * np.sin(angle) + 11j * np.sin(2 * angle), 3.5, closed=True)
    result = simulation(track).run()
    driven = result.log["x"] + 1j * result.log["y"]
    visits = [abs(driven - corner).argmin() for corner in (28, 20 - 11j, -20 + 11j, -28, -20 - 11j)]
    assert result.clean
    assert visits == sorted(visits)
    assert result.log["x"].min() < -26


def test_the_work_of_a_call_does_not_depend_on_the_tracks_length(simulation):
    """The same ground gives the same plan, on 100 m of it or on 7 km: only what is near is read."""
    plans = []
    for length in (100, 7000):
        along = np.arange(0, length + 0.1, 0.1)
        controller = simulation("acceleration").controller
        controller.set_spline(Spline(np.column_stack([along, 3 * np.sin(along / 10)])))
        controller.generate_action(controller.State(yaw=0.3, speed=10), 0.0)
        plans.append(controller.replay().states[0])
    assert plans[0] == pytest.approx(plans[1], abs=0.02)
