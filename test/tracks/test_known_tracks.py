"""The built-in tracks against the rules, and public files against their published figures."""

import numpy as np
import pytest

from mppi_ros.errors import InputError
from mppi_ros.tracks.load import load_track

# Length (m), and whole turns to the left.
CIRCUITS = {
    "pacsim/FSE22.yaml": (153, -1),
    "pacsim/FSE23.yaml": (239, -1),
    "pacsim/FSG19.yaml": (300, -1),
    "pacsim/FSG21.yaml": (219, -1),
    "pacsim/FSG24.yaml": (340, -1),
    "pacsim/FSI24.yaml": (380, -1),
    "pacsim/FSS22_V1.yaml": (266, 1),
    "pacsim/FSS22_V2.yaml": (126, 1),
    "fssim/FSG.yaml": (307, -1),
    "fssim/thin.yaml": (184, -1),
    "eufs/small_track.csv": (104, -1),
    "eufs/comp_2021.csv": (260, -1),
    "eufs/hairpins_increasing_difficulty.csv": (824, -1),
    "eufs_qut/B_shape_02_03_2023.csv": (123, -1),
    "eufs_qut/FSDS_Training.csv": (383, 1),
    "f1tenth_benchmarks/aut_centerline.csv": (95, -1),
    "f1tenth_benchmarks/esp_centerline.csv": (237, -1),
    "f1tenth_benchmarks/gbr_centerline.csv": (202, 1),
    "f1tenth_benchmarks/mco_centerline.csv": (179, -1),
    "f1tenth_racetracks/Spielberg_centerline.csv": (343, -1),
    "f1tenth_racetracks/Monza_raceline.csv": (446, -1),
    "tum/tracks/Norisring.csv": (2296, 1),
    "tum/tracks/Suzuka.csv": (5803, 0),
    "tum/racelines/Suzuka.csv": (5803, 0),
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_public_circuits(shared, geometry, name):
    track = load_track(shared / "tracks" / name)
    length, turns = CIRCUITS[name]
    assert track.closed and not track.notes
    assert track.length == pytest.approx(length, rel=0.02)
    steps = np.diff(track.points @ [1, 1j])
    assert np.angle(steps / np.roll(steps, 1)).sum() == pytest.approx(2 * np.pi * turns)
    edges = [edge @ [1, 1j] for edge in track.edges()]
    assert min((np.diff(edge) / steps).real.min() for edge in edges) > 0
    if len(track.cones):
        cones = track.cones @ [1, 1j]
        clearance = np.minimum(*(geometry.distance(cones, np.append(e, e[0])) for e in edges))
        assert clearance.min() > 0.1 and np.median(clearance) < 0.125
        assert track.min_width > 2.6


@pytest.mark.parametrize("name", ["pacsim/{}.yaml", "eufs/{}.csv"])
def test_public_events(shared, name):
    track = load_track(shared / "tracks" / name.format("acceleration"))
    ((first, last),) = track.timed
    assert not track.closed and last - first == pytest.approx(75, abs=0.3)
    assert track.length - last > 24
    with pytest.raises(InputError, match="built-in track 'skidpad'"):
        load_track(shared / "tracks" / name.format("skidpad"))


def test_the_skidpad_has_the_rules_dimensions_and_route():
    track = load_track("skidpad")
    points = track.points @ [1, 1j]
    for (first, last), centre in zip(track.timed, (-9.125j, 9.125j), strict=True):
        twice = (track.stations >= 2 * first - last) & (track.stations <= last)
        assert abs(points[twice] - centre) == pytest.approx(9.125)
        assert last - first == pytest.approx(np.pi * 18.25, abs=0.01)
        radii = abs(track.cones @ [1, 1j] - centre)
        assert np.isclose(radii, 15.25 / 2 - 0.114).sum() == 16
        assert np.isclose(radii, 21.25 / 2 + 0.114).sum() >= 13
    assert track.length - track.timed[1][1] == pytest.approx(25)
    assert np.median(track.left + track.right) == pytest.approx(3)


def test_acceleration_is_staged_behind_the_line():
    track = load_track("acceleration")
    ((first, last),) = track.timed
    assert last - first == 75 and track.length - last == pytest.approx(75)
    assert track.points[0, 0] + first - (track.start[0] + 1.4) == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("name", "width", "radius"), [("demo", 3.5, 4.5), ("demo_small", 1.7, 1.2)]
)
def test_the_demo_circuits_can_be_driven(name, width, radius):
    track = load_track(name)
    assert track.closed and track.min_width > width and track.min_radius > radius
