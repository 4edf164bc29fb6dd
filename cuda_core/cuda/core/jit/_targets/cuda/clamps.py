"""Finds and avoids a fault of the assembler, which CUDA 12.8 to 13.3 have.

For ``sm_90``, and up to 13.1 for ``sm_100``, they fuse ``max(min(x, top), 0) == top`` into one
``VIMNMX.RELU`` that also sets a predicate, and sets it wrongly. 13.4 and 13.5 make that instruction
only for ``max(min(x, top), 0) == x``, where it is not known to be right. So the cubin decides, and
not a version: one without the instruction is left alone. What it links may be of any release, too.
"""

from __future__ import annotations

import re

import numpy as np

from cuda.core import ObjectCode
from cuda.core.utils import elf_sections

# An instruction is two 64-bit words. The first has the opcode, and the second the rest.
_OPCODE, _VIMNMX = np.uint64(0x1FF), np.uint64(0x048)
_VIMNMX_FIRST_BYTE = int(_VIMNMX) & 0xFF
_RELU, _NO_PREDICATES = np.uint64(1 << 12), np.uint64(0x3F << 17)
_MAXIMUM = re.compile(rb"max\.s32\s+(\S+), (\S+), 0;")
_MASKED = rb"{ .reg .b32 sign; shr.s32 sign, \2, 31; lop3.b32 \1, \2, sign, 0, 0x30; }"


def is_miscompiled(code: ObjectCode) -> bool:
    """Say whether this is a cubin with the faulty instruction."""
    if code.code_type != "cubin":
        return False
    assert isinstance(code.code, bytes)
    for name, section in elf_sections(code.code).items():
        # Most code has no such opcode, which the first byte of each instruction shows sooner.
        if name.startswith(".text.") and _VIMNMX_FIRST_BYTE in bytes(section)[::16]:
            words = np.frombuffer(section, "<u8", len(section) // 16 * 2)
            rests = words[1::2][words[::2] & _OPCODE == _VIMNMX]
            if np.any((rests & _RELU != 0) & (rests & _NO_PREDICATES != _NO_PREDICATES)):
                return True
    return False


def disguised(code: ObjectCode) -> ObjectCode:
    """Return PTX in which the assembler sees no maximum with zero. Other code stays as it is."""
    if code.code_type != "ptx":
        return code
    assert isinstance(code.code, bytes)
    return ObjectCode.from_ptx(_MAXIMUM.sub(_MASKED, code.code), name=code.name)
