import numpy as np
import pytest
import yaml

from mppi_ros.errors import InputError
from mppi_ros.tracks.load import load_track


def ring(radius, count, centre=0):
    return centre + radius * np.exp(2j * np.pi * np.arange(count) / count)


def assert_follows(track, line, geometry, closed, tolerance=0.7):
    points = track.points @ [1, 1j]
    assert track.closed == closed
    ends = 0 if closed else 30
    assert geometry.distance(points[ends : len(points) - ends], line).max() < tolerance
    assert (
        geometry.distance(line[ends : len(line) - ends], np.append(points, points[0])).max()
        < tolerance
    )
    # The same direction everywhere but at a crossing.
    closest = abs(points[::10, None] - line).argmin(axis=1)
    assert np.mean((np.gradient(points)[::10] / np.gradient(line)[closest]).real > 0) > 0.95
    assert track.length == pytest.approx(abs(np.diff(line)).sum(), rel=0.02, abs=ends / 3)


def thinned(cones, rng, line):
    return {
        tag: group[np.arange(len(group)) % 7 != rng.integers(2, 6)] for tag, group in cones.items()
    }


def with_a_gap(cones, rng, line):
    """10 m of one side, in the turn that is farthest out."""
    blue = cones["blue"]
    return cones | {"blue": blue[abs(blue - blue[5:-5][abs(blue[5:-5]).argmax()]) > 5]}


def doubled(cones, rng, line):
    return {
        tag: np.concatenate([group, group[::5], group[1::3] + 0.2 * np.exp(7j * rng.random())])
        for tag, group in cones.items()
    }


def cluttered(cones, rng, line):
    def strays(count, clearance):
        points = rng.choice(line, count) + rng.uniform(0, 30, count) * np.exp(
            7j * rng.random(count)
        )
        return points[abs(points[:, None] - line).min(axis=1) > clearance]

    wrong = {tag: np.append(group, strays(8, 6)) for tag, group in cones.items()}
    return wrong | {"unknown": strays(150, 0), "orange": strays(8, 6), "midpoint": line[::20]}


def miscoloured(cones, rng, line):
    blue, yellow = cones["blue"], cones["yellow"]
    return {"blue": np.delete(blue, 7), "yellow": np.append(yellow, blue[7])}


@pytest.mark.parametrize("shape", ["loop", "eight", "open"])
@pytest.mark.parametrize("damage", [thinned, with_a_gap, doubled, cluttered, miscoloured])
@pytest.mark.parametrize("seed", range(3))
def test_damaged_cone_maps_give_the_true_lane(geometry, cone_file, shape, damage, seed):
    truth = geometry.layout([seed, len(damage.__name__)], shape)
    cones = damage(truth.cones, np.random.default_rng(seed), truth.line)
    track = load_track(cone_file(cones))
    # A gap of 15 m round a turn leaves its outside to be guessed.
    assert_follows(
        track, truth.line, geometry, shape != "open", 1.0 if damage is with_a_gap else 0.7
    )
    assert track.min_width == pytest.approx(truth.width, abs=0.9)


@pytest.mark.parametrize("seed", range(4))
def test_the_track_moves_with_its_cones(geometry, cone_file, seed):
    """Turned, mirrored, driven the other way, and in UTM coordinates."""
    truth = geometry.layout(seed)
    plain = load_track(cone_file(truth.cones))
    mirror, reverse = seed % 2, seed // 2

    def moved(points):
        return (points.conj() if mirror else points) * np.exp(1j * seed) + 691_000 + 5_335_000j

    tags = ["blue", "yellow"][:: -1 if mirror != reverse else 1]
    track = load_track(cone_file(dict(zip(tags, map(moved, truth.cones.values()), strict=True))))
    line = np.append(plain.points @ [1, 1j], complex(*plain.points[0]))
    assert_follows(track, moved(line)[:: -1 if reverse else 1], geometry, True, tolerance=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_the_corridor_is_free_of_cones_and_reaches_them(geometry, cone_file, seed):
    truth = geometry.layout(seed, ["loop", "eight"][seed % 2])
    track = load_track(cone_file(doubled(truth.cones, np.random.default_rng(seed), None)))
    left, right = (edge @ [1, 1j] for edge in track.edges())
    cones = track.cones @ [1, 1j]
    assert len(cones) == len(track.colours) and not len(track.clutter)
    lanes = [right + share * (left - right) for share in np.linspace(0, 1, 21)]
    clearance = np.min([geometry.distance(cones, np.append(z, z[0])) for z in lanes], axis=0)
    assert clearance.min() > 0.114 - 0.012
    assert np.median(clearance) < 0.114 + 0.03
    for edge in (left, right):  # no fold
        assert (np.diff(edge) / np.diff(track.points @ [1, 1j])).real.min() > 0.1


def test_one_row_of_cones_may_divide_two_lanes(geometry, cone_file):
    turn = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 40))
    outer, line = (np.concatenate([20 + r * turn, -20 - r * turn, [20 - 1j * r]]) for r in (4, 2))
    track = load_track(
        cone_file({"blue": np.linspace(-20, 20, 11) + 0j, "yellow": geometry.even(outer, 3)})
    )
    assert track.closed and track.length == pytest.approx(80 + 4 * np.pi, rel=0.05)
    assert geometry.distance(track.points @ [1, 1j], line).max() < 1


