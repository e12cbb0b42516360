"""Names every number of a robot's state, and notes where MuJoCo keeps it."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

import mujoco
import numpy as np

from mppi_ros.errors import InputError
from mppi_ros.mjcf import conversion
from mppi_ros.mjcf.conversion import BASE, IN_CONTROL, IN_PHYSICS, OF_BASE
from mppi_ros.mjcf.loading import CONTROL, PHYSICS, Part, place_of
from mppi_ros.mjcf.names import POSITION, QUATERNION, choices, claim

FREE, BALL, SLIDE, HINGE = range(4)  # mjtJoint
LINEAR, ANGULAR = ("_vx", "_vy", "_vz"), ("_wx", "_wy", "_wz")
# For each type of joint, the parts of its position and of its velocity.
PARTS = {
    FREE: (POSITION + QUATERNION, LINEAR + ANGULAR),
    BALL: (QUATERNION, ANGULAR),
    SLIDE: (("",), ("_velocity",)),
    HINGE: (("",), ("_velocity",)),
}


class Fields:
    """In order: the base, each joint, activations, mocap bodies, named equalities and sensors."""

    def __init__(self, model: Any, base: int | None) -> None:
        self._model = model
        self._taken = {"time"}  # the first column of a log
        self.sources: dict[str, tuple[int, int]] = {}
        # By name in joint_states: the fields that its position and its velocity measure.
        self.readings: dict[str, tuple[str, str]] = {}
        self.joints: list[str] = []  # those names that give a joint's position
        self.angles: list[str] = []  # fields to which a whole turn makes no difference
        self.integrators: dict[int, str] = {}  # by actuator: the name that gives its activation
        if base is not None:
            self._add_base(base)
        for joint in range(model.njnt):
            if joint != base:
                self._add_joint(joint)
        self._taken |= {"x", "y", "yaw"}  # these place the robot, so only joints may have them
        self._add_activations()
        self._add_settings()
        self._add_sensors()

    def _add(self, names: Iterable[str], source: int, start: int) -> None:
        self.sources |= {name: (source, int(start) + i) for i, name in enumerate(names)}

    def _addresses(self, joint: int) -> tuple[int, int]:
        model = self._model
        return (
            place_of(model, PHYSICS, Part.mjSTATE_QPOS) + model.jnt_qposadr[joint],
            place_of(model, PHYSICS, Part.mjSTATE_QVEL) + model.jnt_dofadr[joint],
        )

    def _add_base(self, joint: int) -> None:
        """What Odometry carries: the pose in the world, the velocities in the body's frame."""
        position, velocity = self._addresses(joint)
        self._add(BASE[:3], IN_PHYSICS, position)
        self._add(BASE[3:6], OF_BASE, position + 3)
        self._add(BASE[6:9], OF_BASE, velocity)
        self._add(BASE[9:], IN_PHYSICS, velocity + 3)
        self._taken.update(BASE)
        self.angles += ["roll", "yaw"]

    def _add_joint(self, joint: int) -> None:
        name, kind = joint_name(self._model, joint), int(self._model.jnt_type[joint])
        parts, rates = PARTS[kind]
        fields = claim(self._taken, name, "joint", parts + rates)
        positions, velocities = fields[: len(parts)], fields[len(parts) :]
        for names, address in zip((positions, velocities), self._addresses(joint), strict=True):
            self._add(names, IN_PHYSICS, address)
        # An angular velocity is not the rate of any position, so it has entries of its own.
        paired = velocities[:-3] if kind in (FREE, BALL) else velocities
        for part, position, velocity in zip_longest(parts, positions, paired, fillvalue=""):
            self.readings[name + part] = (position, velocity)
            self.joints.append(name + part)
        for part, velocity in zip(ANGULAR, velocities[len(paired) :], strict=False):
            self.readings[name + part] = ("", velocity)
        if kind == HINGE and _spins_freely(self._model, joint):
            self.angles += positions

    def _add_activations(self) -> None:
        model = self._model
        start = place_of(model, PHYSICS, Part.mjSTATE_ACT)
        for index in np.flatnonzero(model.actuator_actnum).tolist():
            name = f"{actuator_name(model, index)}_activation"
            parts = _numbered(model.actuator_actnum[index])
            if integrates(
                model, index
            ):  # it never forgets, so a prediction could be wrong for ever
                fields = self._readable(name, "state", parts)
                self.integrators[index] = next(reversed(self.readings))
            else:
                fields = claim(self._taken, name, "state", parts)
            self._add(fields, IN_PHYSICS, start + model.actuator_actadr[index])

    def _add_settings(self) -> None:
        """What no rollout changes: mocap poses, and which equalities hold."""
        model = self._model
        for body in np.flatnonzero(model.body_mocapid >= 0).tolist():
            name, slot = model.body(body).name or f"mocap_{body}", model.body_mocapid[body]
            parts = POSITION + QUATERNION
            fields = self._readable(name, "mocap", parts)
            position = place_of(model, CONTROL, Part.mjSTATE_MOCAP_POS) + 3 * slot
            orientation = place_of(model, CONTROL, Part.mjSTATE_MOCAP_QUAT) + 4 * slot
            self._add(fields[:3], IN_CONTROL, position)
            self._add(fields[3:], IN_CONTROL, orientation)
        start = place_of(model, CONTROL, Part.mjSTATE_EQ_ACTIVE)
        for index in range(model.neq):
            if name := model.equality(index).name:
                self._add(self._readable(name, "equality", ("_active",)), IN_CONTROL, start + index)

    def _readable(self, name: str, kind: str, parts: tuple[str, ...]) -> list[str]:
        fields = claim(self._taken, name, kind, parts)
        for part, field in zip(parts, fields, strict=True):
            self.readings[field if name + part in self.readings else name + part] = (field, "")
        return fields

    def _add_sensors(self) -> None:
        """Those with a name, apart from `user` sensors, which only a callback could fill."""
        model = self._model
        for index in range(model.nsensor):
            name, size = model.sensor(index).name, model.sensor_dim[index]
            if not name or model.sensor_type[index] == int(mujoco.mjtSensor.mjSENS_USER):
                continue
            turns = model.sensor_datatype[index] == int(mujoco.mjtDataType.mjDATATYPE_QUATERNION)
            parts = QUATERNION if turns else POSITION if size == 3 else _numbered(size)
            forced = model.sensor_needstage[index] == int(mujoco.mjtStage.mjSTAGE_ACC)
            source = conversion.SENSOR_DURING if forced else conversion.SENSOR_AFTER
            self._add(claim(self._taken, name, "sensor", parts), source, model.sensor_adr[index])


