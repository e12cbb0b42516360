"""Every way in which the node must stop the vehicle, against a real process."""

import copy
import math
import os
import signal
import termios

import numpy as np
import pytest

pytest.importorskip("ackermann_msgs")

from diagnostic_msgs.msg import DiagnosticStatus
from rig import PERIOD, loop, path_message, stamp
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray


def assert_within_limits(rig):
    steering, acceleration = rig.settings.actions.values()
    stamps, angles, pedals = np.array(
        [(c.stamp, c.steering_angle, c.acceleration) for c in rig.commands]
    ).T
    assert (abs(angles) <= steering.max + 1e-6).all()
    assert ((acceleration.min <= pedals) & (pedals <= acceleration.max)).all()
    assert (abs(np.diff(angles)) <= steering.rate * np.maximum(np.diff(stamps), 0) + 1e-5).all()


def assert_stops(rig, reason, **options):
    """The vehicle comes to rest on the track, and the reason is reported and logged once."""
    rig.until(lambda: rig.speed < 0.01 and rig.reason == reason, **options)
    rig.run(0.2, **options)
    assert abs(rig.speed) < 0.01 and rig.commands[-1].acceleration <= 0
    assert not rig.scorer.contacts
    rig.wait(lambda: f"]: {reason}" in rig.log)
    assert rig.log.count(f"]: {reason}") == 1
    assert_within_limits(rig)


def assert_holds_until_enabled(rig):
    rig.run(0.6)
    assert rig.speed < 0.01 and rig.report["armed"] == "False"
    rig.drive(2.0)


def test_it_starts_disarmed_and_reset_never_arms(rig):
    assert rig.controller.log.index("]: ready") < rig.controller.log.index("]: disarmed")
    assert rig.call(Trigger, "reset").success
    assert rig.report["level"] == DiagnosticStatus.OK
    assert_holds_until_enabled(rig)


def test_missing_state_stops_it_from_speed_in_mid_corner(rig):
    rig.drive(18.0)
    rig.until(lambda: abs(rig.speed * rig.plant.state.yaw_rate) > 10.0)
    assert_stops(rig, "stale state", state=None)
    assert rig.report["level"] == DiagnosticStatus.ERROR
    assert_holds_until_enabled(rig)


def test_enable_false_stops_it(rig):
    rig.drive()
    rig.enable(False)
    assert_stops(rig, "disarmed")
    assert_holds_until_enabled(rig)


def test_a_pose_jump_stops_it(rig):
    def shifted(message):
        message.pose.pose.position.x += 5.0
        return [message]

    rig.drive()
    assert_stops(rig, "pose jump", state=shifted)


def test_time_that_jumps_back_stops_it(rig):
    rig.drive()
    rig.time -= 1.0
    rig.commands.clear()
    assert_stops(rig, "time jumped back")
    assert_holds_until_enabled(rig)


def test_a_spline_out_of_reach_stops_it(rig):
    rig.drive()
    rig.spline.publish(path_message(loop(rig.track.points) + 500.0))
    assert_stops(rig, "spline out of reach")


def test_a_spline_past_its_age_stops_it(rig):
    rig.drive()
    assert rig.set("safety.spline_timeout", 0.5).successful
    assert_stops(rig, "stale spline")


def test_a_track_narrower_than_the_car_stops_it(rig):
    rig.drive(3.0)
    assert rig.set("track.width", 1.0).successful
    rig.until(lambda: rig.reason == "no collision-free plan")
    assert abs(rig.speed) < 0.01 and rig.report["armed"] == "False" and not rig.scorer.contacts


def test_a_speed_limit_of_0_stops_it_until_it_is_raised(rig):
    rig.drive()
    assert rig.set("limits.max_speed", 0).successful
    assert_stops(rig, "limits.max_speed is 0")
    assert rig.set("limits.max_speed", 5).successful
    rig.until(lambda: rig.speed > 2.0)


