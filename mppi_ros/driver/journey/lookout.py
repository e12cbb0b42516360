"""Looks along the spline for obstacles, and helps the solver past those that its horizon cannot."""

import math

from mppi_ros.core.grid import Grid
from mppi_ros.core.outline import extent
from mppi_ros.core.spline import Spline
from mppi_ros.costs.goal import Goal
from mppi_ros.costs.obstacles import Obstacles
from mppi_ros.driver.journey.detour import Detour, find_detour
from mppi_ros.driver.journey.funnel import funnelled
from mppi_ros.driver.journey.obstruction import cost_of, first_obstacle, size
from mppi_ros.driver.journey.stall import STALL, gain
from mppi_ros.driver.plan import Plan

LOOK = 0.2  # s between looks
SEARCH = 0.5  # s between searches for a detour


class Lookout:
    """For one leg of a path. A robot with a goal gets detours; a racing car, a narrower track."""

    def __init__(self, leg: Spline) -> None:
        self.leg = self.spline = leg  # and the spline to follow in its place
        self.obstacle: float | None = None  # m ahead on that
        self._detour: Detour | None = None
        self._looked = self._searched = -math.inf

    def progress(self, plan: Plan) -> float:
        """Along the leg."""
        if self._detour is None:
            return plan.progress
        here = plan.points[0]
        return self.leg.project(here.real, here.imag, near=self._detour.left_at)[0]

    def update(self, plan: Plan, grid: Grid | None, idle: float) -> None:
        """`plan` follows `self.spline`. The vehicle has gone nowhere for `idle` seconds."""
        if self._detour is not None and plan.progress > self._detour.length:
            self._detour, self.spline, self._looked = None, self.leg, -math.inf
            return
        settings = plan.vehicle.settings
        if grid is None or plan.start - self._looked < LOOK:
            return
        if (cost := cost_of(settings, Obstacles)) is None:
            return
        self._looked, width = plan.start, max(min(extent(settings.footprint)), 0.1)
        reach = settings.limits.max_speed * settings.mppi.steps * settings.mppi.dt
        reach = max(reach, 3.0 * size(plan.vehicle))
        radius = (width + cost.margin) / 2
        self.obstacle = first_obstacle(self.spline, plan.progress, 0.9 * reach, grid, radius)
        if cost_of(settings, Goal) is None:
            self.spline = funnelled(self.leg, self.spline, plan.progress, 2.0 * reach, grid, width)
        elif plan.start - self._searched >= SEARCH:
            cut_off = idle > STALL and abs(plan.status.offset) > width
            if cut_off or self._is_stopped(plan, idle, width):
                self._search(plan, grid, radius, astray=cut_off or self._detour is not None)

    def _is_stopped(self, plan: Plan, idle: float, width: float) -> bool:
        """Whether there is an obstacle that the solver does not pass by itself."""
        if self.obstacle is None:
            return False
        return idle > STALL or gain(plan, self.spline) <= self.obstacle + width

    def _search(self, plan: Plan, grid: Grid, radius: float, astray: bool) -> None:
        self._searched, here = plan.start, complex(plan.points[0])
        if detour := find_detour(
            self.leg, self.progress(plan), here, grid, radius, size(plan.vehicle), astray
        ):
            self._detour, self.spline, self.obstacle = detour, detour.spline, None
