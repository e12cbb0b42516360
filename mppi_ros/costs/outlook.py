"""End the horizon in a pose from which the track can be driven on."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.costs.progress import pace
from mppi_ros.costs.track_limits import off_line


class Outlook(NamedTuple):
    """Without it, the plan that gets furthest into a hairpin cuts in and ends facing the edge."""

    heading_weight: Annotated[
        float, Setting("1/rad^2", "Cost of ending at an angle to the spline", ge=0)
    ] = 300.0
    offset_weight: Annotated[float, Setting("1/m^2", "Cost of ending beside it", ge=0)] = 30.0
    steering_weight: Annotated[
        float, Setting("1/rad^2", "Cost of ending with the wheels turned away from it", ge=0)
    ] = 0.0

    def terminal(self, state: Any, context: Any) -> float:
        error = context.heading_error
        cost = self.heading_weight * error**2 + self.offset_weight * off_line(context) ** 2
        cost *= pace(context)
        if not (hasattr(state, "steering_angle") and hasattr(context.model, "front_axle")):
            return cost
        # Nothing else tells a car that stands which way to turn its wheels.
        wheelbase = context.model.front_axle + context.model.rear_axle
        wanted = math.atan(wheelbase * context.curvature) - error
        return cost + self.steering_weight * (state.steering_angle - wanted) ** 2
