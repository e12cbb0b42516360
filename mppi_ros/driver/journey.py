"""The way along a path: which spline to follow, laps, arrival, and getting nowhere."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mppi_ros.core.grid import Grid
from mppi_ros.core.outline import extent
from mppi_ros.core.spline import Spline
from mppi_ros.costs.obstacles import Obstacles
from mppi_ros.driver import arrival, legs
from mppi_ros.driver.arming import Halt
from mppi_ros.driver.detour import Detour, find_detour
from mppi_ros.driver.itinerary import Itinerary, can_reverse
from mppi_ros.driver.messages import Path
from mppi_ros.driver.obstruction import explain, first_obstacle, size
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.stall import PATIENCE, STALL, Stall, gain
from mppi_ros.driver.status import Reason

LOOK = 0.2  # s between looks along the path for obstacles
SEARCH = 0.5  # s between searches for a detour
NEAR = 1.5  # vehicle lengths from the end that count as being there, with no goal cost


class Journey:
    """Used by the control thread alone."""

    def __init__(self) -> None:
        self.grid: Grid | None = None  # in the planning frame
        self._itinerary: Itinerary | None = None
        self._searched = -math.inf
        self.reset()

    def reset(self) -> None:
        """Forgets how far the vehicle has come, but not the path."""
        self._laps = 0.0
        self._last: Plan | None = None
        self._arrived: Plan | None = None  # the plan with which it arrived
        self._stall = Stall()
        self._take(self._itinerary)

    @property
    def laps(self) -> int:
        """Whole laps of closed splines, from where driving began."""
        return int(max(self._laps, 0.0))

    @property
    def warning(self) -> str:
        """For a vehicle that should move and does not: it is held, or its wheels slip."""
        held = self._stall.is_held and self._arrived is None
        return f"no progress for {PATIENCE:g} s, although the way is free" if held else ""

    def begin(self, path: Path, build: Callable[..., Spline]) -> Spline:
        """The spline to follow on a new path. `build(points, **options)` adds the widths."""
        points = path.points @ (1, 1j)
        parts = legs.split(points, path.yaws, closed=abs(points[0] - points[-1]) < legs.SHORTEST)

        def part(rows: np.ndarray, **options: Any) -> Spline:
            return build(path.points[rows], **options)

        end_yaw = None if path.yaws is None else path.yaws.item(-1)
        return self._set_out(Itinerary(points, part, parts, end_yaw))

    def follow(self, spline: Spline) -> Spline:
        """The same for a finished spline, which is cut only if it doubles back."""
        points = spline.knots[:, :2] @ (1, 1j)
        parts = legs.split(points, None, spline.closed)
        if spline.reverse:
            parts[0] = parts[0]._replace(backwards=True)

        def part(rows: np.ndarray, **options: Any) -> Spline:
            if len(rows) == len(points) and options["reverse"] == spline.reverse:
                return spline
            _, _, left, right, speeds = spline.knots[rows].T
            options = {"closed": spline.closed, **options}
            speeds = None if spline.speeds is None else speeds
            return Spline(spline.knots[rows, :2], left, right, speeds=speeds, **options)

        stated = spline.end_yaw != spline.headings[-1] + math.pi * spline.reverse
        return self._set_out(Itinerary(points, part, parts, spline.end_yaw if stated else None))

    def review(self, plan: Plan) -> Spline | Halt | None:
        """After each plan: the next spline to follow, a reason to hold, or None to drive on."""
        spline, itinerary, last, self._last = plan.spline, self._itinerary, self._last, plan
        if spline is None or itinerary is None or not plan.vehicle.planar:
            return None
        if last is None or last.epoch != plan.epoch:
            itinerary.start(plan, afresh=True)
            self._arrived = self._detour = None
        elif spline.closed and last.spline is spline:
            laps = (plan.progress - last.progress) / spline.length
            self._laps += math.remainder(laps, 1.0)
        if last is None or plan.start - last.start > STALL:  # it was not driving in between
            self._stall, self._searched = Stall(), plan.start
        if self._detour is not None and plan.progress > self._detour.length:
            self._end_detour(plan, itinerary.spline)
        if (due := self._due(itinerary)) is not spline:
            return due
        self._look(plan, spline, itinerary.spline)
        halt = self._judge(plan, spline, itinerary)
        return halt if (due := self._due(itinerary)) is spline else due

    def _set_out(self, itinerary: Itinerary) -> Spline:
        if self._itinerary is not None:
            itinerary.continue_from(self._itinerary)
        if self._last is not None:
            itinerary.start(self._last)
        spline = itinerary.spline  # may refuse the points
        self._take(itinerary)
        return spline

    def _take(self, itinerary: Itinerary | None) -> None:
        self._itinerary = itinerary
        self._detour: Detour | None = None
        self._obstacle: float | None = None  # m ahead, on the spline in use
        self._looked = -math.inf

    def _due(self, itinerary: Itinerary) -> Spline:
        return itinerary.spline if self._detour is None else self._detour.spline

    def _judge(self, plan: Plan, spline: Spline, itinerary: Itinerary) -> Halt | None:
        vehicle, goal = plan.vehicle, arrival.goal_of(plan.vehicle.settings)
        if spline.reverse and not can_reverse(vehicle):
            return Halt(Reason.BLOCKED, "the path goes on backwards, and the vehicle cannot")
        remaining = math.inf if spline.closed else spline.length - plan.progress
        near = remaining < NEAR * size(vehicle)
        stalled = self._stall.update(plan, spline, self._obstacle is not None)
        if near and not itinerary.is_last:
            if stalled or remaining < (goal.tolerance if goal else 0.05 * size(vehicle)):
                itinerary.advance()
                self._stall, self._detour = Stall(), None
        elif near and self._has_arrived(plan, spline, stalled):
            return Halt(Reason.ARRIVED)
        elif near and stalled and self._obstacle is None and goal is not None:
            if arrival.miss(plan, spline, goal, -1) > arrival.CLOSE or self._stall.idle > PATIENCE:
                distance, turn = arrival.errors(plan, spline)
                off = f"{distance:.2f} m and {turn:.2f} rad away"
                return Halt(Reason.BLOCKED, f"no plan gets closer to the goal, which is {off}")
        elif stalled:
            return Halt(Reason.BLOCKED, explain(plan, spline, self._obstacle))
        return None

    def _has_arrived(self, plan: Plan, spline: Spline, stalled: bool) -> bool:
        """Once there, the vehicle stays: neither noise nor the same goal again makes it fidget."""
        goal, before = arrival.goal_of(plan.vehicle.settings), self._arrived
        if goal is None:
            return stalled and self._obstacle is None
        if before is not None and before.spline is not None:
            moved = math.dist(before.spline.points[-1], spline.points[-1]) / goal.tolerance
            turned = math.remainder(before.spline.end_yaw - spline.end_yaw, math.tau)
            same = max(moved, abs(turned) / goal.yaw_tolerance) < 1.0 - arrival.CLOSE
            if same and arrival.miss(plan, spline, goal) < 4.0:
                return True
        close_enough = stalled and arrival.miss(plan, spline, goal) <= 1.0
        self._arrived = plan if close_enough or arrival.is_settled(plan, spline, goal) else None
        return self._arrived is not None

    def _look(self, plan: Plan, spline: Spline, leg: Spline) -> None:
        """Looks for an obstacle on the spline, and for a detour if the plan does not pass it."""
        grid, vehicle = self.grid, plan.vehicle
        cost = next((c for c in vehicle.settings.costs.values() if isinstance(c, Obstacles)), None)
        if grid is None or cost is None or plan.start - self._looked < LOOK:
            return
        radius = 0.5 * max(min(extent(vehicle.settings.footprint)), 0.1)
        self._looked, self._obstacle = plan.start, first_obstacle(plan, spline, grid, radius)
        if arrival.goal_of(vehicle.settings) is None or plan.start - self._searched < SEARCH:
            return
        passes = self._obstacle is None or gain(plan, spline) > self._obstacle + 2.0 * radius
        if not passes or (self._obstacle is not None and self._stall.idle > STALL):
            self._searched, here = plan.start, complex(plan.points[0])
            progress = self._progress_on(leg, plan)
            radius += 0.5 * cost.margin
            if detour := find_detour(leg, progress, here, grid, radius, size(vehicle)):
                self._detour, self._obstacle = detour, None

    def _progress_on(self, leg: Spline, plan: Plan) -> float:
        if self._detour is None:
            return plan.progress
        here = plan.points[0]
        return leg.project(here.real, here.imag, near=self._detour.left_at)[0]

    def _end_detour(self, plan: Plan, leg: Spline) -> None:
        if leg.closed and self._detour is not None:
            self._laps += (self._progress_on(leg, plan) - self._detour.left_at) / leg.length % 1.0
        self._detour = None
