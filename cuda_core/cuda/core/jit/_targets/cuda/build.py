"""From the compiler's C++ to machine code, through Program, Linker and the disk cache."""

from __future__ import annotations

import contextlib
import io
import re
import struct
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from cuda.core import CUDAError, Linker, ObjectCode, Program
from cuda.core.jit import _warnings
from cuda.core.jit._compiler import Compiled, Definition, compile_kernel
from cuda.core.jit._targets import nrt
from cuda.core.jit._targets.cuda import clamps, releases
from cuda.core.jit._targets.linking import Input, read_inputs
from cuda.core.jit._targets.options import JitOptions, disk_cache, search_paths
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature

_FAST_MATH = {"ftz": True, "prec_div": False, "prec_sqrt": False}
_STATISTICS = {"ptxas_options": "--verbose"}
_INCLUDE = re.compile(r"#\s*include")
_FRAME = r"properties for '?([^\s':]+).*\n.*?(\d+) bytes stack frame"
# What may need the features of one architecture alone: instructions, macros and targets.
_SPECIFIC = re.compile(
    rb"wgmma|setmaxnreg|tensormap\.replace|tcgen05|__CUDA_ARCH_(FEAT|SPECIFIC|FAMILY)|sm_\d+a\b"
)
_LIBRARY_HEADER = re.compile(rb'#\s*include\s*[<"](cutlass/|cute/|cuda/ptx|cu(blas|fft|solver)dx)')
_DYNAMIC_SHARED = rb"extern\s+(__shared__|\.shared)(?!.*cc_dynamic_shared)"
_FIRST_SPECIFIC = 90
_FRAMES = struct.Struct("<QQ")
# What the assembler's log calls each figure.
_FIGURES = {
    "registers": r"[Uu]sed (\d+) registers",
    "spill_store_bytes": r"(\d+) bytes spill stores",
    "spill_load_bytes": r"(\d+) bytes spill loads",
    "local_bytes": r"(\d+) bytes stack frame",
    "shared_bytes": r"(\d+) bytes smem",
}
_MISCOMPILED = (
    "{} has an integer clamp that the assembler may have compiled wrongly. Give what it links as "
    "CUDA C++ or PTX"
)


def specific_arch(arch: str, compiled: Compiled, inputs: Sequence[Input]) -> str:
    """Return a device's architecture as "sm_90a" and the like, if the code may need that."""
    if int(arch.removeprefix("sm_")) < _FIRST_SPECIFIC:
        return arch
    codes = [compiled.source.encode(), *(item.data for item in inputs)]
    is_needed = any(_SPECIFIC.search(code) or _LIBRARY_HEADER.search(code) for code in codes)
    return f"{arch}a" if is_needed else arch


def arch_for_figures(usual: str, compiled: Compiled, inputs: Sequence[Input]) -> str:
    """Return the architecture to inspect code on: the usual one, unless it was made for another."""
    assumed = compiled.assumes.get("architecture") or (compiled.cluster and (9, 0))
    return specific_arch("sm_{}{}".format(*assumed) if assumed else usual, compiled, inputs)


def kernel_and_inputs(
    definition: Definition, signature: Signature, small: bool = False
) -> tuple[Compiled, list[Input]]:
    """Compile a kernel to C++, and read what it links. If that allocates, it gets the heap."""
    compiled = compile_kernel(definition, signature, small)
    inputs = read_inputs(compiled.link)
    if not compiled.needs_nrt and any(item.uses_nrt for item in inputs):
        compiled = compile_kernel(definition, signature, small, links_nrt=True)
    if compiled.reserved_shared_bytes:
        codes = [*(item.data for item in inputs), compiled.source.encode()]
        if any(re.search(_DYNAMIC_SHARED, code) for code in codes):
            raise TypingError(
                f"{definition.py_func.__name__} keeps its shared arrays in dynamic shared memory, "
                "where its C++ declares one too: pass that code cuda.shared.array(0, dtype)"
            )
    return compiled, inputs


