"""The settings as ROS parameters: read at the start, described, and changed live."""

import array
import math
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
SOURCES = ("--params-file", "--param", "-p")


def declare(node: Node, arguments: Sequence[str]) -> Settings:
    """The settings that the node was started with, each declared with its descriptor."""
    settings = resolve(_given(node, arguments))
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
        for key, value in values.items():
            log.info("%s is now %s", key, value)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def _given(node: Node, arguments: Sequence[str]) -> dict[str, Any]:
    """The values of the parameter files and `-p` options. A later one always wins.

    ROS orders them by section instead, so that `mppi_controller:` in a user's file would beat the
    speed cap that a launch file adds under `/**`.
    """
    given: dict[str, Any] = {}
    pairs = zip(arguments, arguments[1:], strict=False)
    for flag, value in ((flag, value) for flag, value in pairs if flag in SOURCES):
        values = _overrides(node, flag, value)
        if flag == "--params-file":
            if not values:  # ROS would pass over it, and another vehicle's preset would drive
                name = node.get_fully_qualified_name()
                raise InputError(f"{value}: no parameters under /** or {name}")
            values = {key: located(key, each, Path(value).parent) for key, each in values.items()}
        given |= values
    return {key: value for key, value in given.items() if key.partition(".")[0] not in ROS_OWN}


def _overrides(node: Node, *arguments: str) -> dict[str, Any]:
    """What ROS would give a node of the same name that had no other arguments."""
    twin = Node(
        node.get_name(),
        namespace=node.get_namespace(),
        cli_args=["--ros-args", *arguments],
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
    )
    found = twin._parameter_overrides  # the public way fails on `[]`, as in `ros2 param dump`
    twin.destroy_node()
    return {key: [] if each.value is None else _plain(each.value) for key, each in found.items()}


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
