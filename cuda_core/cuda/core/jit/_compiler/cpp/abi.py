"""How values cross between generated code and other CUDA C++.

Numbers and pointers go as they are, and a record as a pointer to it. An array is the struct
``cuda_core::array<T, N>`` of cuda_core_nrt.h. A tuple argument is passed item by item, and a tuple
result is a struct of its items.
"""

from __future__ import annotations

from collections.abc import Iterator

from cuda.core.jit import types
from cuda.core.jit._compiler.cpp import literals
from cuda.core.jit._typing.compounds import foreign_items
from cuda.core.jit._typing.protocol import Aggregate
from cuda.core.jit.types import Type


def c_type(t: Type) -> str:
    if isinstance(t, types.Array):
        return f"cc_array<{literals.c_type(t.dtype)}, {t.ndim}>"
    if isinstance(t, types.EnumMember):
        return c_type(t.dtype)
    if isinstance(t, Aggregate):
        return f"cc_tuple<{', '.join(map(c_type, foreign_items(t)))}>"
    return literals.c_type(t) + "*" * isinstance(t, types.Record)


def declare_tuple(t: Type) -> str:
    """Return the definition that ``c_type(t)`` needs, if any."""
    if not isinstance(t, Aggregate):
        return ""
    fields = "".join(f" {c_type(item)} item{i};" for i, item in enumerate(foreign_items(t)))
    return f"template <> struct {c_type(t)} {{{fields} }};\n"


def unpack(t: Type, text: str) -> list[str]:
    """Return C++ for each atom of a value of type ``t``, given C++ for the whole."""
    if isinstance(t, Aggregate):
        return [
            part
            for i, item in enumerate(foreign_items(t))
            for part in unpack(item, f"{text}.item{i}")
        ]
    if isinstance(t, types.Array):
        fields = ["shape", "strides"] if t.layout == "A" else ["shape"]
        axes = [f"{text}.{field}[{axis}]" for field in fields for axis in range(t.ndim)]
        return [f"{text}.data", *axes, *[f"(cc_owner*){text}.owner"] * t.owned]
    return [] if t is types.none else [text]


def pack(t: Type, parts: Iterator[str]) -> str:
    """Return C++ for a value of a foreign type, taking C++ for its atoms from ``parts``."""
    if isinstance(t, Aggregate):
        return f"{c_type(t)}{{{', '.join(pack(item, parts) for item in foreign_items(t))}}}"
    if not isinstance(t, types.Array):
        return next(parts)
    data, *axes, owner = [next(parts) for _ in range(2 + 2 * t.ndim)]
    shape, strides = ", ".join(axes[: t.ndim]), ", ".join(axes[t.ndim :])
    return f"{c_type(t)}{{{data}, {owner}, {{{shape}}}, {{{strides}}}}}"
