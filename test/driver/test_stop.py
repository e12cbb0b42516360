"""The stop, for each command type and from the limit."""

import itertools
import math

import numpy as np
import pytest

from mppi_ros.driver.messages import Path
from mppi_ros.driver.status import Reason

NOISE = {"plant.noise.position": 0.02, "plant.noise.yaw": 0.0087, "plant.noise.speed": 0.1}
TYPES = ["ackermann", "ackermann_acceleration", "twist", "twist_stamped", "array"]


def lose_the_state(rig):
    rig.tamper = lambda odometry: None


def bend(radius, straight):
    """Along x for `straight` m, then most of a left circle."""
    angles = np.linspace(0.0, 1.7 * math.pi, 200)
    arc = np.column_stack([straight + radius * np.sin(angles), radius * (1.0 - np.cos(angles))])
    x = np.arange(-5.0, straight - 0.5)
    return Path(0.0, np.concatenate([np.column_stack([x, 0.0 * x]), arc]))


@pytest.mark.parametrize("plant", ["model", "mujoco"])
def test_from_top_speed_in_mid_corner_without_state_it_stays_on_the_track(make_rig, plant):
    radius, straight = 30.0, 25.0
    settings = {"limits.max_speed": 20.0, "plant.type": plant, "track.width": 4.0}
    rig = make_rig(NOISE | settings, path=False)
    rig.driver.on_path(bend(radius, straight))
    assert rig.run(8.0, until=lambda: rig.state.y > 0.7 * radius)
    assert rig.state.speed > 18.0  # 11 m/s^2 sideways
    first, lost = len(rig.states), rig.clock()
    lose_the_state(rig)
    rig.assert_stops_and_holds(Reason.STALE_STATE)
    offsets = [math.hypot(s.x - straight, s.y - radius) - radius for s in rig.states[first:]]
    assert max(map(abs, offsets)) < 2.0 - 0.7
    assert rig.clock() - lost < 4.4


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("blind", [False, True])
def test_each_command_type_stops_in_a_bend_and_holds(make_rig, kind, blind):
    rig = make_rig({"command.type": kind, "limits.max_speed": 8.0}, path=False)
    rig.driver.on_path(bend(10.0, 3.0))
    rig.run(1.8)
    assert rig.state.speed > 7.0
    rig.driver.shutdown()
    first = len(rig.commands)
    if blind:
        lose_the_state(rig)
    rig.assert_stops_and_holds(Reason.SHUTDOWN)
    assert abs(math.hypot(rig.state.x - 3.0, rig.state.y - 10.0) - 10.0) < 0.8
    speeds = [command.speed for command in rig.commands[first:]]
    assert all(0.0 <= after <= before for before, after in itertools.pairwise(speeds))
    last = rig.commands[-1]
    assert (last.speed, last.yaw_rate, last.action[1]) == (0.0, 0.0, -2.0)


def test_a_softer_speed_loop_than_declared_still_brakes_hard(make_rig):
    rig = make_rig({"command.type": "ackermann", "limits.max_speed": 8.0, "plant.brake_gain": 4.0})
    rig.run(2.0)
    start = rig.state.x
    rig.driver.enable(False)
    rig.assert_stops_and_holds(Reason.DISARMED)
    assert rig.state.x - start < 8.0**2 / (2 * rig.settings.limits.braking) + 8.0 / 4.0 + 1.0


@pytest.mark.parametrize("blind", [False, True])
def test_brakes_that_could_reverse_the_car_are_released_at_rest(make_rig, blind):
    settings = {"model.reverse_speed": 2.0, "command.type": "ackermann_acceleration"}
    rig = make_rig(settings, "reference")
    rig.run(2.5)
    assert rig.state.speed > 3.0
    rig.driver.shutdown()
    if blind:
        lose_the_state(rig)
    rig.assert_stops_and_holds(Reason.SHUTDOWN)
    assert rig.commands[-1].acceleration == 0.0
    rig.plant.push(speed=-0.8)  # someone rolls it back: a disarmed node must not drive
    sent = len(rig.commands)
    rig.run(0.5)
    assert {command.acceleration for command in rig.commands[sent:]} == {0.0}


def test_a_robot_without_state_ramps_to_a_zero_twist_on_its_arc(make_rig):
    rig = make_rig(preset="diff_drive", path=False)
    rig.driver.on_path(bend(2.0, 1.0))
    rig.run(3.5)
    assert rig.state.speed > 0.7
    lose_the_state(rig)
    rig.assert_stops_and_holds(Reason.STALE_STATE)
    assert rig.commands[-1][2:] == (0.0,) * 5
    assert abs(math.hypot(rig.state.x - 1.0, rig.state.y - 2.0) - 2.0) < 0.15


@pytest.mark.parametrize("preset", ["f1tenth", "diff_drive"])
def test_on_a_paused_clock_the_last_command_is_still_a_standstill(make_rig, preset):
    rig = make_rig(preset=preset)
    rig.run(1.0)
    rig.driver.shutdown()
    rig.driver.watch()
    assert rig.commands[-1].speed > 0.5
    rig.driver.close()
    assert (rig.commands[-1].speed, rig.commands[-1].yaw_rate) == (0.0, 0.0)


