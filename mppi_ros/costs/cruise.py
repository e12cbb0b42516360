"""Keep to the spline where there is nothing to gain from leaving it."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting

NEARLY = 0.9  # of the speed limit: the safe speed at which the cost begins


class Cruise(NamedTuple):
    """The distance from the spline, but only where the speed limit sets the pace and grip does not.

    A car that is held to a low speed so follows the centre line, and a racing one uses the track.
    """

    weight: Annotated[float, Setting("1/m", "Cost of being off the spline", ge=0)] = 10.0

    def running(self, state: Any, action: Any, context: Any) -> float:
        share = context.safe_speed / max(context.speed_limit, 1e-3)
        return self.weight * max(share - NEARLY, 0.0) / (1.0 - NEARLY) * abs(context.offset)
