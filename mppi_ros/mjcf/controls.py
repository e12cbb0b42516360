"""A model's controls as named actions: their ranges, and the values that hold the robot still."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mppi_ros.core.declarations import Actuator
from mppi_ros.mjcf.fields import SLIDE, actuator_name, driven_joint, integrates
from mppi_ros.mjcf.names import QUATERNION, claim

NOISE = 0.25  # sigma, as a share of the range
UNKNOWN = Actuator(-math.inf, math.inf, sigma=math.inf)


class Servo(NamedTuple):
    """A position servo exerts no force where its input is `per_length` x its length + `offset`."""

    per_length: float
    offset: float = 0.0

    def at(self, length: Any) -> Any:
        """The input that holds it at `length`."""
        return self.per_length * length + self.offset


class Control(NamedTuple):
    """One number of `ctrl`."""

    name: str
    actuator: int
    limits: Actuator
    servo: Servo | None  # if it commands a position


def controls_of(model: Any) -> list[Control]:
    """In the order of `ctrl`. An actuator with several inputs has one for each."""
    controls: list[Control] = []
    taken = {"time"}
    for index, count in enumerate(model.actuator_ctrlnum.tolist()):
        inputs = [mujoco.mj_actuatorInputName(model, index, i) or "" for i in range(count)]
        parts = [f"_{name or i}" if count > 1 else "" for i, name in enumerate(inputs)]
        names = claim(taken, actuator_name(model, index), "actuator", parts)
        for name, kind in zip(names, inputs, strict=True):
            servo = None if integrates(model, index) else _servo(model, index, kind)
            low, high = sorted(_range(model, index, len(controls), servo))
            known = Actuator(float(low), float(high), sigma=NOISE * float(high - low))
            controls.append(Control(name, index, known if low < high else UNKNOWN, servo))
    return controls


def holding(model: Any, data: Any, controls: list[Control]) -> list[float]:
    """Each position servo's present position, and zero for every other control."""
    action = np.zeros(len(controls))
    for slot, (_, index, _, servo) in enumerate(controls):
        part = slot - model.actuator_ctrladr[index]
        lengths = data.actuator_length[model.actuator_outadr[index] :]
        if servo and not _takes_quaternion(model, index):
            action[slot] = servo.at(lengths[part])
        elif servo and part == 0:  # its length is a rotation vector
            action[slot] = 1.0
            mujoco.mju_quatIntegrate(action[slot : slot + 4], lengths[:3], 1.0)
    return action.tolist()  # type: ignore[no-any-return]


def setpoints(model: Any) -> dict[int, tuple[int, Servo]]:
    """By `intvelocity` on a hinge or slide: the joint, and the activation that holds it."""
    found = {}
    for index in range(len(model.actuator_ctrlnum)):
        joint, servo = driven_joint(model, index), _servo(model, index, "")
        if servo and integrates(model, index) and joint >= 0 and model.jnt_type[joint] >= SLIDE:
            found[index] = joint, Servo(servo.per_length * _gear(model, index), servo.offset)
    return found


def _turns(model: Any, index: int) -> bool:
    """Whether the actuator is an orientation servo."""
    return bool(model.actuator_gaintype[index] == int(mujoco.mjtGain.mjGAIN_SO3))


def _takes_quaternion(model: Any, index: int) -> bool:
    return _turns(model, index) and model.actuator_ctrlnum[index] == len(QUATERNION)


def _gear(model: Any, index: int) -> float:
    return float(model.actuator_gear[model.actuator_outadr[index], 0])


def _servo(model: Any, index: int, kind: str) -> Servo | None:
    """For the actuator's input of this `kind`. The only plugin that is accepted is mujoco.pid."""
    if kind == "pos" or _turns(model, index) or model.actuator_plugin[index] >= 0:
        return Servo(1.0)
    gain, (bias, slope) = model.actuator_gainprm[index, 0], model.actuator_biasprm[index, :2]
    affine = model.actuator_biastype[index] == int(mujoco.mjtBias.mjBIAS_AFFINE)
    if affine and gain and slope < 0.0 and not kind:
        return Servo(float(-slope / gain), float(-bias / gain))
    return None


def _range(model: Any, index: int, slot: int, servo: Servo | None) -> Any:
    """`ctrlrange`; or else a servo's travel or a motor's force limit. Empty if there is none."""
    if model.actuator_ctrllimited[slot]:
        return model.actuator_ctrlrange[slot]
    if servo and _turns(model, index):
        return (-1.0, 1.0) if _takes_quaternion(model, index) else (-math.pi, math.pi)
    joint, gear = driven_joint(model, index), _gear(model, index)
    if servo and joint >= 0 and model.jnt_limited[joint]:
        if model.jnt_type[joint] >= SLIDE:
            return servo.at(gear * model.jnt_range[joint])
        gears = model.actuator_gear[model.actuator_outadr[index], :3]  # a ball joint's axis
        return servo.at(np.linalg.norm(gears) * model.jnt_range[joint, 1] * np.array([-1.0, 1.0]))
    gain = model.actuator_gainprm[index, 0]
    special = model.actuator_gaintype[index] or model.actuator_biastype[index]
    if servo or special or not gain or integrates(model, index):
        return 0.0, 0.0
    if model.actuator_forcelimited[index]:
        return model.actuator_forcerange[index] / gain
    if joint >= 0 and gear and model.jnt_actfrclimited[joint]:
        return model.jnt_actfrcrange[joint] / (gain * gear)
    return 0.0, 0.0
