"""What goes into the compiler and what comes out: plain data, for the dispatcher to act on."""

from __future__ import annotations

import enum
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from cuda.core.jit._language.declared import ExternalFunction
from cuda.core.jit._typing.tensor_maps import Tiling
from cuda.core.jit.types import Signature, Type

#: In a small launch, no integer argument, extent, or distance in bytes between two elements of an
#: array is beyond SMALL, and gridDim.x is at most SMALL_GRID. The caller checks that.
SMALL = 2**30
SMALL_GRID = 2**20


@dataclass(frozen=True)
class Options:
    """The options that change the generated C++.

    None means "as in the caller", and in the outermost function it means the default: no fast
    math, no bounds checks, no debug checks, NRT on, strong literals.
    """

    fastmath: bool | None = None
    boundscheck: bool | None = None
    debug: bool | None = None  # division by zero raises ZeroDivisionError
    nrt: bool | None = None
    literals: Literal["strong", "weak"] | None = None
    inline: bool | None = None  # True forces inlining, False forbids it; never inherited
    launch_bounds: tuple[int, ...] = ()  # threads[, blocks an SM[, blocks a cluster]]
    cluster: tuple[int, ...] = ()  # its blocks along x, y and z; read only from the kernel


class LaunchFacts(NamedTuple):
    """What a kernel may take as constants. One that does is compiled again for other values."""

    #: Returns the compute capability, or None for no GPU. Asking may start the driver.
    architecture: Callable[[], tuple[int, int] | None] = lambda: None
    block: tuple[int, ...] | None = None  # its three extents, if there is a launch


class Definition(NamedTuple):
    """A Python function with what its decorator said.

    Kernels can call any object whose class gives one of these as ``_jit_definition``.
    If there are ``signatures``, a call converts its arguments to the one that fits best.
    """

    py_func: Callable[..., Any]
    options: Options = Options()
    signatures: tuple[Signature, ...] = ()
    link: tuple[Any, ...] = ()  # passed on to Compiled.link, and not looked at
    variables: tuple[tuple[str, Type], ...] = ()  # what is assigned to these is converted
    facts: LaunchFacts = LaunchFacts()  # read only from the outermost function


class Parameter(NamedTuple):
    """One parameter of the generated kernel. Whatever the kernel never reads has none.

    ===========  =====================================================================
    field        what to pass
    ===========  =====================================================================
    "value"      a scalar as ``type`` (float16 as its bits), or a CPointer's address
    "data"       the device address of an array's first element, or of a record
    "shape"      the extent of ``axis``, as int64
    "stride"     the stride of ``axis`` in bytes, as int64 (layout "A" only)
    "present"    for an Optional, a boolean: not None. If it is None, pass zeros for the rest
    "tensor_map" the 128 bytes of an argument that is a tensor map
    "made_map"   the 128 bytes of the map that ``Compiled.maps[axis]`` describes
    "has_map"    a boolean: the array allows that map. If not, its bytes mean nothing
    "error"      the device address of a zeroed ERROR_RECORD
    "error_tag"  any uint64: a raise copies it to the record, to tell which kernel raised
    "stack"      the bytes by which recursion may grow the stack, as uint64
    "heap"       the NRT heap's handle (see ``_nrt``)
    ===========  =====================================================================
    """

    field: str
    argument: int  # position among the Python arguments; -1 for the last six fields
    path: tuple[int, ...]  # indices into nested tuples, from the argument down
    axis: int
    type: Type  # a Scalar or a CPointer
    offset: int  # in the parameter block, which is laid out as a C struct
    size: int


#: claimed, site, tag, blockIdx x y z, threadIdx x y z, and four 8-byte values. The first thread to
#: raise sets ``claimed``, fills the rest, and writes ``site`` (an index into Compiled.raises, plus
#: one) last. Later raises leave the record alone until the host zeroes it. It is meant to live in
#: mapped host memory, so that looking costs no copy. A thread that raises frees its arrays and
#: returns; barriers do not wait for it.
ERROR_RECORD = struct.Struct("<IIQ3I3I4Q")


@dataclass(frozen=True)
class RunTimeValue:
    """Stands for a number that the raising thread stores. ``kind`` is one of b, i, u, f."""

    kind: str

    def decode(self, bits: int) -> bool | int | float:
        code = {"b": "?7x", "i": "q", "u": "Q", "f": "d"}[self.kind]
        return struct.unpack("<" + code, struct.pack("<Q", bits))[0]


