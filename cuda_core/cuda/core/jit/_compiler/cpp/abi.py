"""How values cross between generated code and other CUDA C++.

Numbers and pointers go as they are, and a record as a pointer to it. An array is the struct
``cuda_core::array<T, N>`` of cuda_core_nrt.h. A tuple argument is passed item by item, and a tuple
result is a struct of its items.
"""

from __future__ import annotations

from collections.abc import Iterator

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import opcodes
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Type


def flatten(t: Type) -> Iterator[Type]:
    """Yield the type of each C parameter that an argument of this type takes."""
    if isinstance(t, types.Tuple):
        for item in t.types:
            yield from flatten(item)
    elif isinstance(t, types.Scalar | types.CPointer | types.Record | types.Array):
        yield t
    elif isinstance(t, types.EnumMember):
        yield t.dtype
    elif t is not types.none:
        raise TypingError(f"a value of type {t} cannot be passed to or from CUDA C++")


def c_type(t: Type) -> str:
    if isinstance(t, types.Array):
        return f"cc_array<{opcodes.c_type(t.dtype)}, {t.ndim}>"
    if isinstance(t, types.EnumMember):
        return c_type(t.dtype)
    if isinstance(t, types.Tuple):
        return f"cc_tuple<{', '.join(map(c_type, flatten(t)))}>"
    return opcodes.c_type(t) + "*" * isinstance(t, types.Record)


def declare_tuple(t: Type) -> str:
    """Return the definition that ``c_type(t)`` needs, if any."""
    if not isinstance(t, types.Tuple):
        return ""
    fields = "".join(f" {c_type(item)} item{i};" for i, item in enumerate(flatten(t)))
    return f"template <> struct {c_type(t)} {{{fields} }};\n"


def general(t: Type) -> Type:
    """Return the type with which a value crosses: any array has strides and an owner."""
    if isinstance(t, types.Tuple):
        return types.Tuple(map(general, t.types), t.cls)
    return t.copy(layout="A", owned=True) if isinstance(t, types.Array) else t


def unpack(t: Type, text: str) -> list[str]:
    """Return C++ for each atom of a value of type ``t``, given C++ for the whole."""
    if isinstance(t, types.Tuple):
        return [
            part for i, item in enumerate(flatten(t)) for part in unpack(item, f"{text}.item{i}")
        ]
    if isinstance(t, types.Array):
        fields = ["shape", "strides"] if t.layout == "A" else ["shape"]
        axes = [f"{text}.{field}[{axis}]" for field in fields for axis in range(t.ndim)]
        return [f"{text}.data", *axes, *[f"(cc_owner*){text}.owner"] * t.owned]
    return [] if t is types.none else [text]


def pack(t: Type, parts: Iterator[str]) -> str:
    """Return C++ for a value of a ``general`` type, taking C++ for its atoms from ``parts``."""
    if isinstance(t, types.Tuple):
        return f"{c_type(t)}{{{', '.join(pack(item, parts) for item in flatten(t))}}}"
    if not isinstance(t, types.Array):
        return next(parts)
    data, *axes, owner = [next(parts) for _ in range(2 + 2 * t.ndim)]
    shape, strides = ", ".join(axes[: t.ndim]), ", ".join(axes[t.ndim :])
    return f"{c_type(t)}{{{data}, {owner}, {{{shape}}}, {{{strides}}}}}"
