"""Each fault gives its named stop, and each bad message is only dropped."""

import math
import threading

import numpy as np
import pytest

from mppi_ros.core.grid import Grid
from mppi_ros.driver.estimator import Forecaster
from mppi_ros.driver.messages import JointStates, Path
from mppi_ros.driver.status import Reason
from mppi_ros.driver.validation import MAX_POINTS

NAN = math.nan


def test_it_starts_disarmed_and_drives_only_once_enabled(make_rig):
    rig = make_rig({"start_enabled": False})
    rig.run(0.5)
    assert rig.driver.reason is Reason.DISARMED and rig.state.speed == 0.0
    assert rig.commands and all(command.acceleration <= 0.0 for command in rig.commands)
    rig.driver.reset()
    rig.run(0.2)
    assert rig.state.speed == 0.0
    rig.driver.enable(True)
    rig.run(0.5)
    assert rig.driver.reason is None and rig.state.speed > 1.0


def test_waiting_for_first_inputs_is_no_fault(make_rig):
    rig = make_rig({"safety.require_map": True}, path=False)
    rig.tamper = lambda odometry: None
    rig.run(1.0)
    assert rig.driver.reason is Reason.NO_STATE
    rig.tamper = lambda odometry: odometry
    rig.run(1.0)
    assert rig.driver.reason is Reason.NO_SPLINE
    rig.driver.on_path(rig.straight(frame="map"))
    rig.run(1.0)
    assert rig.driver.reason is Reason.AWAITING_TRANSFORM
    rig.transforms["map", "odom"] = (0.0, 0.0, 0.0)
    rig.run(1.0)
    assert rig.driver.reason is Reason.NO_MAP and rig.state.speed == 0.0
    rig.driver.on_map(Grid(np.zeros((10, 10), np.int8), 1.0), rig.clock(), "map")
    rig.run(0.5)
    assert rig.driver.reason is None and rig.state.speed > 1.0


def stop_the_state(rig):
    rig.tamper = lambda odometry: None


def corrupt_every_state(rig):
    rig.tamper = lambda odometry: odometry._replace(linear=(NAN, 0.0, 0.0))


def age_the_spline(rig):
    rig.set({"safety.spline_timeout": 1.5})


def age_the_map(rig):
    rig.driver.on_map(Grid(np.zeros((10, 10), np.int8), 1.0), rig.clock())
    rig.run(0.05)
    rig.set({"safety.require_map": True, "safety.map_timeout": 0.3})


def move_the_spline_away(rig):
    rig.driver.on_path(rig.straight(y=30.0))


def send_an_unknown_frame(rig):
    rig.driver.on_path(rig.straight(frame="nowhere"))


def lose_the_transform(rig):
    rig.transforms["map", "odom"] = (3.0, 0.0, 0.0)
    rig.driver.on_path(rig.straight(frame="map"))
    rig.run(0.2)
    assert rig.driver.reason is None
    rig.transforms.clear()


def shift_the_pose(rig):
    rig.tamper = lambda o: o._replace(position=(o.position[0], o.position[1] + 2.0, 0.0))


def freeze_the_pose(rig):
    last = rig.plant.odometry()
    rig.tamper = lambda o: o._replace(position=last.position, orientation=last.orientation)


def zero_the_twist(rig):
    rig.tamper = lambda odometry: odometry._replace(linear=(0.0, 0.0, 0.0))
    assert rig.run(1.5, until=lambda: rig.driver.reason)
    rig.tamper = lambda odometry: odometry


def turn_the_clock_back(rig):
    rig.clock_shift = -50.0


def break_the_solver(rig):
    def fail(state, time):
        raise RuntimeError("CUDA_ERROR_LAUNCH_FAILED")

    rig.controller.generate_action = fail


def close_the_track(rig):
    """From 10 m ahead it is narrower than the car."""
    x = np.linspace(-5.0, 600.0, 1211)
    half = np.where(x < rig.state.x + 10.0, 1.5, 0.4)
    for side, sign in (("left", 1.0), ("right", -1.0)):
        rig.driver.on_boundary(side, Path(0.0, np.column_stack([x, sign * half])))
    rig.run(8.0, until=lambda: rig.driver.reason is Reason.NO_PLAN)
    assert rig.state.x + 1.4 < x[half < 1.0][0]


