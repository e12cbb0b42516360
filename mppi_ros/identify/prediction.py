"""The controller's own model, run through recorded commands in all windows at once."""

import math
from typing import Any

import numpy as np

from mppi_ros.driver.vehicle import Vehicle, make_predictor
from mppi_ros.identify.actuation import Actuation, Values
from mppi_ros.identify.recording import Recording
from mppi_ros.identify.windows import Steps, Windows
from mppi_ros.settings.schema import parameters

SMOOTHING = 0.1  # s, the time constant with which measurements correct the model


class Prediction:
    """Each window starts from a blend of the model and earlier measurements.

    One noisy measurement would be a poor start, and the controller's answer to that very noise is
    in the commands, which would bias the fit.
    """

    def __init__(self, vehicle: Vehicle, recording: Recording, windows: Windows) -> None:
        self._vehicle, self._recording, self._windows = vehicle, recording, windows
        self._predictor = make_predictor(vehicle.settings.model)
        self._configured = {key: each.value for key, each in parameters(vehicle.settings).items()}
        self.leash(math.inf)
        self.settle({})

    def leash(self, time_constant: float) -> None:
        """Lets past measurements go on drawing the model back after the warm-up; inf for never.

        A sliding car is unstable: on commands alone even its true model may spin. And an early
        error would count again in every later step.
        """
        steps, warm_up = self._windows.steps, self._windows.warm_up
        self._gains = _blend(steps, time_constant)
        self._gains[:warm_up] = _blend(steps, min(SMOOTHING, time_constant))[:warm_up]

    def settle(self, values: Values) -> None:
        """Finds each window's first state with these values. It stays while they are varied."""
        steps = self._windows.lead_in
        first = np.isfinite(steps.measured).argmax(axis=1)[:, None]
        seen = np.take_along_axis(steps.measured, first, axis=1)[:, 0]
        rest = self._vehicle.rest_state
        fresh = np.where(np.isfinite(seen), seen, rest)
        states = self._run(values, steps, fresh, _blend(steps, SMOOTHING))[:, -1]
        self._first = np.where(abs(states - fresh) < 1e6, states, fresh)

    def states(self, values: Values) -> np.ndarray:
        """[m, n, S], at the end of each step after the warm-up. Other values are as configured."""
        states = self._run(values, self._windows.steps, self._first, self._gains)
        return states[:, self._windows.warm_up :]

    def _run(self, given: Values, steps: Steps, state: np.ndarray, gains: np.ndarray) -> np.ndarray:
        values = {**self._configured, **given}
        self._predictor.model = _with_values(self._vehicle.settings.model, values, "model")
        durations = np.diff(steps.times, axis=1)
        actuation = Actuation(self._vehicle, self._recording, values, steps.times)
        measured = np.nan_to_num(steps.measured[:, 1:])
        states = np.empty_like(steps.measured[:, 1:])
        with np.errstate(all="ignore"):  # a trial value may make the model diverge
            for step, dt in enumerate(durations.T[..., None]):
                state = self._predictor.rollouts(state, actuation.action(step, state), dt)[:, 1]
                states[:, step] = state  # before its own measurement is used
                state += gains[step] * (measured[:, step] - state)
        return states


def _blend(steps: Steps, time_constant: float) -> np.ndarray:
    """[n, m, S]: the weight of each measurement against the model; 0 where there is none."""
    known = np.isfinite(steps.measured)
    times = steps.times[..., None]
    latest = np.maximum.accumulate(np.where(known, times, times[:, :1]), axis=1)
    weights = -np.expm1((latest[:, :-1] - times[:, 1:]) / time_constant)
    return (known[:, 1:] * weights).swapaxes(0, 1)


def _with_values(node: Any, values: Values, key: str) -> Any:
    """Unchecked, since the search may pass through fields that do not fit together."""
    if not hasattr(node, "_fields"):
        return values.get(key, node)
    fields = node._asdict().items()
    return type(node)(*(_with_values(child, values, f"{key}.{name}") for name, child in fields))
