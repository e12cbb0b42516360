import numpy as np
import pytest

from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.tracks.load import load_track


@pytest.fixture(scope="session")
def simulation():
    """Makes a closed loop of a preset on a track or a built-in's name."""

    def make(track, overrides=(), preset="formula_student", grid=None):
        settings = load(preset, {"backend": "cpu", "mppi.threads": 1} | dict(overrides))
        return Simulation(settings, load_track(track) if isinstance(track, str) else track, grid)

    return make


@pytest.fixture
def road(tmp_path):
    """Makes a track from complex points and a width, by way of a centre-line file."""

    def make(points, width=3.0, closed=False):
        half = np.full(len(points), width / 2)
        rows = np.column_stack([points.real, points.imag, half, half])
        np.savetxt(tmp_path / "road.csv", rows, delimiter=",")
        return load_track(tmp_path / "road.csv", ends="closed" if closed else "open")

    return make


@pytest.fixture
def ring(road):
    """A circuit of about 110 m with turns both ways."""
    angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    return road(np.exp(1j * angle) * (15 + 3 * np.cos(3 * angle)), 3.5, closed=True)
