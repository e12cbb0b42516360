"""The spline against circles and lines, whose geometry is known."""

import math

import numpy as np
import pytest

from mppi_ros import InputError, Limits, Spline
from mppi_ros.core.spline import MAX_POINTS, PARTS, SAFE_SPEED


def circle(angles, radius=20.0, centre=(0.0, 0.0)):
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radius + centre


@pytest.mark.parametrize("seed", range(8))
def test_uneven_and_repeated_points_on_a_circle_give_that_circle(seed):
    random = np.random.default_rng(seed)
    radius, centre = random.uniform(5, 60), random.uniform(-5e6, 5e6, 2)
    angles = np.cumsum(random.uniform(0.1, 1.0, 60))
    angles = np.append(0.0, angles * math.tau / angles[-1])
    spline = Spline(np.repeat(circle(angles, radius, centre), random.integers(1, 4, 61), axis=0))
    assert spline.closed
    assert spline.length == pytest.approx(math.tau * radius, rel=1e-4)
    np.testing.assert_allclose(np.hypot(*(spline.points - centre).T), radius, rtol=1e-5)
    np.testing.assert_allclose(spline.curvature, 1 / radius, rtol=0.02)
    for angle, inward in random.uniform((0.01, -1), (6.2, 1), (20, 2)):
        point = circle([angle], radius - inward, centre)[0]
        assert spline.project(*point) == pytest.approx((angle * radius, inward), abs=0.01)
        assert spline.pose(angle * radius)[:2] == pytest.approx(
            circle([angle], radius, centre)[0], abs=0.01
        )


def test_it_is_closed_only_if_it_repeats_its_start_or_is_said_to_be():
    points = circle(np.linspace(0, 6.2, 50))
    assert not Spline(points).closed
    assert Spline(points, closed=True).closed
    assert not Spline([*points, points[0]], closed=False).closed


def test_an_open_spline_goes_straight_on_and_interpolates_its_widths():
    spline = Spline([(0, 0), (3, 4)], left=[1, 3], right=0.5)
    assert spline.length == pytest.approx(5)
    assert spline.pose(10)[:2] == pytest.approx((6, 8))
    assert spline.project(-3, -4) == pytest.approx((-5, 0), abs=1e-9)
    np.testing.assert_allclose(spline.left, 1 + 2 * spline.points[:, 0] / 3, atol=1e-6)
    np.testing.assert_allclose(spline.right, 0.5)


def test_progress_stays_on_its_branch_through_a_crossing():
    angles = np.linspace(0, math.tau, 200)
    spline = Spline(np.column_stack([30 * np.sin(angles), 15 * np.sin(2 * angles)]))
    near = 1.0
    for progress in np.arange(1.0, 2 * spline.length, 0.5):
        x, y, heading = spline.pose(progress)
        near, offset = spline.project(x - math.sin(heading), y + math.cos(heading), near=near)
        assert math.remainder(near - progress, spline.length) == pytest.approx(0, abs=0.02)
        assert offset == pytest.approx(1, abs=0.01)


def test_a_new_path_is_taken_from_its_start_even_by_a_vehicle_that_faces_away():
    hairpin = Spline([(0, 0), (4, 0), (5, 1), (4, 2), (0, 2)], left=3, right=3)
    assert hairpin.project(0.0, 0.1, yaw=math.pi)[0] == pytest.approx(0, abs=0.1)


def test_the_safe_speed_allows_for_turns_and_the_end():
    def safe(spline):
        table = spline.table(Limits(max_speed=30.0, braking=5.0, cornering=8.0))
        return table.reshape(PARTS, -1, 4)[SAFE_SPEED // 4, :, SAFE_SPEED % 4]

    ring, line = Spline(circle(np.linspace(0, math.tau, 90))), Spline([(0, 0), (200, 0)])
    np.testing.assert_allclose(safe(ring), math.sqrt(8 * 20), rtol=0.01)
    to_stop = np.minimum(np.sqrt(2 * 5 * np.maximum(200 - line.points[:, 0], 0)), 30)
    assert (safe(line) <= to_stop + 0.01).all()
    assert safe(line)[0] == pytest.approx(30)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"points": []}, "at least two points"),
        ({"points": [(0, 0)]}, "at least two points"),
        ({"points": [(0, 0), (1,)]}, "at least two points"),
        ({"points": [(1, 1)] * 5}, "2 distinct points"),
        ({"points": [(0, 0), (1, 0)], "closed": True}, "3 distinct points"),
        ({"points": [(0, 0), (1, 0), (math.nan, 0)]}, "point 2 .* not finite"),
        ({"points": [(0, 0), (1e30, 0)]}, "m long; the limit"),
        ({"points": np.zeros((MAX_POINTS + 1, 2))}, "points; the limit"),
        ({"points": [(0, 0), (1, 0)], "left": [1, 2, 3]}, "one a point"),
        ({"points": [(0, 0), (1, 0)], "speeds": [1, -1]}, "not be negative"),
    ],
)
def test_a_bad_spline_is_refused_with_the_reason(arguments, reason):
    with pytest.raises(InputError, match=reason):
        Spline(**arguments)
