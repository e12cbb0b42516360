"""The score of one set of values in the search."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mppi_ros.tune.cases import Case
from mppi_ros.tune.runs import SPLITS, Flat, Outcome, drive

FAILED = 1e6  # s: scores from here up are of trials that did not drive every case cleanly
LOSING = 1.005  # times the rival's laps so far: the remaining cases are not driven


class Score(NamedTuple):
    """`value` is the mean lap time (s); an estimate unless the trial is `whole`."""

    value: float
    outcomes: list[Outcome]
    whole: bool = False


def score(given: Flat, cases: Sequence[Case], rival: Score | None) -> Score:
    """Drives the cases in turn for as long as they are clean and keep up with the `rival`."""
    outcomes: list[Outcome] = []
    for index, case in enumerate(cases):
        outcome = drive(given, case, rival.outcomes[index].splits if rival else ())
        outcomes.append(outcome)
        if outcome.failure:
            reached = (index + len(outcome.splits) / SPLITS) / len(cases)
            return Score(FAILED * (2.0 - reached), outcomes)
        if rival is None:
            continue
        if math.isnan(outcome.lap):
            late = outcome.splits[-1] / rival.outcomes[index].splits[len(outcome.splits) - 1]
            return Score(rival.value * late, outcomes)
        late = _total(outcomes) / _total(rival.outcomes[: index + 1])
        if late > LOSING and index + 1 < len(cases):
            return Score(rival.value * late, outcomes)
    return Score(_total(outcomes) / len(cases), outcomes, whole=True)


def _total(outcomes: Sequence[Outcome]) -> float:
    return sum(outcome.lap for outcome in outcomes)
