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
from mppi_ros.compiler.primitives import Buffer, load, real, spread, store
from mppi_ros.compiler.vector import LANES
from mppi_ros.core.layout import EXTRA_STEPS, FIRST_DT, MEAN, ORIGIN_X, ORIGIN_Y, Shape
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.core.settings import MppiSettings
from mppi_ros.core.stages import cell, clear, generate_action_weights, reduce_actions
from mppi_ros.errors import InputError
from mppi_ros.mjcf.batch import Batch, refuse_if_too_large, table_width
from mppi_ros.mjcf.loading import steps_in, variant

SHAPE: Shape = LINKED
AXES = {"x": ORIGIN_X, "y": ORIGIN_Y}


class Sampler:
    """Draws the samples of some inputs, and has a batch roll them out. For one thread."""

    def __init__(self, program: Program, kernel: Any, batch: Batch) -> None:
        self.batch, self._kernel, self._shape = batch, kernel, program.detailed_shape
        shape, fields = self._shape, program.state._fields
        self._strips = -(-batch.samples // LANES)
        tiles = np.zeros((self._strips, batch.steps + EXTRA_STEPS, shape.rows, LANES), np.float32)
        self._tiles = tiles.reshape(-1)
        first = shape.actions + 2 + len(fields)  # after the noise, density, cost and state
        self._drawn = tiles[:, : batch.steps, first : first + shape.actions].transpose(0, 3, 1, 2)
        self._by_strip = np.zeros(self._drawn.shape, np.float32)
        self._actions = self._by_strip.reshape(-1, batch.steps, shape.actions)[: batch.samples]
        self._origin = np.zeros(len(fields))
        self._axes = [(fields.index(name), at) for name, at in AXES.items() if name in fields]

    def score(self, inputs: Floats, tables: tuple[Floats, ...], tiles: Floats) -> None:
        """Stages 1 to 3, with the states that `tables` has recorded."""
        self._kernel(self._strips, self.batch.steps, inputs, tables, tiles)

    def roll_out(self, inputs: Floats, tables: tuple[Floats, ...]) -> tuple[Floats, int]:
        """See `Batch.run`. The limited actions depend on no state, so any table will do."""
        self.score(inputs, tables, self._tiles)
        self._by_strip[...] = self._drawn
        for field, at in self._axes:
            self._origin[field] = inputs.item(at)
        start = inputs[self._shape.state : self._shape.constants]
        return self.batch.run(start, self._origin, inputs.item(FIRST_DT), self._actions)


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
        models = [variant(robot.model, timestep, m, f, bodies=robot.varied) for m, f in variants]
        batch = Batch(robot, models, self.samples, self.steps, hold, threads)
        self.description = (
            f"{batch.threads} thread{'s' * (batch.threads > 1)}, "
            f"{len(models) * self.samples} rollouts, physics steps of {1e3 * timestep:.3g} ms"
        )

        kernel, nominal = link_replay(program), [variant(robot.model, timestep)]
        self._sampler = Sampler(program, kernel, batch)
        self._sampler_of_plans = lambda: Sampler(
            program, kernel, Batch(robot, nominal, 1, settings.steps, hold, 1)
        )
        self._of_thread = threading.local()  # each thread that replays has such a sampler
        self._replayer, self._shape = Replayer(program, self.steps), program.shape
        signature = "void(i8, i8, f4[::1], f4[:, ::1], f4[::1])"
        self._weigh = link_cpu(program, weigh, signature, detailed=True, strips=1)
        size = -(-self.samples // LANES) * program.detailed_shape.tile_rows(self.steps) * LANES
        self._tiles = np.zeros((len(models), size), np.float32)  # for each variant
        self._flat_sums = self.sums.reshape(-1)
        self.set_table("recorded", np.zeros(table_width(robot), np.float32))
        self._warm_up(program.state())

    def solve(self) -> Floats:
        """See `Backend`."""
        inputs, tiles = self.inputs, self._tiles
        recorded, failed = self._sampler.roll_out(inputs, self.tables)
        self.diverged += failed
        for i in reversed(range(len(tiles))):  # the first variant's table stays, for replays
            self.tables = (*self.tables[:-1], recorded[i])
            self._sampler.score(inputs, self.tables, tiles[i])
        self._weigh(self.samples, self.steps, inputs, tiles, self._flat_sums)
        return self.sums

    def replay(self, inputs: Floats, tables: tuple[Floats, ...], samples: int) -> Floats:
        """See `Backend`. Samples are in the table; the plan runs now, on the file's own model."""
        if samples == 1 and not inputs[self._shape.mixing : self._shape.previous].any():
            if not hasattr(self._of_thread, "sampler"):
                self._of_thread.sampler = self._sampler_of_plans()
            recorded, _ = self._of_thread.sampler.roll_out(inputs, tables)
            tables = (*tables[:-1], recorded[0])
        return self._replayer(inputs, tables, samples)

    def close(self) -> None:
        """See `Backend`."""
        self._sampler.batch.close()

    def _warm_up(self, state: Any) -> None:
        """Compiles what is left to compile, now rather than in the first call."""
        inputs = np.zeros_like(self.inputs)
        inputs[self._shape.state : self._shape.constants] = state
        self.replay(inputs, self.tables, 1)


def weigh(samples: int, steps: int, inputs: Buffer, tiles: Any, sums: Buffer) -> None:
    """Stages 4 and 5, a strip at a time, on the mean of the costs in each variant's tiles."""
    record, pitch = MEAN + SHAPE.actions, cell(0, steps + EXTRA_STEPS, 0)
    share = real(1.0 / len(tiles))
    for step in range(steps + EXTRA_STEPS):
        clear(sums, step * record)
    for sample in range(0, samples, LANES):
        column = sample // LANES * pitch
        tile = tiles[0, column:]
        whole = real(0.0) * spread(inputs, FIRST_DT, 0)
        for step in range(steps + 1):
            at = cell(0, step, SHAPE.actions + 1)
            cost = share * load(tile, at, 0)
            for other in range(1, len(tiles)):
                cost += share * load(tiles[other], column, at)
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
