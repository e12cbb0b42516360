"""Get as far along the spline as possible."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class Progress(NamedTuple):
    """Rewards distance along the spline, and early distance more, so that nothing is put off."""

    weight: Annotated[float, Setting("s/m", "Reward for speed along the spline", ge=0)] = 1.0
    patience: Annotated[float, Setting("s", "Time over which the reward falls to 1/e", gt=0)] = 5.0

    def running(self, state: Any, action: Any, context: Any) -> float:
        return -self.weight * math.exp(-context.time / self.patience) * context.speed
