"""From a map of cones to a track."""

from typing import NamedTuple

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks import curves
from mppi_ros.tracks.corridor import clear_of_cones, fit_corridor, side_width
from mppi_ros.tracks.lanes import find_lane, lane_sides, place
from mppi_ros.tracks.track import CONE_RADIUS, Track, check_length, first_pose

MAX_CONES = 20_000
SIDES = {"blue": 1, "yellow": -1, "orange": 0, "big_orange": 0}  # any other colour is clutter
CAR_LENGTH, CAR_WIDTH = 2.8, 1.4  # m, of the Formula Student car that a start pose must fit


class ConeMap(NamedTuple):
    """What a cone file says. Positions are complex, in any order."""

    cones: np.ndarray  # [n]
    colours: list[str]  # [n]
    start: tuple[complex, float | None] | None = None  # the vehicle's centre and yaw
    closed: bool | None = None
    timing: tuple[complex, ...] = ()  # ends of timing gates


def track_from_cones(layout: ConeMap) -> Track:
    """Orders the cones, and fits a smooth centre line and the free corridor between them."""
    if len(layout.cones) > MAX_CONES:
        raise InputError(f"{len(layout.cones)} cones; the limit is {MAX_CONES}")
    colours = np.array(layout.colours, dtype=str)
    marks = np.isin(colours, list(SIDES))
    cones, sides = layout.cones[marks], np.array([SIDES[name] for name in colours[marks]])
    gates, closed = find_lane(cones, sides, layout.closed)
    middle = cones[gates].mean(axis=1)
    check_length(curves.stations(middle, closed)[-1])
    width = float(np.percentile(abs(np.diff(cones[gates])), 25))
    lines = lane_sides(cones, gates, closed, width)
    if not closed:
        middle, lines = _with_run_up(middle, lines, layout.start, width)
    edges = [_edge(line, closed, side, width) for line, side in zip(lines, (1, -1), strict=True)]
    centre, left, right = fit_corridor(_centre(middle, closed, edges, width), closed, edges, width)

    bounding = _on_the_edge(centre, closed, left, right, cones)
    bounding[gates.ravel()] = True
    left, right = clear_of_cones(centre, closed, left, right, cones[bounding])
    if min(left.min(), right.min()) < 0.1 * width:
        where = place(centre[np.minimum(left, right).argmin()])
        raise InputError(f"a boundary cone stands in the lane near {where}")
    marks[marks] = bounding

    index, start, notes = _start(layout, centre, closed, np.minimum(left, right))
    if closed:
        centre, left, right = (np.roll(values, -index) for values in (centre, left, right))
    return Track(
        curves.as_points(centre),
        left,
        right,
        closed,
        start,
        cones=curves.as_points(layout.cones[marks]),
        colours=tuple(colours[marks].tolist()),
        clutter=curves.as_points(layout.cones[~marks]),
        timed=() if closed else _timed(layout, centre, index, width),
        notes=notes,
    )


