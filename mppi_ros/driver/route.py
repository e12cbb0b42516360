"""Paths, boundaries and the map, from whatever frame they come in to the controller.

The controller plans in the path's own frame if that is a world frame, and the state is moved
there: a drifting `odom` then never rebuilds the spline. A path seen from the vehicle is placed in
the state's frame, where the vehicle was at its stamp.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mppi_ros.core.controller import MppiController
from mppi_ros.core.grid import Grid
from mppi_ros.core.spline import Spline
from mppi_ros.driver.frames import IDENTITY, Frames, Pose, compose, placed_path
from mppi_ros.driver.journey.journey import Journey
from mppi_ros.driver.messages import Path
from mppi_ros.driver.steadying import MEMORY, steadied
from mppi_ros.errors import InputError
from mppi_ros.settings.schema import Settings
from mppi_ros.tracks.corridor import boundary_widths

PATH, LEFT, RIGHT = "spline", "left_boundary", "right_boundary"
Map = tuple[Grid, float, str]  # with its stamp and frame


class Route:
    """Keeps what has arrived until `refresh` can place it. Only `set_map` is for other threads."""

    def __init__(
        self,
        settings: Settings,
        controller: MppiController,
        frames: Frames,
        drop: Callable[[str, str], object],
        now: Callable[[], float],
    ) -> None:
        self.settings = settings
        self.journey = Journey()
        self.spline_stamp: float | None = None  # inf for one that never ages
        self.map_stamp: float | None = None
        self._controller, self._frames, self._drop, self._now = controller, frames, drop, now
        self._arrived: dict[str, Path] = {}  # not yet placed
        self._lines: dict[str, Path] = {}  # in a world frame
        self._as_sent: dict[str, tuple[Path, float]] = {}  # before averaging, and since when
        self._changed = False
        self._new_map: Map | None = None  # the newest to arrive
        self._last_map: Map | None = None  # the last of those that was dealt with
        self._map: Map | None = None  # in a world frame
        self._map_in_use: tuple[Grid, Pose] | None = None
        line = Spline([(0.0, 0.0), (1.0, 0.0)])
        line.pose(line.project(0.0, 0.0)[0])  # compiles now, and not in the first stop

    def add(self, topic: str, path: Path) -> None:
        """A valid path or boundary. Where boundaries follow the path, the spline waits for them."""
        self._arrived[topic] = path
        if topic == PATH and not (self._lines.keys() | self._arrived.keys()) & {LEFT, RIGHT}:
            self.refresh()

    def set_spline(self, spline: Spline, frame: str) -> None:
        """A finished spline that never ages."""
        self._lines.pop(PATH, None)
        self._controller.set_spline(self.journey.follow(spline))
        self._frames.planning, self.spline_stamp = frame, math.inf

    def set_map(self, grid: Grid, stamp: float, frame: str) -> None:
        """Takes effect with the next `refresh`."""
        self._new_map = (grid, stamp, frame)

    def retune(self, settings: Settings) -> None:
        """A new width or closure rebuilds the spline."""
        old, self.settings = self.settings, settings
        self._changed |= (old.track, old.spline) != (settings.track, settings.spline)

    def refresh(self) -> None:
        """Hands the controller whatever is new and can be placed."""
        if not self._frames.known:
            return
        for topic, path in list(self._arrived.items()):
            if anchor := self._anchor(topic, path.frame, path.stamp):
                self._take_line(topic, placed_path(path, anchor[1], anchor[0]))
        for topic, line in self._lines.items():
            sent, since = self._as_sent[topic]
            if line.points is not sent.points and self._now() - since > MEMORY:  # no jitter, then
                self._lines[topic], self._changed = line._replace(points=sent.points), True
        if self._changed and PATH in self._lines:
            self._changed = False
            self._rebuild(self._lines[PATH])
        if (arrived := self._new_map) is not self._last_map and arrived is not None:
            self._take_map(arrived)
        if self._map is not None:
            self._place_map(*self._map)

    def _anchor(self, topic: str, frame: str, stamp: float) -> tuple[str, Pose] | None:
        """See `Frames.anchor`. What can never be placed is dropped."""
        try:
            return self._frames.anchor(frame, stamp)
        except InputError as error:
            self._arrived.pop(topic, None)
            self._drop(topic, str(error))
            return None

    def _take_line(self, topic: str, path: Path) -> None:
        last, settings, now = self._lines.get(topic), self.settings.spline, self._now()
        sent, since = self._as_sent.get(topic, (None, now))
        if same := last is not None and _same(path, sent):
            path = last._replace(stamp=path.stamp)
        else:
            self._as_sent[topic] = path, now
            if last and settings.jitter and not settings.closed and now - since < MEMORY:
                path = steadied(path, last, settings.jitter, now - since)
        if topic == PATH and same and not self._changed:
            self.spline_stamp = path.stamp
        self._changed |= not same
        self._lines[topic] = path
        del self._arrived[topic]

    def _take_map(self, arrived: Map) -> None:
        grid, stamp, frame = arrived
        if anchor := self._anchor("map", frame, stamp):
            self._map = (grid.at(compose(anchor[1], grid.origin)), stamp, anchor[0])
        if anchor or not self._frames.missing:
            self._last_map = arrived

    def _rebuild(self, path: Path) -> None:
        def build(points: np.ndarray, **options: Any) -> Spline:
            return self._spline(points, path.frame, **options)

        try:
            self._controller.set_spline(self.journey.begin(path, build))
        except InputError as error:
            del self._lines[PATH]
            self._drop(PATH, str(error))
        else:
            self._frames.planning, self.spline_stamp = path.frame, path.stamp

    def _spline(self, points: np.ndarray, frame: str, **options: Any) -> Spline:
        half = self.settings.track.width / 2
        options = {"closed": self.settings.spline.closed or None, **options}
        spline = Spline(points, half, half, **options)
        left, right = (self._boundary(side, frame) for side in (LEFT, RIGHT))
        if left is None and right is None:
            return spline
        widths = boundary_widths(spline.points, spline.closed, left, right, half)
        return Spline(spline.points, *widths, **options | {"closed": spline.closed})

    def _boundary(self, side: str, frame: str) -> np.ndarray | None:
        line = self._lines.get(side)
        pose = line and self._frames.between(frame, line.frame)
        if line is None or pose is None:
            self._changed |= line is not None  # tries again until there is a transform
            return None
        return placed_path(line, pose, frame).points

    def _place_map(self, grid: Grid, stamp: float, frame: str) -> None:
        """Again whenever its frame has drifted by a good part of a cell."""
        pose = self._frames.between(self._frames.planning, frame)
        if pose is None:
            return
        used, old = self._map_in_use or (None, IDENTITY)
        if grid is not used or self._frames.drift(old, pose) > grid.resolution / 4:
            moved = self.journey.grid = grid.at(compose(pose, grid.origin))
            self._controller.set_map(moved)
            self._map_in_use = (grid, pose)
        self.map_stamp = stamp


def _same(path: Path, other: Path | None) -> bool:
    """A path that is only repeated keeps its spline, and the vehicle's place on it."""
    if other is None or path.frame != other.frame:
        return False
    lines: tuple[Any, Any] = ((path.points, other.points), (path.yaws, other.yaws))
    return all(np.array_equal(*pair) for pair in lines)
