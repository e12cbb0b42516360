"""The model in float64, one state at a time: for plants, delay compensation and fitting."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from mppi_ros.compiler import fields
from mppi_ros.compiler.graph import Graph
from mppi_ros.compiler.link import LINKED, link
from mppi_ros.compiler.source import FLOAT64, Writer, define
from mppi_ros.core.declarations import signature
from mppi_ros.core.rollout import next_state
from mppi_ros.errors import InputError

Array = NDArray[np.float64]
step: Any = LINKED  # generated, and bound by `link`


def _integrate(values: Array, actions: Array, durations: Array, states: Array) -> None:
    for run in range(durations.shape[0]):
        for i in range(durations.shape[1]):
            dt = durations[run, i]
            after = step(values, states[run, i], actions[run, i], dt)
            for j in range(len(after)):
                states[run, i + 1, j] = after[j] if dt > 0.0 else states[run, i, j]


@cache
def _compiled(source: str) -> Any:
    kind = "void(f8[::1], f8[:, :, ::1], f8[:, ::1], f8[:, :, ::1])"
    options = {"error_model": "numpy", "_nrt": False}
    outer = njit(kind, cache=True, nogil=True, **options)
    return link(
        _integrate, {"step": define(source, FLOAT64)["step"]}, source, njit(**options), outer
    )


class Predictor:
    """Steps the very model that the controller rolls out. A step of no duration changes nothing."""

    def __init__(self, model: Any) -> None:
        self._state, action_kind, _ = signature(model)
        self._actions = len(action_kind._fields)
        graph = Graph()
        state, action = (
            kind._make(graph.leaf(f"{name}[{i}]") for i in range(len(kind._fields)))
            for name, kind in (("state", self._state), ("action", action_kind))
        )
        symbols = fields.symbolic(model, graph, uniform=False)
        after = tuple(next_state(symbols, state, action, graph.leaf("dt")))
        self._integrate = _compiled(Writer().function("step(fields, state, action, dt)", after))
        self._structure = fields.split(model)[1]
        self.model = model

    @property
    def model(self) -> Any:
        """The model. Assigning one with other float fields compiles nothing."""
        return self._model

    @model.setter
    def model(self, model: Any) -> None:
        values, structure = fields.split(model)
        if structure != self._structure:
            raise InputError("only the float fields of a predictor's model can change")
        self._model, self._values = model, np.array(values, np.float64)

    def step(self, state: Sequence[float], action: Sequence[float], dt: float) -> Any:
        """The model's `State` after one step."""
        return self._state._make(self.rollout(state, (action,), (dt,))[1].tolist())

    def rollout(self, state: ArrayLike, actions: ArrayLike, durations: ArrayLike) -> Array:
        """States [n + 1, S] from a state [S], actions [n, A] and durations [n]."""
        return self.rollouts((state,), actions, (durations,))[0]  # type: ignore

    def rollouts(self, states: ArrayLike, actions: ArrayLike, durations: ArrayLike) -> Array:
        """States [m, n + 1, S] from states [m, S], actions [m, n, A] and durations [m, n]."""
        durations = np.array(durations, np.float64, order="C")
        runs, steps = durations.shape
        actions = np.array(actions, np.float64, order="C").reshape(runs, steps, self._actions)
        result = np.empty((runs, steps + 1, len(self._state._fields)))
        result[:, 0] = states
        self._integrate(self._values, actions, durations, result)
        return result
