"""Corner gently."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class LateralAcceleration(NamedTuple):
    """The squared excess of speed times yaw rate over a limit: tyres for a model without them."""

    weight: Annotated[float, Setting("s^4/m^2", "Cost of cornering too hard", ge=0)] = 1.0
    limit: Annotated[float, Setting("m/s^2", "Lateral acceleration that is free", ge=0)] = 8.0

    def running(self, state: Any, action: Any, context: Any) -> Any:
        """See the class."""
        return self.weight * max(abs(state.speed * state.yaw_rate) - self.limit, 0.0) ** 2
