"""Turns a graph of statements and tests into nested ``if``, ``for`` and ``while`` statements."""

from __future__ import annotations

import ast
import collections
import contextlib
import heapq
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from cuda.core.jit._compiler.frontend.decompiler.graph import Node, like, negated
from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal

#: Past this depth, ``if c: continue`` is written for ``if not c:`` around the rest, and so on.
_NESTING = 24
#: A node is written again for each loop around it that has to be guessed.
_EFFORT = 32


class _Loop(NamedTuple):
    head: Node | None  # where ``continue`` leads
    exit: Node | None  # and ``break``


class _Goto(Exception):
    """A path leads to a node that no statement can reach from there."""

    def __init__(self, target: Node) -> None:
        self.target = target


def statements(entry: Node, nodes: list[Node], end: Node) -> list[ast.stmt]:
    """Return the body of a function. ``entry`` leads to its first node."""
    try:
        return _Writer(entry, nodes, end).block(entry, 0, end, _Loop(None, None))[0]
    except _Goto as goto:
        raise Refusal(goto.target.tree.lineno) from None


class _Writer:
    def __init__(self, entry: Node, nodes: list[Node], end: Node) -> None:
        self.end, self.depth, self.budget = end, 0, _EFFORT * (len(nodes) + 1)
        self.heads: set[Node] = set()
        #: For each node, those that it is the last to dominate and at which paths meet.
        self.joins: dict[Node, list[Node]] = collections.defaultdict(list)
        #: The nodes that the statements now being written will go on with.
        self.awaited: collections.Counter[Node | None] = collections.Counter()
        dominators, order = {entry: entry}, {entry: 0}
        for node in nodes:
            earlier = [source for source, _ in node.sources if source in order]
            if len(earlier) < len(node.sources) or node.kind == "for":
                self.heads.add(node)
                node.last = max(node.last, *(source.index for source, _ in node.sources))
            if not earlier:
                raise Refusal(node.tree.lineno)
            common = earlier[-1]
            for other in reversed(earlier):
                while other is not common:
                    if order[other] > order[common]:
                        other = dominators[other]
                    else:
                        common = dominators[common]
            dominators[node], order[node] = common, len(order)
            if len(earlier) > 1:
                self.joins[common].append(node)

    @contextlib.contextmanager
    def awaiting(self, *nodes: Node | None) -> Iterator[None]:
        self.awaited.update(nodes)
        self.depth += 1
        try:
            yield
        finally:
            self.awaited.subtract(nodes)
            self.depth -= 1

    def jump(self, source: Node, target: Node, loop: _Loop) -> ast.stmt | None:
        """Return the statement that leads to the target, if there is one."""
        if target is self.end:
            return ast.Return(None, lineno=source.return_line or source.tree.lineno, col_offset=0)
        if target in loop:
            return like(source.tree, ast.Continue() if target is loop.head else ast.Break())
        return None

    def block(
        self, source: Node, slot: int, follow: Node | None, loop: _Loop, enter: bool = False
    ) -> tuple[list[ast.stmt], bool]:
        """Write from an edge up to ``follow``, and say whether control gets there.

        With ``enter``, start at ``source`` itself, which heads the loop that is being written.
        """
        written: list[ast.stmt] = []
        node = source if enter else source.targets[slot]
        while node:
            if not enter:
                if node is follow:
                    return written, True
                if jump := self.jump(source, node, loop):
                    return [*written, jump], False
                if self.awaited[node]:
                    raise _Goto(node)
            self.budget -= 1
            if self.budget < 0:
                raise Refusal(node.tree.lineno)
            try:
                statement, following = self.statement(node, follow, loop, enter)
            except _Goto as goto:
                statement, following = self.run_once(node, follow, goto), goto.target
            written.append(statement)
            source, node, enter = node, following, False
        return written, False

    def statement(
        self, node: Node, follow: Node | None, loop: _Loop, is_entered: bool
    ) -> tuple[ast.stmt, Node | None]:
        """Return the statement that starts at a node, and the node after it."""
        if node in self.heads and not is_entered:
            return self.loop(node, loop)
        if node.kind == "test":
            return self.branch(node, follow, loop)
        return node.tree, node.targets[0] if node.targets else None

    def run_once(self, node: Node, follow: Node | None, goto: _Goto) -> ast.stmt:
        """Put back a loop that left no trace but its ``break``, as it never goes round."""
        if goto.target is not follow and goto.target not in self.joins[node]:
            raise goto
        try:
            with self.awaiting(goto.target):
                inner = _Loop(node, goto.target)
                is_entered = bool(self.awaited[node])
                first, following = self.statement(node, None, inner, is_entered)
                edge = Node("do", node.tree, targets=[following])
                with self.awaiting(node):
                    body = [first, *self.block(edge, 0, None, inner)[0]]
        except _Goto:
            raise goto from None
        return like(node.tree, ast.While(like(node.tree, ast.Constant(True)), body, []))

    def branch(self, node: Node, follow: Node | None, loop: _Loop) -> tuple[ast.stmt, Node | None]:
        joins = [join for join in self.joins[node] if not self.awaited[join]]
        if len(joins) > 1:
            raise _Goto(joins[-1])
        if joins:
            follow = joins[0]
        elif self.depth > _NESTING and follow and self.jump(node, follow, loop):
            follow = None

        def rank(slot: int) -> float:
            target = node.targets[slot]
            if isinstance(target.tree, ast.Assert) and len(target.sources) == 1:
                return -2
            if target is follow:
                return math.inf
            return -1 if self.jump(node, target, loop) else target.index

        first, second = sorted((0, 1), key=rank)
        test = negated(node.tree) if first else node.tree
        if rank(first) == -2:
            failure = node.targets[first].tree
            return like(failure, ast.Assert(negated(test), failure.msg)), node.targets[second]
        with self.awaiting(follow):
            body, goes_on = self.block(node, first, follow, loop)
            statement = like(test, ast.If(test, body or [like(test, ast.Pass())], []))
            if not goes_on and not joins:
                return statement, node.targets[second]
            statement.orelse = self.block(node, second, follow, loop)[0]
        return statement, follow

    def loop(self, head: Node, outer: _Loop) -> tuple[ast.stmt, Node | None]:
        def is_inside(node: Node) -> bool:
            return node is not self.end and head.index <= node.index <= head.last

        inside = [slot for slot, target in enumerate(head.targets) if is_inside(target)]
        has_test = head.kind == "for" or (head.kind == "test" and len(inside) == 1)
        statement: Any = ast.While(like(head.tree, ast.Constant(True)), [], [])
        slot, done, last = 0, None, head.last
        if has_test:
            slot = 0 if head.kind == "for" else inside[0]
            done = head.targets[1 - slot]
            if done is not self.end and done not in outer:
                last = max(last, done.index - 1)
            if head.kind == "for":
                statement = ast.For(head.tree.target, head.tree.iter, [], [])
            else:
                statement.test = negated(head.tree) if slot else head.tree
        after = self.exit_of(head, [head.targets[slot]] if has_test else head.targets, last) or done
        with self.awaiting(after):
            with self.awaiting(head):
                body = self.block(head, slot, head, _Loop(head, after), enter=not has_test)[0]
            if has_test:
                statement.orelse = self.block(head, 1 - slot, after, outer)[0]
        statement.body = body or [like(head.tree, ast.Pass())]
        return like(head.tree, statement), after

    def exit_of(self, head: Node, starts: list[Node], last: int) -> Node | None:
        """Return where ``break`` leads: the first node past the loop that all ways out pass."""
        seen, ahead = {head, self.end}, list[tuple[float, int, Node]]()
        while True:
            for node in starts:
                if node not in seen:
                    seen.add(node)
                    is_outside = self.awaited[node] or node.index < head.index
                    heapq.heappush(ahead, (math.inf if is_outside else node.index, len(seen), node))
            if not ahead or (len(ahead) == 1 and ahead[0][0] > last):
                return ahead[0][2] if ahead else None
            index, _, node = heapq.heappop(ahead)
            if index == math.inf:
                raise _Goto(node)
            starts, last = node.targets, max(last, node.last)
