"""What the functions of one compilation share while they are built."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.interface import ArrayLabel, LaunchFacts
from cuda.core.jit.types import CPointer, uint8


class Unit:
    def __init__(
        self, small: bool = False, seen: dict[tuple, Any] | None = None, is_checked: bool = False
    ) -> None:
        self.small = small
        self.seen = {} if seen is None else seen  # what has been read from Python objects
        self.tables: dict[tuple, ir.Storage] = {}  # captured host arrays
        self.constant_bytes = 0  # of those, in constant memory
        self.captured: dict[int, Any] = {}  # captured device arrays, by id
        self.has_unmeasured_arrays = False  # some array's size is not known to the launcher
        self.ravels = False  # what that gives is a view or a copy, by the array's layout
        self.reads_layout = False  # it asks for some array's strides or flags
        self.needs_real_heap = False  # local memory would not do for its allocated arrays
        self.has_objects = False  # some struct is handled by reference
        self.is_draft = False  # something has been learnt about those, so it must be built again
        self.outlines: dict[tuple, ir.Function] = {}  # code that several places share
        #: If the kernel is checked, its arrays, each with its first address.
        self.shows_variables = False  # It keeps a copy of each, for a debugger.
        self.labels: list[tuple[ir.Atom, ArrayLabel]] | None = [] if is_checked else None
        #: What a library's rules need run after the front end. Each takes this and the functions.
        self.passes: dict[Callable[[Any, list[ir.Function]], None], None] = {}
        self.sources: list[str] = []  # C++ that those need before the kernel
        self.needs_maps = False  # it is small, and takes it that each tensor map could be made
        self.outermost: ir.Function | None = None
        self.facts = LaunchFacts()
        self.assumes: dict[str, Any] = {}  # the facts that have been asked for
        self._operations = 0

    def spend(self) -> None:
        self._operations += 1
        if self._operations > limits.OPERATIONS:
            raise limits.LimitError(f"the kernel needs more than {limits.OPERATIONS} operations")

    def architecture(self) -> tuple[int, int] | None:
        """Return the compute capability, or None on the CPU target. The code is then for that."""
        return self.assumes.setdefault("architecture", self.facts.architecture())

    def block_shape(self) -> tuple[int, ...]:
        """Return the three extents of a block. The code is then for that shape."""
        bounds = self.outermost.options.launch_bounds if self.outermost else ()
        if not (shape := self.facts.block or (bounds and (bounds[0], 1, 1))):
            raise limits.NeedsLaunch(
                "this takes the size of a block as a constant, and no launch has given one: "
                "launch the kernel first, or give it launch_bounds=threads"
            )
        return self.assumes.setdefault("block", shape)

    def reserve_shared(self, size: int, alignment: int = 16) -> ir.Const:
        """Return the address of shared memory that is the same in every function."""
        storage = ir.Storage("shared", uint8, size, alignment, is_reserved=True)
        return ir.Const(CPointer(uint8), storage)

    def read(self, owner: object, key: object, get: Callable[[], Any]) -> Any:
        """Read from a Python object once, so that compiling again sees the same value."""
        if (id(owner), key) not in self.seen:
            self.seen[id(owner), key] = owner, get()
        return self.seen[id(owner), key][1]
