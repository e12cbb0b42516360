"""Face along the spline, and drive in the direction that it asks for."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Heading(NamedTuple):
    """Turns a robot that faces the wrong way round, where it could also back along the spline."""

    weight: Annotated[float, Setting("1/rad^2", "Cost of the heading error", ge=0)] = 0.15
    reverse_weight: Annotated[
        float, Setting("s/m", "Cost of backing, or of going forwards on a reverse spline", ge=0)
    ] = 3.0
    release: Annotated[
        float, Setting("m", "Distance before the end over which both fade out", gt=0)
    ] = 0.5

    def running(self, state: Any, action: Any, context: Any) -> float:
        speed = getattr(state, "speed", getattr(action, "speed", 0.0))
        cost = self.weight * context.heading_error**2
        cost += self.reverse_weight * max(-context.direction * speed, 0.0)
        return cost * min(max(context.remaining / self.release, 0.0), 1.0)
