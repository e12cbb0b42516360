"""Do not slide."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Slip(NamedTuple):
    """Penalises the rear axle's slip beyond a limit. It is zero for a model that cannot slide."""

    weight: Annotated[float, Setting("1/rad^2", "Cost of slip beyond the limit", ge=0)] = 100.0
    limit: Annotated[float, Setting("rad", "Slip angle that is free", ge=0)] = 0.08

    def running(self, state: Any, action: Any, context: Any) -> float:
        if not hasattr(state, "lateral_speed"):
            return 0.0
        sliding = state.lateral_speed - getattr(context.model, "rear_axle", 0.0) * state.yaw_rate
        excess = max(abs(sliding) / max(abs(state.speed), 1.0) - self.limit, 0.0)
        return self.weight * excess * excess