@pytest.mark.parametrize(
    ("cause", "reason"),
    [
        (stop_the_state, Reason.STALE_STATE),
        (corrupt_every_state, Reason.STALE_STATE),
        (freeze_the_pose, Reason.STALE_STATE),
        (age_the_spline, Reason.STALE_SPLINE),
        (age_the_map, Reason.STALE_MAP),
        (move_the_spline_away, Reason.OUT_OF_REACH),
        (send_an_unknown_frame, Reason.NO_TRANSFORM),
        (lose_the_transform, Reason.NO_TRANSFORM),
        (shift_the_pose, Reason.POSE_JUMP),
        (zero_the_twist, Reason.POSE_JUMP),
        (turn_the_clock_back, Reason.TIME_JUMP),
        (break_the_solver, Reason.SOLVER_ERROR),
        (close_the_track, Reason.NO_PLAN),
        (lambda rig: rig.driver.enable(False), Reason.DISARMED),
        (lambda rig: rig.driver.reset(), Reason.DISARMED),
        (lambda rig: (rig.driver.shutdown(), rig.driver.shutdown()), Reason.SHUTDOWN),
        (lambda rig: rig.set({"limits.max_speed": 0}), Reason.ZERO_SPEED),
    ],
)
def test_each_fault_stops_the_car_on_its_track(cruising, cause, reason):
    cause(cruising)
    cruising.assert_stops_and_holds(reason)
    assert abs(cruising.state.y) < 0.8
    assert reason.value in cruising.driver.status().message


def test_a_fault_holds_until_enabled_and_again_if_its_cause_remains(cruising):
    rig = cruising
    stop_the_state(rig)
    rig.assert_stops_and_holds(Reason.STALE_STATE)
    rig.driver.enable(True)
    rig.run(1.0)
    rig.tamper = lambda odometry: odometry
    rig.run(0.5)
    assert rig.driver.reason is Reason.STALE_STATE and rig.state.speed == 0.0
    rig.driver.enable(True)
    rig.run(1.0)
    assert rig.driver.reason is None and rig.state.speed > 3.0


def test_a_speed_limit_of_zero_needs_no_enabling_afterwards(cruising):
    cruising.set({"limits.max_speed": 0.0})
    cruising.assert_stops_and_holds(Reason.ZERO_SPEED)
    cruising.set({"limits.max_speed": 3.0})
    cruising.run(1.0)
    assert cruising.state.speed > 2.0


def test_nothing_arms_it_after_a_signal(cruising):
    cruising.driver.shutdown()
    cruising.driver.reset()
    assert cruising.driver.enable(True)[0] is False
    cruising.assert_stops_and_holds(Reason.SHUTDOWN)


def test_a_restarted_simulator_drives_again_once_enabled(cruising):
    rig = cruising
    rig.clock_shift = -100.0
    rig.plant.place(x=0.0)
    rig.assert_stops_and_holds(Reason.TIME_JUMP)
    assert rig.state.x < 0.01
    rig.driver.enable(True)
    rig.run(1.0)
    assert rig.state.speed > 3.0 and rig.commands[-1].stamp == pytest.approx(rig.clock(), abs=0.03)


def test_the_watchdog_stops_while_the_solver_waits_and_the_late_plan_is_never_sent(cruising):
    rig = cruising
    entered, solve = threading.Event(), rig.controller.generate_action
    rig.controller.generate_action = lambda *inputs: (entered.set(), solve(*inputs))[1]
    control = threading.Thread(target=rig.deliver)
    with rig.mutex:  # as a stuck display would
        control.start()
        assert entered.wait(30.0)
        stuck = rig.clock()
        while rig.driver.reason is None:
            rig.advance()
        assert rig.driver.reason is Reason.MISSED_DEADLINE
        assert rig.commands[-1].acceleration < -5.0
        assert rig.commands[-1].stamp - stuck < rig.settings.control.deadline + 0.02
        sent = len(rig.commands)
    control.join()
    rig.assert_stops_and_holds(Reason.MISSED_DEADLINE)
    assert all(command.acceleration < 0.0 for command in rig.commands[sent:])


