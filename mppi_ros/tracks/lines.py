"""From a centre line or a race line to a track."""

from typing import NamedTuple

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks import curves
from mppi_ros.tracks.corridor import fit_corridor
from mppi_ros.tracks.lanes import place
from mppi_ros.tracks.track import Track, check_length, first_pose

MAX_POINTS = 200_000  # of the resampled line
CORNER = np.radians(50)  # a waypoint that turns more than this is a corner and is not rounded
REVERSAL = np.radians(120)


class Line(NamedTuple):
    """What a line file says, in driving order."""

    points: np.ndarray  # [n] complex
    widths: np.ndarray | None = None  # [n, 2] left, right
    speeds: np.ndarray | None = None  # [n] m/s

    def take(self, index: np.ndarray) -> "Line":
        """Some of the rows."""
        widths, speeds = (None if v is None else v[index] for v in (self.widths, self.speeds))
        return Line(self.points[index], widths, speeds)


def track_from_line(line: Line, width: float, closed: bool | None) -> Track:
    """`width` (m) serves where the line has none; `closed` None decides from its ends."""
    check_length(curves.stations(line.points)[-1])
    if line.widths is not None:
        width = float(np.median(line.widths.sum(axis=1)))
    line = line.take(_moving(line.points, min(width, curves.stations(line.points)[-1]) / 100))
    end = _end_of_lap(line.points, width)
    closed = end is not None if closed is None else closed
    line = line.take(np.arange(end if closed and end else len(line.points)))
    if len(line.points) < 2 + closed:
        raise InputError("a circuit needs at least 3 different points")
    _check_order(line, closed)

    steps = abs(np.diff(curves.looped(line.points, closed)))
    spacing = max(min(width / 12, np.median(steps)), width / 40, steps.sum() / MAX_POINTS)
    at = curves.places(line.points, closed, spacing)
    if line.widths is None and abs(curves.turns(line.points, closed)).max() > CORNER:
        at = np.union1d(at.round(3), np.arange(len(line.points)))  # through every waypoint
        centre = curves.sample(line.points, closed, at)
    else:
        sigma = min(max(_blur(line.points, closed, width) / spacing, 1), len(at) / 20)
        centre = curves.smoothed(curves.rounded(line.points, closed, at), closed, sigma)
    left = right = np.full(len(centre), width / 2)
    speeds = None if line.speeds is None else curves.sample(line.speeds, closed, at)
    walls = [] if line.widths is None else _walls(line.points, line.widths, centre, closed, at)
    if walls:
        given = curves.stations(centre)
        centre, left, right = fit_corridor(
            curves.resample(centre, closed, spacing), closed, walls, width
        )
        if speeds is not None:
            speeds = np.interp(np.linspace(0, given[-1], len(centre)), given, speeds)
    return Track(
        curves.as_points(centre),
        left,
        right,
        closed,
        first_pose(centre, closed),
        speeds=speeds,
        walls=tuple(curves.as_points(wall) for wall in walls),
    )


def _blur(points: np.ndarray, closed: bool, width: float) -> float:
    """How far (m) to smooth: over the steps between points, and enough to calm a logger's noise."""
    step = np.percentile(abs(np.diff(points)), 10)
    roughness = np.diff(np.pad(curves.turns(points, closed), 1), 2)
    noise = step * np.median(abs(roughness)) / 5.6  # m, from the spread of fourth differences
    # A blur of sigma leaves noise x sqrt(step) / sigma^2.5 in the curvature: 3% of 1 / width.
    calm = (30 * width * noise * np.sqrt(step)) ** 0.4
    return min(max(0.4 * step, calm), 0.25 * width)


def _moving(points: np.ndarray, least: float) -> np.ndarray:
    """Indices of the points without repeats, nor the jitter of a logger that stood still."""
    kept, values = [0], points.tolist()
    for index, point in enumerate(values):
        if abs(point - values[kept[-1]]) > least:
            kept.append(index)
    if len(kept) < 2:
        raise InputError("all points are the same")
    return np.array([*kept[:-1], len(points) - 1])


def _end_of_lap(points: np.ndarray, width: float) -> int | None:
    """How many of the points make one lap, or None if the line is open.

    A circuit repeats its first point, stops a step short of it, or was logged for more than
    one lap.
    """
    along, tangent = curves.stations(points), curves.tangents(points, False)
    steps, gap = np.diff(along), points[0] - points[-1]
    if len(points) < 4:
        return None
    if abs(gap) < 0.1 * min(steps[0], steps[-1]):
        return len(points) - 1
    seen = (points - points[0]) / tangent[0]
    passing = (seen.real[:-1] < 0) & (seen.real[1:] >= 0) & (abs(seen.imag[1:]) < width / 4)
    for index in np.flatnonzero(passing & (along[1:] > 3 * width))[:3] + 1:
        lap = curves.resample(points[: index + 1], False, max(width / 4, along[index] / 1e5))
        if curves.nearest(lap, points[index:])[0].max() < width:
            lead = max(4 * abs(seen.imag[index]), 0.1 * steps[0])  # room to ease into the start
            return int(np.flatnonzero(seen.real[:index] < -lead).max(initial=2)) + 1
    near = max(2.5 * np.percentile(steps, 90), steps.max(), min(2 * width, 0.03 * along[-1]))
    onward = min((curves.unit(gap) / tangent[end]).real for end in (0, -1)) > 0.5
    return len(points) if abs(gap) <= near and onward else None


def _check_order(line: Line, closed: bool) -> None:
    """Refuses points that jump about. A path without widths may have a few cusps."""
    reversals = abs(curves.turns(line.points, closed)) > REVERSAL
    spikes = reversals & (np.roll(reversals, 1) | np.roll(reversals, -1)) & (len(reversals) > 8)
    before, after = (abs(step) for step in curves.chords(line.points, closed))
    jumps = reversals & (np.minimum(before, after) > 5 * np.median(after))
    wrong = reversals if line.widths is not None else spikes | jumps
    if wrong.any():
        raise InputError(
            f"the line doubles back at {place(line.points[wrong.argmax()])}: "
            "the points must be one line, in driving order"
        )


def _walls(
    points: np.ndarray, widths: np.ndarray, centre: np.ndarray, closed: bool, at: np.ndarray
) -> list[np.ndarray]:
    """The edges that the file describes, without the loops that they make inside tight turns."""
    given, normal = curves.rounded(points, closed, at), 1j * curves.tangents(centre, closed)
    walls = []
    for column, side in zip(widths.T, (1, -1), strict=True):
        room = curves.sample(column, closed, at)
        wall = given + side * room * normal
        backwards = (curves.chords(wall, closed)[1] / normal).imag >= 0
        reach = min(8 * np.median(room) / abs(centre[1] - centre[0]) + 1, len(wall) / 2)  # points
        # Near a reversal, drop the points that lie inside the track as seen from its neighbours.
        near = np.flatnonzero(curves.blurred(backwards * 1.0, closed, reach / 8))[:, None]
        others = near + np.linspace(-reach, reach, 81).astype(int)
        others = others % len(wall) if closed else others.clip(0, len(wall) - 1)
        inside = abs(wall[near] - given[others]) < 0.995 * np.minimum(room[others], room[near])
        backwards[near[:, 0]] |= inside.any(axis=1)
        walls.append(wall[~backwards])
    return walls
