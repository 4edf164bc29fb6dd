"""Runs steps on a stack of syntax trees, and follows the paths between them.

A branch always becomes a test in the graph. Where paths meet with different values, or where a
comprehension ends, the nodes since its start turn out to be one expression, and are taken back.
"""

from __future__ import annotations

import abc
import ast
import collections
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda.core.jit._compiler.frontend.decompiler import graph, idioms
from cuda.core.jit._compiler.frontend.decompiler.expressions import LOAD
from cuda.core.jit._compiler.frontend.decompiler.graph import Edge, Kind, Node, connect, like
from cuda.core.jit._compiler.frontend.decompiler.proof import TEMPORARY
from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal, Step

_Tree = TypeVar("_Tree", bound=ast.AST)

#: The value that a variable had before an inlined comprehension took its name.
SAVED = object()


@dataclass(eq=False, slots=True)
class Path:
    edges: list[Edge]  # those that lead to its next node
    stack: list[Any]
    truth: bool | None = None  # of the top of the stack, if that has just been tested
    idle: ast.expr | None = None  # a test, just made inside an expression, that decided nothing

    def context(self) -> tuple[Node | None, bool]:
        """Return the innermost loop, and whether the statement has left nothing on the stack."""
        is_empty = True
        for value in reversed(self.stack):
            if isinstance(value, Node):
                return value, is_empty
            if value is not SAVED and not is_temporary(value):
                is_empty = False
        return None, is_empty


def is_temporary(value: object) -> bool:
    return isinstance(value, ast.Name) and value.id.startswith(TEMPORARY)


