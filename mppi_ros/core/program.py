"""A problem as generated source: `begin`, `advance` and `conclude`, for `populate_cost`."""

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

import numpy as np

from mppi_ros.compiler import fields
from mppi_ros.compiler.graph import Graph
from mppi_ros.compiler.link import Jit, link
from mppi_ros.compiler.source import FLOAT64, Writer, define
from mppi_ros.core import rollout
from mppi_ros.core.context import Trail
from mppi_ros.core.declarations import signature
from mppi_ros.core.layout import DT, SPLINE_OFFSET, SPLINE_ROW, Shape
from mppi_ros.core.problem import Problem
from mppi_ros.errors import InputError

TABLES = ("spline", "grid", "recorded")
GENERATED = ("begin", "advance", "conclude")


class Program:
    """The compiled form of a problem, good for any values of its floats.

    A step's results are its cost. The detailed variant, for replays, adds the state, the action,
    each cost term and each term's violation.
    """

    def __init__(self, problem: Problem) -> None:
        self._parts = [(part, *fields.split(part)) for part in problem]  # as last seen
        self.state, self.action, _ = signature(problem.model)
        self._graph, self._writer = Graph(), Writer()
        self._sizes = len(self.action._fields), len(self.state._fields)
        self._sources = self._trace(fields.symbolic(problem, self._graph, uniform=True))
        self.tables = self._writer.tables  # those of TABLES that it reads
        self.operations = self._sources[False].split("def ")[2].count("\n")  # in a step
        constants = tuple(self._writer.constants.values())
        source = Writer().function("constants(fields)", constants, hoist=False)
        self._constants = define(source, FLOAT64)["constants"]
        self.shape = Shape.of(*self._sizes, len(constants))
        details = sum(self._sizes) + 2 * len(problem.costs)
        self.detailed_shape = Shape.of(*self._sizes, len(constants), details)

    def constants(self, problem: Problem) -> Any:
        """The values that the kernels need for a problem of the same structure."""
        floats = []
        for index, part in enumerate(problem):
            last, values, compiled = self._parts[index]
            if part is not last:
                values, structure = fields.split(part)
                if structure != compiled:
                    raise InputError(
                        "only float fields can change while running; other types, other int "
                        "fields or lists of another length need a new controller"
                    )
                self._parts[index] = part, values, compiled
            floats += values
        with np.errstate(all="ignore"):  # a branch that is not taken may divide by zero
            return np.array(self._constants(list(np.array(floats))), np.float32)

    def link(
        self,
        entry: Any,
        target: Callable[[str, tuple[str, ...]], dict[str, Any]],
        sizes: Mapping[str, int],
        inner: Jit,
        outer: Jit,
        detailed: bool = False,
    ) -> Any:
        """`entry` and the stages it calls, for this program and a target's primitives and sizes."""
        shape, source = self.detailed_shape if detailed else self.shape, self._sources[detailed]
        source = source.replace("STRIDE", str(sizes["STRIDE"]))
        bindings = {**target(source, GENERATED), **sizes, "SHAPE": shape}
        return link(entry, bindings, f"{source}{shape}", inner, outer)

    def _trace(self, problem: Problem) -> dict[bool, str]:
        leaf, slots = self._graph.leaf, count()
        state, action, trail = (
            kind._make(leaf(f"carry[{next(slots)}]") for _ in kind._fields)
            for kind in (self.state, self.action, Trail)
        )
        carry = rollout.Carry(state, action, trail)
        start = self._input(SPLINE_ROW), self._input(SPLINE_OFFSET)
        wanted = [
            leaf(f"load(tile, perturbation, {i} * STRIDE)") + leaf(f"spread(inputs, nominal, {i})")
            for i in range(len(action))
        ]
        after, applied, running, during = rollout.step(
            problem, start, carry, wanted, leaf("dt"), leaf("row")
        )
        terminal, at_end = rollout.conclusion(problem, start, carry, self._input(DT))
        on_spline = "place" in vars(during) or "place" in vars(at_end)
        following = (*after, *applied, *during.trail(on_spline))
        tables = ", ".join(TABLES)
        advance = (
            f"advance(carry, constants, dt, row, tile, perturbation, inputs, nominal, {tables})"
        )
        conclude = f"conclude(carry, constants, inputs, {tables})"
        sources = {}
        for detailed in (False, True):
            stepped = (running.cost, *after, *applied, *running.terms, *running.violations)
            ended = (terminal.cost, *state, *action, *terminal.terms, *terminal.violations)
            kept = slice(None if detailed else 1)
            sources[detailed] = self._writer.function(advance, (following, stepped[kept]))
            sources[detailed] += self._writer.function(conclude, ended[kept])
        begin = self._begin(rollout.first_trail(start, on_spline))
        return {detailed: begin + source for detailed, source in sources.items()}

    def _begin(self, trail: Trail) -> str:
        """Loads the first carry, and the constants so that they can stay in registers."""
        shape = Shape.of(*self._sizes, len(self._writer.constants))
        state = map(self._input, range(shape.state, shape.constants))
        action = map(self._input, range(shape.previous, shape.state))
        constants = tuple(map(self._input, range(shape.constants, shape.nominal)))
        results = ((*state, *action, *trail), constants, 0.0)
        return self._writer.function("begin(inputs, spline)", results)

    def _input(self, index: int) -> Any:
        return self._graph.leaf(f"spread(inputs, {index}, 0)")
