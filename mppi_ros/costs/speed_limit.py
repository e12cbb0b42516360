"""Go no faster than is allowed, or than the track beyond the horizon permits."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.core.outline import span


class SpeedLimit(NamedTuple):
    """Three limits: the stated one, stopping within the known path, and the turns yet unseen."""

    weight: Annotated[float, Setting("s/m", "Cost of speed above the limit", ge=0)] = 5.0
    terminal_weight: Annotated[
        float, Setting("s/m", "Cost of ending the horizon too fast for what follows", ge=0)
    ] = 20.0
    gap: Annotated[
        float, Setting("m", "Room to keep between the nose and the end of the path", ge=0)
    ] = 0.3

    def running(self, state: Any, action: Any, context: Any) -> float:
        room = context.remaining - 0.5 * span(context.footprint)[0] - self.gap
        braking = context.limits.braking * getattr(context.model, "grip", 1.0)
        limit = min(context.speed_limit, math.sqrt(2.0 * braking * max(room, 0.0)))
        return self.weight * max(ground_speed(state) - limit, 0.0)

    def terminal(self, state: Any, context: Any) -> float:
        # Cornering and braking both scale with grip, so speeds scale with its root.
        safe = context.safe_speed * math.sqrt(getattr(context.model, "grip", 1.0))
        return self.terminal_weight * max(ground_speed(state) - safe, 0.0)


def ground_speed(state: Any) -> float:
    """How fast the vehicle moves, in whatever direction (m/s)."""
    lateral = getattr(state, "lateral_speed", 0.0)
    return math.sqrt(state.speed * state.speed + lateral * lateral)
