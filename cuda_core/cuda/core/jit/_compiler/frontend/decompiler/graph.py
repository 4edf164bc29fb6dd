"""A graph of statements and tests, and the rules that fold tests into one expression."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

_Tree = TypeVar("_Tree", bound=ast.AST)

#: "bind" assigns for a pattern, so it may be part of a condition. "keep" is where an operand of
#: ``and`` or ``or`` goes when it is the result. "end" returns None.
Kind = Literal["do", "bind", "label", "test", "for", "item", "keep", "end"]

_OPPOSITES = {ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In}


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """A test has two targets, for true and false; a loop its body and what follows when it ends."""

    kind: Kind
    tree: Any = None
    index: int = 0  # of its step, so an edge to no greater an index closes a loop
    targets: list[Any] = field(default_factory=list)
    sources: dict[Edge, None] = field(default_factory=dict)
    last: int = 0  # of a loop: the greatest index that is surely in its body
    ending: int | None = None  # equal for nodes from which the function ends in the same way
    return_line: int | None = None  # if it leads to the end


#: A node, and the position of one of its targets.
Edge = tuple[Node, int]


def connect(edges: Iterable[Edge], target: Node) -> None:
    for edge in list(edges):
        node, slot = edge
        if node.targets[slot]:
            del node.targets[slot].sources[edge]
        node.targets[slot] = target
        target.sources[edge] = None


def retarget(node: Node, targets: Iterable[Node]) -> None:
    targets = list(targets)
    for slot, old in enumerate(node.targets):
        if old:
            del old.sources[node, slot]
    node.targets = [None] * len(targets)
    for slot, target in enumerate(targets):
        connect([(node, slot)], target)


def like(model: Any, tree: _Tree) -> _Tree:
    """Give the tree the place of another."""
    tree.lineno, tree.col_offset = model.lineno, model.col_offset  # type: ignore[attr-defined]
    return tree


def negated(test: ast.expr) -> ast.expr:
    """Return an expression with the opposite truth."""
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return test.operand
        case ast.Compare(ops=[op]) if type(op) in _OPPOSITES:
            return like(test, ast.Compare(test.left, [_OPPOSITES[type(op)]()], test.comparators))
    return like(test, ast.UnaryOp(ast.Not(), test))


def _joined(is_and: bool, *parts: ast.expr) -> ast.expr:
    op = ast.And if is_and else ast.Or
    values: list[ast.expr] = []
    for part in parts:
        values += part.values if isinstance(part, ast.BoolOp) and type(part.op) is op else [part]
    return like(parts[0], ast.BoolOp(op(), values))


def always(truth: bool, test: ast.expr) -> ast.expr:
    """Return what evaluates the test, and has this truth whatever it gives."""
    return _joined(not truth, test, like(test, ast.Constant(truth)))


def _as_boolean(test: ast.expr) -> ast.expr:
    if isinstance(test, ast.Compare) or isinstance(getattr(test, "op", None), ast.Not):
        return test
    return like(test, ast.UnaryOp(ast.Not(), like(test, ast.UnaryOp(ast.Not(), test))))


def _flip(node: Node) -> None:
    node.tree = negated(node.tree)
    retarget(node, node.targets[::-1])


def _follows_only(node: Node, inner: Node, kind: Kind = "test") -> bool:
    if inner.kind != kind or inner is node or len(inner.sources) > 2:
        return False
    return all(source is node for source, _ in inner.sources)


def _become(node: Node, tree: ast.expr, *absorbed: Node) -> bool:
    node.tree = tree
    node.return_line = absorbed[0].return_line or node.return_line
    retarget(node, absorbed[0].targets)
    for inner in absorbed:
        retarget(inner, [])
    return True


def fold(node: Node, is_value: bool = False) -> None:
    """Take into a test those after it that make one condition with it. They must be folded."""
    while (
        node.kind == "test" and node.sources and (_fold_pair(node) or _fold_choice(node, is_value))
    ):
        pass


def _fold_pair(node: Node) -> bool:
    """Fold ``a and b`` or ``a or b``: one way out of ``a`` is also a way out of ``b``."""
    for slot, inner in enumerate(node.targets):
        shared = node.targets[1 - slot]
        if slot == 0 and inner is not shared and _follows_only(node, inner, "bind"):
            (name,), value = inner.tree.targets, inner.tree.value
            # A tuple of one item is true, whatever the item is.
            bind = ast.Tuple([like(name, ast.NamedExpr(name, value))], ast.Load())
            retarget(inner, [inner.targets[0], shared])
            return _become(node, _joined(True, node.tree, like(name, bind)), inner)
        if not _follows_only(node, inner):
            continue
        if inner is shared:  # The optimiser has dropped a constant operand.
            return _become(node, _joined(True, always(True, node.tree), inner.tree), inner)
        if inner.targets[0] is inner.targets[1] is not shared:
            inner.tree = always(slot == 0, inner.tree)
            connect([(inner, 1 - slot)], shared)
        if shared not in inner.targets:
            continue
        if inner.targets[1 - slot] is not shared:
            keeps = any(target.kind == "keep" for target in inner.targets)
            _flip(node if keeps else inner)
        return _become(node, _joined(node.targets[0] is inner, node.tree, inner.tree), inner)
    return False


def _fold_choice(node: Node, is_value: bool) -> bool:
    """Fold ``a if c else b``: ``a`` and ``b`` have the same ways out."""
    first, second = node.targets
    if first is second or not (_follows_only(node, first) and _follows_only(node, second)):
        return False
    if set(first.targets) != set(second.targets):
        return False
    if first.targets != second.targets:
        _flip(second)
    # These may have been the tests of two statements, which need no common type.
    arms = [arm.tree if is_value else _as_boolean(arm.tree) for arm in (first, second)]
    return _become(node, like(node.tree, ast.IfExp(node.tree, *arms)), first, second)


def simplified(nodes: list[Node]) -> list[Node]:
    """Return the nodes that are left once labels, second tests and parts of conditions are gone."""
    for node in nodes:
        # One before a `for` heads another loop around it, which takes the iterable again.
        if node.kind == "label" and node.targets[0] is not node and node.targets[0].kind != "for":
            connect(node.sources, node.targets[0])
            retarget(node, [])
    entries: dict[Node, list[Node]] = {}
    for node in reversed(nodes):
        if node.kind == "test":
            _merge_second_test(node, entries)
    for node in reversed(nodes):
        fold(node)
    return [node for node in nodes if node.sources]


def _merge_second_test(node: Node, entries: dict[Node, list[Node]]) -> None:
    """Before Python 3.14, a ``while`` has its test again after its body. Lead that to the first."""
    behind = [t for t in node.targets if t.kind != "end" and t.index <= node.index]
    if not behind:
        return
    head = max(behind, key=lambda target: target.index)
    if head not in entries:
        entries[head] = [s for s, _ in head.sources if s.kind == "test" and s.index < head.index]
    for first in entries[head]:
        pairs = zip(first.targets, node.targets, strict=False)
        if (
            first.targets
            and all(a is b or a.ending == b.ending is not None for a, b in pairs)
            and first.tree.lineno == node.tree.lineno
            and ast.dump(first.tree) == ast.dump(node.tree)
        ):
            connect(node.sources, first)
            _discard(node)
            return


def _discard(node: Node) -> None:
    """Remove a node that nothing leads to, and the copy of an ending that only it led to."""
    targets = node.targets
    retarget(node, [])
    for target in targets:
        if not target.sources:
            _discard(target)
