"""Gives each comprehension's variables names that nothing else in the function has."""

from __future__ import annotations

import ast
import itertools

from cuda.core.jit._compiler.frontend.flow import parameter_names


def _stored(node: ast.AST) -> list[str]:
    return [n.id for n in ast.walk(node) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]


class HideComprehensionNames(ast.NodeTransformer):
    """Renames ``i`` to ``i.1``, so that one table of variables serves for all of a function."""

    def __init__(self) -> None:
        self._renamed: dict[str, str] = {}
        self._numbers = itertools.count(1)

    def visit_Name(self, node: ast.Name) -> ast.Name:
        node.id = self._renamed.get(node.id, node.id)
        return node

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.expr:
        first, outer = node.generators[0], self._renamed
        # The first iterable alone is evaluated in the enclosing scope.
        iterable, first.iter = self.visit(first.iter), ast.Constant(None)
        number = next(self._numbers)
        names = [name for clause in node.generators for name in _stored(clause.target)]
        self._renamed = outer | {name: f"{name}.{number}" for name in names}
        self.generic_visit(node)
        first.iter, self._renamed = iterable, outer
        return node

    visit_GeneratorExp = visit_ListComp

    def visit_Lambda(self, node: ast.Lambda) -> ast.Lambda:
        outer = self._renamed
        self.visit(node.args)
        own = parameter_names(node)
        own += [n.target.id for n in ast.walk(node.body) if isinstance(n, ast.NamedExpr)]
        self._renamed = {name: hidden for name, hidden in outer.items() if name not in own}
        node.body = self.visit(node.body)
        self._renamed = outer
        return node
