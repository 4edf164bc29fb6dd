"""Builds the C++ of a kernel for the host, and runs it on fibers."""

from __future__ import annotations

import _ctypes
import ctypes
import math
import operator
import os
import sys
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cuda.core.jit._compiler import Compiled
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.storage import CPU_TARGET
from cuda.core.jit._targets import nrt
from cuda.core.jit._targets.cpu.checker import library as checker
from cuda.core.jit._targets.cpu.checker.faults import error_for
from cuda.core.jit._targets.cpu.compiler import load, symbols_folder
from cuda.core.jit._targets.options import JitOptions, disk_cache, search_paths
from cuda.core.utils import ProgramCacheResource

MAX_COOPERATIVE_THREADS = 16384  # each needs a stack

_FAILURES = {
    1: "deadlock: threads wait at a barrier or a warp operation that others never reach",
    2: "the CPU target has run out of memory for the threads of this launch",
    3: "the launch was under way when this process was forked",
    7: "the checker follows at most 2**32 threads and 2**32 synchronisations: launch fewer",
}
_RUNNING, _BUSY, _FAULT = 4, 5, 6
_HEAP = """
#include "target.h"
#define cc_nrt_allocate cc_cpu_allocate
#define cc_nrt_free cc_cpu_free
{}
#include "heap.h"
"""

_PLAIN = JitOptions()

_lock = threading.RLock()  # the runtime's state is global
_runtime: ctypes.CDLL | None = None


def _forget_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_forget_lock)


def _load_runtime() -> ctypes.CDLL:
    global _runtime
    with _lock:
        if _runtime is None:
            sources = ['#include "runtime.cpp"', _HEAP.format(nrt.runtime_source())]
            flags = ["-O1", "-pthread", "-Wl,--no-as-needed", "-lm"]
            _runtime = load(sources, flags, disk_cache(), ctypes.RTLD_GLOBAL)
        return _runtime


class CpuKernel:
    """A kernel that is built for the host."""

    def __init__(self, compiled: Compiled, library: ctypes.CDLL, stays_loaded: bool) -> None:
        self._compiled, self._entry = compiled, library["cc_cpu_entry"]
        if not stays_loaded:  # A profiler loses the lines of what was unloaded.
            weakref.finalize(self, _ctypes.dlclose, library._handle).atexit = False

    def launch(
        self, grid: Sequence[int], block: Sequence[int], dynamic_shared_bytes: int, parameters: Any
    ) -> None:
        """Run the kernel to its end. ``parameters`` is the block of bytes that a GPU would get."""
        compiled, parameters = self._compiled, bytes(parameters)
        if len(parameters) < compiled.parameter_bytes:
            raise ValueError(
                f"expected {compiled.parameter_bytes} bytes of parameters, got {len(parameters)}"
            )
        cluster = compiled.cluster or (1, 1, 1)
        if compiled.cluster:
            grid = tuple(map(operator.mul, grid, cluster))
        sizes = (*grid, *block)
        if len(sizes) != 6 or not all(0 < n < 2**31 for n in sizes) or math.prod(block) > 1024:
            raise ValueError(f"cannot launch a grid of {grid} blocks of {block} threads")
        if not 0 <= dynamic_shared_bytes < 2**24:
            raise ValueError(f"cannot give a block {dynamic_shared_bytes} bytes of shared memory")
        if compiled.cooperative and math.prod(sizes) > MAX_COOPERATIVE_THREADS:
            raise ValueError(
                f"a cooperative launch on the CPU target has at most {MAX_COOPERATIVE_THREADS} "
                f"threads, got {math.prod(sizes)}"
            )
        if "printf" in compiled.source and sys.stdout:
            sys.stdout.flush()
        shape = (
            *sizes,
            *cluster,
            compiled.static_shared_bytes,
            dynamic_shared_bytes,
            compiled.cooperative,
        )
        watcher = checker.load().cc_check_watch if compiled.probes else None
        with _lock:
            status = _run(self._entry, parameters, (ctypes.c_uint * len(shape))(*shape), watcher)
            if status == _FAULT and compiled.probes:
                raise error_for(checker.last_report(), compiled.probes, grid, block, cluster)
        if status:
            raise RuntimeError(_FAILURES[status])


def _run(entry: Any, parameters: bytes, shape: Any, watcher: Any) -> int:
    """Wait for a launch in short spells, between which Python runs its signal handlers."""
    runtime = _load_runtime()
    stop = runtime.cc_cpu_stop  # Found now, so that a second Ctrl-C cannot come before the call.
    try:
        status = _BUSY
        while status == _BUSY:
            status = runtime.cc_cpu_launch(entry, parameters, shape, watcher)
        while status == _RUNNING:
            status = runtime.cc_cpu_wait()
    except BaseException as interruption:
        stop()
        _move_exception_to(interruption)
        raise
    return status


def _move_exception_to(interruption: BaseException) -> None:
    """What a thread has raised may be why the others hung, and must not fail the next launch."""
    if record := faults.per_thread.records.get(CPU_TARGET):
        if error := record.take():
            interruption.add_note(f"Before this, a kernel raised {type(error).__name__}: {error}")
        record.words[0] = 0  # A thread may have claimed the record, and not yet filled it.


def build(
    compiled: Compiled,
    sources: Sequence[str] = (),
    folders: Sequence[Path] = (),
    cache: ProgramCacheResource | None = None,
    options: JitOptions = _PLAIN,
) -> CpuKernel:
    """Build a kernel, with the C++ ``sources`` that it links and the folders of their headers."""
    _load_runtime()
    args = ", ".join(f"cc_cpu_parameter{{block + {p.offset}}}" for p in compiled.parameters)
    entry = f'extern "C" void cc_cpu_entry(const char* block) {{ {compiled.entry}({args}); }}\n'
    # The runtime has loaded the C library for all. Leaving it out halves the time of a link.
    flags = ["-O1", "-include", "target.h", "-nostdlib", "-Wl,-Bsymbolic", "-lgcc"]
    flags += ["-fno-builtin-printf", *(f"-iquote{folder}" for folder in folders)]
    flags += [f"-idirafter{folder}" for folder in search_paths()]
    if compiled.probes:
        with _lock:
            checker.load()
        flags += ["-include", "checker/probes.h", "-fno-plt"]
    source, is_kept = compiled.source, symbols_folder() is not None
    if options.opt is False:
        flags.append("-O0")
    if options.debug or options.lineinfo or is_kept:
        from cuda.core.jit._targets.cpu.symbols import with_python_symbols

        source = with_python_symbols(source, with_positions=options.opt is False)
        flags.append("-gdwarf-4")  # From version 5, addr2line gives perf the wrong file.
    library = load([source + entry, *sources], flags, cache, name=compiled.entry)
    return CpuKernel(compiled, library, stays_loaded=is_kept)
