"""From an action to a published command. Every command passes the guard here."""

import math
from collections.abc import Callable, Sequence

from mppi_ros.driver.messages import Command
from mppi_ros.driver.timeline import Timeline, mean_action
from mppi_ros.driver.vehicle import VELOCITIES, Vehicle

PERIOD_GAIN = 0.2  # of each interval between commands in the running mean


class Outlet:
    """Remembers what was planned and sent. Call it under the driver's lock."""

    def __init__(self, vehicle: Vehicle, publish: Callable[[Command], None]) -> None:
        self.vehicle = vehicle
        self._publish = publish
        self.action = vehicle.in_range([0.0] * len(vehicle.actuators))  # the last one sent
        self.intended = self.action  # the last one planned, before any was held back
        self.speed = 0.0  # m/s: the last speed command
        self.time = -math.inf  # of the last command
        self.period = 1.0 / vehicle.settings.control.max_rate  # s between commands, lately
        self.sent, self.planned = Timeline(self.action), Timeline(self.action)

    def drive(self, now: float, stamp: float, action: Sequence[float], speed: float) -> None:
        """Sends a planned action. `speed` is the vehicle's when its acceleration takes effect.

        The plan starts after the longest delay, so quicker actions are held back to arrive with
        the slowest. Sent at once they would act on a state that the plan never saw.
        """
        vehicle = self.vehicle
        self.intended = list(action)
        self.planned.append(now, action)
        due = list(action)
        for index, delay in enumerate(vehicle.delays.tolist()):
            if delay < vehicle.delay:
                start = now - (vehicle.delay - delay)
                due[index] = mean_action(self.planned.rows, index, start, start + self.period)
        due = self._guarded(now, due)
        self._send(now, stamp, due, *self._through_speed_loop(now, due, speed))

    def stop(self, now: float, stamp: float, action: Sequence[float], speed: float) -> None:
        """Sends an action of the stop at once, with `speed` as the speed command."""
        self.intended = self._guarded(now, action)
        self.planned.append(now, self.intended)
        self._send(now, stamp, self.intended, self.intended, speed)

    def _guarded(self, now: float, action: Sequence[float]) -> list[float]:
        """Finite, within its rate of the last action, and within range."""
        elapsed = max(now - self.time, 1e-12)
        limited = []
        for value, last, limits in zip(action, self.action, self.vehicle.actuators, strict=True):
            reach = limits.rate * elapsed
            limited.append(min(max(value, last - reach), last + reach) if value == value else last)
        return self.vehicle.in_range(limited)

    def _through_speed_loop(
        self, now: float, action: list[float], speed: float
    ) -> tuple[list[float], float]:
        """What the vehicle will do, and the speed command that makes it do so.

        A proportional loop with gain k, given a step e in speed, gains e (1 - exp(-k T)) in the
        time T until the next command. That is solved for the planned acceleration.
        """
        settings, index = self.vehicle.settings, self.vehicle.roles.get("acceleration")
        if index is None or settings.command.type in ("array", "ackermann_acceleration"):
            return action, 0.0
        slowing = action[index] * speed < 0.0
        gain = settings.command.braking_gain if slowing else settings.command.speed_gain
        gain = -math.expm1(-gain * self.period) / self.period
        # A limit that was just lowered is approached gently: a step would lock the wheels.
        eased = abs(self.speed) - 0.5 * settings.limits.braking * min(now - self.time, 1.0)
        top = max(settings.limits.max_speed, eased)
        command = min(max(speed + action[index] / gain, -top * self.vehicle.reverses), top)
        delivered = action.copy()
        delivered[index] = gain * (command - speed)
        return self.vehicle.in_range(delivered), command + 0.0

    def _send(
        self, now: float, stamp: float, action: list[float], delivered: list[float], speed: float
    ) -> None:
        if not math.isfinite(speed + sum(delivered)):
            delivered, speed = action, 0.0
        self._publish(encode(self.vehicle, stamp, action, speed))
        self.sent.append(now, delivered)
        timeout = self.vehicle.settings.state.timeout
        if 0.0 < now - self.time < timeout:
            self.period += PERIOD_GAIN * (now - self.time - self.period)
        self.action, self.speed, self.time = action, speed, now


def encode(vehicle: Vehicle, stamp: float, action: list[float], speed: float) -> Command:
    """`action` as `command.type`. `speed` is sent if no action is the speed itself."""
    output, roles = vehicle.settings.command, vehicle.roles
    values = {role: action[index] for role, index in roles.items()}
    speed = values.get("speed", speed)
    steering = output.steering_gain * values.get("steering", 0.0) + output.steering_offset
    if output.type == "ackermann":
        return Command(stamp, tuple(action), steering, speed)
    if output.type == "ackermann_acceleration":
        return Command(stamp, tuple(action), steering, acceleration=values["acceleration"])
    if output.type == "array":
        steered = roles.get("steering")
        return Command(stamp, tuple(steering if i == steered else a for i, a in enumerate(action)))
    if "yaw_rate" not in values:
        values["yaw_rate"] = speed * math.tan(steering) / vehicle.wheelbase
    twist = {role: values.get(role, 0.0) for role in VELOCITIES} | {"speed": speed}
    return Command(stamp, tuple(action), **twist)
