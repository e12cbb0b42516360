"""`span` on the GPU: a `range` of non-negative 32-bit numbers counting up.

Numba's own divides to find its length and advances through 64-bit selects, which NVVM neither
folds nor unrolls. That took more instructions than the work in the loops.
"""

from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.extending import intrinsic, lower_builtin, models, register_model

_I32, _I64 = ir.IntType(32), ir.IntType(64)


class Counter(types.SimpleIteratorType):
    """The iterator."""

    def __init__(self) -> None:
        super().__init__("Counter", types.int64)


@register_model(Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, kind: Counter) -> None:
        position = types.EphemeralPointer(types.int32)
        members = [("position", position), ("stop", types.int32), ("step", types.int32)]
        super().__init__(manager, kind, members)


@intrinsic
def span(typing: Any, *args: Any) -> Any:
    """`range(stop)`, `range(start, stop)` or `range(start, stop, step)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0], strict=True)
        given = [context.cast(builder, value, kind, types.int32) for value, kind in pairs]
        start, stop, step = ([_I32(0)] * (len(given) == 1) + given + [_I32(1)])[:3]
        counter = context.make_helper(builder, signature.return_type)
        counter.position = cgutils.alloca_once_value(builder, start)
        counter.stop, counter.step = stop, step
        return counter._getvalue()

    return Counter()(types.StarArgTuple.from_types(args)), generate


@lower_builtin("iternext", Counter)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    counter = context.make_helper(builder, signature.args[0], values[0])
    position = builder.load(counter.position)
    result.set_valid(builder.icmp_signed("<", position, counter.stop))
    result.yield_(builder.zext(position, _I64))
    builder.store(builder.add(position, counter.step, flags=("nuw", "nsw")), counter.position)
