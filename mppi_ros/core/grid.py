"""A map of obstacles, as a distance field that costs can read."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mppi_ros.compiler.functions import clip, maximum, nearest, where
from mppi_ros.compiler.graph import apply, plain
from mppi_ros.core.distance_field import (
    COLUMNS,
    DISTANCE,
    OCCUPANCY,
    SLOPE_X,
    SLOPE_Y,
    distance_table,
)
from mppi_ros.errors import InputError

MAX_CELLS = 4096 * 4096  # the kernels count cells in float32, which is exact up to here
MAX_SIDE = 16_384  # cells
EMPTY = np.array([1e3, 0.0, 0.0, 0.0], np.float32)  # the table when there is no map

Origin = tuple[float, float, float]  # x, y and yaw of the first cell's outer corner


class Frame(NamedTuple):
    """What the kernels need to know about a table."""

    x: float = 0.0  # of the origin
    y: float = 0.0
    cos: float = 1.0
    sin: float = 0.0
    resolution: float = 1.0
    width: float = 1.0  # in cells
    height: float = 1.0
    walled: float = 1.0  # 1 if the edge's distances hold beyond it, 0 if all beyond it is free


class Grid:
    """`occupancy` [height, width] is as in nav_msgs/OccupancyGrid: 0 to 100, or -1 for unknown.

    Cells from `occupied` up are obstacles, over their whole square. So are unknown cells and all
    that lies outside the map, unless `unknown_is_free`.
    """

    def __init__(
        self,
        occupancy: ArrayLike,
        resolution: float,
        origin: Origin = (0.0, 0.0, 0.0),
        occupied: int = 65,
        unknown_is_free: bool = False,
    ) -> None:
        if not 1e-4 <= resolution <= 1e3:
            raise InputError(f"the map's resolution is {resolution:g}; it must be 0.0001 to 1000 m")
        self.origin, self.resolution = _checked_origin(origin), float(resolution)
        self.occupancy = cells = _checked_cells(occupancy)
        self.occupied, self._walled = occupied, not unknown_is_free
        unknown = cells < 0
        solid = (cells >= occupied) | (unknown & self._walled)
        self._cells = distance_table(solid, self._walled, self.resolution)
        values = np.where(unknown, np.int8(100 * self._walled), cells)
        np.divide(values, np.float32(100.0), out=self._cells[..., OCCUPANCY])
        self.table = self._cells.reshape(-1)

    @property
    def frame(self) -> Frame:
        """What goes with `table`."""
        (x, y, yaw), (height, width) = self.origin, self.occupancy.shape
        sizes = self.resolution, float(width), float(height), float(self._walled)
        return Frame(x, y, math.cos(yaw), math.sin(yaw), *sizes)

    def at(self, origin: Origin) -> "Grid":
        """The same map in another place. It shares the table."""
        moved = copy.copy(self)
        moved.origin = _checked_origin(origin)
        return moved

    def distances(self, points: NDArray[np.complex128]) -> NDArray[np.float64]:
        """`Context.obstacle_distance` for an array of world points x + iy."""
        (x, y, yaw), (height, width) = self.origin, self.occupancy.shape
        local = (points - complex(x, y)) * (np.exp(-1j * yaw) / self.resolution)
        u, v = local.real.clip(0.0, width - 1e-3), local.imag.clip(0.0, height - 1e-3)
        cell = self._cells[v.astype(int), u.astype(int)]
        tilt = cell[..., SLOPE_X] * (u % 1.0 - 0.5) + cell[..., SLOPE_Y] * (v % 1.0 - 0.5)
        outside = np.maximum(abs(local.real - u), abs(local.imag - v)) * self.resolution
        distance = cell[..., DISTANCE] + tilt
        return np.where(self._walled | (outside == 0.0), distance, np.maximum(distance, outside))


def obstacle_distance(frame: Frame, x: Any, y: Any) -> Any:
    """See `Context.obstacle_distance`."""
    row, across, up, outside = _cell(frame, x, y)
    distance, slope_x, slope_y = (_read(row, c) for c in (DISTANCE, SLOPE_X, SLOPE_Y))
    distance = distance + slope_x * across + slope_y * up
    # Beyond an open edge, every obstacle is at least as far away as the map is.
    no_outside = where(frame.walled > 0.0, math.inf, 0.0)
    return where(outside > no_outside, maximum(distance, outside * frame.resolution), distance)


def occupancy(frame: Frame, x: Any, y: Any) -> Any:
    """See `Context.occupancy`."""
    return _read(_cell(frame, x, y)[0], OCCUPANCY)


def _cell(frame: Frame, x: Any, y: Any) -> tuple[Any, Any, Any, Any]:
    """The table row of the map's nearest point, its offsets from that cell's centre, and how far
    outside the map (x, y) is, all in cells.
    """
    cos, sin = frame.cos / frame.resolution, frame.sin / frame.resolution
    dx, dy = x - frame.x, y - frame.y
    u, v = plain(dx * cos + dy * sin - 0.5), plain(dy * cos - dx * sin - 0.5)
    near_u, near_v = clip(u, -0.49, frame.width - 0.51), clip(v, -0.49, frame.height - 0.51)
    i, j = nearest(near_u), nearest(near_v)
    return j * frame.width + i, near_u - i, near_v - j, maximum(abs(u - near_u), abs(v - near_v))


def _read(row: Any, column: int) -> Any:
    return apply("read", "grid", row, COLUMNS, column)


def _checked_origin(origin: Origin) -> Origin:
    if len(origin) != 3 or not math.hypot(*origin) <= 1e8:
        raise InputError(f"the map's origin must be a finite x, y and yaw, not {tuple(origin)}")
    return float(origin[0]), float(origin[1]), float(origin[2])


def _checked_cells(occupancy: ArrayLike) -> NDArray[np.int8]:
    try:
        cells = np.asarray(occupancy)
    except ValueError:
        raise InputError("the map's rows differ in length") from None
    if not cells.size:
        raise InputError("the map is empty")
    if cells.ndim != 2 or cells.dtype.kind not in "biuf":
        raise InputError("the map must be a 2-D array of numbers: rows of cells")
    if cells.size > MAX_CELLS or max(cells.shape) > MAX_SIDE:
        raise InputError(
            f"the map has {cells.shape[1]} x {cells.shape[0]} cells; the limit is "
            f"{MAX_CELLS:,} in all and {MAX_SIDE:,} on a side"
        )
    if cells.dtype == bool:
        return cells * np.int8(100)
    low, high = cells.min(), cells.max()
    if not (low >= -1 and high <= 100):
        wrong = high if low >= -1 else low
        raise InputError(f"the map holds the value {wrong}; a cell is 0 to 100, or -1 for unknown")
    if cells.dtype.kind == "f" and (cells % 1).any():
        raise InputError("the map holds fractions; a cell is a whole percentage, or -1 for unknown")
    return cells.astype(np.int8)
