"""Least squares on multi-step predictions, keeping only what the recording determines."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from mppi_ros.identify.evidence import ROUGH, Evidence
from mppi_ros.identify.misfit import Misfit
from mppi_ros.identify.unknowns import GAIN, GRIP, Unknown

NUDGE = 1e-5  # of a coordinate, for derivatives
LAG_NUDGE = 0.03  # a lag much shorter than a step has no effect, and so no derivative
SHORT_LEASH, LEASH = 0.04, 0.1  # s: the first has few false minima, the second sees slow effects
STEPS = 10  # of a descent, before the weights are renewed
DELAYS = (0.0, 0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7, 1.0)  # s, tried before the descent
LAGS = (0.02, 0.1, 0.3)  # s
# The rise of the cost that shows a field to be bounded. Grip needs more, since a tyre's peak cannot
# be told from the foot of its curve.
BOUNDED, PEAK_SEEN = 0.005, 0.25


class Finding(NamedTuple):
    """What the recording says of one value."""

    key: str
    unit: str
    before: float
    after: float  # `before` unless it was fitted
    status: Literal["fitted", "confirmed", "undetermined"]
    uncertainty: float = math.nan  # of a fitted value


def fit(misfit: Misfit, unknowns: Sequence[Unknown], tick: Callable[[], object]) -> list[Finding]:
    """Fits everything, then gives back what need not or cannot change, and fits the rest again."""
    search = _Search(misfit, unknowns, tick)
    misfit.prediction.leash(SHORT_LEASH)
    search.scan()
    free, confirmed = list(range(len(unknowns))), set()
    search.descend(free)
    search.reweigh()
    search.descend(free)
    misfit.prediction.leash(LEASH)
    while free:
        for _ in range(2):
            search.reweigh()
            search.descend(free)
        verdict = search.evidence(free).verdict()
        confirmed |= verdict.confirmed
        fitted = verdict.fitted
        if fitted == free:
            fitted = [index for index in free if not search.is_loose(index)]
        if fitted == free:
            break
        search.place(fitted, verdict.point[np.isin(verdict.fitted, fitted)])
        free = fitted

    def finding(index: int, at: float) -> Finding:
        each = unknowns[index]
        if index in free:
            uncertainty = verdict.spread.item(free.index(index)) * each.slope(at)
            return Finding(each.key, each.unit, each.start, each.rounded(at), "fitted", uncertainty)
        kept = Finding(each.key, each.unit, each.start, each.start, "undetermined")
        return kept._replace(status="confirmed") if index in confirmed else kept

    return [finding(index, at) for index, at in enumerate(search.point.tolist())]


class _Search:
    """`point` holds the coordinate of each unknown."""

    def __init__(
        self, misfit: Misfit, unknowns: Sequence[Unknown], tick: Callable[[], object]
    ) -> None:
        self._misfit, self._unknowns, self._tick = misfit, unknowns, tick
        self.point = np.zeros(len(unknowns))
        self._low = np.array([each.coordinate(each.low) for each in unknowns])
        self._high = np.array([each.coordinate(each.high) for each in unknowns])
        self._pulls = np.array([each.pull for each in unknowns])

    def scan(self) -> None:
        """Tries coarse values where a descent would stick: a wrong sign, a far delay, no lag."""
        for _ in range(2):
            self.reweigh()
            best = self._cost(self.point)
            for index in sorted(
                range(len(self.point)), key=lambda i: self._unknowns[i].key != GAIN
            ):
                for value in _guesses(self._unknowns[index]):
                    trial = self.point.copy()
                    trial[index] = self._unknowns[index].coordinate(value)
                    if (cost := self._cost(trial)) < 0.98 * best:
                        self.point, best = trial, cost

    def reweigh(self) -> None:
        """Weighs errors by their size at `point`."""
        self._misfit.reweigh(self._values(self.point))

    def place(self, free: list[int], coordinates: np.ndarray) -> None:
        """Sets these coordinates, and the others to 0."""
        self.point[:] = 0.0
        self.point[free] = np.clip(coordinates, self._low[free], self._high[free])

    def descend(self, free: list[int]) -> None:
        """Moves the coordinates `free`."""
        prior = self._pulls[free]

        # SciPy sizes its first step by the start's distance from 0, so 1 is added.
        def placed(shifted: np.ndarray) -> np.ndarray:
            point = self.point.copy()
            point[free] = shifted - 1.0
            return point

        result = least_squares(
            lambda x: np.concatenate([self._residuals(placed(x)), prior * (x - 1.0)]),
            np.clip(self.point, self._low, self._high)[free] + 1.0,
            lambda x: np.vstack([self._jacobian(placed(x), free), np.diag(prior)]),
            bounds=(self._low[free] + 1.0, self._high[free] + 1.0),
            ftol=1e-3,
            xtol=1e-4,
            max_nfev=STEPS,
        )
        self.point = placed(result.x)

    def evidence(self, free: list[int]) -> Evidence:
        """The problem near `point`, as a linear one."""
        misfit, shape = self._misfit, self._misfit.weights.shape
        return Evidence(
            free,
            self._jacobian(self.point, free).reshape(*shape, len(free)),
            self._residuals(self.point).reshape(shape),
            misfit.weights * misfit.motion,
            self.point[free],
            [self._unknowns[i] for i in free],
        )

    def is_loose(self, index: int) -> bool:
        """Whether a field is bounded on one side at most, and its configured value will do.

        A limit that was never reached settles where it just begins to bite, and the slope there
        makes it look well known.
        """
        unknown, at = self._unknowns[index], self.point.item(index)
        if unknown.is_lag or not unknown.key.startswith("model."):
            return False
        worse = self._cost(self.point) * (1.0 + (PEAK_SEEN if unknown.key == GRIP else BOUNDED))

        def will_do(coordinate: float) -> bool:
            moved = self.point.copy()
            moved[index] = coordinate
            return self._low[index] <= coordinate <= self._high[index] and self._cost(moved) < worse

        reach = ROUGH * unknown.extent(at)
        return will_do(0.0) and (will_do(at + reach) or will_do(at - reach))

    def _values(self, point: np.ndarray) -> dict[str, float]:
        pairs = zip(self._unknowns, point.tolist(), strict=True)
        return {each.key: each.value(at) for each, at in pairs}

    def _residuals(self, point: np.ndarray) -> np.ndarray:
        self._tick()
        return self._misfit.residuals(self._values(point))

    def _cost(self, point: np.ndarray) -> float:
        return float(np.sum(self._residuals(point) ** 2))

    def _jacobian(self, point: np.ndarray, free: list[int]) -> np.ndarray:
        base, columns = self._residuals(point), []
        for index in free:
            nudge = LAG_NUDGE if self._unknowns[index].is_lag else NUDGE
            nudge = nudge if point[index] + nudge <= self._high[index] else -nudge
            moved = point.copy()
            moved[index] += nudge
            columns.append((self._residuals(moved) - base) / nudge)
        return np.column_stack(columns)


def _guesses(unknown: Unknown) -> list[float]:
    values: Sequence[float] = ()
    if unknown.key.startswith("delay."):
        values = DELAYS
    elif unknown.is_lag:
        values = LAGS
    elif unknown.key == GAIN:
        values = [unknown.start * factor for factor in (-1.0, 0.5, 2.0)]
    return [value for value in values if unknown.low <= value <= unknown.high]
