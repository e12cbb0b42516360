"""A car whose tyres do not slip (Rajamani, Vehicle Dynamics and Control, section 2.2)."""

import math
from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.models.car import CarAction


class State(NamedTuple):
    """Pose of the centre of mass (m, rad), and its forward speed (m/s) and yaw rate (rad/s)."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    speed: float = 0.0
    yaw_rate: float = 0.0


class KinematicBicycle(NamedTuple):
    """Good for as long as the tyres are far from their limit."""

    wheelbase: Annotated[float, Setting("m", "Distance between the axles", gt=0)] = 1.53
    rear_length: Annotated[float, Setting("m", "Centre of mass to rear axle", ge=0)] = 0.765
    reverse_speed: Annotated[
        float, Setting("m/s", "Top speed backwards; at 0 braking ends in a standstill", ge=0)
    ] = 0.0

    def step(self, state: State, action: CarAction, dt: float) -> State:
        """One midpoint step."""
        speed = max(state.speed + action.acceleration * dt, -self.reverse_speed)
        distance = 0.5 * (state.speed + speed) * dt
        curvature = math.tan(action.steering) / self.wheelbase  # of the rear axle's path
        turn = curvature * distance
        sideways = turn * self.rear_length
        cos, sin = math.cos(state.yaw + 0.5 * turn), math.sin(state.yaw + 0.5 * turn)
        return State(
            x=state.x + (distance * cos - sideways * sin),
            y=state.y + (distance * sin + sideways * cos),
            yaw=state.yaw + turn,
            speed=speed,
            yaw_rate=curvature * speed,
        )
