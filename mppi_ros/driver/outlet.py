"""From an action to a published command. Every command passes the guard here."""

import math
from collections.abc import Callable, Sequence

from mppi_ros.driver.messages import Command
from mppi_ros.driver.targets import encode
from mppi_ros.driver.timeline import Timeline, mean_action
from mppi_ros.driver.vehicle import Vehicle

GOVERNED, OVERSPEED = 1.015, 1.02  # of limits.max_speed: the most to drive to, and to drive at
PERIOD_GAIN = 0.2  # of each interval between commands in the running mean
LONGEST_STEP = 0.1  # s of a ramp that one command makes up for: a larger step locks the wheels


class Outlet:
    """Remembers what was planned and sent. Call it under the driver's lock."""

    def __init__(
        self, vehicle: Vehicle, publish: Callable[[Command], None], stamp: Callable[[float], float]
    ) -> None:
        self.vehicle, self._publish, self._stamp = vehicle, publish, stamp
        self.action = vehicle.in_range([0.0] * len(vehicle.actuators))  # the last one sent
        self.intended = self.action  # the last one planned, before any was held back
        self.speed = 0.0  # m/s: the last speed command
        self.moving = 0.0  # m/s: how fast the vehicle was to be when that arrived
        self.time = -math.inf  # of the last command
        self.period = 1.0 / vehicle.settings.control.max_rate  # s between commands, lately
        self.sent, self.planned = Timeline(self.action), Timeline(self.action)

    @property
    def unknown(self) -> bool:
        """Before the first command, zeros need not be what holds a model with its own `stop`."""
        return self.time == -math.inf and hasattr(self.vehicle.settings.model, "stop")

    def drive(self, now: float, action: Sequence[float], speed: float) -> None:
        """Sends a planned action. `speed` is the vehicle's when its acceleration takes effect.

        The plan starts after the longest delay, so quicker actions are held back to arrive with
        the slowest. Sent at once they would act on a state that the plan never saw.
        """
        vehicle = self.vehicle
        self.intended, due = list(action), list(action)
        self._note(now, self._governed(now, due, self._speed_when_due(now, speed)))
        for index, delay in enumerate(vehicle.delays.tolist()):
            if delay < vehicle.delay:
                start = now - (vehicle.delay - delay)
                due[index] = mean_action(self.planned.rows, index, start, start + self.period)
        due = self._guarded(now, self._governed(now, due, speed))
        self._send(now, due, speed, self._speed_command(now, due, speed))

    def stop(self, now: float, action: Sequence[float], speed: float) -> None:
        """Sends an action of the stop at once. Its speed command only ever falls."""
        action = self.intended = self._guarded(now, action)
        self._note(now, action)
        command, index = self._speed_command(now, action, speed), self.vehicle.looped
        if index is not None:
            # As a ramp in time, it brakes as hard through a loop of any gain.
            ramp = abs(self.speed) - abs(action[index]) * self.step(now)
            size = min(ramp, command * math.copysign(1.0, self.speed))
            command = math.copysign(size, self.speed) if size > 0.0 and action[index] else 0.0
        self._send(now, action, speed, command)

    def last_word(self, now: float, action: Sequence[float]) -> None:
        """Sends `action` with a speed of 0, past the rate limits: no later command will come."""
        self._send(now, self.vehicle.in_range(action), 0.0, 0.0)

    def lapse(self, now: float) -> None:
        """Notes that in a long silence a speed loop reached its last command, and then held it.

        Taken as one lasting acceleration, it would put a stop's first command far below the speed.
        """
        vehicle, index = self.vehicle, self.vehicle.looped
        if index is not None and self.speed and now > self.time + 2.0 * LONGEST_STEP:
            held = self.action.copy()
            held[index] = vehicle.holding(self.speed)
            self.sent.append(self.time + LONGEST_STEP, held)

    def step(self, now: float) -> float:
        """The seconds by which a command sent `now` moves a ramp on."""
        return min(now - self.time, LONGEST_STEP)

    def _note(self, now: float, action: Sequence[float]) -> None:
        if self.unknown:  # the first command holds it as it is, so take that as always in force
            self.sent, self.planned = Timeline(action), Timeline(action)
        self.planned.append(now, action)

    def _speed_when_due(self, now: float, speed: float) -> float:
        """`speed` after the accelerations that are still held back."""
        vehicle, index = self.vehicle, self.vehicle.roles.get("acceleration")
        held = 0.0 if index is None else vehicle.delay - vehicle.delays.item(index)
        if index is None or held < 1e-4:
            return speed
        acceleration = mean_action(self.planned.rows, index, now - held, now)
        return speed + held * (acceleration - math.copysign(vehicle.resistance, speed))

    def _governed(self, now: float, action: list[float], speed: float) -> list[float]:
        """Whatever the costs prefer, `action` does not pass the speed limit before the next."""
        vehicle, limit = self.vehicle, self.vehicle.settings.limits.max_speed
        if abs(speed) > OVERSPEED * limit:
            return vehicle.throttled(action, speed, 0.0)
        if vehicle.looped is not None:  # the speed command is capped instead
            return action
        spare = (GOVERNED * limit - abs(speed)) / max(self.period, self.step(now))
        return vehicle.throttled(action, speed, max(spare + vehicle.resistance, 0.0))

    def _guarded(self, now: float, action: Sequence[float]) -> list[float]:
        """Finite, within its rate of the last action, and within range."""
        elapsed = max(now - self.time, 1e-12)
        limited = []
        for value, last, limits in zip(action, self.action, self.vehicle.actuators, strict=True):
            reach = limits.rate * elapsed
            near = min(max(value, last - reach), last + reach) if value == value else last
            limited.append(min(max(near, limits.min), limits.max))
        return limited

    def _loop_gain(self, slowing: bool) -> float:
        """Mean acceleration per step in speed (1/s), over the time T until the next command.

        A proportional loop with gain k closes the share 1 - exp(-k T) of the step in that time.
        """
        output = self.vehicle.settings.command
        gain = output.braking_gain if slowing else output.speed_gain
        return -math.expm1(-gain * self.period) / self.period

    def _speed_command(self, now: float, action: list[float], speed: float) -> float:
        """The one that makes the speed loop deliver the action's acceleration."""
        index, limits = self.vehicle.looped, self.vehicle.settings.limits
        if index is None or not math.isfinite(speed):
            return 0.0
        command = speed + action[index] / self._loop_gain(action[index] * speed < 0.0)
        # A limit that was just lowered is approached gently: a step would lock the wheels.
        eased = abs(self.speed) - 0.5 * limits.braking * self.step(now)
        top = max(limits.max_speed, eased)
        return min(max(command, -top if self.vehicle.reverses else 0.0), top)

    def _send(self, now: float, action: list[float], speed: float, command: float) -> None:
        """Publishes, and notes what the vehicle will really do at `speed`."""
        self._publish(encode(self.vehicle, self._stamp(now), action, command))
        delivered, index = action, self.vehicle.looped
        if index is not None and math.isfinite(speed):
            delivered = action.copy()
            delivered[index] = (command - speed) * self._loop_gain((command - speed) * speed < 0.0)
            delivered = self.vehicle.in_range(delivered)
        self.sent.append(now, delivered)
        timeout = self.vehicle.settings.state.timeout
        if 0.0 < now - self.time < timeout:
            self.period += PERIOD_GAIN * (now - self.time - self.period)
        self.action, self.speed, self.moving, self.time = action, command, speed, now
