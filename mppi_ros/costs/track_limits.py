"""Keep the whole footprint between the boundaries."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting


class TrackLimits(NamedTuple):
    """Penalises coming closer to a boundary than a margin, which grows as prediction gets worse."""

    weight: Annotated[float, Setting("1/m", "Cost of being inside the margin", ge=0)] = 100.0
    margin: Annotated[float, Setting("m", "Room to keep beside the footprint", ge=0)] = 0.1
    margin_growth: Annotated[
        float, Setting("m/s", "More margin for each second of look-ahead", ge=0)
    ] = 0.1
    tolerance: Annotated[
        float, Setting("m", "A plan that crosses a boundary by more is not driven", ge=0)
    ] = 0.2

    def running(self, state: Any, action: Any, context: Any) -> float:
        margin = self.margin + self.margin_growth * context.time
        room = clearance(state, context)
        # Quadratic within the margin, so that samples still rank; steep beyond the boundary.
        inside = max(margin - room, 0.0)
        return self.weight * (inside * inside / max(margin, 1e-3) + max(-room, 0.0))

    def violated(self, state: Any, action: Any, context: Any) -> bool:
        return clearance(state, context) < -self.tolerance


def clearance(state: Any, context: Any) -> float:
    """The least room between the footprint's sides and the boundaries (m); negative across one."""
    half = 0.5 * context.footprint.length
    ahead_x, ahead_y = half * math.cos(state.yaw), half * math.sin(state.yaw)
    nose = context.locate(state.x + ahead_x, state.y + ahead_y, half)
    tail = context.locate(state.x - ahead_x, state.y - ahead_y, -half)
    left = least(tail.left - tail.offset, context.left - context.offset, nose.left - nose.offset)
    right = least(
        tail.right + tail.offset, context.right + context.offset, nose.right + nose.offset
    )
    return min(left, right) - 0.5 * context.footprint.width


def least(tail: float, middle: float, nose: float) -> float:
    """The lowest point of the parabola through three gaps: an apex may lie anywhere along a side."""
    slope, bend = 0.5 * (nose - tail), 0.5 * (nose + tail) - middle
    place = min(max(-0.5 * slope / max(bend, 1e-6), -1.0), 1.0)
    return middle + place * (slope + place * bend)
