"""The primitives on the CPU: SIMD vectors with one lane per sample, as LLVM instructions.

Explicit vectors stay vector code on every CPU. Loops left to the auto-vectoriser turn scalar
without notice wherever they read a table or call libm.
"""

import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba.core import cgutils

_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
# Two or more registers a value, so that one's latency hides behind the other.
LANES = 32 if "+avx512f" in _FEATURES else 16

_F32, _I32, _I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
REALS, INTS, WORDS = (ir.VectorType(kind, LANES) for kind in (_F32, _I32, _I64))
MASKS = ir.VectorType(ir.IntType(1), LANES)

builder: ContextVar[Any] = ContextVar("builder")  # the IRBuilder that instructions go to


class Buffer(NamedTuple):
    """A flat float32 array."""

    data: Any
    size: Any

    def pointer(self, kind: Any, *indices: Any) -> Any:
        """A pointer to a `kind` at the sum of `indices`."""
        address = self.data
        for index in indices:
            address = builder.get().gep(address, [_I64(index) if isinstance(index, int) else index])
        return builder.get().bitcast(address, kind.as_pointer())


def _binary(of_reals: str, of_integers: str) -> tuple[Any, Any]:
    """An operator method and its reflection."""

    def emit(a: Any, b: Any) -> "Vector":
        kind = (a if isinstance(a, Vector) else b).value.type
        a, b = lanes_of(a, kind), lanes_of(b, kind)
        if kind == REALS:  # fused multiply-adds are the only liberty: NaN must stay NaN
            return Vector(getattr(builder.get(), of_reals)(a, b, flags=("contract",)))
        return Vector(getattr(builder.get(), of_integers)(a, b))

    return emit, lambda a, b: emit(b, a)


def _comparison(op: str) -> Any:
    return lambda a, b: Vector(builder.get().fcmp_ordered(op, lanes_of(a), lanes_of(b)))


class Vector:
    """An LLVM vector. Arithmetic on it appends instructions."""

    def __init__(self, value: Any) -> None:
        self.value = value

    __add__, __radd__ = _binary("fadd", "add")
    __sub__, __rsub__ = _binary("fsub", "sub")
    __mul__, __rmul__ = _binary("fmul", "mul")
    __truediv__, __rtruediv__ = _binary("fdiv", "")
    __and__, __rand__ = _binary("", "and_")
    __or__, __ror__ = _binary("", "or_")
    __xor__, __rxor__ = _binary("", "xor")
    __lshift__, __rshift__ = _binary("", "shl")[0], _binary("", "lshr")[0]
    __lt__, __le__, __gt__, __ge__, __eq__ = map(_comparison, ("<", "<=", ">", ">=", "=="))

    def cast(self, instruction: str, kind: Any) -> "Vector":
        """The result of an LLVM conversion."""
        return Vector(getattr(builder.get(), instruction)(self.value, kind))


def lanes_of(value: Any, kind: Any = REALS) -> Any:
    """The LLVM vector of a `Vector`, or one that repeats a Python number or an LLVM scalar."""
    if isinstance(value, Vector):
        return value.value
    if not isinstance(value, ir.Value):
        return kind([float(value) if kind == REALS else value] * LANES)
    first = builder.get().insert_element(kind(ir.Undefined), value, _I32(0))
    return _shuffle(first, first, [0] * LANES)


def intrinsic(name: str, result: Any = REALS) -> Callable[..., Any]:
    """An LLVM intrinsic of float vectors."""

    def call(*args: Any) -> Any:
        kind = ir.FunctionType(result, [REALS] * len(args))
        module = builder.get().module
        function = cgutils.get_or_insert_function(module, kind, f"llvm.{name}.v{LANES}f32")
        return Vector(builder.get().call(function, [lanes_of(arg) for arg in args]))

    return call


absolute, sqrt, floor, copysign, fma = map(intrinsic, ("fabs", "sqrt", "floor", "copysign", "fma"))


def nearest(x: Vector) -> Any:
    """The nearest whole number."""
    return intrinsic("rint")(x)


def real(value: Any) -> Vector:
    """`value` in every lane."""
    return Vector(lanes_of(value))


def where(condition: Vector, a: Any, b: Any) -> Vector:
    """`a if condition else b`."""
    return Vector(builder.get().select(condition.value, lanes_of(a), lanes_of(b)))


def negate(condition: Vector) -> Vector:
    """`not condition`."""
    return Vector(builder.get().not_(condition.value))


