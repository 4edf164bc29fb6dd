"""The decompiler's entry: a proved tree, and a text for each of its lines."""

from __future__ import annotations

import ast
import copy
from collections.abc import Sequence
from types import CodeType
from typing import Any

from cuda.core.jit import _parsing
from cuda.core.jit._compiler.frontend.decompiler import proof, steps
from cuda.core.jit._compiler.frontend.decompiler.functions import Function
from cuda.core.jit._compiler.frontend.decompiler.graph import like
from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal
from cuda.core.jit._compiler.frontend.patterns import length_to_match


def decompile(code: CodeType) -> ast.FunctionDef:
    """Return a tree that does what ``code`` does and has its lines, or raise a Refusal.

    The defaults and annotations of the function itself are no part of its code object.
    """
    if steps.VERSION > steps.NEWEST:
        raise Refusal(code.co_firstlineno)
    try:
        return _proved(code, trust_positions=True)
    except Refusal as refusal:
        if refusal.feature:
            raise
    # A program that builds trees can give one position to different statements.
    return _proved(code, trust_positions=False)


def _proved(code: CodeType, trust_positions: bool) -> ast.FunctionDef:
    tree = Function(code, trust_positions, frozenset(code.co_freevars)).definition()
    has_patterns = _complete(tree)
    proof.prove(code, _compiled(tree, code))
    return _SequencePatterns().visit(tree) if has_patterns else tree


def _complete(tree: ast.AST) -> bool:
    """Give each node that has no line its parent's. Say whether any asks a pattern's questions."""
    has_patterns, pending = False, [(tree, tree)]
    while pending:
        node, parent = pending.pop()
        if node._attributes:
            parent = node if hasattr(node, "lineno") else like(parent, node)
            has_patterns |= isinstance(node, ast.Attribute) and node.attr == steps.IS_SEQUENCE
        pending += [(child, parent) for child in ast.iter_child_nodes(node)]
    return has_patterns


def _compiled(tree: ast.FunctionDef, code: CodeType) -> CodeType:
    """Compile the tree inside a function that has the variables which it captures."""
    renamed = copy.copy(tree)
    renamed.name = "<decompiled>"  # Its own name may be that of a global which it reads.
    free = [like(tree, ast.arg(name)) for name in code.co_freevars]
    arguments = ast.arguments([], free, None, [], [], None, [])
    outer = like(tree, ast.FunctionDef("_", arguments, [renamed], []))  # type: ignore[call-overload, unused-ignore]
    try:
        compiled = _parsing.compile_tree(ast.Module([outer], []), 0, 0)
    except (SyntaxError, TypeError, ValueError) as error:
        raise Refusal(getattr(error, "lineno", None) or tree.lineno) from None
    for _ in range(2):
        (compiled,) = (found for found in compiled.co_consts if isinstance(found, CodeType))
    return compiled


class _SequencePatterns(ast.NodeTransformer):
    """Writes a sequence pattern's questions as the front end does for a ``match`` statement."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        made: ast.expr
        if node.attr == steps.IS_SEQUENCE:
            made = ast.Constant(True)
        elif node.attr == steps.LENGTH:
            made = ast.Call(like(node, ast.Constant(length_to_match)), [node.value], [])  # type: ignore[arg-type]
        elif node.attr.startswith(steps.ITEM):
            position = ast.Constant(int(node.attr.removeprefix(steps.ITEM)))
            made = ast.Subscript(node.value, like(node, position), node.ctx)
        else:
            return self.generic_visit(node)
        return like(node, made)


class Lines(Sequence[str]):
    """The text of the first statement on each line of a tree, written when it is asked for."""

    def __init__(self, tree: ast.AST) -> None:
        self._statements: dict[int, Any] = {}
        pending = [tree]
        while pending:
            node = pending.pop()
            # A jump has the line of what is before it, and a function's may be its decorator's.
            if not isinstance(node, ast.Pass | ast.Break | ast.Continue) and node is not tree:
                self._statements.setdefault(node.lineno, node)  # type: ignore[attr-defined]
            pending += [*getattr(node, "body", ()), *getattr(node, "orelse", ())][::-1]
        self._statements.setdefault(tree.lineno, tree)  # type: ignore[attr-defined]
        self._length = max(self._statements)

    def __len__(self) -> int:
        return max(self._length, 0)

    def __getitem__(self, index: Any) -> Any:
        if index >= self._length:
            raise IndexError(index)
        head = copy.copy(self._statements.get(index + 1))
        if head is None:
            return ""
        if hasattr(head, "body"):
            head.body = head.orelse = []
        try:
            return ast.unparse(head).strip().partition("\n")[0]
        except (RecursionError, ValueError):  # It is too deep, or has a number too long to print.
            return ""
