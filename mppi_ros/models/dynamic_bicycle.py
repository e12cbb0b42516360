"""A car with Pacejka tyres (Rajamani, Vehicle Dynamics and Control, chapters 2 and 13)."""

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


class DynamicBicycle(NamedTuple):
    """Two axles with a friction circle each, driven and braked evenly. It never reverses."""

    mass: Annotated[float, Setting("kg", "Mass", gt=0)] = 190.0
    yaw_inertia: Annotated[float, Setting("kg m^2", "Inertia about the vertical", gt=0)] = 110.0
    front_axle: Annotated[float, Setting("m", "Centre of mass to front axle", gt=0)] = 0.765
    rear_axle: Annotated[float, Setting("m", "Centre of mass to rear axle", gt=0)] = 0.765
    tyre_b: Annotated[float, Setting("1/rad", "Pacejka stiffness B", gt=0, learnt=0.3)] = 12.56
    tyre_c: Annotated[float, Setting("", "Pacejka shape factor C", ge=1, le=2)] = 1.38
    tyre_d: Annotated[float, Setting("", "Pacejka peak D: the friction coefficient", gt=0)] = 1.6
    tyre_e: Annotated[float, Setting("", "Pacejka curvature factor E", le=1)] = -0.58
    grip: Annotated[float, Setting("", "Factor on the tyres' peak force", gt=0)] = 1.0
    drag: Annotated[float, Setting("N s^2/m^2", "Air resistance over speed^2", ge=0)] = 0.7
    rolling_resistance: Annotated[float, Setting("N", "Resistance at any speed", ge=0)] = 180.0
    downforce: Annotated[float, Setting("N s^2/m^2", "Downforce over speed^2", ge=0)] = 1.9
    steering_lag: Annotated[float, Setting("s", "Time constant of the steering", ge=0)] = 0.08

    def step(self, state: ChassisState, action: CarAction, dt: float) -> ChassisState:
        speed, lateral, yaw_rate = state.speed, state.lateral_speed, state.yaw_rate
        ahead = lead(self, self.tyre_b * self.tyre_c * self.tyre_d * GRAVITY, speed, dt)
        steering = follow(state.steering_angle, action.steering, self.steering_lag, ahead)
        cos, sin = math.cos(steering), math.sin(steering)

        peak = self.grip * self.tyre_d * (self.mass * GRAVITY + self.downforce * speed * speed)
        front_peak = peak * (self.rear_axle / (self.front_axle + self.rear_axle))
        rear_peak = peak - front_peak
        # Brakes only take away the speed that there is.
        drive = 0.5 * self.mass * max(action.acceleration, -abs(speed) / dt)
        front_drive, rear_drive = clamp(drive, front_peak), clamp(drive, rear_peak)

        sideways = lateral + self.front_axle * yaw_rate
        rolling, sliding = speed * cos + sideways * sin, sideways * cos - speed * sin
        tyre = pacejka(self, rolling, sliding, front_drive, front_peak, ahead)
        front = Axle(tyre.force * cos, tyre.damping * cos * cos, tyre.limit * cos)
        rear_sliding = lateral - self.rear_axle * yaw_rate
        rear = pacejka(self, speed, rear_sliding, rear_drive, rear_peak, ahead)
        # The steered wheels' drive force pushes sideways too.
        push = front_drive * sin
        front = Axle(front.force + push, front.damping, front.limit + abs(push))
        front_force, rear_force = side_forces(self, front, rear, speed * yaw_rate, ahead)

        resistance = self.drag * speed * speed + self.rolling_resistance
        forward = front_drive * cos - (front_force - push) * sin / cos + rear_drive - resistance
        moment = self.front_axle * front_force - self.rear_axle * rear_force
        gained = dt * moment / self.yaw_inertia
        turn = dt * (yaw_rate + 0.5 * gained)  # of the frame that the velocity is given in
        sideways = dt * (front_force + rear_force) / self.mass - speed * turn
        return moved(
            state,
            max(speed + dt * forward / self.mass + (lateral + 0.5 * sideways) * turn, 0.0),
            lateral + sideways,
            yaw_rate + gained,
            follow(state.steering_angle, action.steering, self.steering_lag, dt),
            dt,
        )


def pacejka(
    car: DynamicBicycle, rolling: float, sliding: float, drive: float, peak: float, dt: float
) -> Axle:
    """The magic formula, from an axle's velocity in its wheels' frame and its drive force (N)."""
    limit = math.sqrt(max(peak * peak - drive * drive, 0.0))
    slide = abs(sliding) + 1e-6
    # Less grip lowers the peak and leaves the slope at zero slip.
    slip = car.tyre_b / car.grip * slide / max(abs(rolling), CREEP)
    used = math.sin(car.tyre_c * math.atan(slip - car.tyre_e * (slip - math.atan(slip))))
    secant = limit * used / slide
    # The curve's slope, but enough that friction cannot throw the axle back within one step.
    damping = max(secant * (1.0 - used * used), secant - 0.25 * car.mass / dt)
    return Axle(-secant * sliding, damping, limit)
