"""Keeps the kernels' picture of the world current: the problem, its tables and its origin."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mppi_ros.backends.backend import Backend
from mppi_ros.core.grid import Grid
from mppi_ros.core.inputs import Inputs
from mppi_ros.core.layout import ORIGIN_X, ORIGIN_Y
from mppi_ros.core.memory import Memory
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.core.spline import Spline
from mppi_ros.errors import InputError

SAME_PLACE = 0.5  # m
WORLD = 1e8  # m from the world's origin; Earth's maps need a tenth of it


class Scene:
    """The controller calls all of this with its mutex held."""

    def __init__(
        self, program: Program, problem: Problem, backend: Backend, inputs: Inputs, memory: Memory
    ) -> None:
        self.problem, self._program, self._backend = problem, program, backend
        self._inputs, self._memory = inputs, memory
        names = program.state._fields
        for name in ("x", "y", "yaw"):
            memory[name] = names.index(name) if name in names else -1
        self.origin = np.zeros(len(names))  # as a state
        self.spline: Spline | None = None
        self.change()

    def change(self, **changes: Any) -> None:
        """Replaces parts of the problem."""
        problem = self.problem._replace(**changes)
        self._inputs.constants[:] = self._program.constants(problem)
        if self.spline and problem.limits != self.problem.limits:
            self._backend.set_table("spline", self.spline.table(problem.limits))
        self.problem = problem

    def set_spline(self, spline: Spline, table: Any) -> None:
        """Keeps the vehicle's progress if the new spline has the same place there.

        A route that covers the same ground twice can so be sent again without going back a lap.
        """
        old, self.spline, memory = self.spline, spline, self._memory
        self._backend.set_table("spline", table)
        self.change(spline=spline.frame())
        memory.spacing, memory.closed = spline.spacing, spline.closed
        memory.turn = math.pi * spline.reverse
        if old and not math.isnan(progress := float(memory.progress)):
            moved = math.dist(old.pose(progress)[:2], spline.pose(progress)[:2])
            memory.progress = progress if moved < SAME_PLACE else math.nan

    def set_grid(self, grid: Grid) -> None:
        """Takes a new map."""
        self._backend.set_table("grid", grid.table)
        self.change(grid=grid.frame)

    def move_origin(self, state: Sequence[float]) -> None:
        """Counts positions from a point near `state` that float32 holds exactly."""
        origin, origins = np.zeros_like(self.origin), {}
        for name in ("x", "y"):
            if (index := self._memory[name]) >= 0:
                if abs(state[index]) > WORLD:
                    raise InputError(f"the state's {name} is beyond {WORLD:.0e} m: {state[index]}")
                origins[f"origin_{name}"] = origin[index] = float(np.float32(round(state[index])))
        self.change(**origins)
        self.origin, point = origin, (self.problem.origin_x, self.problem.origin_y)
        self._memory.origin_x, self._memory.origin_y = point
        self._inputs.buffer[[ORIGIN_X, ORIGIN_Y]] = point
