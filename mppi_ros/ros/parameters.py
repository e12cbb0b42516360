"""The settings as ROS parameters: read at the start, described, and changed live."""

import array
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node

from mppi_ros.errors import InputError
from mppi_ros.ros.runtime import log
from mppi_ros.settings.files import located
from mppi_ros.settings.schema import ROS_OWN, Settings, change, parameters, resolve
from mppi_ros.settings.tree import Parameter

INT64 = 2**63 - 1


def declare(node: Node, arguments: Sequence[str]) -> Settings:
    """The settings that the node was started with, each declared with its descriptor."""
    # rclpy's public way to the overrides fails on `[]`, which `ros2 param dump` writes.
    given = {
        key: [] if parameter.value is None else _plain(parameter.value)
        for key, parameter in node._parameter_overrides.items()
        if key.partition(".")[0] not in ROS_OWN
    }
    pairs = zip(arguments, arguments[1:], strict=False)
    for file in reversed([value for flag, value in pairs if flag == "--params-file"]):
        if not re.search(rf"{node.get_name()}|\*", Path(file).read_text(errors="replace")):
            # ROS would pass over it in silence, and another vehicle's preset would drive.
            raise InputError(f"{file}: no section for /** or {node.get_name()}")
        given = {key: located(key, value, Path(file).parent) for key, value in given.items()}
    settings = resolve(given)
    for key, parameter in parameters(settings).items():
        value = list(parameter.value) if isinstance(parameter.value, tuple) else parameter.value
        node.declare_parameter(key, value, _descriptor(parameter), ignore_override=True)
    return settings


def tune_live(node: Node, settings: Settings, apply: Callable[[Settings], None]) -> None:
    """Calls `apply` with every valid change. It may refuse one by raising `InputError`."""

    def on_set(requested: Sequence[Any]) -> SetParametersResult:
        nonlocal settings
        values = {
            each.name: _plain(each.value)
            for each in requested
            if _plain(each.value) != _plain(node.get_parameter(each.name).value)
        }
        try:
            if fixed := [key for key in values if key.partition(".")[0] in ROS_OWN]:
                raise InputError(f"{fixed[0]}: a change needs a restart")
            changed = change(settings, values)
            apply(changed)
        except InputError as error:
            log.warning("refused: %s", error)
            return SetParametersResult(successful=False, reason=str(error))
        settings = changed
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array.array) else value


def _descriptor(parameter: Parameter) -> ParameterDescriptor:
    """Typing is dynamic, or ROS would refuse `1` for `1.0` before we see it."""
    hint, setting = parameter.hint, parameter.setting
    constraints = [] if setting.live else ["a change needs a restart"]
    if setting.gt is not None:
        constraints.append(f"above {setting.gt:g}")
    if get_origin(hint) is Literal:
        constraints.append(f"one of {', '.join(get_args(hint))}")
    descriptor = ParameterDescriptor(
        description=setting.description + (f" [{setting.unit}]" if setting.unit else ""),
        additional_constraints="; ".join(constraints),
        dynamic_typing=True,
    )
    low = next((bound for bound in (setting.ge, setting.gt) if bound is not None), -math.inf)
    high = math.inf if setting.le is None else setting.le
    if hint is float:
        span = FloatingPointRange(from_value=float(low), to_value=float(high))
        descriptor.floating_point_range = [span]
    elif hint is int:
        whole = IntegerRange(from_value=int(max(low, -INT64)), to_value=int(min(high, INT64)))
        descriptor.integer_range = [whole]
    return descriptor
