"""Whether the vehicle may drive, and why not."""

import logging
from typing import NamedTuple

from mppi_ros.driver.status import Reason


class Halt(NamedTuple):
    """A reason not to drive, with what a person needs to know about it."""

    reason: Reason
    detail: str = ""

    @classmethod
    def of(cls, error: Exception) -> "Halt":
        """For whatever the solver or a user's model raises."""
        return cls(Reason.SOLVER_ERROR, f"{type(error).__name__}: {error}")

    def __str__(self) -> str:
        return f"{self.reason.value}: {self.detail}" if self.detail else self.reason.value


class Arming:
    """A latch that only `arm` opens, and a pause that ends with its cause. Use it under a lock."""

    def __init__(self, armed: bool) -> None:
        self.latched = None if armed else Halt(Reason.DISARMED, "call ~/enable to drive")
        self.paused: Halt | None = Halt(Reason.NO_STATE)
        self.news: list[tuple[int, str]] = []  # for the log, outside the lock
        self._told: Reason | None = None
        self._tell()

    @property
    def halt(self) -> Halt | None:
        """None while driving."""
        return self.latched or self.paused

    def latch(self, halt: Halt) -> None:
        """The first cause stays, since what follows is mostly its consequence."""
        if self.latched is None or halt.reason is Reason.SHUTDOWN:
            self.latched = halt
            self._tell()

    def arm(self) -> None:
        """Driving resumes with the next good plan."""
        self.latched, self.paused = None, Halt(Reason.NO_STATE)
        self._told = Reason.NO_STATE
        self.news.append((logging.INFO, "enabled"))

    def clear_fault(self) -> None:
        """Leaves the vehicle disarmed."""
        if self.latched is None or self.latched.reason is not Reason.SHUTDOWN:
            self.latched = Halt(Reason.DISARMED, "~/reset was called")
            self._tell()

    def pause(self, halt: Halt | None) -> None:
        """Holds the vehicle, or with None lets it go."""
        self.paused = halt
        self._tell()

    def _tell(self) -> None:
        halt = self.halt
        reason = halt and halt.reason
        if reason is not self._told:
            self._told = reason
            self.news.append((halt.reason.level, str(halt)) if halt else (logging.INFO, "driving"))
