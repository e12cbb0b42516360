from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from PIL import Image

from mppi_ros.core.settings import Footprint
from mppi_ros.errors import InputError
from mppi_ros.sim.contacts import Outline
from mppi_ros.sim.report import save_report
from mppi_ros.sim.scoring import Contact, Scorer
from mppi_ros.tracks.load import load_track

CAR, DISC = Footprint(), Footprint(radius=0.25)
ELL = Footprint(polygon=(-1, -1, 2, -1, 2, 0, 0, 0, 0, 1, -1, 1))
DEMO, STRIP = load_track("demo"), load_track("acceleration")


def drive(scorer, line, speed=10.0, yaw=None, rest=False):
    """Through the (complex) points at a steady speed."""
    line = np.asarray(line, complex)
    times = np.append(0, np.cumsum(abs(np.diff(line)))) / speed
    yaws = np.angle(np.gradient(line)) if yaw is None else np.full(len(line), yaw)
    for time, point, heading in zip(times, line, yaws, strict=True):
        scorer.update(time, point.real, point.imag, heading)
    if rest:
        scorer.update(time + 0.01, point.real, point.imag, heading)
    return scorer


def kinds(scorer):
    return [contact.kind for contact in scorer.contacts]


@pytest.mark.parametrize("first", [0, 400])
def test_laps_are_timed_between_steps_from_wherever_they_start(first):
    lap = np.roll(DEMO.points @ [1, 1j], -first)
    scorer = drive(Scorer(DEMO, CAR, laps=2), np.tile(lap, 3)[: 2 * len(lap) + 9 : 2])
    assert scorer.lap_times == pytest.approx([DEMO.length / 10] * 2, abs=0.005)
    assert scorer.finished and not scorer.contacts


def test_no_lap_backwards_by_a_short_cut_or_by_rocking_over_the_line():
    lap = DEMO.points @ [1, 1j]
    cut = np.concatenate([lap[:60], np.linspace(lap[60], lap[-200], 200), lap[-199:], lap[:20]])
    for line in (np.tile(lap[::-1], 2), np.tile(np.append(lap[-9:], lap[:9]), 5), cut):
        scorer = drive(Scorer(DEMO, CAR), line)
        assert not scorer.lap_times and not scorer.finished
    assert "off track" in kinds(scorer)


def test_the_skidpad_needs_its_whole_route():
    track = load_track("skidpad")
    route = (track.points @ [1, 1j])[11:-20]
    scorer = drive(Scorer(track, CAR), route, rest=True)
    assert scorer.lap_times == pytest.approx([np.pi * 1.825] * 2, abs=0.002)
    assert scorer.finished and not scorer.contacts
    straight_on = drive(Scorer(track, CAR), np.linspace(-16, 20, 200), rest=True)
    assert not straight_on.finished and "off track" in kinds(straight_on)


@pytest.mark.parametrize(
    ("end", "rest", "finished"), [(60, 1, 0), (90, 0, 0), (90, 1, 1), (155, 1, 0)]
)
def test_acceleration_ends_at_rest_in_the_run_off(end, rest, finished):
    scorer = drive(Scorer(STRIP, CAR), np.linspace(-1.7, end, 300), rest=rest)
    assert scorer.finished == bool(finished)
    assert scorer.lap_times == pytest.approx([7.5] * (end > 75))
    assert kinds(scorer) == ["off track"] * (end > 150)


def test_an_open_path_ends_at_rest_beyond_its_cusp(write, geometry):
    track = load_track(write("0,0\n1,0\n2,0\n3,0\n2.5,0.01\n2,0.02\n1,0.04"))
    assert not drive(Scorer(track, DISC), np.linspace(0, 1, 50), rest=True).finished
    scorer = drive(
        Scorer(track, DISC), geometry.even(np.array([0, 2.97, 1 + 0j]), 0.01), 1, 0, True
    )
    assert scorer.finished and scorer.lap_times == pytest.approx([4.95], abs=0.02)


@pytest.mark.parametrize(("offset", "count"), [(0.795, 0), (0.805, 4), (-0.805, 4)])
@pytest.mark.parametrize("steps", [4, 400])
def test_a_graze_counts_once_a_cone_however_long_the_steps(offset, count, steps):
    scorer = drive(Scorer(STRIP, CAR), np.linspace(7, 27, steps) + 1j * offset)
    assert kinds(scorer) == ["cone"] * count


def test_turning_on_the_spot_sweeps_a_cone():
    scorer = Scorer(STRIP, CAR)
    scorer.update(0, 10, 0.2, 0)
    assert not scorer.contacts
    scorer.update(1, 10, 0.2, 3.1)
    assert set(kinds(scorer)) == {"cone"}


def test_walls_and_a_bridge_over_them(geometry, write):
    line = geometry.layout(0, "eight").line
    track = load_track(write("\n".join(f"{p.real},{p.imag},1,1" for p in line)))
    normal = 1j * np.exp(1j * np.angle(np.gradient(line)))
    assert not drive(Scorer(track, DISC), line + 0.72 * normal).contacts
    assert kinds(drive(Scorer(track, DISC), line - 0.78 * normal)) == ["wall"]


@pytest.mark.parametrize(("miss", "expected"), [(0.26, []), (0.24, ["wall"])])
def test_a_cell_of_a_turned_map(write, miss, expected):
    occupancy = np.zeros((30, 30), np.int8)
    occupancy[10, 20], occupancy[5] = 100, -1  # x from -1.1 to -1.0, y from 2.0 to 2.1
    grid = SimpleNamespace(occupancy=occupancy, resolution=0.1, origin=(0, 0, np.pi / 2))
    scorer = Scorer(load_track(write("-3,0\n3,0")), DISC, grid)
    assert kinds(drive(scorer, np.linspace(-3, 3, 7) + 1j * (2.1 + miss))) == expected


@pytest.mark.parametrize("footprint", [CAR, ELL, DISC])
def test_distances_agree_with_dense_sampling(geometry, footprint):
    rng, outline = np.random.default_rng(0), Outline(footprint)
    tails = rng.uniform(-3, 3, (150, 2)) @ [1, 1j]
    heads = tails + rng.uniform(-3, 3, (150, 2)) @ [1, 1j] * (np.arange(150) % 2)
    points = (tails + np.linspace(0, 1, 200)[:, None] * (heads - tails)).ravel()
    if footprint.radius:
        expected = abs(points) - footprint.radius
    else:
        border = np.append(outline.corners, outline.corners[0])
        inside = Polygon(geometry.xy(border)).contains_points(geometry.xy(points))
        expected = geometry.distance(points, border) * ~inside
    expected = expected.reshape(200, -1).min(axis=0)
    assert outline.distances(tails, heads) == pytest.approx(expected, abs=0.02)


def test_the_report_shows_contacts_and_needs_no_track(tmp_path):
    x, y = DEMO.points.T
    log = {"time": np.arange(len(x)) / 30, "x": x, "y": y, "speed": x * 0 + 9, "steering": y / 99}

    def red(**keys):
        save_report(tmp_path / "run.png", log, title="$_$", **keys)
        pixels = np.asarray(Image.open(tmp_path / "run.png").convert("RGB"))
        assert pixels.std() > 5
        return (pixels == (255, 0, 0)).all(axis=-1).sum()

    assert red() == 0
    assert (
        red(track=replace(DEMO, clutter=DEMO.cones + 9), contacts=[Contact(1, 5, 0, "cone")]) > 50
    )
    with pytest.raises(InputError, match="No such file"):
        save_report(tmp_path / "missing/run.png", {"time": [0], "cart": [0]})
