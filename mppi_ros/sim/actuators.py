"""A simulated vehicle's side of `control_action`: delays, the speed loop, ranges and rates."""

import math
from collections import deque
from typing import Any

from mppi_ros.core.declarations import signature
from mppi_ros.driver.messages import Command
from mppi_ros.settings.schema import Settings

TWIST = ("speed", "lateral_speed", "yaw_rate")


class Actuators:
    """Turns commands into the action that acts on the body. The last command holds for ever."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._type = signature(settings.model).action
        names = self._type._fields
        self._limits = [settings.actions[name] for name in names]
        self._delays = [settings.delay[name] + settings.plant.extra_delay for name in names]
        commands_speed = settings.command.type not in ("array", "ackermann_acceleration")
        self._has_loop = [commands_speed and name == "acceleration" for name in names]
        self._queues: list[deque[tuple[float, float]]] = [deque() for _ in names]  # (due, target)
        self._targets = [
            min(max(self._type._field_defaults.get(name, 0.0), limits.min), limits.max)
            for name, limits in zip(names, self._limits, strict=True)
        ]
        self.action = self._type(*self._targets)

    def send(self, command: Command, time: float) -> None:
        """Takes a command that arrives at `time`."""
        for index, name in enumerate(self._type._fields):
            target = self._target(command, index, name)
            if target is not None and math.isfinite(target):
                self._queues[index].append((time + self._delays[index], target))

    def advance(self, time: float, dt: float, speed: float) -> Any:
        """The action for the step that starts at `time`, when the vehicle moves at `speed`."""
        values = []
        for index, (queue, limits) in enumerate(zip(self._queues, self._limits, strict=True)):
            while queue and queue[0][0] < time + 0.5 * dt:
                self._targets[index] = queue.popleft()[1]
            target, last = self._targets[index], self.action[index]
            if self._has_loop[index]:
                target = self._speed_loop(target, speed)
            target = min(max(target, limits.min), limits.max)
            values.append(min(max(target, last - limits.rate * dt), last + limits.rate * dt))
        self.action = self._type(*values)
        return self.action

    def _speed_loop(self, target: float, speed: float) -> float:
        plant = self._settings.plant
        slowing = (target - speed) * speed < 0.0
        return (target - speed) * (plant.brake_gain if slowing else plant.speed_gain)

    def _target(self, command: Command, index: int, name: str) -> float | None:
        """What the message of `command.type` asks of one action; None if it does not say."""
        output = self._settings.command
        if output.type == "array":
            return command.action[index] if index < len(command.action) else None
        if name == "acceleration":
            return command.speed if self._has_loop[index] else command.acceleration
        if name == "steering" and output.type.startswith("ackermann"):
            return (command.steering_angle - output.steering_offset) / output.steering_gain
        if name == "steering":  # a Twist gives the curvature, except at rest
            turn = command.yaw_rate * wheelbase(self._settings.model)
            return math.atan(turn / command.speed) if abs(command.speed) > 1e-6 else None
        return getattr(command, name) if name in TWIST else None


def wheelbase(model: Any) -> float:
    """The distance between a car's axles (m)."""
    return model.wheelbase if hasattr(model, "wheelbase") else model.front_axle + model.rear_axle
