"""A kernel for one list of argument types: its C++, its machine code, and facts about it."""

from __future__ import annotations

import copy
import dataclasses
import math
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cuda.core import Kernel
from cuda.core.jit import config
from cuda.core.jit._compiler import Compiled, Definition, LaunchFacts, compile_device
from cuda.core.jit._refusals import DeviceFunctionError
from cuda.core.jit._runtime import faults
from cuda.core.jit._targets.cuda.build import (
    Build,
    arch_for_figures,
    kernel_and_inputs,
    specific_arch,
)
from cuda.core.jit._targets.linking import read_inputs
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._targets.protocol import Executable, Target
from cuda.core.jit._targets.selection import current_target
from cuda.core.jit.types import Signature, Type

if TYPE_CHECKING:
    from cuda.core.jit._dispatch.report import Report


def _attribute(name: str, doc: str) -> Any:
    return property(lambda self: self._on(current_target()).attribute(name), doc=doc)


class Specialization:
    """A value of ``kernel.overloads``. Machine code is built when it is first needed."""

    #: Whether it was compiled for one shape of launch.
    launch_config_sensitive = False

    def __init__(
        self, definition: Definition, argtypes: tuple[Type, ...], options: JitOptions
    ) -> None:
        signature = Signature(None, argtypes)
        if options.device:  # It is only to be inspected.
            compiled = compile_device(definition, signature, abi="numba")
            self._inputs = read_inputs(compiled.link)
        else:
            compiled, self._inputs = kernel_and_inputs(definition, signature, True)
        self.argument_types, self.signature = argtypes, compiled.signature
        self._name, self._options = definition.py_func.__name__, options
        self._lock = threading.Lock()
        self._variants: dict[Callable[[], Compiled], Specialization] = {}
        self._set_code(compiled)

    def _suits(self, facts: LaunchFacts) -> bool:
        """Say whether what it took as constants holds. A block that is not known will do."""
        assumes = self._compiled.assumes
        if facts.block and facts.block != assumes.get("block", facts.block):
            return False
        return "architecture" not in assumes or assumes["architecture"] == facts.architecture()

    def _set_code(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._error_tag = faults.register(compiled.raises) if compiled.raises else 0
        self._executables: dict[Target, Executable] = {}

    def _for_launch(self, target: Target, is_large: bool) -> Specialization:
        """Return the variant for the checker, a debugger or 64-bit indices, if one is needed."""
        compile_again = self._compiled.for_any_launch if is_large else None
        if self._options.debug and self._options.opt is False and target.can_check:
            compile_again = self._compiled.for_debugger
        if config.CHECK and target.can_check:
            compile_again = self._compiled.with_probes
        with self._lock:
            if compile_again and compile_again not in self._variants:
                variant = copy.copy(self)
                variant._set_code(compile_again())
                self._variants[compile_again] = variant
            return self._variants[compile_again] if compile_again else self

    def _require_kernel(self, wanted: str) -> None:
        if self._options.device:
            raise DeviceFunctionError(
                f"{self._name} is a device function, which has {wanted} only as part of a "
                "kernel: ask a kernel that calls it"
            )

    def _on(self, target: Target) -> Executable:
        self._require_kernel("registers and memory")
        with self._lock:
            if target not in self._executables:
                made = target.executable(self._compiled, self._inputs, self._options)
                self._executables[target] = made
            return self._executables[target]

    def _build(self, arch: str | None = None, compiled: Compiled | None = None) -> Build:
        arch = arch or arch_for_figures(current_target().arch(), self._compiled, self._inputs)
        return Build(compiled or self._compiled, self._inputs, self._options, arch)

    @property
    def kernel(self) -> Kernel:
        """The Kernel that launches on the current device use."""
        return self._on(current_target()).kernel()

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """Return the most blocks that a launch which synchronises the grid can have."""
        threads = math.prod(blockdim) if isinstance(blockdim, tuple | list) else blockdim
        return self._on(current_target()).max_cooperative_blocks(threads, dynsmemsize)

    regs_per_thread = _attribute("num_regs", "The registers of each thread.")
    local_mem_per_thread = _attribute("local_size_bytes", "The local memory of each thread.")
    shared_mem_per_block = _attribute("shared_size_bytes", "The static shared memory of a block.")
    const_mem_size = _attribute("const_size_bytes", "The constant memory; 0 on the CPU target.")
    max_threads_per_block = _attribute("max_threads_per_block", "The largest block it can have.")

    def inspect_asm(self) -> str:
        """Return the PTX of the function, without what it links."""
        code = self._build().own("ptx", self._options.device).code
        return bytes(code).decode()  # type: ignore[arg-type]

    @property
    def entry_name(self) -> str:
        """The function's name in its PTX."""
        return self._compiled.entry

    @property
    def _codelibrary(self) -> Any:
        """Published programs use this: for PTX to launch themselves, and to set the carveout."""
        from cuda.core.jit._dispatch import numba_abi

        self._require_kernel("an entry point")
        return numba_abi.CodeLibrary(self)

    def _disassembled(self, flag: str) -> str:
        from cuda.core.jit._targets.cuda.disassembly import disassemble

        self._require_kernel("SASS")
        return disassemble(self._build().linked(), flag)

    def inspect_sass(self) -> str:
        """Return the machine instructions, with Python's lines if it has ``lineinfo``."""
        return self._disassembled("--print-line-info-inline")

    def inspect_sass_cfg(self) -> str:
        """Return the control flow graph of the machine instructions, in Graphviz's language."""
        return self._disassembled("--output-control-flow-graph")

    def inspect_lto_ptx(self) -> str:
        """Return the PTX after link-time optimisation."""
        if self._options.device:
            return self.inspect_asm()
        code = self._build().linked("ptx").code
        return bytes(code).decode()  # type: ignore[arg-type]

    def report(self, block_size: int | None = None, shared: int = 0) -> Report:
        """Return what the kernel costs, in a launch of that shape."""
        target = current_target()
        static = self.shared_mem_per_block
        report = self._assembled(self._build(), target.arch(), block_size, static + shared)
        return dataclasses.replace(report, **self._on(target).measure(block_size, shared))

    def _report_for(self, cc: tuple[int, int], block_size: int | None, shared: int) -> Report:
        """`report` for an architecture that it suits. This needs no GPU."""
        from cuda.core.jit._dispatch.report import with_occupancy

        self._require_kernel("registers and memory")
        compiled, arch = self._compiled, "sm_{}{}".format(*cc)
        build = self._build(specific_arch(arch, compiled, self._inputs))
        report = self._assembled(build, arch, block_size, None)
        total = report.shared_bytes + compiled.reserved_shared_bytes + shared
        report = dataclasses.replace(report, shared_bytes=total)
        return with_occupancy(report, cc, compiled, self._options.launch_bounds)

    def _assembled(
        self, build: Build, arch: str, block_size: int | None, shared: int | None
    ) -> Report:
        """Return what the compilers tell. With no `shared`, it has the static shared memory."""
        from cuda.core.jit._dispatch.report import Report, costly_lines

        carveout = self._options.shared_memory_carveout
        found: dict[str, Any] = {**build.figures(), **costly_lines(self._compiled)}
        if shared is not None:
            found["shared_bytes"] = shared
        return Report(
            name=self._name,
            signature=self.signature,
            arch=arch,
            carveout=-1 if carveout is None else carveout,
            block_size=block_size,
            occupancy=None,
            widenings=self._compiled.widenings,
            **found,
        )
