"""Which names each branch and loop must join: those that it assigns and that are read later."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.frontend.source import FunctionNode

_SCOPES = (ast.FunctionDef, ast.Lambda)
_NAMELESS = (ast.Constant, ast.expr_context, ast.operator, ast.cmpop)
#: The commonest nodes, which only use their operands. Naming those spares a search of the fields.
_OPERANDS: dict[type, Callable[[Any], Sequence[ast.AST]]] = {
    ast.Attribute: lambda node: (node.value,),
    ast.BinOp: lambda node: (node.left, node.right),
    ast.Call: lambda node: (node.func, *node.args, *node.keywords),
    ast.Subscript: lambda node: (node.value, node.slice),
}


def parameter_names(node: FunctionNode) -> list[str]:
    a = node.args
    return [p.arg for p in (*a.posonlyargs, *a.args, a.vararg, *a.kwonlyargs, a.kwarg) if p]


class Flow:
    """The names of one function. Sets of them are bit masks, which keeps long functions linear.

    For an ``if`` or a loop, ``assigned`` lists what it may assign, ``after`` those of them that
    are live when it ends, and ``carried`` those that are live when a round of the loop begins.
    ``reread`` has the names of which one value may be read more than once.
    """

    def __init__(self, node: FunctionNode) -> None:
        self.assigned: dict[ast.AST, list[str]] = {}
        self.after: dict[ast.AST, list[str]] = {}
        self.carried: dict[ast.AST, list[str]] = {}
        self.inner: dict[ast.AST, Flow] = {}
        self.targets: dict[ast.AST, list[str]] = {}  # the variables of each comprehension
        self.has_walrus = self.is_generator = False
        self.has_sugar = False  # a match or a comprehension, which must be rewritten first
        self._bits: dict[str, int] = {}
        self._names: list[str] = []
        self._access: dict[ast.AST, tuple[int, int]] = {}
        self._exposed: dict[ast.AST, int] = {}
        self._captured = self._reread = 0
        self._outer: set[str] = set()
        self._global: set[str] = set()

        if isinstance(node, ast.Lambda):
            self.body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        else:
            self.body = node.body
        self.parameters = parameter_names(node)
        reads, writes = self._scan_all(self.body, 0)
        self.hidden = {name for names in self.targets.values() for name in names}
        self.locals = {*self._list(writes), *self.parameters, *self.hidden} - self._outer
        self.free = [n for n in self._list(reads) if n not in self.locals and n not in self._global]
        self._live(self.body, 0, 0, 0, record=True)
        self.reread = set(self._list(self._reread | self._captured))
        del self._access, self._exposed

    def _bit(self, name: str) -> int:
        if name not in self._bits:
            self._bits[name] = len(self._names)
            self._names.append(name)
        return 1 << self._bits[name]

    def _list(self, mask: int) -> list[str]:
        found = []
        while mask:
            top = mask.bit_length() - 1
            found.append(self._names[top])
            mask ^= 1 << top
        return found[::-1]

    def _scan_all(self, nodes: Sequence[ast.AST], depth: int) -> tuple[int, int]:
        reads = writes = 0
        for node in nodes:
            r, w = self._scan(node, depth + 1)
            if reads & r and not isinstance(node, ast.stmt):
                self._reread |= reads & r
            reads, writes = reads | r, writes | w
        return reads, writes

    def _scan(self, node: ast.AST, depth: int) -> tuple[int, int]:
        """Return the names that ``node`` reads and those that it writes."""
        if isinstance(node, ast.Name):
            bit = self._bit(node.id)
            return (bit, 0) if isinstance(node.ctx, ast.Load) else (0, bit)
        if isinstance(node, _NAMELESS):
            return 0, 0
        if depth > limits.NESTING:
            raise limits.LimitError(
                f"statements and expressions are nested more than {limits.NESTING} deep: "
                "split them, with variables or device functions"
            )
        if operands := _OPERANDS.get(type(node)):
            return self._scan_all(operands(node), depth)
        if isinstance(node, _SCOPES):
            inner = self.inner[node] = Flow(node)
            defaults = [d for d in (*node.args.defaults, *node.args.kw_defaults) if d]
            reads, writes = self._scan_all(defaults, depth)
            for name in inner.free:
                reads |= self._bit(name)
            self._captured |= reads
            self.has_sugar |= inner.has_sugar
            writes |= self._bit(node.name) if isinstance(node, ast.FunctionDef) else 0
        elif isinstance(node, ast.ListComp | ast.GeneratorExp):
            reads, writes = self._scan_comprehension(node, depth)
        else:
            reads, writes = self._scan_all(list(ast.iter_child_nodes(node)), depth)
        match node:
            case ast.AugAssign():
                reads |= writes
            case ast.NamedExpr():
                self.has_walrus = True
            case ast.Match():
                self.has_sugar = True
            case ast.Yield() | ast.YieldFrom():
                self.is_generator = True
            case ast.Global() | ast.Nonlocal():
                self._outer.update(node.names)
                self._global.update(node.names if isinstance(node, ast.Global) else ())
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    writes |= self._bit(alias.asname or alias.name.partition(".")[0])
            case ast.If() | ast.For() | ast.While() | ast.BoolOp() | ast.IfExp() | ast.Compare():
                self.assigned[node] = self._list(writes)
        if isinstance(node, ast.stmt):
            self._access[node] = reads, writes
        return reads, writes

    def _scan_comprehension(
        self, node: ast.ListComp | ast.GeneratorExp, depth: int
    ) -> tuple[int, int]:
        first, *others = node.generators
        repeated: list[ast.AST] = [node.elt, *first.ifs]
        repeated += [part for clause in others for part in (clause.iter, *clause.ifs)]
        reads, writes = self._scan_all(repeated, depth)
        used, targets = self._scan_all([clause.target for clause in node.generators], depth)
        self._reread |= reads
        if isinstance(node, ast.GeneratorExp):  # It may run later, as an inner function does.
            self._captured |= reads
        self.has_sugar = True
        self.targets[node], self.assigned[node] = self._list(targets), self._list(writes)
        return (reads | used | self._scan(first.iter, depth + 1)[0]) & ~targets, writes

    def _read_before(self, live: int, reads: int) -> int:
        """Return what is live before these reads."""
        self._reread |= live & reads
        return live | reads

    def _live(self, body: list[ast.stmt], live: int, leave: int, again: int, record: bool) -> int:
        """Return what is live before ``body``, from what is live after it, a break, a continue."""
        for stmt in reversed(body):
            reads, writes = self._access[stmt]
            if record and stmt in self.assigned:
                self.after[stmt] = self._list(writes & (live | self._captured))
            match stmt:
                case ast.If():
                    then = self._live(stmt.body, live, leave, again, record)
                    live = then | self._live(stmt.orelse, live, leave, again, record)
                    live = self._read_before(live, self._scan(stmt.test, 0)[0])
                case ast.For() | ast.While():
                    head = live | self._live(stmt.orelse, live, leave, again, record)
                    head |= self._round(stmt)
                    if record:
                        self.carried[stmt] = self._list(writes & (head | self._captured))
                        self._live(stmt.body, head, live, head, record)
                    first = stmt.iter if isinstance(stmt, ast.For) else stmt.test
                    live = self._read_before(head, self._scan(first, 0)[0])
                case ast.Break():
                    live = leave
                case ast.Continue():
                    live = again
                case ast.Return() | ast.Raise():
                    live = reads
                case ast.AnnAssign(value=None):
                    pass
                case _:
                    live = self._read_before(live if self.has_walrus else live & ~writes, reads)
        return live

    def _round(self, loop: ast.For | ast.While) -> int:
        """Return the names that a round of the loop may read before it writes them."""
        if loop not in self._exposed:
            live = self._live(loop.body, 0, 0, 0, record=False)
            reads, writes = self._scan(loop.target if isinstance(loop, ast.For) else loop.test, 0)
            self._exposed[loop] = reads | (live & ~writes if isinstance(loop, ast.For) else live)
        return self._exposed[loop]
