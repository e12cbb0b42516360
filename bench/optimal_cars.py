"""The cars' equations of motion as smooth CasADi expressions, with the product's parameters.

The product's `step` is a discrete map full of clamps, on which IPOPT stalls. These are the same
equations in continuous time; test/tracks/test_optimal.py holds the two together.
"""

from typing import Any, NamedTuple

import casadi as ca

from mppi_ros.models.chassis import CREEP, GRAVITY
from mppi_ros.models.dynamic_bicycle import DynamicBicycle
from mppi_ros.models.single_track import SingleTrack

KNEE = 16  # sharpness of the smooth stand-in for a tyre's hard saturation


class Motion(NamedTuple):
    """What a car does at one instant."""

    rates: Any  # of speed, lateral speed and yaw rate
    acceleration: Any  # the action that gives it, m/s^2
    spare_power: Any  # must not be negative


def motion(car: Any, velocity: Any, steering: Any, split: Any) -> Motion:
    """`velocity` is speed, lateral speed and yaw rate. `split` (rad) shares the friction circle:
    its sine drives and its cosine corners, which avoids a square root of zero under full braking.
    """
    equations = {DynamicBicycle: _dynamic_bicycle, SingleTrack: _single_track}[type(car)]
    return equations(car, velocity[0], velocity[1], velocity[2], steering, split)


def _dynamic_bicycle(
    car: DynamicBicycle, speed: Any, lateral: Any, yaw_rate: Any, steering: Any, split: Any
) -> Motion:
    if car.front_axle != car.rear_axle:
        raise NotImplementedError("one `split` serves both axles only if their loads are equal")
    peak = car.grip * car.tyre_d * (car.mass * GRAVITY + car.downforce * speed**2) / 2
    drive, cos, sin = peak * ca.sin(split), ca.cos(steering), ca.sin(steering)

    def tyre(rolling: Any, sliding: Any) -> Any:
        slip = car.tyre_b / car.grip * sliding / ca.hypot(rolling, CREEP)
        shape = ca.sin(car.tyre_c * ca.atan(slip - car.tyre_e * (slip - ca.atan(slip))))
        return -peak * ca.cos(split) * shape

    sideways = lateral + car.front_axle * yaw_rate
    steered = tyre(speed * cos + sideways * sin, sideways * cos - speed * sin)
    front, rear = steered * cos + drive * sin, tyre(speed, lateral - car.rear_axle * yaw_rate)
    forward = drive * (1 + cos) - steered * sin - car.drag * speed**2 - car.rolling_resistance
    rates = ca.vertcat(
        forward / car.mass + lateral * yaw_rate,
        (front + rear) / car.mass - speed * yaw_rate,
        (car.front_axle * front - car.rear_axle * rear) / car.yaw_inertia,
    )
    return Motion(rates, 2 * drive / car.mass, 1.0)


def _single_track(
    car: SingleTrack, speed: Any, lateral: Any, yaw_rate: Any, steering: Any, split: Any
) -> Motion:
    ground, slip = ca.hypot(speed, lateral), ca.atan(lateral / speed)
    peak = car.grip * car.lateral_limit
    drive, share = peak * ca.sin(split), peak * ca.cos(split) / GRAVITY

    def tyre(load: Any, stiffness: float, angle: Any) -> Any:
        wanted = -car.friction * stiffness * angle / share
        mass = car.mass / (car.front_axle + car.rear_axle)
        return mass * load * share * wanted / (1 + wanted**KNEE) ** (1 / KNEE)

    front = tyre(
        GRAVITY * car.rear_axle - drive * car.height,
        car.front_stiffness,
        slip - steering + car.front_axle * yaw_rate / ground,
    )
    rear = tyre(
        GRAVITY * car.front_axle + drive * car.height,
        car.rear_stiffness,
        slip - car.rear_axle * yaw_rate / ground,
    )
    slipping = (front + rear) / (car.mass * ground) - yaw_rate
    rates = ca.vertcat(
        drive * ca.cos(slip) - lateral * slipping,
        drive * ca.sin(slip) + speed * slipping,
        (car.front_axle * front - car.rear_axle * rear) / car.yaw_inertia,
    )
    return Motion(rates, drive, 1 - drive * ground / car.power)
