"""Symbols that record arithmetic instead of doing it.

A symbol is *uniform* if it depends on parameters alone. Those are evaluated once, on the host and
in float64; only the rest reaches the kernels.

A world position is *anchored*: a uniform origin plus a small float32 remainder. Sums, scalings
and comparisons keep the two apart, so `state.x - self.goal_x` subtracts the large numbers in
float64 and stays exact in UTM coordinates.
"""

import operator
from collections.abc import Callable
from typing import Any

COMPARISONS = ("<", "<=", "==")
LOGIC = ("&", "|", "negate")
MAX_SYMBOLS = 20_000  # more would take minutes to compile


class UnsupportedError(TypeError):
    """An operation that cannot be compiled."""


class Graph:
    """Every symbol of one trace, in the order of creation. Equal expressions share a symbol."""

    def __init__(self) -> None:
        self.symbols: dict[tuple[Any, ...], Symbol] = {}

    def leaf(self, text: str, uniform: bool = False) -> "Symbol":
        """An input, which generated code obtains by evaluating `text`."""
        return self.symbol("leaf", (text,), uniform)

    def symbol(self, op: str, args: tuple[Any, ...], uniform: bool) -> "Symbol":
        """The symbol for `op(*args)`."""
        key = (op, *((arg.index,) if isinstance(arg, Symbol) else arg for arg in args))
        if key not in self.symbols:
            if len(self.symbols) >= MAX_SYMBOLS:
                raise UnsupportedError(f"a step may have at most {MAX_SYMBOLS} operations")
            self.symbols[key] = Symbol(self, len(self.symbols), op, args, uniform)
        return self.symbols[key]


def apply(op: str, *args: Any) -> "Symbol":
    """Records `op(*args)`, where at least one argument is a symbol."""
    symbols = [arg for arg in args if isinstance(arg, Symbol)]
    return symbols[0].graph.symbol(op, args, all(symbol.uniform for symbol in symbols))


def number(value: Any) -> Any:
    """`value` as a float or a float symbol; a truth value counts as 0 or 1."""
    if isinstance(value, Symbol):
        return apply("where", value, 1.0, 0.0) if value.is_boolean else value
    if isinstance(value, str) or not hasattr(value, "__float__"):
        raise UnsupportedError(f"expected a number, not {type(value).__name__}")
    return float(value)


def truth(value: Any) -> Any:
    """`value` as a bool or a boolean symbol."""
    if isinstance(value, Symbol):
        return value if value.is_boolean else value != 0.0
    return bool(value)


def negate(value: Any) -> Any:
    """`not value`."""
    value = truth(value)
    if not isinstance(value, Symbol):
        return not value
    return value.args[0] if value.op == "negate" else apply("negate", value)


def both(a: Any, b: Any) -> Any:
    """`a and b`, as a truth value."""
    return _logic("&", truth(a), truth(b), neutral=True)


def either(a: Any, b: Any) -> Any:
    """`a or b`, as a truth value."""
    return _logic("|", truth(a), truth(b), neutral=False)


def _logic(op: str, a: Any, b: Any, neutral: bool) -> Any:
    if isinstance(a, bool) or isinstance(b, bool):
        known, other = (a, b) if isinstance(a, bool) else (b, a)
        return other if known == neutral else known
    if any(x.op == "negate" and x.args[0] is y for x, y in ((a, b), (b, a))):
        return not neutral
    return a if a is b else apply(op, a, b)


def anchored(origin: Any, remainder: Any) -> Any:
    """`origin + remainder`, kept apart."""
    if _is(origin, 0.0) or _is(remainder, 0.0):
        return remainder if _is(origin, 0.0) else origin
    return apply("anchored", origin, remainder)


def plain(value: Any) -> Any:
    """`value` as one float32, for when its origin is known to be small."""
    return apply("+", *value.args) if _is_anchored(value) else value


def choose(op: str, a: Any, b: Any, *condition: "Symbol") -> Any:
    """An operation whose result is `a` or `b`: where, minimum or maximum."""
    a, b = number(a), number(b)
    positions = [x for x in (a, b) if _is_anchored(x)]
    if positions and all(isinstance(x, Symbol) and (x.uniform or _is_anchored(x)) for x in (a, b)):
        origin = positions[0].args[0]
        return anchored(origin, apply(op, *condition, a - origin, b - origin))
    return apply(op, *condition, a, b)


