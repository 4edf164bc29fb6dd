"""Source text as editors save it."""

from __future__ import annotations

import codecs

BITCODE_MARKS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b", b"\xed\x43\x4e\x7f")
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def clean(text: str | bytes | bytearray | memoryview, name: str) -> bytes:
    """Return `text` as the compilers want it: no byte order mark, plain newlines, no NUL."""
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            data = data.decode(encoding).encode()
            break
    data = data.removeprefix(codecs.BOM_UTF8).rstrip(b"\0")
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (position := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, position) + 1
        raise ValueError(f"{name} has a NUL character on line {line}: the rest would be lost")
    return data


def clean_ir(ir: str | bytes | bytearray | memoryview, name: str) -> bytes:
    """Clean NVVM IR if it is text. Bitcode stays as it is."""
    is_bitcode = not isinstance(ir, str) and bytes(ir[:4]) in BITCODE_MARKS
    return bytes(ir) if is_bitcode else clean(ir, name)  # type: ignore[arg-type]
