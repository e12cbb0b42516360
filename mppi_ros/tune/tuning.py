"""The search, a final between its best trials, and a check of the winner on fresh seeds."""

import math
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, as_completed, wait
from typing import Any, NamedTuple

from tqdm import tqdm

from mppi_ros.progress import progress
from mppi_ros.tune.cases import Case, cases
from mppi_ros.tune.runs import Flat, Outcome, drive
from mppi_ros.tune.space import Range
from mppi_ros.tune.study import Study
from mppi_ros.tune.trial import Score, score

FINALISTS = 2  # trials, besides the preset's values
CHECKS = 2  # finalists that may be checked in turn
PROVEN = 0.99  # factor on the preset's lap time: it has driven far more laps than any trial
GAIN = 0.003  # of the lap time: less is not worth a change
ROUND = 1000  # seeds set aside for each round

Values = dict[str, float]


class Budget(NamedTuple):
    """The search ends with whichever the whole study reaches first."""

    trials: int
    seconds: float  # on each of the `jobs`
    jobs: int


class Record(NamedTuple):
    """The outcomes of one set of values, case by case."""

    outcomes: list[Outcome]

    @property
    def failures(self) -> list[str]:
        """Why runs were not clean."""
        return [outcome.failure for outcome in self.outcomes if outcome.failure]

    @property
    def lap(self) -> float:
        """The mean of the clean runs (s); inf if there is none."""
        laps = [outcome.lap for outcome in self.outcomes if not outcome.failure]
        return statistics.fmean(laps) if laps else math.inf

    def beats(self, other: "Record") -> bool:
        """Fewer failures; or as many, and faster by more than the runs' own scatter explains."""
        if len(self.failures) != len(other.failures):
            return len(self.failures) < len(other.failures)
        pairs = zip(self.outcomes, other.outcomes, strict=True)
        gains = [1.0 - ours.lap / its.lap for ours, its in pairs if ours.lap + its.lap > 0.0]
        if len(gains) < 2:
            return False
        scatter = statistics.stdev(gains) / math.sqrt(len(gains))
        return statistics.fmean(gains) > max(GAIN, 2.0 * scatter)


class Tuning(NamedTuple):
    """`before` and `after` drove `cases`, whose seeds took no part in choosing `values`."""

    values: Values  # empty if nothing was better; `after` is then the best that was found
    cases: list[Case]
    before: Record
    after: Record


class Tuner:
    """Tunes the settings `given`, with runs in `pool`."""

    def __init__(self, given: Flat, tracks: Sequence[str], seed: int, pool: Executor) -> None:
        self._given, self._tracks, self._seed, self._pool = given, tracks, seed, pool

    def search(self, study: Study, budget: Budget) -> None:
        """Adds trials until the budget is spent. An interrupt loses only those in progress."""
        running: dict[Future[Score], Any] = {}
        driven = cases(self._tracks, self._seed, final=False)
        deadline = time.monotonic() + budget.seconds - study.seconds() / budget.jobs
        bar = progress(desc="search", initial=len(study.done()), unit=" trials")
        try:
            while True:
                left = budget.trials - len(study.done())
                in_time = time.monotonic() < deadline or not (running or study.done())
                while in_time and len(running) < min(budget.jobs, left):
                    trial = study.ask()
                    given = {**self._given, **_rounded(trial.params)}
                    running[self._pool.submit(score, given, driven, study.rival())] = trial
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = future.result()
                    study.tell(running.pop(future), result)
                _show(bar, study, budget.trials, deadline)
        finally:
            bar.close()
            for trial in running.values():
                study.tell(trial, None)

    def conclude(self, study: Study, space: Mapping[str, Range]) -> Tuning:
        """The search's best may only have been lucky with its seeds, so two more rounds follow."""
        for attempt, values in enumerate(self._final(study, space)[:CHECKS]):
            values = self._felt({k: v for k, v in values.items() if v != space[k].start})
            fresh = cases(self._tracks, self._seed + ROUND * (2 + attempt), final=True)
            before, after = self._drive("check", [{}, values], fresh)
            if not after.failures:
                break
        return Tuning(values if after.beats(before) else {}, fresh, before, after)

    def _final(self, study: Study, space: Mapping[str, Range]) -> list[Values]:
        """The finalists, best first."""
        preset = {key: each.clipped(each.preset) for key, each in space.items()}
        start = {key: each.start for key, each in space.items()}
        found = (_rounded(trial.params) for trial in study.done())
        others = [values for values in found if values not in (_rounded(preset), _rounded(start))]
        finalists = others[:FINALISTS] + [preset] * (preset != start or not others)
        records = self._drive("final", finalists, cases(self._tracks, self._seed + ROUND, True))
        ranks = [
            (len(record.failures), record.lap * (PROVEN if values is preset else 1.0), index)
            for index, (values, record) in enumerate(zip(finalists, records, strict=True))
        ]
        return [finalists[index] for *_, index in sorted(ranks)]

    def _felt(self, values: Values) -> Values:
        """Less the costs that made no difference, such as that of obstacles with no map.

        Their values are chance, and would first act on the vehicle.
        """
        labels = sorted({key.split(".")[1] for key in values if key.startswith("costs.")})
        if not labels:
            return values
        entrants = [values, *(_without(values, label) for label in labels)]
        driven = cases(self._tracks, self._seed, final=False)[: len(self._tracks)]
        whole, *others = self._drive("sift", entrants, driven)
        for label, record in zip(labels, others, strict=True):
            if not whole.failures and record == whole:  # runs repeat to the last bit
                values = _without(values, label)
        return values

    def _drive(self, title: str, entrants: Sequence[Values], driven: list[Case]) -> list[Record]:
        futures = [
            [self._pool.submit(drive, {**self._given, **values}, case) for case in driven]
            for values in entrants
        ]
        every = [future for row in futures for future in row]
        for future in progress(as_completed(every), title, len(every), unit=" runs"):
            future.result()
        return [Record([future.result() for future in row]) for row in futures]


def _without(values: Values, label: str) -> Values:
    return {key: value for key, value in values.items() if not key.startswith(f"costs.{label}.")}


def _rounded(values: Mapping[str, float]) -> Values:
    """The digits that the file will have are those that are driven."""
    return {key: float(f"{value:.4g}") for key, value in values.items()}


def _show(bar: tqdm, study: Study, trials: int, deadline: float) -> None:
    best, left = study.rival(), max(deadline - time.monotonic(), 0.0)
    lead = f"best {best.value:.2f} s" if best else "none clean yet"
    bar.set_postfix_str(f"{lead}; ends at {trials} trials or in {left:.0f} s", refresh=False)
    bar.update(len(study.done()) - bar.n)
