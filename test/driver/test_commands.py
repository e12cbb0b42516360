"""From the plan to the command: limits, the speed loop, calibration and live changes."""

import math

import numpy as np
import pytest

from mppi_ros.driver.driver import Driver
from mppi_ros.driver.messages import planar_odometry
from mppi_ros.driver.status import Reason
from mppi_ros.driver.timeline import CAPACITY, Timeline, mean_action
from mppi_ros.driver.vehicle import Vehicle, make_predictor
from mppi_ros.errors import InputError
from mppi_ros.settings.files import load


@pytest.mark.parametrize(
    "settings",
    [
        {"actions.steering.sigma": 0.0},
        {"actions.acceleration.sigma": 0.0},
        {"actions.steering.sigma": 0.0, "actions.acceleration.sigma": 0.0},
        {"mppi.correlation_time": 0.0},
        {"track.width": 0.5},  # every sample is off the track
        {"model.mass": 1e-38, "model.yaw_inertia": 1e-38},  # every sample is non-finite
    ],
)
def test_degenerate_sampling_gives_finite_commands_within_limits(make_rig, settings):
    rig = make_rig({"limits.max_speed": 5.0})
    rig.run(0.5)
    rig.set(settings)
    sent = len(rig.commands)
    rig.run(1.0)
    assert len(rig.commands) - sent >= 50 and not rig.bad


def test_tight_rate_limits_hold_under_irregular_state_timing(make_rig):
    limits = {"actions.steering.rate": 0.3, "actions.acceleration.rate": 15.0}
    rig = make_rig(limits | {"limits.max_speed": 5.0})
    random = np.random.default_rng(5)
    rig.plant.place(y=0.4)
    rig.every = 1
    rig.tamper = lambda odometry: odometry if random.random() < 0.4 else None
    rig.run(3.0)
    assert rig.state.speed > 4.0
    rig.driver.enable(False)
    rig.assert_stops_and_holds(Reason.DISARMED)
    stamps, actions = zip(
        *((command.stamp, command.action) for command in rig.commands), strict=True
    )
    assert (np.abs(np.diff(actions, axis=0)) <= np.diff(stamps)[:, None] * [0.3, 15.0] + 1e-9).all()


def test_a_fast_state_is_planned_on_at_the_most_rate(make_rig):
    rig = make_rig({"control.max_rate": 40.0})
    rig.every = 1
    rig.run(2.0)
    assert rig.driver.status().rate == pytest.approx(40.0, abs=1.0)


def test_a_live_change_at_speed_leaves_no_gap_and_keeps_the_plan(cruising):
    rig = cruising
    sent, calls = len(rig.commands), rig.controller.status.calls
    for changes in ({"costs.progress.weight": 1.2}, {"model.mass": 200}, {"delay.steering": 0.06}):
        rig.set(changes)
        rig.run(0.2)
    assert len(rig.commands) - sent == rig.controller.status.calls - calls == 30
    assert rig.controller.problem.model.mass == 200.0
    assert min(state.speed for state in rig.states[-60:]) > 4.8 and rig.logged("driving") == 1


def test_a_refused_change_changes_nothing(cruising):
    with pytest.raises(InputError, match="steering_gain"):
        cruising.set({"command.steering_gain": 0.0, "model.mass": 500.0})
    assert cruising.controller.problem.model.mass == 190.0


@pytest.mark.parametrize("every", [1, 4])
def test_a_speed_command_delivers_the_planned_acceleration(make_rig, every):
    limits = {"actions.acceleration.min": -5.0, "actions.acceleration.max": 4.0}
    rig = make_rig({"command.type": "ackermann", "limits.braking": 4.0} | limits, path=False)
    rig.driver.on_path(rig.straight(end=30.0))
    rig.every = every
    planned, delivered = [], []
    for _ in range(20):
        sent, speed = len(rig.commands), rig.state.speed
        rig.run(0.2)
        planned.append(np.mean([command.action[1] for command in rig.commands[sent:]]))
        resistance = (0.7 * speed**2 + 180.0) / 190.0
        delivered.append((rig.state.speed - speed) / 0.2 + resistance)
    assert max(planned) > 3.0 and min(planned) < -2.0
    assert np.abs(np.subtract(planned, delivered))[1:].max() < 0.5


def test_the_speed_command_never_exceeds_the_limit(make_rig):
    rig = make_rig({"command.type": "ackermann", "limits.max_speed": 1.5})
    rig.run(2.0)
    assert max(command.speed for command in rig.commands) <= 1.5 and rig.state.speed > 1.2


@pytest.mark.parametrize("kind", ["ackermann", "array", "twist"])
def test_steering_gain_and_offset_reach_the_message(make_rig, kind):
    rig = make_rig({"command.type": kind, "limits.max_speed": 3.0})
    plain = make_rig({"command.type": kind, "limits.max_speed": 3.0})
    rig.set({"command.steering_gain": -2.0, "command.steering_offset": 0.1})
    for each in (rig, plain):
        each.plant.place(y=0.5, speed=2.0)
        each.deliver()
    sent, wheels = rig.commands[-1], plain.commands[-1].action[0]
    angle = {
        "ackermann": sent.steering_angle,
        "array": sent.action[0],
        "twist": math.atan2(sent.yaw_rate * 1.53, sent.speed),
    }
    assert wheels != 0.0 and angle[kind] == pytest.approx(-2.0 * wheels + 0.1, abs=2e-3)