def _with_run_up(
    middle: np.ndarray,
    lines: list[np.ndarray],
    start: tuple[complex, float | None] | None,
    width: float,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Extends an open lane straight back, so that it holds a vehicle staged before the cones."""
    heading = curves.unit(sum(curves.unit(line[1] - line[0]) for line in lines))
    seen = [((start[0] if start else middle[0]) - line[0]) / heading for line in lines]
    if abs(seen[0].imag + seen[1].imag) > width or min(s.real for s in seen) < -10 * width:
        return middle, lines
    lines = [
        np.append(line[0] + (s.real - CAR_LENGTH) * heading, line)
        if s.real < CAR_LENGTH - 0.1
        else line
        for line, s in zip(lines, seen, strict=True)
    ]
    return np.append((lines[0][0] + lines[1][0]) / 2, middle), lines


def _edge(line: np.ndarray, closed: bool, side: int, width: float) -> np.ndarray:
    """A curve without kinks that touches each cone's disc on the side of the lane."""
    curve = curves.rounded(line, closed, curves.places(line, closed, width / 12))
    return curve - side * CONE_RADIUS * 1j * curves.tangents(curve, closed)


def _centre(middle: np.ndarray, closed: bool, edges: list[np.ndarray], width: float) -> np.ndarray:
    """The gates' midpoints, smoothed, then centred between the edges and smoothed again."""
    centre = curves.smoothed(curves.resample(middle, closed, width / 4), closed, 2.0)
    left, right = (
        side_width(centre, closed, curves.looped(edge[::3], closed), side, width / 2)
        for edge, side in zip(edges, (1, -1), strict=True)
    )
    centre = centre + 0.5j * (left - right) * curves.tangents(centre, closed)
    centre = curves.smoothed(curves.resample(centre, closed, width / 12), closed, 7.0)
    return curves.resample(centre, closed, width / 12)


def _on_the_edge(
    centre: np.ndarray, closed: bool, left: np.ndarray, right: np.ndarray, cones: np.ndarray
) -> np.ndarray:
    """Which cones stand along an edge: not in the middle of the lane, nor far outside it."""
    index = curves.nearest(centre, cones)[1][:, 0]
    seen = (cones - centre[index]) / curves.tangents(centre, closed)[index]
    room = np.where(seen.imag > 0, left[index], right[index])
    return (abs(seen.imag) > 0.6 * room) & (abs(seen) < 1.8 * room)


def _start(
    layout: ConeMap, centre: np.ndarray, closed: bool, room: np.ndarray
) -> tuple[int, tuple[float, float, float], tuple[str, ...]]:
    """The start's index on the centre line, its pose, and a note if the file's was of no use."""
    tangent = curves.tangents(centre, closed)
    if layout.start is None:
        line = layout.cones[np.array(layout.colours) == "big_orange"]
        near = layout.cones[layout.colours.index("blue")] if not len(line) else line[0]
        index = int(abs(centre - near).argmin()) if closed else 0
        if not closed:  # level with the first cones, less half a car
            index = int(curves.stations(centre).searchsorted(CAR_LENGTH / 3))
        return index, first_pose(centre, closed, index), ()
    position, yaw = layout.start
    yaw = float(np.angle(tangent[abs(centre - position).argmin()])) if yaw is None else yaw
    askew = abs(np.angle(np.exp(1j * yaw) / tangent))
    index = int((abs(centre - position) + 0.1 * askew).argmin())  # askew decides at a crossing
    swing = CAR_WIDTH / 2 + CAR_LENGTH / 2 * askew[index]
    if abs(centre[index] - position) + swing + 0.2 < room[index] and askew[index] < 0.3:
        return index, (position.real, position.imag, yaw), ()
    if abs(centre[index] - position) > room[index]:
        notes = [f"the start pose {place(position)} is off the track: starting on it instead"]
        index = index if closed else 0
    else:
        notes = ["the start pose faces against the cones (blue is left): turned to follow them"]
        notes = notes if askew[index] > np.pi / 2 else []
        index = 0 if notes and not closed else index
    return index, first_pose(centre, closed, index), tuple(notes)


def _timed(
    layout: ConeMap, centre: np.ndarray, start: int, width: float
) -> tuple[tuple[float, float], ...]:
    """From the first timing gate to the last, or else between the groups of big orange cones."""
    marks = np.array(layout.timing or layout.cones[np.array(layout.colours) == "big_orange"])
    if not len(marks):
        return ()
    distance, index = (part[:, 0] for part in curves.nearest(centre, marks))
    along = curves.stations(centre)
    at = along[index] + ((marks - centre[index]) / curves.tangents(centre, False)[index]).real
    at = at[(distance < 2 * width) & (at > along[start])]
    if not len(at) or np.ptp(at) < 3 * width:
        return ()
    first, last = at[at < at.min() + width].mean(), at[at > at.max() - width].mean()
    return ((float(first), float(last)),) if last < along[-1] - 3 * CAR_LENGTH else ()
