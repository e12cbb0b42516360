"""Move along the spline at a set speed."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting

SHORT = 0.2  # m; a squared error allows some overshoot


class Speed(NamedTuple):
    """The squared error of the speed along the spline.

    The target yields to the speed limit, and falls to zero just before the end of an open spline,
    at half of `limits.braking`.
    """

    weight: Annotated[float, Setting("s^2/m^2", "Cost of missing the target", ge=0)] = 1.0
    target: Annotated[float, Setting("m/s", "Speed to hold", ge=0)] = 4.0

    def running(self, state: Any, action: Any, context: Any) -> Any:
        """See the class."""
        stoppable = math.sqrt(context.limits.braking * max(context.remaining - SHORT, 0.0))
        return self.weight * (context.speed - min(self.target, context.speed_limit, stoppable)) ** 2