def test_a_solver_error_stops_it(rig):
    rig.drive()
    rig.inject("solver fails")
    assert_stops(rig, "solver error")
    assert "CUDA_ERROR_LAUNCH_FAILED" in rig.report["message"]
    rig.inject("")
    assert_holds_until_enabled(rig)


@pytest.mark.parametrize("fault", ["solver hangs", "display hangs"])
def test_the_watchdog_stops_it_while_the_mutex_is_held(rig, fault):
    rig.listen(MarkerArray, "markers")
    rig.drive()
    rig.inject(fault)
    rig.until(lambda: "hanging" in rig.log, patient=False)
    # Time stands just past the deadline until the watchdog has spoken.
    rig.run(rig.settings.control.deadline + 3 * PERIOD, patient=False)
    rig.wait(lambda: rig.reason == "missed deadline" and rig.commands[-1].acceleration < 0)
    assert_stops(rig, "missed deadline")
    rig.enable(False)  # services still answer


def test_it_stops_while_its_log_cannot_be_written(start):
    terminal, stderr = os.openpty()
    rig = start({"start_enabled": True}, stderr=stderr)
    rig.spline.publish(path_message(loop(rig.track.points)))
    rig.until(lambda: rig.speed > 6.0)
    termios.tcflow(stderr, termios.TCOOFF)  # as Ctrl-S does
    rig.until(lambda: rig.speed < 0.01 and rig.reason == "stale state", seconds=3.0, state=None)
    termios.tcflow(stderr, termios.TCOON)
    said = b""
    while b"stale state" not in said:
        said += os.read(terminal, 4096)
    os.close(terminal), os.close(stderr)


def test_bad_messages_are_dropped_and_it_drives_on(rig):
    def with_bad_ones(good):
        bad = [copy.deepcopy(good) for _ in range(5)]
        bad[0].pose.pose.position.x = math.nan
        bad[1].twist.twist.angular.z = math.nan
        bad[2].header.stamp = stamp(rig.time - 0.1)
        bad[3].header.stamp = stamp(rig.time + 100.0)
        bad[4].pose.pose.orientation.z = bad[4].pose.pose.orientation.w = 0.0
        return [bad[round(rig.time / PERIOD) % 5], good]

    rig.drive()
    before = int(rig.fresh_report()["dropped"])
    rig.run(1.0, state=with_bad_ones)
    for points in ([], [(0, 0)], [(0, 0), (math.nan, 1)], [(0, 0), (1e7, 0)]):
        rig.spline.publish(path_message(points))
        rig.run(0.2)
    assert int(rig.fresh_report()["dropped"]) == before + 50 + 4
    assert rig.reason == "" and rig.speed > 5 and not rig.scorer.contacts
    assert_within_limits(rig)


@pytest.mark.parametrize(
    ("first", "second"),
    [("SIGINT", "SIGINT"), ("SIGTERM", "SIGTERM"), ("SIGTSTP", "SIGQUIT")],
)
def test_two_signals_stop_it_from_speed_in_mid_corner_without_state(start, first, second):
    rig = start({"start_enabled": True})
    rig.spline.publish(path_message(loop(rig.track.points)))
    rig.until(lambda: rig.speed > 18.0)
    rig.until(lambda: abs(rig.speed * rig.plant.state.yaw_rate) > 10.0)
    process = rig.controller.popen
    process.send_signal(signal.Signals[first])
    rig.wait(lambda: "]: shutting down" in rig.log)
    process.send_signal(signal.Signals[second])
    began = rig.time
    rig.until(lambda: rig.speed < 0.01 or process.poll() is not None, state=None)
    assert rig.speed < 0.01 and rig.time - began < 4.0
    rig.until(lambda: process.poll() is not None, state=None)
    assert process.returncode == 0 and "Traceback" not in rig.log
    assert rig.speed < 0.01 and rig.commands[-1].acceleration <= 0 and not rig.scorer.contacts
    assert rig.log.count("]: shutting down") == 1