def test_a_command_type_that_the_model_cannot_fill_is_refused(make_rig):
    with pytest.raises(InputError, match=r"command\.type: ackermann needs"):
        make_rig({"command.type": "ackermann"}, "diff_drive")


@pytest.mark.parametrize("pushed", [0.0, 0.3])
def test_a_robot_held_or_pushed_for_ten_seconds_does_not_jolt(make_rig, pushed):
    rig = make_rig(preset="diff_drive")
    rig.every = 5
    for tick in range(1000):
        rig.plant.place(x=pushed * 0.01 * tick, speed=pushed)
        rig.run(0.01)
    lead = rig.settings.actions["speed"].rate * (0.25 + max(rig.settings.delay.values()))
    assert 0.0 < rig.commands[-1].speed <= pushed + lead + 1e-9
    rig.run(2.0)
    assert rig.driver.reason is None and rig.state.speed > 0.9


def test_a_car_held_for_ten_seconds_starts_as_it_would_have(make_rig):
    rig = make_rig({"command.type": "ackermann", "limits.max_speed": 3.0})
    rig.every = 5
    for _ in range(1000):
        rig.plant.place()
        rig.run(0.01)
    assert rig.commands[-1].speed <= 10.0 / 4.0
    rig.run(2.0)
    status = rig.driver.status()
    assert status.reason is None and status.grip > 0.85 and not status.warnings
    assert max(state.speed for state in rig.states) <= 3.0 and abs(rig.state.y) < 0.5


def test_the_timeline_averages_as_dense_sampling_does_and_stays_bounded():
    random = np.random.default_rng(1)
    times = random.uniform(0.0, 0.02, 3 * CAPACITY).cumsum()
    values = random.normal(size=len(times))
    timeline = Timeline([0.0])
    for time, value in zip(times, values, strict=True):
        timeline.append(time, [value])
    assert len(timeline.rows) <= CAPACITY
    for start in random.uniform(times[-1] - 20.0, times[-1] + 0.1, 50):
        dense = values[np.searchsorted(times, np.linspace(start, start + 0.05, 5001)) - 1].mean()
        assert mean_action(timeline.rows, 0, start, start + 0.05) == pytest.approx(dense, abs=5e-3)


@pytest.mark.parametrize("kind", ["ackermann", "ackermann_acceleration"])
@pytest.mark.parametrize("by_hand", [0.0, 1.0])
def test_at_walking_pace_a_car_held_or_driven_by_hand_is_released_calmly(make_rig, kind, by_hand):
    rig = make_rig({"command.type": kind, "limits.max_speed": 1.5})
    rig.every = 5
    for tick in range(1000):
        time = 0.01 * tick
        weave = {"y": 0.2 * by_hand * math.sin(time), "yaw": 0.2 * by_hand * math.cos(time)}
        rig.plant.place(x=by_hand * time, speed=by_hand, yaw_rate=-weave["y"], **weave)
        rig.run(0.01)
    rig.run(3.0)
    released = rig.states[-300:]
    assert rig.logged("driving") == 1 and rig.driver.reason is None
    assert max(state.speed for state in released) < 1.5 * 1.05 and rig.state.speed > 1.2
    assert max(abs(state.y) for state in released) < 0.4


@pytest.mark.parametrize("every", [1, 5, 10])
def test_an_acceleration_command_keeps_to_walking_pace(make_rig, every):
    rig = make_rig({"limits.max_speed": 1.5})
    rig.every = every
    rig.run(3.0)
    assert max(state.speed for state in rig.states) < 1.5 * 1.02 and rig.state.speed > 1.4


def test_a_robot_that_moves_sideways_keeps_to_the_speed_limit_diagonally():
    omni = {"model.type": "omnidirectional", "limits.max_speed": 0.5}
    settings = load("diff_drive", omni)
    vehicle = Vehicle(settings, make_predictor(settings.model))
    odometry = planar_odometry(1.0, 0.0, 0.0, 0.0, 0.4, 0.3)
    assert vehicle.leashed([0.48, 0.36, 0.1], odometry) == pytest.approx([0.4, 0.3, 0.1])


def test_a_clock_that_ticks_at_10_hz_does_not_set_the_rate_of_control(make_rig):
    rig = make_rig({"limits.max_speed": 5.0}, path=False)
    rig.driver = Driver(
        rig.settings, rig.controller, rig.plant.send, lambda: math.floor(rig.clock() * 10) / 10
    )
    rig.driver.on_path(rig.straight())
    for _ in range(100):
        rig.deliver()
        rig.driver.watch()
        rig.plant.advance(rig.plant.time + 0.02)
    status = rig.driver.status()
    assert status.rate == pytest.approx(50.0, abs=2.0) and not status.dropped
    assert rig.state.speed > 4.8 and abs(rig.state.y) < 0.3
