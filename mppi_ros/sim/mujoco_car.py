"""The Formula Student car in MuJoCo: a sprung chassis on four wheels that grip by contact.

It is one particular car, whatever `model.*` says, so it shows what a wrong model does.
"""

import math
from pathlib import Path

import mujoco
import numpy as np

from mppi_ros.core.declarations import signature
from mppi_ros.errors import InputError
from mppi_ros.models.car import CarAction
from mppi_ros.models.chassis import GRAVITY, ChassisState
from mppi_ros.models.dynamic_bicycle import DynamicBicycle
from mppi_ros.settings.schema import Settings

MJCF = Path(__file__).with_name("formula_student.xml")
CORNERS = ("fl", "fr", "rl", "rr")
AIR = DynamicBicycle()  # its drag, downforce and rolling resistance are this car's
TYRE_STIFFNESS = 500.0  # m/s^2 per unit of slip, in the terms of MuJoCo's `solreffriction`
TYRE_KNEE = 0.085  # rad of slip at which the force has bent off
SLOWEST = 3.0  # m/s: below it the tyres' damping stays as it is, to remain stable


class MujocoCar:
    """A `Body`. Forces that MJCF cannot state are set here before each step."""

    def __init__(self, settings: Settings) -> None:
        if signature(settings.model).action._fields != CarAction._fields or (
            settings.footprint.length < 2.0
        ):
            raise InputError(
                "plant.type: mujoco is a 2.8 m Formula Student car, which this model and "
                "footprint do not describe; use plant.type: model"
            )
        self._model = model = mujoco.MjModel.from_xml_path(str(MJCF))
        self._data = mujoco.MjData(model)
        self.timestep = float(model.opt.timestep)
        self._grip = settings.plant.grip
        model.pair_friction[:, :2] *= self._grip
        model.actuator("steering").dynprm[0] *= settings.plant.lag
        self._chassis = model.body("chassis").id
        self._radius = float(model.geom("tyre_fl").size[0])
        self._torque = float(model.actuator("acceleration").gear[0])  # N m per m/s^2
        self._wheels = np.array([model.joint(f"wheel_{at}").dofadr[0] for at in CORNERS])
        self._springs = np.array([model.joint(f"spring_{at}").dofadr[0] for at in CORNERS])
        self._steering = [int(model.joint(f"steer_{at}").qposadr[0]) for at in CORNERS[:2]]
        self.place()

    def place(self, **values: float) -> None:
        state, data = ChassisState(**values), self._data
        mujoco.mj_resetData(self._model, data)
        cos, sin = math.cos(state.yaw), math.sin(state.yaw)
        data.qpos[:2] = state.x, state.y
        data.qpos[3:7] = math.cos(state.yaw / 2), 0.0, 0.0, math.sin(state.yaw / 2)
        data.qpos[self._steering] = data.act[0] = state.steering_angle
        data.qvel[0] = state.speed * cos - state.lateral_speed * sin
        data.qvel[1] = state.speed * sin + state.lateral_speed * cos
        data.qvel[5] = state.yaw_rate
        data.qvel[self._wheels] = state.speed / self._radius
        mujoco.mj_forward(self._model, data)
        self.state = state

    def step(self, action: CarAction) -> None:
        speed = math.hypot(self.state.speed, self.state.lateral_speed)
        self._shape_tyres(max(speed, SLOWEST))
        self._data.ctrl[0] = action.steering
        self._apply_resistance(speed)
        self._apply_torque(action.acceleration, speed)
        mujoco.mj_step(self._model, self._data)
        self.state = self._read()

    def _shape_tyres(self, speed: float) -> None:
        """Contact friction is linear in slip velocity up to its limit. A tyre's follows the slip
        angle, stiffens with load, and gives way gradually.
        """
        state, damping = self.state, self._model.pair_solreffriction[:, 1]
        stiffness = TYRE_STIFFNESS * (1.0 + AIR.downforce * speed * speed / (AIR.mass * GRAVITY))
        front = AIR.front_axle * state.yaw_rate - state.speed * math.tan(state.steering_angle)
        for axle, turning in ((slice(0, 2), front), (slice(2, 4), -AIR.rear_axle * state.yaw_rate)):
            slip = abs(state.lateral_speed + turning) / speed / (TYRE_KNEE * self._grip)
            slip = min(max(slip, 1e-3), 2.0)
            damping[axle] = -stiffness / speed * math.tanh(slip) / slip

    def _apply_resistance(self, speed: float) -> None:
        resistance = AIR.drag * speed + AIR.rolling_resistance / max(speed, 0.05)  # N s/m
        force = self._data.xfrc_applied[self._chassis]
        force[:2] = -resistance * self._data.qvel[:2]
        force[2] = -AIR.downforce * speed * speed

    def _apply_torque(self, acceleration: float, speed: float) -> None:
        """Shares torque by wheel load, as a car with four motors does."""
        load = np.maximum(-self._data.qfrc_spring[self._springs], 1.0)
        torque = load * (self._torque * acceleration / load.sum())
        self._data.qfrc_applied[self._wheels] = np.maximum(torque, 0.0)
        # Brakes are dampers, which cannot reverse a wheel, and ease off one that begins to lock.
        spin = np.maximum(self._data.qvel[self._wheels], max(0.8 * speed, 0.05) / self._radius)
        self._model.dof_damping[self._wheels] = np.maximum(-torque, 0.0) / spin

    def _read(self) -> ChassisState:
        position, velocity = self._data.qpos.tolist(), self._data.qvel.tolist()
        w, x, y, z = position[3:7]
        heading = math.atan2(2.0 * (w * z + x * y), 1.0 - 2.0 * (y * y + z * z))
        yaw = self.state.yaw + math.remainder(heading - self.state.yaw, math.tau)
        cos, sin = math.cos(yaw), math.sin(yaw)
        return ChassisState(
            x=position[0],
            y=position[1],
            yaw=yaw,
            speed=velocity[0] * cos + velocity[1] * sin,
            lateral_speed=velocity[1] * cos - velocity[0] * sin,
            yaw_rate=velocity[5],
            steering_angle=0.5 * sum(position[index] for index in self._steering),
        )
