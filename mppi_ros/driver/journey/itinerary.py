"""Which leg of a path is due, and in which gear."""

import math
from collections.abc import Callable

import numpy as np

from mppi_ros.core.spline import Spline
from mppi_ros.driver.journey import legs
from mppi_ros.driver.journey.obstruction import size
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.vehicle import Vehicle

SAME_CUSP = 0.2  # m by which a path that is sent again may have moved

Build = Callable[..., Spline]  # of some rows of the points, with the options of `Spline`


class Itinerary:
    """`points` are complex. `end_yaw` is the final heading, if the path states one."""

    def __init__(
        self,
        points: np.ndarray,
        build: Build,
        parts: list[legs.Leg],
        end_yaw: float | None,
    ) -> None:
        self._points, self._build, self._legs, self._end_yaw = points, build, parts, end_yaw
        self._index = 0
        self._gears = [bool(leg.backwards) for leg in parts]  # True is reverse
        self._built: tuple[int, bool, Spline] | None = None
        self._under_way = False

    @property
    def is_last(self) -> bool:
        """Whether the path ends with this leg."""
        return self._index == len(self._legs) - 1

    @property
    def states_heading(self) -> bool:
        """Whether the path says how to face at its end."""
        return self._end_yaw is not None

    @property
    def spline(self) -> Spline:
        """Of the leg that is due."""
        leg = self._index, self._gears[self._index]
        if self._built is None or self._built[:2] != leg:
            options = {"reverse": leg[1], "end_yaw": self._end_yaw if self.is_last else None}
            if len(self._legs) > 1:
                options["closed"] = False
            self._built = *leg, self._build(self._legs[self._index].rows, **options)
        return self._built[2]

    def advance(self) -> None:
        """Goes on to the next leg."""
        self._index, self._under_way = self._index + 1, True

    def continue_from(self, other: "Itinerary") -> None:
        """A path with the same cusps as the last does not send the vehicle back to the first."""
        if other._under_way and len(other._legs) == len(self._legs):
            moved = np.abs(self._ends() - other._ends()).max()
            if moved < SAME_CUSP:
                self._index, self._gears, self._under_way = other._index, other._gears, True

    def start(self, plan: Plan, afresh: bool = False) -> None:
        """Picks the first leg that passes near the vehicle, and gears that the vehicle has."""
        if self._under_way and not afresh:
            return
        vehicle, self._under_way = plan.vehicle, False
        if len(self._legs) > 1:
            gaps = np.array([self._nearest(leg, plan.points[0])[0] for leg in self._legs])
            self._index = int(np.argmax(gaps <= gaps.min() + size(vehicle)))
        backs, spins = can_reverse(vehicle), can_spin(vehicle)
        for index, leg in enumerate(self._legs):
            if leg.backwards is not None:
                gear = leg.backwards
            elif index == self._index and backs and not spins:
                yaw = vehicle.value(plan.states[0], "yaw")
                gear = math.cos(self._nearest(leg, plan.points[0])[1] - yaw) < -0.5
            elif index:
                gear = (leg.after_cusp or not spins) and not self._gears[index - 1]
            else:
                gear = False
            self._gears[index] = gear and (backs or (index > 0 and not spins))

    def _ends(self) -> np.ndarray:
        return self._points[[leg.rows[-1] for leg in self._legs]]

    def _nearest(self, leg: legs.Leg, point: complex) -> tuple[float, float]:
        """The distance to a leg, and its heading there."""
        line = self._points[leg.rows]
        steps = np.diff(line)
        seen, steps = (point - line[:-1])[steps != 0.0], steps[steps != 0.0]
        gaps = np.abs(seen - (seen / steps).real.clip(0.0, 1.0) * steps)
        return float(gaps.min()), float(np.angle(steps[gaps.argmin()]))


def can_reverse(vehicle: Vehicle) -> bool:
    """Whether the model and the limits of its actions allow backing."""
    speed = vehicle.roles.get("speed")
    return vehicle.reverses and (speed is None or vehicle.actuators[speed].min < 0.0)


def can_spin(vehicle: Vehicle) -> bool:
    """Whether it can turn on the spot, as all can that have no steering."""
    return "steering" not in vehicle.roles
