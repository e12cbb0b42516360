"""The single-track model of small racing cars, as in CommonRoad and f1tenth_gym."""

import math
from typing import Annotated, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.models.car import CarAction
from mppi_ros.models.chassis import (
    CREEP,
    GRAVITY,
    Axle,
    ChassisState,
    clamp,
    follow,
    lead,
    moved,
    side_forces,
)

BROADSIDE = 1.5  # rad of side slip: the car has spun, and its tyres only slow it
BRIEF = 0.05  # s: the longest step that takes its forces at the `lead`


class SingleTrack(NamedTuple):
    """Linear tyres with load transfer, which saturate at a friction circle. It never reverses."""

    mass: Annotated[float, Setting("kg", "Mass", gt=0)] = 3.74
    yaw_inertia: Annotated[float, Setting("kg m^2", "Inertia about the vertical", gt=0)] = 0.04712
    front_axle: Annotated[float, Setting("m", "Centre of mass to front axle", gt=0)] = 0.15875
    rear_axle: Annotated[float, Setting("m", "Centre of mass to rear axle", gt=0)] = 0.17145
    height: Annotated[float, Setting("m", "Height of the centre of mass", ge=0)] = 0.074
    friction: Annotated[float, Setting("", "Factor on both cornering stiffnesses", gt=0)] = 1.0489
    front_stiffness: Annotated[float, Setting("1/rad", "Side force per load", gt=0)] = 4.718
    rear_stiffness: Annotated[float, Setting("1/rad", "Side force per load", gt=0)] = 5.4562
    lateral_limit: Annotated[
        float, Setting("m/s^2", "Acceleration at which the tyres saturate", gt=0, le=1000)
    ] = 10.29
    grip: Annotated[float, Setting("", "Factor on the tyres' peak force", gt=0)] = 1.0
    power: Annotated[float, Setting("W/kg", "Most acceleration times speed", gt=0)] = 69.6
    steering_lag: Annotated[float, Setting("s", "Time constant of the steering", ge=0)] = 0.0

    def linear_slip(self) -> float:
        """The slip angle (rad) up to which no tyre saturates, without drive."""
        stiffness = self.friction * max(self.front_stiffness, self.rear_stiffness)
        return self.grip * self.lateral_limit / (GRAVITY * stiffness)

    def step(self, state: ChassisState, action: CarAction, dt: float) -> ChassisState:
        # The model's own variables: speed over the ground, and side slip at the centre of mass.
        speed = math.sqrt(state.speed * state.speed + state.lateral_speed * state.lateral_speed)
        slip = math.atan(state.lateral_speed / max(abs(state.speed), 1e-3))
        divisor = max(speed, CREEP)
        stiffness = self.friction * max(self.front_stiffness, self.rear_stiffness) * GRAVITY
        # An understeering car swings, and in long steps only the forces at their end damp that.
        brief = min(max(2.0 - dt / BRIEF, 0.0), 1.0)
        ahead = dt + brief * (lead(self, stiffness, speed, dt) - dt)
        steering = follow(state.steering_angle, action.steering, self.steering_lag, ahead)

        peak = self.grip * self.lateral_limit
        drive = clamp(min(max(action.acceleration, -speed / dt), self.power / divisor), peak)
        share = math.sqrt(max(peak * peak - drive * drive, 0.0)) / GRAVITY  # side force per load

        per_length = self.mass / (self.front_axle + self.rear_axle)
        front_load = per_length * max(GRAVITY * self.rear_axle - drive * self.height, 0.0)
        rear_load = per_length * max(GRAVITY * self.front_axle + drive * self.height, 0.0)
        front_damping = self.friction * self.front_stiffness * front_load / divisor
        rear_damping = self.friction * self.rear_stiffness * rear_load / divisor
        front_sliding = speed * (slip - steering) + self.front_axle * state.yaw_rate
        rear_sliding = speed * slip - self.rear_axle * state.yaw_rate
        front = Axle(-front_damping * front_sliding, front_damping, share * front_load)
        rear = Axle(-rear_damping * rear_sliding, rear_damping, share * rear_load)
        front_force, rear_force = side_forces(self, front, rear, speed * state.yaw_rate, ahead)

        moment = self.front_axle * front_force - self.rear_axle * rear_force
        yaw_rate = state.yaw_rate + dt * moment / self.yaw_inertia
        turning = speed * (state.yaw_rate + 0.5 * brief * (yaw_rate - state.yaw_rate))
        sideways = (front_force + rear_force) / self.mass - turning
        slip = clamp(slip + dt * sideways / divisor, BROADSIDE)
        speed = max(speed + dt * (drive if abs(slip) < BROADSIDE else -peak), 0.0)
        steering = follow(state.steering_angle, action.steering, self.steering_lag, dt)
        return moved(state, speed * math.cos(slip), speed * math.sin(slip), yaw_rate, steering, dt)
