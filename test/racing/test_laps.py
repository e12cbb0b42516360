"""The presets, untouched, on one track of each row of the lap table. bench/laps.py has them all."""

import json
from pathlib import Path

import numpy as np
import pytest

from mppi_ros.tracks.load import load_track
from mppi_ros.tracks.maps import load_map

OPTIMAL = json.loads((Path(__file__).parents[2] / "bench/optimal.json").read_text())
NOISE = {"plant.noise.position": 0.02, "plant.noise.yaw": 0.00873, "plant.noise.speed": 0.1}
DAMP = {"plant.grip": 0.9, "plant.extra_delay": 0.03}
FSG19 = "pacsim/FSG19.yaml"


@pytest.fixture
def fsg19(shared):
    return load_track(shared / "tracks" / FSG19)


def gap(result, name):
    assert result.clean, (result.message, result.contacts)
    return result.lap_times[-1] / OPTIMAL[name]["time"] - 1


def assert_steers_calmly(result):
    for name, most in (("steering", 1.0), ("steering_angle", 0.6)):
        rates = np.diff(result.log[name][::2]) / 0.02
        assert np.sqrt(np.mean(rates**2)) < most


def test_a_flying_lap_is_near_optimal(simulation, fsg19):
    assert 0 < gap(simulation(fsg19).run(2), FSG19) < 0.07


def test_the_mujoco_car_laps_with_noise_and_steering_fit_for_an_actuator(simulation, fsg19):
    result = simulation(fsg19, {"plant.type": "mujoco"} | NOISE).run(2)
    assert gap(result, FSG19) < 0.1
    assert_steers_calmly(result)


def test_a_damp_track_and_a_late_actuator_cost_little(simulation):
    result = simulation("demo", DAMP).run(2)
    assert gap(result, "demo") < 0.15


def test_a_first_lap_with_short_jittering_sight(simulation, fsg19):
    result = simulation(fsg19, {"sim.sight": 15, "sim.path_noise": 0.1}).run()
    assert result.clean
    assert fsg19.length / result.lap_times[0] > 13


@pytest.mark.parametrize("rate", [10, 50])
def test_a_standing_car_sets_off_at_once(simulation, ring, rate):
    overrides = {"limits.max_speed": 10, "sim.state_rate": rate}
    runs = [simulation(ring, overrides | {"mppi.seed": seed}).run(duration=1) for seed in range(6)]
    assert np.mean([run.log["speed"][-1] for run in runs]) > 7


def test_the_car_stops_before_the_end_of_a_frozen_path(simulation, road):
    run = simulation(road(np.arange(0, 200, 2) + 0j), {"sim.sight": 15})
    run.run(duration=3.001)  # the last view was at 3 s
    seen = run.plant.state
    run.driver.on_path = run.driver.on_boundary = lambda *_: None
    log = run.run(duration=7).log
    assert seen.speed > 12
    assert log["speed"][-1] == 0
    assert log["x"].max() + 1.4 < seen.x + 15


@pytest.mark.parametrize("event", ["skidpad", "acceleration"])
def test_an_event_is_driven_whole_and_ends_in_the_run_off(simulation, event):
    run = simulation(event)
    result = run.run()
    assert result.clean
    assert len(result.lap_times) == len(run.track.timed)
    assert np.mean(result.lap_times) < 1.05 * OPTIMAL[event]["time"]
    assert run.plant.state.speed < 0.05
    assert result.log["x"].max() + 1.4 < run.track.points[-1, 0]


def test_f1tenth_laps_a_map_with_noise_and_steering_fit_for_a_servo(simulation, shared):
    name, folder = "f1tenth_benchmarks/aut_centerline.csv", shared / "tracks"
    grid = load_map(folder / "f1tenth_benchmarks/aut.yaml")
    result = simulation(load_track(folder / name), NOISE, "f1tenth", grid).run(2)
    assert gap(result, name) < 0.1
    assert_steers_calmly(result)


def test_dropped_and_late_states_are_bridged(simulation, ring):
    assert simulation(ring, {"sim.dropped_states": 0.3, "sim.state_age": 0.04}).run().clean


def test_the_racing_costs_serve_the_kinematic_bicycle(simulation, ring):
    overrides = {"model.type": "kinematic_bicycle", "limits.max_speed": 10}
    assert simulation(ring, overrides).run().clean


def test_race_line_speeds_cap_the_speed(simulation, tmp_path):
    rows = "".join(f"{x},0,10\n" for x in range(200))
    (tmp_path / "line.csv").write_text("x,y,speed\n" + rows)
    run = simulation(load_track(tmp_path / "line.csv"), {"limits.speed_scale": 0.6})
    assert run.run(duration=4).log["speed"][200:] == pytest.approx(6, rel=0.05)


def hairpin(radius):
    half = 30 + 1j * radius * (1 - np.exp(1j * np.linspace(0, np.pi, 12, endpoint=False)))
    return np.concatenate([np.arange(30), half, np.arange(30, 10, -1) + 2j * radius])


@pytest.mark.parametrize(
    "conditions", [{}, {"plant.type": "mujoco"} | NOISE, {"sim.sight": 15, "sim.path_noise": 0.1}]
)
def test_the_tightest_hairpin_of_the_rules_is_driven_as_a_first_turn(simulation, road, conditions):
    between_the_cones = 3.0 - 2 * 0.114
    assert simulation(road(hairpin(3.0), between_the_cones), conditions).run().clean


@pytest.mark.parametrize("seed", range(3))
def test_a_damp_hairpin_is_made_before_any_turn_has_shown_the_grip(simulation, road, seed):
    assert simulation(road(hairpin(3.5)), DAMP | {"mppi.seed": seed}).run().clean


def test_it_stops_before_a_turn_that_is_too_tight_and_says_so(simulation, road):
    result = simulation(road(hairpin(1.8))).run()
    assert not result.finished
    assert not result.contacts
    assert "too tight" in result.message


def test_it_stops_before_a_gap_that_is_too_narrow_and_says_so(simulation, tmp_path):
    x = np.arange(0, 120, 0.5)
    half = np.interp(abs(x - 70), (0.5, 6), (0.65, 1.5))
    np.savetxt(tmp_path / "gap.csv", np.column_stack([x, 0 * x, half, half]), delimiter=",")
    result = simulation(load_track(tmp_path / "gap.csv")).run()
    assert not result.finished
    assert not result.contacts
    assert "too narrow" in result.message
