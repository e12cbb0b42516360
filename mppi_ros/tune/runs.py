"""Simulated runs of one set of values, each ended as soon as it has failed or fallen behind."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mppi_ros.settings.schema import Settings, change, resolve
from mppi_ros.sim.loop import Simulation
from mppi_ros.sim.world import load_world
from mppi_ros.tune.cases import Case, varied

SPLITS = 10  # times taken along a run
BEHIND, SLACK = 1.03, 0.15  # a run later than factor x the rival's split + seconds has lost
SPEEDING = 1.05  # times `limits.max_speed`: beyond it, a lap time is not fairly won
CRAWL, GRACE = 0.03, 20.0  # share of the top speed below which a run is given up after so many s
BRISK = 10.0  # m/s, the most that counts as the top speed there

Flat = Mapping[str, Any]  # a parameter file's keys


class Outcome(NamedTuple):
    """How far a run came, and how fast."""

    splits: list[float]  # s at each tenth of the distance that was reached
    lap: float = math.nan  # s: the last lap, or the mean of an open track's sections
    failure: str = ""  # empty with no lap: it fell behind


class _Ended(Exception):
    """Raised by the watcher, with the failure if there is one."""


def drive(given: Flat, case: Case, rival: Sequence[float] = ()) -> Outcome:
    """One run of the settings `given`. `rival` holds the splits that it must keep up with."""
    own = {"track.file": case.track, "mppi.seed": case.seed, "mppi.threads": 1}
    settings = resolve({**given, **own})
    settings = change(settings, varied(settings, case.variation), live=False)
    simulation = Simulation(settings, *_world(settings))
    simulation.keeps_log = False
    watcher = _Watcher(simulation, case.laps, rival)
    try:
        result = simulation.run(case.laps, watcher=watcher)
    except _Ended as ended:
        return Outcome(watcher.splits, failure=str(ended))
    if not result.clean:
        return Outcome(watcher.splits, failure="contact" if result.contacts else result.message)
    times = result.lap_times[-1:] if watcher.closed else result.lap_times
    return Outcome(watcher.splits, sum(times) / len(times) if times else simulation.time)


class _Watcher:
    def __init__(self, simulation: Simulation, laps: int, rival: Sequence[float]) -> None:
        scorer = simulation.referee.scorer
        assert scorer is not None
        self._scorer, self._rival = scorer, rival
        self.closed = scorer.track.closed
        self._split = scorer.track.length * (laps if self.closed else 1) / SPLITS
        self._top = simulation.settings.limits.max_speed
        self.splits: list[float] = []

    def __call__(self, simulation: Simulation) -> None:
        time, distance, passed = simulation.time, self._scorer.distance, len(self.splits)
        if self._scorer.contacts:
            raise _Ended("contact")
        if abs(simulation.plant.velocity()[0]) > SPEEDING * self._top:
            raise _Ended("faster than limits.max_speed")
        if distance < CRAWL * min(self._top, BRISK) * (time - GRACE):
            raise _Ended("hardly moves")
        late = passed < len(self._rival) and time > BEHIND * self._rival[passed] + SLACK
        if distance >= (passed + 1) * self._split:
            self.splits.append(time)
            if late:
                raise _Ended("")
        elif late and time > 2.0 * self._rival[passed] + 1.0:
            self.splits.append(time)
            raise _Ended("")


_worlds: dict[Any, Any] = {}


def _world(settings: Settings) -> Any:
    """Each process reads each file once."""
    key = (settings.track, settings.map)
    if key not in _worlds:
        _worlds[key] = load_world(settings)
    return _worlds[key]
