"""The model's state: measured where it can be, and carried through the commands already sent."""

import math
from typing import NamedTuple

import numpy as np

from mppi_ros.driver.frames import wrapped
from mppi_ros.driver.outlet import Outlet
from mppi_ros.driver.timeline import fill_acting
from mppi_ros.driver.vehicle import Vehicle, make_predictor

STEP = 0.01  # s, the longest step of a prediction
MAX_SPAN = 3.0  # s beyond the delay: a longer gap is not bridged by prediction
SMOOTHED = frozenset(("x", "y", "yaw", "speed", "lateral_speed", "yaw_rate"))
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
        actions, dt = np.empty((steps, len(vehicle.delays))), span / steps
        first = end - self.extra_delay - span
        fill_acting(outlet.sent.rows, outlet.planned.rows, vehicle.delays, now, first, dt, actions)
        states = self.predictor.rollout(state, actions, [dt] * steps)
        sound = not outlet.unknown and math.hypot(*states[-1].tolist()) < DIVERGED
        return states if sound else state[None]

    def project(
        self, estimate: Estimate, now: float, stopping: bool = False
    ) -> tuple[np.ndarray, float]:
        """The state when a plan sent `now` takes effect; the speed when its acceleration does.

        While `stopping` no action is held back, so the last ones sent go on.
        """
        vehicle = self._outlet.vehicle
        end = now + self.delay
        states = self.states(estimate.state, estimate.time, end, math.inf if stopping else now)
        index = vehicle.roles.get("acceleration")
        if index is None:
            return states[-1], vehicle.ground_speed(states[-1])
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
            state, jump = self.vehicle.rest_state.tolist(), ""
        else:
            state = self._forecaster.states(last.state, last.time, time)[-1].tolist()
            jump = self._jump(state, measured, time - last.time) if same_frame else ""
        trust, smoothing = 0.0, self.vehicle.settings.state.smoothing  # trust in the prediction
        if last is None or jump or not same_frame:
            self._epoch += 1
        elif smoothing > 0.0 and self.vehicle.planar:
            trust = math.exp((last.time - time) / smoothing)
        for name, value in measured.items():
            error = state[index[name]] - value
            error = wrapped(error) if name == "yaw" else error if name in SMOOTHED else 0.0
            state[index[name]] = value + trust * error
        self.latest, self.measured = Estimate(time, np.array(state), self._epoch), measured
        return jump

    def _jump(self, expected: list[float], measured: dict[str, float], dt: float) -> str:
        vehicle, safety = self.vehicle, self.vehicle.settings.safety
        if not (vehicle.planar and "x" in measured and "y" in measured and "yaw" in measured):
            return ""
        x, y, yaw = vehicle.pose_index
        distance = math.hypot(expected[x] - measured["x"], expected[y] - measured["y"])
        turn = abs(wrapped(expected[yaw] - measured["yaw"]))
        # At speed, a stamp that is a message late looks like a jump along the track.
        slack = abs(measured.get("speed", 0.0)) * min(dt, vehicle.settings.state.timeout)
        if distance <= safety.max_jump + slack and turn <= safety.max_turn:
            return ""
        return f"{distance:.2f} m and {turn:.2f} rad from where the vehicle was expected"
