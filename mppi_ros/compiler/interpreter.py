"""Runs a Python function on symbols, by walking its syntax tree.

Helpers are inlined and loops unrolled. An `if` on a symbol runs both branches and selects between
their results, so what remains is straight-line arithmetic that any target can vectorise.
"""

import ast
import importlib
import inspect
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import count
from types import FunctionType, MethodType
from typing import Any

from mppi_ros.compiler.calls import call_library, is_library
from mppi_ros.compiler.expressions import Expressions, Scope, Unset
from mppi_ros.compiler.functions import where
from mppi_ros.compiler.graph import Symbol, UnsupportedError, both, either, negate, truth
from mppi_ros.errors import InputError

# The ways out of a block ("next", "return", "break", "continue"), each with the condition
# under which it is taken and its local variables, or its value.
Exits = dict[str, tuple[Any, Any]]


def run(function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)`, where `args` may hold symbols. Errors name the file and line."""
    return Interpreter().call(function, args, {})


class Interpreter(Expressions):
    """Statements and calls."""

    def call(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Inlines a Python function, and records or simply calls any other."""
        owner = getattr(function, "__self__", None)
        if any(getattr(x, "runs_on_symbols", False) for x in (function, owner)):
            return function(*args, **keywords)
        if function is map:
            return [self.call(args[0], items, {}) for items in zip(*args[1:], strict=False)]
        if isinstance(function, partial):
            return self.call(function.func, function.args + args, function.keywords | keywords)
        if is_library(function):
            return call_library(function, args, keywords, self.path is not True)
        if isinstance(function, MethodType):
            return self.call(function.__func__, (owner, *args), keywords)
        if not isinstance(function, FunctionType):
            if inner := getattr(function, "__wrapped__", None):  # of numba.njit or functools.cache
                return self.call(inner, args, keywords)
            name = getattr(function, "__name__", type(function).__name__)
            raise UnsupportedError(f"cannot compile a call of {name}")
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
        for node in statements:
            if "next" not in exits:
                break
            try:
                self._continue(exits, scope, partial(self.statement, node))
            except InputError:
                raise
            except Exception as error:  # whatever the user's code raises
                raise InputError(f"{scope.file}, line {node.lineno}: {error}") from None
        return exits

    def _continue(self, exits: Exits, scope: Scope, action: Callable[[Scope], Exits]) -> None:
        """Extends the path that has not left yet by `action`."""
        reached, _ = exits.pop("next")
        taken = self.given(reached, action, scope)
        for way, (condition, payload) in taken.items():
            _join(exits, way, both(reached, len(taken) == 1 or condition), payload)
        if "next" in exits:
            scope.variables.update(exits["next"][1])

    def statement(self, node: ast.stmt, scope: Scope) -> Exits:
        """Runs one statement."""
        self.count_statement()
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
                self.update(target, op, self.evaluate(value, scope), scope)
            case ast.FunctionDef(name, arguments, body, decorator_list=[]):
                scope.variables[name] = self.closure(arguments, body, scope)
            case ast.Expr(value):
                self.evaluate(value, scope)
            case ast.Raise(error) if error and self.path is True:
                raise self.evaluate(error, scope)
            case ast.Import([ast.alias(name, alias)]) if alias or "." not in name:
                scope.variables[alias or name] = importlib.import_module(name)
            case ast.Assert(test):  # a kernel cannot raise, so only what is fixed is checked
                if self.path is True and truth(self.evaluate(test, scope)) is False:
                    raise AssertionError(f"`{ast.unparse(node)}` fails")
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
        for taken, branch in ((test, node.body), (negate(test), node.orelse)):
            ways = self.given(taken, self.block, branch, scope.copy())
            for way, (condition, payload) in ways.items():
                _join(exits, way, both(taken, condition), payload)
        return exits

    def _loop(self, node: ast.For | ast.While, scope: Scope) -> Exits:
        exits: Exits = {"next": (True, scope.variables)}
        items = self.evaluate(node.iter, scope) if isinstance(node, ast.For) else count()
        for item in items:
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
            payload = {name: _merged(earlier, name, other, payload) for name in other | payload}
        condition = either(earlier, condition)
    exits[way] = (condition, payload)


def _merged(condition: Any, name: str, these: dict[str, Any], those: dict[str, Any]) -> Any:
    """A variable after two paths meet. If it has no one value, that is an error only on use."""
    missing = Unset("it is not set on every path that leads here")
    a, b = these.get(name, missing), those.get(name, missing)
    if isinstance(a, Unset) or isinstance(b, Unset):
        return a if isinstance(a, Unset) else b
    try:
        return where(condition, a, b)
    except UnsupportedError as error:
        return Unset(str(error))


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
