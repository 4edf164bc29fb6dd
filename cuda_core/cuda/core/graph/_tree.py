"""What we know of a graph and of the graphs inside it: what is still valid, and what each keeps.

The driver checks no handle, so each use is checked here first. References point only downwards,
from `Tree` to `Level` to `Slot`, so a graph is destroyed as soon as its last public object goes.

A node's operands are kept by a CUDA user object of its own. Clones and executable graphs share
it, so it outlives every launch, and the graph gives it up when the node is updated or destroyed.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from cuda.core._capture import keep_in_graph
from cuda.core._context import context_on, device_ordinal
from cuda.core._handle import Handle, Scope
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.graph._work import Work, set_attributes

if TYPE_CHECKING:
    from cuda.core.graph._capture import Capture


class GraphError(CUDAError, RuntimeError):
    """A graph or a node is in no state for the request."""


@dataclass(eq=False)
class Slot:
    """One node."""

    raw: int
    is_valid: bool = True
    held: dict[str, Any] = field(default_factory=dict)
    known: dict[str, Any] = field(default_factory=dict)
    anchor: int = 0  # The CUuserObject that keeps `held`.
    inner: list[Level] = field(default_factory=list)  # A child graph, or a conditional's bodies.
    node: weakref.ref[Any] | None = None  # Its GraphNode.
    identity: object = field(default_factory=object)  # The driver reuses addresses.

    def invalidate(self) -> None:
        self.is_valid, self.held = False, {}
        for level in self.inner:
            level.invalidate()


class Level:
    """One ``CUgraph``: a root, a child graph or the body of a conditional node."""

    def __init__(self, raw: int, outer: Level | None = None, context: Handle | None = None) -> None:
        self.raw = raw
        self.lineage: tuple[object, ...] = (*(outer.lineage if outer else ()), object())
        self.context = context  # Where it was captured, or where its condition lives.
        self.is_valid = True
        self.slots: dict[int, Slot] = {}

    def encloses(self, other: Level) -> bool:
        """Say whether `other` is this graph or one inside it."""
        return self.lineage[-1] in other.lineage

    def invalidate(self) -> None:
        self.is_valid = False
        for slot in self.slots.values():
            slot.invalidate()
        self.slots.clear()

    def slot(self, node: Any) -> Slot:
        raw = int(node)
        if raw not in self.slots:
            self.slots[raw] = Slot(raw)
        return self.slots[raw]

    def work_context(self) -> Handle:
        """Return the context for a new node: the current one, except in a conditional's body."""
        if self.context is not None and len(self.lineage) > 1:
            return self.context
        return context_on(device_ordinal(None))

    def graph_context(self) -> Handle:
        """Return the context for calls on the graph as a whole."""
        return self.context or self.work_context()

    def context_of(self, slot: Slot) -> Handle:
        """Return the context that a node was made in."""
        return slot.held.get("context") or self.graph_context()

    @contextlib.contextmanager
    def _keeping(self, slot: Slot, held: dict[str, Any]) -> Iterator[None]:
        """Make `held` the slot's operands, unless the block fails."""
        anchor = keep_in_graph(self.raw, held) if held else 0
        try:
            yield
            slot.held, slot.anchor, anchor = held, anchor, slot.anchor
        finally:
            if anchor:
                cu.cuGraphReleaseUserObject(self.raw, anchor, 1)

    def add(self, work: Work, after: Sequence[int], edges: list[Any] | None = None) -> Slot:
        if "condition" in work.known:
            work.known["condition"]._check_belongs_to(self)
        slot = Slot(0, known={**work.known, **work.attributes})
        sources = [cu.CUgraphNode(raw) for raw in after]
        context = work.held.get("context") or self.graph_context()
        with Scope(context), self._keeping(slot, work.held):
            slot.raw = int(cu.cuGraphAddNode(self.raw, sources, edges, len(sources), work.params))
        self.slots[slot.raw] = slot
        if "condition" in work.known:
            bodies = work.params.conditional.phGraph_out
            slot.inner = [Level(int(body), self, context) for body in bodies]
        try:
            set_attributes(slot.raw, work.attributes)
        except CUDAError:
            self.remove(slot)
            raise
        return slot

    def update(self, slot: Slot, work: Work) -> None:
        with Scope(self.context_of(slot)):
            with self._keeping(slot, {**slot.held, **work.held}):
                cu.cuGraphNodeSetParams(slot.raw, work.params)
            set_attributes(slot.raw, work.attributes)
        slot.known.update(work.attributes)

    def remove(self, slot: Slot) -> None:
        with self._keeping(slot, {}):
            cu.cuGraphDestroyNode(slot.raw)
        del self.slots[slot.raw]
        slot.invalidate()

    def child_of(self, slot: Slot) -> Level:
        """Return the graph in a child graph node."""
        if not slot.inner:
            raw = int(cu.cuGraphChildGraphNodeGetGraph(slot.raw))
            slot.inner = [Level(raw, self, self.context)]
        return slot.inner[0]

    def note_clone(self, slot: Slot, source: Level) -> None:
        """Record that a child graph node now holds a copy of `source`."""
        for replaced in slot.inner:
            replaced.invalidate()
        slot.inner = []
        pending = [(self.child_of(slot), source)]
        while pending:
            clone, original = pending.pop()
            clone.context = original.context or clone.context
            for known in list(original.slots.values()):
                twin = clone.slot(cu.cuGraphNodeFindInClone(known.raw, clone.raw))
                twin.held, twin.known, twin.anchor = known.held, dict(known.known), known.anchor
                if known.inner:
                    pending.append((clone.child_of(twin), known.inner[0]))


class Tree:
    """A root graph, with all that is inside it."""

    def __init__(self, root: Level) -> None:
        self.root = root
        self.handle: Handle | None = None  # None while the graph still belongs to its capture.
        self.captures: list[Capture] = []  # Those under way, outer ones first.

    def take_ownership(self) -> None:
        root = self.root

        def destroy(raw: int) -> None:
            if root.is_valid:
                cu.cuGraphDestroy(raw)

        self.handle = Handle(root.raw, destroy)

    def is_usable(self, level: Level) -> bool:
        # The driver may free a graph as soon as its capture is spoiled.
        return level.is_valid and not any(capture.is_spoiled for capture in self.captures)

    def check(self, level: Level) -> None:
        if not self.is_usable(level):
            raise GraphError(
                "this GraphDefinition is no longer valid: the node that held it was destroyed or "
                "updated, or its capture was invalidated"
            )

    def check_finished(self, level: Level) -> None:
        """Raise unless the graph can be read or changed as a whole."""
        self.check(level)
        if any(level.encloses(capture.level) for capture in self.captures):
            raise GraphError(
                "the graph has not finished building: call end_building() on its builder, and on "
                "those of its conditional bodies"
            )


def listed(query: Any, raw: int, columns: int = 1) -> list[list[int]]:
    """Return the node lists from a driver query that must first be asked for their length."""
    count = query(raw, 0)[-1]
    answer = query(raw, count)[:columns] if count else [[]] * columns
    return [[int(node) for node in column] for column in answer]
