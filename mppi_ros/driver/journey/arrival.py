"""Whether a vehicle has arrived at the end of its path."""

import math

from mppi_ros.core.spline import Spline
from mppi_ros.costs.goal import Goal
from mppi_ros.driver.journey.stall import motion
from mppi_ros.driver.plan import Plan

# In tolerances:
CLOSE = 0.6  # arrival is reported at once, with room for the stop to settle
CREEP = 0.2  # how far a vehicle that has arrived may plan to move SOON
CARRIED = 4.0  # from where it arrived, beyond which it drives back
SOON = 0.25  # s
SETTLING = 2.0  # s after arrival in which coasting out of the tolerances takes it back


class Arrival:
    """Once there, the vehicle stays: neither noise nor the same goal again makes it fidget."""

    def __init__(self) -> None:
        self.reached: Spline | None = None  # the spline at whose end it stands
        self._since = self._inside = -math.inf  # when it arrived, and was last within tolerance

    def update(self, plan: Plan, spline: Spline, goal: Goal, stalled: bool) -> bool:
        """Whether it has arrived. A `stalled` vehicle may use all of its tolerances."""
        miss = _in_tolerances(goal, *errors(plan, spline))
        if miss <= 1.0:
            self._inside = plan.start
        if self.reached is not None:
            coasted = self._inside + SOON < plan.start < self._since + SETTLING
            if not coasted and miss < CARRIED and _same_end(self.reached, spline, goal):
                return True
        self.reached, self._since = None, plan.start
        if miss <= (1.0 if stalled else CLOSE):
            moving = motion(plan, plan, plan.step_at(plan.start + SOON) + 1)
            self.reached = spline if _in_tolerances(goal, *moving) < CREEP else None
        return self.reached is not None


def errors(plan: Plan, spline: Spline) -> tuple[float, float]:
    """The distance (m) and the turn (rad) from the plan's start to the spline's end."""
    x, y, yaw = plan.states[0, plan.vehicle.pose_index].tolist()
    turn = abs(math.remainder(yaw - spline.end_yaw, math.tau))
    return math.dist((x, y), spline.points[-1].tolist()), turn


def _in_tolerances(goal: Goal, distance: float, turn: float) -> float:
    return max(distance / goal.tolerance, abs(turn) / goal.yaw_tolerance)


def _same_end(old: Spline, new: Spline, goal: Goal) -> bool:
    turn = math.remainder(old.end_yaw - new.end_yaw, math.tau)
    return _in_tolerances(goal, math.dist(old.points[-1], new.points[-1]), turn) < 1.0 - CLOSE
