"""What the driver must know of a model: which actions drive and steer it, and how."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mppi_ros.core.declarations import signature
from mppi_ros.core.predictor import Predictor
from mppi_ros.driver.messages import Odometry
from mppi_ros.errors import InputError
from mppi_ros.settings.schema import Settings

ROLES = ("steering", "acceleration", "speed", "lateral_speed", "yaw_rate")
VELOCITIES = ROLES[2:]
PROBE_STEP = 0.02  # s
FASTEST = 150.0  # m/s, the bound of limits.max_speed
HEADROOM = (0.06, 0.25)  # beyond limits.max_speed: a share of it, and at most so many m/s
# For each command type, the sets of roles that can fill it.
_TWIST = ({"speed", "yaw_rate"}, {"speed", "steering"}, {"acceleration", "steering"})
_NEEDS = {
    "ackermann": ({"steering", "acceleration"}, {"steering", "speed"}),
    "ackermann_acceleration": ({"steering", "acceleration"},),
    "twist": _TWIST,
    "twist_stamped": _TWIST,
    "array": (set(),),
}


def make_predictor(model: Any) -> Predictor:
    """A model that is read from a file brings its own."""
    return model.predictor() if hasattr(model, "predictor") else Predictor(model)


class Vehicle:
    """One version of the settings, as the driver uses them. It never changes."""

    def __init__(self, settings: Settings, predictor: Predictor) -> None:
        declared = signature(settings.model)
        self.settings = settings
        self.state_type, self.action_type = declared.state, declared.action
        self.state_index = {name: index for index, name in enumerate(declared.state._fields)}
        defaults = declared.state._field_defaults
        self.rest_state = np.array([defaults.get(name, 0.0) for name in self.state_index], float)
        self.pose_index = [self.state_index.get(name, -1) for name in ("x", "y", "yaw")]
        self.planar = min(self.pose_index) >= 0

        self.actuators = [settings.actions[name] for name in declared.action._fields]
        self.delays = np.array([settings.delay[name] for name in declared.action._fields], float)
        self.delay = float(self.delays.max())
        self.roles = self._roles()  # role -> index of the action
        self._check()
        # The index of the acceleration, if it is sent as a speed to the vehicle's own speed loop.
        direct = settings.command.type in ("array", "ackermann_acceleration")
        self.looped = None if direct else self.roles.get("acceleration")
        self.velocities = {role: self.roles[role] for role in VELOCITIES if role in self.roles}

        self.reverses = "acceleration" not in self.roles or self._brakes_reverse(predictor)
        top = settings.limits.max_speed
        self.resistance = self._coasting(predictor, top) if "acceleration" in self.roles else 0.0
        speeds = np.linspace(0.0, top, 0 if self.looped is None else 9).tolist()
        self._drag = speeds, [self._coasting(predictor, speed) for speed in speeds]
        self.wheelbase = self._wheelbase(predictor) if "steering" in self.roles else 0.0

    def in_range(self, action: Sequence[float]) -> list[float]:
        """`action` held to its limits."""
        pairs = zip(action, self.actuators, strict=True)
        return [min(max(value, limits.min), limits.max) for value, limits in pairs]

    def value(self, state: np.ndarray, name: str, default: float = 0.0) -> float:
        """One field of a state, if the model has it."""
        index = self.state_index.get(name)
        return default if index is None else state.item(index)

    def ground_speed(self, state: np.ndarray) -> float:
        """The speed over ground, negative in reverse."""
        speed = self.value(state, "speed")
        return math.copysign(math.hypot(speed, self.value(state, "lateral_speed")), speed)

    def holding(self, speed: float) -> float:
        """The acceleration with which a speed loop holds `speed`."""
        return math.copysign(np.interp(abs(speed), *self._drag), speed)

    def braking(self, grip: float) -> float:
        """The deceleration (m/s^2) of a stop in a straight line."""
        counted_on = self.settings.limits.braking * grip
        if "acceleration" in self.roles:
            return max(min(counted_on, -self.actuators[self.roles["acceleration"]].min), 1e-3)
        rate = self.actuators[self.roles["speed"]].rate if "speed" in self.roles else math.inf
        return rate if rate < math.inf else counted_on

    @property
    def planned_settings(self) -> Settings:
        """The solver's. Where the outlet governs an acceleration, plans may aim past the limit.

        Noisy plans keep clear of a limit, and would sag below it again and again.
        """
        limits = self.settings.limits
        if self.looped is not None or "acceleration" not in self.roles:
            return self.settings
        top = limits.max_speed + min(HEADROOM[0] * limits.max_speed, HEADROOM[1])
        top = min(top, FASTEST)
        return self.settings._replace(limits=limits._replace(max_speed=top))

    def throttled(self, action: list[float], speed: float, most: float) -> list[float]:
        """`action`, with an acceleration that adds no more than `most` (m/s^2) to `speed`."""
        kept, drive = action.copy(), self.roles.get("acceleration")
        if drive is not None and action[drive] * speed > 0.0 and abs(action[drive]) > most:
            kept[drive] = math.copysign(most, speed)
        return kept

    def leashed(self, action: Sequence[float], odometry: Odometry | None) -> list[float]:
        """`action`, its velocities kept near the measured ones and within the speed limit.

        Otherwise they would ramp to full speed while the robot is held, and jolt it on release.
        """
        kept, settings = list(action), self.settings
        if not (self.velocities and odometry):
            return kept
        twist = (odometry.linear[0], odometry.linear[1], odometry.angular[2])
        for role, index in self.velocities.items():
            measured = twist[VELOCITIES.index(role)]
            lead = self.actuators[index].rate * (settings.safety.max_lead + self.delay)
            kept[index] = min(
                max(kept[index], min(measured, 0.0) - lead), max(measured, 0.0) + lead
            )
        linear = [index for role, index in self.velocities.items() if role != "yaw_rate"]
        speed = math.hypot(*(kept[index] for index in linear))
        for index in linear if speed > settings.limits.max_speed else ():
            kept[index] = kept[index] / speed * settings.limits.max_speed
        return kept

    def _roles(self) -> dict[str, int]:
        actions, given = self.action_type._fields, self.settings.command.roles
        if given and (len(given) != len(actions) or not set(given) <= {*ROLES, "none"}):
            raise InputError(
                f"command.roles needs one of {', '.join(ROLES)} or none for each of the actions "
                f"{', '.join(actions)}"
            )
        return {name: index for index, name in enumerate(given or actions) if name in ROLES}

    def _check(self) -> None:
        command, stop = self.settings.command, self.settings.safety.stop_action
        actions = ", ".join(self.action_type._fields)
        if not any(needs <= self.roles.keys() for needs in _NEEDS[command.type]):
            choices = "; or ".join(" and ".join(sorted(needs)) for needs in _NEEDS[command.type])
            raise InputError(
                f"command.type: {command.type} needs the actions {choices}, but the model has "
                f"{actions}. Say which is which in command.roles, or choose another type"
            )
        if stop and len(stop) != len(self.actuators):
            raise InputError(f"safety.stop_action needs one value for each of {actions}")
        if abs(command.steering_gain) < 1e-3:
            raise InputError("command.steering_gain must not be 0")
        if "acceleration" in self.roles and "speed" not in self.state_index:
            raise InputError("a model with an acceleration needs a state named speed, to stop")
        brakes = {"acceleration", "speed"} & self.roles.keys()
        told = stop or hasattr(self.settings.model, "stop")
        if "speed" in self.state_index and not (brakes or told):
            raise InputError(
                f"none of the actions {actions} is known to stop the vehicle: name its speed or "
                "acceleration in command.roles, or set safety.stop_action"
            )

    def _probe(self, predictor: Predictor, start: float, **held: float) -> np.ndarray:
        """The states over one second from the speed `start`, with some actions `held` by role."""
        state, action = self.rest_state.copy(), np.zeros(len(self.actuators))
        if "speed" in self.state_index:
            state[self.state_index["speed"]] = start
        for role in held.keys() & self.roles.keys():
            action[self.roles[role]] = held[role]
        return predictor.rollout(state, np.tile(action, (50, 1)), np.full(50, PROBE_STEP))

    def _brakes_reverse(self, predictor: Predictor) -> bool:
        brake = self.actuators[self.roles["acceleration"]].min
        return self.value(self._probe(predictor, 0.0, acceleration=brake)[-1], "speed") < -0.05

    def _coasting(self, predictor: Predictor, speed: float) -> float:
        """The deceleration (m/s^2) with no drive."""
        lost = speed - self.value(self._probe(predictor, speed)[1], "speed")
        return lost / PROBE_STEP if lost > 0.0 else 0.0

    def _wheelbase(self, predictor: Predictor) -> float:
        """Found from a slow, gentle turn, so that it needs no field of any name."""
        if not self.planar:
            return 1.0
        steering = 0.05
        resistance = 3.0 - self.value(self._probe(predictor, 3.0)[-1], "speed", 3.0)
        states = self._probe(predictor, 0.5, steering=steering, speed=0.5, acceleration=resistance)
        x, y, yaw = states[25:, self.pose_index].T
        distance = np.hypot(np.diff(x), np.diff(y)).sum()
        length = math.tan(steering) * float(distance) / float(yaw[-1] - yaw[0] or math.inf)
        return length if 1e-3 < abs(length) < 1e3 else 1.0  # a broken model gives no NaN command
