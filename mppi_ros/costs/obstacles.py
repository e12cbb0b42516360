"""Keep the whole footprint clear of the map's obstacles, also between steps."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.core.outline import covering_discs
from mppi_ros.costs.goal import travel_squared


class Obstacles(NamedTuple):
    """A gentle push away from obstacles, and a wall of cost within a margin of them."""

    weight: Annotated[float, Setting("", "Cost of being right beside an obstacle", ge=0)] = 0.3
    speed_weight: Annotated[float, Setting("s^2/m^2", "Cost of speed there", ge=0)] = 2.5
    range: Annotated[float, Setting("m", "Clearance at which those two begin", gt=0)] = 0.35
    collision_weight: Annotated[float, Setting("", "Cost of touching", ge=0)] = 200.0
    margin: Annotated[float, Setting("m", "Clearance at which that begins", gt=0)] = 0.02
    margin_growth: Annotated[
        float, Setting("m/s", "More margin for each second of look-ahead", ge=0)
    ] = 0.0
    tolerance: Annotated[
        float, Setting("m/s", "How deep a plan may graze an obstacle, per second ahead", ge=0)
    ] = 0.0
    discs: Annotated[
        int, Setting("", "Most discs to cover a footprint that is not round", ge=1, le=32)
    ] = 12

    def running(self, state: Any, action: Any, context: Any) -> float:
        room = clearance(state, context, self.discs, 1)
        margin = self.margin + self.margin_growth * context.time
        near, inside = max(1.0 - room / self.range, 0.0), max(1.0 - room / margin, 0.0)
        squared_speed = travel_squared(state, context) / context.dt**2
        gentle = (self.weight + self.speed_weight * squared_speed) * near * near
        return gentle + self.collision_weight * inside * min(inside, 1.0)

    def violated(self, state: Any, action: Any, context: Any) -> bool:
        return clearance(state, context, self.discs, 2) < -self.tolerance * context.time


def clearance(state: Any, context: Any, discs: int, pieces: int) -> float:
    """At least this much room (m) is around the footprint all through the step.

    Each disc's way is cut into `pieces`. A larger disc at the middle of each piece spans the strip
    that the disc sweeps, so no wall is thin enough, and no step long enough, to jump over it.
    """
    gaps = []
    for ahead, left, radius in covering_discs(context.footprint, discs):
        x, y = placed(context.previous_state, ahead, left)
        end_x, end_y = placed(state, ahead, left)
        dx, dy = end_x - x, end_y - y
        swept = math.sqrt(radius * radius + (dx * dx + dy * dy) * (0.5 / pieces) ** 2)
        for piece in range(pieces):
            share = (piece + 0.5) / pieces
            gaps.append(context.obstacle_distance(x + share * dx, y + share * dy) - swept)
    return min(gaps)


def placed(state: Any, ahead: float, left: float) -> tuple[float, float]:
    """Where a point of the body is in the world."""
    if ahead == 0.0 and left == 0.0:
        return state.x, state.y
    cos, sin = math.cos(state.yaw), math.sin(state.yaw)
    return state.x + (ahead * cos - left * sin), state.y + (ahead * sin + left * cos)
