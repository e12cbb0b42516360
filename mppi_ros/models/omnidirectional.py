"""A robot that can also move sideways: on mecanum, omni or swerve wheels."""

import math
from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Actuator, Setting
from mppi_ros.models.differential_drive import lagged


class State(NamedTuple):
    """Pose (m, rad), and velocities in the body frame (m/s, rad/s)."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    speed: float = 0.0
    lateral_speed: float = 0.0
    yaw_rate: float = 0.0


class Action(NamedTuple):
    """The commanded velocities. Their rates are the acceleration limits."""

    speed: Annotated[float, Actuator(min=-0.5, max=1.0, rate=1.5, sigma=0.4)]
    lateral_speed: Annotated[float, Actuator(min=-0.5, max=0.5, rate=1.5, sigma=0.2)]
    yaw_rate: Annotated[float, Actuator(min=-1.9, max=1.9, rate=4.0, sigma=0.8)]


class Omnidirectional(NamedTuple):
    """Each velocity follows its command with a first-order lag."""

    lag: Annotated[float, Setting("s", "Time constant of the wheels' speed loops", ge=0)] = 0.08

    def step(self, state: State, action: Action, dt: float) -> State:
        """One midpoint step."""
        speed, forward = lagged(state.speed, action.speed, self.lag, dt)
        lateral_speed, left = lagged(state.lateral_speed, action.lateral_speed, self.lag, dt)
        yaw_rate, turn = lagged(state.yaw_rate, action.yaw_rate, self.lag, dt)
        cos, sin = math.cos(state.yaw + 0.5 * turn), math.sin(state.yaw + 0.5 * turn)
        return State(
            x=state.x + (forward * cos - left * sin),
            y=state.y + (forward * sin + left * cos),
            yaw=state.yaw + turn,
            speed=speed,
            lateral_speed=lateral_speed,
            yaw_rate=yaw_rate,
        )
