"""Change the actions gently."""

from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.costs.effort import weighted_squares


class Smoothness(NamedTuple):
    """The squared rate of change of each action, in ranges of that action a second."""

    weight: Annotated[float, Setting("s^2", "Cost of changing the actions", ge=0)] = 0.1
    factors: Annotated[
        tuple[float, ...], Setting("", "On the weight, one for each action; empty for all 1")
    ] = ()

    def running(self, state: Any, action: Any, context: Any) -> Any:
        """See the class."""
        changes = [now - last for now, last in zip(action, context.previous_action, strict=True)]
        return self.weight * weighted_squares(changes, self.factors, context) / context.dt**2
