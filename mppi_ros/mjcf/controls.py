"""A model's controls as named actions: their ranges, and the values that hold the robot still."""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mppi_ros.core.declarations import Actuator
from mppi_ros.mjcf.fields import actuator_name
from mppi_ros.mjcf.names import QUATERNION, claim

NOISE = 0.25  # sigma, as a share of the range
UNKNOWN = Actuator(-math.inf, math.inf, sigma=math.inf)


class Control(NamedTuple):
    """One number of `ctrl`."""

    name: str
    actuator: int
    limits: Actuator
    per_length: float  # a position servo rests where ctrl is this times its length; else 0


def controls_of(model: Any) -> list[Control]:
    """In the order of `ctrl`. An actuator with several inputs has one for each."""
    controls: list[Control] = []
    taken = {"time"}
    for index, count in enumerate(model.actuator_ctrlnum.tolist()):
        inputs = [mujoco.mj_actuatorInputName(model, index, i) or "" for i in range(count)]
        parts = [f"_{name or i}" if count > 1 else "" for i, name in enumerate(inputs)]
        names = claim(taken, actuator_name(model, index), "actuator", parts)
        for name, kind in zip(names, inputs, strict=True):
            per_length = _per_length(model, index, kind)
            low, high = sorted(_range(model, index, len(controls), per_length))
            known = Actuator(float(low), float(high), sigma=NOISE * float(high - low))
            controls.append(Control(name, index, known if low < high else UNKNOWN, per_length))
    return controls


def holding(model: Any, data: Any, controls: list[Control]) -> list[float]:
    """Each position servo's present position, and zero for every other control."""
    action = np.zeros(len(controls))
    for index in {control.actuator for control in controls if control.per_length}:
        slots = slice(at := model.actuator_ctrladr[index], at + model.actuator_ctrlnum[index])
        length = data.actuator_length[model.actuator_outadr[index] :][
            : model.actuator_outnum[index]
        ]
        if _takes_quaternion(model, index):  # its length is a rotation vector
            action[at] = 1.0
            mujoco.mju_quatIntegrate(action[slots], length, 1.0)
        else:
            action[slots] = [control.per_length for control in controls[slots]] * length
    return action.tolist()  # type: ignore[no-any-return]


def _turns(model: Any, index: int) -> bool:
    """Whether the actuator is an orientation servo."""
    return bool(model.actuator_gaintype[index] == int(mujoco.mjtGain.mjGAIN_SO3))


def _takes_quaternion(model: Any, index: int) -> bool:
    return _turns(model, index) and model.actuator_ctrlnum[index] == len(QUATERNION)


def _per_length(model: Any, index: int, kind: str) -> float:
    if model.actuator_dyntype[index] == int(mujoco.mjtDyn.mjDYN_INTEGRATOR):
        return 0.0  # its control is a speed
    if kind == "pos" or _turns(model, index):
        return 1.0
    gain, stiffness = model.actuator_gainprm[index, 0], -model.actuator_biasprm[index, 1]
    affine = model.actuator_biastype[index] == int(mujoco.mjtBias.mjBIAS_AFFINE)
    return float(stiffness / gain) if affine and gain and stiffness > 0.0 and not kind else 0.0


def _range(model: Any, index: int, slot: int, per_length: float) -> Any:
    """`ctrlrange`; or else a servo's travel or a motor's force limit. Empty if there is none."""
    if model.actuator_ctrllimited[slot]:
        return model.actuator_ctrlrange[slot]
    if _turns(model, index) and per_length:
        return (-1.0, 1.0) if _takes_quaternion(model, index) else (-math.pi, math.pi)
    on_joint = model.actuator_trntype[index] == int(mujoco.mjtTrn.mjTRN_JOINT)
    joint, gear = (
        model.actuator_trnid[index, 0],
        model.actuator_gear[model.actuator_outadr[index], 0],
    )
    if per_length and on_joint and model.jnt_limited[joint]:
        return model.jnt_range[joint] * gear * per_length
    gain = model.actuator_gainprm[index, 0]
    is_motor = gain and not (
        model.actuator_gaintype[index]
        or model.actuator_biastype[index]
        or model.actuator_dyntype[index] == int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
    )
    if is_motor and model.actuator_forcelimited[index]:
        return model.actuator_forcerange[index] / gain
    if is_motor and on_joint and gear and model.jnt_actfrclimited[joint]:
        return model.jnt_actfrcrange[joint] / (gain * gear)
    return 0.0, 0.0
