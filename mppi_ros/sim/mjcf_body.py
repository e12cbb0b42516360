"""The MJCF model that the controller plans with, as the plant, at the file's own timestep."""

import math
from typing import Any

import mujoco

from mppi_ros.driver.messages import JointStates, Odometry
from mppi_ros.errors import InputError
from mppi_ros.mjcf.conversion import quaternion
from mppi_ros.mjcf.loading import variant
from mppi_ros.settings.schema import Settings

LONGEST_STEP = 0.01  # s: the simulation's tick


class MjcfBody:
    """A `Body`. `plant.grip` scales sliding friction, and `plant.lag` the actuators' filters."""

    def __init__(self, settings: Settings) -> None:
        self._robot = robot = settings.model.robot()
        self.timestep = min(float(robot.model.opt.timestep), LONGEST_STEP)
        plant = settings.plant
        self._model = variant(robot.model, self.timestep, friction=plant.grip, lag=plant.lag)
        self._data = mujoco.MjData(self._model)
        self._type = robot.signature.state
        self.place()

    def place(self, **values: float) -> None:
        known = {name: value for name, value in values.items() if name in self._type._fields}
        self._robot.write(self._data, self._type(**known))
        self._read()

    def step(self, action: Any) -> None:
        self._data.ctrl = action
        mujoco.mj_step(self._model, self._data)
        if (warnings := self._data.warning.number).any():  # MuJoCo would go on from qpos0
            cause = mujoco.mju_warningText(int(warnings.argmax()), 0)
            raise InputError(f"model.file: {self._robot.path} failed as the plant: {cause}")
        self._read()

    def joint_states(self, time: float) -> JointStates | None:
        """Every joint and mocap body, with whole turns counted as an encoder does."""
        readings, state = self._robot.fields.readings, self._unwrapped
        positions = [getattr(state, position, 0.0) for position, _ in readings.values()]
        velocities = [getattr(state, velocity, 0.0) for _, velocity in readings.values()]
        return JointStates(time, list(readings), positions, velocities) if readings else None

    def in_space(self, odometry: Odometry) -> Odometry:
        """Planar `odometry` with the base's height, tilt and their rates."""
        if self._robot.base is None:
            return odometry
        state = self.state
        w, x, y, z = quaternion(state.roll, state.pitch, odometry.yaw)
        return odometry._replace(
            position=(*odometry.position[:2], state.z),
            orientation=(x, y, z, w),
            linear=(*odometry.linear[:2], state.vertical_speed),
            angular=(state.roll_rate, state.pitch_rate, odometry.angular[2]),
        )

    def _read(self) -> None:
        if self._model.nsensor:  # a step leaves them as they were before it
            mujoco.mj_forward(self._model, self._data)
        self._unwrapped = state = self._type._make(self._robot.read(self._data))
        angles = {name: math.remainder(getattr(state, name), math.tau) for name in state._angles}
        self.state = state._replace(**angles)
