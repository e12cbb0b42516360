"""A robot that takes a forward speed and a yaw rate, and can turn on the spot."""

import math
from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Actuator, Setting


class State(NamedTuple):
    """Pose of the middle of the driven axle (m, rad), forward speed (m/s) and yaw rate (rad/s)."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    speed: float = 0.0
    yaw_rate: float = 0.0


class Action(NamedTuple):
    """The commanded velocities. Their rates are the acceleration limits."""

    speed: Annotated[float, Actuator(min=-0.5, max=1.0, rate=1.5, sigma=0.4)]
    yaw_rate: Annotated[float, Actuator(min=-1.9, max=1.9, rate=4.0, sigma=0.8)]


class DifferentialDrive(NamedTuple):
    """A unicycle whose velocities follow their commands with a first-order lag."""

    lag: Annotated[float, Setting("s", "Time constant of the wheels' speed loops", ge=0)] = 0.08

    def step(self, state: State, action: Action, dt: float) -> State:
        """One midpoint step."""
        speed, distance = lagged(state.speed, action.speed, self.lag, dt)
        yaw_rate, turn = lagged(state.yaw_rate, action.yaw_rate, self.lag, dt)
        course = state.yaw + 0.5 * turn
        return State(
            x=state.x + distance * math.cos(course),
            y=state.y + distance * math.sin(course),
            yaw=state.yaw + turn,
            speed=speed,
            yaw_rate=yaw_rate,
        )


def lagged(velocity: float, command: float, lag: float, dt: float) -> tuple[float, float]:
    """The velocity after `dt`, and the way covered. The trapezoidal rule spares an exponential."""
    change = (command - velocity) * min(dt / (lag + 0.5 * dt), 1.0)
    return velocity + change, command * dt - lag * change
