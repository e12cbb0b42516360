"""Finds a model or cost by its built-in name, as `module:Class` or as `file.py:Class`."""

import importlib
import os
import pkgutil
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from mppi_ros.errors import InputError


def instantiate(key: str, name: str, package: str) -> Any:
    """The class that the parameter `key` calls `name`, with its default fields."""
    cls = _external(key, name) if ":" in name else built_in(package).get(name.lower())
    if cls is None:
        choices = ", ".join(built_in(package))
        raise InputError(f"{key}: no built-in {name!r}; give module:Class or one of {choices}")
    if not hasattr(cls, "_field_defaults"):
        raise InputError(f"{key}: {name} is not a NamedTuple class")
    if missing := [field for field in cls._fields if field not in cls._field_defaults]:
        raise InputError(f"{key}: field {missing[0]!r} of {name} needs a default value")
    return cls()


@cache
def built_in(package: str) -> dict[str, Any]:
    """The classes of `mppi_ros.<package>` by name: `some_name` is `SomeName` in `some_name.py`."""
    parent = importlib.import_module(f"mppi_ros.{package}")
    found = {}
    for _, name, _ in pkgutil.iter_modules(parent.__path__):
        module = importlib.import_module(f"{parent.__name__}.{name}")
        if cls := getattr(module, name.title().replace("_", ""), None):
            found[name] = cls
    return found


def _external(key: str, name: str) -> Any:
    where, _, class_name = name.rpartition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        is_file = where.endswith(".py")
        module = _load_file(Path(where).resolve()) if is_file else importlib.import_module(where)
    except Exception as error:  # importing runs the user's code, which may raise anything
        frame = traceback.extract_tb(error.__traceback__)[-1]
        in_users_code = frame.name == "<module>"
        place = f" ({frame.filename}, line {frame.lineno})" if in_users_code else ""
        raise InputError(f"{key}: cannot import {where}: {error}{place}") from None
    if not hasattr(module, class_name):
        raise InputError(f"{key}: {where} has no class {class_name!r}")
    return getattr(module, class_name)


@cache
def _load_file(path: Path) -> ModuleType:
    """Runs the file once, from its source: bytecode can outlive an edit in the same second."""
    module = ModuleType(f"{path.stem}@{path.parent}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))  # for its own helper modules
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module
