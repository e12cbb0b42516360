"""From a centre line or a race line to a track."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks import curves
from mppi_ros.tracks.corridor import fit_corridor
from mppi_ros.tracks.lanes import place
from mppi_ros.tracks.track import MAX_POINTS, Track, check_scale, first_pose

CORNER = np.radians(50)  # a waypoint that turns more than this is a corner and is not rounded
REVERSAL = np.radians(120)


class Line(NamedTuple):
    """What a line file says, in driving order."""

    points: np.ndarray  # [n] complex
    widths: np.ndarray | None = None  # [n, 2] left, right
    speeds: np.ndarray | None = None  # [n] m/s
    yaws: np.ndarray | None = None  # [n] rad, the way the vehicle should face

    def take(self, index: np.ndarray) -> "Line":
        """Some of the rows."""
        return Line._make(None if values is None else values[index] for values in self)


def track_from_line(line: Line, width: float, closed: bool | None) -> Track:
    """`width` (m) serves where the line has none; `closed` None decides from its ends."""
    if line.widths is not None:
        width = float(np.median(line.widths.sum(axis=1)))
    line, closed = _one_pass(line, width, closed)
    at, given, centre = _dense(line, closed, width)
    left = right = np.full(len(centre), width / 2)
    speeds = None if line.speeds is None else curves.sample(line.speeds, closed, at)
    walls = []
    if line.widths is not None:
        rooms = [curves.sample(column, closed, at) for column in line.widths.T]
        walls = _walls(given, rooms, centre, closed)
        along = curves.stations(centre)
        even = curves.resample(centre, closed, along[-1] / (len(along) - 1))
        centre, left, right = fit_corridor(even, closed, walls, width)
        if speeds is not None:
            speeds = np.interp(np.linspace(0, along[-1], len(centre)), along, speeds)
    track = Track(
        curves.as_points(centre), left, right, closed, first_pose(centre, closed),
        speeds=speeds, walls=tuple(curves.as_points(wall) for wall in walls),
    )  # fmt: skip
    return track if closed or line.yaws is None else _with_yaws(track, line.points, line.yaws)


def _one_pass(line: Line, width: float, closed: bool | None) -> tuple[Line, bool]:
    """The line without repeated points or laps, and whether it is closed."""
    length = curves.stations(line.points)[-1]
    check_scale(length, width)
    line = line.take(_moving(line.points, min(width, length) / 100))
    end = _end_of_lap(line.points, width)
    closed = end is not None if closed is None else closed
    if closed and end:
        line = line.take(np.arange(end))
    if closed and (len(line.points) < 3 or length < 1):
        raise InputError("a circuit needs at least 3 different points, and 1 m of length")
    _check_order(line, closed)
    return line, closed


def _dense(line: Line, closed: bool, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fractional indices of closely spaced points, the line there, and the line smoothed.

    A line with corners is a polygon. If it has no widths, it is followed exactly.
    """
    steps = abs(np.diff(curves.looped(line.points, closed)))
    usual = float(np.clip(np.median(steps), width / 40, width / 12))
    spacing = max(usual, float(steps.sum()) / MAX_POINTS)
    at = curves.places(line.points, closed, spacing)
    corners = np.flatnonzero(abs(curves.turns(line.points, closed)) > CORNER)
    exact = line.widths is None and 0 < len(corners) < 5000
    if exact:
        at = np.union1d(at.round(3), corners)
    given = (curves.sample if len(corners) else curves.rounded)(line.points, closed, at)
    sigma = min(max(_blur(line.points, closed, width) / spacing, 1), len(at) / 20)
    return at, given, given if exact else curves.smoothed(given, closed, sigma)


def _with_yaws(track: Track, points: np.ndarray, yaws: np.ndarray) -> Track:
    """An open path starts and ends as its yaws say, and runs backwards if they point back."""
    if max(abs(yaws).max() - 4 * np.pi, abs(np.diff(yaws)).max() - 2 * np.pi - 0.1) > 0:
        raise InputError("the yaw column must be in radians")
    cusps = np.flatnonzero(abs(curves.turns(points, False)) > REVERSAL)
    steps = np.diff(points)[: cusps.min(initial=len(points))]
    reverse = np.median(np.cos(yaws[: len(steps)] - np.angle(steps))) < -0.9
    start = (*track.start[:2], float(yaws[0]))
    return replace(track, start=start, end_yaw=float(yaws[-1]), reverse=bool(reverse))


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
    for row, point in enumerate(values):
        if abs(point - values[kept[-1]]) > least:
            kept.append(row)
    if len(kept) < 2:
        raise InputError("all points are the same")
    index = np.array([*kept[:-1], len(points) - 1])
    for cusp in np.flatnonzero(abs(curves.turns(points[index], False)) > REVERSAL):
        around = np.arange(index[cusp - 1], index[cusp + 1])
        index[cusp] = around[abs(points[around] - points[around[0]]).argmax()]
    return index


def _end_of_lap(points: np.ndarray, width: float) -> int | None:
    """How many of the points make one lap, or None if the line is open.

    A circuit repeats its first point, stops a step short of it, or was logged for more than
    one lap.
    """
    along, tangent = curves.stations(points), curves.tangents(points, False)
    steps, gap = np.diff(along), points[0] - points[-1]
    if len(points) < 4 or abs(curves.turns(points, False)).max() > np.radians(165):
        return None  # out and back is no circuit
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
    given: np.ndarray, rooms: list[np.ndarray], centre: np.ndarray, closed: bool
) -> list[np.ndarray]:
    """The edges that the file describes, without the loops that they make inside tight turns."""
    normal, walls = 1j * curves.tangents(centre, closed), []
    for room, side in zip(rooms, (1, -1), strict=True):
        wall = given + side * room * normal
        backwards = (curves.chords(wall, closed)[1] / normal).imag >= 0
        reach = min(8 * np.median(room) / abs(centre[1] - centre[0]) + 1, len(wall) / 2)  # points
        # Near a reversal, drop the points that lie inside the track as seen from its neighbours.
        near = np.flatnonzero(curves.blurred(backwards * 1.0, closed, reach / 8))[:, None]
        others = near + np.linspace(-reach, reach, 81).astype(int)
        others = others % len(wall) if closed else others.clip(0, len(wall) - 1)
        inside = abs(wall[near] - given[others]) < 0.995 * np.minimum(room[others], room[near])
        backwards[near[:, 0]] |= inside.any(axis=1)
        walls.append(_with_tips(wall, ~backwards))
    return walls


def _with_tips(wall: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The `kept` points. Where a loop is cut out, the two flanks go on to meet in a tip."""
    wall, cuts = wall[kept], np.flatnonzero(np.diff(np.flatnonzero(kept)) > 1)
    cuts = cuts[(cuts > 0) & (cuts < len(wall) - 2)]
    into, out_of = wall[cuts] - wall[cuts - 1], wall[cuts + 2] - wall[cuts + 1]
    steps = ((wall[cuts + 1] - wall[cuts]) / out_of).imag / ((into / out_of).imag + 1e-12)
    meet = (steps > 0) & (steps < 3)
    return np.insert(wall, cuts[meet] + 1, (wall[cuts] + steps * into)[meet])
