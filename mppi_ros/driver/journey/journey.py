"""The way along a path: which spline to follow, laps, arrival, and getting nowhere."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mppi_ros.core.grid import Grid
from mppi_ros.core.spline import Spline
from mppi_ros.costs.goal import Goal
from mppi_ros.driver.arming import Halt
from mppi_ros.driver.journey import legs
from mppi_ros.driver.journey.arrival import Arrival, errors
from mppi_ros.driver.journey.itinerary import Itinerary, can_reverse, can_spin
from mppi_ros.driver.journey.lookout import Lookout
from mppi_ros.driver.journey.obstruction import cost_of, explain, size
from mppi_ros.driver.journey.stall import PATIENCE, STALL, Stall
from mppi_ros.driver.messages import Path
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.status import Reason
from mppi_ros.tracks.curves import as_complex

NEAR = 1.5  # vehicle lengths from the end of a leg within which a stall is not a blockage


class Journey:
    """Used by the control thread alone."""

    def __init__(self) -> None:
        self.grid: Grid | None = None  # in the planning frame
        self._itinerary: Itinerary | None = None
        self.reset()

    def reset(self) -> None:
        """Forgets how far the vehicle has come, but not the path."""
        self._laps = 0.0
        self._last: Plan | None = None
        self._mark: tuple[Spline, float] | None = None  # the last progress, and on what
        self._arrival, self._stall = Arrival(), Stall()
        self._lookout: Lookout | None = None

    @property
    def laps(self) -> int:
        """Whole laps of closed splines, from where driving began."""
        return int(max(self._laps, 0.0))

    @property
    def warning(self) -> str:
        """For a vehicle that should move and does not: it is held, or its wheels slip."""
        held = self._stall.is_held
        return f"no progress for {PATIENCE:g} s, although the way is free" if held else ""

    def begin(self, path: Path, build: Callable[..., Spline]) -> Spline:
        """The spline to follow on a new path. `build(points, **options)` adds the widths."""
        points = as_complex(path.points)
        parts = legs.split(points, path.yaws, closed=abs(points[0] - points[-1]) < legs.SHORTEST)

        def part(rows: np.ndarray, **options: Any) -> Spline:
            return build(path.points[rows], **options)

        end_yaw = None if path.yaws is None else path.yaws.item(-1)
        return self._set_out(Itinerary(points, part, parts, end_yaw))

    def follow(self, spline: Spline) -> Spline:
        """The same for a finished spline, which is cut only if it doubles back."""
        points = as_complex(spline.knots[:, :2])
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
            self._arrival, self._lookout, self._mark = Arrival(), None, None
        if last is None or plan.start - last.start > STALL:  # it was not driving in between
            self._stall = Stall()
        lookout, halt = self._lookout_on(itinerary.spline), None
        if lookout.spline is spline:
            self._count_laps(lookout.leg, lookout.progress(plan))
            lookout.update(plan, self.grid, self._stall.idle)
            halt = self._judge(plan, spline, itinerary, lookout.obstacle)
        due = self._lookout_on(itinerary.spline).spline
        return halt if due is spline else due

    def _set_out(self, itinerary: Itinerary) -> Spline:
        if self._itinerary is not None:
            itinerary.continue_from(self._itinerary)
        if self._last is not None:
            itinerary.start(self._last)
        spline = itinerary.spline  # may refuse the points
        self._itinerary, self._lookout = itinerary, None
        return spline

    def _lookout_on(self, leg: Spline) -> Lookout:
        if self._lookout is None or self._lookout.leg is not leg:
            self._lookout = Lookout(leg)
        return self._lookout

    def _count_laps(self, leg: Spline, progress: float) -> None:
        """A new spline may start anywhere, so only steps along the same one count."""
        if leg.closed and self._mark is not None and self._mark[0] is leg:
            self._laps += math.remainder((progress - self._mark[1]) / leg.length, 1.0)
        self._mark = leg, progress

    def _judge(
        self, plan: Plan, spline: Spline, itinerary: Itinerary, obstacle: float | None
    ) -> Halt | None:
        vehicle, goal = plan.vehicle, cost_of(plan.vehicle.settings, Goal)
        if goal and not (itinerary.states_heading or can_spin(vehicle)):
            goal = goal._replace(yaw_tolerance=math.inf)  # in a turn a car's body is not tangent
        if spline.reverse and not can_reverse(vehicle):
            return Halt(Reason.BLOCKED, "the path goes on backwards, and the vehicle cannot")
        remaining = math.inf if spline.closed else spline.length - plan.progress
        stalled = self._stall.update(plan, spline, obstacle is not None)
        near = remaining < NEAR * size(vehicle)
        if (
            near
            and itinerary.is_last
            and goal
            and self._arrival.update(plan, spline, goal, stalled)
        ):
            self._stall = Stall()
            return Halt(Reason.ARRIVED)
        if not near or (stalled and obstacle is not None):
            return Halt(Reason.BLOCKED, explain(plan, spline, obstacle)) if stalled else None
        if not itinerary.is_last:
            if stalled or remaining < (goal.tolerance if goal else 0.05 * size(vehicle)):
                itinerary.advance()
                self._stall = Stall()
            return None
        if not stalled or goal is None:
            return Halt(Reason.ARRIVED) if stalled else None
        if self._stall.idle < PATIENCE:
            return None  # the last centimetres are slow
        distance, turn = errors(plan, spline)
        away = f"{distance:.2f} m and {turn:.2f} rad away"
        return Halt(Reason.BLOCKED, f"no plan gets closer to the goal, which is {away}")
