"""Compiles an MJCF file, refuses what rollouts cannot do, and makes variants of the result."""

import copy
import ctypes
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from mppi_ros.errors import InputError

Part = mujoco.mjtState
PHYSICS = int(Part.mjSTATE_FULLPHYSICS)  # what a rollout starts from and reports
# What a rollout is given at every step. Left out, each of these would go back to the model's
# default, or keep what the worker's last rollout had.
CONTROL = (
    int(Part.mjSTATE_CTRL)
    | int(Part.mjSTATE_EQ_ACTIVE)
    | int(Part.mjSTATE_MOCAP_POS)
    | int(Part.mjSTATE_MOCAP_QUAT)
    | int(Part.mjSTATE_USERDATA)
)
# Bytes of scratch memory for each worker; only those that it uses are ever resident. A worker that
# overflows its stack ends the process, and a <size memory> that suits the robot's usual motion may
# not suit its wildest sample. Filling this much takes so long that the watchdog stops the robot.
LEAST_ARENA = 2**29
_CALLBACKS = [getattr(mujoco, name) for name in dir(mujoco) if name.startswith("get_mjcb_")]
_FILTERS = (int(mujoco.mjtDyn.mjDYN_FILTER), int(mujoco.mjtDyn.mjDYN_FILTEREXACT))


def load(path: Path, text: bytes) -> tuple[Any, list[float]]:
    """The model in `text` with no delay left in it, and the delay (s) that each actuator had.

    The driver compensates an actuator's delay, and a cost wants a sensor's value on time.
    """
    _silence()
    name = str(path.absolute().with_suffix(".xml"))  # MuJoCo picks its parser by the suffix
    try:
        spec = mujoco.MjSpec.from_file(name, include={name: text})
        spec.memory = max(spec.memory, LEAST_ARENA)
        spec.njmax = spec.nconmax = spec.nstack = -1
        model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"not a valid MJCF file: {' '.join(str(error).split())}") from None
    if reason := _unsupported(model, spec):
        raise InputError(reason)
    delays = model.actuator_delay.tolist()
    model.actuator_delay[:] = model.sensor_delay[:] = model.sensor_interval[:] = 0.0
    # What sleeps is not part of the state, and would leak from one rollout into the next.
    model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    return model, delays


def refuse_callbacks() -> None:
    """Callbacks are global to the process, and every worker would queue for the GIL in them."""
    for getter in _CALLBACKS:
        if getter() is not None:
            setter = getter.__name__.replace("get", "set", 1)
            raise InputError(f"MuJoCo callbacks are not supported: call mujoco.{setter}(None)")


def place_of(model: Any, whole: int, part: Any) -> int:
    """Where `part` starts in a vector of the parts `whole`."""
    return int(mujoco.mj_stateSize(model, whole & (int(part) - 1)))


def parts_in(model: Any, whole: int) -> int:
    """Those of the parts `whole` that are not empty in this model."""
    bits = (whole & (1 << i) for i in range(whole.bit_length()))
    return sum(bit for bit in bits if mujoco.mj_stateSize(model, bit))


def steps_in(duration: float, timestep: float) -> int:
    """The fewest equal steps of at most `timestep` that fill `duration`."""
    return max(math.ceil(duration / timestep - 1e-6), 1)


def variant(
    model: Any,
    timestep: float,
    mass: float = 1.0,
    friction: float = 1.0,
    lag: float = 1.0,
    bodies: Sequence[int] | slice = slice(None),
) -> Any:
    """A copy with factors on the mass of `bodies`, on sliding friction and on actuator lags.

    Only numbers change. Models of different topology in one batch would corrupt memory.
    """
    model = copy.copy(model)
    model.opt.timestep = timestep
    model.geom_friction[:, 0] *= friction
    model.pair_friction[:, :2] *= friction
    model.actuator_dynprm[np.isin(model.actuator_dyntype, _FILTERS), 0] *= lag
    if mass != 1.0:
        model.body_mass[bodies] *= mass
        model.body_inertia[bodies] *= mass
        mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def _unsupported(model: Any, spec: Any) -> str:
    if model.names.decode(errors="ignore").encode() != model.names:
        return "a name is not valid UTF-8; save the file in that encoding"
    if not 0.0 < model.opt.timestep < math.inf:
        return f"<option timestep> must be above 0, not {model.opt.timestep:g}"
    if not model.nu:
        return "the model has no actuator to control"
    if model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_ACTUATION):
        return 'the model has <flag actuation="disable"/>, so nothing can be controlled'
    if model.npluginstate:
        return "plugins that keep a state are not supported: a rollout cannot restore it"
    if plugins := {each.plugin.plugin_name for each in spec.actuators} - {"", "mujoco.pid"}:
        return f"the actuator plugin {min(plugins)} is not supported: nothing says how it stops"
    ipc = model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_IPC)
    if (ipc and model.nflex) or np.any(getattr(model, "flex_ipc", False)):  # by flex since 4.x
        return "IPC contact is not supported: its state would leak from one rollout into the next"
    if mujoco.mj_stateSize(model, PHYSICS) > 1 + model.nq + model.nv + model.na + model.nhistory:
        return "plastic deformation is not supported: nothing measures it"
    custom = (
        (model.actuator_dyntype == int(mujoco.mjtDyn.mjDYN_USER))
        | (model.actuator_gaintype == int(mujoco.mjtGain.mjGAIN_USER))
        | (model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_USER))
    ) & (model.actuator_plugin < 0)
    if custom.any():
        name = model.actuator(int(custom.argmax())).name or custom.argmax()
        return f'actuator {name} is of type "user", which needs a callback; that is not supported'
    return ""


def _silence() -> None:
    """MuJoCo would print each diverged rollout, and write it to a file in the working folder.

    Its errors still print. The handler is a harmless C function, so that no worker needs the GIL.
    """
    config = mujoco.MjLogConfig.get()
    config.logto_file = False
    config.set()
    mujoco.set_mju_user_warning(ctypes.CDLL(None).strlen)
