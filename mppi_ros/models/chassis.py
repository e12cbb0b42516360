"""The rigid body on two axles that the cars with tyres share.

Tyres are stiff: side slip dies away in a few milliseconds at walking pace, so an explicit step of
50 ms would blow up. One linearly implicit step (Hairer and Wanner, Solving Ordinary Differential
Equations II, IV.7) is stable at any speed and exact in a steady turn, without substeps. It takes
the forces at the step's middle where the tyres are slow enough, and nearer its end where not.
"""

import math
from typing import Any, NamedTuple

GRAVITY = 9.81  # m/s^2
CREEP = 0.1  # m/s: the least speed that slip is divided by
SETTLING = 0.3  # fits `lead` to the mean of an exponential decay, to within 6% of the step


class ChassisState(NamedTuple):
    """Pose of the centre of mass in the world, velocity in the body frame, the wheels' angle."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    speed: float = 0.0
    lateral_speed: float = 0.0
    yaw_rate: float = 0.0
    steering_angle: float = 0.0


class Axle(NamedTuple):
    """The side force of an axle, linearised at the start of a step."""

    force: float  # N, to the left
    damping: float  # N s/m: how the force falls as the axle gains speed to the left
    limit: float  # N


def clamp(value: float, limit: float) -> float:
    """`value` held within +-`limit`."""
    return min(max(value, -limit), limit)


def follow(value: float, target: float, lag: float, dt: float) -> float:
    """A first-order lag, solved exactly."""
    return target + (value - target) * math.exp(-dt / max(lag, 1e-6))


def lead(car: Any, stiffness: float, speed: float, dt: float) -> float:
    """The time into a step (s) at which the tyres' forces are at their mean over it.

    `stiffness` is the sideways acceleration per radian of slip (m/s^2). Forces from the step's end
    would let a fast car change direction sooner than it can, by 0.3 m in half a second.
    """
    yawing = max(car.mass * car.front_axle * car.rear_axle / car.yaw_inertia, 1.0)
    settling = SETTLING * yawing * stiffness * dt  # m/s: below it the slip settles within the step
    return dt - 0.5 * dt * speed * speed / (speed * speed + settling * settling)


def side_forces(
    car: Any, front: Axle, rear: Axle, turning: float, dt: float
) -> tuple[float, float]:
    """Front and rear force (N) after `dt`; `turning` is speed x yaw rate (m/s^2).

    Each force changes the sideways speed of both axles, which changes both forces: a 2 x 2 system.
    """
    # Sideways acceleration of an axle per newton at itself, and at the other axle.
    at_front = 1.0 / car.mass + car.front_axle * car.front_axle / car.yaw_inertia
    at_rear = 1.0 / car.mass + car.rear_axle * car.rear_axle / car.yaw_inertia
    across = 1.0 / car.mass - car.front_axle * car.rear_axle / car.yaw_inertia

    front_gain = 1.0 / (1.0 + front.damping * dt * at_front)
    rear_gain = 1.0 / (1.0 + rear.damping * dt * at_rear)
    front_alone = (front.force + front.damping * dt * turning) * front_gain
    rear_alone = (rear.force + rear.damping * dt * turning) * rear_gain
    front_share = front.damping * dt * across * front_gain
    rear_share = rear.damping * dt * across * rear_gain

    unlimited = (rear_alone - rear_share * front_alone) / (1.0 - rear_share * front_share)
    front_force = clamp(front_alone - front_share * clamp(unlimited, rear.limit), front.limit)
    return front_force, clamp(rear_alone - rear_share * front_force, rear.limit)


def moved(
    state: ChassisState, speed: float, lateral: float, yaw_rate: float, steering: float, dt: float
) -> ChassisState:
    """The state with these new velocities, its pose advanced by the midpoint rule."""
    turn = 0.5 * dt * (state.yaw_rate + yaw_rate)
    forward = 0.5 * dt * (state.speed + speed)
    left = 0.5 * dt * (state.lateral_speed + lateral)
    cos, sin = math.cos(state.yaw + 0.5 * turn), math.sin(state.yaw + 0.5 * turn)
    x = state.x + forward * cos - left * sin
    y = state.y + forward * sin + left * cos
    return ChassisState(x, y, state.yaw + turn, speed, lateral, yaw_rate, steering)
