"""The runs that values are judged by: tracks, variations of the plant, and seeds."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from mppi_ros.settings.schema import Settings

VARIATIONS = ("noisy", "damp", "as configured")  # the likeliest to fail first, to end bad trials
NOISE = {"position": 0.007, "yaw": 0.0087, "speed": 0.035, "yaw_rate": 0.02}
PER_LENGTH = ("position", "speed")  # per metre of the vehicle: 2 cm and 0.1 m/s on a 2.8 m car
DAMP_GRIP, LATE = 0.9, 0.03  # factor on grip; s of undeclared delay
SLUGGISH = 1.2  # factor on lags
FINAL_RUNS = 6  # at least, in each round after the search


class Case(NamedTuple):
    """One run."""

    track: str
    variation: str
    seed: int
    laps: int


def cases(tracks: Sequence[str], first_seed: int, final: bool) -> list[Case]:
    """Each track in each variation, with seeds that count up.

    The search drives one lap from rest. Later rounds drive a flying lap too, and more seeds.
    """
    pairs = list(itertools.product(VARIATIONS, tracks))
    repeats = -(-FINAL_RUNS // len(pairs)) if final else 1
    return [
        Case(track, variation, first_seed + index, 2 if final else 1)
        for index, (variation, track) in enumerate(pairs * repeats)
    ]


def varied(settings: Settings, variation: str) -> dict[str, Any]:
    """What a variation changes, on top of the configured plant."""
    plant, footprint = settings.plant, settings.footprint
    if variation == "damp":
        return {"plant.grip": plant.grip * DAMP_GRIP, "plant.extra_delay": plant.extra_delay + LATE}
    if variation != "noisy":
        return {}
    corners = footprint.polygon[::2]
    length = max(corners) - min(corners) if corners else 2.0 * footprint.radius or footprint.length
    noise = {name: sigma * length if name in PER_LENGTH else sigma for name, sigma in NOISE.items()}
    louder = {f"plant.noise.{name}": max(noise[name], getattr(plant.noise, name)) for name in noise}
    return {**louder, "plant.lag": plant.lag * SLUGGISH}
