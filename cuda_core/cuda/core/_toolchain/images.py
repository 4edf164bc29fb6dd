"""Checks on compiled images.

The driver takes an image as a bare pointer, and trusts the sizes in its headers. So an image that
was cut short has to be refused here.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from cuda.core._toolchain.text import BITCODE_MARKS
from cuda.core._utils.cuda_utils import UnsupportedError
from cuda.core._utils.libraries import Version
from cuda.core.typing import ObjectCodeFormatType as Format

_ELF = b"\x7fELF\x02\x01"
_FATBIN = b"\x50\xed\x55\xba"
_ARCHIVE = b"!<arch>\n"
_MEMBER_HEADER = struct.Struct("48x10s2x")

# Section types that take no room in the file: NOBITS, and CUDA's global, local and shared.
_EMPTY_SECTIONS = frozenset({0, 8, 0x70000007, 0x70000009, 0x7000000A, 0x70000015})
# In a kernel's .nv.info section: a record's form, and the attributes that concern parameters.
_SIZED_RECORD, _PARAMETER_BYTES, _ABOUT_PARAMETERS = 4, 0x19, frozenset({0x0A, 0x17, 0x45})
_PTX_NOISE = re.compile(rb'//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
_PTX_VERSION = re.compile(rb"\.version\s+(\d+)\.(\d+)")
_RELEASE = re.compile(rb"Cuda compilation tools, release (\d+)\.(\d+)")
_OLDEST_LINKABLE_PTX = (3, 1)  # No linker reads older PTX, but the driver still loads it.
_PTX_MAJOR_TO_CUDA = 4  # PTX 9.x comes with CUDA 13.x.


class Image(NamedTuple):
    """Compiled code, with a name for messages."""

    code: bytes
    format: Format
    name: str


def _elf_size(code: bytes) -> int:
    if not code.startswith(_ELF):
        raise ValueError("it is not a 64-bit ELF file")
    segments, sections = struct.unpack_from("<QQ", code, 32)
    segment_size, segment_count, section_size, section_count = struct.unpack_from("<4H", code, 54)
    if sections and not section_count:  # Too many for the header: the first section has the count.
        (section_count,) = struct.unpack_from("<Q", code, sections + 32)
    if section_size < 64:
        raise ValueError("its section table is damaged")
    end = max(segments + segment_size * segment_count, sections + section_size * section_count)
    for index in range(section_count if end <= len(code) else 0):
        kind, offset, size = struct.unpack_from("<4xI16xQQ", code, sections + index * section_size)
        if kind not in _EMPTY_SECTIONS:
            end = max(end, offset + size)
    return end


def _fatbin_size(code: bytes) -> int:
    if not code.startswith(_FATBIN):
        raise ValueError("it does not start as a fatbin does")
    position, body = struct.unpack_from("<HQ", code, 6)
    end = position + body
    while position < end <= len(code):
        header, payload = struct.unpack_from("<IQ", code, position + 4)
        if header < 16:
            raise ValueError("it has a damaged entry")
        position += header + payload
    return max(end, position)


def _ptx_size(code: bytes) -> int:
    text = _PTX_NOISE.sub(b"", code).rstrip()
    if not _PTX_VERSION.search(text):
        raise ValueError("it has no .version line")
    last_line = text.rpartition(b"\n")[2].split()[0]
    finished = text.endswith((b"}", b";")) or last_line in (b".address_size", b".target", b".file")
    if not finished or text.count(b"{") != text.count(b"}"):
        raise ValueError("it is cut short, in the middle of a definition")
    return len(code)


def _ltoir_size(code: bytes) -> int:
    if code.startswith(_FATBIN):
        return _fatbin_size(code)
    if not code.startswith(BITCODE_MARKS):
        raise ValueError("it does not start as LTO-IR does")
    return len(code)  # Only nvJitLink reads it, and is told the size.


def _archive_size(code: bytes) -> int:
    if not code.startswith(_ARCHIVE):
        raise ValueError("it does not start as a static library does")
    end = len(_ARCHIVE)
    while (start := end + end % 2) < len(code):  # Members start at even offsets.
        (size,) = _MEMBER_HEADER.unpack_from(code, start)
        if not size.strip().isdigit():
            raise ValueError("it has a damaged member")
        end = start + _MEMBER_HEADER.size + int(size)
    return end


_SIZES: dict[Format, Callable[[bytes], int]] = {
    Format.CUBIN: _elf_size,
    Format.OBJECT: _elf_size,
    Format.FATBIN: _fatbin_size,
    Format.PTX: _ptx_size,
    Format.LTOIR: _ltoir_size,
    Format.LIBRARY: _archive_size,
}


def check(image: Image) -> Image:
    """Return `image` if it is whole and of the format that it claims."""
    problem = None
    try:
        if (size := _SIZES[image.format](image.code)) > len(image.code):
            problem = f"it is cut short, with {len(image.code)} of at least {size} bytes"
    except (struct.error, OverflowError):
        problem = f"it is cut short, with {len(image.code)} bytes"
    except ValueError as error:
        problem = str(error)
    if problem:
        raise UnsupportedError(f"{image.name or 'the code'} is not valid {image.format}: {problem}")
    return image


def made_by(image: Image) -> Version | None:
    """Return the CUDA release that an image needs, if the image tells."""
    if image.format == Format.PTX and (found := _PTX_VERSION.search(image.code)):
        return Version(int(found[1]) + _PTX_MAJOR_TO_CUDA, int(found[2]))
    releases = [Version(int(major), int(minor)) for major, minor in _RELEASE.findall(image.code)]
    return max(releases, default=None)


def needs_link(image: Image) -> bool:
    """Say whether an image must be linked before the driver can load it."""
    if image.format == Format.PTX and (found := _PTX_VERSION.search(image.code)):
        return (int(found[1]), int(found[2])) >= _OLDEST_LINKABLE_PTX
    return image.format not in (Format.CUBIN, Format.FATBIN)


def _section(cubin: bytes, name: bytes) -> bytes | None:
    (table,) = struct.unpack_from("<Q", cubin, 40)
    size, count, names_index = struct.unpack_from("<3H", cubin, 58)
    headers = [struct.unpack_from("<I20xQQ", cubin, table + n * size) for n in range(count)]
    for name_offset, offset, length in headers:
        if cubin.startswith(name + b"\0", headers[names_index][1] + name_offset):
            return cubin[offset : offset + length]
    return None


def parameter_bytes(image: bytes, kernel: bytes) -> int | None:
    """Return the size of a kernel's parameter block, or None if the image does not show it.

    The driver tells where parameters end only by failing, which compute-sanitizer reports.
    """
    try:
        records = _section(image, b".nv.info." + kernel) if image.startswith(_ELF) else None
        position, seen = 0, set()
        while records and position < len(records):
            form, attribute, value = struct.unpack_from("<BBH", records, position)
            if attribute == _PARAMETER_BYTES:
                return value
            seen.add(attribute)
            position += 4 + (value if form == _SIZED_RECORD else 0)
    except (struct.error, IndexError, OverflowError):
        return None
    return 0 if records and not seen & _ABOUT_PARAMETERS else None


def ptx_defines_kernel(code: bytes, name: bytes) -> bool:
    """Say whether PTX has a kernel of that name."""
    return bool(re.search(rb"\.entry\s+" + re.escape(name) + rb"(?![\w$])", code))
