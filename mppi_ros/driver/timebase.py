"""The driver's time: the clock's, but it never runs back and does not stand between ticks."""

import math
import threading
from collections.abc import Callable

from mppi_ros.driver.validation import CLOCK_SKEW

JITTER = 0.02  # s that a clock may step back without that being a jump


class Timebase:
    """For any thread."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self.offset = 0.0  # s: the driver's time less the clock's
        self._time = self._reading = -math.inf
        self._at_states = (math.inf, -math.inf)  # the readings at the last two
        self._jump = 0.0

    def now(self) -> float:
        """Reads the clock."""
        with self._lock:
            reading = self._clock()
            if reading > self._reading:
                self._reading, self._time = reading, max(self._time, reading + self.offset)
            elif reading < self._reading - JITTER:
                self._jump += self._reading - reading
                self._reading, self.offset = reading, self._time - reading
            return self._time

    def stamp(self, time: float) -> float:
        """What the clock says at the driver's `time`."""
        return max(time - self.offset, 0.0) if self.offset else time

    def heard(self, stamp: float) -> None:
        """Notes a valid state. If the clock stands between states, the stamp tells the time.

        Gazebo's clock ticks at 10 Hz by default, which would otherwise be the rate of control.
        """
        with self._lock:
            before, last = self._at_states
            if last in (before, self._reading):
                latest = self._reading + self.offset + CLOCK_SKEW
                self._time = max(self._time, min(stamp, latest))
            self._at_states = (last, self._reading)

    def take_jump(self) -> float:
        """The seconds that the clock has jumped back since the last call."""
        with self._lock:
            jump, self._jump = self._jump, 0.0
        return jump
