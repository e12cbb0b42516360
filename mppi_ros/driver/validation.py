"""What makes a message bad. Each check returns the cause, or "" for a good message."""

import math
from collections.abc import Mapping

import numpy as np

from mppi_ros.driver.messages import JointStates, Odometry, Path

MAX_POINTS = 100_000  # of a path
MAX_LENGTH = 100_000.0  # m, of a path
MAX_COORDINATE = 1e8  # m: ten times the largest UTM coordinate
MAX_VELOCITY = 1e3  # m/s or rad/s
CLOCK_SKEW = 0.1  # s that a stamp may lead the clock; /clock often ticks at only 10 Hz
MOVING = 0.5  # m/s: clearly more than the noise of a vehicle at rest
ALIVE = 10  # changes of a pose that tell a vehicle from a bench test, whose pose stands


def check_stamp(stamp: float, last: float, now: float, timeout: float) -> str:
    """A state must be newer than the `last` one, and neither from the future nor too old."""
    if not stamp <= now + CLOCK_SKEW:
        return "stamped in the future (do the clocks and use_sim_time agree?)"
    if stamp <= last:
        return "out of order"
    if stamp < now - timeout:
        return "older than state.timeout on arrival (do the clocks and use_sim_time agree?)"
    return ""


def check_odometry(odometry: Odometry) -> str:
    """Finite, within physical bounds, and with an orientation."""
    twist = math.hypot(*odometry.linear, *odometry.angular)
    distance, length = math.hypot(*odometry.position), math.hypot(*odometry.orientation)
    if not math.isfinite(twist + distance + length):
        return "not finite"
    if distance > MAX_COORDINATE or twist > MAX_VELOCITY:
        return f"beyond {MAX_COORDINATE:g} m or {MAX_VELOCITY:g} m/s"
    return "" if 0.5 < length < 2.0 else "its quaternion is zero, or far from unit length"


class MotionCheck:
    """Compares the pose with the twist: either may fail while the stamps stay fresh."""

    def __init__(self) -> None:
        self._first: Odometry | None = None  # of the last second
        self._stamp = self._travel = 0.0
        self._pose: object = None
        self._changes = 0

    def is_repeat(self, odometry: Odometry) -> bool:
        """Whether a pose that used to move is exactly the last one, although the vehicle moves."""
        frozen = (odometry.position, odometry.orientation) == self._pose
        return frozen and self._changes > ALIVE and math.hypot(*odometry.linear) > MOVING

    def add(self, odometry: Odometry, slack: float) -> str:
        """Says so if the pose moves on while the twist says it cannot, as a twist left at 0 does.

        Such a vehicle would seem to stand, and be told to accelerate without end.
        """
        last, self._pose = self._pose, (odometry.position, odometry.orientation)
        self._changes += last != self._pose
        first = self._first
        if first is None or odometry.stamp - first.stamp > 1.0:
            first = self._first = odometry
            self._stamp, self._travel = odometry.stamp, 0.0
        self._travel += math.hypot(*odometry.linear) * (odometry.stamp - self._stamp)
        self._stamp = odometry.stamp
        moved = math.dist(odometry.position[:2], first.position[:2])
        if moved <= 2.0 * self._travel + slack:
            return ""
        self._first = None
        return f"the pose moved {moved:.2f} m while its twist accounts for {self._travel:.2f} m"


def check_joints(joints: JointStates, ranges: Mapping[str, float] | None = None) -> str:
    """NaN is how ros2_control says "not measured". Only a joint of `ranges` needs a position."""
    for values in (joints.positions, joints.velocities):
        if len(values) not in (0, len(joints.names)):
            return "its arrays differ in length"
        if any(abs(value) > MAX_COORDINATE for value in values):
            return f"not finite, or beyond {MAX_COORDINATE:g}"
    for name, position in zip(joints.names, joints.positions, strict=False):
        if ranges and name in ranges and not abs(position) <= ranges[name]:
            return f"{name} is not finite, or beyond {ranges[name]:.3g}"
    return ""


def check_path(path: Path) -> str:
    """At least two distinct finite points, within the size limits."""
    points = path.points
    if len(points) > MAX_POINTS:
        return f"more than {MAX_POINTS} points"
    if len(points) < 2:
        return "fewer than two points"
    if not (np.abs(points).max() <= MAX_COORDINATE and math.isfinite(path.stamp)):
        return f"not finite, or beyond {MAX_COORDINATE:g} m"
    if path.yaws is not None and not np.isfinite(path.yaws).all():
        return "an orientation is not finite"
    length = np.hypot(*np.diff(points, axis=0).T).sum()
    if length > MAX_LENGTH:
        return f"longer than {MAX_LENGTH:g} m"
    return "" if length > 1e-3 else "all its points are the same"
