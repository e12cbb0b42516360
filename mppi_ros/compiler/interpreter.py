"""Runs a Python function on symbols, by walking its syntax tree.

Helpers are inlined and loops unrolled. An `if` on a symbol runs both branches and selects between
their results, so what remains is straight-line arithmetic that any target can vectorise.
"""

import ast
import inspect
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import islice
from types import FunctionType, MethodType
from typing import Any

from mppi_ros.compiler.expressions import OPERATORS, Expressions, Scope
from mppi_ros.compiler.functions import SYMBOLIC, where
from mppi_ros.compiler.graph import Symbol, UnsupportedError, both, either, negate, truth
from mppi_ros.errors import InputError

MAX_STATEMENTS = 50_000
PURE_BUILTINS = {"len", "sum", "getattr", "hasattr", "isinstance", "divmod", "sorted"}
# Modules whose functions have no side effects and need no help with symbols.
NATIVE = ("math", "cmath", "numpy", "operator", "_operator", "itertools", "collections")

# The ways out of a block ("next", "return", "break", "continue"), each with the condition
# under which it is taken and its local variables, or its value.
Exits = dict[str, tuple[Any, Any]]


def run(function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)`, where `args` may hold symbols. Errors name the file and line."""
    return Interpreter().call(function, args, {})


class Interpreter(Expressions):
    """Statements and calls."""

    def __init__(self) -> None:
        self.statements = 0
        self.conditional = False  # whether the running code depends on a symbolic condition

    def call(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Inlines a Python function, and records or simply calls any other."""
        if id(function) in SYMBOLIC and _has_symbols((args, list(keywords.values()))):
            return SYMBOLIC[id(function)](*args, **keywords)
        owner = getattr(function, "__self__", None)
        if isinstance(owner, list | dict | set) and self.conditional:
            raise UnsupportedError("a list cannot be changed under a condition on the state")
        if isinstance(owner, list | dict) or _is_native(function):
            return function(*args, **keywords)
        if isinstance(function, MethodType):
            return self.call(function.__func__, (owner, *args), keywords)
        if not isinstance(function, FunctionType):
            raise UnsupportedError(f"cannot compile a call of {getattr(function, '__name__', '?')}")
        bound = inspect.signature(function, follow_wrapped=False).bind(*args, **keywords)
        bound.apply_defaults()
        return self.body(_statements(function), Scope.of(function, dict(bound.arguments)))

    def body(self, statements: list[ast.stmt], scope: Scope) -> Any:
        """What a function's statements return."""
        exits = self.block(
            [*statements, ast.Return(value=None, lineno=statements[-1].lineno)], scope
        )
        return exits["return"][1]

    def block(self, statements: Iterable[ast.stmt], scope: Scope) -> Exits:
        """Runs statements in turn, each under the condition that no earlier one has left."""
        exits: Exits = {"next": (True, scope.variables)}
        outer = self.conditional
        for node in statements:
            if "next" not in exits:
                break
            try:
                self._continue(exits, scope, partial(self.statement, node))
            except InputError:
                raise
            except Exception as error:  # whatever the user's code raises
                raise InputError(f"{scope.file}, line {node.lineno}: {error}") from None
        self.conditional = outer
        return exits

    def _continue(self, exits: Exits, scope: Scope, action: Callable[[Scope], Exits]) -> None:
        """Extends the path that has not left yet by `action`."""
        reached, _ = exits.pop("next")
        self.conditional |= isinstance(reached, Symbol)
        taken = action(scope)
        for way, (condition, payload) in taken.items():
            _join(exits, way, both(reached, len(taken) == 1 or condition), payload)
        if "next" in exits:
            scope.variables.update(exits["next"][1])

    def statement(self, node: ast.stmt, scope: Scope) -> Exits:
        """Runs one statement."""
        self.statements += 1
        if self.statements > MAX_STATEMENTS:
            raise UnsupportedError(f"unrolling gives more than {MAX_STATEMENTS} statements")
        match node:
            case ast.Return(value):
                return {"return": (True, self.evaluate(value, scope) if value else None)}
            case ast.Break() | ast.Continue():
                return {type(node).__name__.lower(): (True, scope.variables)}
            case ast.If():
                return self._branch(node, scope)
            case ast.For(orelse=[]) | ast.While(orelse=[]):
                return self._loop(node, scope)
            case ast.Assign(targets, value):
                result = self.evaluate(value, scope)
                for target in targets:
                    self.assign(target, result, scope)
            case ast.AnnAssign(target, _, value) if value:
                self.assign(target, self.evaluate(value, scope), scope)
            case ast.AugAssign(target, op, value):
                operands = self.evaluate(target, scope), self.evaluate(value, scope)
                self.assign(target, OPERATORS[type(op)](*operands), scope)
            case ast.FunctionDef(name, arguments, body, decorator_list=[]):
                scope.variables[name] = self.closure(arguments, body, scope)
            case ast.Expr(value):
                self.evaluate(value, scope)
            case ast.Raise(error) if error and not self.conditional:
                raise self.evaluate(error, scope)
            case ast.Pass() | ast.AnnAssign():
                pass
            case _:
                raise UnsupportedError(f"cannot compile `{ast.unparse(node).splitlines()[0]}`")
        return {"next": (True, scope.variables)}

    def _branch(self, node: ast.If, scope: Scope) -> Exits:
        test = truth(self.evaluate(node.test, scope))
        if not isinstance(test, Symbol):
            return self.block(node.body if test else node.orelse, scope)
        exits: Exits = {}
        outer, self.conditional = self.conditional, True
        for taken, branch in ((test, node.body), (negate(test), node.orelse)):
            for way, (condition, payload) in self.block(branch, scope.copy()).items():
                _join(exits, way, both(taken, condition), payload)
        self.conditional = outer
        return exits

    def _loop(self, node: ast.For | ast.While, scope: Scope) -> Exits:
        exits: Exits = {"next": (True, scope.variables)}
        items = self.evaluate(node.iter, scope) if isinstance(node, ast.For) else range(2**31)
        for item in islice(items, MAX_STATEMENTS + 1):
            if isinstance(node, ast.For):
                self.assign(node.target, item, scope)
            elif isinstance(test := self.evaluate(node.test, scope), Symbol):
                raise UnsupportedError("a loop needs a bound: use `for _ in range(n)` with `break`")
            elif not test:
                break
            self._continue(
                exits, scope, lambda _: _rejoin(self.block(node.body, scope), "continue")
            )
            if "next" not in exits:
                break
        return _rejoin(exits, "break")


def _rejoin(exits: Exits, way: str) -> Exits:
    """`exits`, with the paths that left by `way` going on to the next statement."""
    if way in exits:
        _join(exits, "next", *exits.pop(way))
    return exits


def _join(exits: Exits, way: str, condition: Any, payload: Any) -> None:
    """Adds a path to those that leave by `way`."""
    if way != "return":
        payload = dict(payload)
    if way in exits:
        earlier, other = exits[way]
        if way == "return":
            payload = where(earlier, other, payload)
        else:
            shared = {k: where(earlier, v, payload[k]) for k, v in other.items() if k in payload}
            payload = other | payload | shared
        condition = either(earlier, condition)
    exits[way] = (condition, payload)


def _has_symbols(value: Any) -> bool:
    if isinstance(value, tuple | list) or getattr(value, "dtype", None) == "O":
        return any(map(_has_symbols, value))
    return isinstance(value, Symbol)


def _is_native(function: Any) -> bool:
    module = getattr(function, "__module__", None) or type(function).__module__
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", "")
    return (
        isinstance(function, type)
        or id(function) in SYMBOLIC
        or getattr(owner or function, "runs_on_symbols", False)
        or (module == "builtins" and name in PURE_BUILTINS)
        or (isinstance(owner, tuple) and name in ("_replace", "_asdict", "index"))
        or (module.split(".")[0] in NATIVE and "random" not in module)
    )


def _statements(function: FunctionType) -> list[ast.stmt]:
    """The body of `function`, with the line numbers of its file."""
    code = function.__code__
    try:
        lines, _ = inspect.findsource(code)
    except OSError:
        raise InputError(
            f"cannot read the source of {function.__qualname__}: define it in a .py file"
        ) from None
    found = [
        node
        for node in _definitions("".join(lines))
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
    ]
    if len(found) != 1:
        raise InputError(
            f"{code.co_filename}, line {code.co_firstlineno}: cannot single out {code.co_name}; "
            "the file has changed since it was imported, or the line holds several functions"
        )
    body = found[0].body
    return body if isinstance(body, list) else [ast.Return(value=body, lineno=body.lineno)]


@lru_cache(maxsize=64)
def _definitions(source: str) -> list[ast.FunctionDef | ast.Lambda]:
    return [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef | ast.Lambda)]
