"""What Numba's CPU code lacks for working beside other threads and the GPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(array.data, [values[1]])


@intrinsic
def fetch_and_add(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Adds to `counters[index]` and returns what it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.atomic_rmw("add", address, values[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), generate


@intrinsic
def compare_and_swap(typing: Any, counters: Any, index: Any, expected: Any, new: Any) -> Any:
    """Sets `counters[index]` if it is as expected, and returns whether it was."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.extract_value(builder.cmpxchg(address, *values[2:], "seq_cst"), 1)

    return types.boolean(counters, types.int64, types.int64, types.int64), generate


@intrinsic
def let_others_run(typing: Any) -> Any:
    """`sched_yield`: the thread that is being waited for may need this core."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, "sched_yield"), [])

    return types.int32(), generate


@intrinsic
def fresh(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, read from memory each time: something else may have written it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load_atomic(address, "acquire", array.dtype.bitwidth // 8)

    return array.dtype(array, types.int64), generate


@intrinsic
def call_address(typing: Any, address: Any, handles: Any) -> Any:
    """Calls a C function of pointers that returns an int. Unlike ctypes, it can be cached."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.IntType(32), [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.int32(address, handles), generate
