"""The checker's C++, and the marks that it looks for in new arrays."""

from __future__ import annotations

import ctypes
import functools

import numpy as np

from cuda.core.jit._targets.cpu import compiler
from cuda.core.jit._targets.options import disk_cache

_POISON = np.uint64(0x9E3779B97F4A7C15)  # as in checker.cpp


@functools.cache
def load() -> ctypes.CDLL:
    """Return the library, which needs the runtime to be loaded."""
    flags = ["-O2", "-fno-semantic-interposition"]
    library = compiler.load(
        ['#include "checker/checker.cpp"'], flags, disk_cache(), ctypes.RTLD_GLOBAL
    )
    library.cc_check_report.restype = ctypes.POINTER(ctypes.c_long)
    return library


def last_report() -> list[int]:
    """Return the numbers that the last fault has left."""
    count = ctypes.c_size_t()
    words = load().cc_check_report(ctypes.byref(count))
    return words[: count.value]


def poison(block: np.ndarray) -> None:
    """Fill new bytes so that each word, until it is written, says so wherever it is read."""
    words = block[: block.size // 8 * 8].view(np.uint64)
    start = np.uint64(block.ctypes.data)
    np.multiply(np.arange(words.size, dtype=np.uint64) * np.uint64(8) + start, _POISON, out=words)