class Paths(abc.ABC):
    """On the stack, a loop's node stands for its iterator."""

    def __init__(self, steps: list[Step]) -> None:
        self.steps, self.step = steps, steps[0]
        self.entry, self.end = Node("do", self.placed(ast.Pass()), -1, [None]), Node("end")
        self.nodes: list[Node] = []
        self._endings = idioms.endings(steps)
        self._waiting: dict[Step, list[Path]] = collections.defaultdict(list)
        self._heads: dict[Step, Node] = {}
        #: Each open comprehension's loop, its place in ``nodes``, its step, and the stack below.
        self._comprehensions: list[tuple[Node, int, Step, list[Any]]] = []

    @abc.abstractmethod
    def execute(self, path: Path) -> bool:
        """Take the present step, which is no branch, and say whether the path goes on."""

    def placed(self, tree: _Tree) -> _Tree:
        """Give a tree the step's line. Its column is the step's index, which orders operands."""
        tree.lineno, tree.col_offset = self.step.line, self.step.index  # type: ignore[attr-defined]
        return tree

    def add(self, path: Path, kind: Kind, tree: Any, exits: int = 1) -> Node:
        node = Node(
            kind, tree, self.step.index, [None] * exits, ending=self._endings.get(self.step)
        )
        connect(path.edges, node)
        self.nodes.append(node)
        path.edges = [(node, 0)]
        return node

    def run(self, stack: list[Any]) -> None:
        edges = ((step, target) for step in self.steps for target in (step.next, step.other))
        heads = {target for step, target in edges if target and target.index <= step.index}
        self._waiting[self.step].append(Path([(self.entry, 0)], stack))
        for step in self.steps:
            while self._comprehensions and self._comprehensions[-1][2].arg <= step.index:
                self._close_comprehension()
            self.step = step
            for path in self._arrivals():
                if step.op == "FOR":
                    self._loop(path)
                    continue
                if step in heads:
                    self._heads[step] = self.add(path, "label", self.placed(ast.Pass()))
                if step.op in ("BRANCH", "KEEP"):
                    self._branch(path)
                elif step.op == "POP" and path.truth is not None:
                    self._send(Path(path.edges, path.stack[:-1]), step.next)
                elif self.execute(path):
                    self._send(path, step.next)

    def _send(self, path: Path, target: Step) -> None:
        if target in self._heads:
            connect(path.edges, self._heads[target])
        else:
            self._waiting[target].append(path)

    def _arrivals(self) -> list[Path]:
        """Return the paths that reach this step, as one unless each can take the step alone."""
        paths = self._waiting.pop(self.step, [])
        if len(paths) < 2:
            return paths
        alike: dict[tuple, Path] = {}
        for path in paths:
            first = alike.setdefault((path.truth, *map(id, path.stack)), path)
            if first is not path:
                if len(first.edges) < len(path.edges):
                    first.edges, path.edges = path.edges, first.edges
                first.edges += path.edges
        paths = list(alike.values())
        if len(paths) == 1 and self.nodes:
            self._take_idle_test(paths[0])
        # An operand that is only tested may have been led past the test, so none is joined for it.
        if len(paths) == 1 or self.step.op in ("BRANCH", "KEEP", "POP"):
            return paths
        return paths if any(map(is_temporary, paths[0].stack[-1:])) else [self._join(paths)]

    def _take_idle_test(self, path: Path) -> None:
        """Take back the test of ``f(a if b or True else c)``, both ways out of which lead here."""
        if not {(self.nodes[-1], 0), (self.nodes[-1], 1)} <= {*path.edges} or path.context()[1]:
            return
        meeting = Node("label")
        connect(path.edges, meeting)
        for position in reversed(range(len(self.nodes))):
            root = self.nodes[position]
            if root.kind != "test" or None in root.targets:
                break
            graph.fold(root, is_value=True)
            if set(meeting.sources) == {(root, 0), (root, 1)}:
                del self.nodes[position:]
                path.edges, path.idle = self._take_back(root), root.tree
                return
        path.edges = list(meeting.sources)

    def _join(self, paths: list[Path]) -> Path:
        """Return one path with the conditional expression whose results these paths have."""
        kept = {True: Node("keep"), False: Node("keep")}
        for path in paths:
            if path.truth is None:
                graph.retarget(self.add(path, "test", path.stack[-1], 2), kept.values())
            else:
                connect(path.edges, kept[path.truth])
        while self.nodes and self.nodes[-1].kind == "test":
            root = self.nodes.pop()
            if None in root.targets:
                break
            graph.fold(root, is_value=True)
            if [*kept[True].sources, *kept[False].sources] == [(root, 0), (root, 1)]:
                return Path(self._take_back(root), [*paths[0].stack[:-1], root.tree])
        raise Refusal(self.step.line)

    def _take_back(self, node: Node) -> list[Edge]:
        edges = [edge for edge in node.sources if edge[0].index < node.index]
        for source, slot in edges:
            source.targets[slot] = None
        return edges

    def _branch(self, path: Path) -> None:
        step, value = self.step, path.stack[-1]
        if path.truth is None:
            node = self.add(path, "test", value, 2)
            arms = {True: [(node, 0)], False: [(node, 1)]}
        else:
            arms = {path.truth: path.edges}
        for truth, edges in arms.items():
            if step.op == "KEEP":
                arm = Path(edges, list(path.stack), truth)
            else:
                arm = Path(edges, path.stack[:-1])
            self._send(arm, step.next if truth else step.other)

    def _loop(self, path: Path) -> None:
        step, (*below, iterable) = self.step, path.stack
        tree: Any = self.placed(ast.For(None, iterable, [], []))  # type: ignore[arg-type]
        node = self._heads[step] = self.add(path, "for", tree, 2)
        node.last = step.arg - 1
        if below and isinstance(below[-1], ast.List | ast.Set):
            self._comprehensions.append((node, len(self.nodes) - 1, step, below))
        else:
            self._send(Path([(node, 1)], list(below)), step.other)
        self._send(Path(path.edges, [*below, node, tree]), step.next)

    def _close_comprehension(self) -> None:
        first, start, step, (*below, display) = self._comprehensions.pop()
        for node in reversed(self.nodes[start:]):
            graph.fold(node, is_value=True)
        del self.nodes[start:]
        clauses: list[ast.comprehension] = []
        node = head = first
        while node.kind != "item":
            tree, following = node.tree, node.targets[0]
            if node.kind == "for":
                clauses.append(ast.comprehension(tree.target, tree.iter, [], 0))
                head = node
            elif node.kind == "do":  # Python makes an assignment of `for name in [value]`.
                single = like(tree, ast.Tuple([tree.value], LOAD))
                clauses.append(ast.comprehension(tree.targets[0], single, [], 0))
            elif following is node.targets[1]:
                clauses[-1].ifs.append(graph.always(following is not head, tree))
            elif following is head:
                clauses[-1].ifs.append(graph.negated(tree))
                following = node.targets[1]
            else:
                clauses[-1].ifs.append(tree)
            if following.index <= node.index:  # The optimiser has dropped what is never reached.
                clauses[-1].ifs.append(like(tree, ast.Constant(False)))
                following = Node("item", like(tree, ast.Constant(None)))
            node = following
        kind = ast.ListComp if isinstance(display, ast.List) else ast.SetComp
        made = like(first.tree, kind(node.tree, clauses))
        self._send(Path(self._take_back(first), [*below, made]), step.other)
