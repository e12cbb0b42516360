"""The loops behind `Spline`: interpolation, resampling by arc length and projection."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

# The lines of a resampled curve. The first five are also the columns of its knots.
X, Y, LEFT, RIGHT, SPEED, HEADING, CURVATURE, COS, SIN = range(9)
ROW = 9
CURVATURE_SPAN = 0.25  # m to either side, so that a jagged path does not read as sharp turns
AT_START = 0.3  # m; a path that begins this near is driven from there, whichever way it goes
PIECES = 8  # that a segment's length is measured in

Array = NDArray[np.float64]
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_jit = njit(cache=True, nogil=True, **_OPTIONS)
_inner = njit(no_cpython_wrapper=True, **_OPTIONS)  # compiles sooner; Python cannot call it


@_jit
def polygon_length(knots: Array) -> float:
    """The length of the open polygon through the knots."""
    length = 0.0
    for i in range(1, len(knots)):
        length += math.sqrt(
            (knots[i, X] - knots[i - 1, X]) ** 2 + (knots[i, Y] - knots[i - 1, Y]) ** 2
        )
    return length


@_jit
def drop_repeats(knots: Array, apart: float) -> int:
    """Moves the knots that are `apart` from the last one kept to the front. Returns their count."""
    kept = 1
    for i in range(1, len(knots)):
        dx, dy = knots[i, X] - knots[kept - 1, X], knots[i, Y] - knots[kept - 1, Y]
        if dx * dx + dy * dy >= apart * apart:
            for column in range(knots.shape[1]):
                knots[kept, column] = knots[i, column]
            kept += 1
    return kept


@_inner
def _chord(knots: Array, i: int) -> complex:
    """From knot i to the next, as x + iy."""
    a, b = i % len(knots), (i + 1) % len(knots)
    return complex(knots[b, X] - knots[a, X], knots[b, Y] - knots[a, Y])


@_inner
def _size(z: complex) -> float:
    return math.sqrt(z.real * z.real + z.imag * z.imag)


@_inner
def _tangent(knots: Array, i: int, closed: bool) -> complex:
    """The unit tangent at a knot: that of the circle through it and its neighbours."""
    middle = i if closed else min(max(i, 1), len(knots) - 2)
    before, after = _chord(knots, middle - 1), _chord(knots, middle)
    if len(knots) == 2:
        return after * (1.0 / _size(after))
    ratio = _size(after) / _size(before)
    tangent = before * ratio + after * (1.0 / ratio)
    if _size(tangent) < 1e-9 * _size(after):  # the path doubles back
        tangent = after
    if i != middle:  # at an open end, mirror the neighbour's tangent in the chord
        chord = after if i > middle else before
        tangent = chord * chord * tangent.conjugate()
    return tangent * (1.0 / _size(tangent))


@_inner
def _cubic(knots: Array, i: int, closed: bool) -> tuple[complex, complex, complex]:
    """Hermite segment i, as knot + a u + b u^2 + c u^3 for u from 0 to 1."""
    chord = _chord(knots, i)
    start, end = _tangent(knots, i, closed), _tangent(knots, i + 1, closed)
    reach = 2.0 * _size(chord) / (1.0 + 0.5 * _size(start + end))  # closest to a circular arc
    start, end = start * reach, end * reach
    return start, 3.0 * chord - 2.0 * start - end, start + end - 2.0 * chord


@_inner
def _piece_length(a: complex, b: complex, c: complex, piece: int) -> float:
    u = (piece + 0.5) / PIECES
    return _size(a + u * (2.0 * b + 3.0 * u * c)) / PIECES


@_jit
def resample(knots: Array, closed: bool, rows: Array) -> float:
    """Fills `rows` [ROW, n] at even steps of arc length, and returns the curve's length."""
    segments, count = len(knots) - (0 if closed else 1), rows.shape[1]
    length = 0.0
    for i in range(segments):
        a, b, c = _cubic(knots, i, closed)
        for piece in range(PIECES):
            length += _piece_length(a, b, c, piece)
    spacing = length / (count if closed else count - 1)
    row, reached = 0, 0.0
    for i in range(segments):
        a, b, c = _cubic(knots, i, closed)
        following = (i + 1) % len(knots)
        for piece in range(PIECES):
            size = _piece_length(a, b, c, piece)
            while row < count and row * spacing <= reached + size + 1e-6:
                u = (piece + (row * spacing - reached) / max(size, 1e-12)) / PIECES
                point, slope = u * (a + u * (b + u * c)), a + u * (2.0 * b + 3.0 * u * c) + 1e-12
                rows[X, row], rows[Y, row] = knots[i, X] + point.real, knots[i, Y] + point.imag
                for line in range(LEFT, SPEED + 1):
                    rows[line, row] = knots[i, line] + u * (knots[following, line] - knots[i, line])
                slope *= 1.0 / _size(slope)
                rows[COS, row], rows[SIN, row] = slope.real, slope.imag
                row += 1
            reached += size
    _turning(rows, spacing, closed)
    return length


