"""The typed IR.

A function is a tree of statements over mutable *slots*. A slot holds one machine value: a number,
a pointer, or the owner of an allocation. The front end has already split tuples and arrays into
such values, so a pass can drop an array's unread shape as it drops any other dead value.

A slot with no name is a temporary, and is assigned before it is read. A named one starts at zero.
Parameters are never assigned. Control leaves a block only at its end.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cuda.core.jit._compiler.interface import Options, RaiseSite, SourceText
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit.types import Record, Scalar, Type


@dataclass(eq=False, slots=True, repr=False)
class Slot:
    """A variable that holds one machine value."""

    type: Any
    name: str | None = None
    role: str = "value"  # in the value that it is part of, such as "shape" or "stride"
    narrow: bool = False  # it is 64 bits wide, but every value that it gets fits in an int32
    carried: bool = False  # it takes a value from one round of a loop to the next


@dataclass(eq=False, slots=True, repr=False)
class Const:
    """A number, or an address: an int or a Storage."""

    type: Any
    value: Any


Atom = Slot | Const
#: Of operands, and of results.
Types = tuple[tuple[Type, ...], tuple[Type, ...]]

NULL = Const(OWNER, 0)


@dataclass(eq=False, repr=False)
class Storage:
    """Memory that the program declares: "local", "shared", "dynamic", "constant" or "global"."""

    space: str
    element: Scalar | Record
    count: int
    alignment: int
    data: bytes = b""
    place: Any = None  # the frame that first named it
    is_reserved: bool = False  # it is shared, and lies in the memory that the launcher gives

    @property
    def size(self) -> int:
        return self.count * self.element.itemsize


class Effect(enum.IntEnum):
    NONE = 0
    READ = 1  # of memory: it may be dropped, but not moved past a write
    WRITE = 2  # or anything else that must happen


@dataclass(eq=False, frozen=True, repr=False)
class Opcode:
    """A kind of operation, with all that a pass may know of it.

    ``signature`` is what the verifier holds it to: the types of its operands and of its results,
    or a pattern such as ``"real int32 -> real"``, whose words ``opcode_types`` defines.
    """

    name: str
    signature: str | Types
    effect: Effect = Effect.NONE
    fold: Callable[..., Any] | None = None  # computes it from constants
    bounds: tuple[int, int] | None = None  # the least and greatest result
    rounds: bool = False  # it is arithmetic whose float result may lose digits
    is_atomic: bool = False
    is_plain_access: bool = False  # it loads its results from its first operand, or stores the rest
    is_probe: bool = False  # it is the checker's, and stays though it only reads
    writes_only_first: bool = False  # of its pointers; otherwise a WRITE may go through any
    written_operands: frozenset[int] | None = None  # if known, the only ones that it writes through
    faults_in: tuple[str, ...] = ()  # the spaces that its first operand must not point into
    external: Any = None  # the ExternalFunction that it calls
    #: Opcodes of one family are written alike, each from its name and its detail.
    family: str = ""
    detail: Any = None


def signature_of(args: Sequence[Atom], dests: Sequence[Slot]) -> Types:
    """Return the signature of an opcode that is made for one use."""
    return tuple([arg.type for arg in args]), tuple([dest.type for dest in dests])


Block = list["Stmt"]


@dataclass(eq=False, slots=True, repr=False)
class Stmt:
    """Reads its args, runs some of its blocks, and assigns its dests."""

    line: int
    dests: list[Slot] = field(default_factory=list)
    args: list[Atom] = field(default_factory=list)
    blocks: tuple[Block, ...] = ()


@dataclass(eq=False, slots=True, kw_only=True, repr=False)
class Op(Stmt):
    """One operation of the machine, or a line of C++."""

    opcode: Opcode
    exact: bool = False  # C's own operator is right: no overflow, no negative or zero divisor
    narrow: bool = False  # its 64-bit operands and result fit in an int32
    within_array: bool = False  # its result is a distance between two elements of one array


@dataclass(eq=False, slots=True, kw_only=True, repr=False)
class Call(Stmt):
    """Calls a function of the same program."""

    callee: Function


class If(Stmt):
    """Runs the first block if its argument is true, else the second."""

    __slots__ = ()


class Loop(Stmt):
    """Repeats its block until a Break."""

    __slots__ = ()


@dataclass(eq=False, slots=True, repr=False)
class For(Stmt):
    """Runs the first block for each value of range(*args), then the second unless left by Break.

    ``form`` is what is known of it: "up" or "down" if the step has that sign and adding it cannot
    overflow, "counted" if the step is positive and the rounds are best counted first, else "any".
    """

    form: str = "any"
    is_rare: bool = False  # it is seldom run, and not worth unrolling
    is_unrolled: bool = False  # its counter indexes registers


@dataclass(eq=False, slots=True, kw_only=True, repr=False)
class Jump(Stmt):
    """Leaves a loop, or goes to its next round."""

    target: Loop | For


class Break(Jump):
    __slots__ = ()


class Continue(Jump):
    __slots__ = ()


class Return(Stmt):
    __slots__ = ()


@dataclass(eq=False, slots=True, kw_only=True, repr=False)
class Raise(Stmt):
    """Ends the thread with an exception."""

    site: RaiseSite


@dataclass(eq=False, repr=False)
class Function:
    """A Python function, for one list of argument types."""

    source: SourceText
    options: Options
    arg_types: tuple[Type, ...]
    params: list[Slot]
    result_type: Type | None = None  # None while unknown, and if it never returns
    results: list[Type] = field(default_factory=list)
    body: Block = field(default_factory=list)
    exit: Block = field(default_factory=list)  # runs on every return and on every raise
    link: tuple[Any, ...] = ()
    warnings: list[tuple[int, str]] = field(default_factory=list)  # each with its line
    is_outlined: bool = False  # the compiler made it, and it raises at the line of each call
    is_long_loop: bool = False  # it is such a loop, and its rounds are not a constant
    recursive: bool = False  # it is called while it is running
    recurses: bool = False  # it is recursive, or calls one that is
    raises: bool = False


def walk(block: Block) -> Iterator[Stmt]:
    """Yield every statement in the block, in the order of the text."""
    stack = [iter(block)]
    while stack:
        for stmt in stack[-1]:
            yield stmt
            if stmt.blocks:
                stack.extend(map(iter, reversed(stmt.blocks)))
                break
        else:
            stack.pop()


def all_blocks(function: Function) -> list[Block]:
    """Return every block of the function, inner ones first."""
    inner = [block for stmt in walk(function.body) for block in stmt.blocks]
    return [*reversed(inner), function.body, function.exit]


def call_order(root: Function) -> list[Function]:
    """Return the functions that ``root`` reaches, each after those it calls (but for recursion)."""
    seen, order = {root}, []

    def visit(function: Function) -> None:
        for stmt in walk(function.body):
            if isinstance(stmt, Call) and stmt.callee not in seen:
                seen.add(stmt.callee)
                visit(stmt.callee)
        order.append(function)

    visit(root)
    return order


def callers(functions: list[Function]) -> dict[Function, dict[Function, None]]:
    """Return, for each of the functions, those that call it."""
    found: dict[Function, dict[Function, None]] = {function: {} for function in functions}
    for function in functions:
        for stmt in walk(function.body):
            if isinstance(stmt, Call):
                found[stmt.callee][function] = None
    return found


def same(a: Atom, b: Atom) -> bool:
    """Say whether two atoms are one slot, or equal constants (0.0 and -0.0 are not)."""
    if isinstance(a, Const) and isinstance(b, Const) and a.type is b.type:
        return a.value == b.value and (bool(a.value) or repr(a.value) == repr(b.value))
    return a is b
