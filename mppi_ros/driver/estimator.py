"""The model's state: measured where it can be, and carried through the commands already sent."""

import math
from typing import NamedTuple

import numpy as np

from mppi_ros.driver.frames import wrapped
from mppi_ros.driver.outlet import Outlet
from mppi_ros.driver.timeline import acting
from mppi_ros.driver.vehicle import Vehicle, make_predictor

STEP = 0.01  # s, the longest step of a prediction
MAX_SPAN = 3.0  # s beyond the delay: a longer gap is not bridged by prediction
DIVERGED = 1e12  # size of a state that is no prediction any more


class Estimate(NamedTuple):
    """The state at one time. Poses of different epochs have a jump or a new frame between them."""

    time: float
    state: np.ndarray  # [S], never written to
    epoch: int


class Forecaster:
    """Runs the model through what the outlet sent. Each thread needs its own."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self.predictor = make_predictor(outlet.vehicle.settings.model)
        self.extra_delay = 0.0  # s, of every action
        self.states(outlet.vehicle.rest_state, 0.0, STEP)  # compiles

    @property
    def delay(self) -> float:
        """Seconds from sending a planned action until it takes effect."""
        return self._outlet.vehicle.delay + self.extra_delay

    def states(
        self, state: np.ndarray, start: float, end: float, now: float = math.inf
    ) -> np.ndarray:
        """[n + 1, S] at even times from `start` to `end`. The plan goes on after `now`."""
        if end - start < 1e-4:
            return state[None]
        outlet, vehicle = self._outlet, self._outlet.vehicle
        span = min(end - start, vehicle.delay + MAX_SPAN)
        steps = math.ceil(span / min(STEP, vehicle.settings.mppi.dt) - 0.005)
        end -= self.extra_delay
        schedule = acting(
            outlet.sent.rows, outlet.planned.rows, vehicle.delays, now, end - span, end, steps
        )
        states = self.predictor.rollout(state, *schedule)
        return states if math.hypot(*states[-1].tolist()) < DIVERGED else state[None]

    def project(self, estimate: Estimate, now: float) -> tuple[np.ndarray, float]:
        """The state when a plan sent `now` takes effect; the speed when its acceleration does."""
        vehicle = self._outlet.vehicle
        end = now + self.delay
        states = self.states(estimate.state, estimate.time, end, now)
        index = vehicle.roles.get("acceleration")
        if index is None:
            return states[-1], 0.0
        earlier = (vehicle.delay - vehicle.delays.item(index)) / max(end - estimate.time, 1e-9)
        row = round((len(states) - 1) * max(1.0 - earlier, 0.0))
        return states[-1], vehicle.ground_speed(states[row])


class Estimator:
    """Predicts from one measurement to the next, and corrects the fields that it has."""

    def __init__(self, vehicle: Vehicle, forecaster: Forecaster) -> None:
        self.vehicle = vehicle
        self._forecaster = forecaster
        self.latest: Estimate | None = None
        self.measured: dict[str, float] = {}
        self._epoch = 0

    def update(self, time: float, measured: dict[str, float], same_frame: bool = True) -> str:
        """Takes a measurement. Returns how the pose jumped, or ""."""
        last, index = self.latest, self.vehicle.state_index
        if last is None:
            state, jump = self.vehicle.rest_state.copy(), ""
        else:
            state = self._forecaster.states(last.state, last.time, time)[-1].copy()
            jump = self._jump(state, measured) if same_frame else ""
        gain, smoothing = 1.0, self.vehicle.settings.state.smoothing
        if last is None or jump or not same_frame:
            self._epoch += 1
        elif smoothing > 0.0 and self.vehicle.planar:
            gain = -math.expm1((last.time - time) / smoothing)
        for name, value in measured.items():
            error = state.item(index[name]) - value
            state[index[name]] = value + (1.0 - gain) * (wrapped(error) if name == "yaw" else error)
        self.latest, self.measured = Estimate(time, state, self._epoch), measured
        return jump

    def _jump(self, expected: np.ndarray, measured: dict[str, float]) -> str:
        vehicle, safety = self.vehicle, self.vehicle.settings.safety
        if not (vehicle.planar and measured.keys() >= {"x", "y", "yaw"}):
            return ""
        x, y, yaw = (vehicle.value(expected, name) - measured[name] for name in ("x", "y", "yaw"))
        distance, turn = math.hypot(x, y), abs(wrapped(yaw))
        if distance <= safety.max_jump and turn <= safety.max_turn:
            return ""
        return f"{distance:.2f} m and {turn:.2f} rad from where the vehicle was expected"
