"""Keep the whole footprint between the boundaries."""

import math
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.core.outline import is_disc, span
from mppi_ros.costs.progress import shortness

BEYOND = 5.0  # slope of the cost across a boundary, in weights; it is 2 just before
WALL = 30.0  # its slope within least_room
SMALL_ERROR = 0.02  # m: what even an exact model misses by, through the length of its steps
SLOW_ERROR, ERROR_GROWTH = 0.06, 0.0015  # the most error that counts: m, or m per (m/s)^2
GLIMPSE = 100.0  # m: a shorter path counts as seen for the first time, and not yet surveyed

# The driver keeps every cost's `model_error` up to date.
ModelError = Annotated[
    float, Setting("m", "How far the model misses in 0.5 s, until driving has shown it", ge=0)
]


class TrackLimits(NamedTuple):
    """Penalises coming within a margin of a boundary.

    The margin grows as prediction gets worse. The weight fades, because the far end of a plan is
    noisy and has time to improve: at full weight it would keep the car from every apex.
    """

    weight: Annotated[float, Setting("1/m", "Cost of being inside the margin", ge=0)] = 100.0
    margin: Annotated[float, Setting("m", "Room to keep beside the footprint", gt=0)] = 0.1
    least_room: Annotated[
        float, Setting("m", "Room that is worth stopping for, if a turn leaves no more", ge=0)
    ] = 0.0
    margin_growth: Annotated[
        float, Setting("m/s", "More margin for each second of look-ahead", ge=0)
    ] = 0.05
    speed_margin: Annotated[float, Setting("s", "More margin for each m/s of speed", ge=0)] = 0.004
    short_path_margin: Annotated[
        float, Setting("m", "More margin on a short path, whose edges may yet move", ge=0)
    ] = 0.0
    error_margin: Annotated[float, Setting("", "More margin for each m of model_error", ge=0)] = 0.0
    model_error: ModelError = 0.1
    fade: Annotated[
        float, Setting("s", "Look-ahead at which the weight has fallen to 1/e", gt=0)
    ] = 1.5
    slow_speed: Annotated[
        float, Setting("m/s", "Below it, look-ahead counts by distance and not by time", gt=0)
    ] = 0.1
    fast_speed: Annotated[
        float, Setting("m/s", "Above it, the weight grows with the square of the speed", gt=0)
    ] = 1000.0
    tolerance: Annotated[
        float, Setting("m/s", "How far a plan may cross a boundary, per second ahead", ge=0)
    ] = 0.6
    pieces: Annotated[
        int, Setting("", "Parts of each side, checked at their ends and middles", ge=1, le=8)
    ] = 1

    def running(self, state: Any, action: Any, context: Any) -> float:
        # If waiting made a tight place cheaper, the vehicle would put it off for ever.
        ahead = min(context.time, abs(context.progress) / self.slow_speed)
        margin = self.margin + self.margin_growth * ahead
        margin += self.speed_margin * abs(context.speed)
        # The error is that of fast turns. In full, it would keep the car out of a slow hairpin.
        error = min(self.model_error, max(SLOW_ERROR, ERROR_GROWTH * context.speed**2))
        margin += self.error_margin * max(error - SMALL_ERROR, 0.0)
        margin += self.short_path_margin * shortness(context, GLIMPSE)
        room = clearance(state, context, self.pieces)
        # At full lock nothing corrects a car that runs wide, so a poor model leaves its nose more.
        doubt = min(max((self.model_error - SMALL_ERROR) / (SLOW_ERROR - SMALL_ERROR), 0.0), 1.0)
        reserve = doubt * max(room - min(gaps(state, context, 1.0, askew=False)), 0.0)
        inside = max(margin + reserve - max(room, 0.0), 0.0)
        cost = inside * inside / margin + BEYOND * max(-room, 0.0)
        # A fast vehicle passes a cone within a step or two, and gains much from every centimetre.
        cost *= max(context.speed / self.fast_speed, 1.0) ** 2
        # A slow one would otherwise push through a tight turn, for the progress that lies beyond.
        cost += WALL * max(self.least_room - room, 0.0)
        return self.weight * math.exp(-ahead / self.fade) * cost

    def violated(self, state: Any, action: Any, context: Any) -> bool:
        nose = end_place(state, context, 1.0)
        too_narrow = nose.left + nose.right < span(context.footprint)[1]  # whatever the plan
        return (
            too_narrow or clearance(state, context) < -self.margin - self.tolerance * context.time
        )


def end_place(state: Any, context: Any, end: float) -> Any:
    """The place of a point from the tail (`end` -1) to the nose (1). A disc has only its centre."""
    if end == 0.0 or is_disc(context.footprint):
        return context.place
    ahead = 0.5 * end * span(context.footprint)[0]
    x, y = state.x + ahead * math.cos(state.yaw), state.y + ahead * math.sin(state.yaw)
    return context.locate(x, y, ahead)


def gaps(state: Any, context: Any, end: float, askew: bool = True) -> tuple[float, float]:
    """The room (m) to the left and the right of the footprint, at an `end_place`.

    When it stands `askew` to the spline, its corners reach less far sideways, and further along.
    """
    place, half = end_place(state, context, end), 0.5 * span(context.footprint)[1]
    offset = place.offset
    if askew and abs(end) == 1.0 and not is_disc(context.footprint):
        cos, sin = place.tangent
        across = half * abs(math.cos(state.yaw) * cos + math.sin(state.yaw) * sin)
        offset -= 0.5 * place.curvature * place.stretch * (half * half - across * across)
        half = across
    return place.left - offset - half, place.right + offset - half


def clearance(state: Any, context: Any, pieces: int = 1) -> float:
    """The least room between the footprint's sides and the boundaries (m); negative across one."""
    room, tail = math.inf, gaps(state, context, -1.0)
    for piece in range(pieces):
        middle = gaps(state, context, (2 * piece + 1) / pieces - 1.0)
        nose = gaps(state, context, (2 * piece + 2) / pieces - 1.0)
        left, right = least(tail[0], middle[0], nose[0]), least(tail[1], middle[1], nose[1])
        room, tail = min(left, right) if piece == 0 else min(room, left, right), nose
    return room


def off_line(context: Any) -> float:
    """The offset (m) from the spline, or from beside it where it runs too near a boundary."""
    room = min(0.75 * span(context.footprint)[1], 0.5 * (context.left + context.right))
    return context.offset - min(max(0.0, room - context.right), context.left - room)


def least(tail: float, middle: float, nose: float) -> float:
    """The lowest point of the parabola through three gaps: an apex may lie anywhere on a side."""
    slope, bend = 0.5 * (nose - tail), 0.5 * (nose + tail) - middle
    place = min(max(-0.5 * slope / max(bend, 1e-6), -1.0), 1.0)
    return middle + place * (slope + place * bend)
