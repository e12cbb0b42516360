"""The nominal action trajectory U that is kept from call to call, and the action taken from it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from mppi_ros.core.declarations import Actuator
from mppi_ros.core.layout import MEAN, WEIGHT

SHORTEST = 0.25  # of a step; a shorter remainder of the first step joins the next
LOW, HIGH, RATE, SIGMA, SENT = range(5)

Floats = NDArray[np.float32]


class Plan:
    """U [steps, actions] on a time grid that stands still.

    Time passes by shortening the first step and then dropping it. Interpolating U onto a moving
    grid would blur it a little with every call.
    """

    def __init__(
        self, steps: int, dt: float, actuators: Sequence[Actuator], neutral: Sequence[float]
    ) -> None:
        self.dt, self._neutral = dt, neutral
        self.nominal: Floats = np.zeros((steps, len(actuators)), np.float32)
        self._actuators = np.zeros((5, len(actuators)))
        self.sent = self._actuators[SENT]  # the last action
        self.limit(actuators)
        self.reset(None)

    def limit(self, actuators: Sequence[Actuator]) -> None:
        """Takes new limits."""
        self._actuators[:SENT] = np.transpose(actuators)

    def reset(self, action: Any) -> None:
        """Plans to hold `action`, or the neutral one."""
        self.sent[:] = np.clip(self._neutral if action is None else action, *self._actuators[:RATE])
        self.nominal[:] = self.sent
        self.time: float | None = None
        self.first_dt = self.dt

    def warm_start(self, time: float) -> float:
        """Moves on to `time`. Returns the seconds since the last call, or a step for the first."""
        last, self.time = self.time, time
        if last is None:
            return self.dt
        elapsed = time - last if time > last else 0.0
        self.first_dt -= elapsed
        if self.first_dt <= SHORTEST * self.dt:
            passed = math.floor(SHORTEST - self.first_dt / self.dt) + 1
            self.first_dt = self.first_dt + passed * self.dt if passed < 10**6 else self.dt
            _shift(self.nominal, min(passed, len(self.nominal)))
        return elapsed

    def output(self, sums: Floats, valid: bool, elapsed: float, momentum: float) -> list[float]:
        """Stage 6: makes the weighted mean the new U, and returns the action to send."""
        blend = -math.expm1(-elapsed / momentum) if momentum else 1.0
        _output(self.nominal, self._actuators, sums, valid, self.first_dt, self.dt, elapsed, blend)
        return self.sent.tolist()  # type: ignore[no-any-return]


@njit("void(f4[:, ::1], i8)", cache=True)
def _shift(nominal: Floats, passed: int) -> None:
    """Drops steps from the front and repeats the last."""
    for step in range(len(nominal)):
        for i in range(nominal.shape[1]):
            nominal[step, i] = nominal[min(step + passed, len(nominal) - 1), i]


@njit(
    "void(f4[:, ::1], f8[:, ::1], f4[:, ::1], b1, f8, f8, f8, f8)", cache=True, error_model="numpy"
)
def _output(
    nominal: Floats,
    actuators: NDArray[np.float64],
    sums: Floats,
    valid: bool,
    first_dt: float,
    dt: float,
    elapsed: float,
    blend: float,
) -> None:
    for i in range(nominal.shape[1]):
        low, high, rate = actuators[LOW, i], actuators[HIGH, i], actuators[RATE, i]
        # A mean of clamped samples never reaches the limit. So raw samples are averaged, and U
        # may lie one sigma beyond the range, where most of its samples are clamped onto it.
        floor, ceiling = low - actuators[SIGMA, i], high + actuators[SIGMA, i]
        sent = last = actuators[SENT, i]
        for step in range(len(nominal) if valid else 0):
            mean = nominal[step, i] + sums[step, MEAN + i] / sums[step, WEIGHT]
            reach = rate * (dt if step else first_dt)
            last = min(max(min(max(mean, last - reach), last + reach), floor), ceiling)
            nominal[step, i] = last
        change = blend * (min(max(nominal[0, i], low), high) - sent)
        if rate < math.inf:
            change = min(max(change, -rate * elapsed), rate * elapsed)
        actuators[SENT, i] = min(max(sent + change, low), high)