@_inner
def _turning(rows: Array, spacing: float, closed: bool) -> None:
    """Headings, and curvature from their differences. Open ends are straight, to extend them."""
    count = rows.shape[1]
    for row in range(count):
        rows[HEADING, row] = math.atan2(rows[SIN, row], rows[COS, row])
    span = min(max(int(CURVATURE_SPAN / spacing), 1), count // 16)
    for row in range(count):
        reach = span if closed else min(span, row, count - 1 - row)
        ahead = row + reach - (count if row + reach >= count else 0)
        turn = rows[HEADING, ahead] - rows[HEADING, row - reach]
        turn -= 2.0 * math.pi * np.rint(turn / (2.0 * math.pi))
        rows[CURVATURE, row] = turn / (2.0 * max(reach, 1) * spacing)


@_jit
def nearest_row(count: int, spacing: float, closed: bool, progress: float) -> tuple[int, float]:
    """The row nearest to a progress, and the metres from it."""
    row = math.floor(progress / spacing + 0.5)
    if not closed:
        row = min(max(row, 0), count - 1)
    return row % count, progress - row * spacing


@_inner
def _distance(rows: Array, row: int, x: float, y: float) -> float:
    return math.sqrt((rows[X, row] - x) ** 2 + (rows[Y, row] - y) ** 2)


@_inner
def _descend(rows: Array, closed: bool, row: int, x: float, y: float) -> int:
    """The nearest row that can be reached from `row` without moving away."""
    count = rows.shape[1]
    for direction in (1, -1):
        while closed or 0 <= row + direction < count:
            neighbour = (row + direction) % count
            if not _distance(rows, neighbour, x, y) < _distance(rows, row, x, y):
                break
            row = neighbour
    return row


@_inner
def _round_corner(rows: Array, spacing: float, closed: bool, row: int, x: float, y: float) -> int:
    """Inside a sharp corner the way on is not downhill, but it is within a few distances."""
    count, distance = rows.shape[1], _distance(rows, row, x, y)
    reach = min(int(3.0 * distance / spacing), count // 2 if closed else count - row)
    for ahead in range(row + 1, row + reach):
        if _distance(rows, ahead % count, x, y) < 0.7 * distance:
            return _descend(rows, closed, ahead % count, x, y)
    return row


@_jit
def project(
    rows: Array, spacing: float, closed: bool, x: float, y: float, heading: float, near: float
) -> tuple[float, float]:
    """See `Spline.project`; NaN stands for None."""
    count, row, lost = rows.shape[1], 0, True
    if math.isfinite(near):
        row = _descend(rows, closed, nearest_row(count, spacing, closed, near)[0], x, y)
        row = _round_corner(rows, spacing, closed, row, x, y)
        lost = _distance(rows, row, x, y) > rows[LEFT, row] + rows[RIGHT, row] + 1.0
    if lost and not closed and _distance(rows, 0, x, y) < AT_START:
        row = _descend(rows, closed, 0, x, y)
    elif lost:
        cos, sin = (math.cos(heading), math.sin(heading)) if math.isfinite(heading) else (0.0, 0.0)
        best = math.inf
        for i in range(0, count, 2):
            against = 1.0 - cos * rows[COS, i] - sin * rows[SIN, i]
            score = _distance(rows, i, x, y) + 0.5 * against * (rows[LEFT, i] + rows[RIGHT, i])
            if score < best - spacing:  # so that a later pass over the same ground does not win
                best, row = score, i
        row = _descend(rows, closed, row, x, y)
    dx, dy = x - rows[X, row], y - rows[Y, row]
    ahead, offset = (
        dx * rows[COS, row] + dy * rows[SIN, row],
        dy * rows[COS, row] - dx * rows[SIN, row],
    )
    progress = row * spacing + ahead / max(1.0 - rows[CURVATURE, row] * offset, 0.3)
    return progress % (count * spacing) if closed else progress, offset
