"""Keep the actions small."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Effort(NamedTuple):
    """The square of each action, as a fraction of its range.

    A little of it also frees a car at standstill, where all amounts of braking cost the same.
    """

    weight: Annotated[float, Setting("", "Cost of large actions", ge=0)] = 0.1
    factors: Annotated[
        tuple[float, ...], Setting("", "On the weight, one for each action; empty for all 1")
    ] = ()

    def running(self, state: Any, action: Any, context: Any) -> Any:
        """See the class."""
        return self.weight * weighted_squares(action, self.factors, context)


def weighted_squares(values: Sequence[float], factors: Sequence[float], context: Any) -> float:
    """The sum of factor (value / range)^2 over the actions."""
    if len(factors) not in (0, len(values)):
        raise ValueError("factors must be empty or have one number for each action")
    total = 0.0
    for i, limit in enumerate(context.actuators):
        factor = factors[i] if factors else 1.0
        total += factor / max(limit.max - limit.min, 1e-6) ** 2 * values[i] ** 2
    return total
