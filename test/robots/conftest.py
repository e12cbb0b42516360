import math
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mppi_ros.core.grid import Grid
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.tracks.lines import Line, track_from_line

ROOT = Path(__file__).parents[2]
RESOLUTION = 0.05
CORNER, SIZE = -2 - 3j, 10 + 6j


def simulation(path, grid=None, preset="diff_drive", overrides=None, **track):
    """A vehicle at the start of an open `path` of complex points. `track` changes its fields."""
    given = {"backend": "cpu", "mppi.threads": 1, "sim.state_rate": 25.0, **(overrides or {})}
    settings = load(preset, given)
    drawn = track_from_line(Line(np.asarray(path, complex)), settings.track.width, False)
    return Simulation(settings, replace(drawn, **track), grid)


def drive(*arguments, seconds=40.0, watcher=lambda run: None, **options):
    """The result of such a simulation, with the true positions and the last yaw."""
    result = simulation(*arguments, **options).run(1, seconds, watcher)
    points = result.log["x"] + 1j * result.log["y"]
    return SimpleNamespace(**result._asdict(), points=points, yaw=result.log["yaw"][-1])


def line(*corners):
    """Points 5 cm apart."""
    sides = [np.linspace(a, b, round(abs(b - a) / 0.05), False) for a, b in pairwise(corners)]
    return np.concatenate([*sides, corners[-1:]]).astype(complex)


def arc(centre, radius, first, last):
    """Between two angles in degrees."""
    return centre + radius * np.exp(1j * np.radians(np.linspace(first, last, 60)))


def room(*obstacles, **options):
    """A map of 10 x 6 m. Each obstacle is a box between two complex corners, and its value."""
    x, y = (np.arange(0.5, side / RESOLUTION) * RESOLUTION for side in (SIZE.real, SIZE.imag))
    x, y = x + CORNER.real, y[:, None] + CORNER.imag
    cells = np.zeros((len(y), len(x)), np.int8)
    for low, high, *value in obstacles:
        inside = (low.real < x) & (x < high.real) & (low.imag < y) & (y < high.imag)
        cells[inside] = value[0] if value else 100
    return Grid(cells, RESOLUTION, (CORNER.real, CORNER.imag, 0.0), **options)


def doorway(width, centre=0.0):
    """A wall across the room at x = 2 m."""
    low, high = 1j * (centre - width / 2), 1j * (centre + width / 2)
    return room((2 - 4j, 2.2 + low), (2 + high, 2.2 + 4j))


def change_map(run, grid):
    run.grid = grid
    run.referee.scorer.set_map(grid)


def assert_arrived(result, point, yaw=None):
    """Untouched, and within 5 cm and 3 degrees."""
    assert result.message == "arrived" and not result.contacts
    assert abs(result.points[-1] - point) < 0.05
    assert yaw is None or abs(math.remainder(result.yaw - yaw, math.tau)) < math.radians(3)


@pytest.fixture(scope="session")
def kit():
    """The helpers above, as attributes."""
    helpers = simulation, drive, line, arc, room, doorway, change_map, assert_arrived
    return SimpleNamespace(root=ROOT, **{helper.__name__: helper for helper in helpers})
