"""Drive to the end of the spline, and stop there with its heading."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting

AIM = 0.3  # of the tolerance: how far short of the end to aim, so that no error overshoots it
NEAR = 10.0  # tolerances from the end within which it pulls directly
EASING = 0.6  # s: the time constant of the last centimetres, where braking would be abrupt
TURN_EASING = 0.3  # s: the same for the last degrees
LINE_UP = 10.0  # how much more a car's heading counts than that of a robot that can turn later
CRAWL = 0.03  # m/s that are always allowed
RESERVE = 0.5  # share of the actuator's braking that the approach counts on


class Goal(NamedTuple):
    """Rewards progress within the speed limit, then the end's position, then its heading.

    The heading counts only once the position is reached, so a robot turns there on the spot.
    A model with `steering` cannot, and lines up on the way in.
    """

    weight: Annotated[float, Setting("s/m", "Reward for speed along the spline", ge=0)] = 4.0
    patience: Annotated[float, Setting("s", "Look-ahead at which that reward halves", gt=0)] = 2.0
    speed_weight: Annotated[
        float, Setting("s/m", "Cost of speed above the limit, or too high to stop", ge=0)
    ] = 20.0
    position_weight: Annotated[float, Setting("1/m", "Pull of the end when near", ge=0)] = 4.0
    yaw_weight: Annotated[float, Setting("1/rad", "Cost of the wrong final heading", ge=0)] = 0.8
    overshoot_weight: Annotated[float, Setting("1/m", "Cost of passing the end", ge=0)] = 400.0
    tolerance: Annotated[float, Setting("m", "Distance that counts as arrived", gt=0)] = 0.05
    yaw_tolerance: Annotated[
        float, Setting("rad", "Heading error that counts as arrived", gt=0)
    ] = 0.05

    def running(self, state: Any, action: Any, context: Any) -> float:
        short = context.remaining - AIM * self.tolerance
        distance = math.hypot(short, context.offset)
        stoppable = min(
            math.sqrt(2.0 * braking(action, context) * distance), distance / EASING + CRAWL
        )
        speed = math.sqrt(travel_squared(state, context)) / context.dt
        onward = min(context.speed, speed)  # so that cutting a corner earns nothing
        reached = min(max(2.0 - 2.5 * distance / self.tolerance, 0.0), 1.0)
        if "steering" in action._fields:
            near = max(1.0 - distance / (NEAR * self.tolerance), 0.0)
            facing = near * lining_up(state, context) - reached
        else:
            facing = reached * turning(state, context)
        return (
            -self.weight * (1.0 - reached) * onward / (1.0 + context.time / self.patience)
            + self.speed_weight * max(speed - min(context.speed_limit, stoppable), 0.0)
            + self.position_weight * min(distance - NEAR * self.tolerance, 0.0)
            + self.yaw_weight * facing
            + self.overshoot_weight * max(-short - 0.5 * AIM * self.tolerance, 0.0)
        )


def turning(state: Any, context: Any) -> float:
    """Lowest at the end's heading, and negative at rest, so that it pays to reach the end first.

    The parts that score the yaw rate tell each step's action which way to change.
    """
    error = math.remainder(context.end.yaw - state.yaw, math.tau)
    eased = min(max(error / TURN_EASING, -1.5), 1.5)  # rad/s
    rate = (state.yaw - context.previous_state.yaw) / context.dt
    haste = max(abs(rate) - abs(eased) - 0.1, 0.0)
    return abs(error) + 0.5 * abs(rate - eased) + 2.0 * haste - (math.pi + 1.0)


def lining_up(state: Any, context: Any) -> float:
    """For a car, which must come in on the spline's last arc to end with the heading."""
    wanted = context.end.yaw - context.curvature * context.remaining
    return min(LINE_UP * abs(math.remainder(wanted - state.yaw, math.tau)), 2.5)


def travel_squared(state: Any, context: Any) -> float:
    """The square of the distance covered in the step (m^2)."""
    dx, dy = state.x - context.previous_state.x, state.y - context.previous_state.y
    return dx * dx + dy * dy


def braking(action: Any, context: Any) -> float:
    """`limits.braking`, or less if the actuator is weaker (m/s^2)."""
    deceleration = context.limits.braking
    for name, limits in zip(action._fields, context.actuators, strict=True):
        if name == "speed":
            deceleration = min(deceleration, RESERVE * limits.rate)
        elif name == "acceleration":
            weaker = min(-limits.min, limits.max) if context.direction < 0.0 else -limits.min
            deceleration = min(deceleration, RESERVE * max(weaker, 0.0))
    return deceleration
