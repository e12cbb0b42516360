"""The car of the F1TENTH benchmark (Evans et al., arXiv 2402.18558), written on its own.

CommonRoad's single-track equations in Euler steps of 10 ms, with tyres that never saturate and a
steering servo that is either at full speed or at rest.
"""

import math

from mppi_ros.models.car import CarAction
from mppi_ros.models.chassis import GRAVITY, ChassisState
from mppi_ros.models.single_track import SingleTrack

CAR = SingleTrack()  # for its dimensions and stiffnesses only
STEERING_RATE = 3.2  # rad/s
KINEMATIC_BELOW = 0.5  # m/s
LAP = 0.995  # of the track: where a lap ends


class ProtocolCar:
    """A `Body` of the simulator."""

    timestep = 0.01

    def place(self, **values: float) -> None:
        self.state = ChassisState(**values)

    def step(self, action: CarAction) -> None:
        x, y, yaw, forward, lateral, yaw_rate, steering = self.state
        speed, slip, dt = math.hypot(forward, lateral), math.atan2(lateral, forward), self.timestep
        drive = min(action.acceleration, CAR.power / max(speed, 1e-6))
        x += dt * speed * math.cos(yaw + slip)
        y += dt * speed * math.sin(yaw + slip)
        yaw += dt * yaw_rate
        if speed < KINEMATIC_BELOW:
            slip, yaw_rate = 0.0, speed * math.tan(steering) / (CAR.front_axle + CAR.rear_axle)
        else:
            slipping, turning = _rates(speed, slip, yaw_rate, steering, drive)
            slip, yaw_rate = slip + dt * slipping, yaw_rate + dt * turning
        if abs(action.steering - steering) > 1e-4:
            steering += math.copysign(dt * STEERING_RATE, action.steering - steering)
        speed = max(speed + dt * drive, 0.0)
        velocity = speed * math.cos(slip), speed * math.sin(slip)
        self.state = ChassisState(x, y, yaw, *velocity, yaw_rate, steering)


def _rates(
    speed: float, slip: float, yaw_rate: float, steering: float, drive: float
) -> tuple[float, float]:
    """Of side slip and of yaw rate."""
    a, b = CAR.front_axle, CAR.rear_axle
    front = CAR.front_stiffness * (GRAVITY * b - drive * CAR.height)
    rear = CAR.rear_stiffness * (GRAVITY * a + drive * CAR.height)
    front *= CAR.friction / (a + b) * (steering - slip - a * yaw_rate / speed)
    rear *= CAR.friction / (a + b) * (b * yaw_rate / speed - slip)
    return (front + rear) / speed - yaw_rate, CAR.mass / CAR.yaw_inertia * (a * front - b * rear)
