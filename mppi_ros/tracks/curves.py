"""Plane curves as 1-D complex arrays, x + iy in metres: times 1j turns a direction to the left.

A closed curve does not repeat its first point.
"""

import numpy as np
import scipy
from numpy.typing import ArrayLike


def as_complex(points: ArrayLike) -> np.ndarray:
    """[n, 2] to [n]."""
    return np.array(points, dtype=float, order="C").reshape(-1, 2).view(complex)[:, 0]


def as_points(curve: np.ndarray) -> np.ndarray:
    """[n] to [n, 2]."""
    return np.stack([curve.real, curve.imag], axis=-1)


def looped(values: np.ndarray, closed: bool) -> np.ndarray:
    """`values`, with the first repeated at the end if `closed`."""
    return np.concatenate([values, values[:1]]) if closed else values


def stations(curve: np.ndarray, closed: bool = False) -> np.ndarray:
    """Distance along the curve at each point of `looped(curve)`; the last is the length."""
    return np.concatenate([[0.0], np.cumsum(abs(np.diff(looped(curve, closed))))])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Directions of length 1."""
    return np.exp(1j * np.angle(vectors))


def chords(curve: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """The step that arrives at each point and the one that leaves it. Open ends go straight on."""
    steps = np.diff(looped(curve, closed))
    if closed:
        return np.roll(steps, 1), steps
    return np.append(steps[0], steps), np.append(steps, steps[-1])


def turns(curve: np.ndarray, closed: bool) -> np.ndarray:
    """Change of direction at each point (rad, positive to the left)."""
    before, after = chords(curve, closed)
    return np.angle(after * before.conj())


def tangents(curve: np.ndarray, closed: bool) -> np.ndarray:
    """Unit direction at each point."""
    before, after = chords(curve, closed)
    return unit(unit(before) + unit(after))


def curvature(curve: np.ndarray, closed: bool) -> np.ndarray:
    """1/m, positive to the left."""
    before, after = chords(curve, closed)
    return 2 * turns(curve, closed) / (abs(before) + abs(after))


def nearest(among: np.ndarray, to: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices of the points of `among` nearest to each of `to`: [len(to), count]."""
    ranks = list(range(1, min(count, len(among)) + 1))
    return scipy.spatial.KDTree(as_points(among)).query(as_points(to), ranks)


def places(curve: np.ndarray, closed: bool, spacing: float) -> np.ndarray:
    """Fractional indices into `looped(curve)` that lie evenly, about `spacing` apart."""
    along = stations(curve, closed)
    count = max(round(along[-1] / spacing), 8)
    even = np.linspace(0, along[-1], count + (not closed), endpoint=not closed)
    return np.interp(even, along, np.arange(len(along)))


def sample(values: np.ndarray, closed: bool, at: np.ndarray) -> np.ndarray:
    """`values`, one per point of a curve, interpolated linearly at fractional indices."""
    values = looped(values, closed)
    return np.interp(at, np.arange(len(values)), values)


def resample(curve: np.ndarray, closed: bool, spacing: float) -> np.ndarray:
    """The same polyline with even steps."""
    return sample(curve, closed, places(curve, closed, spacing))


def rounded(
    curve: np.ndarray, closed: bool, at: np.ndarray, bulge: tuple[float, float] = (np.inf, np.inf)
) -> np.ndarray:
    """A curve without kinks through the points, at fractional indices.

    Cubic pieces. As in Akima's method, the turn at a point goes mostly to the chord whose other
    end turns too, so a long straight before a corner stays straight where a spline would swing.
    `bulge` is about the most (m) that a piece may leave its chord, to the left and to the right.
    """
    before, after = chords(curve, closed)
    turn, bend = turns(curve, closed), abs(curvature(curve, closed))
    if bulge[0] != bulge[1]:  # a U-turn at one point has no sense of its own: it hugs the lane
        turn = np.where(abs(turn) > 3, np.sign(bulge[0] - bulge[1]) * abs(turn), turn)
    bend = bend + 0.1 * bend.mean() + 1e-12
    behind, ahead = np.roll(bend, 1) * abs(before), np.roll(bend, -1) * abs(after)
    tangent = looped(unit(before) * np.exp(1j * turn * behind / (behind + ahead)), closed)
    points = looped(curve, closed)
    piece = np.minimum(at.astype(int), len(points) - 2)
    t, chord = at - piece, after[piece]
    pulls = []
    for end, way in ((0, 1), (1, -1)):
        swing = way * (tangent[piece + end] * chord.conj()).imag / 4
        most = np.where(swing > 0, *bulge) / (abs(swing) + 1e-12)
        pulls.append(np.minimum(most, 1) * abs(chord) * tangent[piece + end] - chord)
    return points[piece] + t * chord + t * (1 - t) * ((1 - t) * pulls[0] - t * pulls[1])


def blurred(values: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """Gaussian mean over `sigma` points. Open ends keep their value and slope."""
    if closed:
        return scipy.ndimage.gaussian_filter1d(values, sigma, mode="wrap")
    pad = int(4 * sigma) + 1
    padded = np.pad(values, pad, mode="reflect", reflect_type="odd")
    return scipy.ndimage.gaussian_filter1d(padded, sigma)[pad:-pad]


def smoothed(curve: np.ndarray, closed: bool, sigma: float) -> np.ndarray:
    """Removes wiggles shorter than a few `sigma` points. The second pass undoes the shrinking."""
    once = blurred(curve, closed, sigma)
    return once + blurred(curve - once, closed, sigma)
