"""Makes a failing program smaller, for as long as it fails in the same way."""

from __future__ import annotations

import ast
import dataclasses
import warnings
from collections.abc import Iterator

from fuzzer import runner
from fuzzer.programs import Program


def reduce(program: Program) -> Program:
    failure = _failure(program)
    for candidates in (_without_statements, _with_simpler_expressions, _without_statements):
        position = 0
        while position < len(texts := list(candidates(program.source))):
            smaller = dataclasses.replace(program, source=texts[position])
            if _failure(smaller) == failure:
                program = smaller
            else:
                position += 1
    return program


def _failure(program: Program) -> tuple[str, str] | None:
    try:
        with warnings.catch_warnings(action="error", category=SyntaxWarning):
            (verdict,) = runner.check([program])
    except Exception:  # It is no longer a program that Python can run.
        return None
    return verdict.status, verdict.reason


def _without_statements(source: str) -> Iterator[str]:
    """Take out whole lines, so that an array is never parted from the line that fills it."""
    lines, seen = source.splitlines(keepends=True), set()
    statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    for node in sorted(statements, key=lambda node: (-node.end_lineno, node.lineno)):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        if first in seen:
            continue
        seen.add(first)
        before, after = lines[: first - 1], lines[node.end_lineno :]
        yield "".join(before + after)
        if isinstance(node, ast.If | ast.For | ast.While):
            for block in filter(None, (node.body, node.orelse)):
                inner = lines[block[0].lineno - 1 : block[-1].end_lineno]
                yield "".join(before + [line[4:] for line in inner] + after)


def _with_simpler_expressions(source: str) -> Iterator[str]:
    """Put one of its operands, or a literal, in the place of an expression."""
    lines = source.splitlines(keepends=True)
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.expr)]
    for node in sorted(
        nodes, key=lambda node: (node.lineno, node.col_offset, -node.end_col_offset)
    ):
        if isinstance(node, ast.Name | ast.Constant | ast.Attribute | ast.Slice | ast.Starred):
            continue
        line = lines[node.lineno - 1]
        operands = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
        for text in ["1", *(_operand_text(part) for part in operands)]:
            changed = line[: node.col_offset] + text + line[node.end_col_offset :]
            if len(changed) < len(line):
                yield "".join([*lines[: node.lineno - 1], changed, *lines[node.lineno :]])


def _operand_text(node: ast.expr) -> str:
    is_atom = isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Subscript | ast.Attribute)
    return ast.unparse(node) if is_atom else f"({ast.unparse(node)})"
