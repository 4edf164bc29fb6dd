"""The syntax that each step without an effect on the flow makes from its operands."""

from __future__ import annotations

import ast
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from cuda.core.jit import _parsing
from cuda.core.jit._compiler.frontend.decompiler import steps
from cuda.core.jit._compiler.frontend.decompiler.graph import like

LOAD = ast.Load()
NULL = object()


@dataclass(eq=False)
class Chain:
    """A chained comparison that lacks its last link."""

    compare: ast.Compare


def _constant(value: Any) -> ast.expr:
    """Write a constant as a program would, since a literal in a tuple is still a literal."""
    if type(value) is tuple:
        return ast.Tuple(list(map(_constant, value)), LOAD)
    if type(value) is frozenset:
        return ast.Set(list(map(_constant, value)))
    if type(value) is slice:
        return _slice(3, *map(_constant, (value.start, value.stop, value.step)))
    return ast.Constant(value)


def is_none(tree: object) -> bool:
    return isinstance(tree, ast.Constant) and tree.value is None


def _slice(count: int, *parts: ast.expr) -> ast.expr:
    lower, upper, *step = (None if is_none(part) else part for part in parts)
    # An explicit step of None makes other code than a missing one, but the same slice.
    return ast.Slice(lower, upper, step[0] if step else None)


def _compare(op: type, left: Any, right: ast.expr) -> ast.Compare:
    if isinstance(left, Chain):
        begun = left.compare
        return ast.Compare(begun.left, [*begun.ops, op()], [*begun.comparators, right])
    return ast.Compare(left, [op()], [right])


def _call(count: int, *operands: Any) -> ast.AST:
    function, *args = (operand for operand in operands if operand is not NULL)
    if len(args) + 1 == count:  # With no NULL, Python itself supplies the one argument.
        (arg,) = args
        if isinstance(function, ast.Assert):
            return ast.Assert(function.test, arg)
        if isinstance(arg, ast.FunctionDef):
            arg.decorator_list.insert(0, function)
            return arg
        function.generators[0].iter = arg
        return function
    return ast.Call(function, args, [])


def _call_with_names(count: int, *operands: Any) -> ast.expr:
    function, *args, names = (operand for operand in operands if operand is not NULL)
    split = len(args) - len(names.elts)
    pairs = zip(names.elts, args[split:], strict=True)
    return ast.Call(function, args[:split], [ast.keyword(name.value, arg) for name, arg in pairs])


def _call_with_stars(count: int, *operands: Any) -> ast.expr:
    function, args, *named = (operand for operand in operands if operand is not NULL)
    is_gathered = isinstance(args, ast.Tuple) and any(type(a) is ast.Starred for a in args.elts)
    positional = args.elts if is_gathered else [ast.Starred(args, LOAD)]
    pairs = zip(named[0].keys, named[0].values, strict=True) if named else ()
    return ast.Call(function, positional, [ast.keyword(k and k.value, v) for k, v in pairs])


def _format(arg: tuple[int, bool], value: ast.expr, spec: ast.expr | None = None) -> ast.expr:
    conversion = arg[0]
    if isinstance(value, ast.FormattedValue):
        conversion, value = value.conversion, value.value
    spec = spec and _string(1, spec)
    return ast.JoinedStr([like(value, ast.FormattedValue(value, conversion, spec))])


def _string(count: int, *parts: ast.expr) -> ast.expr:
    pieces = [p.values if isinstance(p, ast.JoinedStr) else [p] for p in parts]
    return ast.JoinedStr([piece for group in pieces for piece in group])


def extend(container: Any, items: Any) -> None:
    """Add ``*items`` to a display, or ``**items`` to the keywords of a call."""
    if isinstance(container, ast.Dict):
        is_named = isinstance(items, ast.Dict) and all(
            isinstance(key, ast.Constant) for key in items.keys
        )
        container.keys += items.keys if is_named else [None]
        container.values += items.values if is_named else [items]
    elif not container.elts and len(getattr(items, "elts", ())) > 2 and _is_constant(items):
        container.elts += items.elts
    else:
        container.elts.append(like(items, ast.Starred(items, LOAD)))


def _is_constant(tree: ast.AST) -> bool:
    if isinstance(tree, ast.Tuple | ast.Set):
        return all(map(_is_constant, tree.elts))
    return isinstance(tree, ast.Constant)


#: Each takes the step's argument, and then its operands.
BUILDERS: dict[str, Callable[..., Any]] = {
    "CONST": _constant,
    "LOAD": lambda variable: ast.Name(variable.name, LOAD),
    "GLOBAL": lambda name: ast.Name(name, LOAD),
    "BUILTIN": lambda _: ast.Assert(ast.Constant(False), None),
    "NOT": lambda _, operand: ast.UnaryOp(ast.Not(), operand),
    "UNARY": lambda op, operand: ast.UnaryOp(op(), operand),
    "BINARY": lambda op, left, right: ast.BinOp(left, op(), right),
    "INPLACE": lambda op, left, right: ast.AugAssign(left, op(), right),
    "COMPARE": _compare,
    "CHAIN": lambda op, left, right: Chain(_compare(op, left, right)),
    "ATTR": lambda name, owner: ast.Attribute(owner, name, LOAD),
    "ITEM": lambda _, owner, key: ast.Subscript(owner, key, LOAD),
    "SLICE": _slice,
    "TUPLE": lambda _, *items: ast.Tuple(list(items), LOAD),
    "TO_TUPLE": lambda _, items: ast.Tuple(items.elts, LOAD),
    "LIST": lambda _, *items: ast.List(list(items), LOAD),
    "SET": lambda _, *items: ast.Set(list(items)),
    "MAP": lambda _, *items: ast.Dict(list(items[::2]), list(items[1::2])),
    "KEY_MAP": lambda _, *items: ast.Dict(items[-1].elts, list(items[:-1])),
    "CALL": _call,
    "CALL_KW": _call_with_names,
    "CALL_STAR": _call_with_stars,
    "CONVERT": lambda conversion, value: ast.FormattedValue(value, conversion, None),
    "FORMAT": _format,
    "STRING": _string,
    "NULL": lambda _: NULL,
}


def build(op: str, arg: Any, operands: list[Any]) -> Any:
    made = BUILDERS[op](arg, *operands)
    if op in ("UNARY", "BINARY", "ITEM") and all(map(_is_constant, operands)) and _folds(made):
        # Python did not fold it, so an operand was written as something like `1 if True else 2`.
        first, *others = operands
        hidden = like(first, ast.BoolOp(ast.And(), [ast.Constant(True), first]))
        return BUILDERS[op](arg, hidden, *others)
    return made


def _folds(tree: ast.expr) -> bool:
    function = ast.Lambda(ast.arguments([], [], None, [], [], None, []), deepcopy(tree))
    module = ast.Module([ast.Expr(function)], [])
    for node in ast.walk(module):
        node.lineno = node.col_offset = 1  # type: ignore[attr-defined]
    code = _parsing.compile_tree(module, 0, 0).co_consts[0]
    return [step.op for step in steps.read(code)] == ["CONST", "RETURN"]