def test_every_cone_format_gives_the_same_track(geometry, cone_file, write):
    cones = geometry.layout(1).cones
    left, right = (geometry.xy(group).round(3).tolist() for group in cones.values())
    pacsim = {
        side: [{"position": [*point, 0.0], "class": "unknown"} for point in points]
        for side, points in (("left", left), ("right", right[::-1]))
    }
    bare = [f"{tag},{p.real:.3f},{p.imag:.3f},0,0.01,0.01,0" for tag in cones for p in cones[tag]]
    expected = load_track(cone_file(cones))
    for text, kind in (
        (yaml.dump({"track": pacsim | {"lanesFirstWithLastConnected": True}}), "PacSim"),
        (yaml.dump({"cones_left": left + left[:1], "cones_right": right}), "fssim"),
        ("\r\n".join(bare).upper(), "CSV"),
    ):
        track = load_track(write(text))
        assert track.format.startswith(kind) and track.closed
        assert track.length == pytest.approx(expected.length, abs=0.05)


@pytest.mark.parametrize(
    ("pose", "start", "note"),
    [
        ("20.3,0,1.6", (20.3, 0, 1.6), ""),
        ("21.5,0,1.6", (20, 0, np.pi / 2), ""),  # the car would stand on a cone
        ("20,0,-1.6", (20, 0, np.pi / 2), "faces against"),
        ("40,0,1.6", (20, 0, np.pi / 2), "off the track"),
    ],
)
def test_the_start_is_on_the_track_and_follows_the_colours(cone_file, pose, start, note):
    track = load_track(
        cone_file({"blue": ring(18, 40), "yellow": ring(22, 40)}, f"car_start,{pose}")
    )
    assert track.start == pytest.approx(start, abs=0.2)
    assert track.points[0] == pytest.approx((20, 0), abs=0.2)
    assert note in "".join(track.notes) and bool(note) == bool(track.notes)


RNG = np.random.default_rng(0)
SKIDPAD = load_track("skidpad")


@pytest.mark.parametrize(
    ("cones", "extra", "message"),
    [
        ({"blue": ring(18, 40)}, "", "0 right"),
        ({"blue": ring(18, 40), "yellow": ring(22, 40)}, "green,1,2,0", "line 82: unknown tag"),
        (
            {"blue": ring(18, 40), "yellow": ring(22, 40)},
            "car_start,20,0,1\ncar_start,0,20,3",
            "second car_start",
        ),
        (
            {"blue": ring(18, 40)[:30], "yellow": ring(22, 40)[:30]},
            "car_start,-20,0,-1.57",
            "close the circuit",
        ),
        ({"blue": 1e3 * ring(18, 40), "yellow": 1e3 * ring(22, 40)}, "", "in metres"),
        (
            {
                "blue": np.append(ring(18, 40), ring(4, 8, 50)),
                "yellow": np.append(ring(22, 40), ring(8, 12, 50)),
            },
            "",
            "ambiguous",
        ),
        (
            {tag: RNG.uniform(0, 60, (60, 2)) @ [1, 1j] for tag in ("blue", "yellow")},
            "",
            "one track|ambiguous",
        ),
        (
            {
                tag: (SKIDPAD.cones @ [1, 1j])[np.array(SKIDPAD.colours) == tag] * 1j**0.4
                for tag in ("blue", "yellow")
            },
            "",
            "built-in track 'skidpad'",
        ),
        ({"blue": ring(18, 10_001), "yellow": ring(22, 10_000)}, "", "limit is 20000"),
    ],
)
def test_cones_that_are_no_track_are_refused(cone_file, cones, extra, message):
    with pytest.raises(InputError, match=message):
        load_track(cone_file(cones, extra))


def test_track_ends_overrides_what_the_cones_suggest(cone_file):
    whole = {"blue": ring(18, 40), "yellow": ring(22, 40)}
    assert not load_track(cone_file(whole), ends="open").closed
    with pytest.raises(InputError, match="close the circuit"):
        load_track(cone_file({tag: group[:20] for tag, group in whole.items()}), ends="closed")
