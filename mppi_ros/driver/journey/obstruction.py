"""What stands in a vehicle's way, as far as the spline and the map tell."""

import math
from typing import TypeVar

import numpy as np

from mppi_ros.core.grid import Grid
from mppi_ros.core.outline import extent
from mppi_ros.core.spline import Spline
from mppi_ros.driver.journey.detour import sampled, stretch
from mppi_ros.driver.plan import Plan
from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.settings.schema import Settings

Cost = TypeVar("Cost")


def size(vehicle: Vehicle) -> float:
    """The vehicle's length (m), as a yardstick for near and far."""
    return max(extent(vehicle.settings.footprint)[0], 0.1)


def cost_of(settings: Settings, kind: type[Cost]) -> Cost | None:
    """The cost of that class, if there is one."""
    return next((cost for cost in settings.costs.values() if isinstance(cost, kind)), None)


def first_obstacle(
    spline: Spline, progress: float, reach: float, grid: Grid, radius: float
) -> float | None:
    """Metres to where a disc that follows the spline first touches the map, if within `reach`."""
    along = stretch(spline, progress, progress + reach, max(0.2 * radius, reach / 200))
    touching = np.flatnonzero(grid.distances(sampled(spline, along)[0]) < radius)
    return max(along.item(touching[0]) - progress, 0.0) if len(touching) else None


def explain(plan: Plan, spline: Spline, obstacle: float | None) -> str:
    """Why the vehicle may have come to a stand."""
    vehicle = plan.vehicle
    ahead = np.arange(plan.progress, plan.progress + 3.0 * size(vehicle), spline.spacing)
    rows = (ahead / spline.spacing).astype(int)
    rows = rows % len(spline.points) if spline.closed else rows.clip(0, len(spline.points) - 1)
    room, width = (spline.left + spline.right)[rows].min(), extent(vehicle.settings.footprint)[1]
    if obstacle is not None:
        return (
            f"an obstacle, unknown space or the map's edge is on the path {obstacle:.1f} m ahead, "
            f"and any gap is too narrow for a width of {width:.2f} m or out of reach"
        )
    if room < 1.1 * width:
        return f"the gap ahead is too narrow: {room:.2f} m for a width of {width:.2f} m"
    if "steering" in vehicle.roles:
        bend = np.abs(spline.curvature[rows]).max()
        least = abs(vehicle.wheelbase / math.tan(vehicle.actuators[vehicle.roles["steering"]].max))
        if bend * least > 0.8:
            radius = f"a radius of {1 / bend:.2f} m, and the vehicle's least is {least:.2f} m"
            return f"the turn ahead is too tight: it has {radius}"
    return "no plan makes progress"
