"""Calls of functions that are not inlined: Python's own, `math`'s and NumPy's."""

from typing import Any

import numpy as np

from mppi_ros.compiler.arrays import ON_ARRAYS, for_numpy, for_symbols, has_symbols
from mppi_ros.compiler.functions import SYMBOLIC
from mppi_ros.compiler.graph import UnsupportedError

PURE_BUILTINS = {"len", "sum", "getattr", "hasattr", "isinstance", "divmod", "sorted"}
# Modules whose functions have no side effects.
PURE_MODULES = ("math", "cmath", "numpy", "operator", "_operator", "itertools", "collections")
PURE_METHODS = {
    *("_replace", "_asdict", "index", "keys", "values", "items", "get", "copy"),
    *("sum", "mean", "prod", "dot", "reshape", "flatten", "ravel", "transpose", "tolist", "item"),
}
AS_FUNCTIONS = ("min", "max", "any", "all", "clip")  # methods of arrays


def is_library(function: Any) -> bool:
    """Whether `call_library` can call it."""
    module = getattr(function, "__module__", None) or type(function).__module__
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, tuple | np.ndarray):
        return name in PURE_METHODS or (isinstance(owner, np.ndarray) and name in AS_FUNCTIONS)
    return (
        isinstance(function, type)
        or isinstance(owner, list | dict)
        or id(function) in SYMBOLIC
        or (module == "builtins" and name in PURE_BUILTINS)
        or (module.split(".")[0] in PURE_MODULES and "random" not in module)
    )


def call_library(function: Any, args: tuple[Any, ...], keywords: Any, conditional: bool) -> Any:
    """Records a call on symbols, and simply makes any other."""
    owner, name = getattr(function, "__self__", None), function.__name__
    if isinstance(owner, list | dict) and conditional and name not in PURE_METHODS:
        raise UnsupportedError("a list cannot be changed under a condition on the state")
    if "out" in keywords:
        raise UnsupportedError(f"cannot compile `out=` in a call of {name}: use its result")
    if isinstance(owner, np.ndarray) and name in AS_FUNCTIONS:
        function, args = getattr(np, name), (owner, *args)
    if isinstance(owner, list | dict) or hasattr(function, "_fields") or name == "partial":
        return function(*args, **keywords)  # these only keep their arguments
    if not has_symbols((args, list(keywords.values()))):
        return for_symbols(function(*map(for_numpy, args), **keywords))
    try:
        symbolic = ON_ARRAYS.get(id(function)) or SYMBOLIC.get(id(function), function)
        return for_symbols(symbolic(*args, **keywords))
    except (TypeError, ValueError, AttributeError) as error:
        if isinstance(error, UnsupportedError) and function in (range, np.array):
            raise
        raise UnsupportedError(
            f"cannot compile this call of {name} on the state, the action or a float field"
        ) from None
