"""A simulated vehicle's side of `control_action`: delays, the speed loop, ranges and rates."""

import math
from collections import deque
from typing import Any

from mppi_ros.driver.messages import Command
from mppi_ros.driver.targets import has_speed_loop, targets
from mppi_ros.driver.vehicle import Vehicle


class Actuators:
    """Turns commands into the action that acts on the body. The last command holds for ever."""

    def __init__(self, vehicle: Vehicle) -> None:
        self._vehicle = vehicle
        self._delays = (vehicle.delays + vehicle.settings.plant.extra_delay).tolist()
        self._looped = vehicle.roles["acceleration"] if has_speed_loop(vehicle) else None
        names, defaults = vehicle.action_type._fields, vehicle.action_type._field_defaults
        self._queues: list[deque[tuple[float, float]]] = [deque() for _ in names]  # (due, target)
        self._targets = vehicle.in_range([defaults.get(name, 0.0) for name in names])
        self.action = vehicle.action_type(*self._targets)

    def send(self, command: Command, time: float) -> None:
        """Takes a command that arrives at `time`."""
        output = self._vehicle.settings.command
        for index, target in enumerate(targets(self._vehicle, command)):
            if index == self._vehicle.roles.get("steering"):
                target = (target - output.steering_offset) / output.steering_gain
            if math.isfinite(target):
                self._queues[index].append((time + self._delays[index], target))

    def advance(self, time: float, dt: float, speed: float) -> Any:
        """The action for the step that starts at `time`, when the vehicle moves at `speed`."""
        values = []
        for index, limits in enumerate(self._vehicle.actuators):
            queue = self._queues[index]
            while queue and queue[0][0] < time + 0.5 * dt:
                self._targets[index] = queue.popleft()[1]
            target, last = self._targets[index], self.action[index]
            if index == self._looped:
                target = self._speed_loop(target, speed)
            target = min(max(target, limits.min), limits.max)
            values.append(min(max(target, last - limits.rate * dt), last + limits.rate * dt))
        self.action = self._vehicle.action_type(*values)
        return self.action

    def _speed_loop(self, target: float, speed: float) -> float:
        plant = self._vehicle.settings.plant
        slowing = (target - speed) * speed < 0.0
        return (target - speed) * (plant.brake_gain if slowing else plant.speed_gain)
