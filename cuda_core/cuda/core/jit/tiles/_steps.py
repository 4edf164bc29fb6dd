"""The one family of opcodes that tiles add: a line of C++, with a plan for the scheduler."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.cpp import spellings
from cuda.core.jit._compiler.ir import Atom, Slot
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import zero
from cuda.core.jit._typing.protocol import Type
from cuda.core.jit.errors import TypingError
from cuda.core.jit.tiles._types import WARP, Staged, nearest
from cuda.core.jit.types import CPointer, uint32, voidptr

#: What must run on a kernel that has any step. Each takes the unit and the functions.
passes: list[Callable[..., None]] = []


class Path(enum.IntEnum):
    LOOPS = 0
    WARP = 1  # cp.async, ldmatrix and mma.sync
    GROUP = 2  # TMA and wgmma


class Machine(NamedTuple):
    architecture: tuple[int, int] | None
    path: Path
    warps: int


def machine_of(unit: Any) -> Machine:
    block, architecture = unit.block_shape(), unit.architecture()
    threads = block[0] * block[1] * block[2]
    if block[0] != threads or threads % WARP:
        raise TypingError(
            f"a block that holds tiles has one axis and whole warps, got {tuple(block)}: the "
            f"nearest that works is {nearest(threads, WARP)} threads"
        )
    if architecture is None or architecture < (8, 0):
        path = Path.LOOPS
    else:
        path = Path.GROUP if architecture == (9, 0) else Path.WARP
    return Machine(architecture, path, threads // WARP)


def machine(b: Builder) -> Machine:
    for needed in passes:
        b.unit.passes[needed] = None
    return machine_of(b.unit)


class Sharing(enum.Enum):
    OWN = "each thread runs it alone, and may get a result of its own"
    SAME = "each thread runs it alone, and its result depends only on its operands"
    BLOCK = "all threads must run it, with the same numbers"


@dataclass(eq=False)
class Step:
    """The detail of an opcode. `text` is its spelling, or gives that once the plans are made."""

    text: str | Callable[[], str]
    sharing: Sharing = Sharing.BLOCK
    needs: Sequence[str] = ()  # names of headers, and definitions
    plan: Any = None


spellings.SPELLINGS["tile"] = lambda op: (
    text if isinstance(text := op.opcode.detail.text, str) else text()
)


def plan_of(stmt: ir.Stmt, kind: type) -> Any:
    """Return the statement's plan, if it is a step and has one of this class."""
    plan = getattr(step_of(stmt), "plan", None)
    return plan if isinstance(plan, kind) else None


def step_of(stmt: ir.Stmt) -> Step | None:
    is_step = isinstance(stmt, ir.Op) and stmt.opcode.family == "tile"
    return stmt.opcode.detail if is_step else None  # type: ignore[attr-defined]


def operation(
    line: int,
    name: str,
    step: Step,
    dests: Sequence[Slot] = (),
    args: Sequence[Atom] = (),
    effect: ir.Effect = ir.Effect.WRITE,
    **facts: Any,
) -> ir.Op:
    signature = ir.signature_of(args, dests)
    opcode = ir.Opcode(f"tile.{name}", signature, effect, family="tile", detail=step, **facts)
    return ir.Op(line, list(dests), list(args), opcode=opcode)


def emit(
    b: Builder,
    name: str,
    step: Step,
    result: Type | None,
    *args: Atom,
    effect: ir.Effect = ir.Effect.WRITE,
    **facts: Any,
) -> Any:
    """Add a step, and return the slot of its result if it has one."""
    dests = [] if result is None else [Slot(result)]
    if effect is ir.Effect.WRITE and any(isinstance(arg.type, CPointer) for arg in args):
        # No step writes through a pointer but its first operand, so a reader puts a null there.
        facts["writes_only_first"] = True
    b.unit.spend()
    b.block.append(operation(b.line, name, step, dests, args, effect, **facts))
    return dests[0] if dests else None


def compute(b: Builder, name: str, text: str, result: Type, *args: Atom, **facts: Any) -> Slot:
    """Add a step that only computes, in one thread."""
    return emit(b, name, Step(text, Sharing.OWN), result, *args, effect=ir.Effect.NONE, **facts)


#: The first operand of a step that has pointers and writes through none.
NO_ARRAY = zero(voidptr)


@dataclass(eq=False)
class Room:
    """Shared memory for some tiles, which the scheduler places."""

    tiles: Sequence[Staged]
    offset: int = 0
    flips: Sequence[bool] = ()  # which of the tiles the user knows as their transposes

    @property
    def size(self) -> int:
        return sum(tile.size for tile in self.tiles)


def room(b: Builder, plan: Room) -> Atom:
    """Return the address of the room. The scheduler gives the step its operand."""
    step = Step(lambda: f"cc_tile_address({{0}}) + {plan.offset}", Sharing.SAME, plan=plan)
    return emit(b, "room", step, uint32, effect=ir.Effect.NONE)


@dataclass(eq=False)
class Access:
    """A load, a store or a stream. It `is_ordered` if other code may touch the same elements."""

    is_write: bool
    is_ordered: bool = False


@dataclass(eq=False)
class Bound:
    """The start or the end of an access, which becomes a barrier if one is needed."""

    access: Access
    is_start: bool


@contextlib.contextmanager
def accessing(b: Builder, access: Access, *where: Atom) -> Iterator[None]:
    emit(b, "start", Step("", plan=Bound(access, True)), None, *where)
    yield
    emit(b, "end", Step("", plan=Bound(access, False)), None)
