"""Random circuits of cones within the Formula Student rules: tracks that nothing is tuned on."""

from pathlib import Path

import numpy as np

from mppi_ros.tracks import curves
from mppi_ros.tracks.builtin import BUILT_IN, LANE
from mppi_ros.tracks.cones import ConeMap, track_from_cones
from mppi_ros.tracks.load import load_track
from mppi_ros.tracks.track import CONE_RADIUS, Track

NAMES = [f"random/circuit_{seed}" for seed in range(10)]
STEP = 0.25  # m between the points of a centre line
TIGHTEST = 3.0  # m, of the centre line: a hairpin that is 9 m across
APART = 7.0  # m between two stretches


def named(name: str, folder: Path) -> Track:
    """One of `NAMES`, a built-in track, or a file in `folder`."""
    if name in NAMES:
        return circuit(NAMES.index(name))
    return load_track(name if name in BUILT_IN else folder / name)


def circuit(seed: int) -> Track:
    """3 to 4.2 m wide, with cones up to 5 m apart that are placed to about 3 cm."""
    random = np.random.default_rng(seed)
    while not _is_legal(centre := _centre_line(random)):
        pass
    phase = 2 * np.pi * (np.arange(len(centre)) * 3 / len(centre) + random.random())
    half = LANE / 2 + CONE_RADIUS + 0.6 * np.maximum(np.sin(phase), 0.0)
    normal = 1j * curves.tangents(centre, True)
    bend = curves.blurred(abs(curves.curvature(centre, True)), True, 8.0)
    cones, colours = [], []
    for side, colour in ((1, "blue"), (-1, "yellow")):
        edge = centre + side * half * normal
        count = np.cumsum(abs(edge - np.roll(edge, 1)) * (0.21 + 1.2 * bend))
        at = count.searchsorted(np.linspace(0, count[-1], round(count[-1]), endpoint=False))
        cones.append(edge[at] + random.normal(0.0, 0.03, (len(at), 2)) @ [1, 1j])
        colours += [colour] * len(at)
    return track_from_cones(ConeMap(np.concatenate(cones), colours, (centre[0], None), True))


def _centre_line(random: np.random.Generator) -> np.ndarray:
    """A star-shaped polygon with rounded corners, and a slalom on some of its sides."""
    count = random.integers(9, 15)
    angles = (np.arange(count) + random.uniform(0.0, 0.8, count)) * 2 * np.pi / count
    corners = random.uniform(12.0, 65.0, count) * np.exp(1j * angles * random.choice([-1, 1]))
    before, after = curves.chords(corners, True)
    turns = curves.turns(corners, True)
    room = 0.48 * np.minimum(abs(before), abs(after)) / np.tan(abs(turns) / 2)
    radii = np.minimum(np.exp(random.uniform(1.2, 3.6, count)), room)
    entries = corners - curves.unit(before) * radii * np.tan(abs(turns) / 2)
    pieces = []
    for index in range(count):
        swept = np.exp(1j * np.linspace(0.0, turns[index], 40))
        arm = 1j * np.sign(turns[index]) * radii[index] * curves.unit(before[index])
        arc = entries[index] + arm * (1 - swept)
        pieces += [arc, _side(arc[-1], entries[(index + 1) % count], random)]
    line = np.concatenate(pieces)
    line = np.roll(line, -len(pieces[0]) - len(pieces[1]) // 2)  # starts on a side
    return curves.smoothed(curves.resample(line, True, STEP), True, 6.0)


def _side(start: complex, end: complex, random: np.random.Generator) -> np.ndarray:
    """Straight, or a slalom with a turn every 7.5 to 12 m."""
    share, length = np.linspace(0.0, 1.0, 100)[1:-1], abs(end - start)
    turns = int(length / random.uniform(7.5, 12.0))
    swing = random.uniform(0.6, 1.6) * (turns >= 2 and random.random() < 0.5)
    aside = swing * np.sin(np.pi * turns * share) * np.sin(np.pi * share)
    return start + (end - start) * (share + 1j * aside / length)


def _is_legal(centre: np.ndarray) -> bool:
    """200 to 500 m long, no turn too tight, and no stretch too near another."""
    if not 200.0 < STEP * len(centre) < 500.0:
        return False
    some = np.arange(0, len(centre), 4)
    along = abs(some - some[:, None])
    far = STEP * np.minimum(along, len(centre) - along) > 2.5 * APART
    spaced = abs(centre[some] - centre[some, None])[far].min() > APART
    return bool(spaced and abs(curves.curvature(centre, True)).max() < 1.0 / TIGHTEST)
