"""A closed loop of the real driver, controller and plant, whose messages a test can disturb."""

import math
import threading

import numpy as np
import pytest

from mppi_ros.driver.driver import Driver
from mppi_ros.driver.messages import Path
from mppi_ros.settings.build import make_controller
from mppi_ros.settings.files import load
from mppi_ros.settings.schema import change
from mppi_ros.sim.plant import Plant
from mppi_ros.sim.scoring import Scorer
from mppi_ros.tracks.load import load_track

TICK = 0.01  # s
QUICK = {"backend": "cpu", "mppi.threads": 1, "mppi.samples": 512, "start_enabled": True}


class Rig:
    """Checks every command as it is published. Without a `track`, a straight path along x."""

    def __init__(self, overrides=None, preset="formula_student", track=None, path=True):
        self.settings = load(preset, QUICK | (overrides or {}))
        self.track = load_track(track) if isinstance(track, str) else track
        start = self.track.start if self.track else (0.0, 0.0, 0.0)
        self.plant = Plant(self.settings, start, self.settings.mppi.seed, time=100.0)
        self.scorer = self.track and Scorer(self.track, self.settings.footprint, laps=100)
        self.commands, self.log, self.bad, self.states = [], [], [], []
        self.transforms = {}  # (target, source) -> pose
        self.static = {}
        self.clock_shift = 0.0
        self.every = 2  # ticks between states
        self.tamper = lambda odometry: odometry  # None drops it
        self.mutex, self.plant_lock = threading.Lock(), threading.Lock()
        self.controller = make_controller(self.settings, mutex=self.mutex)
        self.driver = Driver(
            self.settings, self.controller, self.publish, self.clock, self.lookup, self.logger
        )
        self._ticks, self._sent_at = 0, self.plant.time
        self._shift = 0.0  # of the clock at the last command
        if self.track and path:
            self.driver.set_spline(self.track.spline())
        elif path:
            self.driver.on_path(self.straight())

    @staticmethod
    def straight(start=-5.0, end=600.0, y=0.0, stamp=0.0, frame=""):
        x = np.linspace(start, end, 100)
        return Path(stamp, np.column_stack([x, np.full_like(x, y)]), frame)

    @property
    def state(self):
        return self.plant.state

    def clock(self):
        return self.plant.time + self.clock_shift

    def lookup(self, target, source, static):
        return (self.static if static else self.transforms).get((target, source))

    def logger(self, level, message):
        self.log.append(message)

    def logged(self, text):
        return sum(text in message for message in self.log)

    def set(self, changes):
        self.settings = change(self.settings, changes, live=True)
        self.driver.retune(self.settings)

    def publish(self, command):
        """Collects faults rather than raising, which the driver would turn into a stop."""
        self.bad += [(what, self.commands[-1:], command) for what in self._faults(command)]
        self.commands.append(command)
        self._sent_at, self._shift = self.plant.time, self.clock_shift
        with self.plant_lock:
            self.plant.send(command)

    def _faults(self, command):
        if not all(map(math.isfinite, (*command.action, *command[2:]))):
            yield "not finite"
        last = self.commands[-1] if self.commands else command
        elapsed = command.stamp - last.stamp + max(self._shift - self.clock_shift, 0.0)
        stopping, actions = self.driver.reason is not None, self.settings.actions.items()
        for (name, limits), value, old in zip(actions, command.action, last.action, strict=True):
            if not limits.min <= value <= limits.max:
                yield f"{name} is out of range"
            if abs(value - old) > limits.rate * (elapsed + 1e-6) and limits.rate < math.inf:
                yield f"{name} changes too fast"
            if stopping and name == "acceleration" and value > max(old, 0.0):
                yield "a stop drives"
        if abs(command.speed) > max(
            abs(last.speed), self.settings.limits.max_speed * (not stopping)
        ):
            yield "the speed rises beyond its limit, or in a stop"

    def deliver(self):
        odometry = self.plant.odometry()
        odometry = odometry and self.tamper(odometry._replace(stamp=self.clock()))
        if odometry:
            if joints := self.plant.joint_states():
                self.driver.on_joint_states(joints._replace(stamp=self.clock()))
            self.driver.on_odometry(odometry)
            self.driver.step()
            self.driver.review()

    def advance(self):
        """One tick of the watchdog and the plant."""
        self.driver.watch()
        self.plant.advance(self.plant.time + TICK)
        self.states.append(self.state)
        if self.scorer:
            self.scorer.update(self.plant.time, *self.plant.pose)
        assert not self.bad
        period = max(self.settings.mppi.dt, 1.0 / self.settings.control.max_rate)
        assert self.plant.time - self._sent_at < 1.25 * period + 4 * TICK, "no command"

    def run(self, seconds, until=lambda: False):
        """Returns whether `until` came true."""
        for _ in range(round(seconds / TICK)):
            if until():
                return True
            if self._ticks % self.every == 0:
                self.deliver()
            self._ticks += 1
            self.advance()
        return until()

    def assert_stops_and_holds(self, reason):
        """Comes to rest without reversing, says why once, and stays."""
        first = len(self.states)
        assert self.run(6.0, until=lambda: self.driver.standing)
        assert self.driver.reason is reason, self.log
        resting = self.plant.pose
        self.run(0.5)
        assert math.dist(resting[:2], self.plant.pose[:2]) < 0.01
        backwards = sum(max(-state.speed, 0.0) * TICK for state in self.states[first:])
        assert backwards < 0.03  # a sprung body rocks back a little
        assert self.driver.reason is reason
        assert self.logged(reason.value) == 1, self.log


@pytest.fixture
def make_rig():
    return Rig


@pytest.fixture
def cruising():
    """At 5 m/s along a straight."""
    rig = Rig({"limits.max_speed": 5.0})
    rig.run(1.2)
    assert rig.driver.reason is None and rig.state.speed > 4.0
    return rig
