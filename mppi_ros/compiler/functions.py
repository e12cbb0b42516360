"""The functions of `math`, NumPy and Python itself that work on symbols.

Most are defined by way of a few that every target implements.
"""

import builtins
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from mppi_ros.compiler.graph import (
    Symbol,
    UnsupportedError,
    apply,
    both,
    choose,
    either,
    negate,
    number,
    truth,
)


def _elementary(op: str, known: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any) -> Any:
        args = tuple(map(number, args))
        if not any(isinstance(arg, Symbol) for arg in args):
            return float(known(*args))
        return choose(op, *args) if op in ("minimum", "maximum") else apply(op, *args)

    return function


sqrt, exp, log = (_elementary(f.__name__, f) for f in (math.sqrt, math.exp, math.log))
sin, cos, floor = (_elementary(f.__name__, f) for f in (math.sin, math.cos, math.floor))
arctan, copysign = _elementary("arctan", math.atan), _elementary("copysign", math.copysign)
nearest = _elementary("nearest", round)  # whole number; faster than floor, but only up to 2^22
minimum, maximum = _elementary("minimum", min), _elementary("maximum", max)


def where(condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, for numbers and for tuples and lists of them."""
    condition = truth(condition)
    if a is b or not isinstance(condition, Symbol):
        return b if condition is False else a
    if isinstance(a, tuple | list) and type(a) is type(b) and len(a) == len(b):
        return getattr(a, "_make", type(a))(where(condition, *x) for x in zip(a, b, strict=True))
    if isinstance(a, np.ndarray) and np.shape(a) == np.shape(b):
        return np.frompyfunc(partial(where, condition), 2, 1)(a, b)
    if all(isinstance(x, bool) or getattr(x, "is_boolean", False) for x in (a, b)):
        return either(both(condition, a), both(negate(condition), b))
    if not (hasattr(a, "__float__") and hasattr(b, "__float__")):
        first, second = ("float" if isinstance(x, Symbol) else type(x).__name__ for x in (a, b))
        kinds = f"{first} on one branch and {second} on another"
        hint = "; does every path return a value?" if a is None or b is None else ""
        raise UnsupportedError(f"cannot choose between {kinds}{hint}")
    if condition.op == "negate":
        return choose("where", b, a, negate(condition))
    return choose("where", a, b, condition)


def clip(x: Any, low: Any, high: Any) -> Any:
    """`x` held to [low, high]."""
    return minimum(maximum(x, low), high)


def remainder(x: Any, period: Any) -> Any:
    """`x` less the nearest multiple of `period`."""
    return x - period * nearest(x / period)


def _arctan2(y: Any, x: Any) -> Any:
    half_turn = where(x < 0.0, copysign(math.pi, y), 0.0)
    return where(y == 0.0, 0.0, arctan(y / (x + 1e-30))) + half_turn


def _truncate(x: Any) -> Any:
    return copysign(floor(abs(x)), x)


def _round(x: Any, digits: int = 0) -> Any:
    """Halves go to the even neighbour, as in Python."""
    if digits:
        return _round(x * 10.0**digits) / 10.0**digits
    up = floor(x + 0.5)
    return where(up - x == 0.5, up - up % 2.0, up)


def _fold(function: Callable[[Any, Any], Any], *args: Any) -> Any:
    return reduce(function, args[0] if len(args) == 1 else args)


def _hypot(*sides: Any) -> Any:
    return sqrt(sum(side * side for side in sides))


_BY_NAME: dict[str, Callable[..., Any]] = {
    "sqrt": sqrt,
    "exp": exp,
    "sin": sin,
    "cos": cos,
    "floor": floor,
    "copysign": copysign,
    "where": where,
    "clip": clip,
    "hypot": _hypot,
    "atan arctan": arctan,
    "atan2 arctan2": _arctan2,
    "abs fabs absolute": abs,
    "min minimum fmin": partial(_fold, minimum),
    "max maximum fmax": partial(_fold, maximum),
    "trunc int": _truncate,
    "round rint": _round,
    "float float32 float64": number,
    "bool": truth,
    "any": lambda items: reduce(either, items, False),
    "all": lambda items: reduce(both, items, True),
    "tan": lambda x: sin(x) / cos(x),
    "asin arcsin": lambda x: arctan(x / sqrt(1.0 - x * x)),
    "acos arccos": lambda x: 2.0 * arctan(sqrt((1.0 - x) / (1.0 + x))),
    "tanh": lambda x: 1.0 - 2.0 / (exp(2.0 * minimum(x, 20.0)) + 1.0),
    "asinh arcsinh": lambda x: copysign(log(abs(x) + sqrt(x * x + 1.0)), x),
    "atanh arctanh": lambda x: 0.5 * log((1.0 + x) / (1.0 - x)),
    "fsum": sum,
    "sinh": lambda x: 0.5 * (exp(x) - exp(-x)),
    "cosh": lambda x: 0.5 * (exp(x) + exp(-x)),
    "log": lambda x, base=math.e: log(x) / log(base),
    "log2": lambda x: log(x) / math.log(2.0),
    "log10": lambda x: log(x) / math.log(10.0),
    "log1p": lambda x: log(1.0 + x),
    "expm1": lambda x: exp(x) - 1.0,
    "ceil": lambda x: -floor(-x),
    "pow power": lambda x, y: x**y,
    "mod": lambda x, y: x % y,
    "square": lambda x: x * x,
    "fmod": lambda x, y: x - y * _truncate(x / y),
    "sign": lambda x: (x > 0.0) - (x < 0.0),
    "dist": lambda p, q: _hypot(*(a - b for a, b in zip(p, q, strict=True))),
    "radians deg2rad": lambda x: x * (math.pi / 180.0),
    "degrees rad2deg": lambda x: x * (180.0 / math.pi),
    "isfinite": lambda x: abs(x) < math.inf,
    "isinf": lambda x: abs(x) == math.inf,
    "isnan": lambda x: x != x,
}

# By the id of the function that users call. NumPy's `remainder` is another thing than math's.
SYMBOLIC: dict[int, Callable[..., Any]] = {id(math.remainder): remainder} | {
    id(vars(module)[name]): function
    for names, function in _BY_NAME.items()
    for name in names.split()
    for module in (builtins, math, np)
    if name in vars(module)
}
