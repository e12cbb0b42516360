"""Between nested `NamedTuple`s and the dotted keys of ROS parameters."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from mppi_ros.core.declarations import Setting, metadata
from mppi_ros.errors import InputError


class Parameter(NamedTuple):
    """One leaf of the settings: its value, its type and its declaration."""

    value: Any
    hint: Any
    setting: Setting


def leaves(node: Any, key: str = "", hint: Any = None) -> Iterator[tuple[str, Parameter]]:
    """Every leaf under `node`, by dotted key."""
    if hasattr(node, "_fields") or isinstance(node, dict):
        for name, child, child_hint in _children(node, hint):
            yield from leaves(child, f"{key}.{name}".lstrip("."), child_hint)
    else:
        plain = get_args(hint)[0] if get_origin(hint) is Annotated else hint
        # Only floats reach the kernels as data, so a user's other fields need a restart.
        undeclared = Setting("", "", live=plain in (float, tuple[float, ...]))
        yield key, Parameter(node, plain, metadata(hint, Setting) or undeclared)


def assign(node: Any, values: Mapping[str, Any], key: str = "", hint: Any = None) -> Any:
    """`node` with the leaves named in `values` validated and replaced. Other keys are ignored.

    A section with a `check()` method is asked whether its fields fit together.
    """
    if not (hasattr(node, "_fields") or isinstance(node, dict)):
        return _validated(key, values[key], *leaves(node, key, hint)) if key in values else node
    children = {
        name: assign(child, values, f"{key}.{name}".lstrip("."), child_hint)
        for name, child, child_hint in _children(node, hint)
    }
    if isinstance(node, dict):
        return children
    section = node._replace(**children)
    if hasattr(section, "check"):
        try:
            section.check()
        except ValueError as error:
            raise InputError(f"{key}: {error}" if key else str(error)) from None
    return section


def _children(node: Any, hint: Any) -> list[tuple[str, Any, Any]]:
    if isinstance(node, dict):
        return [(name, child, get_args(hint)[1]) for name, child in node.items()]
    section: Any = type(node)
    hints = _hints(section)
    return [(name, child, hints.get(name, type(child))) for name, child in node._asdict().items()]


@cache
def _hints(section: Any) -> dict[str, Any]:
    """The fields' annotations. A field may be infinite if its default is."""
    hints = get_type_hints(section, include_extras=True)
    for name, default in section._field_defaults.items():
        if default == math.inf:
            setting = metadata(hints.get(name), Setting) or Setting("", "")
            hints[name] = Annotated[float, replace(setting, le=math.inf)]
    return hints


def _validated(key: str, value: Any, leaf: tuple[str, Parameter]) -> Any:
    _, (_, hint, setting) = leaf
    if isinstance(value, bool) and hint in (int, float):
        raise InputError(f"{key}: {value!r} is not a number")
    if isinstance(value, str) and get_origin(hint) is Literal:
        value = value.lower()
    if get_origin(hint) is tuple and not isinstance(value, list | tuple):
        value = [value]
    try:
        valid = _adapter(hint, setting).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input should", "must", 1)
        raise InputError(f"{key}: {reason}, not {value!r}") from None
    if valid != valid:
        raise InputError(f"{key}: must be a number, not {value!r}")
    return valid


@cache
def _adapter(hint: Any, setting: Setting) -> TypeAdapter[Any]:
    unbounded = setting.le == math.inf
    if hint in (int, float):
        hint = Annotated[hint, Field(gt=setting.gt, ge=setting.ge, le=setting.le)]
    return TypeAdapter(hint, config=ConfigDict(allow_inf_nan=unbounded, coerce_numbers_to_str=True))