def test_a_late_state_is_bridged_by_the_plan_without_a_stop(cruising):
    rig = cruising
    lose_the_state(rig)
    sent = len(rig.commands)
    rig.run(0.2)
    assert len(rig.commands) - sent >= 10
    rig.tamper = lambda odometry: odometry
    rig.run(0.3)
    assert rig.logged("driving") == 1 and rig.state.speed > 4.8


def test_the_throttle_closes_while_the_state_is_overdue(make_rig):
    rig = make_rig()
    rig.run(0.5)
    assert rig.commands[-1].acceleration > 5.0
    lose_the_state(rig)
    rig.run(0.2)
    assert rig.driver.reason is None and rig.commands[-1].acceleration == 0.0


def test_it_stops_before_a_turn_that_is_too_tight_and_says_so(make_rig):
    rig = make_rig({"track.width": 2.2}, path=False)
    angles = np.linspace(0.0, math.pi, 30)
    out = np.column_stack([np.arange(-5.0, 20.0), np.zeros(25)])
    turn = np.column_stack([20.0 + 1.3 * np.sin(angles), 1.3 * (1.0 - np.cos(angles))])
    rig.driver.on_path(Path(0.0, np.concatenate([out, turn, out[::-1] + np.array([0.0, 2.6])])))
    assert rig.run(15.0, until=lambda: rig.driver.reason is Reason.NO_PLAN)
    assert "too tight" in rig.driver.status().message
    assert max(state.x for state in rig.states) + 1.4 < 20.0 + 1.3 + 1.1


def test_a_path_that_freezes_stops_the_car_before_its_end_and_a_new_one_lets_it_go(make_rig):
    rig = make_rig(path=False)
    rig.driver.on_path(rig.straight(end=25.0))
    assert rig.run(10.0, until=lambda: rig.driver.reason is Reason.ARRIVED)
    assert 20.0 < max(state.x for state in rig.states) < 25.0 - 1.4
    rig.driver.on_path(rig.straight())
    rig.run(1.0)
    assert rig.driver.reason is None and rig.state.speed > 3.0


def test_a_stop_through_a_speed_loop_brakes_as_hard_as_it_means_to(make_rig):
    rig = make_rig({"command.type": "ackermann", "limits.max_speed": 8.0, "limits.braking": 6.0})
    rig.run(2.0)
    rig.driver.enable(False)
    rig.run(0.1)
    speed = rig.state.speed
    rig.run(0.5)
    assert 6.0 < (speed - rig.state.speed) / 0.5 < 6.0 + 1.5  # with drag and rolling resistance


@pytest.mark.parametrize("kind", TYPES)
def test_a_small_car_stops_from_top_speed_in_a_bend_without_state(make_rig, kind):
    rig = make_rig({"command.type": kind, "track.width": 1.8}, "f1tenth", path=False)
    rig.driver.on_path(bend(10.0, 6.0))
    assert rig.run(4.0, until=lambda: rig.state.y > 3.0) and rig.state.speed > 7.0
    first = len(rig.states)
    lose_the_state(rig)
    rig.assert_stops_and_holds(Reason.STALE_STATE)
    assert max(abs(math.hypot(s.x - 6.0, s.y - 10.0) - 10.0) for s in rig.states[first:]) < 0.9
    assert max(abs(state.lateral_speed) for state in rig.states[first:]) < 1.5  # no spin


@pytest.mark.parametrize("kind", ["ackermann", "ackermann_acceleration"])
@pytest.mark.parametrize("seed", range(2))
def test_noise_does_not_make_a_car_that_can_reverse_do_so(make_rig, kind, seed):
    settings = {"model.reverse_speed": 2.0, "command.type": kind, "mppi.seed": seed}
    rig = make_rig(NOISE | settings, "reference")
    rig.run(2.0)
    rig.driver.enable(False)
    rig.run(4.0)
    assert rig.driver.standing and min(s.speed for s in rig.states[100:]) > -0.01
    assert rig.state.speed < 0.15  # this model has no friction


def test_the_wheels_of_a_stopped_car_stay_still_while_it_is_pushed(make_rig):
    rig = make_rig({"limits.max_speed": 3.0}, path=False)
    rig.driver.on_path(bend(10.0, 3.0))
    rig.run(1.5)
    rig.driver.enable(False)
    rig.assert_stops_and_holds(Reason.DISARMED)
    first = len(rig.commands) - 1
    for _ in range(100):
        rig.plant.push(y=0.005, speed=1.0 - rig.state.speed)
        rig.run(0.01)
    assert len({command.steering_angle for command in rig.commands[first:]}) == 1


def test_a_car_that_stopped_at_full_lock_sets_off_again(make_rig):
    rig = make_rig({"limits.max_speed": 1.5, "track.width": 30.0})
    rig.plant.place(yaw=-1.2)
    assert rig.run(3.0, until=lambda: rig.commands and rig.commands[-1].steering_angle > 0.45)
    rig.driver.enable(False)
    rig.assert_stops_and_holds(Reason.DISARMED)
    assert rig.commands[-1].steering_angle > 0.4
    rig.plant.place(steering_angle=rig.state.steering_angle)  # carried back to the start
    rig.set({"track.width": 3.0})
    rig.run(0.2)
    rig.driver.enable(True)
    assert rig.run(2.5, until=lambda: rig.state.x > 1.5) and abs(rig.state.y) < 0.3
