"""Keep to the spline exactly, but give it up readily where something is in the way."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Alignment(NamedTuple):
    """Steep at the spline and level far from it: a wide berth costs little more than a narrow."""

    weight: Annotated[float, Setting("", "Cost of being far from the spline", ge=0)] = 0.6
    scale: Annotated[float, Setting("m", "Offset at which half of that is due", gt=0)] = 0.3

    def running(self, state: Any, action: Any, context: Any) -> float:
        offset = abs(context.offset)
        return self.weight * offset / (offset + self.scale)
