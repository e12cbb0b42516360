import numpy as np
import pytest

from mppi_ros.tracks.corridor import boundary_widths
from mppi_ros.tracks.load import load_track

STRAIGHT = np.stack([np.linspace(0, 40, 161), np.zeros(161)], axis=1)


@pytest.mark.parametrize("name", ["demo", "demo_small", "skidpad"])
@pytest.mark.parametrize("way", [1, -1])
def test_a_tracks_edges_give_back_its_widths(name, way):
    track = load_track(name)
    left, right = (edge[::way] for edge in track.edges())
    widths = boundary_widths(track.points, track.closed, left, right, 9.0)
    assert np.array(widths) == pytest.approx(np.array([track.left, track.right]), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_crossing_road_is_not_taken_for_the_boundary(geometry, seed):
    line = geometry.layout(seed, "eight").line
    normal = 1j * np.exp(1j * np.angle(np.gradient(line)))
    left, right = (geometry.xy(np.roll((line + w * normal)[:-1:4], 31)) for w in (1.2, -2.0))
    widths = boundary_widths(geometry.xy(line[:-1]), True, left, right, 1.5)
    assert widths[0] == pytest.approx(1.2, abs=0.15)
    assert widths[1] == pytest.approx(2.0, abs=0.15)


@pytest.mark.parametrize("first", range(0, 800, 100))
def test_short_pieces_of_either_line(first):
    track, piece = load_track("demo"), slice(first, first + 55)
    left, right = track.edges()
    short_spline = boundary_widths(track.points[piece], False, left, right, 0.5)
    assert short_spline[0][1:-1] == pytest.approx(track.left[piece][1:-1], abs=0.01)
    widths, _ = boundary_widths(track.points, True, left[piece], None, 0.5)
    assert widths[piece] == pytest.approx(track.left[piece], abs=0.01)
    assert np.roll(widths, -first)[65:-10] == pytest.approx(0.5)  # no other stretch borrows it


def test_the_width_opens_gently_beyond_a_narrow_boundary():
    left, right = boundary_widths(STRAIGHT, False, [(-100, 0.5), (10, 0.5)], [(3, -1)], 1.5)
    assert left[:41] == pytest.approx(0.5) and left[-1] == 1.5
    assert np.diff(left).min() + 1e-9 >= 0 and np.diff(left).max() < 0.03
    assert right == pytest.approx(1.5)  # one point is no line


def test_swapped_boundaries_leave_no_room():
    widths = boundary_widths(STRAIGHT, False, STRAIGHT - (0, 2), STRAIGHT + (0, 2), 1.5)
    assert np.max(widths) == 0
