"""Lowers statements, and with them a whole function."""

from __future__ import annotations

import ast
import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.frontend import accumulation, const_arguments
from cuda.core.jit._compiler.frontend.callee import Callee
from cuda.core.jit._compiler.frontend.expressions import SIGNS, Expressions, unsupported
from cuda.core.jit._compiler.frontend.variables import Edge
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.limits import LimitError
from cuda.core.jit._compiler.lowering import operations, sequences
from cuda.core.jit._compiler.lowering.builder import PathEnds
from cuda.core.jit._compiler.lowering.constants import constant
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    can_be_unsigned,
    index,
    join_values,
    machine_types,
)
from cuda.core.jit._compiler.rules import text
from cuda.core.jit._typing.protocol import Conflict, join
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Type

LoopNode = ast.For | ast.While


@dataclass(eq=False, repr=False)
class _Loop:
    """A loop that is being built, with the paths that leave it and those that go round again."""

    node: LoopNode
    stmt: ir.Loop | ir.For
    round: ir.Loop | None = None  # in an unrolled loop, what a continue breaks out of
    exits: list[Edge] = field(default_factory=list)
    repeats: list[Edge] = field(default_factory=list)


class Lowering(Expressions):
    def __init__(self, unit: Unit, function: ir.Function, callee: Callee) -> None:
        super().__init__(unit, function, callee)
        self.returns: list[Edge] = []
        self._loops: list[_Loop] = []
        # Remembering where a loop's types settled keeps nested loops from taking exponential time.
        self._settled: dict[tuple, dict[str, Type]] = {}

    def lower(self, arguments: dict[str, Value], result: Type | None) -> None:
        """Build the body. Leave in ``errors`` what went wrong, and set the function's result."""
        function = self.function
        self.env.update(arguments)

        def build() -> None:
            for name in filter(arguments.__contains__, self.callee.constants):
                self.env[name] = const_arguments.inside(self, arguments[name])
            for name in filter(self.declared.__contains__, arguments):
                self.bind(name, arguments[name])
            self.body(self.flow.body)

        if self.attempt(build):
            self.line = self.callee.source.node.end_lineno or self.line
            self.returns.append(Edge(self.block, self.line, {}, NONE))
        function.body = self.block
        if result is None and self.returns:
            result = join_values([edge.result or NONE for edge in self.returns])
            if function.result_type is not None:
                result = join(result, function.result_type)
        function.result_type = result
        function.results = [] if result is None else machine_types(result)
        for edge in self.returns:
            self.line = edge.line
            with self.inside(edge.block):
                self.attempt(lambda: self._finish(edge.result or NONE))  # noqa: B023

    def _finish(self, value: Value) -> None:
        result = self.function.result_type
        assert result is not None
        if isinstance(result, Conflict):
            raise TypingError(f"the result of {self.function.source.name} is {result}")
        if result is types.none and value.type is not result:
            raise TypingError(
                f"{self.function.source.name} cannot return a value, and this is {value.type}: "
                "a kernel stores its results into an array"
            )
        falls_short = value.type is types.none and any(e.result is not NONE for e in self.returns)
        if falls_short and not isinstance(result, types.NoneType | types.Optional):
            # The signature promises a value. The path may well be one that is never taken.
            self.throw(TypeError, f"{self.function.source.name} must return {result}, not None")
            return
        atoms = list(self.convert(value, result, True).atoms)
        self.block.append(ir.Return(self.line, [], atoms))

    def body(self, statements: Sequence[ast.stmt]) -> None:
        for node in statements:
            self.line = node.lineno
            self.unit.spend()
            method = getattr(self, "_" + type(node).__name__, None)
            if method is None:
                raise unsupported(node)
            outer, self.owners = self.owners, []
            try:
                method(node)
                for owner in self.owners:
                    self.emit(oc.RELEASE, [], owner)
            finally:
                self.owners = outer

    # Simple statements

    def _Pass(self, node: ast.stmt) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        if len(node.targets) > 1:
            value = sequences.shared(self.snapshot(value))
        for target in node.targets:
            self.assign_to(target, value)

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign_to(node.target, self.value(node.value))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        def update(old: Value, put: Callable[[Value], None]) -> None:
            sign, right = SIGNS[type(node.op)], self.value(node.value)
            old = self.not_none(old)
            new = operations.augmented(self, sign, old, right)
            if new is not old or isinstance(old.type, types.Scalar):  # Else it changed in place.
                put(new)

        match node.target:
            case ast.Name(id=name) as target:
                update(self.value(target), lambda new: self.bind(name, new))
            case ast.Subscript() as target:
                base, key = self.value(target.value), self.value(target.slice)
                old = operations.getitem(self, base, key)
                update(old, lambda new: operations.setitem(self, base, key, new))
            case ast.Attribute(attr=name) as target:
                base = self.value(target.value)
                old = operations.get_attribute(self, base, name)
                update(old, lambda new: operations.set_attribute(self, base, name, new))

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if not isinstance(target, ast.Name):
                raise TypingError("del can only remove a variable")
            self.drop(self.env.pop(target.id, None), None)

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise TypingError("a function inside a kernel needs no decorator, and can have none")
        self.bind(node.name, self.inner_function(node))

    def _Import(self, node: ast.Import | ast.ImportFrom) -> None:
        package = self.callee.py_func.__globals__.get("__package__")
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            try:
                if isinstance(node, ast.Import):
                    found = importlib.import_module(alias.name)
                    found = found if alias.asname else sys.modules[name]
                else:
                    scope = {"__package__": package}
                    module = __import__(node.module or "", scope, {}, [alias.name], node.level)
                    read = functools.partial(getattr, module, alias.name)
                    found = self.unit.read(module, alias.name, read)
            except (ImportError, AttributeError, KeyError) as error:
                raise TypingError(f"cannot import {alias.name}: {error}") from None
            self.bind(name, constant(self, found))

    _ImportFrom = _Import

    def _Return(self, node: ast.Return) -> None:
        value = self.close([self.value(node.value)])[0] if node.value else NONE
        self.returns.append(Edge(self.block, self.line, {}, value))
        raise PathEnds

    def _Raise(self, node: ast.Raise) -> None:
        if node.exc is None:
            raise TypingError("raise needs an exception: kernels have none to raise again")
        call = node.exc if isinstance(node.exc, ast.Call) and not node.exc.keywords else None
        given = self.value(call.func if call else node.exc).type
        raised = given.value if isinstance(given, types.Constant) else None
        if isinstance(raised, BaseException) and not call:
            self.throw(type(raised), *raised.args)
        elif isinstance(raised, type) and issubclass(raised, BaseException):
            self.throw(
                raised, *map(text.exception_argument, self.values(call.args if call else []))
            )
        else:
            raise TypingError(f"expected an exception class, got {given}")
        raise PathEnds

    def _Assert(self, node: ast.Assert) -> None:
        def fail() -> None:
            args = self.values([node.msg] if node.msg else [])
            self.throw(AssertionError, *map(text.exception_argument, args))
            raise PathEnds

        self.branch(self.condition(node.test), (lambda: None, fail))

    # Branches and loops

    def _If(self, node: ast.If) -> None:
        arms = (lambda: self.body(node.body), lambda: self.body(node.orelse))
        self.branch(
            self.condition(node.test), arms, self.flow.assigned[node], self.flow.after[node]
        )

    def _leave(self, loop: _Loop) -> None:
        jump = ir.Break(self.line, target=loop.stmt)
        loop.exits.append(self.edge(self.flow.after[loop.node], jump))
        raise PathEnds

    def _Break(self, node: ast.Break) -> None:
        self._leave(self._loops[-1])

    def _Continue(self, node: ast.Continue) -> None:
        loop = self._loops[-1]
        jump = (ir.Break if loop.round else ir.Continue)(self.line, target=loop.round or loop.stmt)
        loop.repeats.append(self.edge(self.flow.carried[loop.node], jump))
        raise PathEnds

    def _round(self, loop: _Loop, begin: Callable[[], object]) -> None:
        """Build the loop's body once."""

        def build() -> None:
            begin()
            self._loops.append(loop)
            try:
                self.body(loop.node.body)
            finally:
                self._loops.pop()
            jump = ir.Break(self.line, target=loop.round) if loop.round else None
            loop.repeats.append(self.edge(self.flow.carried[loop.node], jump))

        with self.inside((loop.round or loop.stmt).blocks[0]):
            self.attempt(build)
        self.line = loop.node.lineno

    def _While(self, node: ast.While) -> None:
        def begin(loop: _Loop) -> None:
            def finish() -> None:
                self.body(node.orelse)
                self._leave(loop)

            names = self.flow.assigned[node]
            self.branch(self.negate(self.condition(node.test)), (finish, lambda: None), names)

        loop = self._iterate(node, lambda: ir.Loop(self.line, blocks=([],)), begin)
        self.join(loop.exits, self.flow.after[node])

    def _For(self, node: ast.For) -> None:
        iterable = self.snapshot(self.value(node.iter))
        bounds = sequences.counted_range(iterable)
        items = None if bounds else sequences.sequence(self, iterable)
        if items and items.mixed:
            return self._unroll(node, items)
        args = [index(0), items.length, index(1)] if items else list(bounds or ())

        def begin(loop: _Loop) -> None:
            counter = loop.stmt.dests[0]
            self.assign_to(node.target, items.get(counter) if items else self.integer(counter))

        loop = self._iterate(
            node, lambda: ir.For(self.line, [ir.Slot(types.int64)], list(args), ([], [])), begin
        )
        with self.inside(loop.stmt.blocks[1]):
            if self.attempt(lambda: self.body(node.orelse)):
                loop.exits.append(self.edge(self.flow.after[node]))
        self.join(loop.exits, self.flow.after[node])

    def _iterate(
        self, node: LoopNode, make: Callable[[], ir.Loop | ir.For], begin: Callable[[_Loop], None]
    ) -> _Loop:
        """Build the loop again and again, until the types at its head stay the same."""
        names = self.flow.carried[node]
        entry = self.edge(names)
        key = (node, *(value and value.type for value in entry.values.values()))
        is_new = key not in self._settled
        head = self._settled.setdefault(key, {n: v.type for n, v in entry.values.items() if v})
        earlier: list[list] = [self.errors, self.warnings, self.returns]
        earlier += [edges for outer in self._loops[-1:] for edges in (outer.exits, outer.repeats)]
        marks = [len(found) for found in earlier]

        def enter() -> None:
            self.env.update(dict.fromkeys(self.flow.assigned[node]))
            self.env.update({n: Value(t, self.slots_of(n, t)) for n, t in head.items()})

        literals = {n for n, v in entry.values.items() if v and can_be_unsigned(v)}
        untried = set(literals) if is_new else set()
        for _ in range(16 + 4 * len(names)):
            enter()
            loop = _Loop(node, make())
            self.clashed = {n: t for n, t in self.clashed.items() if n not in literals}
            self._round(loop, lambda: begin(loop))  # noqa: B023
            if not (
                self._follow_unsigned(head, literals, untried, loop)
                or self._widen(head, entry, loop.repeats)
            ):
                break
            for found, mark in zip(earlier, marks, strict=True):
                del found[mark:]
        else:
            raise LimitError("the types of this loop's variables keep changing")
        for edge in (entry, *loop.repeats):
            for name, t in head.items():
                self.settle(edge, name, t)
                for slot in self.slots_of(name, t):
                    slot.carried = True
            if edge.jump:
                edge.block.append(edge.jump)
        for name, start in entry.values.items():
            if start and getattr(start.type, "weak", False) and accumulation.is_short(head[name]):
                self.warnings += accumulation.warnings(
                    name, self.slots[name, head[name]][0], loop.stmt
                )
        self.block.append(loop.stmt)
        enter()
        return loop

    def _follow_unsigned(
        self, head: dict[str, Type], literals: set[str], untried: set[str], loop: _Loop
    ) -> bool:
        """Make a uint64 of each name that starts as a literal and clashes with one. Say if any.

        One that was merely widened may turn out to be signed after all, so it is tried only once.
        """
        signed = {name for name in literals if getattr(head[name], "kind", "") == "i"}
        runs_out = isinstance(loop.node, ast.For) and not loop.node.orelse
        for name in signed.intersection(self.flow.after[loop.node]):
            values = [value for edge in loop.exits if (value := edge.values[name])]
            values += [Value(head[name], self.slots_of(name, head[name]))] * runs_out
            if values:
                self.joined_type(name, values)
        clashed = signed.intersection(self.clashed)
        following = {n for n in clashed if self.clashed[n] is types.uint64 or n in untried}
        head.update({name: self.clashed[name] for name in following})
        untried -= following
        return bool(following)

    def _widen(self, head: dict[str, Type], entry: Edge, repeats: list[Edge]) -> bool:
        """Make the types at the loop's head hold what comes round. Say whether any changed."""
        before = dict(head)
        for name, start in entry.values.items():
            values = [value for edge in repeats if (value := edge.values[name])]
            if start and start.type is head[name]:
                values.insert(0, start)  # it may be a literal, which can follow a uint64
            elif name in head:
                values.insert(0, Value(head[name], self.slots_of(name, head[name])))
            if values:
                head[name] = self.joined_type(name, values)
        return head != before

    def _unroll(self, node: ast.For, items: sequences.Items) -> None:
        """Build the body once for each item, since their types differ."""
        loop = _Loop(node, ir.Loop(self.line, blocks=([],)))
        self.block.append(loop.stmt)

        def build() -> None:
            for position in range(items.count):
                loop.round, loop.repeats = ir.Loop(self.line, blocks=([],)), []
                self.block.append(loop.round)
                self._round(loop, lambda: self.assign_to(node.target, items.get(index(position))))  # noqa: B023
                self.join(loop.repeats, self.flow.carried[node])
            self.body(node.orelse)
            self._leave(loop)

        with self.inside(loop.stmt.blocks[0]):
            self.attempt(build)
        self.join(loop.exits, self.flow.after[node])
