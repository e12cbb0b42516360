"""The path to follow: a smooth curve through given points, evenly resampled, with its widths."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mppi_ros.core import curve
from mppi_ros.core.settings import Limits
from mppi_ros.core.speed_profile import safe_speeds
from mppi_ros.errors import InputError

MAX_POINTS = 100_000
MAX_LENGTH = 100_000.0  # m
SPACING = 0.1  # m between rows, where the points are dense enough to tell
NO_LIMIT = 1e3  # m/s

# The columns of the kernels' table. Each four are read together and have a part of the table to
# themselves, so that neighbouring samples read from the same cache lines.
X, Y, COS, SIN, CURVATURE, LEFT, RIGHT, SPEED_LIMIT, HEADING, SAFE_SPEED = range(10)
PARTS = 3

Array = NDArray[np.float64]


class Frame(NamedTuple):
    """What the kernels need to know about a table."""

    x: float = 0.0  # the world point that its positions count from
    y: float = 0.0
    spacing: float = 1.0
    rows: float = 1.0
    closed: float = 0.0
    direction: float = 1.0
    end_x: float = 0.0
    end_y: float = 0.0
    end_yaw: float = 0.0


class Spline:
    """A curve through `points` [n, 2], which may be unevenly spaced or repeated.

    `left` and `right` (m) and `speeds` (m/s) are one number, or one for each point. It is closed
    if `closed` says so or, by default, if the last point repeats the first. `reverse` asks to drive
    it backwards, and `end_yaw` to end with another heading than the curve's.
    """

    def __init__(
        self,
        points: ArrayLike,
        left: ArrayLike = 1.5,
        right: ArrayLike = 1.5,
        closed: bool | None = None,
        speeds: ArrayLike | None = None,
        reverse: bool = False,
        end_yaw: float | None = None,
    ) -> None:
        knots = _knots(points, left, right, NO_LIMIT if speeds is None else speeds)
        knots, chord_length, self.closed = _distinct(knots, closed)
        self.knots = knots  # the distinct points given: rows of x, y, left, right and speed
        count = min(chord_length / SPACING, max(16 * len(knots), 2048), 32_768)
        rows = np.empty((curve.ROW, max(int(count), len(knots), 64)))
        self.length: float = curve.resample(knots, self.closed, rows)
        self.spacing = self.length / (rows.shape[1] - (not self.closed))
        self.rows = rows  # as in `curve`
        self.points: Array = rows[:2].T
        self.left, self.right, speed_limits, self.headings, self.curvature = rows[2:7]
        self.speeds: Array | None = None if speeds is None else speed_limits
        self.reverse = reverse
        if end_yaw is not None and not math.isfinite(end_yaw):
            raise InputError("the spline's end heading is not finite")
        self.end_yaw = float(self.headings[-1] + math.pi * reverse if end_yaw is None else end_yaw)

    def project(
        self, x: float, y: float, yaw: float | None = None, near: float | None = None
    ) -> tuple[float, float]:
        """A point's progress along the spline and its offset to the left, in metres.

        With `near`, an earlier progress, it stays on that branch unless the point is far off it.
        Otherwise it takes an open spline's start if it is there, or else the nearest branch that
        runs the way of `yaw`, and of equals the first.
        """
        heading = math.nan if yaw is None else yaw + math.pi * self.reverse
        start = math.nan if near is None else near
        return curve.project(
            self.rows, self.spacing, self.closed, *map(float, (x, y, heading, start))
        )

    def pose(self, progress: float) -> tuple[float, float, float]:
        """x, y and heading at a progress. An open spline goes straight on beyond its ends."""
        row, beyond = curve.nearest_row(
            len(self.points), self.spacing, self.closed, float(progress)
        )
        x, y, _, _, _, heading, curvature, cos, sin = self.rows[:, row].tolist()
        return x + beyond * cos, y + beyond * sin, heading + beyond * curvature

    def frame(self) -> Frame:
        """What goes with `table`."""
        (x, y), (end_x, end_y) = self.points[[0, -1]].tolist()
        sizes = self.spacing, float(len(self.points)), float(self.closed)
        return Frame(x, y, *sizes, -1.0 if self.reverse else 1.0, end_x, end_y, self.end_yaw)

    def table(self, limits: Limits) -> NDArray[np.float32]:
        """The rows that the kernels read, flat."""
        table = np.zeros((PARTS, len(self.points), 4), np.float32)
        scale = 1.0 if self.speeds is None else limits.speed_scale
        x, y, left, right, speeds, heading, curvature, cos, sin = self.rows
        caps = np.minimum(speeds * scale, limits.max_speed)
        safe = safe_speeds(curvature, caps, self.spacing, self.closed, limits)
        columns = (x - x[0], y - y[0], cos, sin, curvature, left, right, caps, heading, safe)
        for index, column in enumerate(columns):
            table[index // 4, :, index % 4] = column
        return table.reshape(-1)


def _knots(points: ArrayLike, *attributes: Any) -> Array:
    """Rows of x, y, left, right and speed."""
    try:
        positions = np.asarray(points, np.float64)
    except (TypeError, ValueError):
        positions = np.empty(0)
    if positions.ndim != 2 or positions.shape[1] not in (2, 3) or len(positions) < 2:
        raise InputError("a spline needs at least two points, as rows of x and y")
    if len(positions) > MAX_POINTS:
        raise InputError(f"the spline has {len(positions)} points; the limit is {MAX_POINTS}")
    knots = np.empty((len(positions), 5))
    knots[:, :2] = positions[:, :2]
    for column, values in enumerate(attributes, 2):
        if np.shape(values) not in ((), (len(knots),)):
            raise InputError("a spline's widths and speeds must be one number, or one a point")
        knots[:, column] = values
    if not np.isfinite(knots).all():
        raise InputError(
            f"point {np.argwhere(~np.isfinite(knots))[0, 0]} of the spline is not finite"
        )
    if knots[:, 4].min() < 0.0:
        raise InputError("a spline's speeds must not be negative")
    return knots


def _distinct(knots: Array, closed: bool | None) -> tuple[Array, float, bool]:
    """The knots without repeats, the length of their polygon, and whether it is closed."""
    length = curve.polygon_length(knots)
    if not length <= MAX_LENGTH:
        raise InputError(f"the spline is {length:.3g} m long; the limit is {MAX_LENGTH:.0f} m")
    # A point that nearly repeats its neighbour says nothing about the direction.
    apart = max(1e-4, min(0.02 * length / len(knots), 0.05))
    knots = knots[: curve.drop_repeats(knots, apart)]
    gap = math.dist(knots[0, :2], knots[-1, :2])
    repeats = gap < apart and len(knots) > 3
    closed = repeats if closed is None else closed
    if closed and gap < apart:
        knots = knots[:-1]
    if len(knots) < 2 + closed:
        raise InputError(
            f"{'a closed' if closed else 'a'} spline needs {2 + closed} distinct points"
        )
    return knots, length + gap * closed, bool(closed)
