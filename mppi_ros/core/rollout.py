"""One step of a rollout on symbols: limit the action, step the model, score the state.

This is the only part of the kernels that is generated, because only it depends on the user's code.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mppi_ros.compiler.functions import clip
from mppi_ros.compiler.graph import apply, number
from mppi_ros.compiler.interpreter import run
from mppi_ros.core import spline
from mppi_ros.core.context import Context, Trail, in_rollout, in_world
from mppi_ros.core.declarations import signature
from mppi_ros.core.problem import Problem
from mppi_ros.errors import InputError


class Carry(NamedTuple):
    """What one step of a rollout hands to the next."""

    state: Any  # x and y count from the problem's origin
    action: Any
    trail: Trail


class Score(NamedTuple):
    """A step's cost, and what a replay reports of it."""

    cost: Any
    terms: list[Any]
    violations: list[Any]


Start = tuple[Any, Any]  # the vehicle's row of the spline table, and metres past that row


def first_trail(start: Start, on_spline: bool) -> Trail:
    """The trail at the start of every rollout."""
    row, offset = start
    cos, sin = (apply("read", "spline", row, 4, c) for c in (spline.COS, spline.SIN))
    return Trail(0.0, offset, cos, sin, 0.0) if on_spline else Trail(0.0, 0.0, 0.0, 0.0, 0.0)


def step(
    problem: Problem, start: Start, carry: Carry, wanted: Sequence[Any], dt: Any, row: Any
) -> tuple[Any, Any, Score, Context]:
    """The next state, the action that led to it, its score and its context."""
    action = carry.action._make(
        clip(clip(value, last - limit.rate * dt, last + limit.rate * dt), limit.min, limit.max)
        for value, last, limit in zip(wanted, carry.action, problem.actuators, strict=True)
    )
    before = in_world(problem, carry.state)
    if hasattr(problem.model, "recorded"):  # its states come from outside, as a table
        after = in_world(problem, problem.model.recorded(row))
    else:
        after = next_state(problem.model, before, action, dt)
    context = Context(problem, start, carry.trail, (before, carry.action), after, dt)
    terms = [_ask(cost, "running", after, action, context) for cost in problem.costs]
    violations = [_ask(cost, "violated", after, action, context) for cost in problem.costs]
    state = in_rollout(problem, after)
    # Zero times a non-finite state is NaN, which a cost's max(0.0, nan) would hide.
    cost = sum(terms) * (dt / problem.dt) + 0.0 * sum(state)
    return state, action, Score(cost, terms, violations), context


def conclusion(problem: Problem, start: Start, carry: Carry, dt: Any) -> tuple[Score, Context]:
    """The score of the horizon's last state, and its context."""
    state = in_world(problem, carry.state)
    trail = carry.trail._replace(time=carry.trail.time - dt)
    context = Context(problem, start, trail, (state, carry.action), state, dt)
    terms = [_ask(cost, "terminal", state, context) for cost in problem.costs]
    return Score(sum(terms), terms, [0.0] * len(terms)), context


def next_state(model: Any, state: Any, action: Any, dt: Any) -> Any:
    """`model.step` on symbols."""
    kind = signature(model).state
    after = run(model.step, state, action, dt)
    if not isinstance(after, tuple | list | np.ndarray) or len(after) != len(kind._fields):
        raise InputError(f"{_place(model.step)}: step must return {kind.__name__}{kind._fields}")
    return kind._make(_number(model.step, value) for value in after)


def _ask(cost: Any, method: str, *args: Any) -> Any:
    if not any(hasattr(cost, name) for name in ("running", "terminal", "violated")):
        raise InputError(f"cost {type(cost).__name__} needs a method running, terminal or violated")
    if not hasattr(cost, method):
        return 0.0
    function = getattr(cost, method)
    try:
        return _number(function, run(function, *args))
    except TypeError as error:  # the wrong arguments
        raise InputError(f"{_place(function)}: {method}: {error}") from None


def _number(function: Any, value: Any) -> Any:
    try:
        return number(value)
    except TypeError as error:
        raise InputError(f"{_place(function)}: result of {function.__name__}: {error}") from None


def _place(function: Any) -> str:
    return f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
