"""What a cost can see besides the state and the action.

Everything here is computed on first use, so what no cost reads costs nothing.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

from mppi_ros.compiler.functions import clip, maximum, minimum, nearest, remainder, where
from mppi_ros.compiler.graph import UnsupportedError, anchored, apply, plain
from mppi_ros.core import grid, spline
from mppi_ros.core.problem import Problem

FAR = 1e6  # m


class Pose(NamedTuple):
    """A position (m) and heading (rad) in the world."""

    x: Any
    y: Any
    yaw: Any


class Trail(NamedTuple):
    """How a rollout got to its state: what it carries from step to step."""

    time: Any  # s since the plan's start
    along: Any  # m along the spline, from the table row at which the plan starts
    gradient_x: Any  # of `along`, by position
    gradient_y: Any
    speed: Any  # rate of change of `along`


class Place:
    """A point's place on the spline, refined from a guess with one row of the table.

    A rollout only ever looks near its last place, so it cannot jump to another branch at a
    hairpin or crossing, and a long track costs no more than a short one.
    """

    runs_on_symbols = True

    def __init__(self, frame: spline.Frame, start_row: Any, x: Any, y: Any, guess: Any) -> None:
        lowest = where(frame.closed > 0.0, -math.inf, 0.0)
        highest = where(frame.closed > 0.0, math.inf, frame.rows - 1.0)
        row = clip(start_row + nearest(guess / frame.spacing), lowest, highest)
        self._row = row - frame.rows * nearest(row / frame.rows + (0.5 / frame.rows - 0.5))
        self._rows = frame.rows
        cos, sin = self.read(spline.COS), self.read(spline.SIN)
        dx, dy = plain(x - frame.x) - self.read(spline.X), plain(y - frame.y) - self.read(spline.Y)
        ahead, across = dx * cos + dy * sin, dy * cos - dx * sin
        self.curvature = self.read(spline.CURVATURE)  # 1/m, positive in a left turn
        self.left, self.right = self.read(spline.LEFT), self.read(spline.RIGHT)  # widths, m
        # On the inside of a turn a metre driven is more than a metre of spline.
        stretch = 1.0 / maximum(1.0 - self.curvature * across, 0.3)
        beyond = ahead * stretch
        self.along = (row - start_row) * frame.spacing + beyond
        self.offset = across - 0.5 * self.curvature * ahead * beyond  # m, positive to the left
        turn = self.curvature * beyond
        self.heading = self.read(spline.HEADING) + turn  # rad
        self.tangent = cos - sin * turn, sin + cos * turn
        self.stretch, self.gradient = stretch, (cos * stretch, sin * stretch)

    def read(self, column: int) -> Any:
        """A column of this place's row of the table."""
        return apply("read", "spline", self._row + self._rows * (column // 4), 4, column % 4)


class Context:
    """The surroundings of one rollout at the end of one step."""

    runs_on_symbols = True

    def __init__(
        self,
        problem: Problem,
        start: tuple[Any, Any],
        trail: Trail,
        previous: tuple[Any, Any],
        state: Any,
        dt: Any,
    ) -> None:
        self.model, self.limits, self.footprint = problem.model, problem.limits, problem.footprint
        self.actuators = problem.actuators  # in the order of the actions
        self.previous_state, self.previous_action = previous
        self.dt = dt
        self.time = trail.time + dt
        self.direction = problem.spline.direction  # 1, or -1 on a spline to be driven backwards
        self._problem, self._trail, self._state = problem, trail, state
        self._start_row, self._start_offset = start

    @cached_property
    def place(self) -> Place:
        """Where the state's (x, y) is on the spline."""
        if not (hasattr(self._state, "x") and hasattr(self._state, "y")):
            raise UnsupportedError("this cost needs the spline, but the state has no x and y")
        x, y, trail = self._state.x, self._state.y, self._trail
        dx, dy = x - self.previous_state.x, y - self.previous_state.y
        guess = trail.along + dx * trail.gradient_x + dy * trail.gradient_y
        return Place(self._problem.spline, self._start_row, x, y, guess)

    def locate(self, x: Any, y: Any, ahead: Any) -> Place:
        """The place of a point that is about `ahead` metres in front of the state's (x, y)."""
        guess = self.place.along + ahead * self.place.stretch * self.direction
        return Place(self._problem.spline, self._start_row, x, y, guess)

    offset = property(lambda self: self.place.offset)
    curvature = property(lambda self: self.place.curvature)
    left = property(lambda self: self.place.left)
    right = property(lambda self: self.place.right)

    @property
    def heading_error(self) -> Any:
        """The yaw less the one that follows the spline, in [-pi, pi]."""
        wanted = self.place.heading + where(self.direction < 0.0, math.pi, 0.0)
        return remainder(self._state.yaw - wanted, 2.0 * math.pi)

    @property
    def progress(self) -> Any:
        """Metres along the spline since the plan's start."""
        return self.place.along - self._start_offset

    @property
    def speed(self) -> Any:
        """Speed along the spline over the step (for a terminal cost, the last step), m/s."""
        moved = self.place.along - self._trail.along
        return self._trail.speed if self._state is self.previous_state else moved / self.dt

    @property
    def remaining(self) -> Any:
        """Metres to the end of an open spline, negative beyond it."""
        frame = self._problem.spline
        to_end = (frame.rows - 1.0 - self._start_row) * frame.spacing - self.place.along
        return where(frame.closed > 0.0, FAR, to_end)

    @property
    def speed_limit(self) -> Any:
        """`limits.max_speed`, or the race line's scaled speed if that is lower."""
        return minimum(self.limits.max_speed, self.place.read(spline.SPEED_LIMIT))

    @property
    def safe_speed(self) -> Any:
        """The speed from which the turns ahead, and the end, can still be made."""
        return self.place.read(spline.SAFE_SPEED)

    @property
    def end(self) -> Pose:
        """The last pose of the spline."""
        frame = self._problem.spline
        return Pose(frame.end_x, frame.end_y, frame.end_yaw)

    def obstacle_distance(self, x: Any, y: Any) -> Any:
        """Metres from a world point to the map's nearest obstacle, negative inside one."""
        return grid.obstacle_distance(self._problem.grid, x, y)

    def occupancy(self, x: Any, y: Any) -> Any:
        """The value of the map's cell at a world point, from 0 (free) to 1."""
        return grid.occupancy(self._problem.grid, x, y)

    def trail(self, on_spline: bool) -> Trail:
        """What the next step starts from."""
        if not on_spline:
            return self._trail._replace(time=self.time)
        return Trail(self.time, self.place.along, *self.place.gradient, self.speed)


def in_world(problem: Problem, state: Any) -> Any:
    """A rollout's state, whose x and y count from the problem's origin, in world coordinates."""
    origins = {"x": problem.origin_x, "y": problem.origin_y}
    moved = {k: anchored(o, getattr(state, k)) for k, o in origins.items() if k in state._fields}
    return state._replace(**moved)


def in_rollout(problem: Problem, state: Any) -> Any:
    """The reverse of `in_world`."""
    origins = {"x": problem.origin_x, "y": problem.origin_y}
    return state._replace(
        **{k: getattr(state, k) - o for k, o in origins.items() if k in state._fields}
    )
