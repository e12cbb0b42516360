"""The way along a path: which spline to follow, laps, arrival, and getting nowhere."""

import math
from collections.abc import Callable

import numpy as np

from mppi_ros.core.spline import Spline
from mppi_ros.driver.arming import Halt
from mppi_ros.driver.messages import Path
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.status import Reason

STALL = 1.5  # s of going nowhere, and of planning to go nowhere, before it is reported


class Journey:
    """Used by the control thread alone."""

    def __init__(self) -> None:
        self._laps = 0.0
        self._last: Plan | None = None
        self._stalled: Plan | None = None  # the first plan that went nowhere

    @property
    def laps(self) -> int:
        """Whole laps of closed splines, from where driving began."""
        return int(max(self._laps, 0.0))

    def begin(self, path: Path, build: Callable[..., Spline]) -> Spline:
        """The spline to follow on a new path. `build(points, **options)` adds the widths."""
        return build(path.points)

    def review(self, plan: Plan) -> Spline | Halt | None:
        """After each plan: the next spline to follow, a reason to hold, or None to drive on."""
        spline, last, self._last = plan.spline, self._last, plan
        if spline is None:
            return None
        if spline.closed and last is not None and last.epoch == plan.epoch:
            self._laps += _advance(last, plan, spline) / spline.length
        if self._stalled is None or not _goes_nowhere(plan, self._stalled):
            self._stalled = plan if _goes_nowhere(plan, plan) else None
        if self._stalled is None or plan.start - self._stalled.start < STALL:
            return None
        if not spline.closed and spline.length - plan.progress < 1.5 * _size(plan):
            return Halt(Reason.ARRIVED)
        return Halt(Reason.BLOCKED, _what_is_ahead(plan, spline))


def _advance(last: Plan, plan: Plan, spline: Spline) -> float:
    """Metres along a closed spline between two plans; a new spline may start anywhere."""
    if last.spline is not spline:
        return 0.0
    return math.remainder(plan.progress - last.progress, spline.length)


def _size(plan: Plan) -> float:
    footprint = plan.vehicle.settings.footprint
    return max(2.0 * footprint.radius or footprint.length, 0.1)


def _goes_nowhere(plan: Plan, since: Plan) -> bool:
    """Whether `plan` ends about where `since` started. A vehicle that is held still plans to go."""
    settings, pose = plan.vehicle.settings, plan.vehicle.pose_index
    horizon = settings.mppi.steps * settings.mppi.dt
    little = min(0.25 * _size(plan), 0.2 * settings.limits.max_speed * horizon)
    x, y, yaw = (plan.states.item(-1, index) - since.states.item(0, index) for index in pose)
    return math.hypot(x, y) < little and abs(math.remainder(yaw, math.tau)) < 0.3


def _what_is_ahead(plan: Plan, spline: Spline) -> str:
    """Why the vehicle may have come to a stand, as far as the spline tells."""
    vehicle, footprint = plan.vehicle, plan.vehicle.settings.footprint
    ahead = np.arange(plan.progress, plan.progress + 3.0 * _size(plan), spline.spacing)
    rows = (ahead / spline.spacing).astype(int)
    mode = "wrap" if spline.closed else "clip"
    room = (spline.left + spline.right).take(rows, mode=mode).min()  # type: ignore[call-overload]
    width = 2.0 * footprint.radius or footprint.width
    if room < 1.1 * width:
        return f"the gap ahead is too narrow: {room:.2f} m for a width of {width:.2f} m"
    if "steering" in vehicle.roles:
        bend = np.abs(spline.curvature.take(rows, mode=mode)).max()  # type: ignore[call-overload]
        least = abs(vehicle.wheelbase / math.tan(vehicle.actuators[vehicle.roles["steering"]].max))
        if bend * least > 0.8:
            radius = f"a radius of {1 / bend:.2f} m, and the vehicle's least is {least:.2f} m"
            return f"the turn ahead is too tight: it has {radius}"
    return "no plan makes progress"
