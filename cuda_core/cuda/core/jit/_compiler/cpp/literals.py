"""Writes types, users' text and numbers in C++, so that text stays text and numbers stay exact."""
# ruff: noqa: SIM905

from __future__ import annotations

import math
import re
import struct
from typing import Any

from cuda.core.jit import types

CPP_KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class compl concept const const_cast consteval constexpr constinit continue decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int lambda long main mutable namespace new noexcept not not_eq nullptr operator
    or or_eq private protected public register reinterpret_cast requires return short signed sizeof
    static static_assert static_cast struct switch template this thread_local throw true try typedef
    typeid typename union unsigned using virtual void volatile wchar_t while xor xor_eq""".split()
)


def c_type(t: types.Type) -> str:
    """Return the C++ name of a machine type."""
    if isinstance(t, types.Scalar):
        return t._format.c_name
    if isinstance(t, types.CPointer):
        return c_type(t.dtype) + "*"
    if isinstance(t, types.Record):
        return f"cc_record<{t.itemsize}>"
    return "void" if t is types.none else getattr(t, "_c_name", "cc_owner*")


def string_literal(text: str) -> str:
    """Return a C++ string literal, in ASCII, that holds the text in UTF-8."""
    pieces = [
        "\\n"
        if byte == 10
        else chr(byte)
        if 32 <= byte < 127 and byte not in b'"\\?'
        else f"\\{byte:03o}"
        for byte in text.encode(errors="backslashreplace")
    ]
    return f'"{"".join(pieces)}"'


def identifier(name: str) -> str:
    """Return ASCII letters, digits and underscores. The caller makes it unique."""
    plain = name.replace(".", "_").strip("<>")[:200]
    return re.sub(r"[^A-Za-z0-9_]", lambda found: f"u{ord(found[0]):x}", plain)


def number_literal(t: types.Scalar, value: Any) -> str:
    if t.kind in "SU":
        codes = value if t.kind == "S" else map(ord, value)
        return f"{c_type(t)}{{{{{', '.join(map(str, codes))}}}}}"
    if t.kind in "mM":
        return number_literal(types.int64, value)
    if isinstance(t, types.Complex):
        parts = (number_literal(t.underlying_float, part) for part in (value.real, value.imag))
        return f"{c_type(t)}{{{', '.join(parts)}}}"
    if t is types.boolean:
        return "true" if value else "false"
    if t._computes_in is not t:
        return f"{c_type(t)}{{{t._format.bits(value):#x}}}"
    if isinstance(value, float):
        if math.isfinite(value):
            return repr(value) if t is types.float64 else f"{t.dtype.type(value)!s}f"
        bits = struct.unpack("<Q", struct.pack("<d", value))[0]
        return f"({c_type(t)})cc_bitcast<f64>({bits:#x}ULL)"
    if isinstance(t, types.Integer) and t.itemsize >= 4:
        suffix = "U" * (t.kind == "u") + "LL" * (t.itemsize == 8)
        # A literal has no sign of its own, and the lowest number has no positive counterpart.
        return f"({value + 1}{suffix} - 1)" if value == t.minval != 0 else f"{value}{suffix}"
    return f"({c_type(t)}){value}"
