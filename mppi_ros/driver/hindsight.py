"""What the model would have predicted, against what was then measured.

That gives the model's running error, and corrects the two things that change from day to day: the
grip, and delay beyond the declared one. They are fitted together, since a late response and a weak
one look alike, by recursive Gauss-Newton (Ljung, System Identification, chapter 11).
"""

import math
from collections import deque
from typing import Any

import numpy as np

from mppi_ros.driver.estimator import Estimate, Forecaster
from mppi_ros.driver.frames import wrapped
from mppi_ros.driver.outlet import Outlet

EVERY, ERROR_EVERY = 0.04, 0.25  # s between fits, and between samples of the error
FIT_SPAN, ERROR_SPAN = 0.2, 0.5  # s that a prediction runs
# What a good prediction misses by, mostly through the sensors' noise.
USUAL_MISS = {"speed": 0.2, "lateral_speed": 0.15, "yaw_rate": 0.15}  # m/s, m/s, rad/s
USUAL_DRIFT, USUAL_TURN = 0.04, 0.02  # m sideways, rad
OUTLIER = 4.0  # usual misses at which a prediction has half its weight
NUDGE = (-0.05, 0.01)  # of grip and delay (s), for derivatives
DAMPING = np.diag([0.03**-2, 0.005**-2])  # keeps either still while the data says little of it
SLOWEST = 1.5  # m/s; below it the vehicle may be held or pushed, and noise hides the rest
SPINNING = 0.5  # lateral over forward speed

ERROR_MEMORY = 5.0  # s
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
        self._information = np.zeros((2, 2))
        self._factor, self._delay = self._outlet.vehicle.settings.grip.start, 0.0
        self.error = 0.0  # m: running mean of the miss after ERROR_SPAN
        self._unproven = 1.0  # the share of that mean that no sample has filled yet
        self._travel = 0.0  # m: that of the distance travelled in that time
        self._at_a_bound = 0.0  # that of whether a bound held the fit back

    def interrupt(self) -> None:
        """The vehicle was not under our control: no prediction may span that."""
        self._past.clear()

    @property
    def factor(self) -> float:
        """The estimated grip, as a factor on `model.grip`."""
        grip = self._outlet.vehicle.settings.grip
        return min(max(self._factor, grip.min), grip.max) if self._estimates_grip() else 1.0

    @property
    def extra_delay(self) -> float:
        """The estimated delay (s) beyond the declared ones."""
        return min(max(self._delay, 0.0), self._outlet.vehicle.settings.control.max_extra_delay)

    @property
    def warning(self) -> str:
        """Says so while the error stays large."""
        advice = "record a drive, and fit the model to it with `mppi identify`"
        if self.error > TOLERATED[0] + TOLERATED[1] * self._travel:
            return f"the model misses by {self.error:.2f} m in {ERROR_SPAN} s: {advice}"
        if self._at_a_bound > 0.5:
            return f"the vehicle has much more delay or less grip than its model: {advice}"
        return ""

    def model(self, factor: float) -> Any:
        """The model with a `factor` on its grip."""
        model = self._outlet.vehicle.settings.model
        return model if factor == 1.0 else model._replace(grip=model.grip * factor)

    def costs(self) -> dict[str, Any]:
        """The costs, with the running error in any `model_error`, whose own value is the prior."""
        costs = dict(self._outlet.vehicle.settings.costs)
        for label, cost in costs.items():
            if "model_error" in cost._fields:
                error = self.error + self._unproven * cost.model_error
                costs[label] = cost._replace(model_error=round(error, 2))
        return costs

    def add(self, estimate: Estimate, measured: dict[str, float]) -> bool:
        """Returns whether the grip, the delay or the error may have changed."""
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
        if now - past[0].time < FIT_SPAN or now - self._fitted < EVERY or not self._has_unknowns():
            return sampled
        elapsed, self._fitted = min(now - self._fitted, FIT_SPAN), estimate.time
        start = next(old for old in reversed(past) if now - old.time >= FIT_SPAN)
        speed, lateral = (vehicle.value(start.state, name) for name in ("speed", "lateral_speed"))
        if speed < SLOWEST or abs(lateral) > SPINNING * speed:
            return sampled
        self._fit(start, estimate.time, measured, elapsed)
        return True

    def _estimates_grip(self) -> bool:
        settings = self._outlet.vehicle.settings
        return settings.grip.estimate and "grip" in settings.model._fields

    def _has_unknowns(self) -> bool:
        vehicle = self._outlet.vehicle
        delayed = "steering" in vehicle.roles and vehicle.settings.control.max_extra_delay > 0.0
        return delayed or self._estimates_grip()

    def _track_error(self, start: Estimate, end: Estimate) -> None:
        x, y, _ = self._outlet.vehicle.pose_index
        self._forecaster.predictor.model = self.model(self.factor)
        began, ended, predicted = (
            complex(state.item(x), state.item(y))
            for state in (start.state, end.state, self._predict(start, end.time, 0.0))
        )
        travel = abs(ended - began)
        if travel > TOLERATED[0]:  # a vehicle that is held says nothing about its model
            gain = ERROR_EVERY / ERROR_MEMORY
            self.error += gain * (min(abs(ended - predicted), travel) - self.error)
            self._unproven *= 1.0 - gain
            self._travel += gain * (travel - self._travel)

    def _fit(self, start: Estimate, end: float, measured: dict[str, float], elapsed: float) -> None:
        settings = self._outlet.vehicle.settings
        self._forecaster.predictor.model = self.model(self.factor)
        miss = weaker = self._miss(self._predict(start, end, 0.0), measured)
        later = self._miss(self._predict(start, end, NUDGE[1]), measured)
        if self._estimates_grip():
            self._forecaster.predictor.model = self.model(self.factor * (1.0 + NUDGE[0]))
            weaker = self._miss(self._predict(start, end, 0.0), measured)
        slopes = np.array([(weaker - miss) / (NUDGE[0] * self.factor), (later - miss) / NUDGE[1]])
        weighted = slopes / (1.0 + miss @ miss / OUTLIER**2)
        self._information *= math.exp(-elapsed / settings.grip.memory)
        self._information += weighted @ slopes.T
        grip, delay = np.linalg.solve(self._information + DAMPING, weighted @ miss).tolist()
        self._factor, self._delay = self.factor - grip, self.extra_delay - delay
        bound = (
            self._factor < settings.grip.min or self._delay > settings.control.max_extra_delay > 0
        )
        self._at_a_bound += elapsed / ERROR_MEMORY * (bound - self._at_a_bound)

    def _predict(self, start: Estimate, end: float, later: float) -> np.ndarray:
        self._forecaster.extra_delay = self.extra_delay + later
        return self._forecaster.states(start.state, start.time, end)[-1]

    def _miss(self, state: np.ndarray, measured: dict[str, float]) -> np.ndarray:
        """In units of the usual miss. The drift stands in for a lateral speed never measured."""
        vehicle = self._outlet.vehicle
        error = {name: vehicle.value(state, name) - value for name, value in measured.items()}
        drift = error["y"] * math.cos(measured["yaw"]) - error["x"] * math.sin(measured["yaw"])
        velocities = [error.get(name, 0.0) / usual for name, usual in USUAL_MISS.items()]
        return np.array([*velocities, drift / USUAL_DRIFT, wrapped(error["yaw"]) / USUAL_TURN])
