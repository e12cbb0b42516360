"""One rollout in steps of any length, to carry a state across its age and the delays."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mppi_ros.mjcf.conversion import Array
from mppi_ros.mjcf.loading import steps_in, variant
from mppi_ros.mjcf.robot import Robot


class MjcfPredictor:
    """Has the members of `Predictor` that the driver uses. Each thread needs its own."""

    def __init__(self, model: Any, robot: Robot) -> None:
        self.model, self._robot = model, robot
        self._timestep = robot.model.opt.timestep
        self._physics = variant(robot.model, self._timestep)
        self._data = mujoco.MjData(self._physics)

    def rollout(self, state: ArrayLike, actions: ArrayLike, durations: ArrayLike) -> Array:
        """States [n + 1, S], NaN from where MuJoCo gives up. Sensors lag by one physics step."""
        robot, physics, data = self._robot, self._physics, self._data
        durations = np.asarray(durations).tolist()
        states = np.full((len(durations) + 1, len(robot.sources)), np.nan)
        states[0] = state
        robot.write(data, states[0])
        data.warning.number[:] = 0
        for row, (action, duration) in enumerate(zip(np.asarray(actions), durations, strict=True)):
            if duration > 0.0:
                steps = steps_in(duration, self._timestep)
                physics.opt.timestep, data.ctrl = duration / steps, action
                mujoco.mj_step(physics, data, steps)
            if data.warning.number.any():
                break
            states[row + 1] = robot.read(data)
        return states

    def rollouts(self, states: Array, actions: Array, durations: Array) -> Array:
        """States [m, n + 1, S] from states [m, S], actions [m, n, A] and durations [m, n]."""
        runs = zip(states, np.reshape(actions, (*durations.shape, -1)), durations, strict=True)
        return np.array([self.rollout(*run) for run in runs])
