"""Many rollouts at once, on a `mujoco.rollout.Rollout` of their own."""

import os
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from mujoco.rollout import Rollout

from mppi_ros.core.plan import SHORTEST
from mppi_ros.errors import InputError
from mppi_ros.mjcf.conversion import Array, prepare, record
from mppi_ros.mjcf.loading import CONTROL, parts_in, refuse_callbacks
from mppi_ros.mjcf.robot import Robot

LONGEST_FIRST = 1.0 + SHORTEST  # the first step of a plan, in steps
MAX_BYTES = min(4 * 2**30, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
MAX_ROWS = 2**24  # samples x steps: the kernels count rows in float32


def table_width(robot: Robot) -> int:
    """Floats in a row of the table: the state, padded so that four can be read at a time."""
    return -(-len(robot.sources) // 4) * 4


def refuse_if_too_large(robot: Robot, samples: int, variants: int, steps: int, hold: int) -> None:
    """MuJoCo reports every physics step of every rollout, and the costs a copy of every step."""
    a_row = robot.physics.nbytes + robot.control.nbytes + robot.model.nsensordata * 8
    a_step = 4 * (4 * table_width(robot) + 4 * len(robot.controls) + 32)
    size = samples * variants * (_most_rows(steps, hold) * a_row + (steps + 2) * a_step)
    size += variants * robot.model.nbuffer
    if size > MAX_BYTES or samples * steps > MAX_ROWS:
        raise InputError(
            f"mppi.samples: {samples * variants} rollouts of {steps * hold} physics steps need "
            f"{size / 2**30:.1f} GiB of memory, and the limit is {MAX_BYTES / 2**30:.1f} GiB. "
            "Lower mppi.samples or mppi.steps, or raise model.timestep"
        )


def _most_rows(steps: int, hold: int) -> int:
    return (steps - 1) * hold + round(LONGEST_FIRST * hold + 0.5) + 1


class Batch:
    """Rolls out every sample on each of `models`. One thread at a time may call it.

    The models and buffers are its own, so nothing can change them while the workers run.
    """

    def __init__(
        self, robot: Robot, models: Sequence[Any], samples: int, steps: int, hold: int, threads: int
    ) -> None:
        self.samples, self.steps, self._robot, self._hold = samples, steps, robot, hold
        self._timestep = float(models[0].opt.timestep)
        self._models = [model for model in models for _ in range(samples)]
        runs, model = len(self._models), models[0]
        self.threads = min(threads, runs)
        self._workers = [mujoco.MjData(model) for _ in range(self.threads)]
        self._pool = Rollout(nthread=self.threads if self.threads > 1 else 0)
        self._control_spec = parts_in(model, CONTROL)  # an empty part would cost time at each step
        self._initial = np.tile(robot.physics, (runs, 1))
        # The same for every rollout, so that no result depends on which worker had what before.
        self._warm_start = np.zeros((runs, model.nv), mujoco.MJTNUM_DTYPE)
        self._widths = len(robot.physics), len(robot.control), model.nsensordata
        size = runs * _most_rows(steps, hold)
        self._memory = [np.zeros(size * width, mujoco.MJTNUM_DTYPE) for width in self._widths]
        self._views: dict[int, list[Array]] = {}
        self._table_shape = len(models), samples * steps * table_width(robot)

    def run(
        self, start: Array, origin: Array, first_dt: float, actions: Array
    ) -> tuple[Array, int]:
        """A flat table [samples, T, width] of states for each model, and how many rollouts failed.

        `start` [S] and the result count from `origin` [S]. `actions` is [samples, T, A].
        """
        refuse_callbacks()
        first = max(round(first_dt / self._timestep), 1)
        physics, controls, sensors = self._buffers(first)
        layout = first, self._hold, self._robot.sources
        prepare(start, origin, actions, *layout, self._initial, controls)
        physics, sensors = self._pool.rollout(
            self._models,
            self._workers,
            self._initial,
            controls,
            control_spec=self._control_spec,
            skip_checks=True,
            nstep=physics.shape[1],
            initial_warmstart=self._warm_start,
            state=physics,
            sensordata=sensors,
        )
        table = np.empty(self._table_shape, np.float32)  # a replay may still read the last one
        by_run = table.reshape(len(physics), self.steps, -1)
        vectors = physics, controls, sensors
        failed = record(start, origin, actions, self._timestep, *layout, *vectors, by_run)
        return table, failed

    def close(self) -> None:
        """Ends the workers."""
        self._pool.close()

    def _buffers(self, first: int) -> list[Array]:
        """Physics, controls and sensors [rollouts, rows, width], with one row beyond the horizon.

        Each is the front of a flat array: MuJoCo would leave a strided slice unwritten.
        """
        if first not in self._views:
            runs, rows = len(self._models), first + (self.steps - 1) * self._hold + 1
            self._views[first] = [
                memory[: runs * rows * width].reshape(runs, rows, width)
                for memory, width in zip(self._memory, self._widths, strict=True)
            ]
        return self._views[first]
