"""Stay on the spline."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Offset(NamedTuple):
    """The squared distance from the spline."""

    weight: Annotated[float, Setting("1/m^2", "Cost of being off the spline", ge=0)] = 1.0

    def running(self, state: Any, action: Any, context: Any) -> Any:
        """See the class."""
        return self.weight * context.offset**2
