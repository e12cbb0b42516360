"""End the horizon in a pose from which the track can be driven on."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Outlook(NamedTuple):
    """Without it, the plan that gets furthest into a hairpin cuts in and ends facing the edge."""

    heading_weight: Annotated[
        float, Setting("1/rad^2", "Cost of ending at an angle to the spline", ge=0)
    ] = 300.0
    offset_weight: Annotated[float, Setting("1/m^2", "Cost of ending beside it", ge=0)] = 30.0

    def terminal(self, state: Any, context: Any) -> float:
        return (
            self.heading_weight * context.heading_error**2 + self.offset_weight * context.offset**2
        )
