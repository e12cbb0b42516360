"""Exact distances from the vehicle's outline to cones, walls and the occupied cells of a map.

It shares no code with the controller's costs, so that it can judge them. Points are complex.
"""

import cmath
import math
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from mppi_ros.core.settings import Footprint
from mppi_ros.tracks import curves

OCCUPIED = 65  # cells from this value up are walls, unless the map has its own `occupied`


class Map(Protocol):
    """An occupancy grid, such as `core.grid.Grid`."""

    occupancy: np.ndarray  # [h, w]
    resolution: float
    origin: tuple[float, float, float]


class Outline:
    """The footprint: a polygon in the body frame, grown by `radius`. A disc has one corner."""

    def __init__(self, footprint: Footprint) -> None:
        half = complex(footprint.length, footprint.width) / 2
        self.radius = 0.0 if footprint.polygon else footprint.radius
        if footprint.polygon:
            self.corners = curves.as_complex(footprint.polygon)
        elif footprint.radius:
            self.corners = np.zeros(1, complex)
        else:
            self.corners = np.array([half, -half.conjugate(), -half, half.conjugate()])
        self.reach = float(abs(self.corners).max()) + self.radius  # m from the centre
        self.nose = float(self.corners.real.max()) + self.radius
        self._corners, self._next = self.corners[:, None], np.roll(self.corners, -1)[:, None]

    def distances(self, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """To each segment in the body frame; 0 or less if it touches or lies inside."""
        a, b = self._corners, self._next
        gap, side = _to_segment(tails, a, b), _side(tails, a, b)
        straddles = (a.imag > tails.imag) != (b.imag > tails.imag)
        inside = (straddles & (side * (b.imag - a.imag) > 0)).sum(axis=0) % 2 == 1
        if heads is not tails:  # points need no more
            gap = np.minimum(
                gap, np.minimum(_to_segment(a, tails, heads), _to_segment(heads, a, b))
            )
            between = _side(a, tails, heads) * _side(b, tails, heads) < 0
            inside |= (between & (side * _side(heads, a, b) < 0)).any(axis=0)
        return np.where(inside, 0.0, gap.min(axis=0)) - self.radius


class Obstacles:
    """Segments of about equal length, grown by `radius`. A cone is a segment of no length."""

    def __init__(self, tails: np.ndarray, heads: np.ndarray, radius: float = 0.0) -> None:
        self.tails, self.heads, self.radius = tails, heads, radius
        self._slack = float(abs(heads - tails).max(initial=0)) / 2 + radius
        self._tree = KDTree(curves.as_points((tails + heads) / 2))

    def near(
        self, outline: Outline, position: complex, yaw: float, within: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Indices and distances of at least all segments `within` m of the outline."""
        reach = outline.reach + self._slack + within
        found = np.array(self._tree.query_ball_point((position.real, position.imag), reach), int)
        if not len(found):
            return found, np.empty(0)
        turn = cmath.rect(1, -yaw)
        tails = (self.tails[found] - position) * turn
        heads = tails if self.heads is self.tails else (self.heads[found] - position) * turn
        return found, outline.distances(tails, heads) - self.radius


def map_walls(grid: Map) -> Obstacles:
    """The sides of the occupied cells that face free space."""
    solid = np.pad(grid.occupancy >= _threshold(grid), 1)
    rows, columns = np.nonzero(solid[1:, 1:-1] != solid[:-1, 1:-1])
    level = columns + 1j * rows
    rows, columns = np.nonzero(solid[1:-1, 1:] != solid[1:-1, :-1])
    upright = columns + 1j * rows
    origin, cell = complex(*grid.origin[:2]), cmath.rect(grid.resolution, grid.origin[2])
    tails, heads = np.append(level, upright), np.append(level + 1, upright + 1j)
    return Obstacles(origin + cell * tails, origin + cell * heads)


def is_occupied(grid: Map, position: complex) -> bool:
    """Whether the point lies in an occupied cell."""
    cell = (position - complex(*grid.origin[:2])) / cmath.rect(grid.resolution, grid.origin[2])
    row, column = math.floor(cell.imag), math.floor(cell.real)
    height, width = grid.occupancy.shape
    return (
        0 <= row < height
        and 0 <= column < width
        and grid.occupancy[row, column] >= _threshold(grid)
    )


def _threshold(grid: Map) -> int:
    return getattr(grid, "occupied", OCCUPIED)


def _side(points: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Positive where the point is to the left of the segment."""
    return ((points - tails) * (heads - tails).conj()).imag


def _to_segment(points: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    step, offset = heads - tails, points - tails
    share = (offset * step.conj()).real / (abs(step) ** 2 + 1e-30)
    return abs(offset - np.minimum(np.maximum(share, 0.0), 1.0) * step)
