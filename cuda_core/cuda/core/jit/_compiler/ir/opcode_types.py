"""The patterns in which an opcode declares its types, such as ``"*number int64 -> number"``.

A word stands for one type of its class, the same wherever it appears; ``word2`` is another of that
class, free to differ from ``word``. A number's own name, such as ``int32``, stands for itself.
``*number`` is a pointer to that ``number``, and ``|`` separates alternatives.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit.types import CPointer, Scalar, Type


def _scalars(kinds: str, least_bits: int = 0) -> Callable[[Type], bool]:
    # A format such as float16 is only stored and converted: nothing computes in it.
    return lambda t: (
        isinstance(t, Scalar)
        and t.kind in kinds
        and t.bitwidth >= least_bits
        and t._computes_in is t
    )


_CLASSES: dict[str, Callable[[Type], bool]] = {
    "any": lambda t: True,
    "owner": lambda t: t is OWNER,
    "pointer": lambda t: isinstance(t, CPointer),
    "number": lambda t: isinstance(t, Scalar),
    "same_size": lambda t: isinstance(t, Scalar),
    "string": _scalars("SU"),
    "bits": _scalars("biu"),
    "integer": _scalars("iu"),
    "wide": _scalars("iu", 32),
    "real": _scalars("f"),
    "part": _scalars("f"),
    "complex": _scalars("c"),
    "inexact": _scalars("fc"),
    "ordered": _scalars("biuf"),
    "arithmetic": _scalars("iufc", 32),
}
#: Words that depend on another word of the pattern.
_RELATIONS: dict[str, Callable[[dict], bool]] = {
    "part": lambda bound: bound["complex"].underlying_float is bound["part"],
    "same_size": lambda bound: bound["number"].itemsize == bound["same_size"].itemsize,
}


def is_machine_type(t: object) -> bool:
    """Say whether a slot can have this type."""
    return isinstance(t, Type) and t._is_machine


@functools.lru_cache(maxsize=4096)
def allows(signature: str | ir.Types, found: ir.Types) -> bool:
    """Say whether an operation with this signature can have these operands and results."""
    if not all(is_machine_type(t) for side in found for t in side):
        return False
    if not isinstance(signature, str):
        return signature == found
    return any(_matches(pattern, found) for pattern in signature.split("|"))


def _matches(pattern: str, found: ir.Types) -> bool:
    sides = [side.split() for side in pattern.split("->")]
    if list(map(len, sides)) != list(map(len, found)):
        return False
    bound: dict[str, Type] = {}
    for word, t in zip((*sides[0], *sides[1]), (*found[0], *found[1]), strict=True):
        if word.startswith("*"):
            if not isinstance(t, CPointer):
                return False
            word, t = word[1:], t.dtype
        is_member = _CLASSES.get(word.removesuffix("2"))
        fits = is_member(t) if is_member else t is getattr(types, word)
        if not fits or bound.setdefault(word, t) is not t:
            return False
    return all(holds(bound) for word, holds in _RELATIONS.items() if word in bound)
