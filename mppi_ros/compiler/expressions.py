"""Evaluates the expressions of a syntax tree on symbols."""

import ast
import builtins
import operator
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from types import FunctionType
from typing import Any, NamedTuple

from mppi_ros.compiler.functions import where
from mppi_ros.compiler.graph import Symbol, UnsupportedError, both, negate, truth

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.MatMult: operator.matmul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: negate,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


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
        return self.variables[name] if name in self.variables else self.outer[name]


class Expressions(ABC):
    """Expressions and assignments. Calls and statements are left to `Interpreter`."""

    conditional: bool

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
                return value(owner)[value(index)]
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
                return head if decided is True else where(decided, known, value(tail))
            case ast.IfExp(test, then, otherwise):
                condition = truth(value(test))
                if isinstance(condition, Symbol):
                    return where(condition, value(then), value(otherwise))
                return value(then if condition else otherwise)
            case ast.Call(function, args, keywords):
                named: dict[str, Any] = {}
                for item in keywords:
                    named |= {item.arg: value(item.value)} if item.arg else value(item.value)
                return self.call(value(function), tuple(self._spread(args, scope)), named)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return [self.evaluate(item, inner) for inner in self._scopes(loops, scope)]
            case ast.NamedExpr(target, expression):
                return self.assign(target, value(expression), scope)
            case ast.Lambda(arguments, result):
                return self.closure(arguments, [ast.Return(result, lineno=node.lineno)], scope)
        raise UnsupportedError(f"cannot compile `{ast.unparse(node)}`")

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> Any:
        """Binds `value` to a name, unpacks it, or stores it in a list."""
        match target:
            case ast.Name(name):
                scope.variables[name] = value
            case ast.Tuple(items) | ast.List(items):
                if len(items) != len(value):
                    raise ValueError(f"cannot unpack {len(value)} values into {len(items)} names")
                for item, part in zip(items, value, strict=True):
                    self.assign(item, part, scope)
            case ast.Subscript(owner, index) if not self.conditional:
                self.evaluate(owner, scope)[self.evaluate(index, scope)] = value
            case _:
                raise UnsupportedError(f"cannot assign to `{ast.unparse(target)}` here")
        return value

    def closure(self, arguments: ast.arguments, body: list[ast.stmt], scope: Scope) -> Any:
        """A function defined inside another."""
        if arguments.defaults or arguments.kwonlyargs or arguments.vararg or arguments.kwarg:
            raise UnsupportedError("a nested function can only have plain arguments")
        names = [argument.arg for argument in arguments.args]

        def function(*args: Any, **keywords: Any) -> Any:
            variables = scope.variables | dict(zip(names, args, strict=False)) | keywords
            return self.body(body, scope._replace(variables=variables))

        function.runs_on_symbols = True  # type: ignore[attr-defined]
        return function

    def _attribute(self, owner: Any, name: str) -> Any:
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
            inner = scope.copy()
            self.assign(loops[0].target, item, inner)
            if all(self.evaluate(test, inner) for test in loops[0].ifs):
                yield from self._scopes(loops[1:], inner)
