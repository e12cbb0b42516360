"""Short sight: the piece of track that a car's own sensors see on a first lap."""

import math
from typing import NamedTuple

import numpy as np

from mppi_ros.core.spline import Spline
from mppi_ros.driver.messages import Path
from mppi_ros.settings.sections.sim import SimSettings
from mppi_ros.sim.bodies import Pose

POINTS = 36  # of each path
BEHIND = 0.15  # of the range: track that the car has just passed, and remembers


class View(NamedTuple):
    """What goes out on `spline`, `left_boundary` and `right_boundary`, in the vehicle's frame."""

    centre: Path
    left: Path
    right: Path


class Sight:
    """Cuts `sim.sight` metres out of the whole track at `sim.path_rate`, shifted at random."""

    def __init__(self, track: Spline, settings: SimSettings, seed: int = 0) -> None:
        self._track = track
        self._settings = settings
        self._random = np.random.default_rng([seed, 2])
        self._stations = np.arange(len(track.points)) * track.spacing
        self._progress: float | None = None
        self._due = -math.inf

    def look(self, time: float, pose: Pose) -> View | None:
        """The view from `pose`, or None if the next one is not yet due."""
        if time < self._due:
            return None
        self._due = time + 1.0 / self._settings.path_rate - 1e-3
        track, (x, y, yaw) = self._track, pose
        self._progress, _ = track.project(x, y, yaw, near=self._progress)
        # Less than a lap, or the piece would run over itself.
        reach = min(self._settings.sight, 0.8 * track.length if track.closed else math.inf)
        first, last = self._progress - BEHIND * reach, self._progress + reach
        if not track.closed:
            first, last = max(first, 0.0), min(last, track.length)
        stations = np.linspace(first, last, POINTS)

        centre = track.points[:, 0] + 1j * track.points[:, 1]
        normal = 1j * np.exp(1j * track.headings)
        origin = complex(x, y) + complex(*self._random.normal(0.0, self._settings.path_noise, 2))
        period = track.length if track.closed else None
        paths = []
        for line in (centre, centre + track.left * normal, centre - track.right * normal):
            world = np.interp(stations, self._stations, line, period=period)
            seen = (world - origin) * np.exp(-1j * yaw)
            paths.append(Path(time, np.column_stack([seen.real, seen.imag]), "base_link"))
        return View(*paths)
