"""Whether a vehicle has arrived at the end of its path."""

import math

from mppi_ros.core.spline import Spline
from mppi_ros.costs.goal import Goal
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.stall import motion
from mppi_ros.settings.schema import Settings

CLOSE = 0.6  # of the tolerances: arrival is reported at once, with room for the stop to settle
SOON = 0.25  # s
CREEP = 0.2  # of the tolerances: how far a vehicle that has arrived may plan to move soon


def goal_of(settings: Settings) -> Goal | None:
    """The cost that asks for an exact stop at the end, if there is one."""
    return next((cost for cost in settings.costs.values() if isinstance(cost, Goal)), None)


def errors(plan: Plan, spline: Spline, step: int = 0) -> tuple[float, float]:
    """The distance (m) and the turn (rad) from a state of the plan to the spline's end."""
    x, y, yaw = plan.states[step, plan.vehicle.pose_index].tolist()
    turn = abs(math.remainder(yaw - spline.end_yaw, math.tau))
    return math.dist((x, y), spline.points[-1].tolist()), turn


def miss(plan: Plan, spline: Spline, goal: Goal, step: int = 0) -> float:
    """The larger of those errors, in tolerances."""
    distance, turn = errors(plan, spline, step)
    return max(distance / goal.tolerance, turn / goal.yaw_tolerance)


def is_settled(plan: Plan, spline: Spline, goal: Goal) -> bool:
    """Well within the tolerances, and all but at rest."""
    if miss(plan, spline, goal) > CLOSE:
        return False
    distance, turn = motion(plan, plan, plan.step_at(plan.start + SOON) + 1)
    return distance < CREEP * goal.tolerance and turn < CREEP * goal.yaw_tolerance
