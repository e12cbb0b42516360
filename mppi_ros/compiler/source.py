"""Writes symbols out as straight-line Python, which each target runs with its own primitives."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mppi_ros.compiler.graph import Symbol, number

GENERATED = "<generated>"  # in place of a file name
INFIX = {op: op for op in ("+", "-", "*", "/", "<", "<=", "==", "&", "|")} | {"anchored": "+"}
_SAME_IN_NUMPY = "absolute minimum maximum copysign floor sqrt exp log power sin cos arctan"

# The primitives of generated code in float64, for NumPy and, with another `where`, for Numba.
FLOAT64: dict[str, Any] = {name: getattr(np, name) for name in _SAME_IN_NUMPY.split()} | {
    "real": np.float64,
    "nearest": np.rint,
    "negate": np.logical_not,
    "where": lambda condition, a, b: a if condition else b,
}


class Writer:
    """Writes the functions of one program. Uniform symbols become items of `constants`."""

    def __init__(self) -> None:
        self.constants: dict[int, Symbol] = {}  # by symbol index, in the order of their slots
        self.tables: set[str] = set()  # those that the functions read

    def function(self, head: str, results: Any, hoist: bool = True) -> str:
        """The source of `def <head>`, which returns `results`: nested tuples of numbers."""
        results = _numbers(results)
        symbols = needed(results, through_uniform=not hoist)
        reads = Counter(_quad(symbol) for symbol in symbols if symbol.op == "read")
        lines: dict[str, str] = {}
        for symbol in symbols:
            if hoist and symbol.uniform:
                lines[_name(symbol)] = self._constant(symbol)
            elif symbol.op == "read":
                self.tables.add(symbol.args[0])
                lines |= _read(symbol, together=reads[_quad(symbol)] > 1)
            else:
                lines[_name(symbol)] = _expression(symbol)
        body = [f"{name} = {text}" for name, text in lines.items()]
        return "\n    ".join([f"def {head}:", *body, f"return {_name(results)}\n\n"])

    def _constant(self, symbol: Symbol) -> str:
        self.constants.setdefault(symbol.index, symbol)
        item = f"constants[{list(self.constants).index(symbol.index)}]"
        return f"real(0.5) < {item}" if symbol.is_boolean else item


def needed(results: Any, through_uniform: bool = False) -> list[Symbol]:
    """The symbols that `results` depend on, each after its arguments."""
    found: dict[int, Symbol] = {}
    pending = list(_flat(results))
    while pending:
        symbol = pending.pop()
        if isinstance(symbol, Symbol) and symbol.index not in found:
            found[symbol.index] = symbol
            if through_uniform or not symbol.uniform:
                pending += symbol.args
    return [found[index] for index in sorted(found)]


def define(source: str, primitives: Mapping[str, Any]) -> dict[str, Any]:
    """The namespace that results from running `source` among `primitives`."""
    namespace = {"__name__": __name__, "inf": math.inf, "nan": math.nan, **primitives}
    exec(compile(source, GENERATED, "exec"), namespace)
    return namespace


def _flat(results: Any) -> Iterator[Any]:
    for item in results if isinstance(results, tuple) else ():
        yield from _flat(item)
    yield results


def _numbers(results: Any) -> Any:
    return tuple(map(_numbers, results)) if isinstance(results, tuple) else number(results)


def _name(value: Any) -> str:
    if isinstance(value, tuple):
        return "(" + "".join(f"{_name(item)}, " for item in value) + ")"
    return f"v{value.index}" if isinstance(value, Symbol) else f"real({value!r})"


def _expression(symbol: Symbol) -> str:
    if symbol.op == "leaf":
        return str(symbol.args[0])
    args = [_name(arg) for arg in symbol.args]
    if symbol.op in INFIX:
        return f" {INFIX[symbol.op]} ".join(args)
    return f"{symbol.op}({', '.join(args)})"


def _quad(symbol: Symbol) -> str:
    """Names the four adjacent floats of a table that hold the one that `symbol` reads."""
    table, row, _, column = symbol.args
    return f"{table}_{row.index}_{column // 4}"


def _read(symbol: Symbol, together: bool) -> dict[str, str]:
    table, row, width, column = symbol.args
    place = f"{table}, {_name(row)}, {width}"
    if not together:
        return {_name(symbol): f"read_one({place}, {column})"}
    return {
        _quad(symbol): f"read_four({place}, {column // 4 * 4})",
        _name(symbol): f"{_quad(symbol)}[{column % 4}]",
    }
