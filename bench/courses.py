"""Generated obstacle courses: a path that was drawn without knowing what stands on it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import distance_transform_edt, label

from mppi_ros.core.grid import Grid
from mppi_ros.tracks.lines import Line, track_from_line
from mppi_ros.tracks.track import Track

RESOLUTION = 0.05  # m
SIZE = 16.0 + 10.0j  # m
CLEAR_ENDS = 0.6  # m around the start and the goal
PASSAGE = 0.33  # m: a course is kept if a disc of this radius can get through


class Course(NamedTuple):
    track: Track
    grid: Grid
    end_yaw: float


def generate(seed: int, width: float) -> Course:
    """A path across discs, boxes, walls and pockets, in a map at any pose.

    By turns it is a smooth curve, straight lines between waypoints, and a grid planner's steps.
    """
    random = np.random.default_rng(seed)
    u, v = (np.arange(0.5, side / RESOLUTION) * RESOLUTION for side in (SIZE.real, SIZE.imag))
    cells = u + 1j * v[:, None]
    knots = np.linspace(2.0, 14.0, 5) + 1j * random.uniform(3.5, 6.5, 5)
    path = make_interp_spline(np.arange(5), knots, 1 if seed % 3 else 3)(np.linspace(0, 4, 249))
    if seed % 3 == 2:
        path = RESOLUTION * np.round(path / RESOLUTION)
    while True:
        solid = np.zeros(cells.shape, bool)
        on_path = path[random.integers(30, 220, random.integers(3, 7))]
        anywhere = random.uniform(0, SIZE.real, 14) + 1j * random.uniform(0, SIZE.imag, 14)
        for centre in (*on_path, *anywhere):
            centre += complex(*random.normal(0.0, 0.15, 2))
            solid |= _shape(random, (cells - centre) * np.exp(1j * random.uniform(0, math.tau)))
        if _passable(solid, path[0], path[-1]):
            break
    corner, angle = complex(*random.uniform(-50, 50, 2)), random.uniform(-math.pi, math.pi)
    track = track_from_line(Line(corner + path * np.exp(1j * angle)), width, False)
    grid = Grid(solid, RESOLUTION, (corner.real, corner.imag, angle))
    return Course(track, grid, random.uniform(-math.pi, math.pi))


def _shape(random: np.random.Generator, seen: np.ndarray) -> np.ndarray:
    def box(length: float, width: float) -> np.ndarray:
        return (abs(seen.real) < length / 2) & (abs(seen.imag) < width / 2)

    match random.choice(["disc", "box", "wall", "pocket"], p=[0.4, 0.3, 0.2, 0.1]):
        case "disc":
            return abs(seen) < random.uniform(0.05, 0.6)
        case "box":
            return box(*random.uniform(0.2, 1.2, 2))
        case "wall":
            return box(random.uniform(1.0, 3.0), 0.08)
    side = random.uniform(1.0, 1.6)
    return box(side, side) & ~(box(side + 1.0, side - 0.2) & (seen.real < side / 2 - 0.1))


def _passable(solid: np.ndarray, *ends: complex) -> bool:
    room = (distance_transform_edt(np.pad(~solid, 1))[1:-1, 1:-1] - 0.5) * RESOLUTION
    regions = label(room > PASSAGE)[0]
    first, last = ((int(end.imag / RESOLUTION), int(end.real / RESOLUTION)) for end in ends)
    return min(room[first], room[last]) > CLEAR_ENDS and regions[first] == regions[last]
