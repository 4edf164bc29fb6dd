"""GraphCondition: the variable that steers a conditional node."""

from __future__ import annotations

import sys
import weakref
from typing import TYPE_CHECKING, NoReturn

from cuda.core._handle import Handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET, as_whole
from cuda.core._utils.cuda_utils import UnsupportedError

if TYPE_CHECKING:
    from cuda.core.graph._tree import Level


class GraphCondition:
    """A variable that steers a conditional node. Make one with ``create_condition``.

    Pass it to a kernel as a ``cudaGraphConditionalHandle``, which ``cudaGraphSetConditional`` sets.
    """

    _raw: int = UNSET
    _context: Handle = UNSET
    # Weak, because a graph keeps its kernels' arguments, and so would keep itself.
    _level: weakref.ref[Level] = UNSET

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a GraphCondition cannot be made directly: use create_condition()")

    @classmethod
    def _make(cls, level: Level, context: Handle, default: int | None) -> GraphCondition:
        if default is not None:
            default = as_whole(default, "default_value", 0, 2**32 - 1)
        flags = 0 if default is None else cu.CU_GRAPH_COND_ASSIGN_DEFAULT
        self = cls.__new__(cls)
        self._raw = int(
            cu.cuGraphConditionalHandleCreate(level.raw, context.raw, default or 0, flags)
        )
        self._context, self._level = context, weakref.ref(level)
        return self

    def _check_belongs_to(self, level: Level) -> None:
        owner = self._level()
        if owner is None or not owner.is_valid or not owner.encloses(level):
            raise UnsupportedError(
                "this condition belongs to another graph: make one with this graph's "
                "create_condition()"
            )

    def _kernel_argument(self) -> tuple[bytes, None]:
        return self._raw.to_bytes(8, sys.byteorder), None

    @property
    def handle(self) -> int:
        """The ``CUgraphConditionalHandle``, as an int."""
        return self._raw

    def __copy__(self) -> GraphCondition:
        return self

    def __deepcopy__(self, memo: object) -> GraphCondition:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a GraphCondition cannot be pickled: it means nothing without its graph")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GraphCondition):
            return NotImplemented
        return self._raw == other._raw

    def __hash__(self) -> int:
        return hash(self._raw)

    def __repr__(self) -> str:
        return f"<GraphCondition handle={self._raw:#x}>"
