"""Keep the whole footprint between the boundaries."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.core.outline import span

BEYOND = 5.0  # slope of the cost across a boundary, in weights; it is 2 just before


class TrackLimits(NamedTuple):
    """Penalises coming within a margin of a boundary.

    The margin grows as prediction gets worse. The weight fades, because the far end of a plan is
    noisy and has time to improve: at full weight it would keep the car from every apex.
    """

    weight: Annotated[float, Setting("1/m", "Cost of being inside the margin", ge=0)] = 100.0
    margin: Annotated[float, Setting("m", "Room to keep beside the footprint", gt=0)] = 0.1
    margin_growth: Annotated[
        float, Setting("m/s", "More margin for each second of look-ahead", ge=0)
    ] = 0.05
    speed_margin: Annotated[float, Setting("s", "More margin for each m/s of speed", ge=0)] = 0.004
    fade: Annotated[
        float, Setting("s", "Look-ahead at which the weight has fallen to 1/e", gt=0)
    ] = 1.5
    tolerance: Annotated[
        float, Setting("m/s", "How far a plan may cross a boundary, per second ahead", ge=0)
    ] = 0.6

    def running(self, state: Any, action: Any, context: Any) -> float:
        margin = self.margin + self.margin_growth * context.time
        margin += self.speed_margin * abs(context.speed)
        room = clearance(state, context)
        inside = min(max(margin - room, 0.0), margin)
        cost = inside * inside / margin + BEYOND * max(-room, 0.0)
        return self.weight * math.exp(-context.time / self.fade) * cost

    def violated(self, state: Any, action: Any, context: Any) -> bool:
        nose = end_place(state, context, 1.0)
        too_narrow = nose.left + nose.right < span(context.footprint)[1]  # whatever the plan
        return (
            too_narrow or clearance(state, context) < -self.margin - self.tolerance * context.time
        )


def end_place(state: Any, context: Any, end: float) -> Any:
    """Where the nose (`end` 1) or the tail (-1) is on the spline. A disc has only its centre."""
    if context.footprint.radius and not context.footprint.polygon:
        return context.place
    ahead = 0.5 * end * span(context.footprint)[0]
    x, y = state.x + ahead * math.cos(state.yaw), state.y + ahead * math.sin(state.yaw)
    return context.locate(x, y, ahead)


def clearance(state: Any, context: Any) -> float:
    """The least room between the footprint's sides and the boundaries (m); negative across one."""
    nose, tail = end_place(state, context, 1.0), end_place(state, context, -1.0)
    left = least(tail.left - tail.offset, context.left - context.offset, nose.left - nose.offset)
    right = least(
        tail.right + tail.offset, context.right + context.offset, nose.right + nose.offset
    )
    return min(left, right) - 0.5 * span(context.footprint)[1]


def least(tail: float, middle: float, nose: float) -> float:
    """The lowest point of the parabola through three gaps: an apex may lie anywhere along a side."""
    slope, bend = 0.5 * (nose - tail), 0.5 * (nose + tail) - middle
    place = min(max(-0.5 * slope / max(bend, 1e-6), -1.0), 1.0)
    return middle + place * (slope + place * bend)
