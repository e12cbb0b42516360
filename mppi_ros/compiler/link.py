"""Compiles one source for many programs and targets, and caches each result under its own name.

The stages call their primitives and the generated step as ordinary globals. Linking copies an
entry point and every function that it calls, with those globals bound for one target.

Numba's own cache notices only a change to the entry point's file. So each copy is named by a hash
of the generated source and of every file involved, and stale code is never found.
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from mppi_ros.compiler.source import GENERATED

Jit = Callable[[Any], Any]
LINKED: Any = None  # the value, in its own module, of a global that `link` binds


def link(entry: Any, bindings: Mapping[str, Any], key: str, inner: Jit, outer: Jit) -> Any:
    """`outer(entry)`, calling `inner(f)` for each function `f` that `bindings` does not replace.

    `key` must determine `bindings`. Only this package's functions are linked, bound ones too.
    """
    functions: dict[FunctionType, dict[str, Any]] = {}

    def collect(function: FunctionType) -> None:
        generated = function.__code__.co_filename == GENERATED  # bound when it was defined
        names = function.__globals__ if generated else {**function.__globals__, **bindings}
        functions[function] = {n: names[n] for n in function.__code__.co_names if n in names}
        for callee in functions[function].values():
            if _is_ours(callee) and callee not in functions:
                collect(callee)

    collect(entry)
    used = [value for names in functions.values() for value in names.values()]
    jitted = [value.py_func for value in used if hasattr(value, "py_func")]
    files = {Path(function.__code__.co_filename) for function in (*functions, *jitted)}
    files |= set(Path(__file__).parent.glob("*.py"))
    constants = [value for value in used if isinstance(value, int | float)]
    texts = [key.encode(), repr(constants).encode(), *map(_contents, sorted(files))]
    digest = hashlib.sha256(b"\0".join(texts)).hexdigest()[:20]

    @cache
    def copy(function: FunctionType) -> Any:
        names = {n: copy(v) if _is_ours(v) else v for n, v in functions[function].items()}
        clone = FunctionType(function.__code__, {"__name__": function.__module__, **names})
        clone.__qualname__ = f"{function.__name__}_{digest}"
        return (outer if function is entry else inner)(clone)

    return copy(entry)


def _is_ours(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__module__.startswith("mppi_ros.")


@cache
def _contents(file: Path) -> bytes:
    return b"" if file.name == GENERATED else file.read_bytes()
