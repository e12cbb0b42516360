"""The primitives on the GPU: one thread's float32 scalars."""

from typing import Any

from llvmlite import ir
from numba import float32, int32, uint32, uint64
from numba.cuda import libdevice, types
from numba.cuda.extending import intrinsic

from mppi_ros.backends.cuda_range import span
from mppi_ros.compiler import primitives
from mppi_ros.compiler.primitives import Buffer
from mppi_ros.compiler.source import define

GLOBAL_SPACE = 1
ROUNDER = primitives.real(1.5 * 2**23)  # a float32 this large has no fraction

# Indices are unsigned, which spares the test for Python's negative ones.


def load(buffer: Buffer, index: int, offset: int) -> Any:
    """See `primitives`, as for the functions below."""
    return buffer[uint64(index + offset)]


def store(buffer: Buffer, index: int, offset: int, value: Any) -> None:
    buffer[uint64(index + offset)] = value


def read(buffer: Buffer, index: int, offset: int) -> Any:
    return _load_one(buffer, index + offset)


def spread_word(buffer: Buffer, index: int) -> Any:
    return uint32(libdevice.float_as_int(read(buffer, index, 0)))


def nearest(x: Any) -> Any:
    """Two additions, which spare the unit that sines, roots and divisions queue for."""
    return libdevice.fadd_rn(libdevice.fadd_rn(x, ROUNDER), -ROUNDER)


def multiply_wide(factor: int, word: Any) -> tuple[Any, Any]:
    product = uint64(uint32(factor)) * uint64(uint32(word))
    return uint32(product >> uint64(32)), uint32(product)


def to_real(word: Any) -> Any:
    return float32(uint32(word))


def negate(condition: bool) -> bool:
    return not condition


def precise_sin(x: Any) -> Any:
    """The hardware's sine has an absolute error, which would swamp a small angle."""
    return x if libdevice.fabsf(x) < float32(0.01) else libdevice.fast_sinf(x)


def read_one(table: Buffer, row: Any, width: int, column: int) -> Any:
    """A column of a table's row."""
    return _load_one(table, _row_start(table, row, width) + uint64(column))


def read_four(table: Buffer, row: Any, width: int, column: int) -> Any:
    """Four adjacent columns, in one load."""
    return _load_four(table, _row_start(table, row, width) + uint64(column))


def _row_start(table: Buffer, row: Any, width: int) -> Any:
    """The conversion turns NaN and negative rows into 0."""
    last = int32(uint64(len(table)) // uint64(width)) - int32(1)
    return uint64(libdevice.umin(libdevice.float2uint_rz(row), last)) * uint64(width)


def _loader(count: int) -> Any:
    """Loads `count` aligned floats through the read-only path, so that it may pass any store."""
    i32 = ir.IntType(32)
    kind = ir.VectorType(ir.FloatType(), count) if count > 1 else ir.FloatType()

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())
        address = builder.addrspacecast(address, kind.as_pointer(GLOBAL_SPACE))
        loaded = builder.load(address, align=4 * count)
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
        if count == 1:
            return loaded
        items = [builder.extract_element(loaded, i32(i)) for i in range(count)]
        return context.make_tuple(builder, signature.return_type, items)

    result = types.UniTuple(types.float32, count) if count > 1 else types.float32
    return intrinsic(lambda typing, buffer, index: (result(buffer, index), generate))


_load_one, _load_four = _loader(1), _loader(4)

PRIMITIVES = {
    "span": span,
    "real": float32,
    "load": load,
    "read": read,
    "spread": read,
    "nearest": nearest,
    "store": store,
    "spread_word": spread_word,
    "same_word": uint32,
    "sample_numbers": uint32,
    "multiply_wide": multiply_wide,
    "to_real": to_real,
    "where": primitives.where,
    "negate": negate,
    "read_one": read_one,
    "read_four": read_four,
    "absolute": libdevice.fabsf,
    "minimum": libdevice.fminf,
    "maximum": libdevice.fmaxf,
    "copysign": libdevice.copysignf,
    "floor": libdevice.floorf,
    "sqrt": libdevice.sqrtf,
    "exp": libdevice.fast_expf,
    "log": libdevice.fast_logf,
    "log_of_positive": libdevice.fast_logf,
    "power": libdevice.powf,
    "sin": libdevice.fast_sinf,
    "cos": libdevice.fast_cosf,
    "arctan": libdevice.atanf,
}


def bindings(source: str, names: tuple[str, ...]) -> dict[str, Any]:
    """The primitives, and the functions `names` of a generated `source`, for `link`."""
    generated = define(source, PRIMITIVES | {"sin": precise_sin})
    return PRIMITIVES | {name: generated[name] for name in names}
