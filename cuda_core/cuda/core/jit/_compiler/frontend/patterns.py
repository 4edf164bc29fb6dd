"""Rewrites ``match`` statements as ``if`` chains, so that nothing later needs to know them."""

from __future__ import annotations

import ast

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Const
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule, rule_of
from cuda.core.jit._compiler.lowering.values import Value, index, scalar
from cuda.core.jit.errors import TypingError


def length_to_match(subject: object) -> int:
    """Return the length that a sequence pattern must have, or -1 if none can match."""
    match subject:
        case [*items]:
            return len(items)
    return -1


#: Only the later releases of NumPy let an array match.
_SEQUENCES = (types.Tuple, types.Array) if length_to_match(np.zeros(0)) == 0 else types.Tuple


@rule(length_to_match)
def _length_to_match(b: Builder, subject: Value) -> Value:
    if isinstance(t := subject.type, types.Optional):
        length = _length_to_match(b, Value(t.type, subject.atoms[1:])).atom
        is_never = isinstance(length, Const) and length.value < 0
        return scalar(length if is_never else b.select(subject.atom, length, index(-1)))
    if isinstance(t, _SEQUENCES) or subject.tagged(range):
        return scalar(b.as_index(rule_of(len)(b, subject)))
    return scalar(index(-1))


class MatchToIf(ast.NodeTransformer):
    """Handles patterns made of values, ``|``, sequences, captures and ``_``."""

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        self.generic_visit(node)
        name = f"match.{node.lineno}"
        chain: list[ast.stmt] = []
        for case in reversed(node.cases):
            test = _test(case.pattern, ast.Name(name, ast.Load()))
            if case.guard:
                test = ast.BoolOp(ast.And(), [test, case.guard])
            chain = [ast.copy_location(ast.If(test, case.body, chain), case.pattern)]
        subject = ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], node.subject), node)
        return [ast.fix_missing_locations(stmt) for stmt in (subject, *chain)]


def _test(pattern: ast.pattern | None, subject: ast.expr) -> ast.expr:
    match pattern:
        case None:
            return ast.Constant(True)
        case ast.MatchValue():
            return ast.Compare(subject, [ast.Eq()], [pattern.value])
        case ast.MatchSingleton():
            return ast.Compare(subject, [ast.Is()], [ast.Constant(pattern.value)])
        case ast.MatchOr():
            return ast.BoolOp(ast.Or(), [_test(part, subject) for part in pattern.patterns])
        case ast.MatchAs(name=None):
            return _test(pattern.pattern, subject)
        case ast.MatchAs(name=str(name)):
            # A tuple of one item is true, whatever the item is.
            bind = ast.Tuple([ast.NamedExpr(ast.Name(name, ast.Store()), subject)], ast.Load())
            return ast.BoolOp(ast.And(), [_test(pattern.pattern, subject), bind])
        case ast.MatchSequence(patterns=parts):
            shape = ast.Call(ast.Constant(length_to_match), [subject], [])  # type: ignore[arg-type]
            items = [ast.Subscript(subject, ast.Constant(i), ast.Load()) for i in range(len(parts))]
            fits = ast.Compare(shape, [ast.Eq()], [ast.Constant(len(parts))])
            return ast.BoolOp(ast.And(), [fits, *map(_test, parts, items)])
    raise TypingError("a case can match values, tuples and names, but no class, mapping or *rest")
