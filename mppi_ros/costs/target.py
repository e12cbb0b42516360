"""Bring a joint, a sensor or any other part of the state to a value."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from mppi_ros.core.declarations import Setting
from mppi_ros.errors import InputError
from mppi_ros.mjcf.names import POSITION, QUATERNION, choices, identifier

Names = tuple[str, ...]


class Target(NamedTuple):
    """Penalises the distance of `of`, less `relative_to`, from `value`.

    A name is a field of the state, or the stem of several: `tip` for tip_x, tip_y and tip_z.
    """

    of: Annotated[Names, Setting("", "Joints, sensors or other states", live=False)] = ()
    value: Annotated[
        tuple[float, ...], Setting("", "Where they should be: one number for all, or one for each")
    ] = (0.0,)
    relative_to: Annotated[
        Names, Setting("", "States that the value counts from, such as a mocap goal", live=False)
    ] = ()
    weight: Annotated[float, Setting("", "Cost of the distance at each step", ge=0)] = 1.0
    terminal_weight: Annotated[float, Setting("", "And at the end of the horizon", ge=0)] = 0.0
    tolerance: Annotated[float, Setting("", "Distance that is free", ge=0)] = 0.0
    squared: Annotated[bool, Setting("", "Penalise the distance's square", live=False)] = True
    turns: Annotated[
        bool, Setting("", "Count whole turns of a hinge that spins freely", live=False)
    ] = False

    def check_state(self, state: Any) -> None:
        """Raises unless the names and values fit `state`, a state or its class."""
        own, others = _named(self, state)
        for i, field in enumerate(own if len(self.value) > 1 and not others else ()):
            if field.endswith(QUATERNION[0]) and self.value[i : i + 4] == (0.0,) * 4:
                raise InputError(f"value: the quaternion for {field} must not be zero")

    def running(self, state: Any, action: Any, context: Any) -> Any:
        """See the class."""
        return self.weight * self.penalty(state)

    def terminal(self, state: Any, context: Any) -> Any:
        """See the class."""
        return self.terminal_weight * self.penalty(state)

    def penalty(self, state: Any) -> Any:
        """The distance beyond the tolerance, or its square."""
        square = 0.0
        for terms in _terms(self, state):
            square += _square(terms, state, self.turns)
        distance = max(math.sqrt(square) - self.tolerance, 0.0)
        return distance * distance if self.squared else distance


def _square(terms: Sequence[tuple[str, Any]], state: Any, turns: bool) -> Any:
    """The squared distance of one field or one quaternion from its goal, as (field, goal)s."""
    if len(terms) == len(QUATERNION):  # q and -q are one orientation; about the angle squared
        size = sum(goal * goal for _, goal in terms)
        along = sum(getattr(state, field) * goal for field, goal in terms)
        return 8.0 * max(1.0 - abs(along) / math.sqrt(size), 0.0)
    field, goal = terms[0]
    error = getattr(state, field) - goal
    if field in getattr(state, "_angles", ("yaw",)) and not turns:
        error = math.remainder(error, math.tau)
    return error * error


def _terms(target: Target, state: Any) -> list[list[tuple[str, Any]]]:
    """Each field with its goal; a quaternion's four together. Its goal is upright if not given."""
    fields, others = _named(target, state)
    goals = list(target.value) * (len(fields) // len(target.value))
    pending, terms = list(range(len(fields))), []
    while pending:
        stem = fields[pending[0]].removesuffix(QUATERNION[0])
        whole = fields[pending[0] :][:4] == [stem + part for part in QUATERNION]
        group, pending = (pending[:4], pending[4:]) if whole else (pending[:1], pending[1:])
        if whole and (others or len(target.value) == 1):
            goals[group[0] : group[0] + 4] = [float(not others), 0.0, 0.0, 0.0]
        origins = [getattr(state, others[i]) if others else 0.0 for i in group]
        terms.append([(fields[i], goals[i] + at) for i, at in zip(group, origins, strict=True)])
    return terms


_terms.runs_on_symbols = True  # type: ignore[attr-defined]


def _named(target: Target, state: Any) -> tuple[list[str], list[str]]:
    """The fields of `of` and of `relative_to`. The values may be symbols, so only count them."""
    own, others = (_fields(state, getattr(target, key), key) for key in ("of", "relative_to"))
    if not own:
        raise InputError(f"of: name a joint, sensor or state; {choices('', state._fields)}")
    if others and len(others) != len(own):
        raise InputError(f"relative_to: {', '.join(others)} do not match {', '.join(own)}")
    if len(target.value) not in (1, len(own)):
        raise InputError(f"value: give one number, or one for each of {', '.join(own)}")
    return own, others


def _fields(state: Any, names: Names, key: str) -> list[str]:
    """The fields that `names` stand for."""
    known, found = state._fields, []
    for name in names:
        stem = identifier(name)
        numbered = [f"_{i}" for i in range(len(known)) if f"{stem}_{i}" in known]
        groups = (("",), POSITION, QUATERNION, "wxyz", "xyz", numbered)
        parts = next((g for g in groups if g and all(stem + part in known for part in g)), None)
        if parts is None:
            raise InputError(f"{key}: no joint, sensor or state {name!r}; {choices(stem, known)}")
        found += [stem + part for part in parts]
    return found
