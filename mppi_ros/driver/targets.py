"""An action as a command of `command.type`, and back."""

import math

from mppi_ros.driver.messages import Command
from mppi_ros.driver.vehicle import Vehicle


def encode(vehicle: Vehicle, stamp: float, action: list[float], speed: float) -> Command:
    """`action` as `command.type`. `speed` is sent if no action is the speed itself."""
    output, roles = vehicle.settings.command, vehicle.roles
    steered = roles.get("steering")
    angle = 0.0 if steered is None else action[steered]
    steering = output.steering_gain * angle + output.steering_offset
    if output.type == "array":
        return Command(stamp, tuple(steering if i == steered else a for i, a in enumerate(action)))
    if output.type == "ackermann_acceleration":
        return Command(stamp, tuple(action), steering, 0.0, action[roles["acceleration"]])
    twist = {"speed": speed} | {role: action[index] for role, index in vehicle.velocities.items()}
    if output.type == "ackermann":
        return Command(stamp, tuple(action), steering, twist["speed"])
    if "yaw_rate" not in twist:
        twist["yaw_rate"] = twist["speed"] * math.tan(steering) / vehicle.wheelbase
    return Command(stamp, tuple(action), **twist)


def has_speed_loop(vehicle: Vehicle) -> bool:
    """Whether the model's acceleration comes from the vehicle's answer to a speed command."""
    return vehicle.looped is not None


def targets(vehicle: Vehicle, command: Command) -> list[float]:
    """What `command` asks of each action; nan where a message of `command.type` does not say.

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
