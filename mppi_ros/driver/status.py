"""Why the vehicle does not drive, and the figures for diagnostics."""

import logging
from enum import Enum
from typing import NamedTuple


class Reason(Enum):
    """Every named stop."""

    # Holding until the cause goes away
    NO_STATE = "waiting for state"
    NO_SPLINE = "waiting for a spline"
    NO_MAP = "waiting for a map"
    AWAITING_TRANSFORM = "waiting for a transform"
    ZERO_SPEED = "limits.max_speed is 0"
    BLOCKED = "way blocked"
    ARRIVED = "arrived"
    # Holding until enabled
    DISARMED = "disarmed"
    SHUTDOWN = "shutting down"
    # Faults, which also hold until enabled
    STALE_STATE = "stale state"
    STALE_SPLINE = "stale spline"
    STALE_MAP = "stale map"
    OUT_OF_REACH = "spline out of reach"
    NO_TRANSFORM = "no transform"
    POSE_JUMP = "pose jump"
    TIME_JUMP = "time jumped back"
    MISSED_DEADLINE = "missed deadline"
    NO_PLAN = "no collision-free plan"
    SOLVER_ERROR = "solver error"

    @property
    def level(self) -> int:
        """The `logging` level at which this is reported."""
        return _LEVELS.get(self, logging.ERROR)

    @property
    def is_fault(self) -> bool:
        """Whether something went wrong, so that a person has to enable the vehicle again."""
        return self not in _LEVELS


_LEVELS = {
    **dict.fromkeys(
        (Reason.NO_STATE, Reason.NO_SPLINE, Reason.NO_MAP, Reason.AWAITING_TRANSFORM), logging.INFO
    ),
    **dict.fromkeys((Reason.ARRIVED, Reason.DISARMED, Reason.SHUTDOWN), logging.INFO),
    **dict.fromkeys((Reason.ZERO_SPEED, Reason.BLOCKED), logging.WARNING),
}


class Status(NamedTuple):
    """What diagnostics show."""

    armed: bool
    reason: Reason | None  # None while driving
    message: str  # one line: "driving", or the reason and its detail
    level: int  # of `logging`
    warnings: tuple[str, ...]
    standing: bool  # a stop has ended, and holds still
    backend: str
    rate: float  # Hz, plans
    solve_time: float  # s, the last call of generate_action
    state_age: float  # s; inf before the first state
    progress: float  # m along the spline
    laps: int
    grip: float
    extra_delay: float  # s, estimated beyond the declared delays
    learnt: dict[str, float]  # the values in use of the model's learnt fields
    effective_samples: float
    diverged_rollouts: int  # so far
    prediction_error: float  # m: running mean of how far a prediction over 0.5 s misses, or nan
    dropped: int  # bad messages so far
    cost_shares: dict[str, float]  # of the last plan, by label; they sum to 1
