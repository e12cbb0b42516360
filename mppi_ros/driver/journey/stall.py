"""Whether a vehicle is getting anywhere."""

import math

from mppi_ros.core.spline import Spline
from mppi_ros.driver.journey.obstruction import size
from mppi_ros.driver.plan import Plan

STALL = 1.5  # s of going nowhere, and of planning to go nowhere, before it is reported
PATIENCE = 10.0  # s of going nowhere, whatever the plans promise


class Stall:
    """Watches one plan after another."""

    def __init__(self) -> None:
        self.idle = 0.0  # s since the vehicle was last somewhere new
        self._moved: Plan | None = None  # the plan of that time
        self._hopeless: Plan | None = None  # the first of those that go nowhere
        self._stalled = False

    @property
    def is_held(self) -> bool:
        """It plans to drive off at once and does not: someone holds it, or its wheels slip."""
        return self.idle > PATIENCE and not self._stalled

    def update(self, plan: Plan, spline: Spline, obstructed: bool) -> bool:
        """Whether the vehicle has stalled. If `obstructed`, wandering to and fro is no way on."""
        if obstructed and gain(plan, spline) < headway(plan):
            self._hopeless = self._hopeless or plan
        elif self._hopeless is None or not goes_nowhere(plan, self._hopeless):
            self._hopeless = plan if goes_nowhere(plan, plan) else None
        if self._moved is None or motion(plan, self._moved, 0)[0] > 2.0 * headway(plan):
            self._moved = plan
        stalled = self._hopeless is not None and plan.start - self._hopeless.start >= STALL
        if plan.start - self._moved.start > PATIENCE:  # plans can put off going for ever
            stalled |= goes_nowhere(plan, plan, len(plan.states) // 3)
        if self._stalled and not stalled:
            self._moved = plan
        self.idle, self._stalled = plan.start - self._moved.start, stalled
        return stalled


def headway(plan: Plan) -> float:
    """The least progress (m) within the horizon that counts as going somewhere."""
    settings = plan.vehicle.settings
    horizon = settings.mppi.steps * settings.mppi.dt
    return min(0.25 * size(plan.vehicle), 0.2 * settings.limits.max_speed * horizon)


def goes_nowhere(plan: Plan, since: Plan, step: int = -1) -> bool:
    """Whether a state of `plan` is about where `since` started."""
    distance, turn = motion(plan, since, step)
    return distance < headway(plan) and turn < 0.3


def gain(plan: Plan, spline: Spline) -> float:
    """Metres along the spline from the plan's start to its end."""
    x, y, _ = plan.states[-1, plan.vehicle.pose_index].tolist()
    moved = spline.project(x, y, near=plan.progress)[0] - plan.progress
    return math.remainder(moved, spline.length) if spline.closed else moved


def motion(plan: Plan, since: Plan, step: int) -> tuple[float, float]:
    """The distance (m) and the turn (rad) from the start of `since` to a state of `plan`."""
    pose = plan.vehicle.pose_index
    x, y, yaw = (plan.states.item(step, index) - since.states.item(0, index) for index in pose)
    return math.hypot(x, y), abs(math.remainder(yaw, math.tau))
