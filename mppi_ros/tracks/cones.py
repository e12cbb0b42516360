"""From a map of cones to a track."""

from typing import NamedTuple

import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.tracks import curves
from mppi_ros.tracks.corridor import both_widths, clear_of_cones, fit_corridor
from mppi_ros.tracks.lanes import find_lane, lane_sides, place
from mppi_ros.tracks.track import CONE_RADIUS, MAX_POINTS, Track, check_scale, first_pose

MAX_CONES = 20_000
SIDES = {"blue": 1, "yellow": -1, "orange": 0, "big_orange": 0}  # any other colour is clutter
CAR_LENGTH, CAR_WIDTH = 2.8, 1.4  # m, of the Formula Student car that a start pose must fit
# How far an edge may leave the straight line between two cones, as a share of the width.
INWARDS, OUTWARDS = 0.03, 0.15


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
    width = float(np.percentile(abs(np.diff(cones[gates])), 25))
    check_scale(curves.stations(middle, closed)[-1], width)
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
    strays = cones[~bounding & (sides != 0)]
    if len(strays):
        notes.append(
            f"{len(strays)} stray blue or yellow cones are ignored, as at {place(strays[0])}"
        )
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
        notes=tuple(notes),
    )


def _with_run_up(
    middle: np.ndarray,
    lines: list[np.ndarray],
    start: tuple[complex, float | None] | None,
    width: float,
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Extends an open lane straight back, so that it holds a vehicle staged before the cones."""
    heading = curves.unit(curves.unit(np.array([line[1] - line[0] for line in lines])).sum())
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
    inwards, outwards = INWARDS * width, OUTWARDS * width
    bulge = (outwards, inwards) if side == 1 else (inwards, outwards)
    curve = curves.rounded(line, closed, curves.places(line, closed, width / 24), bulge)
    return curve - side * CONE_RADIUS * 1j * curves.tangents(curve, closed)


def _centre(middle: np.ndarray, closed: bool, edges: list[np.ndarray], width: float) -> np.ndarray:
    """The gates' midpoints, smoothed, then centred between the edges and smoothed again."""
    centre = middle
    for _ in range(2):
        centre = curves.smoothed(curves.resample(centre, closed, width / 4), closed, 2.0)
        left, right = both_widths(centre, closed, [edge[::4] for edge in edges], width)
        centre = centre + 0.5j * (left - right) * curves.tangents(centre, closed)
    centre = curves.smoothed(curves.resample(centre, closed, width / 12), closed, 7.0)
    spacing = max(width / 12, curves.stations(centre)[-1] / MAX_POINTS)
    return curves.resample(centre, closed, spacing)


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
) -> tuple[int, tuple[float, float, float], list[str]]:
    """The start's index on the centre line, its pose, and a note if the file's was of no use."""
    along, tangent = curves.stations(centre), curves.tangents(centre, closed)
    staged = min(int(along.searchsorted(CAR_LENGTH)), len(centre) // 4)  # in an open lane
    if layout.start is None:
        first = layout.colours.index("big_orange" if "big_orange" in layout.colours else "blue")
        index = int(abs(centre - layout.cones[first]).argmin()) if closed else staged
        return index, first_pose(centre, closed, index), []
    position, yaw = layout.start
    askew = np.zeros(len(centre)) if yaw is None else abs(np.angle(np.exp(1j * yaw) / tangent))
    index = int((abs(centre - position) + 0.1 * askew).argmin())  # askew decides at a crossing
    miss = abs(centre[index] - position)
    if miss > room[index] or askew[index] > np.pi / 2:
        fault = "is off the track" if miss > room[index] else "faces against the cones"
        index = index if closed else staged
        note = f"the start pose {place(position)} {fault}: starting on the track, blue to the left"
        return index, first_pose(centre, closed, index), [note]
    if not closed and layout.closed is None and along[index] > max(0.1 * along[-1], 20.0):
        raise InputError(
            f"the start is in the middle of a lane that ends at {place(centre[-1])} and begins at "
            f"{place(centre[0])}: add the cones that close the circuit, or set track.ends to open"
        )
    swing = CAR_WIDTH / 2 + CAR_LENGTH / 2 * askew[index]
    if yaw is not None and miss + swing + 0.2 < room[index] and askew[index] < 0.3:
        return index, (float(position.real), float(position.imag), yaw), []
    return index, first_pose(centre, closed, index), []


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
