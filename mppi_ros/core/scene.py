"""Keeps the kernels' picture of the world current: the problem, its tables, the vehicle's place."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mppi_ros.backends.backend import Backend
from mppi_ros.core.grid import Grid
from mppi_ros.core.inputs import Inputs
from mppi_ros.core.layout import ORIGIN_X, ORIGIN_Y, SPLINE_OFFSET, SPLINE_ROW
from mppi_ros.core.problem import Problem
from mppi_ros.core.program import Program
from mppi_ros.core.spline import Spline
from mppi_ros.errors import InputError

ORIGIN_RANGE = 100.0  # m that the vehicle may be from the origin; float32 resolves 8 um there
SAME_PLACE = 0.5  # m


class Scene:
    """The controller calls all of this with its mutex held."""

    def __init__(
        self, program: Program, problem: Problem, backend: Backend, inputs: Inputs
    ) -> None:
        self.problem, self._program, self._backend, self._inputs = problem, program, backend, inputs
        self._names: tuple[str, ...] = program.state._fields
        self._x, self._y, self._yaw = (
            self._names.index(name) if name in self._names else None for name in ("x", "y", "yaw")
        )
        self.origin = np.zeros(len(self._names))  # as a state
        self._origins = [(i, 0.0) for i in (self._x, self._y) if i is not None]
        self.spline: Spline | None = None
        self.progress: float | None = None
        self.offset = 0.0
        self._seen: list[float] | None = None  # the last state
        self.change()
        Spline([(0.0, 0.0), (1.0, 0.0)]).project(0.0, 0.0)  # compiles now rather than in mid-run

    def change(self, **changes: Any) -> None:
        """Replaces parts of the problem."""
        problem = self.problem._replace(**changes)
        self._inputs.constants[:] = self._program.constants(problem)
        if self.spline and problem.limits != self.problem.limits:
            self._backend.set_table("spline", self.spline.table(problem.limits))
        self.problem = problem

    def set_spline(self, spline: Spline, table: Any = None) -> None:
        """Keeps the vehicle's progress if the new spline has the same place there.

        A route that covers the same ground twice can so be sent again without going back a lap.
        """
        old, self.spline = self.spline, spline
        self._backend.set_table(
            "spline", spline.table(self.problem.limits) if table is None else table
        )
        self.change(spline=spline.frame())
        if old and self.progress is not None:
            moved = math.dist(old.pose(self.progress)[:2], spline.pose(self.progress)[:2])
            self.progress = self.progress if moved < SAME_PLACE else None
        if self._seen is not None:  # so that a replay before the next call is still right
            self._locate(self._seen)

    def set_grid(self, grid: Grid) -> None:
        """Takes a new map."""
        self._backend.set_table("grid", grid.table)
        self.change(grid=grid.frame)

    def observe(self, state: Sequence[float]) -> None:
        """Writes the state, counted from an origin near it, and its place on the spline."""
        values = state.tolist() if isinstance(state, np.ndarray) else list(state)
        if len(values) != len(self._names) or not math.isfinite(sum(values)):
            raise InputError(f"expected finite {', '.join(self._names)}, not {state}")
        if self.spline:
            self._locate(values)
        elif "spline" in self._program.tables:
            raise InputError("the costs follow a spline: call set_spline before generate_action")
        self._seen = values.copy()
        for i, origin in self._origins:
            if abs(values[i] - origin) > ORIGIN_RANGE:
                self._move_origin(values)
                break
        for i, origin in self._origins:
            values[i] -= origin
        self._inputs.state[:] = values

    def _locate(self, state: list[float]) -> None:
        if self.spline is None or self._x is None or self._y is None:
            return
        yaw = None if self._yaw is None else state[self._yaw]
        self.progress, self.offset = self.spline.project(
            state[self._x], state[self._y], yaw, self.progress
        )
        header = self._inputs.header
        header[SPLINE_ROW], header[SPLINE_OFFSET] = self.spline.row(self.progress)

    def _move_origin(self, state: list[float]) -> None:
        self._origins = [(i, float(np.float32(round(state[i])))) for i, _ in self._origins]
        self.origin = np.zeros(len(state))
        for i, origin in self._origins:
            self.origin[i] = self._inputs.header[ORIGIN_X if i == self._x else ORIGIN_Y] = origin
        self.change(**{f"origin_{self._names[i]}": origin for i, origin in self._origins})
