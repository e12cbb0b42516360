"""MPPI control for ROS 2, from plain-Python models and costs."""

import importlib
from typing import TYPE_CHECKING, Any

from mppi_ros.core.declarations import Actuator, Setting
from mppi_ros.core.settings import Footprint, Limits, MppiSettings
from mppi_ros.errors import InputError

if TYPE_CHECKING:
    from mppi_ros.core.controller import MppiController
    from mppi_ros.core.grid import Grid
    from mppi_ros.core.spline import Spline

__all__ = [
    "Actuator",
    "Footprint",
    "Grid",
    "InputError",
    "Limits",
    "MppiController",
    "MppiSettings",
    "Setting",
    "Spline",
]

# These need Numba, which takes longer to import than a command has to refuse bad input.
_ON_FIRST_USE = {"MppiController": "controller", "Grid": "grid", "Spline": "spline"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"mppi_ros.core.{_ON_FIRST_USE[name]}"), name)
