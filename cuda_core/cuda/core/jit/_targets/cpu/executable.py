"""A compiled kernel on the host. Its figures are those of the oldest GPU."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from cuda.core.jit._compiler import Compiled
from cuda.core.jit._targets.cuda.build import Build, arch_for_figures
from cuda.core.jit._targets.cuda.releases import OLDEST_ARCH
from cuda.core.jit._targets.linking import Input
from cuda.core.jit._targets.options import JitOptions, disk_cache

_BEST_BLOCK, _MAX_BLOCK = 256, 1024
_COOPERATIVE_THREADS = 4096
#: A fiber has 2 MiB, less two frames of the largest size.
_STACK_ROOM = 768 * 2**10
#: The attributes that only the assembler knows, and its figure for each.
_ASSEMBLED = {"num_regs": "registers", "local_size_bytes": "local_bytes"}


class CpuExecutable:
    """See `Executable`."""

    def __init__(self, compiled: Compiled, inputs: Sequence[Input], options: JitOptions) -> None:
        self._compiled, self._inputs, self._options = compiled, inputs, options
        self._launch: Callable[..., None] | None = None
        self._lock = threading.Lock()

    def load(self, device: int) -> Callable[..., None]:
        from cuda.core.jit._targets.cpu.build import build  # A GPU's programs need none of it.

        for item in self._inputs:
            if item.kind != "cu":
                raise TypeError(f"the CPU target links only CUDA C++, and {item.name} is not")
            if item.callbacks:
                raise TypeError(
                    f"{item.name} has module callbacks, which take a GPU's ObjectCode: the CPU "
                    "target cannot run this kernel"
                )
        with self._lock:
            if self._launch is None:
                sources = [item.data.decode("utf-8-sig").rstrip("\0") for item in self._inputs]
                files = [Path(item.name) for item in self._inputs if os.path.isfile(item.name)]
                cache = disk_cache() if self._options.cache else None
                kernel = build(
                    self._compiled, sources, [f.parent for f in files], cache, self._options
                )
                self._launch = kernel.launch
            return self._launch

    def stack_room(self, device: int) -> Callable[[], int]:
        return lambda: _STACK_ROOM

    def kernel(self) -> NoReturn:
        raise RuntimeError("there is no Kernel on the CPU target")

    def attribute(self, name: str) -> int:
        if name in _ASSEMBLED:
            arch = arch_for_figures(OLDEST_ARCH, self._compiled, self._inputs)
            build = Build(self._compiled, self._inputs, self._options, arch)
            return build.figures()[_ASSEMBLED[name]]
        compiled = self._compiled
        return {
            "shared_size_bytes": compiled.static_shared_bytes + compiled.reserved_shared_bytes,
            "const_size_bytes": 0,
            "max_threads_per_block": (*self._options.launch_bounds, _MAX_BLOCK)[0],
        }[name]

    def best_block(self, shared: int) -> int:
        return min(_BEST_BLOCK, self.attribute("max_threads_per_block"))

    def max_cooperative_blocks(self, threads: int, shared: int) -> int:
        return _COOPERATIVE_THREADS // threads

    def measure(self, block_size: int | None, shared: int) -> dict[str, Any]:
        return {}
