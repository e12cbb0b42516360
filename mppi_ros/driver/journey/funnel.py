"""Narrows a track towards the side on which an obstacle can be passed.

At speed a car must pick its side before its horizon shows that the other is a dead end, and it
cannot back out of one.
"""

import numpy as np
from scipy.ndimage import find_objects, label

from mppi_ros.core.grid import Grid
from mppi_ros.core.spline import Spline
from mppi_ros.driver.journey.detour import sampled

# In widths of the vehicle:
CELL = 0.25
VERGE = 0.4  # what reaches no further into the track is a part of its wall
ROOMY = 3.0  # a gap that needs no guidance
LOYALTY = 0.4  # how much wider the other side must be to change a choice
TAPER = 0.4  # m across for each metre along


def funnelled(
    track: Spline, in_use: Spline, progress: float, reach: float, grid: Grid, width: float
) -> Spline:
    """`track`, narrowed for the obstacles within `reach` m; or `in_use`, if that is the same."""
    count, stride = len(track.points), max(int(CELL * width / track.spacing), 1)
    first, last = (int(s / track.spacing / stride) for s in (progress - width, progress + reach))
    rows = stride * np.arange(first, last + 1)
    rows = rows[: count // stride] if track.closed else rows[(rows >= 0) & (rows < count)]
    left, right = track.left.copy(), track.right.copy()
    for beside, low, high in _obstacles(track, rows, grid, width):
        to_left, to_right = left[beside].min() - high, right[beside].min() + low
        if min(to_left, to_right) > ROOMY * width or max(to_left, to_right) < width:
            continue
        apart = np.abs(np.arange(count) - beside[len(beside) // 2])
        apart = np.minimum(apart, count - apart) if track.closed else apart
        widening = TAPER * track.spacing * (apart - stride * len(beside) / 2).clip(0.0)
        row = min(beside[0], len(in_use.left) - 1)
        chosen = (track.right[row] - in_use.right[row]) - (track.left[row] - in_use.left[row])
        if to_left + LOYALTY * width * np.sign(round(chosen, 2)) > to_right:
            right = np.minimum(right, widening - high)
        else:
            left = np.minimum(left, widening + low)
    if np.array_equal(left, track.left) and np.array_equal(right, track.right):
        return track
    if in_use.knots.shape[0] == count and np.allclose(in_use.knots[:, 2:4].T, (left, right)):
        return in_use
    options = track.closed, track.speeds, track.reverse, track.end_yaw
    return Spline(track.points, left, right, *options)


def _obstacles(
    track: Spline, rows: np.ndarray, grid: Grid, width: float
) -> list[tuple[np.ndarray, float, float]]:
    """For each on the track: the spline's rows beside it, and its least and greatest offset."""
    if not len(rows):
        return []
    centre, tangents, left, right = (v[:, None] for v in sampled(track, rows * track.spacing))
    cell = max(CELL * width, (left.max() + right.max()) / 100)
    offsets = cell * np.arange(-(right.max() // cell), left.max() // cell + 1)
    inside = (offsets < left - VERGE * width) & (-offsets < right - VERGE * width)
    solid = inside & (grid.distances(centre + 1j * tangents * offsets) < cell / 2)
    return [
        (rows[along] % len(track.points), offsets[across][0], offsets[across][-1])
        for along, across in find_objects(label(solid, np.ones((3, 3)))[0])
    ]
