"""The model and cost of the goal problem, from the MPPI-Generic paper (arXiv 2409.07563)."""

import math
from typing import Annotated, NamedTuple

from mppi_ros import Actuator


class Pose(NamedTuple):
    x: float = 1.0
    y: float = 1.0
    yaw: float = 0.0


class WheelSpeeds(NamedTuple):
    left: Annotated[float, Actuator(min=-0.35, max=0.5, sigma=0.2)]
    right: Annotated[float, Actuator(min=-0.35, max=0.5, sigma=0.2)]


class Wheels(NamedTuple):
    radius: float = 1.0
    axle: float = 1.0

    def step(self, state: Pose, action: WheelSpeeds, dt: float) -> Pose:
        distance = self.radius / 2 * (action.left + action.right) * dt
        turn = self.radius / self.axle * (action.right - action.left) * dt
        return Pose(
            state.x + distance * math.cos(state.yaw),
            state.y + distance * math.sin(state.yaw),
            state.yaw + turn,
        )


class Goal(NamedTuple):
    x: float = 10.0
    y: float = 10.0
    yaw: float = 0.0
    distance_weight: float = 5.0
    heading_weight: float = 5.0
    obstacle_weight: float = 20.0

    def running(self, state, action, context):
        distance = math.hypot(state.x - self.x, state.y - self.y)
        heading_error = math.remainder(state.yaw - self.yaw, 2 * math.pi)
        return (
            self.distance_weight * distance
            + self.heading_weight * abs(heading_error)
            + self.obstacle_weight * context.occupancy(state.x, state.y)
        )
