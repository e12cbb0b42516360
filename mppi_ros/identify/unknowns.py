"""Which values a recording might determine, and the coordinates in which they are searched."""

import math
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from mppi_ros.driver.targets import has_speed_loop
from mppi_ros.driver.vehicle import Vehicle
from mppi_ros.errors import InputError
from mppi_ros.identify.recording import Recording
from mppi_ros.settings.schema import parameters
from mppi_ros.settings.tree import Parameter

GAIN, OFFSET, GRIP = "command.steering_gain", "command.steering_offset", "model.grip"
SPEED_LOOP = ("command.speed_gain", "command.braking_gain")
SIZES = {"s": 0.15, "rad": 0.05}  # the least size of values for which 0 is ordinary
# How far a value may be from the configured one before any evidence, in its own sizes. Where two
# values explain the same motion, the one that is seldom known beforehand takes the change.
SELDOM_KNOWN, MOSTLY_KNOWN = 2.0, 0.4
UNKNOWN_SCALE = 1e3  # for a field that is 0, which says nothing of its size
PRIOR = 3.0  # weight of the prior: neighbouring errors are alike, so they count for less


class Unknown(NamedTuple):
    """One value. Its coordinate is 0 at `start`, and 1 at a change of `size` or by a factor e."""

    key: str
    start: float
    size: float  # 0 for a logarithmic coordinate
    low: float
    high: float
    unit: str
    doubt: float  # standard deviation of the prior on the coordinate

    @property
    def pull(self) -> float:
        """The weight that draws the coordinate towards 0."""
        return PRIOR / self.doubt

    @property
    def is_lag(self) -> bool:
        """A time constant of the model."""
        return self.unit == "s" and self.key.startswith("model.")

    def value(self, coordinate: float) -> float:
        """The inverse of `coordinate`."""
        if self.size:
            return self.start + self.size * coordinate
        return self.start * math.exp(coordinate)

    def rounded(self, coordinate: float) -> float:
        """The value to four digits of its size."""
        digits = 3 - math.floor(math.log10(self.slope(coordinate)))
        return min(max(round(self.value(coordinate), digits), self.low), self.high) + 0.0

    def coordinate(self, value: float) -> float:
        """Of a value between `low` and `high`."""
        return (value - self.start) / self.size if self.size else math.log(value / self.start)

    def slope(self, coordinate: float) -> float:
        """Change of the value per change of the coordinate."""
        return self.size or abs(self.value(coordinate))

    def extent(self, coordinate: float) -> float:
        """What an uncertainty of the coordinate is large or small against."""
        if not self.size:
            return 1.0
        least = 1.0 if self.doubt < UNKNOWN_SCALE else 1e-9
        return max(abs(self.value(coordinate)) / self.size, least)


def rate_key(action: str) -> str:
    """The key of an action's rate limit."""
    return f"actions.{action}.rate"


def find_unknowns(vehicle: Vehicle, recording: Recording, keep: Collection[str]) -> list[Unknown]:
    """All that shapes the response to commands, except keys that match a pattern in `keep`."""
    known = parameters(vehicle.settings)
    keys = [f"delay.{name}" for name in vehicle.action_type._fields]
    keys += [GAIN, OFFSET] if "steering" in vehicle.roles else []
    keys += SPEED_LOOP if has_speed_loop(vehicle) else []
    keys += _exceeded_rates(vehicle, recording)
    keys += [key for key, each in known.items() if key.startswith("model.") and _is_data(each)]
    for pattern in keep:
        if not any(fnmatchcase(key, pattern) for key in known):
            raise InputError(f"--keep {pattern}: no such parameter; fitted are {', '.join(keys)}")
    free = [key for key in keys if not any(fnmatchcase(key, pattern) for pattern in keep)]
    unknowns = [_unknown(key, known[key]) for key in free]
    if not unknowns:
        raise InputError("--keep leaves nothing to fit")
    return [each for each in unknowns if each.low < each.high]


def _is_data(parameter: Parameter) -> bool:
    """A float that can change with no compile."""
    value, hint, setting = parameter
    return hint is float and setting.live and math.isfinite(value)


def _exceeded_rates(vehicle: Vehicle, recording: Recording) -> list[str]:
    """Steps from a joystick show an actuator's rate. Commands that keep to it show nothing."""
    changes = abs(np.diff(recording.commands, axis=0))
    if "steering" in vehicle.roles:
        changes[:, vehicle.roles["steering"]] /= abs(vehicle.settings.command.steering_gain)
    allowed = np.outer(np.diff(recording.command_times) + 0.01, [a.rate for a in vehicle.actuators])
    counts = (changes > 2.0 * allowed).sum(axis=0)
    names = vehicle.action_type._fields
    return [rate_key(name) for name, count in zip(names, counts, strict=True) if count >= 5]


def _unknown(key: str, parameter: Parameter) -> Unknown:
    start, _, setting = parameter
    unit = (
        "s" if not setting.unit and key.endswith(("lag", "tau", "time_constant")) else setting.unit
    )
    declared = setting.ge if setting.gt is None else setting.gt + 1e-9
    low = (0.0 if unit == "s" else -math.inf) if declared is None else declared
    high = math.inf if setting.le is None else setting.le
    usual = not key.startswith("model.") or unit == "s" or key == GRIP
    doubt = SELDOM_KNOWN if usual else MOSTLY_KNOWN
    if unit not in SIZES and (setting.gt == 0.0 or key in SPEED_LOOP):
        return Unknown(key, start, 0.0, max(low, start / 100), min(high, start * 100), unit, doubt)
    size = max(abs(start), SIZES.get(unit, 0.0))
    if size:
        return Unknown(key, start, size, low, high, unit, doubt)
    return Unknown(key, start, 1.0, low, high, unit, UNKNOWN_SCALE)