def _is(value: Any, constant: float) -> bool:
    return isinstance(value, float) and value == constant


def _is_uniform(value: Any) -> bool:
    return not isinstance(value, Symbol) or value.uniform


def _is_anchored(value: Any) -> bool:
    return isinstance(value, Symbol) and value.op == "anchored"


def _parts(value: Any) -> tuple[Any, ...]:
    """(uniform part, varying part)."""
    if _is_anchored(value):
        return tuple(value.args)
    return (value, 0.0) if _is_uniform(value) else (0.0, value)


def _sum(op: str, combine: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if _is(b, 0.0):
        return a
    if _is(a, 0.0):
        return b if op == "+" else -b
    if op == "-" and a is b and a.uniform:
        return 0.0
    if _is_anchored(a) or _is_anchored(b):
        return anchored(*map(combine, _parts(a), _parts(b)))
    return apply(op, a, b)


def _product(a: Any, b: Any) -> Any:
    for factor, other in ((a, b), (b, a)):
        if _is(factor, 1.0):
            return other
        if _is_uniform(factor) and _is_anchored(other):
            return anchored(*(part * factor for part in other.args))
    return apply("*", a, b)


def _quotient(a: Any, b: Any) -> Any:
    return a * (1.0 / b) if _is_uniform(b) and not _is_uniform(a) else apply("/", a, b)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Symbol) or abs(exponent) > 16 or 2 * exponent % 1:
        return apply("power", base, exponent)
    if exponent < 0:
        return 1.0 / _power(base, -exponent)
    result = apply("sqrt", base) if exponent % 1 else 1.0
    for _ in range(int(exponent)):
        result = result * base
    return result


def _compare(op: str, a: Any, b: Any) -> Any:
    if _is_anchored(a) or _is_anchored(b):
        origin, remainder = _parts(a - b)
        if isinstance(remainder, Symbol):
            return apply(op, remainder, -origin)
    return apply(op, a, b)


def _operator(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator method and its reflection. NumPy arrays are left to apply it elementwise."""

    def method(a: Any, b: Any) -> Any:
        return NotImplemented if getattr(b, "ndim", 0) else function(number(a), number(b))

    return method, lambda a, b: method(b, a)


class Symbol:
    """A float or truth value that is known only when the kernel runs."""

    def __init__(
        self, graph: Graph, index: int, op: str, args: tuple[Any, ...], uniform: bool
    ) -> None:
        self.graph, self.index, self.op, self.args, self.uniform = graph, index, op, args, uniform
        self.is_boolean = op in COMPARISONS or op in LOGIC

    __add__, __radd__ = _operator(lambda a, b: _sum("+", operator.add, a, b))
    __sub__, __rsub__ = _operator(lambda a, b: _sum("-", operator.sub, a, b))
    __mul__, __rmul__ = _operator(_product)
    __truediv__, __rtruediv__ = _operator(_quotient)
    __floordiv__, __rfloordiv__ = _operator(lambda a, b: apply("floor", a / b))
    __mod__, __rmod__ = _operator(lambda a, b: a - b * (a // b))
    __pow__, __rpow__ = _operator(_power)
    __lt__, __gt__ = _operator(lambda a, b: _compare("<", a, b))
    __le__, __ge__ = _operator(lambda a, b: _compare("<=", a, b))
    __eq__ = _operator(lambda a, b: _compare("==", a, b))[0]
    __ne__ = _operator(lambda a, b: negate(a == b))[0]
    __and__ = __rand__ = both
    __or__ = __ror__ = either
    __pos__ = number

    def __neg__(self) -> Any:
        return self * -1.0

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __abs__(self) -> Any:
        return apply("absolute", number(self))

    def _unknown(self) -> Any:
        raise UnsupportedError(
            "this needs a value that is fixed when compiling (a literal or an int field), "
            "but depends on the state, the action or a float field"
        )

    __bool__ = __index__ = __float__ = _unknown
