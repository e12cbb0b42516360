"""NumPy on small arrays of symbols, which are ordinary arrays of objects.

Indexing, stacking, sums and products need no help. What compares, or calls an elementary
function, does.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from mppi_ros.compiler.functions import SYMBOLIC, clip, sqrt, where
from mppi_ros.compiler.graph import Symbol, UnsupportedError, both, either, negate

Function = Callable[..., Any]


def has_symbols(value: Any) -> bool:
    """Whether `value` is a symbol or holds one."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(has_symbols, value.flat))
    if isinstance(value, tuple | list):
        return any(map(has_symbols, value))
    return isinstance(value, Symbol)


def for_symbols(value: Any) -> Any:
    """A new array of floats as one that symbols can be stored in; a NumPy scalar as Python's."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value.astype(object)
    return value.item() if isinstance(value, np.generic) else value


def for_numpy(value: Any) -> Any:
    """The reverse of `for_symbols`, for a value that holds none."""
    is_objects = isinstance(value, np.ndarray) and value.dtype == object
    return np.array(value.tolist()) if is_objects else value


def operate(operator: Function, *operands: Any) -> Any:
    """An operator's result, item by item if an operand is an array."""
    if not has_symbols(operands):
        return for_symbols(operator(*map(for_numpy, operands)))
    if any(isinstance(operand, np.ndarray) for operand in operands):
        return _elementwise(operator, *operands)
    return operator(*map(for_symbols, operands))


def store(owner: Any, index: Any, value: Any, condition: Any) -> None:
    """`owner[index] = value`, on the paths where `condition` holds."""
    if isinstance(owner, np.ndarray) and owner.dtype != object:
        raise UnsupportedError("only an array of floats that is made in the function can change")
    if isinstance(owner, np.ndarray) and condition is not True:
        value = _elementwise(where, condition, value, owner[index])
    elif condition is not True:
        value = where(condition, value, owner[index])
    owner[index] = value


def _objects(values: Any, dtype: Any = None) -> Any:
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise UnsupportedError(f"an array can hold floats, not {np.dtype(dtype)}")
    return np.array(values, object)


def _elementwise(function: Function, *args: Any) -> Any:
    return np.frompyfunc(function, len(args), 1)(*map(_objects, args))


def _reduction(function: Function, values: Any, axis: int | None = None) -> Any:
    values = _objects(values)
    if axis is None or values.ndim == 1:
        return function(list(values.flat))
    return _objects([_reduction(function, part, -1) for part in np.moveaxis(values, axis, -1)])


def _clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    bounds = -np.inf if a_min is None else a_min, np.inf if a_max is None else a_max
    return _elementwise(clip, a, *bounds)


def _interpolate(x: Any, xp: Any, fp: Any) -> Any:
    """A sum of ramps, which needs no search."""
    xp, fp, result = _objects(xp), _objects(fp), fp[0]
    for start, width, rise in zip(xp[:-1], np.diff(xp), np.diff(fp), strict=True):
        result = result + rise * _clip((x - start) / width, 0.0, 1.0)
    return result


def _norm(x: Any, *, axis: int | None = None) -> Any:
    return _reduction(lambda items: sqrt(sum(item * item for item in items)), x, axis)


_OF_ITEMS: dict[Any, Function] = {
    **{f: SYMBOLIC[id(f)] for f in vars(np).values() if id(f) in SYMBOLIC},
    np.logical_and: both,
    np.logical_or: either,
    np.logical_not: negate,
}
_REDUCTIONS = (np.min, np.max, np.any, np.all)

# By the id of the function that users call, like SYMBOLIC, whose NumPy entries these replace.
ON_ARRAYS: dict[int, Function] = {
    **{id(f): partial(_elementwise, symbolic) for f, symbolic in _OF_ITEMS.items()},
    **{id(f): partial(_reduction, SYMBOLIC[id(f)]) for f in _REDUCTIONS},
    id(np.array): _objects,
    id(np.asarray): lambda a, dtype=None: a if isinstance(a, np.ndarray) else _objects(a, dtype),
    id(np.clip): _clip,
    id(np.interp): _interpolate,
    id(np.polyval): lambda p, x: reduce(lambda total, factor: total * x + factor, _objects(p)),
    id(np.linalg.norm): _norm,
}
