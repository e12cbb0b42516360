"""Keep to the spline exactly, but give it up readily where something is in the way."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.core.outline import span


class Alignment(NamedTuple):
    """Steep at the spline and level far from it, so a wide berth costs little more than a narrow.

    It rises again at the boundaries. Only the robot's width counts there, at a fraction of the
    work of `TrackLimits`.
    """

    weight: Annotated[float, Setting("", "Cost of being far from the spline", ge=0)] = 0.8
    scale: Annotated[float, Setting("m", "Offset at which half of that is due", gt=0)] = 0.3
    boundary_weight: Annotated[float, Setting("1/m", "Cost of the margin", ge=0)] = 500.0
    margin: Annotated[float, Setting("m", "Room to keep to the boundaries", ge=0)] = 0.03

    def running(self, state: Any, action: Any, context: Any) -> float:
        offset = abs(context.offset)
        room = min(context.left - context.offset, context.right + context.offset)
        lacking = max(0.5 * span(context.footprint)[1] + self.margin - room, 0.0)
        return self.weight * offset / (offset + self.scale) + self.boundary_weight * lacking
