"""Splits nested `NamedTuple`s into floats, which are data, and the rest, which is compiled in."""

from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any, get_args, get_type_hints

from mppi_ros.compiler.graph import Graph


def symbolic(tree: Any, graph: Graph, uniform: bool) -> Any:
    """`tree` with its floats replaced by the symbols `fields[0]`, `fields[1]`, ..."""
    indices = count()
    return _mapped(tree, lambda _: graph.leaf(f"fields[{next(indices)}]", uniform))


def split(tree: Any) -> tuple[list[float], Any]:
    """The floats of `tree`, and a value that is equal for trees that compile to the same code."""
    floats: list[float] = []
    return floats, _mapped(tree, floats.append, keep_types=True)


def _mapped(
    node: Any, convert: Callable[[Any], Any], kind: str = "", keep_types: bool = False
) -> Any:
    if kind == "fixed":
        return node
    if not isinstance(node, tuple | list):
        return convert(node) if kind == "float" or isinstance(node, float) else node
    kinds = _kinds(type(node)) if hasattr(node, "_fields") else (kind,) * len(node)
    items = [_mapped(*x, keep_types) for x in zip(node, [convert] * len(node), kinds, strict=True)]
    return (type(node), items) if keep_types else getattr(node, "_make", tuple)(items)


@cache
def _kinds(cls: Any) -> tuple[str, ...]:
    """For each field: "fixed" if declared not live, "float" if annotated so, else ""."""
    plain, declared = get_type_hints(cls), get_type_hints(cls, include_extras=True)

    def kind(name: str) -> str:
        if not all(getattr(item, "live", True) for item in get_args(declared.get(name))):
            return "fixed"
        return "float" if plain.get(name) in (float, tuple[float, ...]) else ""

    return tuple(map(kind, cls._fields))
