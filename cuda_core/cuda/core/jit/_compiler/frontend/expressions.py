"""Lowers expressions."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.frontend.callee import Callee
from cuda.core.jit._compiler.frontend.comprehensions import Comprehension, Evaluator
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    boolean,
    bundle,
    make_tuple,
    map_bundles,
    scalar,
    static,
)
from cuda.core.jit._compiler.rules import text
from cuda.core.jit._typing.compounds import LIST
from cuda.core.jit._typing.protocol import Conflict
from cuda.core.jit.errors import TypingError

SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.MatMult: "@"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
    **{ast.UAdd: "+", ast.USub: "-", ast.Invert: "~"},
}

_DESCRIPTIONS = {
    "Dict": "a dict",
    "DictComp": "a dict",
    "SetComp": "a set comprehension",
    "Starred": "* here",
    "YieldFrom": "yield",
    "TryStar": "try",
    "ClassDef": "a class definition",
}


def unsupported(node: ast.AST) -> TypingError:
    name = type(node).__name__
    return TypingError(f"kernels cannot use {_DESCRIPTIONS.get(name, name.lower())}")


def _storable(found: Value) -> Value:
    if isinstance(found.type.tag, Comprehension) and found.type.tag.assigns:
        raise TypingError("a generator that has := must be used where it is written")
    map_bundles(found.items, _storable)
    return found


class Expressions(Evaluator):
    def __init__(self, unit: Unit, function: ir.Function, callee: Callee) -> None:
        super().__init__(unit, function, callee)
        self.declared = dict(callee.definition.variables)
        self._comprehensions: dict[ast.AST, Comprehension] = {}
        self._literals: dict[ast.AST, Any] = {}

    def value(self, node: ast.expr) -> Value:
        method = getattr(self, "_" + type(node).__name__, None)
        if method is None:
            raise unsupported(node)
        line, self.line = self.line, node.lineno
        result = method(node)
        self.line = line
        return result

    def values(self, nodes: Sequence[ast.expr]) -> list[Value]:
        found = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += sequences.unpack(self, self.value(node.value))
            else:
                found.append(self.value(node))
        return found

    def condition(self, node: ast.expr) -> ir.Atom:
        """Return the truth of an expression, whose operands then need no common type."""
        if isinstance(node, ast.BoolOp):
            parts = [functools.partial(self.condition, part) for part in node.values]
            return self.short_circuit(node, isinstance(node.op, ast.And), parts)
        return self.truth(self.value(node))

    def bind(self, name: str, value: Value) -> None:
        if name not in self.flow.locals:
            raise TypingError(
                f"kernels cannot assign to the global or nonlocal {name!r}: store into an array"
            )
        if name in self.declared:
            value = self.convert(value, self.declared[name])
        if self.flow.has_walrus:
            map_bundles([value], _storable)
        old, self.env[name] = self.env.get(name), self.store(name, value)
        self.drop(old, self.env[name])

    def assign_to(self, target: ast.expr, value: Value, bind: Callable | None = None) -> None:
        match target:
            case ast.Name():
                (bind or self.bind)(target.id, value)
            case ast.Subscript():
                operations.setitem(self, self.value(target.value), self.value(target.slice), value)
            case ast.Attribute():
                operations.set_attribute(self, self.value(target.value), target.attr, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                stars = [i for i, t in enumerate(targets) if isinstance(t, ast.Starred)]
                items = sequences.unpack(
                    self, self.snapshot(value), None if stars else len(targets)
                )
                if stars and len(items) >= len(targets) - 1:
                    rest = slice(stars[0], len(items) - (len(targets) - 1 - stars[0]))
                    items[rest] = [make_tuple(items[rest], LIST)]
                if len(items) != len(targets):
                    raise TypingError(
                        f"cannot unpack {len(items)} values into {len(targets)} names"
                    )
                for part, item in zip(targets, items, strict=True):
                    self.assign_to(
                        part.value if isinstance(part, ast.Starred) else part, item, bind
                    )

    # Names

    def _Constant(self, node: ast.Constant) -> Value:
        return constant(self, node.value)

    def _Name(self, node: ast.Name) -> Value:
        name = node.id
        value = self.env.get(name)
        if value is None:
            if name in self.flow.locals or name in self.callee.captures:
                self.read_unassigned(name)
            return constant(
                self, self.unit.read(self.callee.py_func, name, lambda: self._global(name))
            )
        if isinstance(value.type, Conflict):
            raise TypingError(
                f"{name!r} is {value.type}: give it one type, with a cast, or use two names"
            )
        if name in self.flow.reread:
            value = sequences.shared(value)
        return self.snapshot(value) if self.flow.has_walrus else value

    def _global(self, name: str) -> Any:
        func = self.callee.py_func
        try:
            if name in func.__code__.co_freevars:
                return func.__closure__[func.__code__.co_freevars.index(name)].cell_contents
            return func.__globals__[name] if name in func.__globals__ else func.__builtins__[name]
        except (KeyError, ValueError):
            raise TypingError(f"the name {name!r} is not defined") from None

    def inner_function(self, node: ast.FunctionDef | ast.Lambda) -> Value:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args]
        pairs = [
            *zip(positional[len(positional) - len(spec.defaults) :], spec.defaults, strict=True),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {p.arg: sequences.shared(self.value(given)) for p, given in pairs if given}
        return self.closure(node, self.flow.inner[node], defaults)

    _Lambda = inner_function

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = sequences.shared(self.value(node.value))
        self.bind(node.target.id, value)
        return value

    # Operators

    def _literal(self, node: ast.expr) -> Any:
        """Compute arithmetic on literals as Python does, so that 2**64 - 1 and 10**-6 are right."""
        if isinstance(node, ast.Constant):
            return node.value if type(node.value) in (bool, int, float, complex) else None
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Tuple):
            items, at = list(map(self._literal, node.value.elts)), self._literal(node.slice)
            is_known = None not in items and isinstance(at, int) and -len(items) <= at < len(items)
            return items[at] if is_known else None
        if not isinstance(node, ast.BinOp | ast.UnaryOp) or isinstance(node.op, ast.Not):
            return None
        if node not in self._literals:
            parts = [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right]
            numbers = [self._literal(part) for part in parts]
            if isinstance(node, ast.UnaryOp) and type(numbers[0]) is bool:
                numbers = [int(numbers[0])]  # Python warns of ~True.
            self._literals[node] = operations.fold_literals(SIGNS[type(node.op)], numbers)
        return self._literals[node]

    def _BinOp(self, node: ast.BinOp) -> Value:
        if (number := self._literal(node)) is not None:
            return constant(self, number)
        left, right = self.value(node.left), self.value(node.right)
        return operations.binary(self, SIGNS[type(node.op)], left, right)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return scalar(self.negate(self.condition(node.operand)))
        if (number := self._literal(node)) is not None:
            return constant(self, number)
        return operations.unary(self, SIGNS[type(node.op)], self.value(node.operand))

    def _Compare(self, node: ast.Compare) -> Value:
        operands = [self.value(node.left)]

        def link(op: ast.cmpop, right: ast.expr) -> Value:
            operands.append(self.value(right))
            return operations.binary(self, SIGNS[type(op)], *operands[-2:])

        if len(node.ops) == 1:
            return link(node.ops[0], node.comparators[0])

        def chain(position: int) -> ir.Atom:
            # Each link is inside the one before it, which computed its left operand.
            parts = [lambda: self.truth(link(node.ops[position], node.comparators[position]))]
            if position + 1 < len(node.ops):
                parts.append(lambda: chain(position + 1))
            return self.short_circuit(node, True, parts)

        return scalar(chain(0))

    def short_circuit(self, node: ast.AST, is_and: bool, parts: Sequence[Callable]) -> ir.Atom:
        """Return the truth of the parts joined by ``and`` or by ``or``, building only those run."""
        assigned = self.flow.assigned[node]
        truth = parts[0]()
        for part in parts[1:]:
            truth = self._and_or(truth, is_and, lambda part=part: scalar(part()), assigned).atom
        return truth

    def _and_or(
        self,
        truth: ir.Atom,
        is_and: bool,
        right: Callable,
        assigned: list[str],
        left: Value | None = None,
    ) -> Value:
        """Return ``left and right()`` or ``left or right()``; with no left, it is the boolean."""
        arms = (right, lambda: left or boolean(not is_and))
        result = self.branch(truth, arms if is_and else arms[::-1], assigned, assigned)
        assert result is not None
        if isinstance(truth, ir.Const) or left or assigned or result.type is not types.boolean:
            return result
        # One flat condition tells range analysis more than a branch does. If the right side only
        # computes, the branch is not needed at all.
        block, other = self.block[-1].blocks[not is_and], result.atom
        harmless = all(isinstance(s, ir.Op) and not s.opcode.effect for s in block)
        if harmless and block and block[-1].dests == [other]:
            self.block[-1:], other = block[:-1], block[-1].args[0]
        return scalar((self.all if is_and else self.any)(truth, other))

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        result = self.value(node.values[0])
        for part in node.values[1:]:
            left = None if result.type is types.boolean else result
            right = functools.partial(self.value, part)
            is_and = isinstance(node.op, ast.And)
            result = self._and_or(self.truth(result), is_and, right, self.flow.assigned[node], left)
        return result

    def _IfExp(self, node: ast.IfExp) -> Value:
        names = self.flow.assigned[node]
        arms = (lambda: self.value(node.body), lambda: self.value(node.orelse))
        return self.branch(self.condition(node.test), arms, names, names) or NONE

    # Containers and calls

    def _Tuple(self, node: ast.Tuple) -> Value:
        return make_tuple(self.values(node.elts))

    def _List(self, node: ast.List) -> Value:
        return make_tuple(self.values(node.elts), LIST)

    def _Set(self, node: ast.Set) -> Value:
        return bundle(set, *self.values(node.elts))

    def _GeneratorExp(self, node: ast.ListComp | ast.GeneratorExp) -> Value:
        if node not in self._comprehensions:
            self._comprehensions[node] = Comprehension(self, node)
        return bundle(self._comprehensions[node], self.value(node.generators[0].iter))

    def _ListComp(self, node: ast.ListComp) -> Value:
        return make_tuple(sequences.unpack(self, self._GeneratorExp(node)), LIST)

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        return text.concatenate([self.value(part) for part in node.values])

    def _FormattedValue(self, node: ast.FormattedValue) -> Value:
        spec = self.value(node.format_spec) if node.format_spec else static("")
        return text.formatted(self.value(node.value), spec)

    def _Slice(self, node: ast.Slice) -> Value:
        parts = (node.lower, node.upper, node.step)
        return bundle(slice, *[self.value(part) if part else NONE for part in parts])

    def _Subscript(self, node: ast.Subscript) -> Value:
        return operations.getitem(self, self.value(node.value), self.value(node.slice))

    def _Attribute(self, node: ast.Attribute) -> Value:
        return operations.get_attribute(self, self.value(node.value), node.attr)

    def _Call(self, node: ast.Call) -> Value:
        function = self.value(node.func)
        args = self.values(node.args)
        if any(keyword.arg is None for keyword in node.keywords):
            raise TypingError("kernels cannot use ** in a call")
        keywords = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        self.site = node
        return operations.call(self, function, args, keywords)
