"""A way round what blocks the path, for when it is too long for the horizon to find.

The search is local: over a lattice along and across the next stretch of the spline, within its
widths. Points are complex: x + iy.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from mppi_ros.core.grid import Grid
from mppi_ros.core.spline import Spline
from mppi_ros.tracks.curves import as_complex, as_points

# In cells of the lattice, of which a vehicle is CELLS wide:
CELLS = 10
BEHIND, AHEAD, ASIDE = 50, 130, 60
FAN = 20  # over which the lattice turns at a corner, so that it has no holes outside it
ONWARD = 300  # of the spline that a detour includes beyond its end, to plan through it at speed
CAUTION = 2.5  # how much longer a metre counts right beside an obstacle
LOYALTY = 0.3  # and for being off the spline, and again for each width of the vehicle
MOVES = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]


class Detour(NamedTuple):
    """A spline that leaves another and then follows it for a while."""

    spline: Spline
    length: float  # m along it to where it rejoins
    left_at: float  # m along the other


def stretch(spline: Spline, start: float, end: float, step: float) -> np.ndarray:
    """Progresses about `step` apart, cut to the ends of an open spline."""
    if not spline.closed:
        start, end = (min(max(value, 0.0), spline.length) for value in (start, end))
    return np.linspace(start, end, math.ceil((end - start) / step) + 1)


def sampled(spline: Spline, progress: np.ndarray) -> tuple[np.ndarray, ...]:
    """The points, unit tangents, and left and right widths at each progress."""
    nearest = np.rint(progress / spline.spacing).astype(int)
    rows = nearest % len(spline.points)
    tangents = np.exp(1j * spline.headings[rows])
    points = as_complex(spline.points[rows]) + (progress - nearest * spline.spacing) * tangents
    return points, tangents, spline.left[rows], spline.right[rows]


def find_detour(
    spline: Spline,
    progress: float,
    position: complex,
    grid: Grid,
    radius: float,
    length: float,
    astray: bool,
) -> Detour | None:
    """The way for a disc at `position` past the next obstacle on the spline, if there is one.

    It keeps up to `length` away from obstacles, which lines a long vehicle up with a doorway.
    A vehicle that is `astray` gets the way back even to a spline that is free.
    """
    cell = 2.0 * radius / CELLS
    along = stretch(spline, progress - BEHIND * cell, progress + AHEAD * cell, cell)
    centre, tangents, left, right = (values[:, None] for values in sampled(spline, along))
    headings = gaussian_filter1d(np.unwrap(np.angle(tangents), axis=0), FAN, 0, mode="nearest")
    offsets = np.arange(-ASIDE, ASIDE + 1) * cell
    nodes = centre + 1j * np.exp(1j * headings) * offsets
    room = grid.distances(nodes) - radius
    blocked = np.flatnonzero((room[:, ASIDE] < 0.0) & (along >= progress))
    free = (room >= 0.0) & (offsets <= left - radius) & (-offsets <= right - radius)
    if not ((len(blocked) or astray) and free.any()):
        return None
    toll = 1.0 + CAUTION * (1.0 - room / length).clip(0.0) ** 2
    toll += LOYALTY * ((offsets != 0.0) + np.abs(offsets) / (2.0 * radius))
    # Where a turn folds the lattice, several nodes lie at the position: take that of its progress.
    misses = np.abs(nodes - position) + 0.1 * np.abs(along - progress)[:, None]
    start = int(np.where(free, misses, np.inf).argmin())
    if abs(nodes.flat[start] - position) > radius:
        return None
    graph = _graph(nodes, np.where(free, toll, np.inf), cell, radius)
    costs, before = dijkstra(graph, indices=start, return_predecessors=True)
    reached = np.flatnonzero(np.isfinite(costs.reshape(nodes.shape)[:, ASIDE]))
    past = blocked[0] if len(blocked) else start // len(offsets)  # the row to rejoin beyond
    if reached.max(initial=-1) <= past:
        return None
    way = [reached[-1] * len(offsets) + ASIDE]
    while way[-1] != start:
        way.append(before[way[-1]])
    rows, columns = np.divmod(way[::-1], len(offsets))
    count = np.flatnonzero((rows > past) & (columns == ASIDE))[0] + 1
    rows, columns = rows[:count], columns[:count]
    return _spliced(spline, nodes[rows, columns], along[rows], offsets[columns], cell)


def _graph(nodes: np.ndarray, toll: np.ndarray, cell: float, longest: float) -> csr_matrix:
    """Edges between neighbours. One of over `longest` m, outside a corner, might cross a wall.

    None counts as shorter than a `cell`, so that it does not pay to cut across a turn.
    """
    height, width = nodes.shape
    places, tolls = np.pad(nodes, 1), np.pad(toll, 1, constant_values=np.inf)
    edges = np.empty((height, width, len(MOVES)))
    for move, (i, j) in enumerate(MOVES):
        window = np.s_[1 + i : 1 + i + height, 1 + j : 1 + j + width]
        length = np.maximum(np.abs(places[window] - nodes), cell)
        edges[..., move] = np.where(length < longest, length * tolls[window], np.inf)
    weights = edges.reshape(nodes.size, -1)
    usable = weights < np.inf
    targets = np.arange(nodes.size)[:, None] + [i * width + j for i, j in MOVES]
    starts = np.append(0, usable.sum(axis=1).cumsum())
    return csr_matrix((weights[usable], targets[usable], starts), (nodes.size, nodes.size))


def _spliced(
    spline: Spline, way: np.ndarray, along: np.ndarray, offsets: np.ndarray, cell: float
) -> Detour:
    """`way`, whose points are at `along` and `offsets`, and then a stretch of the spline."""
    onward = stretch(spline, along[-1], along[-1] + ONWARD * cell, cell)[1:]
    count, along = len(along), np.append(along, onward)
    offsets = np.append(offsets, np.zeros(len(onward)))
    centre, _, left, right = sampled(spline, along)
    way = np.append(way, centre[count:])
    smooth = gaussian_filter1d(way, 3.5, mode="nearest")
    smooth[[0, -1]] = way[[0, -1]]
    speeds = spline.speeds
    if speeds is not None:
        speeds = speeds[np.rint(along / spline.spacing).astype(int) % len(speeds)]
    options = False, speeds, spline.reverse, spline.end_yaw
    detour = Spline(as_points(smooth), left - offsets, right + offsets, *options)
    return Detour(detour, float(np.abs(np.diff(smooth[:count])).sum()), float(along[0]))
