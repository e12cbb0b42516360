"""Averages the jitter out of a short path that is renewed at sensor rate."""

import math

import numpy as np

from mppi_ros.core.spline import Spline
from mppi_ros.costs.track_limits import GLIMPSE
from mppi_ros.driver.messages import Path
from mppi_ros.tracks import curves

MEMORY = 0.4  # s, the time constant of the average
SHORTEST = 1.0  # m between the ends of a piece, and of a detail that keeps its shape


def steadied(path: Path, last: Path, jitter: float, elapsed: float) -> Path:
    """`path`, each point drawn sideways toward the line in use, `last`, of `elapsed` s ago.

    A point that is over twice `jitter` (m) from it has really moved, and stays. What comes newly
    into view moves with its neighbours, so that no kink forms.
    """
    new = curves.as_complex(path.points)
    if path.frame != last.frame or not (
        _is_piece(new) and _is_piece(curves.as_complex(last.points))
    ):
        return path
    curve = Spline(last.points, closed=False)  # since chords would pull turns inwards
    old = curves.as_complex(curve.points)
    index = curves.nearest(old, new)[1][:, 0]
    shared = np.flatnonzero((index > 0) & (index < len(old) - 1))
    if not len(shared):
        return path
    normal = 1j * np.exp(1j * curve.headings[index[shared]])
    offset = ((old[index[shared]] - new[shared]) / normal).real
    kept = math.exp(-elapsed / MEMORY)
    pull = kept * offset * np.clip(2.0 - abs(offset) / jitter, 0.0, 1.0) * normal
    along = curves.stations(new)
    knots = np.arange(0.0, along[-1] + SHORTEST, SHORTEST)  # so that cusps and corners stay
    moved = new + np.interp(along, knots, np.interp(knots, along[shared], pull))
    return path._replace(points=curves.as_points(moved))


def _is_piece(line: np.ndarray) -> bool:
    """Open, and short enough for `costs.track_limits.short_path_margin`."""
    return bool(abs(line[0] - line[-1]) > SHORTEST and curves.stations(line)[-1] < GLIMPSE)
