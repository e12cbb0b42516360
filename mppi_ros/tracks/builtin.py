"""The tracks that need no file."""

from collections.abc import Callable

import numpy as np
import scipy

from mppi_ros.tracks import curves
from mppi_ros.tracks.cones import CAR_LENGTH, ConeMap, track_from_cones
from mppi_ros.tracks.corridor import clear_of_cones
from mppi_ros.tracks.lines import Line, track_from_line
from mppi_ros.tracks.track import CONE_RADIUS, Track, first_pose

# A straight, a sweeper, a hairpin, a slalom and a long double-apex turn (m).
CIRCUIT = np.array([
    0, 15, 30, 42 + 2j, 50 + 11j, 50 + 24j, 46 + 36j, 39 + 40.5j, 33.5 + 35j, 35 + 25j,
    31 + 16.5j, 21 + 16j, 13 + 24j, 4 + 25.5j, -4 + 30j, -7 + 40j, -15 + 46j, -25 + 42j,
    -27 + 31j, -22 + 21j, -26 + 11j, -24 + 2.5j, -14,
])  # fmt: skip
LANE = 3.0  # m between the cones' inner edges, the least that the rules allow
SPACING = 0.25  # m between the points of a centre line


def _circuit(scale: float, spacing: float) -> np.ndarray:
    knots = scale * CIRCUIT
    along = curves.stations(knots, True)
    spline = scipy.interpolate.CubicSpline(
        along, curves.as_points(curves.looped(knots, True)), bc_type="periodic"
    )
    dense = curves.as_complex(spline(np.linspace(0, along[-1], 2000, endpoint=False)))
    return curves.resample(dense, True, spacing)


def demo() -> Track:
    """A Formula Student circuit, 3.6 m wide, with cones every 4 m and closer in the turns."""
    centre = _circuit(1.0, SPACING)
    normal = 1j * curves.tangents(centre, True)
    density = np.cumsum(SPACING * (0.25 + 1.2 * abs(curves.curvature(centre, True))))  # cones
    at = density.searchsorted(np.linspace(0, density[-1], round(density[-1]), endpoint=False))
    cones = np.concatenate([(centre + side * 1.8 * normal)[at] for side in (1, -1)])
    colours = [c for side in ("blue", "yellow") for c in ["big_orange"] + [side] * (len(at) - 1)]
    return track_from_cones(ConeMap(cones, colours, (0j, None), True))


def demo_small() -> Track:
    """The same circuit for 1:10 cars, between walls 1.8 m apart."""
    centre = _circuit(0.35, 0.1)
    return track_from_line(Line(centre, np.full((len(centre), 2), 0.9)), 1.8, True)


def acceleration() -> Track:
    """75 m timed from a standing start with the nose 0.3 m behind the line; 75 m to stop in."""
    back = 0.3 + CAR_LENGTH / 2
    centre = curves.resample(np.array([-back - CAR_LENGTH, 150 + 0j]), False, SPACING)
    groups = {
        "blue": _beside(np.arange(5, 75, 5), 1),
        "yellow": _beside(np.arange(5, 75, 5), -1),
        "big_orange": _beside(np.array([-0.3, 0.3, 74.7, 75.3]), 1, -1),
        "orange": _beside(np.arange(80, 151, 5), 1, -1),
    }
    line = back + CAR_LENGTH
    return _event(centre, groups, (-back, 0.0, 0.0), ((line, line + 75),))


def skidpad() -> Track:
    """Twice round the right circle, then twice round the left; the second of each is timed."""
    radius, entry, run_off = 9.125, 15 + CAR_LENGTH * 1.5, 25.0
    lap = 2 * np.pi * radius
    turned = np.linspace(0, 4 * np.pi, round(2 * lap / SPACING), endpoint=False)
    left_circle = 1j * radius * (1 - np.exp(1j * turned))
    centre = np.concatenate([
        np.arange(-entry, -SPACING / 2, SPACING),
        left_circle.conj(),
        left_circle,
        np.arange(0, run_off + SPACING / 2, SPACING),
    ])  # fmt: skip
    spokes = -1j * np.exp(2j * np.pi * np.arange(16) / 16)  # the first points at the crossing
    inner = 1j * radius + (radius - LANE / 2 - CONE_RADIUS) * spokes
    outer = 1j * radius + (radius + LANE / 2 + CONE_RADIUS) * spokes[2:-1]
    groups = {
        "blue": np.append(inner, outer.conj()),
        "yellow": np.append(outer, inner.conj()),
        "big_orange": _beside(np.array([-1.3, 1.3]), 1, -1) + 0.15j * np.repeat([1, -1], 2),
        "orange": _beside(np.array([-15, -11, 11, 15, 20, 25]), 1, -1),
    }
    along = curves.stations(centre)
    line = float(along[np.flatnonzero(centre == 0)[0]])
    lap = float(along[np.flatnonzero(centre == 0)[1]] - line) / 2
    timed = ((line + lap, line + 2 * lap), (line + 3 * lap, line + 4 * lap))
    return _event(centre, groups, first_pose(centre, False, round(CAR_LENGTH / SPACING)), timed)


def _beside(along: np.ndarray, *sides: int) -> np.ndarray:
    """Cones at the edges of a lane along the x axis."""
    return np.concatenate([along + 1j * side * (LANE / 2 + CONE_RADIUS) for side in sides])


def _event(
    centre: np.ndarray,
    groups: dict[str, np.ndarray],
    start: tuple[float, float, float],
    timed: tuple[tuple[float, float], ...],
) -> Track:
    cones, half = np.concatenate(list(groups.values())), np.full(len(centre), LANE / 2)
    left, right = clear_of_cones(centre, False, half, half, cones)
    colours = tuple(colour for colour, group in groups.items() for _ in group)
    return Track(
        curves.as_points(centre), left, right, False, start,
        cones=curves.as_points(cones), colours=colours, timed=timed,
    )  # fmt: skip


BUILT_IN: dict[str, Callable[[], Track]] = {
    track.__name__: track for track in (demo, demo_small, skidpad, acceleration)
}
