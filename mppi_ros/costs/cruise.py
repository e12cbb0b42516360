"""Keep to the spline and to the speed limit where there is nothing to race for."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.costs.progress import pace
from mppi_ros.costs.track_limits import off_line

NEARLY = 0.9  # of the speed limit


class Cruise(NamedTuple):
    """Acts only where the speed limit sets the pace, and grip does not.

    A car that is held to a low speed so follows the centre line, and a racing one uses the track.
    """

    weight: Annotated[float, Setting("1/m", "Cost of being off the spline", ge=0)] = 10.0
    speed_weight: Annotated[
        float, Setting("s/m", "Reward for the last tenth of the speed limit", ge=0)
    ] = 3.0
    below: Annotated[
        float, Setting("m/s", "A speed limit this high is a top speed, and is raced at", gt=0)
    ] = 30.0

    def running(self, state: Any, action: Any, context: Any) -> float:
        limit = max(context.speed_limit, 1e-3)
        cruising = max(context.safe_speed / limit - NEARLY, 0.0) / (1.0 - NEARLY)
        cruising = cruising if limit < self.below else 0.0
        # This balances the steep cost of too much speed, which noisy plans keep well clear of.
        reward = self.speed_weight * max(min(context.speed, limit) - NEARLY * limit, 0.0)
        return cruising * (self.weight * pace(context) * abs(off_line(context)) - reward)
