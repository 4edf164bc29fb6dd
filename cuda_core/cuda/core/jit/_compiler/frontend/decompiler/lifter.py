"""What each step does to a stack of syntax trees, and which statements it ends."""

from __future__ import annotations

import ast
import collections
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType
from typing import Any

from cuda.core.jit._compiler.frontend.decompiler import expressions, idioms
from cuda.core.jit._compiler.frontend.decompiler.expressions import LOAD
from cuda.core.jit._compiler.frontend.decompiler.graph import Node, connect, like
from cuda.core.jit._compiler.frontend.decompiler.paths import SAVED, Path, Paths, is_temporary
from cuda.core.jit._compiler.frontend.decompiler.proof import TEMPORARY
from cuda.core.jit._compiler.frontend.decompiler.steps import ITEM, Step

STORE, DELETE = ast.Store(), ast.Del()


@dataclass(eq=False)
class _Part:
    """An item of what is being unpacked, which will fill one place of a target."""

    targets: list[Any]
    position: int
    is_starred: bool


@dataclass(eq=False)
class _Imported:
    """A module, or a name from it, whose statement is waiting to learn what it is stored as."""

    statement: ast.Import | ast.ImportFrom
    name: str
    is_attribute: bool = False


class Lifter(Paths):
    """``inner`` makes the tree of a function inside this one, from its code, flags and defaults."""

    def __init__(self, steps: list[Step], inner: Callable[[CodeType, int, list], Any]) -> None:
        super().__init__(steps)
        self._inner = inner
        self._subjects = idioms.subjects(steps)
        self._numbers = itertools.count()
        #: The values and targets of an unfinished assignment, for each loop that it may be in.
        self._stores: dict[Node | None, list[tuple[Any, Any]]] = collections.defaultdict(list)
        self.left_over: list[Any] = []  # the stack at the end

    def execute(self, path: Path) -> bool:
        step, stack, path.truth = self.step, path.stack, None
        split = len(stack) - step.effect[0]
        operands, stack[split:] = stack[split:], []
        if step.op not in expressions.BUILDERS:
            getattr(self, "_" + step.op)(path, *operands)
            return step.next is not None
        made = expressions.build(step.op, step.arg, operands)
        if isinstance(made, ast.AST) and not hasattr(made, "lineno"):
            self.placed(made)
        if path.idle and step.op in ("CONST", "LOAD", "GLOBAL"):
            twin = self.placed(expressions.build(step.op, step.arg, []))
            made, path.idle = self.placed(ast.IfExp(path.idle, made, twin)), None
        elif step.op == "ATTR" and step.arg.startswith(ITEM):
            made = self._temporary(path, "bind", made)
        stack.append(made)
        return True

    def _name(self, name: str, context: ast.expr_context) -> ast.Name:
        return self.placed(ast.Name(name, context))

    def _temporary(self, path: Path, kind: Any, value: ast.expr) -> ast.Name:
        name = f"{TEMPORARY}{next(self._numbers)}"
        self.add(path, kind, like(value, ast.Assign([self._name(name, STORE)], value)))
        return self._name(name, LOAD)

    # The stack

    def _JUMP(self, path: Path) -> None:
        pass

    def _COPY(self, path: Path) -> None:
        stack = path.stack
        if self.step in self._subjects and not is_temporary(stack[-1]):
            stack[-1] = self._temporary(path, "do", stack[-1])
        stack.append(stack[-self.step.arg])

    def _SWAP(self, path: Path) -> None:
        stack, depth = path.stack, self.step.arg
        stack[-1], stack[-depth] = stack[-depth], stack[-1]

    def _SAVE(self, path: Path) -> None:
        path.stack.append(SAVED)

    def _POP(self, path: Path, value: Any) -> None:
        if not isinstance(value, ast.expr | ast.For | _Part) or is_temporary(value):
            return
        loop, is_last = path.context()
        is_alone = not self._stores[loop] and (is_last or self.step.next.op != "STORE")
        if isinstance(value, ast.Constant) and is_alone:  # It is an operand whose test was folded.
            return
        # The optimiser drops the first of two stores to one variable.
        if isinstance(value, _Part | ast.For):
            following: Any = self.step
            while following.op != "STORE":
                following = following.next if following.next.index > following.index else None
            self._assign(path, value, self._name(following.arg.name, STORE))
        elif self._stores[loop] or not is_last:
            self._assign(path, value, self._name(f"{TEMPORARY}{next(self._numbers)}", STORE))
        else:
            self.add(path, "do", like(value, ast.Expr(value)))

    # Assignment

    def _assign(self, path: Path, value: Any, target: Any) -> None:
        """Note one store. The statement is whole when no value is left for another."""
        loop, is_last = path.context()
        if isinstance(value, _Part):
            starred = like(target, ast.Starred(target, STORE))
            value.targets[value.position] = starred if value.is_starred else target
        elif isinstance(value, ast.For):
            value.target = target
        elif isinstance(value, ast.AugAssign):
            value.target = target
            self.add(path, "do", value)
        else:
            self._stores[loop].append((value, target))
        if is_last and (stores := self._stores.pop(loop, None)):
            self.add(path, "do", _assignment(stores))

    def _store_name(self, path: Path, value: Any, name: str) -> None:
        stack, target = path.stack, self._name(name, STORE)
        if isinstance(value, _Imported):
            _name_import(value, name)
        elif isinstance(value, ast.FunctionDef):
            value.name = name
            self.add(path, "do", value)
        elif is_temporary(value):
            self.add(path, "bind", self.placed(ast.Assign([target], value)))
        elif value is SAVED:
            pass
        elif stack and stack[-1] is value and not self._is_stored(path, value):
            stack[-1] = like(value, ast.NamedExpr(target, value))
        else:
            self._assign(path, value, target)

    def _is_stored(self, path: Path, value: Any) -> bool:
        return any(value is stored for stored, _ in self._stores[path.context()[0]][:1])

    def _STORE(self, path: Path, value: Any) -> None:
        self._store_name(path, value, self.step.arg.name)

    def _STORE_GLOBAL(self, path: Path, value: Any) -> None:
        self._store_name(path, value, self.step.arg)

    def _STORE_ATTR(self, path: Path, value: Any, owner: ast.expr) -> None:
        self._assign(path, value, self.placed(ast.Attribute(owner, self.step.arg, STORE)))

    def _STORE_ITEM(self, path: Path, value: Any, owner: ast.expr, key: ast.expr) -> None:
        self._assign(path, value, self.placed(ast.Subscript(owner, key, STORE)))

    def _UNPACK(self, path: Path, value: Any) -> None:
        count, star = self.step.arg
        target = self.placed(ast.Tuple([None] * count, STORE))  # type: ignore[list-item]
        path.stack += [_Part(target.elts, n, n == star) for n in reversed(range(count))]
        self._assign(path, value, target)

    # Other statements

    def _delete(self, path: Path, target: ast.expr) -> None:
        self.add(path, "do", self.placed(ast.Delete([self.placed(target)])))

    def _DELETE(self, path: Path) -> None:
        self._delete(path, ast.Name(self.step.arg.name, DELETE))

    def _DELETE_GLOBAL(self, path: Path) -> None:
        self._delete(path, ast.Name(self.step.arg, DELETE))

    def _DELETE_ATTR(self, path: Path, owner: ast.expr) -> None:
        self._delete(path, ast.Attribute(owner, self.step.arg, DELETE))

    def _DELETE_ITEM(self, path: Path, owner: ast.expr, key: ast.expr) -> None:
        self._delete(path, ast.Subscript(owner, key, DELETE))

    def _RETURN(self, path: Path, value: ast.expr) -> None:
        if not expressions.is_none(value):
            self.add(path, "do", self.placed(ast.Return(value)), 0)
            return
        for source, _ in path.edges:
            source.return_line = self.step.line
        connect(path.edges, self.end)
        self.left_over = path.stack

    def _RAISE(self, path: Path, error: Any = None, cause: ast.expr | None = None) -> None:
        statement = error if isinstance(error, ast.Assert) else ast.Raise(error, cause)
        self.add(path, "do", self.placed(statement), 0)

    def _IMPORT(self, path: Path, level: Any, names: ast.expr) -> None:
        module = self.step.arg
        statement: Any
        if expressions.is_none(names):
            statement = ast.Import([])
        else:
            statement = ast.ImportFrom(module or None, [], level.value)
        self.add(path, "do", self.placed(statement))
        path.stack.append(_Imported(statement, module))

    def _IMPORT_FROM(self, path: Path, module: _Imported) -> None:
        is_dotted = isinstance(module.statement, ast.Import)
        name = module.name if is_dotted else self.step.arg
        path.stack += [module, _Imported(module.statement, name, is_attribute=True)]

    # Displays and functions

    def _APPEND(self, path: Path, item: ast.expr) -> None:
        if self.step.arg == 1:
            path.stack[-1].elts.append(item)
        else:
            self.add(path, "item", item)

    def _YIELD(self, path: Path, item: ast.expr) -> None:
        self.add(path, "item", item)

    def _EXTEND(self, path: Path, items: ast.expr) -> None:
        expressions.extend(path.stack[-1], items)

    def _FUNCTION(self, path: Path, *operands: Any) -> None:
        code, flags = self.step.arg
        path.stack.append(self.placed(self._inner(code, flags, list(operands))))


def _assignment(stores: list[tuple[Any, Any]]) -> ast.stmt:
    value = stores[0][0]
    if any(other is not value for other, _ in stores):
        # Python builds no tuple for `a, b = b, a`, and may store the last value first.
        values, parts = zip(*sorted(stores, key=lambda store: store[0].col_offset), strict=True)
        value = like(values[0], ast.Tuple(list(values), LOAD))
        stores = [(value, like(parts[0], ast.Tuple(list(parts), STORE)))]
    targets = [target for _, target in stores]
    while isinstance(value, ast.NamedExpr):  # `a = b = c` has the code of `b = (a := c)`.
        targets, value = [value.target, *targets], value.value
    return like(targets[0], ast.Assign(targets, value))


def _name_import(imported: _Imported, name: str) -> None:
    is_plain = isinstance(imported.statement, ast.Import) and not imported.is_attribute
    alias = None if is_plain and name == imported.name.partition(".")[0] else name
    imported.statement.names.append(ast.alias(imported.name, alias))