def joint_name(model: Any, joint: int) -> str:
    """Its own; a free joint with none goes by its body's."""
    body = model.body(model.jnt_bodyid[joint]).name if model.jnt_type[joint] == FREE else ""
    return model.joint(joint).name or body or f"joint_{joint}"


def actuator_name(model: Any, index: int) -> str:
    """Its own; one with none goes by its joint's."""
    joint = driven_joint(model, index)
    unnamed = joint_name(model, joint) if joint >= 0 else f"actuator_{index}"
    return model.actuator(index).name or unnamed


def driven_joint(model: Any, index: int) -> int:
    """The joint that an actuator acts on directly, or -1."""
    direct = model.actuator_trntype[index] <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    return int(model.actuator_trnid[index, 0]) if direct else -1


def integrates(model: Any, index: int) -> bool:
    """Whether an actuator's control is the rate of its activation."""
    return bool(model.actuator_dyntype[index] == int(mujoco.mjtDyn.mjDYN_INTEGRATOR))


def find_base(model: Any, data: Any, wanted: str) -> int | None:
    """The free joint called `wanted`; for `auto`, that of the first body that is driven."""
    free = {joint_name(model, j): j for j in np.flatnonzero(model.jnt_type == FREE).tolist()}
    if wanted == "auto":
        rows = zip(data.moment_rowadr, data.moment_rownnz, strict=True)
        dofs = [dof for start, size in rows for dof in data.moment_colind[start : start + size]]
        driven = model.body_rootid[model.dof_bodyid[dofs]]
        return next((j for j in free.values() if model.jnt_bodyid[j] in driven), None)
    if wanted != "none" and wanted not in free:
        raise InputError(f"model.base: no free joint {wanted!r}; {choices(wanted, free)}")
    return free.get(wanted)


def _numbered(size: int) -> tuple[str, ...]:
    return tuple(f"_{i}" for i in range(size)) if size > 1 else ("",)


def _spins_freely(model: Any, joint: int) -> bool:
    """Whether no limit, spring, tendon, equality or servo counts the hinge's turns."""
    in_tendons = model.wrap_objid[model.wrap_type == int(mujoco.mjtWrap.mjWRAP_JOINT)]
    coupled = model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)
    stiff = (model.actuator_biasprm[:, 1] != 0.0) | (model.actuator_plugin >= 0)
    servos = [driven_joint(model, index) for index in np.flatnonzero(stiff).tolist()]
    counted = (in_tendons, model.eq_obj1id[coupled], model.eq_obj2id[coupled], servos)
    held = model.jnt_limited[joint] or model.jnt_stiffness[joint]
    return not held and joint not in np.concatenate(counted)