class Build:
    """Builds one function, and what it links, for one architecture."""

    def __init__(
        self, compiled: Compiled, inputs: Sequence[Input], options: JitOptions, arch: str
    ) -> None:
        self._compiled, self._inputs, self._options, self._arch = compiled, inputs, options, arch
        self._verbose, self._log = False, io.StringIO()
        self._cache = disk_cache() if options.cache else None
        self._shared: dict[str, Any] = {
            "arch": arch,
            "debug": options.debug or None,
            "lineinfo": (options.lineinfo and not options.debug) or None,
            "max_register_count": options.max_registers,
            "no_cache": True,  # The compilers' own cache would only repeat ours, at a cost.
        }

    @property
    def is_linked(self) -> bool:
        """Whether the function needs other code."""
        return bool(self._inputs or self._compiled.needs_nrt or self._compiled.externals)

    def _compile(self, source: str | bytes, name: str, target: str, **more: Any) -> ObjectCode:
        options = {**self._shared, "name": name, "std": "c++17", **more}
        if self._options.fastmath:
            options |= _FAST_MATH
        if self._options.opt is False:
            options["device_code_optimize"] = None if self._options.debug else False
            options["fma"] = None if self.is_linked else False  # Linked parts must agree on it.
        elif self._options.debug and target != "ltoir":
            options["device_code_optimize"] = True
        if self._verbose and target == "cubin":
            options |= _STATISTICS
        return Program(source, "c++", options).compile(target, logs=self._log, cache=self._cache)

    def own(self, target: str, relocatable: bool = False) -> ObjectCode:
        """Return the function alone, as "cubin", "ptx" or "ltoir"."""
        return self._compile(
            self._compiled.source,
            f"{self._compiled.entry}.cu",
            target,
            # This saves much of a small kernel's time, but leaves out what the headers need.
            minimal=not _INCLUDE.search(self._compiled.source) or None,
            disable_warnings=True,
            relocatable_device_code=relocatable or self.is_linked or None,
        )

    def others(self, target: str, runtime: str | None = None) -> list[ObjectCode]:
        """Return what the function links: C++ as `target`, and NRT as `runtime` if it is given."""
        codes = [
            self._linked_source(item, target) if item.kind == "cu" else item.object_code()
            for item in self._inputs
        ]
        if self._compiled.needs_nrt:
            codes.append(nrt.runtime(self._arch, runtime or target, self._cache))
        return codes

    def _linked_source(self, item: Input, target: str) -> ObjectCode:
        start, folders = self._log.tell(), [nrt.INCLUDE_DIR, *search_paths()]
        code = self._compile(
            item.data, item.name, target, relocatable_device_code=True, include_path=folders
        )
        if "warning" in (log := self._log.getvalue()[start:]) and not self._verbose:
            _warnings.warn(f"NVRTC has warnings about {item.name}:\n{log}", UserWarning)
        return code

    def _runtime_format(self, target: str) -> str | None:
        """Return "cubin" where NRT's will do, since any other is assembled again at each link."""
        options = self._options
        is_plain = not options.lto and not options.debug and target == "cubin"
        has_registers = (options.max_registers or nrt.CUBIN_REGISTERS) >= nrt.CUBIN_REGISTERS
        return "cubin" if is_plain and has_registers else None

    def _link_format(self) -> str:
        options = self._options
        can_optimise = Linker.which_backend() == "nvJitLink"
        if options.lto and not can_optimise:
            raise CUDAError("lto=True needs nvJitLink, and this process links with the driver")
        wanted = not options.debug if options.lto is None else options.lto
        return "ltoir" if wanted and can_optimise else "ptx"

    def linked(self, target: str = "cubin") -> ObjectCode:
        """Return the whole program: a cubin, or the PTX that link-time optimisation gives."""
        code = self._link(self._link_format(), target) if self.is_linked else self.own(target)
        if clamps.is_miscompiled(code):
            code = self._link("ptx", target, clamps.disguised)
            if clamps.is_miscompiled(code):
                warnings.warn(_MISCOMPILED.format(self._compiled.entry), RuntimeWarning, 2)
        return code

    def assembler_log(self) -> str:
        """Build again, and return what the assembler says of registers, spills and frames."""
        build = Build(self._compiled, self._inputs, self._options, self._arch)
        build._verbose, build._cache = True, None
        if self.is_linked and Linker.which_backend() != "nvJitLink":
            # The driver's log cannot be relied on for these, so NVRTC assembles the same code.
            build.own("cubin")
            build.others("cubin")
        else:
            build.linked()
        return build._log.getvalue()

    def figures(self) -> dict[str, int]:
        """Return the registers, and the bytes of spills and of local and static shared memory."""
        log = self.assembler_log()
        return {
            name: max(map(int, re.findall(pattern, log)), default=0)
            for name, pattern in _FIGURES.items()
        }

    def stack_frames(self) -> tuple[int, int]:
        """Return the bytes of the kernel's stack frame, and of all other functions' together."""
        if self._cache is None:
            return self._logged_frames()
        key = b"stack frames v1 " + bytes(self.linked().code)  # type: ignore[arg-type]
        if known := self._cache.get(key):
            return _FRAMES.unpack(known)
        sizes = self._logged_frames()
        with contextlib.suppress(OSError):  # Storing the code has warned of it.
            self._cache[key] = _FRAMES.pack(*sizes)
        return sizes

    def _logged_frames(self) -> tuple[int, int]:
        frames = {name: int(size) for name, size in re.findall(_FRAME, self.assembler_log())}
        return frames.pop(self._compiled.entry, 0), sum(frames.values())

    def _link(
        self, kind: str, target: str, edit: Callable[[ObjectCode], ObjectCode] = lambda code: code
    ) -> ObjectCode:
        codes = map(edit, [self.own(kind), *self.others(kind, self._runtime_format(target))])
        options = {**self._shared, "verbose": self._verbose or None}
        if Linker.which_backend() != "nvJitLink":
            options["no_cache"] = None
        elif self._verbose:
            options |= _STATISTICS
            if releases.nvjitlink_prints_its_figures():
                options["verbose"] = None
        if kind == "ltoir" and self._options.fastmath:
            options |= _FAST_MATH
        linker = Linker(*codes, options=options)
        code = linker.link(target, cache=self._cache)
        self._log.write(linker.get_info_log())
        return code
