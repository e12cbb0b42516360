"""All that follows from one MJCF file and the settings under `model`."""

import math
from collections import namedtuple
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mppi_ros.core.declarations import Signature
from mppi_ros.errors import InputError
from mppi_ros.mjcf.controls import controls_of, holding, setpoints
from mppi_ros.mjcf.conversion import Array, read_state, write_state
from mppi_ros.mjcf.fields import Fields, find_base, joint_name
from mppi_ros.mjcf.loading import CONTROL, PHYSICS, load
from mppi_ros.mjcf.names import choices, identifier

MAX_NUMBERS = 600  # of the state and the action together; each is a variable of compiled code


class Robot:
    """It never changes, nor does its MuJoCo model, so any thread may use it."""

    def __init__(self, path: Path, settings: Any) -> None:
        self.path, self._text = path, path.read_bytes()
        try:
            self.model, delays = load(path, self._text)
            data = mujoco.MjData(self.model)
            mujoco.mj_forward(self.model, data)
        except (InputError, mujoco.FatalError) as error:
            raise InputError(f"model.file: {path}: {' '.join(str(error).split())}") from None
        self.base = find_base(self.model, data, settings.base)
        self.fields, self.controls = Fields(self.model, self.base), controls_of(self.model)
        if (size := len(self.fields.sources) + len(self.controls)) > MAX_NUMBERS:
            raise InputError(
                f"model.file: {path}: its joints, sensors and actuators come to {size} numbers, "
                f"and at most {MAX_NUMBERS} are supported. Sensors with no name do not count"
            )
        self.sources = np.array(list(self.fields.sources.values()), np.int64)
        self.delays = {control.name: delays[control.actuator] for control in self.controls}
        unmeasured = _matching("model.unmeasured", "joint", settings.unmeasured, self.fields.joints)
        self.joints = [name for name in self.fields.joints if name not in unmeasured]
        self._setpoints = [
            (self.fields.integrators[index], joint_name(self.model, joint), servo)
            for index, (joint, servo) in setpoints(self.model).items()
        ]
        bodies = [self.model.body(i).name for i in range(self.model.nbody)]
        varied = _matching("model.varied", "body", settings.varied, bodies)
        self.varied = [i for i, name in enumerate(bodies) if name in varied or not varied]

        self.physics = self._vector(data, PHYSICS)  # at time 0, with empty histories
        self.control = self._vector(data, CONTROL)
        self._start(data, settings.keyframe, settings.start)
        if not np.isfinite([*self.read(data), *data.qacc]).all():
            raise InputError(f"model.file: {path}: its starting state or forces are not finite")
        state = _named("State", dict(zip(self.fields.sources, self.read(data), strict=True)))
        state._angles = tuple(self.fields.angles)
        resting = holding(self.model, data, self.controls)
        action = _named("Action", dict(zip(self.delays, resting, strict=True)))
        self.signature = Signature(state, action, {c.name: c.limits for c in self.controls})

    def read(self, data: Any) -> list[float]:
        """The state of an `MjData`, with its sensors as last computed."""
        state = np.empty(len(self.sources))
        physics, control = self._vector(data, PHYSICS)[None], self._vector(data, CONTROL)[None]
        read_state(state, self.sources, physics, control, data.sensordata[None], 0)
        return state.tolist()  # type: ignore[no-any-return]

    def write(self, data: Any, state: Sequence[float] | Array) -> None:
        """Puts an `MjData` into `state`, and clears all else that a step depends on."""
        physics, control = self.physics.copy(), self.control.copy()
        write_state(np.array(state, np.float64), self.sources, physics, control)
        mujoco.mj_setState(self.model, data, physics, PHYSICS)
        mujoco.mj_setState(self.model, data, control, CONTROL)
        data.qacc_warmstart[:] = 0.0

    def stop(self, state: Sequence[float] | None) -> list[float] | None:
        """See `Mjcf.stop`."""
        if not any(control.servo for control in self.controls):
            return [0.0] * len(self.controls)
        if state is None:
            return None
        data = mujoco.MjData(self.model)
        self.write(data, state)
        mujoco.mj_fwdPosition(self.model, data)
        return holding(self.model, data, self.controls)

    def setpoints(self, joints: Mapping[str, tuple[float, float]]) -> dict[str, float]:
        """The activations of `intvelocity` servos that `joints` lacks, as if each had caught up."""
        return {
            self.fields.readings[name][0]: servo.at(joints[joint][0])
            for name, joint, servo in self._setpoints
            if joint in joints and name not in joints
        }

    def refuse_if_edited(self) -> None:
        """A process reads each file once, so that all its parts agree on what the state is."""
        if self.path.is_file() and self.path.read_bytes() != self._text:
            raise InputError(
                f"model.file: {self.path} has changed since this process read it; "
                "call Mjcf.forget() and make the model again"
            )

    def _vector(self, data: Any, parts: int) -> Array:
        vector = np.empty(mujoco.mj_stateSize(self.model, parts), mujoco.MJTNUM_DTYPE)
        mujoco.mj_getState(self.model, data, vector, parts)
        return vector

    def _start(self, data: Any, keyframe: str, assignments: Sequence[str]) -> None:
        keys = [self.model.key(i).name for i in range(self.model.nkey)]
        if keyframe and keyframe not in keys:
            raise InputError(f"model.keyframe: no keyframe {keyframe!r}; {choices(keyframe, keys)}")
        if keyframe:
            mujoco.mj_resetDataKeyframe(self.model, data, keys.index(keyframe))
        values = dict(zip(self.fields.sources, self.read(data), strict=True))
        for assignment in assignments:
            name, _, text = (part.strip() for part in assignment.rpartition("="))
            if not name or not math.isfinite(value := _number(text)):
                raise InputError(f"model.start: expected name=number, not {assignment!r}")
            if identifier(name) not in values:
                raise InputError(f"model.start: no state {name!r}; {choices(name, values)}")
            values[identifier(name)] = value
        self.write(data, list(values.values()))
        mujoco.mj_forward(self.model, data)


def _named(kind: str, defaults: Mapping[str, float]) -> Any:
    return namedtuple(kind, defaults, defaults=defaults.values())


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _matching(key: str, kind: str, patterns: Iterable[str], names: Sequence[str]) -> set[str]:
    """The names that any of the patterns, such as `wheel_*`, matches."""
    found = set()
    for pattern in patterns:
        matches = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        if not matches and pattern != "*":
            raise InputError(
                f"{key}: no {kind} {pattern!r}; {choices(pattern, filter(None, names))}"
            )
        found |= matches
    return found
