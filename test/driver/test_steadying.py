"""The averaging of a short path's jitter."""

import numpy as np
import pytest

from mppi_ros.driver.journey import legs
from mppi_ros.driver.messages import Path
from mppi_ros.driver.steadying import steadied
from mppi_ros.tracks.curves import as_complex, as_points

RADIUS = 5.0


def piece(start, points=36, shift=0j):
    """15 m of a circle round the origin."""
    angles = np.linspace(start, start + 15.0, points) / RADIUS
    return Path(0.0, as_points(RADIUS * np.exp(1j * angles) + shift), "odom")


@pytest.mark.parametrize("points", [7, 36, 300])
def test_jitter_shrinks_and_a_turn_keeps_its_radius(points):
    random, line, misses = np.random.default_rng(points), piece(0.0, points), []
    for count in range(1, 300):
        shift = complex(*random.normal(0.0, 0.1, 2))
        line = steadied(piece(0.7 * count, points, shift), line, 0.3, 0.1)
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
    assert np.hypot(*(steadied(new, old, 0.3, 0.0).points - new.points).T).max() <= 0.3 + 1e-9


def line(y, length=15.0, frame=""):
    x = np.linspace(0.0, length, 31)
    return Path(0.0, np.column_stack([x, np.full_like(x, y)]), frame)


@pytest.mark.parametrize(
    "path",
    [line(0.7), line(0.2, length=120.0), line(0.2, frame="map")],
    ids=["far aside", "long", "another frame"],
)
def test_what_is_no_jitter_is_followed_as_it_is(path):
    assert steadied(path, line(0.0), 0.3, 0.1).points == pytest.approx(path.points, abs=1e-5)


def test_a_circuit_stays_closed():
    ring = np.exp(2j * np.pi * np.arange(41) / 40)
    new, old = Path(0.0, as_points(5.1 * ring)), Path(0.0, as_points(5.0 * ring))
    assert steadied(new, old, 0.3, 0.0) is new


@pytest.mark.parametrize(("turn", "count"), [(1j, 1), (-np.exp(0.1j), 2)], ids=["corner", "cusp"])
def test_a_stop_in_a_dense_path_is_neither_lost_nor_invented(turn, count):
    random, side = np.random.default_rng(0), np.arange(0.0, 12.0, 0.05)
    points = np.append(side, 12.0 + turn * side[:140])
    used = Path(0.0, as_points(points))
    for shift in random.normal(0.0, 0.1, (100, 2)):
        used = steadied(Path(0.0, as_points(points) + shift), used, 0.3, 0.1)
        assert len(legs.split(as_complex(used.points), None, False)) == count


def follow(car, y, seconds, stamp=0.0):
    """Sends a short path, and returns where the spline is after a while."""
    car.driver.on_path(car.straight(end=60.0, y=y, stamp=stamp))
    car.run(seconds)
    return car.controller.spline.points[100, 1]


@pytest.mark.parametrize("repeats", [1, 6])
def test_a_last_correction_is_soon_followed_in_full(make_rig, repeats):
    car = make_rig(path=False)
    follow(car, 0.0, 0.1)
    assert follow(car, 0.2, 0.1) == pytest.approx(0.2 * (1 - np.exp(-0.1 / 0.4)), abs=0.01)
    car.run(0.6 * (repeats == 1))
    for _ in range(repeats - 1):
        follow(car, 0.2, 0.1)
    assert car.controller.spline.points[100, 1] == pytest.approx(0.2)


def test_stamps_that_stand_still_and_paths_sent_twice_are_averaged_alike(make_rig):
    car, random = make_rig({"limits.max_speed": 2}, path=False), np.random.default_rng(0)
    follow(car, 0.0, 0.1)
    shifts = random.normal(0.25, 0.1, 50).repeat(2)
    seen = [follow(car, y, 0.05, stamp=100.0) for y in shifts][30:]
    assert np.mean(seen) == pytest.approx(0.25, abs=0.04)
    assert np.std(seen) < 0.05
