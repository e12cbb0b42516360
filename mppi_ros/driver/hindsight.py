"""What the model would have predicted, against what was then measured.

That gives the model's running error, and the evidence for its `Corrections`.
"""

import math
from collections import deque
from typing import Any

import numpy as np

from mppi_ros.driver.corrections import Corrections
from mppi_ros.driver.estimator import Estimate, Forecaster
from mppi_ros.driver.frames import wrapped
from mppi_ros.driver.outlet import Outlet

EVERY, ERROR_EVERY = 0.04, 0.25  # s between fits, and between samples of the error
FIT_SPAN, ERROR_SPAN = 0.2, 0.5  # s that a prediction runs
# What a good prediction misses by, mostly through the sensors' noise.
USUAL_MISS = {"speed": 0.2, "lateral_speed": 0.15, "yaw_rate": 0.15}  # m/s, m/s, rad/s
USUAL_DRIFT, USUAL_TURN = 0.04, 0.02  # m sideways, rad
SLOWEST = 1.5  # m/s; below it the vehicle may be held or pushed, and noise hides the rest
SPINNING = 0.5  # lateral over forward speed

ERROR_MEMORY = 3.0  # s of turning
TURN, STRAIGHT = 0.3, 0.2  # rad in a prediction that counts in full; the least that one counts
TOLERATED = (0.04, 0.02)  # m, and share of the distance travelled


class Hindsight:
    """Fed every estimate while the vehicle drives."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet, self._forecaster = outlet, Forecaster(outlet)
        self._past: deque[Estimate] = deque()
        self._fitted = self._sampled = -math.inf
        self.forget()

    def forget(self) -> None:
        """Starts again from the settings."""
        self.corrections = Corrections(self._outlet.vehicle)
        self.error = 0.0  # m: running mean of the miss after ERROR_SPAN
        self._unproven = 1.0  # the share of that mean that no sample has filled yet
        self._travel = 0.0  # m: that of the distance travelled in that time
        self._at_a_bound = 0.0  # that of whether a bound held the fit back

    def interrupt(self) -> None:
        """The vehicle was not under our control: no prediction may span that."""
        self._past.clear()

    @property
    def warning(self) -> str:
        """Says so while the error stays large."""
        advice = "record a drive, and fit the model to it with `mppi identify`"
        if self.error > TOLERATED[0] + TOLERATED[1] * self._travel:
            return f"the model misses by {self.error:.2f} m in {ERROR_SPAN} s: {advice}"
        if self._at_a_bound > 0.5:
            return f"the vehicle has much more delay or less grip than its model: {advice}"
        return ""

    def costs(self) -> dict[str, Any]:
        """The costs, with the running error in any `model_error`, whose own value is the prior."""
        costs = dict(self._outlet.vehicle.settings.costs)
        for label, cost in costs.items():
            if "model_error" in cost._fields:
                error = self.error + self._unproven * cost.model_error
                costs[label] = cost._replace(model_error=round(error, 2))
        return costs

    def add(self, estimate: Estimate, measured: dict[str, float]) -> bool:
        """Returns whether the corrections or the error may have changed."""
        vehicle, past = self._outlet.vehicle, self._past
        if not vehicle.planar:
            return False
        if past and past[-1].epoch != estimate.epoch:
            past.clear()
        past.append(estimate)
        while len(past) > 1 and past[1].time <= estimate.time - ERROR_SPAN + 1e-6:
            past.popleft()
        now = estimate.time + 1e-6
        sampled = now - past[0].time >= ERROR_SPAN and now - self._sampled >= ERROR_EVERY
        if sampled:
            self._sampled = estimate.time
            self._track_error(past[0], estimate)
        if now - past[0].time < FIT_SPAN or now - self._fitted < EVERY:
            return sampled
        elapsed, self._fitted = min(now - self._fitted, FIT_SPAN), estimate.time
        start = next(old for old in reversed(past) if now - old.time >= FIT_SPAN)
        speed, lateral = (vehicle.value(start.state, name) for name in ("speed", "lateral_speed"))
        if speed < SLOWEST or abs(lateral) > SPINNING * speed:
            return sampled
        self._fit(start, estimate.time, measured, elapsed)
        return True

    def _track_error(self, start: Estimate, end: Estimate) -> None:
        x, y, yaw = self._outlet.vehicle.pose_index
        model, delay = self.corrections.model(), self.corrections.extra_delay
        began, ended, predicted = (
            complex(state.item(x), state.item(y))
            for state in (start.state, end.state, self._predict(start, end.time, model, delay))
        )
        travel = abs(ended - began)
        if travel > TOLERATED[0]:  # a vehicle that is held says nothing about its model
            # Any model is right on a straight, which must not use up the margin for the next turn.
            turn = abs(wrapped(end.state.item(yaw) - start.state.item(yaw)))
            gain = ERROR_EVERY / ERROR_MEMORY * min(max(turn / TURN, STRAIGHT), 1.0)
            self.error += gain * (min(abs(ended - predicted), travel) - self.error)
            self._unproven *= 1.0 - gain
            self._travel += gain * (travel - self._travel)

    def _fit(self, start: Estimate, end: float, measured: dict[str, float], elapsed: float) -> None:
        def miss(model: Any, delay: float) -> np.ndarray:
            return self._miss(self._predict(start, end, model, delay), measured)

        bound = self.corrections.fit(miss, elapsed)
        self._at_a_bound += elapsed / ERROR_MEMORY * (bound - self._at_a_bound)

    def _predict(self, start: Estimate, end: float, model: Any, delay: float) -> np.ndarray:
        self._forecaster.extra_delay = delay
        if model is not self._forecaster.predictor.model:
            self._forecaster.predictor.model = model
        return self._forecaster.states(start.state, start.time, end)[-1]

    def _miss(self, state: np.ndarray, measured: dict[str, float]) -> np.ndarray:
        """In units of the usual miss. The drift stands in for a lateral speed never measured."""
        vehicle = self._outlet.vehicle
        error = {name: vehicle.value(state, name) - value for name, value in measured.items()}
        drift = error["y"] * math.cos(measured["yaw"]) - error["x"] * math.sin(measured["yaw"])
        velocities = [error.get(name, 0.0) / usual for name, usual in USUAL_MISS.items()]
        return np.array([*velocities, drift / USUAL_DRIFT, wrapped(error["yaw"]) / USUAL_TURN])
