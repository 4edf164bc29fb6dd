"""A kernel for one list of argument types: its C++, its machine code, and facts about it."""

from __future__ import annotations

import copy
import functools
import math
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda.core import Device, Kernel
from cuda.core.jit import config
from cuda.core.jit._compiler import Definition
from cuda.core.jit._dispatch.options import JitOptions
from cuda.core.jit._dispatch.report import Report, figures_in
from cuda.core.jit._runtime import faults
from cuda.core.jit._runtime.ordering import SetUp
from cuda.core.jit._runtime.storage import CPU_TARGET
from cuda.core.jit._targets.cuda import stack
from cuda.core.jit._targets.cuda.build import OLDEST_ARCH, Build, kernel_and_inputs
from cuda.core.jit.types import Signature, Type

_CPU_BLOCK = 256
_MAX_BLOCK = 1024
_CPU_COOPERATIVE_THREADS = 4096


def current_arch() -> str:
    """Return the current device's architecture. The CPU target stands for the oldest."""
    if config.target == "cpu":
        return OLDEST_ARCH
    with SetUp() as device:
        return f"sm_{Device(device).arch}"


class Specialization:
    """A value of ``kernel.overloads``. Machine code is built when it is first needed."""

    def __init__(
        self, definition: Definition, argtypes: tuple[Type, ...], options: JitOptions
    ) -> None:
        self._compiled, self._inputs = kernel_and_inputs(
            definition, Signature(None, argtypes), True
        )
        self.argument_types, self.signature = argtypes, self._compiled.signature
        self._error_tag = faults.register(self._compiled.raises) if self._compiled.raises else 0
        self._name, self._options = definition.py_func.__name__, options
        self._built: dict[str, Any] = {}  # By architecture, or "cpu".
        self._lock = threading.Lock()
        self._general: Specialization | None = None

    def _for_any_launch(self) -> Specialization:
        """Return the variant with 64-bit indices, for launches too large for this one."""
        with self._lock:
            if self._general is None and self._compiled.for_any_launch:
                general = copy.copy(self)
                general._compiled, general._built = self._compiled.for_any_launch(), {}
                raises = general._compiled.raises
                general._error_tag = faults.register(raises) if raises else 0
                self._general = general
            return self._general or self

    def _build(self, arch: str) -> Build:
        return Build(self._compiled, self._inputs, self._options, arch)

    def _kernel_on(self, device: int) -> Kernel:
        """Return the Kernel that launches on this device use."""
        arch = f"sm_{Device(device).arch}"
        with self._lock, SetUp(device):
            if arch not in self._built:
                self._built[arch] = self._build(arch).linked().get_kernel(self._compiled.entry)
            kernel = self._built[arch]
            if (carveout := self._options.shared_memory_carveout) is not None:
                kernel.attributes[device].preferred_shared_memory_carveout = carveout
            return kernel

    def _on_cpu(self) -> Callable[..., None]:
        """Return the function that runs a launch on the CPU target."""
        from cuda.core.jit._targets import cpu

        for item in self._inputs:
            if item.kind != "cu":
                raise TypeError(f"the CPU target links only CUDA C++, and {item.name} is not")
        with self._lock:
            if "cpu" not in self._built:
                sources = [item.data.decode("utf-8-sig").rstrip("\0") for item in self._inputs]
                files = [Path(item.name) for item in self._inputs if os.path.isfile(item.name)]
                folders = [file.parent for file in files]
                self._built["cpu"] = cpu.build(self._compiled, sources, folders)
            return self._built["cpu"].launch

    def _stack_room(self, device: int) -> Callable[[], int] | None:
        """Return what gives each launch its room for recursion, if the kernel has any."""
        if all(parameter.field != "stack" for parameter in self._compiled.parameters):
            return None
        if device == CPU_TARGET:
            return lambda: stack.CPU_ROOM
        own, others = self._build(f"sm_{Device(device).arch}").stack_frames()
        return functools.partial(stack.make_room, own, others)

    @property
    def kernel(self) -> Kernel:
        """The Kernel that launches on the current device use."""
        if config.target == "cpu":
            raise RuntimeError("there is no Kernel on the CPU target")
        with SetUp() as device:
            return self._kernel_on(device)

    def _best_block(self, shared: int = 0) -> int:
        """Return the block size that fills the device best."""
        if config.target == "cpu":
            return min(_CPU_BLOCK, self.max_threads_per_block)
        return self.kernel.occupancy.max_potential_block_size(shared, 0).max_block_size

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """Return the most blocks that a launch which synchronises the grid can have."""
        threads = math.prod(blockdim) if isinstance(blockdim, tuple | list) else blockdim
        if config.target == "cpu":
            return _CPU_COOPERATIVE_THREADS // threads
        each = self.kernel.occupancy.max_active_blocks_per_multiprocessor(threads, dynsmemsize)
        return each * Device().properties.multiprocessor_count

    def _figures(self) -> dict[str, int]:
        return figures_in(self._build(current_arch()).assembler_log())

    @property
    def regs_per_thread(self) -> int:
        """The registers of each thread."""
        on_cpu = config.target == "cpu"
        return self._figures()["registers"] if on_cpu else self.kernel.attributes.num_regs

    @property
    def local_mem_per_thread(self) -> int:
        """The bytes of local memory of each thread."""
        on_cpu = config.target == "cpu"
        return self._figures()["local_bytes"] if on_cpu else self.kernel.attributes.local_size_bytes

    @property
    def shared_mem_per_block(self) -> int:
        """The bytes of static shared memory of each block."""
        on_cpu = config.target == "cpu"
        static = self._compiled.static_shared_bytes
        return static if on_cpu else self.kernel.attributes.shared_size_bytes

    @property
    def const_mem_size(self) -> int:
        """The bytes of constant memory; 0 on the CPU target."""
        return 0 if config.target == "cpu" else self.kernel.attributes.const_size_bytes

    @property
    def max_threads_per_block(self) -> int:
        """The largest block that can be launched."""
        if config.target == "cpu":
            return (*self._options.launch_bounds, _MAX_BLOCK)[0]
        return self.kernel.attributes.max_threads_per_block

    def inspect_asm(self) -> str:
        """Return the PTX of the kernel, without what it links."""
        return bytes(self._build(current_arch()).own("ptx").code).decode()  # type: ignore[arg-type]

    def inspect_lto_ptx(self) -> str:
        """Return the PTX after link-time optimisation."""
        code = self._build(current_arch()).linked("ptx").code
        return bytes(code).decode()  # type: ignore[arg-type]

    def report(self, block_size: int | None = None, shared: int = 0) -> Report:
        """Return what the kernel costs, in a launch of that shape."""
        figures, occupancy = self._figures(), None
        carveout = self._options.shared_memory_carveout
        if config.target != "cpu":
            kernel, block_size = self.kernel, block_size or self._best_block(shared)
            blocks = kernel.occupancy.max_active_blocks_per_multiprocessor(block_size, shared)
            occupancy = blocks * block_size / Device().properties.max_threads_per_multiprocessor
            carveout = kernel.attributes.preferred_shared_memory_carveout
            figures |= {"registers": self.regs_per_thread, "local_bytes": self.local_mem_per_thread}
        return Report(
            name=self._name,
            signature=self.signature,
            arch=current_arch(),
            shared_bytes=self.shared_mem_per_block + shared,
            carveout=-1 if carveout is None else carveout,
            block_size=block_size,
            occupancy=occupancy,
            widenings=self._compiled.widenings,
            **figures,
        )
