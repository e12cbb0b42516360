"""The MuJoCo backend: MuJoCo moves the samples, and the CPU's stages do all the rest.

The stages run twice. The first pass gives each sample's limited actions. MuJoCo turns those into
a table of states, which the second pass scores.
"""

import math
import os
import threading
from typing import Any

import numpy as np

from mppi_ros.backends.backend import Backend, Floats
from mppi_ros.backends.cpu import Replayer
from mppi_ros.backends.cpu_kernels import link_cpu, link_replay
from mppi_ros.compiler.link import LINKED
from mppi_ros.compiler.primitives import Buffer, load, real, store
from mppi_ros.compiler.vector import LANES
from mppi_ros.core import layout
from mppi_ros.core.layout import EXTRA_STEPS, MEAN, Shape
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.core.settings import MppiSettings
from mppi_ros.core.stages import cell, clear, generate_action_weights, reduce_actions
from mppi_ros.errors import InputError
from mppi_ros.mjcf.batch import Batch, refuse_if_too_large, table_width
from mppi_ros.mjcf.loading import steps_in, variant

SHAPE: Shape = LINKED


class MujocoBackend(Backend):
    """Every sample runs on each variant of the model, and its cost is the mean over them.

    With one variant for each sample, the samples of the easiest variant would always win.
    """

    name = "mujoco"

    def __init__(self, program: Program, problem: Problem, settings: MppiSettings) -> None:
        robot, variants = problem.model.robot(), problem.model.variants()
        robot.refuse_if_edited()
        _refuse_unbounded(program.action._fields, problem)
        hold = steps_in(settings.dt, problem.model.timestep or robot.model.opt.timestep)
        refuse_if_too_large(robot, settings.samples, len(variants), settings.steps, hold)
        super().__init__(program, settings)
        timestep, threads = settings.dt / hold, settings.threads or len(os.sched_getaffinity(0))
        models = [variant(robot.model, timestep, *each, bodies=robot.varied) for each in variants]
        self._batch = Batch(robot, models, self.samples, self.steps, hold, threads)
        self._alone = (robot, [variant(robot.model, timestep)], 1, self.steps, hold, 1)
        self._of_thread = threading.local()  # a `Batch` of one rollout, for each that replays
        self.description = (
            f"{self._batch.threads} thread{'s' * (self._batch.threads > 1)}, "
            f"{len(models) * self.samples} rollouts, physics steps of {1e3 * timestep:.3g} ms"
        )

        self._shape, self._fields = program.shape, program.state._fields
        self._replayer, self._score = Replayer(program, self.steps), link_replay(program)
        signature = "void(i8, i8, i8, f4[::1], f4[::1], f4[::1])"
        self._weigh = link_cpu(program, weigh, signature, detailed=True, strips=1)
        self._strips = -(-self.samples // LANES)
        size = self._strips * program.detailed_shape.tile_rows(self.steps) * LANES
        self._tiles = np.zeros((len(models), size), np.float32)
        self.set_table("recorded", np.zeros(table_width(robot), np.float32))
        self._warm_up(program.state())

    def solve(self) -> Floats:
        """See `Backend`."""
        inputs, tiles = self.inputs, self._tiles
        table, failed = self._roll_out(self._batch, inputs, self.tables, self.samples)
        self.diverged += failed
        recorded = table.reshape(len(tiles), -1)
        for i in range(len(tiles) - 1, -1, -1):  # the first variant's stays, for replays
            self.tables = (*self.tables[:-1], recorded[i])
            self._score(self._strips, self.steps, inputs, self.tables, tiles[i])
        self._weigh(len(tiles), self.samples, self.steps, inputs, tiles.ravel(), self.sums.ravel())
        return self.sums

    def replay(self, inputs: Floats, tables: tuple[Floats, ...], samples: int) -> Floats:
        """See `Backend`. Samples are in the table already; the plan runs on the file's own model."""
        if samples == 1 and not inputs[self._shape.mixing : self._shape.previous].any():
            if not hasattr(self._of_thread, "batch"):
                self._of_thread.batch = Batch(*self._alone)
            table, _ = self._roll_out(self._of_thread.batch, inputs, tables, 1)
            tables = (*tables[:-1], table.ravel())
        return self._replayer(inputs, tables, samples)

    def close(self) -> None:
        """See `Backend`."""
        self._batch.close()

    def _roll_out(
        self, batch: Batch, inputs: Floats, tables: tuple[Floats, ...], samples: int
    ) -> tuple[Floats, int]:
        shape, fields, header = self._shape, self._fields, inputs.data
        details = self._replayer(inputs, tables, samples)  # cost, state, action, ...
        actions = np.ascontiguousarray(details[:, :-1, 1 + len(fields) :][..., : shape.actions])
        origin = np.zeros(len(fields))
        for name, at in (("x", layout.ORIGIN_X), ("y", layout.ORIGIN_Y)):
            if header[at]:
                origin[fields.index(name)] = header[at]
        start = inputs[shape.state : shape.constants]
        return batch.run(start, origin, header[layout.FIRST_DT], actions)

    def _warm_up(self, state: Any) -> None:
        """Compiles what is left to compile, now rather than in the first call."""
        inputs = np.zeros_like(self.inputs)
        inputs[self._shape.state : self._shape.constants] = state
        self.replay(inputs, self.tables, 1)


def weigh(
    variants: int, samples: int, steps: int, inputs: Buffer, tiles: Buffer, sums: Buffer
) -> None:
    """Stages 4 and 5, on the mean cost over the scored tiles of the variants."""
    size, record = len(tiles) // variants, MEAN + SHAPE.actions
    share = real(1.0 / variants)
    for step in range(steps + EXTRA_STEPS):
        clear(sums, step * record)
    for column, sample in zip(  # noqa: B905 (Numba's zip has no `strict`)
        range(0, size, cell(0, steps + EXTRA_STEPS, 0)), range(0, samples, LANES)
    ):
        tile = tiles[column:]
        whole = real(0.0) * load(tile, 0, 0)
        for step in range(steps + 1):
            at = cell(0, step, SHAPE.actions + 1)
            cost = share * load(tile, at, 0)
            for other in range(1, variants):
                cost += share * load(tile, at, other * size)
            store(tile, at, 0, cost)
            whole += cost
        generate_action_weights(tile, 0, sample, samples, steps, inputs, whole)
        for step in range(steps + EXTRA_STEPS):
            reduce_actions(tile, 0, step, steps, sums, step * record)


def _refuse_unbounded(names: tuple[str, ...], problem: Problem) -> None:
    for name, limits in zip(names, problem.actuators, strict=True):
        if not math.isfinite(limits.max - limits.min + limits.sigma):
            raise InputError(
                f"actions.{name}: the MJCF gives this actuator no range. Add a ctrlrange to it, "
                f"or set actions.{name}.min, .max and .sigma"
            )
