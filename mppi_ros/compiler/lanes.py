"""Teaches Numba the vectors of `vector.py`, as a type with operators and primitives."""

import operator
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from mppi_ros.compiler import vector, vector_math
from mppi_ros.compiler.source import define
from mppi_ros.compiler.vector import Buffer, Vector

# Every public function of the two modules, by name.
EMITTERS: dict[str, Any] = {
    name: value
    for module in (vector, vector_math)
    for name, value in vars(module).items()
    if callable(value) and name[0].islower()
}


class Lanes(types.Type):
    """The Numba type of a `Vector`."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(f"Lanes({kind})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.kind)


def bindings(source: str, names: tuple[str, ...]) -> dict[str, Any]:
    """The primitives, and the functions `names` of a generated `source`, for `link`.

    Generated code is straight-line, so it is simply run on vectors to emit its instructions.
    Numba never sees it, which saves seconds of type inference.
    """
    generated = define(source, EMITTERS)
    primitives = {name: _intrinsic(emit) for name, emit in EMITTERS.items() if name != "real"}
    return primitives | {name: _intrinsic(generated[name]) for name in names}


@cache
def unrolled(function: Any) -> Any:
    """A function of primitives that has no branch, run on vectors like generated code."""
    result = _intrinsic(FunctionType(function.__code__, function.__globals__ | EMITTERS))
    result.py_func = function  # for `link` to hash
    return result


@cache
def _intrinsic(emit: Callable[..., Any]) -> Any:
    def typed(context: Any, *args: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = _from_numba(context, builder, signature.args[0], values[0])
            return _to_numba(context, builder, signature.return_type, emit(*arguments))

        return _result_type(emit, args)(types.StarArgTuple.from_types(args)), generate

    return intrinsic(typed)


def _register(op: Callable[[Any, Any], Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _result_type(op, (a, b)) if Lanes in (type(a), type(b)) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_from_numba(context, builder, *x) for x in zip(signature.args, values, strict=True))
        return op(a, b).value

    type_callable(op)(lambda context: typer)
    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(op, *pair)(generate)


for _name in ("add", "iadd", "sub", "mul", "xor", "and_", "lt", "gt"):
    _register(getattr(operator, _name))


@cache
def _result_type(emit: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """Finds what `emit` returns by running it in a scratch function."""
    context = cpu_target.target_context
    kind = ir.FunctionType(ir.VoidType(), [context.get_value_type(arg) for arg in args])
    function = ir.Function(ir.Module(), kind, "scratch")
    builder = ir.IRBuilder(function.append_basic_block())
    pairs = zip(args, function.args, strict=True)
    return _type_of(emit(*[_from_numba(context, builder, *pair) for pair in pairs]))


def _type_of(result: Any) -> Any:
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_type_of(item) for item in result])
    if isinstance(result, Vector):
        return Lanes(result.value.type)
    return types.none if result is None else types.float32


def _from_numba(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Floats become vectors; integers stay scalars, as indices."""
    vector.builder.set(builder)
    if isinstance(kind, types.BaseTuple):
        items = [(item, builder.extract_value(value, i)) for i, item in enumerate(kind)]
        return tuple(_from_numba(context, builder, *item) for item in items)
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return Buffer(array.data, array.nitems)
    if isinstance(kind, types.Float):
        return vector.real(context.cast(builder, value, kind, types.float32))
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.int64)
    return Vector(value)


def _to_numba(context: Any, builder: Any, kind: Any, result: Any) -> Any:
    if isinstance(result, tuple):
        items = [_to_numba(context, builder, *pair) for pair in zip(kind, result, strict=True)]
        return context.make_tuple(builder, kind, items)
    if result is None:
        return context.get_dummy_value()
    return result.value if isinstance(result, Vector) else result
