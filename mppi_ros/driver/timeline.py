"""Actions over time, each held until the next."""

from collections.abc import Sequence

import numba
import numpy as np

CAPACITY = 8192  # rows; the older half is forgotten when they are used up


class Timeline:
    """Written under the driver's lock, and safe to read without it."""

    def __init__(self, first: Sequence[float]) -> None:
        self._buffer = np.empty((CAPACITY, 1 + len(first)))
        self._buffer[0] = (-np.inf, *first)
        self.rows = self._buffer[:1]  # [n, 1 + actions]: the time, then the action

    def append(self, time: float, action: Sequence[float]) -> None:
        """`time` must not fall."""
        count = len(self.rows)
        if count == CAPACITY:  # a new buffer, since a reader may still hold the old rows
            count = CAPACITY // 2
            self._buffer = np.roll(self._buffer, count, axis=0)
            self._buffer[0, 0] = -np.inf
        self._buffer[count] = (time, *action)
        self.rows = self._buffer[: count + 1]


@numba.njit("f8(f8[:, ::1], i8, f8, f8)", cache=True)
def mean_action(rows: np.ndarray, index: int, start: float, end: float) -> float:
    """The mean of action `index` from `start` to `end`."""
    row, later = 0, len(rows)  # bisects by hand: np.searchsorted takes a second to compile
    while later - row > 1:
        middle = (row + later) // 2
        row, later = (middle, later) if rows[middle, 0] < end else (row, middle)
    mean = rows[row, 1 + index]
    while rows[row, 0] > start:  # the share before this row had the value of the row before
        change = rows[row - 1, 1 + index] - rows[row, 1 + index]
        mean += change * (rows[row, 0] - start) / (end - start)
        row -= 1
    return mean


@numba.njit("void(f8[:, ::1], f8[:, ::1], f8[::1], f8, f8, f8, f8[:, ::1])", cache=True)
def fill_acting(
    sent: np.ndarray,
    planned: np.ndarray,
    delays: np.ndarray,
    now: float,
    start: float,
    dt: float,
    actions: np.ndarray,
) -> None:
    """Fills `actions` [steps, A] with what acts on the vehicle in steps of `dt` from `start`.

    An action arrives its delay after it was sent. What will only be sent after `now` is taken from
    `planned`, whose actions all arrive after the longest delay.
    """
    longest = 0.0
    for delay in delays:
        longest = max(longest, delay)
    for step in range(len(actions)):
        for index, delay in enumerate(delays):
            rows, time = sent, start + step * dt - delay
            if time + dt / 2 > now:
                rows, time = planned, start + step * dt - longest
            actions[step, index] = mean_action(rows, index, time, time + dt)
