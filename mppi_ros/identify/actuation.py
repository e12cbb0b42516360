"""The vehicle's side of a command: delay, steering gain and offset, rate limit and speed loop."""

import math
from collections.abc import Mapping

import numpy as np
from numba import njit

from mppi_ros.driver.targets import has_speed_loop
from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.identify.recording import Recording
from mppi_ros.identify.unknowns import GAIN, OFFSET, SPEED_LOOP, rate_key

Values = Mapping[str, float]  # by dotted key
TINY = 1e-9  # s, in place of a step of no duration


class Actuation:
    """The actions in the n steps between `times` [m, n + 1], for one set of values.

    Commands are not held to the configured ranges, which may be narrower than the vehicle's.
    """

    def __init__(
        self, vehicle: Vehicle, recording: Recording, values: Values, times: np.ndarray
    ) -> None:
        self._vehicle, self._values = vehicle, values
        self._loop = vehicle.roles["acceleration"] if has_speed_loop(vehicle) else None
        self._durations = np.maximum(np.diff(times), TINY).T
        self._means = np.empty((*self._durations.shape, len(vehicle.actuators)))  # [n, m, A]
        for index, name in enumerate(vehicle.action_type._fields):
            targets = recording.commands[:, index].copy()
            if index == vehicle.roles.get("steering"):
                targets = (targets - values[OFFSET]) / values[GAIN]
            rate = math.inf if index == self._loop else values[rate_key(name)]
            sent = times - values[f"delay.{name}"]
            integral = ramp_integral(recording.command_times, targets, rate, sent)
            self._means[..., index] = np.diff(integral).T / self._durations

    def action(self, step: int, states: np.ndarray) -> np.ndarray:
        """[m, A]: the mean over a step that starts in `states`. It is smooth in the delays."""
        action: np.ndarray = self._means[step]
        if self._loop is not None:
            action[:, self._loop] = self._speed_loop(self._loop, step, states)
        return action

    def _speed_loop(self, index: int, step: int, states: np.ndarray) -> np.ndarray:
        """A proportional loop, solved over the step so that any gain is stable."""
        columns, limits = self._vehicle.state_index, self._vehicle.actuators[index]
        speed, dt = states[:, columns["speed"]], self._durations[step]
        if "lateral_speed" in columns:
            speed = np.copysign(np.hypot(speed, states[:, columns["lateral_speed"]]), speed)
        excess = speed - self._means[step, :, index]
        driving, braking = (self._values[key] for key in SPEED_LOOP)
        wanted = excess * np.expm1(np.where(excess * speed > 0.0, -braking, -driving) * dt) / dt
        if step and limits.rate < math.inf:
            last = self._means[step - 1, :, index]
            wanted = np.clip(wanted, last - limits.rate * dt, last + limits.rate * dt)
        return np.minimum(np.maximum(wanted, limits.min), limits.max)


@njit("f8[:, ::1](f8[::1], f8[::1], f8, f8[:, ::1])", cache=True)
def ramp_integral(
    starts: np.ndarray, targets: np.ndarray, rate: float, times: np.ndarray
) -> np.ndarray:
    """The integral of an actuator that moves to each target at `rate`, at rising `times` [m, n].

    Each row has a constant of its own. The actuator is taken to have settled 2 s before it.
    """
    result = np.empty_like(times)
    for row in range(len(times)):
        index = max(np.searchsorted(starts, times[row, 0] - 2.0) - 1, 0)
        now, value, total = min(starts[index], times[row, 0]), targets[index], 0.0
        for column in range(times.shape[1]):
            while now < times[row, column]:
                following = starts[index + 1] if index + 1 < len(starts) else math.inf
                span = min(following, times[row, column]) - now
                if span > 0.0:
                    change = min(max(targets[index] - value, -rate * span), rate * span)
                    value += change
                    total += value * span - 0.5 * change * abs(change) / rate
                now = min(following, times[row, column])
                index += now == following
            result[row, column] = total
    return result
