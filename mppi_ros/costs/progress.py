"""Get as far along the spline as possible."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting

SOON = 0.5  # s over which the reward for haste falls to 1/e
NEAR = 40.0  # m of known path from which haste begins
FULL_SPEED = 8.0  # m/s


class Progress(NamedTuple):
    """Rewards distance along the spline, and early distance more, so that nothing is put off.

    On a short path all plans stop at its end and so get equally far. Only haste tells them apart.
    """

    weight: Annotated[float, Setting("s/m", "Reward for speed along the spline", ge=0)] = 1.0
    patience: Annotated[float, Setting("s", "Time over which the reward falls to 1/e", gt=0)] = 5.0
    haste: Annotated[
        float, Setting("", "More reward for the next moments on a short path, in weights", ge=0)
    ] = 0.0

    def running(self, state: Any, action: Any, context: Any) -> float:
        haste = self.haste * shortness(context, NEAR) * math.exp(-context.time / SOON)
        return -self.weight * (math.exp(-context.time / self.patience) + haste) * context.speed


def pace(context: Any) -> float:
    """A factor for costs that compete with progress: 1, or less under a low speed limit.

    Slow plans earn little. Against a full weight, standing would be the best way to keep in line.
    """
    return min(context.speed_limit / FULL_SPEED, 1.0)


def shortness(context: Any, length: float) -> float:
    """0 if the path goes on for `length` metres from the plan's start, rising to 1 at half that."""
    return min(max(2.0 - 2.0 * (context.progress + context.remaining) / length, 0.0), 1.0)
