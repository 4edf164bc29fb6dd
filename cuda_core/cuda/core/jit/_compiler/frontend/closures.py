"""Functions inside a kernel, which read a captured variable when they are called, as in Python.

Such a function is a bundle of its defaults and of one item for each variable that it captures.
Inside the function that has the variable, that item is LIVE, which stands for the present value.
A closure is *closed* over the values when it leaves, as an argument or a result: only its owner
can assign a variable, and the owner does not run meanwhile. One that comes back is reopened.
"""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.frontend.calls import Callee
from cuda.core.jit._compiler.frontend.flow import Flow
from cuda.core.jit._compiler.frontend.values import Value, bundle, map_bundles, static
from cuda.core.jit._compiler.frontend.variables import Variables
from cuda.core.jit._compiler.interface import Definition, Options
from cuda.core.jit._compiler.rules.sequences import Generator, shared
from cuda.core.jit.errors import TypingError

if TYPE_CHECKING:
    from cuda.core.jit._compiler.frontend.unit import Unit

LIVE = static(object())
#: What is captured for a variable that has no value yet.
UNBOUND = static(object())


def _same(first: Value, second: Value) -> bool:
    return first.type is second.type and all(map(ir.same, first.atoms, second.atoms))


def captured_values(callee: Callee, held: Sequence[Value]) -> dict[str, Value]:
    """Return the variables that a closure's body sees, given the items of the closed bundle."""
    whole = bundle(callee, *held)

    def unfold(found: Value) -> Value:
        tag = found.type.tag
        if tag is callee.itself:
            return whole
        return found if tag is callee else bundle(tag, *map_bundles(found.items, unfold))

    values = map_bundles(held[len(callee.defaults) :], unfold)
    pairs = zip(callee.captures, values, strict=True)
    return {name: value for name, value in pairs if value.type is not UNBOUND.type}


class Closures(Variables):
    def __init__(self, unit: Unit, function: ir.Function, callee: Callee) -> None:
        super().__init__(unit, function)
        self.callee, self.flow = callee, callee.flow
        self._frame = object()  # tells this function's variables from another's of the same name
        self._inner: dict[ast.AST, Callee] = {}

    def closure(
        self, node: ast.FunctionDef | ast.Lambda, flow: Flow, defaults: dict[str, Value]
    ) -> Value:
        """Return the value of an inner function."""
        if node not in self._inner:
            outer = self.callee
            owners = outer.captures | dict.fromkeys(self.flow.locals, self._frame)
            self._inner[node] = Callee(
                Definition(outer.py_func, Options()),
                dataclasses.replace(
                    outer.source, node=node, name=getattr(node, "name", "<lambda>")
                ),
                flow,
                captures={name: owners[name] for name in flow.free if name in owners},
                defaults=tuple(defaults),
                is_inner=True,
            )
        inner = self._inner[node]
        return bundle(inner, *defaults.values(), *[LIVE] * len(inner.captures))

    def close(
        self,
        values: Sequence[Value],
        only: Container[str] | None = None,
        enclosing: tuple[Value, ...] = (),
    ) -> list[Value]:
        """Give the closures in these values what their variables, or ``only`` some, hold now."""

        def close(found: Value) -> Value:
            if isinstance(found.type.tag, Generator) and only is None:
                found = found.type.tag.mapped(found)
            callee, items = found.type.tag, found.items
            if not isinstance(callee, Callee):
                return bundle(callee, *self.close(items, only, enclosing))
            instances = [other for other in enclosing if other.type.tag is callee]
            if instances and _same(found, instances[-1]):
                return bundle(callee.itself)
            if any(_same(found, other) for other in instances):
                raise TypingError(f"two copies of the {callee} refer to each other: define it once")
            for position, name in enumerate(callee.captures, len(callee.defaults)):
                if items[position].type is LIVE.type and (only is None or name in only):
                    items[position] = shared(self.env.get(name) or UNBOUND)
            return bundle(callee, *self.close(items, only, (*enclosing, found)))

        return map_bundles(values, close)

    def reopen(self, values: Sequence[Value]) -> list[Value]:
        """Make the closures in a call's result follow this function's variables again."""

        def reopen(found: Value) -> Value:
            callee, items = found.type.tag, self.reopen(found.items)
            if isinstance(callee, Callee):
                for position, name in enumerate(callee.captures, len(callee.defaults)):
                    has_ended = name in self.flow.hidden and not self.env.get(name)
                    if callee.captures[name] is self._frame and not has_ended:
                        items[position] = LIVE
            return bundle(callee, *items)

        return map_bundles(values, reopen)
