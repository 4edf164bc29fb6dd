"""List comprehensions, and generator expressions, whose items are computed when they are taken."""

from __future__ import annotations

import abc
import ast
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.frontend.closures import Closures
from cuda.core.jit._compiler.frontend.flow import Flow
from cuda.core.jit._compiler.lowering import sequences
from cuda.core.jit._compiler.lowering.values import Value, boolean, bundle, index
from cuda.core.jit.errors import TypingError

_ITEM = "item.0"


class Evaluator(Closures, abc.ABC):
    """What a comprehension needs from the lowering of expressions."""

    @abc.abstractmethod
    def value(self, node: ast.expr) -> Value: ...

    @abc.abstractmethod
    def condition(self, node: ast.expr) -> ir.Atom: ...

    @abc.abstractmethod
    def assign_to(self, target: ast.expr, value: Value, bind: Callable | None = None) -> None: ...

    @abc.abstractmethod
    def short_circuit(self, node: ast.AST, is_and: bool, parts: Sequence[Callable]) -> ir.Atom: ...


class Comprehension(sequences.Generator):
    """Tags a bundle that holds the first iterable, which Python evaluates at once."""

    def __init__(self, b: Evaluator, node: ast.ListComp | ast.GeneratorExp) -> None:
        self.b, self.node = b, node
        self.assigns = bool(b.flow.assigned[node])

    def __str__(self) -> str:
        return "generator"

    @contextlib.contextmanager
    def _scope(self) -> Iterator[Callable[[ast.comprehension, Value], None]]:
        """Give a function that binds a clause's variables. They end with the block."""
        env, names = self.b.env, self.b.flow.targets[self.node]
        try:
            yield lambda clause, item: self.b.assign_to(clause.target, item, env.__setitem__)
        finally:
            env.update(dict.fromkeys(names))

    def expand(self, generator: Value) -> list[Value]:
        b, found = self.b, list[Value]()

        def passes(test: ast.expr) -> bool:
            truth = b.condition(test)
            if not isinstance(truth, ir.Const):
                raise TypingError("a comprehension's condition must be a constant: use a loop")
            return bool(truth.value)

        def run(clauses: list[ast.comprehension], iterable: Value) -> None:
            clause, *rest = clauses
            for item in sequences.each(b, iterable):
                bind(clause, item)
                b.unit.spend()
                if not all(map(passes, clause.ifs)) or len(found) > limits.TUPLE_VALUES:
                    continue
                if rest:
                    run(rest, b.value(rest[0].iter))
                else:
                    found.append(b.value(self.node.elt))

        with self._scope() as bind:
            run(self.node.generators, generator.items[0])
            return b.close(found, only=b.flow.targets[self.node])

    def search(self, generator: Value, test: Callable[[Value], ir.Atom]) -> ir.Atom:
        b, node = self.b, self.node

        def run(clauses: list[ast.comprehension], iterable: Value) -> ir.Atom:
            clause, *rest = clauses
            items = sequences.sequence(b, iterable)

            def inner() -> ir.Atom:
                return run(rest, b.value(rest[0].iter)) if rest else test(b.value(node.elt))

            def visit(position: int) -> ir.Atom:
                bind(clause, items.get(index(position)))
                b.unit.spend()
                tests = [functools.partial(b.condition, part) for part in clause.ifs]
                return b.short_circuit(node, True, [*tests, inner])

            visits = [functools.partial(visit, position) for position in range(items.count)]
            return b.short_circuit(node, False, [lambda: boolean(False).atom, *visits])

        with self._scope() as bind:
            return run(node.generators, generator.items[0])

    def mapped(self, generator: Value) -> Value:
        return bundle(map, self.b.closure(*self._function, {}), generator.items[0])

    @functools.cached_property
    def _function(self) -> tuple[ast.FunctionDef, Flow]:
        """The function from an item of the iterable to one of the generator."""
        clause, *rest = self.node.generators
        body: list[ast.stmt] = [
            ast.Assign([clause.target], ast.Name(_ITEM, ast.Load())),
            ast.Return(self.node.elt),
        ]
        spec = ast.arguments([], [ast.arg(_ITEM)], None, [], [], None, [])
        made = ast.FunctionDef("<genexpr>", spec, body, [])  # type: ignore[call-overload, unused-ignore]
        flow = Flow(ast.fix_missing_locations(ast.copy_location(made, self.node)))
        captures = any(flow.locals.intersection(inner.free) for inner in flow.inner.values())
        if rest or clause.ifs or self.assigns or captures:
            raise TypingError(
                "here a generator can have one for, and no if, := or lambda: use a loop, or a "
                "list comprehension over a constant number of items"
            )
        return made, flow
