"""Evaluates the expressions of a syntax tree on symbols."""

import ast
import builtins
import operator
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from mppi_ros.compiler.arrays import for_symbols, operate, store
from mppi_ros.compiler.functions import where
from mppi_ros.compiler.graph import Symbol, UnsupportedError, both, negate, truth

MAX_STATEMENTS = 50_000

_ELEMENTWISE: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
OPERATORS: dict[type, Callable[..., Any]] = {
    **{kind: partial(operate, function) for kind, function in _ELEMENTWISE.items()},
    ast.MatMult: lambda a, b: for_symbols(a @ b),
    ast.Not: negate,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class Unset(NamedTuple):
    """Stands for a variable that must not be read."""

    reason: str


class Scope(NamedTuple):
    """The names that a running function sees."""

    file: str
    variables: dict[str, Any]
    outer: Mapping[str, Any]

    @staticmethod
    def of(function: FunctionType, arguments: dict[str, Any]) -> "Scope":
        """The scope at the start of a call."""
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        enclosed = {name: cell.cell_contents for name, cell in cells}
        outer = ChainMap(enclosed, function.__globals__, vars(builtins))
        return Scope(function.__code__.co_filename, arguments, outer)

    def copy(self) -> "Scope":
        """A scope whose assignments leave this one alone."""
        return self._replace(variables=dict(self.variables))

    def look_up(self, name: str) -> Any:
        """The value of a name."""
        if name not in self.variables and name not in self.outer:
            raise NameError(f"name {name!r} is not defined")
        value = self.variables[name] if name in self.variables else self.outer[name]
        if isinstance(value, Unset):
            raise UnsupportedError(f"cannot use {name!r}: {value.reason}")
        return value


class Expressions(ABC):
    """Expressions and assignments. Calls and statements are left to `Interpreter`."""

    def __init__(self) -> None:
        self.path: Any = True  # the condition under which the running code is reached
        self._statements = 0

    def given(self, condition: Any, action: Callable[..., Any], *args: Any) -> Any:
        """`action(*args)`, whose changes to lists and arrays hold only under `condition`."""
        outer, self.path = self.path, both(self.path, condition)
        result = action(*args)
        self.path = outer
        return result

    def count_statement(self) -> None:
        """Ends a loop that is too long to unroll."""
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            raise UnsupportedError(f"unrolling gives more than {MAX_STATEMENTS} statements")

    @abstractmethod
    def call(self, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """The result of a call."""

    @abstractmethod
    def body(self, statements: list[ast.stmt], scope: Scope) -> Any:
        """What a function's statements return."""

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        """The value of an expression."""

        def value(child: ast.expr | None) -> Any:
            return None if child is None else self.evaluate(child, scope)

        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return scope.look_up(name)
            case ast.Attribute(owner, name):
                return self._attribute(value(owner), name)
            case ast.Subscript(owner, index):
                item = value(owner)[value(index)]
                return item.item() if isinstance(item, np.generic) else item
            case ast.Slice(lower, upper, step):
                return slice(value(lower), value(upper), value(step))
            case ast.Tuple(items):
                return tuple(self._spread(items, scope))
            case ast.List(items):
                return list(self._spread(items, scope))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(left), value(right))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(operand))
            case ast.Compare(left, ops, rights):
                terms = [value(term) for term in (left, *rights)]
                tests = (OPERATORS[type(op)](*terms[i : i + 2]) for i, op in enumerate(ops))
                return reduce(both, tests)
            case ast.BoolOp(op, [first, *rest]):
                head, tail = value(first), rest[0] if len(rest) == 1 else ast.BoolOp(op, rest)
                decided = truth(head) if isinstance(op, ast.Or) else negate(head)
                known = isinstance(op, ast.Or) if getattr(head, "is_boolean", False) else head
                if decided is True:
                    return head
                return where(decided, known, self.given(negate(decided), value, tail))
            case ast.IfExp(test, then, otherwise):
                condition = truth(value(test))
                if isinstance(condition, Symbol):
                    a = self.given(condition, value, then)
                    return where(condition, a, self.given(negate(condition), value, otherwise))
                return value(then if condition else otherwise)
            case ast.Call(function, args, keywords):
                named: dict[str, Any] = {}
                for item in keywords:
                    named |= {item.arg: value(item.value)} if item.arg else value(item.value)
                return self.call(value(function), tuple(self._spread(args, scope)), named)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return [self.evaluate(item, inner) for inner in self._scopes(loops, scope)]
            case ast.Dict(keys, items) if all(keys):
                return dict(zip(map(value, keys), map(value, items), strict=True))
            case ast.NamedExpr(ast.Name(name), expression):
                new = value(expression)
                old = scope.variables.get(name, new)
                scope.variables[name] = where(isinstance(old, Unset) or self.path, new, old)
                return new
            case ast.Lambda(arguments, result):
                return self.closure(arguments, [ast.Return(result, lineno=node.lineno)], scope)
        raise UnsupportedError(f"cannot compile `{ast.unparse(node)}`")

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        """Binds `value` to a name, unpacks it, or stores it in a list."""
        match target:
            case ast.Name(name):
                scope.variables[name] = value
            case ast.Tuple(items) | ast.List(items):
                value = list(value)
                for i, item in enumerate(items):
                    if isinstance(item, ast.Starred) and len(value) >= len(items) - 1:
                        rest = slice(i, i + len(value) - len(items) + 1)
                        value[rest] = [value[rest]]
                if len(items) != len(value):
                    raise ValueError(f"cannot unpack {len(value)} values into {len(items)} names")
                for item, part in zip(items, value, strict=True):
                    self.assign(item, part, scope)
            case ast.Starred(inner):
                self.assign(inner, value, scope)
            case ast.Subscript(owner, index):
                store(self.evaluate(owner, scope), self.evaluate(index, scope), value, self.path)
            case _:
                raise UnsupportedError(
                    f"cannot assign to `{ast.unparse(target)}`: make a new tuple, or use _replace"
                )

    def update(self, target: ast.expr, op: ast.operator, value: Any, scope: Scope) -> None:
        """`target += value` and its like, which change a list or an array in place."""
        old = self.evaluate(target, scope)
        new = OPERATORS[type(op)](old, value)
        if isinstance(old, list | np.ndarray):
            store(old, slice(None), new, self.path)
        else:
            self.assign(target, new, scope)

    def closure(self, arguments: ast.arguments, body: list[ast.stmt], scope: Scope) -> Any:
        """A function defined inside another."""
        if arguments.kwonlyargs or arguments.vararg or arguments.kwarg:
            raise UnsupportedError("a nested function can only have plain arguments")
        names = [argument.arg for argument in arguments.args]
        last_first = [self.evaluate(default, scope) for default in reversed(arguments.defaults)]
        defaults = dict(zip(reversed(names), last_first, strict=False))

        def function(*args: Any, **keywords: Any) -> Any:
            given = defaults | dict(zip(names, args, strict=False)) | keywords
            if len(args) > len(names) or given.keys() != set(names):
                raise TypeError(f"the function takes the arguments {', '.join(names)}")
            variables = scope.variables | given
            return self.body(body, scope._replace(variables=variables))

        function.runs_on_symbols = True  # type: ignore[attr-defined]
        return function

    def _attribute(self, owner: Any, name: str) -> Any:
        if getattr(owner, "runs_on_symbols", False) and name not in dir(owner):
            offered = ", ".join(item for item in dir(owner) if not item.startswith(("_", "runs")))
            raise AttributeError(f"no {name!r} in {type(owner).__name__}, which has {offered}")
        if not hasattr(owner, "_fields"):
            return getattr(owner, name)
        if isinstance(member := getattr(type(owner), name, None), property):
            return self.call(member.fget, (owner,), {})
        if not hasattr(owner, name):
            fields = ", ".join(owner._fields)
            raise AttributeError(f"no field {name!r} in {type(owner).__name__}({fields})")
        return getattr(owner, name)

    def _spread(self, items: list[ast.expr], scope: Scope) -> Iterator[Any]:
        for item in items:
            if isinstance(item, ast.Starred):
                yield from self.evaluate(item.value, scope)
            else:
                yield self.evaluate(item, scope)

    def _scopes(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        """One scope for each pass through the loops of a comprehension."""
        if not loops:
            yield scope
            return
        for item in self.evaluate(loops[0].iter, scope):
            self.count_statement()
            inner = scope.copy()
            self.assign(loops[0].target, item, inner)
            kept = reduce(both, (self.evaluate(test, inner) for test in loops[0].ifs), True)
            if isinstance(kept, Symbol):
                raise UnsupportedError("a filter cannot depend on the state: use `x if .. else 0`")
            if kept:
                yield from self._scopes(loops[1:], inner)
