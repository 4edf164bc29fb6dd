"""Memory that other processes can open, as a file with no name. See `Sharing`."""

from __future__ import annotations

import ctypes
import mmap
import os
import struct
import weakref
from typing import Any

from cuda.core.jit._runtime.storage import Memory

_HOST = (1, 0)  # As DLPack names it.
_NAME = "cuda-core-array"
_CLOSE_ON_EXEC = 1
#: The process, its descriptor, and the inode, since descriptors are used again.
_HANDLE = struct.Struct("<3Q40x")


class _Pages:
    def __init__(self, descriptor: int) -> None:
        weakref.finalize(self, os.close, descriptor)
        self.descriptor, self.mapping = descriptor, mmap.mmap(descriptor, 0)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.mapping))


def allocate(size: int) -> tuple[Memory, int]:
    # Pythons that were built against an old C library have no os.memfd_create.
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(_NAME.encode(), _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    os.ftruncate(descriptor, size)
    pages = _Pages(descriptor)
    return Memory(pages, _HOST), pages.address


def export(memory: Memory, address: int) -> tuple[bytes, int]:
    pages = getattr(memory.owner, "owner", memory.owner)  # A MemoryPointer may stand between.
    if not isinstance(pages, _Pages):
        raise ValueError(
            "this array cannot be moved to shared memory, since another library or the program has "
            "its address. Share array.copy(), or ask for the handle before the address is taken"
        )
    inode = os.fstat(pages.descriptor).st_ino
    return _HANDLE.pack(os.getpid(), pages.descriptor, inode), address - pages.address


def open(raw: bytes) -> tuple[Any, int, int]:
    process, descriptor, inode = _HANDLE.unpack(raw)
    path = f"/proc/{process}/fd/{descriptor}"
    if not os.path.exists(path) or _NAME not in os.readlink(path) or os.stat(path).st_ino != inode:
        raise ValueError("this IPC handle is not from the CPU target, or its array has been freed")
    pages = _Pages(os.open(path, os.O_RDWR))
    return pages, pages.address, len(pages.mapping)


def can_reach(device: int, peer: int) -> bool:
    return True
