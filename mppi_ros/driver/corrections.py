"""What differs from the settings today: undeclared delay, grip, and the model's learnt fields.

They are fitted together, since a late response, a weak one and a soft tyre look alike, by recursive
Gauss-Newton (Ljung, System Identification, chapter 11).
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mppi_ros.core.declarations import declared_settings
from mppi_ros.core.problem import checked
from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.errors import InputError

DELAY, GRIP = "extra delay", "grip"
OUTLIER = 4.0  # usual misses at which a prediction has half its weight
PACE = 0.15  # of the share by which a field is learnt
CAUTION = 0.07  # share by which grip.start is taken to be on the safe side
DIGITS = 2  # of the factors in use, so that the solver's constants are seldom worked out again


class Unknown(NamedTuple):
    """The extra delay (s), or a factor on a field of the model."""

    start: float
    low: float
    high: float
    memory: float  # s of driving that it averages
    pace: float  # how far one ordinary miss may move it: keeps it still while the data says little
    nudge: float  # for its derivative


class Corrections:
    """The estimates, within the bounds of the settings. Any thread may read them."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._model = vehicle.settings.model
        self._unknowns: dict[str, Unknown] = {}
        self._values: dict[str, float] = {}
        self._information = np.zeros((0, 0))
        self._guessed = 1.0  # the share of the grip's estimate that is still grip.start
        self.retune(vehicle)

    def retune(self, vehicle: Vehicle) -> None:
        """Takes new settings. An estimate whose first value they change starts again from it."""
        model, unknowns, old = vehicle.settings.model, dict(_unknowns(vehicle)), self._unknowns
        stated = {n for n in self.learnt if getattr(model, n) != getattr(self._model, n)}
        stated |= {n for n in unknowns.keys() & old.keys() if unknowns[n].start != old[n].start}
        kept = {name: value for name, value in self._values.items() if name not in stated}
        if unknowns.keys() != old.keys():
            self._information = np.zeros((len(unknowns), len(unknowns)))
        self._guessed = self._guessed if GRIP in kept else 1.0
        self._model, self._unknowns = model, unknowns
        starts = {name: each.start for name, each in unknowns.items()}
        values = self._bounded(starts | kept)
        if not self._is_valid(values):
            values = self._bounded(values | {n: starts[n] for n in starts.keys() - {DELAY, GRIP}})
        self._values = values

    @property
    def extra_delay(self) -> float:
        """The estimated delay (s) beyond the declared ones."""
        return self._values.get(DELAY, 0.0)

    @property
    def learnt(self) -> dict[str, float]:
        """The value in use of each learnt field."""
        model = self.model()
        return {name: getattr(model, name) for name in self._values if name not in (DELAY, GRIP)}

    def model(self) -> Any:
        """The model of the settings, corrected."""
        return self._rounded(self._values)

    def likeliest_model(self) -> Any:
        """`model` without the caution of a first guess, which would lead dead reckoning astray."""
        values = self._values.copy()
        if GRIP in values:
            values[GRIP] += CAUTION * self._guessed * self._unknowns[GRIP].start
        return self._rounded(self._bounded(values))

    def fit(self, miss: Callable[[Any, float], np.ndarray], elapsed: float) -> bool:
        """Takes one step. Returns whether a bound kept it from less grip or more delay.

        `miss` is the error of one prediction by a model and an extra delay, in usual errors.
        """
        values = self._values
        if not values:
            return False
        _, low, high, memory, pace, nudge = np.transpose(list(self._unknowns.values()))
        trials = [values] + [values | {n: values[n] + u.nudge} for n, u in self._unknowns.items()]
        misses = np.array([miss(self._scaled(trial), trial.get(DELAY, 0.0)) for trial in trials])
        slopes = (misses[1:] - misses[0]) / nudge[:, None]
        weighted = slopes / (1.0 + misses[0] @ misses[0] / OUTLIER**2)
        kept = np.exp(-0.5 * elapsed / memory)
        self._information = self._information * np.outer(kept, kept) + weighted @ slopes.T

        curvature, gradient = self._information + np.diag(pace**-2), weighted @ misses[0]
        if GRIP in values:
            row = list(values).index(GRIP)
            self._guessed *= 1.0 - weighted[row] @ slopes[row] / curvature[row, row]
        now = np.array(list(values.values()))
        wanted = now - np.linalg.solve(curvature, gradient)
        after = np.clip(wanted, low, high)
        if (free := after == wanted).any() and not free.all():
            # The others must not count on the part of the step that a bound cuts off.
            cut = curvature[np.ix_(free, ~free)] @ (wanted - after)[~free]
            after[free] += np.linalg.solve(curvature[np.ix_(free, free)], cut)
        fitted = self._bounded(dict(zip(values, after.tolist(), strict=True)))
        if not self._is_valid(fitted):  # grip and delay go on, and the fields stay
            fitted |= {name: values[name] for name in self.learnt}
        self._values = fitted
        beyond = dict(zip(values, wanted - after, strict=True))
        return bool(beyond.get(GRIP, 0.0) < -1e-9 or beyond.get(DELAY, 0.0) > 1e-9)

    def _bounded(self, values: dict[str, float]) -> dict[str, float]:
        return {n: min(max(values[n], u.low), u.high) for n, u in self._unknowns.items()}

    def _is_valid(self, values: dict[str, float]) -> bool:
        """Whether the solver would take that model: its fields' bounds and its own `check`."""
        try:
            checked("model", self._rounded(values))
        except InputError:
            return False
        return True

    def _rounded(self, values: dict[str, float]) -> Any:
        return self._scaled({name: round(value, DIGITS) for name, value in values.items()})

    def _scaled(self, factors: dict[str, float]) -> Any:
        model = self._model
        changed = {n: getattr(model, n) * f for n, f in factors.items() if n != DELAY and f != 1.0}
        return model._replace(**changed) if changed else model


def _unknowns(vehicle: Vehicle) -> Iterator[tuple[str, Unknown]]:
    model, grip, control = vehicle.settings.model, vehicle.settings.grip, vehicle.settings.control
    if "steering" in vehicle.roles and control.max_extra_delay:
        yield DELAY, Unknown(0.0, 0.0, control.max_extra_delay, grip.memory, 0.005, 0.01)
    if GRIP in model._fields and grip.estimate:
        yield GRIP, Unknown(grip.start, grip.min, grip.max, grip.memory, 0.03, -0.05)
    for name, setting in declared_settings(type(model)).items() if control.learning_time else ():
        value = getattr(model, name)
        if setting.learnt and name != GRIP and isinstance(value, float) and value:
            low, high, pace = 1.0 - setting.learnt, 1.0 + setting.learnt, PACE * setting.learnt
            yield name, Unknown(1.0, low, high, control.learning_time, pace, 0.01)
