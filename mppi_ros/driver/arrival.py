"""Whether a vehicle has arrived at the end of its path."""

import math

from mppi_ros.core.spline import Spline
from mppi_ros.costs.goal import Goal
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.stall import motion

CLOSE = 0.6  # of the tolerances: arrival is reported at once, with room for the stop to settle
CARRIED = 4.0  # tolerances from where it arrived, beyond which a vehicle drives back
SOON = 0.25  # s
CREEP = 0.2  # of the tolerances: how far a vehicle that has arrived may plan to move soon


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


def is_still_there(plan: Plan, spline: Spline, goal: Goal, reached: Spline) -> bool:
    """Whether `spline` ends where `reached` did, and nobody has carried the vehicle off."""
    moved = math.dist(reached.points[-1], spline.points[-1]) / goal.tolerance
    turned = abs(math.remainder(reached.end_yaw - spline.end_yaw, math.tau)) / goal.yaw_tolerance
    return max(moved, turned) < 1.0 - CLOSE and miss(plan, spline, goal) < CARRIED
