"""The averaging of a short path's jitter."""

import numpy as np
import pytest

from mppi_ros.driver.messages import Path
from mppi_ros.driver.steadying import steadied
from mppi_ros.tracks.curves import as_complex, as_points

RADIUS = 5.0


def piece(start, points=36, shift=0j, stamp=0.0):
    """15 m of a circle round the origin."""
    angles = np.linspace(start, start + 15.0, points) / RADIUS
    return Path(stamp, as_points(RADIUS * np.exp(1j * angles) + shift), "odom")


@pytest.mark.parametrize("points", [7, 36, 300])
def test_jitter_shrinks_and_a_turn_keeps_its_radius(points):
    random, line, misses = np.random.default_rng(points), piece(0.0, points), []
    for count in range(1, 300):
        shift = complex(*random.normal(0.0, 0.1, 2))
        line = steadied(piece(0.7 * count, points, shift, 0.1 * count), line, 0.3)
        misses.append(abs(as_complex(line.points)[points // 4]) - RADIUS)
    assert np.std(misses) < 0.05
    assert abs(np.mean(misses)) < 0.015


@pytest.mark.parametrize("seed", range(20))
def test_no_point_moves_further_than_the_jitter(seed):
    random = np.random.default_rng(seed)
    old, new = (
        Path(0.0, random.normal(0.0, 0.5, (random.integers(2, 30), 2)).cumsum(axis=0).round(1))
        for _ in range(2)
    )
    assert np.hypot(*(steadied(new, old, 0.3).points - new.points).T).max() <= 0.3 + 1e-9


def line(y, length=15.0, stamp=0.0, frame=""):
    x = np.linspace(0.0, length, 31)
    return Path(stamp, np.column_stack([x, np.full_like(x, y)]), frame)


@pytest.mark.parametrize(
    "path",
    [line(0.7), line(0.2, length=120.0), line(0.2, frame="map"), line(0.2, stamp=5.0)],
    ids=["far aside", "long", "another frame", "much later"],
)
def test_what_is_no_jitter_is_followed_as_it_is(path):
    assert steadied(path, line(0.0), 0.3).points == pytest.approx(path.points, abs=1e-5)


def test_a_circuit_stays_closed():
    ring = np.exp(2j * np.pi * np.arange(41) / 40)
    new, old = Path(0.0, as_points(5.1 * ring)), Path(0.0, as_points(5.0 * ring))
    assert steadied(new, old, 0.3) is new


def test_the_driver_follows_a_path_in_full_once_it_is_repeated(make_rig):
    car, seen = make_rig(path=False), []
    for y in (0.0, 0.2, 0.2):
        car.driver.on_path(car.straight(end=30.0, y=y))
        car.run(0.1)
        seen.append(car.controller.spline.points[100, 1])
    assert seen == pytest.approx([0.0, 0.2 * (1 - np.exp(-0.1 / 0.4)), 0.2], abs=0.005)