def minimum(a: Any, b: Any) -> Vector:
    """Python's `min`, which keeps a NaN only if it comes first."""
    return where(real(b) < a, b, a)


def maximum(a: Any, b: Any) -> Vector:
    """Python's `max`."""
    return where(real(b) > a, b, a)


def load(buffer: Buffer, index: Any, offset: Any) -> Vector:
    """See `primitives`, as for the functions below."""
    return Vector(builder.get().load(buffer.pointer(REALS, index, offset), align=4))


read = load


def store(buffer: Buffer, index: Any, offset: Any, value: Any) -> None:
    builder.get().store(lanes_of(value), buffer.pointer(REALS, index, offset), align=4)


def spread(buffer: Buffer, index: Any, offset: Any) -> Vector:
    return real(builder.get().load(buffer.pointer(_F32, index, offset)))


def spread_word(buffer: Buffer, index: Any) -> Vector:
    return same_word(builder.get().zext(builder.get().load(buffer.pointer(_I32, index)), _I64))


def same_word(value: Any) -> Vector:
    """Words sit in 64-bit lanes, where a wide multiplication is one instruction."""
    return Vector(lanes_of(value, WORDS))


def sample_numbers(first: Any) -> Vector:
    return same_word(first) + Vector(WORDS(list(range(LANES))))


def multiply_wide(factor: Any, word: Vector) -> tuple[Vector, Vector]:
    product = (word & 0xFFFFFFFF) * (same_word(factor) & 0xFFFFFFFF)
    return product >> 32, product


def to_real(word: Vector) -> Vector:
    return word.cast("trunc", INTS).cast("uitofp", REALS)


def lane_sum(value: Vector) -> Any:
    return _across_lanes(Vector.__add__, value)


def lane_max(value: Vector) -> Any:
    return _across_lanes(maximum, value)


def read_one(table: Buffer, row: Vector, width: int, column: int) -> Vector:
    """One column of each lane's row of a table."""
    result = REALS(ir.Undefined)
    for lane, start in enumerate(_row_starts(table, row, width)):
        item = builder.get().load(table.pointer(_F32, start, column))
        result = builder.get().insert_element(result, item, _I32(lane))
    return Vector(result)


def read_four(table: Buffer, row: Vector, width: int, column: int) -> tuple[Vector, ...]:
    """Four adjacent columns: one load a lane and a transposition, far cheaper than four gathers."""
    quads = [
        builder.get().load(table.pointer(ir.VectorType(_F32, 4), start, column), align=4)
        for start in _row_starts(table, row, width)
    ]
    a, b, c, d = (_concatenate(quads[i::4]) for i in range(4))

    def within_quads(x: Any, y: Any, *picks: int) -> Any:
        """Items 0-3 of each quad of x, or 4-7 for those of y."""
        pattern = [q + pick % 4 + pick // 4 * LANES for q in range(0, LANES, 4) for pick in picks]
        return _shuffle(x, y, pattern)

    halves = [
        (within_quads(a, b, *picks), within_quads(c, d, *picks))
        for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
    ]
    return tuple(
        Vector(within_quads(x, y, *picks))
        for x, y in halves
        for picks in ((0, 1, 4, 5), (2, 3, 6, 7))
    )


def _row_starts(table: Buffer, row: Vector, width: int) -> list[Any]:
    """Each lane's index of its row. A row outside the table, or NaN, is moved inside."""
    emit = builder.get()
    last = emit.sitofp(emit.sub(emit.udiv(table.size, _I64(width)), _I64(1)), _F32)
    starts = minimum(last, maximum(0.0, row)).cast("fptosi", INTS) * width
    return [emit.zext(emit.extract_element(starts.value, _I32(i)), _I64) for i in range(LANES)]


def _shuffle(a: Any, b: Any, pattern: list[int]) -> Any:
    return builder.get().shuffle_vector(a, b, ir.VectorType(_I32, len(pattern))(pattern))


def _concatenate(parts: list[Any]) -> Any:
    while len(parts) > 1:
        pattern = list(range(2 * parts[0].type.count))
        parts = [_shuffle(a, b, pattern) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _across_lanes(combine: Callable[[Any, Any], Vector], value: Vector) -> Any:
    distance = LANES
    while distance := distance // 2:
        partners = [lane ^ distance for lane in range(LANES)]
        value = combine(value, Vector(_shuffle(value.value, value.value, partners)))
    return builder.get().extract_element(value.value, _I32(0))
