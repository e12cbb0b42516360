"""What a command asks of each of the model's actions: the inverse of `outlet.encode`."""

import math

from mppi_ros.driver.messages import Command
from mppi_ros.driver.vehicle import Vehicle


def has_speed_loop(vehicle: Vehicle) -> bool:
    """Whether the model's acceleration comes from the vehicle's answer to a speed command."""
    direct = vehicle.settings.command.type in ("array", "ackermann_acceleration")
    return "acceleration" in vehicle.roles and not direct


def targets(vehicle: Vehicle, command: Command) -> list[float]:
    """One value for each action; nan where a message of `command.type` does not say.

    Steering is the sent angle, with its gain and offset. Behind a speed loop, the acceleration's
    value is the commanded speed.
    """
    kind, count = vehicle.settings.command.type, len(vehicle.actuators)
    if kind == "array":
        return [*command.action, *[math.nan] * count][:count]
    said = {
        "steering": command.steering_angle,
        "speed": command.speed,
        "acceleration": command.speed if has_speed_loop(vehicle) else command.acceleration,
    }
    if kind.startswith("twist"):  # which gives the curvature, except at rest
        curvature = command.yaw_rate / command.speed if abs(command.speed) > 1e-6 else math.nan
        said["steering"] = math.atan(curvature * vehicle.wheelbase)
        said |= {"lateral_speed": command.lateral_speed, "yaw_rate": command.yaw_rate}
    by_index = {index: said.get(role, math.nan) for role, index in vehicle.roles.items()}
    return [by_index.get(index, math.nan) for index in range(count)]
