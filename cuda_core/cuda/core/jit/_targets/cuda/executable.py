"""A compiled kernel on GPUs: a Kernel for each architecture, and what the driver says of it."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

from cuda.core import Device, Kernel, ObjectCode
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.jit._targets.cuda import stack
from cuda.core.jit._targets.cuda.build import Build, specific_arch
from cuda.core.jit._targets.linking import Input
from cuda.core.jit._targets.module_callbacks import ModuleCallbacks
from cuda.core.jit._targets.options import JitOptions

_PORTABLE_CLUSTER = 8


def _arch(device: int) -> str:
    return f"sm_{Device(device).arch}"


class CudaExecutable:
    """See `Executable`."""

    def __init__(self, compiled: Compiled, inputs: Sequence[Input], options: JitOptions) -> None:
        self._compiled, self._inputs, self._options = compiled, inputs, options
        self._entry, self._carveout = compiled.entry, options.shared_memory_carveout
        self._kernels: dict[str, tuple[ObjectCode, Kernel]] = {}  # By architecture.
        self._callbacks = ModuleCallbacks(inputs)
        self._lock = threading.Lock()

    def _build(self, arch: str) -> Build:
        arch = specific_arch(arch, self._compiled, self._inputs)
        return Build(self._compiled, self._inputs, self._options, arch)

    def load(self, device: int) -> Kernel:
        arch = _arch(device)
        with self._lock, SetUp(device):
            if arch not in self._kernels:
                code = self._build(arch).linked()
                self._kernels[arch] = code, code.get_kernel(self._entry)
            code, kernel = self._kernels[arch]
            self._callbacks.set_up(code, device)
            if self._carveout is not None:
                kernel.attributes[device].preferred_shared_memory_carveout = self._carveout
            if math.prod(self._compiled.cluster) > _PORTABLE_CLUSTER:
                kernel.attributes[device].non_portable_cluster_size_allowed = True
            return kernel

    def stack_room(self, device: int) -> Callable[[], int]:
        return functools.partial(stack.make_room, *self._build(_arch(device)).stack_frames())

    def kernel(self) -> Kernel:
        with SetUp() as device:
            return self.load(device)

    def attribute(self, name: str) -> int:
        reserved = self._compiled.reserved_shared_bytes if name == "shared_size_bytes" else 0
        return getattr(self.kernel().attributes, name) + reserved

    def best_block(self, shared: int) -> int:
        shared += self._compiled.reserved_shared_bytes
        return self.kernel().occupancy.max_potential_block_size(shared, 0).max_block_size

    def _resident_blocks(self, threads: int, shared: int) -> int:
        shared += self._compiled.reserved_shared_bytes
        return self.kernel().occupancy.max_active_blocks_per_multiprocessor(threads, shared)

    def max_cooperative_blocks(self, threads: int, shared: int) -> int:
        return self._resident_blocks(threads, shared) * Device().properties.multiprocessor_count

    def measure(self, block_size: int | None, shared: int) -> dict[str, Any]:
        assumed = self._compiled.assumes.get("block")
        block_size = block_size or (assumed and math.prod(assumed)) or self.best_block(shared)
        threads = self._resident_blocks(block_size, shared) * block_size
        return {
            "block_size": block_size,
            "occupancy": threads / Device().properties.max_threads_per_multiprocessor,
            "carveout": self.attribute("preferred_shared_memory_carveout"),
            "registers": self.attribute("num_regs"),
            "local_bytes": self.attribute("local_size_bytes"),
        }