class RaiseSite(NamedTuple):
    """A place that can raise. An argument that is a list is a message in pieces."""

    exception: type[BaseException]
    args: tuple[Any, ...]
    file: str
    line: int
    function: str
    text: str

    def arguments(self, values: tuple[int, ...]) -> tuple[Any, ...]:
        """Return the exception's arguments, given the four values of the error record."""
        stored = iter(values)

        def fill(arg: Any) -> Any:
            if isinstance(arg, list):
                return "".join(str(fill(piece)) for piece in arg)
            return arg.decode(next(stored)) if isinstance(arg, RunTimeValue) else arg

        return tuple(fill(arg) for arg in self.args)


@dataclass(frozen=True)
class Widening:
    """A line on which float32 becomes float64 without a cast that asks for it."""

    file: str
    line: int
    text: str


#: A file, a line's number, the function's name, and the line's text.
Frame = tuple[str, int, str, str]


@dataclass(frozen=True, eq=False, repr=False)
class SourceText:
    """Where a function is written. Line ``n`` of its statements is ``n + offset`` of ``file``."""

    name: str
    file: str
    lines: Sequence[str]
    offset: int
    first_line: int

    def frame(self, line: int | None = None) -> Frame:
        """Return the file, line number, function name and text of a line, by default the first."""
        line = self.first_line if line is None else line
        text = self.lines[line - 1].strip() if 0 < line <= len(self.lines) else ""
        return self.file, line + self.offset, self.name, text


class ArrayKind(enum.IntEnum):
    """Where an array of a checked kernel comes from. checker.cpp has the same numbers."""

    READ_ARGUMENT, WRITTEN_ARGUMENT, SHARED, LOCAL, ALLOCATED = range(5)


@dataclass(eq=False, repr=False)
class ArrayLabel:
    """What a report of the checker says of an array."""

    number: int
    kind: ArrayKind
    name: str | None
    itemsize: int
    frame: Frame


class Probes(NamedTuple):
    """What the numbers in a checked kernel's probes stand for."""

    kernel: Frame
    lines: tuple[Frame, ...]  # from 1
    labels: tuple[ArrayLabel, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Compiled:
    """One specialisation of a function, as C++ for both targets.

    The source includes no header. It needs C++17, and NVRTC's minimal mode will do. It determines
    the machine code, so it serves in a cache key; the other fields are not part of it.
    """

    source: str
    entry: str  # the extern "C" name of the kernel or device function
    signature: Signature  # with the result type
    parameters: tuple[Parameter, ...]  # empty for a device function
    parameter_bytes: int
    written: frozenset[tuple[int, ...]]  # (argument, *path) of each array or record it may write
    raises: tuple[RaiseSite, ...]
    cooperative: bool  # it synchronises the grid, so needs a cooperative launch
    needs_nrt: bool  # link the runtime; a kernel then has a "heap" parameter
    externals: tuple[ExternalFunction, ...]  # those that it calls
    link: tuple[Any, ...]  # from those, and from the Definition of every function that it calls
    captured: tuple[Any, ...]  # global device arrays whose addresses are in the source
    written_addresses: frozenset[int]  # of those that it may write
    static_shared_bytes: int
    widenings: tuple[Widening, ...]
    dump: Callable[[], str]  # returns the typed IR as text
    #: The fields of LaunchFacts that it took as constants, with their values.
    assumes: Mapping[str, Any] = field(default_factory=dict)
    #: The dynamic shared memory that a launch must give it, before any that the user asks for.
    reserved_shared_bytes: int = 0
    cluster: tuple[int, ...] = ()  # its blocks along x, y and z, if it has more than one
    #: The tensor maps that the launcher must make, each with the path of its array.
    maps: tuple[tuple[tuple[int, ...], Tiling], ...] = ()
    needs_maps: bool = False  # a launch in which one cannot be made does not count as small
    #: Returns the paths of the arrays that each thread has done with before it writes anything.
    read_first: Callable[[], frozenset] = frozenset
    #: The paths of the arrays for which it would notice a contiguous copy in their place.
    sees_layout: frozenset[tuple[int, ...]] = frozenset()
    #: If it is only for small launches, compiles it for all, with the globals that it saw.
    for_any_launch: Callable[[], Compiled] | None = None
    #: Compiles a kernel likewise, with the checker's probes, which only the CPU target can run.
    with_probes: Callable[[], Compiled] | None = None
    probes: Probes | None = None
    #: Compiles it likewise for a debugger on the CPU target, with a copy of each variable.
    for_debugger: Callable[[], Compiled] | None = None
    functions: Sequence[Any] = ()  # those of the IR, each after those that it calls
