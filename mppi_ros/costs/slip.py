"""Keep the tyres where they still answer."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.costs.track_limits import ModelError

SMALL_ERROR = 0.03  # m: what even an exact model misses by in a fast slide


class Slip(NamedTuple):
    """Penalises each axle's slip angle beyond a limit, and braking that leaves no side force.

    Past those points all actions do about the same, so sampling would find no way back.
    """

    weight: Annotated[float, Setting("1/rad^2", "Cost of slip beyond a limit", ge=0)] = 100.0
    limit: Annotated[float, Setting("rad", "Slip of the rear axle that is free", ge=0)] = 0.08
    front_limit: Annotated[float, Setting("rad", "The same for the front axle", ge=0)] = 0.14
    braking_weight: Annotated[
        float, Setting("", "Cost of braking beyond limits.braking, relative to it", ge=0)
    ] = 20.0
    caution: Annotated[
        float, Setting("1/m", "How model_error narrows the limits and raises the weight", ge=0)
    ] = 0.0
    model_error: ModelError = 0.1

    def running(self, state: Any, action: Any, context: Any) -> float:
        if not hasattr(state, "lateral_speed"):
            return 0.0
        # A slide that a good model rides out, a poor one overcorrects into a growing weave.
        doubt = 1.0 + self.caution * max(self.model_error - SMALL_ERROR, 0.0)
        model, per_speed = context.model, doubt / max(abs(state.speed), 1.0)
        rear = state.lateral_speed - getattr(model, "rear_axle", 0.0) * state.yaw_rate
        linear = model.linear_slip() if hasattr(model, "linear_slip") else 0.0  # always free
        squares = beyond(abs(rear) * per_speed, max(self.limit, linear))
        if hasattr(state, "steering_angle"):
            front = state.lateral_speed + getattr(model, "front_axle", 0.0) * state.yaw_rate
            front -= state.speed * state.steering_angle
            squares += beyond(abs(front) * per_speed, max(self.front_limit, linear))
        usual = context.limits.braking * getattr(model, "grip", 1.0)
        braking = -getattr(action, "acceleration", 0.0) / usual
        return self.weight * doubt**6 * squares + self.braking_weight * beyond(braking, 1.0)


def beyond(value: float, limit: float) -> float:
    """The square of the excess."""
    return max(value - limit, 0.0) ** 2