def test_bad_messages_are_dropped_and_the_car_drives_on(cruising):
    rig, driver = cruising, cruising.driver
    far = (50.0, 50.0, 0.0)
    states = [
        {"position": (NAN, 0.0, 0.0)},
        {"angular": (0.0, 0.0, math.inf)},
        {"linear": (1e30, 0.0, 0.0)},
        {"orientation": (0.0, 0.0, 0.0, 0.0)},
        {"position": far, "stamp": rig.clock() - 0.1},
        {"position": far, "stamp": rig.clock() + 60.0},
        {"position": far, "stamp": NAN},
        {"position": far, "stamp": 0.0},
    ]
    paths = [
        np.empty((0, 2)),
        np.ones((1, 2)),
        np.ones((5, 2)),
        np.array([[0.0, 0.0], [NAN, 1.0], [2.0, 0.0]]),
        np.array([[0.0, 0.0], [1e7, 0.0]]),
        np.arange(2.0 * MAX_POINTS + 2).reshape(-1, 2) / 1000,
    ]
    spline = rig.controller.spline
    for changes in states:
        driver.on_odometry(rig.plant.odometry()._replace(**changes))
        rig.run(0.02)
    for points in paths:
        driver.on_path(Path(0.0, points))
        driver.on_boundary("left", Path(0.0, points))
    driver.on_joint_states(JointStates(rig.clock(), ["steering_angle"], [NAN]))
    driver.on_joint_states(JointStates(rig.clock(), ["steering_angle", "b"], [1.0]))
    rig.run(0.5)
    assert driver.status().dropped == len(states) + 2 * len(paths) + 2
    assert rig.logged("driving") == 1 and driver.reason is None and rig.controller.spline is spline
    assert rig.logged(f"more than {MAX_POINTS} points") == 2 and rig.state.speed > 4.5


def test_a_state_that_goes_stale_just_after_enabling_is_a_fault(cruising):
    rig = cruising
    rig.driver.enable(False)
    rig.driver.enable(True)
    assert rig.run(0.1, until=lambda: rig.driver.reason is None)
    stop_the_state(rig)
    rig.run(0.3)
    rig.tamper = lambda odometry: odometry
    rig.assert_stops_and_holds(Reason.STALE_STATE)


def test_a_stop_says_why_states_are_refused(make_rig):
    rig = make_rig()
    rig.tamper = lambda odometry: odometry._replace(stamp=odometry.stamp + 1.7e9)
    rig.run(0.1)
    assert rig.driver.reason is Reason.NO_STATE and "use_sim_time" in rig.driver.status().message


def test_a_pose_that_repeats_between_its_updates_is_no_bad_message(cruising):
    rig, deliver = cruising, cruising.driver.on_odometry
    rig.driver.on_odometry = lambda o: (deliver(o), deliver(o._replace(stamp=o.stamp + 0.004)))
    rig.run(1.0)
    status = rig.driver.status()
    assert status.reason is None and not status.dropped and rig.state.speed > 4.8


def test_joints_that_ros2_control_leaves_at_nan_are_not_measured(make_rig):
    rig = make_rig({"state.steering_joints": ["hinge"], "state.smoothing": 0.0})
    driver, now = rig.driver, rig.clock()
    driver.on_joint_states(JointStates(0.0, ["wiper"], [math.inf]))
    driver.on_joint_states(JointStates(now, ["hinge", "wheel"], [0.2, NAN], [NAN, 3.0]))
    driver.on_odometry(rig.plant.odometry())
    assert driver.state.steering_angle == 0.2 and not driver.status().dropped
    driver.on_joint_states(JointStates(now + 0.01, ["hinge"], [20.0]))  # degrees
    assert rig.logged("hinge is not finite, or beyond 1.57")


@pytest.mark.parametrize("kind", ["ackermann", "ackermann_acceleration"])
def test_a_model_that_fails_even_in_the_stop_still_stops(make_rig, monkeypatch, kind):
    rig = make_rig({"limits.max_speed": 5.0, "command.type": kind})
    rig.run(1.2)
    monkeypatch.setattr(Forecaster, "states", lambda *_, **__: {}["broken"])
    rig.assert_stops_and_holds(Reason.SOLVER_ERROR)
    assert rig.state.x < 8.0 and abs(rig.state.y) < 0.8


@pytest.mark.parametrize("silence", [0.3, 1.0])
def test_after_a_silence_the_stop_begins_just_below_the_cars_speed(make_rig, silence):
    rig = make_rig({"command.type": "ackermann"})
    rig.run(1.0)
    rig.tamper, first = lambda odometry: None, len(rig.commands)
    rig.plant.advance(rig.plant.time + silence)
    speed = rig.state.speed
    rig.driver.watch()
    assert rig.driver.reason is Reason.STALE_STATE
    assert speed - 2.0 < rig.commands[first].speed < speed


@pytest.mark.parametrize("pedal", [None, -3.0])
def test_a_clock_that_leaps_ahead_does_not_lock_the_wheels(make_rig, pedal):
    rig = make_rig({"limits.max_speed": 8.0, "command.type": "ackermann"})
    rig.run(2.0)
    if pedal:  # the last command before the leap brakes
        rig.set({"actions.acceleration.max": pedal})
        rig.run(0.1)
    first, rig.clock_shift = len(rig.commands) - 1, 3600.0
    rig.driver.watch()
    rig.assert_stops_and_holds(Reason.STALE_STATE)
    assert np.diff([command.speed for command in rig.commands[first:]]).min() > -2.0
