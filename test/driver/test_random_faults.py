"""Seeded random faults, and real threads. The rig checks every command as it is published."""

import itertools
import math
import sys
import threading

import numpy as np
import pytest

from mppi_ros.driver.messages import JointStates, Odometry, Path
from mppi_ros.driver.status import Reason


def random_faults(rig, random):
    """Things that may happen to a driver, each a function."""
    driver = rig.driver

    def pick(*choices):
        return choices[random.integers(len(choices))]

    def wild(count):
        values = random.normal(size=count) * 10.0 ** random.integers(-3, 4)
        if random.random() < 0.3:
            values[random.integers(count)] = pick(math.nan, math.inf, 0.0, 1e300)
        return tuple(values.tolist())

    def stamp():
        return rig.clock() + pick(0.0, 0.0, 0.005, 0.05, -0.2, wild(1)[0])

    def frame():
        return pick("", "odom", "/odom", "base_link", "map")

    def state(**changes):
        driver.on_odometry(rig.plant.odometry()._replace(stamp=stamp(), **changes))

    def outage():
        rig.tamper = lambda odometry: None
        rig.run(pick(0.05, 0.15, 0.4))
        rig.tamper = lambda odometry: odometry

    tunings = {
        "limits.max_speed": (0.0, 1.0, 8.0, 30.0),
        "control.max_rate": (5.0, 100.0, 1000.0),
        "state.smoothing": (0.0, 0.03, 0.3),
        "state.offset_x": (0.0, -0.2),
        "track.width": (0.1, 3.0, 6.0),
        "safety.hold_braking": (0.0, 2.0),
        **{f"delay.{name}": (0.0, 0.05, 0.3) for name in rig.settings.actions},
        **{f"actions.{name}.rate": (1.5, 20.0) for name in rig.settings.actions},
    }
    return [
        lambda: driver.on_odometry(Odometry(stamp(), wild(3), wild(4), wild(3), wild(3), frame())),
        lambda: state(linear=wild(3)),
        lambda: state(angular=wild(3)),
        lambda: driver.on_joint_states(JointStates(stamp(), ["steering_angle"], wild(1))),
        lambda: driver.on_path(Path(stamp(), np.reshape(wild(12), (-1, 2)), frame())),
        lambda: driver.on_boundary("left", Path(stamp(), np.reshape(wild(8), (-1, 2)), frame())),
        lambda: driver.on_path(rig.straight(frame=frame())),
        lambda: rig.transforms.update({("map", "odom"): wild(3), ("odom", "map"): wild(3)}),
        lambda: setattr(rig, "clock_shift", rig.clock_shift + pick(-3.0, -0.01, 0.3, 1e4)),
        lambda: setattr(rig, "every", pick(1, 2, 10)),
        outage,
        driver.reset,
        lambda: driver.enable(False),
        *[lambda: rig.set({(key := pick(*tunings)): pick(*tunings[key])})] * 2,
        *[lambda: driver.enable(True)] * 6,
    ]


@pytest.mark.parametrize(
    ("seed", "preset", "kind"),
    [
        (0, "formula_student", "ackermann"),
        (1, "formula_student", "ackermann_acceleration"),
        (2, "formula_student", "array"),
        (3, "formula_student", "twist"),
        (4, "diff_drive", "twist_stamped"),
        (5, "diff_drive", "array"),
    ],
)
def test_no_sequence_of_faults_gives_a_wrong_command_or_none(make_rig, seed, preset, kind):
    rig = make_rig({"command.type": kind, "mppi.samples": 64}, preset)
    random, driver, healthy = np.random.default_rng(seed), rig.driver, rig.settings
    faults = random_faults(rig, random)
    for _ in range(250):
        held, enabled = not driver.status().armed, rig.logged("enabled")
        faults[random.integers(len(faults))]()
        driver.step()
        driver.review()
        rig.run(0.01 * random.integers(1, 5))
        assert not (held and driver.status().armed and rig.logged("enabled") == enabled)
    assert rig.logged("driving") > 0 and not rig.logged("solver error"), rig.log

    # Whatever has happened, it comes to rest, and drives again on good inputs.
    rig.settings, rig.every, rig.transforms = healthy, 2, {}
    driver.retune(healthy)
    driver.enable(False)
    rig.run(0.3)
    assert rig.run(8.0, until=lambda: driver.standing) and abs(rig.state.speed) < 0.1
    rig.plant.place()
    driver.on_boundary("left", rig.straight(y=2.0))
    driver.on_path(rig.straight())
    rig.run(0.5)
    driver.enable(True)
    assert rig.run(3.0, until=lambda: rig.state.speed > 0.5), rig.log[-5:]


def test_threads_interleave_without_a_command_out_of_turn(make_rig):
    """The rig would see a planned command after a stop has begun, or two that break a rate."""
    rig = make_rig({"limits.max_speed": 5.0, "mppi.samples": 64, "track.width": 50.0})
    driver, done, errors = rig.driver, threading.Event(), []
    switches = itertools.cycle([True] * 30 + [False])

    def repeat(job):
        try:
            while not done.wait(1e-4):
                job()
        except Exception as error:
            errors.append(error)

    jobs = [driver.watch, driver.status, lambda: driver.enable(next(switches))]
    threads = [threading.Thread(target=repeat, args=(job,)) for job in jobs]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        while rig.logged(Reason.DISARMED.value) < 20 or len(rig.commands) < 300:
            with rig.plant_lock:
                rig.plant.advance(rig.plant.time + 0.01)
            rig.deliver()
            assert not errors
    finally:
        done.set()
        for thread in threads:
            thread.join()
        sys.setswitchinterval(interval)
    assert not rig.bad and rig.logged("driving") > 0 and not rig.logged("solver error")
