"""A map of obstacles, as a distance field that costs can read."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mppi_ros.compiler.functions import clip, floor
from mppi_ros.compiler.graph import apply, plain

# The columns of the kernels' table, which has a row for each cell.
DISTANCE, SLOPE_X, SLOPE_Y, OCCUPANCY = range(4)
COLUMNS = 4
EMPTY = np.array([1e3, 0.0, 0.0, 0.0], np.float32)  # the table when there is no map


class Frame(NamedTuple):
    """What the kernels need to know about a table."""

    x: float = 0.0  # the pose of the first cell's outer corner
    y: float = 0.0
    cos: float = 1.0
    sin: float = 0.0
    resolution: float = 1.0
    width: float = 1.0  # in cells
    height: float = 1.0


class Grid:
    """`occupancy` [height, width] is as in nav_msgs/OccupancyGrid: 0 to 100, or -1 for unknown."""

    def __init__(
        self,
        occupancy: ArrayLike,
        resolution: float,
        origin: tuple[float, float, float] = (0.0, 0.0, 0.0),
    ) -> None:
        from scipy.ndimage import distance_transform_edt

        self.occupancy = np.asarray(occupancy, np.int8)
        self.resolution, self.origin = resolution, origin
        height, width = self.occupancy.shape
        x, y, yaw = origin
        self.frame = Frame(x, y, math.cos(yaw), math.sin(yaw), resolution, width, height)
        distance = (distance_transform_edt(self.occupancy < 65) - 0.5) * resolution
        slope_y, slope_x = np.gradient(distance)
        columns = [distance, slope_x, slope_y, self.occupancy / 100.0]
        self.table = np.stack(columns, axis=-1, dtype=np.float32).reshape(-1)


def obstacle_distance(frame: Frame, x: Any, y: Any) -> Any:
    """See `Context.obstacle_distance`."""
    row, across, up = _cell(frame, x, y)
    distance, slope_x, slope_y = (_read(row, c) for c in (DISTANCE, SLOPE_X, SLOPE_Y))
    return distance + slope_x * clip(across, -0.5, 0.5) + slope_y * clip(up, -0.5, 0.5)


def occupancy(frame: Frame, x: Any, y: Any) -> Any:
    """See `Context.occupancy`."""
    return _read(_cell(frame, x, y)[0], OCCUPANCY)


def _cell(frame: Frame, x: Any, y: Any) -> tuple[Any, Any, Any]:
    """The table row of the cell nearest to a world point, and the point's offset in cells."""
    cos, sin = frame.cos / frame.resolution, frame.sin / frame.resolution
    dx, dy = x - frame.x, y - frame.y
    u, v = plain(dx * cos + dy * sin), plain(dy * cos - dx * sin)
    i, j = clip(floor(u), 0.0, frame.width - 1.0), clip(floor(v), 0.0, frame.height - 1.0)
    return j * frame.width + i, u - i - 0.5, v - j - 0.5


def _read(row: Any, column: int) -> Any:
    return apply("read", "grid", row, COLUMNS, column)
