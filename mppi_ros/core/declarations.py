"""How settings, actions, models and costs describe themselves.

Everything tunable is a field of a `NamedTuple`, annotated with a `Setting`. Validation, the ROS
descriptors and the reference page all come from that one declaration.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple, Protocol, get_type_hints

from mppi_ros.errors import InputError


@dataclass(frozen=True)
class Setting:
    """Unit, meaning and bounds of a field: `mass: Annotated[float, Setting("kg", "...", gt=0)]`."""

    unit: str
    description: str
    gt: float | None = None
    ge: float | None = None
    le: float | None = None
    live: bool = True  # False: a change needs a restart
    learnt: float = 0.0  # of a model's field: the share by which driving may correct it

    def __post_init__(self) -> None:
        if not 0.0 <= self.learnt < 1.0:
            raise InputError(f"Setting: learnt is a share from 0 to below 1, not {self.learnt}")


class Actuator(NamedTuple):
    """Limits and exploration of one action: `steering: Annotated[float, Actuator(...)]`."""

    min: Annotated[float, Setting("action", "Lowest value")] = -1.0
    max: Annotated[float, Setting("action", "Highest value")] = 1.0
    rate: Annotated[float, Setting("action/s", "Fastest change", gt=0)] = math.inf
    sigma: Annotated[float, Setting("action", "Size of the sampling noise", ge=0)] = 0.2

    def check(self) -> None:
        """Raises unless the range is one."""
        if self.min > self.max:
            raise InputError(f"min ({self.min}) is above max ({self.max})")


class Model(Protocol):
    """A `NamedTuple` of parameters. The annotations of `step` name its state and action types."""

    def step(self, state: Any, action: Any, dt: float) -> Any:
        """The state after holding `action` for `dt` seconds."""


# A NamedTuple of parameters with one or more of these methods:
#   running(state, action, context) -> cost of the step that led to `state`
#   terminal(state, context)        -> cost of ending the horizon in `state`
#   violated(state, action, context) -> True if a plan through `state` must not be driven
Cost = Any


class Signature(NamedTuple):
    """A model's state and action, as `NamedTuple` classes, and each action's default limits."""

    state: Any
    action: Any
    actuators: dict[str, Actuator]


def signature(model: Model) -> Signature:
    """What `model` declares. A model that is read from a file has a `signature()` method."""
    return model.signature() if hasattr(model, "signature") else _annotated(type(model))


def metadata(hint: Any, kind: type) -> Any:
    """The instance of `kind` in an `Annotated` type hint, or None."""
    return next(
        (item for item in getattr(hint, "__metadata__", ()) if isinstance(item, kind)), None
    )


def declared_settings(kind: Any) -> dict[str, Setting]:
    """The `Setting` of each field of a class that has one."""
    hints = get_type_hints(kind, include_extras=True)
    return {name: setting for name in hints if (setting := metadata(hints[name], Setting))}


@cache
def _annotated(model: Any) -> Signature:
    state = action = None
    if hasattr(model, "step") and len(names := model.step.__code__.co_varnames) > 2:
        state, action = map(get_type_hints(model.step, localns=vars(model)).get, names[1:3])
    if not (getattr(state, "_fields", None) and getattr(action, "_fields", None)):
        raise InputError(
            f"model {model.__name__} needs a method step(self, state: State, action: Action, dt), "
            "where State and Action are NamedTuple classes of floats"
        )
    fields = get_type_hints(action, include_extras=True)
    actuators = {
        name: metadata(fields.get(name), Actuator) or Actuator()
        for name in action._fields  # type: ignore[union-attr]
    }
    return Signature(state, action, actuators)
