"""Everything that a rollout depends on, apart from what changes with each call."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_type_hints

from mppi_ros.core.declarations import Actuator, Cost, declared_settings, signature
from mppi_ros.core.grid import Frame as GridFrame
from mppi_ros.core.settings import Footprint, Limits
from mppi_ros.core.spline import Frame as SplineFrame
from mppi_ros.errors import InputError

Part = TypeVar("Part")
USABLE_BRAKING = 0.9  # of full braking, which leaves some for corrections
BOUNDS = (
    ("gt", operator.gt, "above"),
    ("ge", operator.ge, "at least"),
    ("le", operator.le, "at most"),
)


class Problem(NamedTuple):
    """Its floats reach the kernels as data; the rest decides what is compiled."""

    model: Any
    costs: tuple[Cost, ...]
    actuators: tuple[Actuator, ...]
    limits: Limits
    footprint: Footprint
    dt: float
    origin_x: float = 0.0  # the world point that float32 positions count from
    origin_y: float = 0.0
    spline: SplineFrame = SplineFrame()
    grid: GridFrame = GridFrame()


def labelled(costs: Sequence[Cost] | Mapping[str, Cost]) -> dict[str, Cost]:
    """The costs by label. In a list, a `KeepRight` is keep_right and a second one keep_right_2."""
    if not isinstance(costs, Mapping):
        names = [re.sub("(?<=.)([A-Z])", r"_\1", type(cost).__name__).lower() for cost in costs]
        ranks = [names[: i + 1].count(name) for i, name in enumerate(names)]
        labels = [name if n == 1 else f"{name}_{n}" for name, n in zip(names, ranks, strict=True)]
        costs = dict(zip(labels, costs, strict=True))
    if not costs:
        raise InputError("costs: give at least one")
    return {label: checked(f"costs.{label}", cost) for label, cost in costs.items()}


def limits_of(model: Any, given: Mapping[str, Actuator]) -> tuple[Actuator, ...]:
    """The model's actuators in the order of its actions, with those of `given` in their place."""
    declared = signature(model).actuators
    if unknown := given.keys() - declared.keys():
        raise InputError(f"no action {min(unknown)!r}; the model has {', '.join(declared)}")
    return tuple(checked(f"actions.{name}", given.get(name, declared[name])) for name in declared)


def attainable(limits: Limits, model: Any, actuators: Sequence[Actuator]) -> Limits:
    """`limits`, counting on no more braking than a car's `acceleration` action has."""
    brakes = dict(zip(signature(model).actuators, actuators, strict=True)).get("acceleration")
    most = max(-USABLE_BRAKING * brakes.min, 0.01) if brakes else math.inf
    return limits._replace(braking=most) if most < limits.braking else limits


def checked(key: str, part: Part, running: Any = None) -> Part:
    """`part`, if its fields are within their declared bounds and may replace those of `running`."""
    if isinstance(part, type) or not hasattr(part, "_fields"):
        raise InputError(f"{key}: expected an instance of a NamedTuple class, not {part!r}")
    kind: Any = type(part)
    for name, test, bound, words in _bounds(kind):
        if not test(getattr(part, name), bound):
            raise InputError(f"{key}.{name}: must be {words}, not {getattr(part, name)!r}")
    for name, setting in declared_settings(kind).items() if running else ():
        if not setting.live and getattr(part, name) != getattr(running, name):
            raise InputError(f"{key}.{name}: changing it needs a new controller")
    if hasattr(part, "check"):
        part.check()
    return part


@cache
def _bounds(kind: Any) -> list[tuple[str, Any, float, str]]:
    """Field, test, bound and their wording. Every float must at least be a number."""
    hints = get_type_hints(kind)
    return [
        (name, operator.ge, -math.inf, "a number") for name in hints if hints[name] is float
    ] + [
        (name, test, bound, f"{words} {bound}")
        for name, setting in declared_settings(kind).items()
        for field, test, words in BOUNDS
        if hints[name] in (int, float) and (bound := getattr(setting, field)) is not None
    ]
