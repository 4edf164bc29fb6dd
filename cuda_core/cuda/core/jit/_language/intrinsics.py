"""Functions for kernels that are written as a line of CUDA C++."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit.types import Signature, Type


class Intrinsic:
    """The result of :func:`intrinsic`."""

    #: The positions of the arguments whose memory it reads and writes, if it has said.
    reads: tuple[int, ...] | None = None
    writes: tuple[int, ...] | None = None

    def __init__(self, name: str, spellings: Mapping[Any, str], pure: bool, source: str) -> None:
        self.__name__, self.spellings, self.pure, self.source = name, dict(spellings), pure, source

    @functools.cached_property
    def overloads(self) -> dict[Signature, str]:
        found = {as_signature(spec): spelling for spec, spelling in self.spellings.items()}
        if any(signature.return_type is None for signature in found):
            raise TypeError(f"each signature of {self.__name__} needs a result type")
        most = max((len(signature.args) for signature in found), default=0)
        if (last := max([-1, *(self.reads or ()), *(self.writes or ())])) >= most:
            raise TypeError(f"reads or writes names argument {last}, and it takes {most}")
        return found

    def __repr__(self) -> str:
        return f"<intrinsic {self.__name__}>"

    def __call__(self, *args: object) -> Any:
        raise TypeError(f"{self.__name__} can only be used inside a function compiled by cuda.jit")


def _positions(given: Any, what: str) -> tuple[int, ...]:
    found = given if isinstance(given, tuple | list) else (given,)
    if not all(type(position) is int and position >= 0 for position in found):
        raise TypeError(f"{what} takes the positions of arguments, such as (0, 2), got {given!r}")
    return tuple(found)


def intrinsic(
    name: str,
    spellings: Mapping[Any, str],
    *,
    pure: bool = False,
    reads: int | Sequence[int] | None = None,
    writes: int | Sequence[int] | None = None,
    source: str = "",
    doc: str = "",
) -> Intrinsic:
    """Define a function that kernels can call, from a C++ spelling for each signature.

    In a spelling, ``{arg0}``, ``{arg1}``... stand for the arguments; write other braces twice. It
    is an expression; or, if the result is a tuple, a statement that assigns ``{out0}``,
    ``{out1}``... A call takes the signature that needs the mildest conversions.

    An argument's parts have Python's names: ``{arg0.data}``, ``{arg0.shape[0]}``,
    ``{arg0.strides[0]}``, ``{arg0.size}``, ``{arg1[2]}``, ``{arg2.real}``. ``{0}``, ``{1}``...
    number the machine values of all the arguments: for an array its address, its extents and,
    unless it is contiguous, its strides. A spelling that reads no part of some argument gives a
    warning when a call to it is compiled.

    ``pure`` promises that it neither reads nor writes memory and that no other thread takes part,
    so that a call may be moved or dropped. ``source`` is C++ to put before the kernel, once. It can
    include the toolkit's headers, such as CUB's, except on the CPU target.

    ``reads`` and ``writes`` are the positions of the arguments whose memory it reads and writes.
    With neither, it may write through any. If it has a result and only ``reads`` is given, it does
    nothing else, so that a call whose result is not used is dropped.
    """
    if not all(isinstance(text, str) for text in (name, source, doc)):
        raise TypeError("an intrinsic's name, source and doc are strings")
    if (
        not isinstance(spellings, Mapping)
        or not spellings
        or not all(isinstance(spelling, str) for spelling in spellings.values())
    ):
        raise TypeError(
            f"expected C++ by signature, like {{'f4(f4)': 'rsqrtf({{0}})'}}, got {spellings!r}"
        )
    made = Intrinsic(name, spellings, bool(pure), source)
    made.__doc__ = doc
    if pure and (reads is not None or writes is not None):
        raise ValueError("a pure intrinsic neither reads nor writes memory: leave out pure=True")
    made.reads = None if reads is None else _positions(reads, "reads")
    made.writes = None if writes is None else _positions(writes, "writes")
    return made


@dataclass(eq=False)
class IntrinsicUse:
    """A call of an intrinsic, for one of its signatures.

    ``named`` gives, for each placeholder that names an argument or a part of one, its type and the
    number of its first operand.
    """

    intrinsic: Intrinsic
    signature: Signature
    named: dict[str, tuple[Type, int]] = field(default_factory=dict)

    def fields(self) -> Iterator[tuple[str, str | None]]:
        """Yield each run of text in the spelling, with the placeholder after it if there is one."""
        from string import Formatter

        unnumbered = itertools.count()
        for text, name, form, conversion in Formatter().parse(
            self.intrinsic.overloads[self.signature]
        ):
            suffix = (f"!{conversion}" if conversion else "") + (f":{form}" if form else "")
            yield text, None if name is None else (name or str(next(unnumbered))) + suffix
