"""A model of one's own: a truck that backs a trailer into a dock.

mppi sim --config examples/truck.yaml --report truck.png
"""

import math
from typing import Annotated, NamedTuple

from mppi_ros import Actuator, Setting


class State(NamedTuple):
    """Odometry gives the trailer's axle; `joint_states` gives the joint named `hitch`."""

    x: float  # m
    y: float
    yaw: float  # rad, of the trailer
    speed: float  # m/s, of the trailer
    hitch: float  # rad: the truck's heading less the trailer's


class Action(NamedTuple):
    steering: Annotated[float, Actuator(min=-0.6, max=0.6, rate=1.0, sigma=0.15)]  # rad
    speed: Annotated[float, Actuator(min=-1.5, max=3.0, rate=1.0, sigma=0.4)]  # m/s, of the truck


class Truck(NamedTuple):
    """The hitch is over the truck's rear axle (LaValle, Planning Algorithms, section 13.1.2.4)."""

    wheelbase: float = 3.6  # m. A plain float with a default is a live parameter.
    trailer_length: Annotated[float, Setting("m", "Hitch to the trailer's axle", gt=0)] = 7.0

    def step(self, state: State, action: Action, dt: float) -> State:
        truck_turn = action.speed * math.tan(action.steering) / self.wheelbase
        trailer_turn = action.speed * math.sin(state.hitch) / self.trailer_length
        speed = action.speed * math.cos(state.hitch)
        return State(
            x=state.x + speed * math.cos(state.yaw) * dt,
            y=state.y + speed * math.sin(state.yaw) * dt,
            yaw=state.yaw + trailer_turn * dt,
            speed=speed,
            hitch=state.hitch + (truck_turn - trailer_turn) * dt,
        )


class Jackknife(NamedTuple):
    """Keeps the hitch angle where steering can still straighten it."""

    weight: float = 200.0
    comfortable: float = 0.6  # rad
    limit: float = 1.1

    def running(self, state, action, context):
        return self.weight * max(abs(state.hitch) - self.comfortable, 0) ** 2

    def terminal(self, state, context):
        return 0.1 * self.weight * state.hitch**2

    def violated(self, state, action, context):
        return abs(state.hitch) > self.limit
