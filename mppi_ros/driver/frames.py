"""Poses in the plane, the frames that they are given in, and where the vehicle has been."""

import math
from bisect import bisect
from collections import deque
from collections.abc import Callable

import numpy as np

from mppi_ros.driver.messages import Odometry, Path
from mppi_ros.driver.validation import MAX_COORDINATE
from mppi_ros.errors import InputError

Pose = tuple[float, float, float]  # x, y, yaw
# (target, source, static) -> the newest pose of frame `source` in frame `target`, or None.
# `static` allows only frames that are mounted on `target`.
Lookup = Callable[[str, str, bool], Pose | None]

IDENTITY: Pose = (0.0, 0.0, 0.0)
MEMORY = 5.0  # s of poses kept
SLACK = 0.3  # s that a pose is carried on by its twist


def wrapped(angle: float) -> float:
    """The same angle within +-pi."""
    return math.remainder(angle, math.tau)


def compose(outer: Pose, inner: Pose) -> Pose:
    """`inner`, which is given relative to `outer`, in the frame that `outer` is given in."""
    cos, sin = math.cos(outer[2]), math.sin(outer[2])
    x, y, yaw = inner
    return outer[0] + cos * x - sin * y, outer[1] + sin * x + cos * y, outer[2] + yaw


def placed_path(path: Path, pose: Pose, frame: str) -> Path:
    """`path` in `frame`, where its own frame has `pose`."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    points = path.points @ np.array([[cos, sin], [-sin, cos]]) + pose[:2]
    return Path(path.stamp, points, frame, None if path.yaws is None else path.yaws + pose[2])


def placed_odometry(odometry: Odometry, pose: Pose, frame: str) -> Odometry:
    """`odometry` in `frame`, where its own frame has `pose`."""
    x, y, _ = compose(pose, (*odometry.position[:2], 0.0))
    cos, sin = math.cos(pose[2] / 2), math.sin(pose[2] / 2)
    i, j, k, w = odometry.orientation
    turned = (cos * i - sin * j, cos * j + sin * i, cos * k + sin * w, cos * w - sin * k)
    return odometry._replace(position=(x, y, odometry.position[2]), orientation=turned, frame=frame)


class Frames:
    """Relates the state's frame, the vehicle's, and any other that `lookup` knows."""

    def __init__(self, lookup: Lookup | None) -> None:
        self._find = lookup or (lambda *_: None)
        self._seen: deque[Odometry] = deque(maxlen=10_000)
        self._link: tuple[str, Pose] = ("", IDENTITY)  # a planning frame, and the state's in it
        self.planning = ""  # the frame to plan in; "" is the state's
        self.missing = ""  # the last transform that was not found. Its reader clears it.

    @property
    def known(self) -> bool:
        """Whether odometry has told the names of its frames."""
        return bool(self._seen)

    def name(self, frame: str) -> str:
        """`frame` as tf spells it."""
        return (frame or (self._seen[-1].frame if self._seen else "")).lstrip("/")

    def add(self, odometry: Odometry) -> Odometry:
        """Remembers `odometry`, and returns it in the planning frame as far as that is known."""
        self._seen.append(odometry)
        while self._seen[0].stamp < odometry.stamp - MEMORY:
            self._seen.popleft()
        if self.planning in ("", odometry.frame) and not odometry.frame.startswith("/"):
            self._link = (odometry.frame, IDENTITY)
            return odometry
        pose = self.between(self.planning, "")
        if pose is not None:  # else the last one serves the stop
            self._link = (self.name(self.planning), pose)
        frame, pose = self._link
        return placed_odometry(odometry, pose, frame)

    def forget_the_past(self) -> None:
        """After a jump, earlier poses belong to another world."""
        while len(self._seen) > 1:
            self._seen.popleft()

    def between(self, target: str, source: str) -> Pose | None:
        """The newest pose of frame `source` in frame `target`."""
        target, source = self.name(target), self.name(source)
        if target == source or not (target and source):
            return IDENTITY
        pose = self._lookup(target, source, False)
        if pose is None:
            self.missing = f"from {source} to {target}"
        return pose

    def drift(self, old: Pose, new: Pose) -> float:
        """The most (m) that a change of a frame's pose moves its points near the vehicle."""
        if old == new:
            return 0.0
        x, y, _ = compose(self._link[1], (*self._seen[-1].position[:2], 0.0))
        lever = math.hypot(x - new[0], y - new[1])
        return math.dist(old[:2], new[:2]) + lever * abs(wrapped(old[2] - new[2]))

    def anchor(self, frame: str, stamp: float) -> tuple[str, Pose] | None:
        """A frame that stays behind as the vehicle moves, and where `frame` was in it at `stamp`.

        None without a transform.
        """
        frame, vehicle = self.name(frame), self._seen[-1].child_frame.lstrip("/")
        mount = None
        if frame != self.name("") and vehicle:
            mount = IDENTITY if frame == vehicle else self._lookup(vehicle, frame, True)
        if mount is not None:
            return self.name(""), compose(self._pose_at(stamp), mount)
        return None if self.between(frame, "") is None else (frame, IDENTITY)

    def _lookup(self, target: str, source: str, static: bool) -> Pose | None:
        """A transform that is not finite, or absurd, counts as missing."""
        pose = self._find(target, source, static)
        return pose if pose and math.hypot(*pose) <= MAX_COORDINATE else None

    def _pose_at(self, time: float) -> Pose:
        """Of the vehicle in the state's frame: the nearest odometry, carried on by its twist."""
        after = bisect(self._seen, time, key=lambda odometry: odometry.stamp)
        around = [self._seen[index] for index in (after - 1, after) if 0 <= index < len(self._seen)]
        nearest = min(around, key=lambda odometry: abs(odometry.stamp - time))
        dt = time - nearest.stamp
        if abs(dt) > SLACK:
            raise InputError("in the vehicle's frame, but there is no odometry from its stamp")
        turn = nearest.angular[2] * dt
        middle = (*nearest.position[:2], nearest.yaw + turn / 2)
        return compose(middle, (nearest.linear[0] * dt, nearest.linear[1] * dt, turn / 2))
