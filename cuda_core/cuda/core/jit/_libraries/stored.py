"""One variant in a library, as an Executable. Only the driver is needed to load it."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from cuda.core import CUDAError, ObjectCode
from cuda.core.jit._dispatch.plans import Code
from cuda.core.jit._libraries import facts
from cuda.core.jit._libraries.portable import decode_type
from cuda.core.jit._runtime import faults
from cuda.core.jit._targets.cuda import clamps
from cuda.core.jit._targets.cuda.executable import CudaExecutable
from cuda.core.jit._targets.options import JitOptions
from cuda.core.utils import driver

_LOG_BYTES = 1 << 14
#: Another assembler lays frames out in its own way, so recursion from PTX holds back more.
_FRAME_MARGIN = 2


def _link(modules: Sequence[ObjectCode], max_registers: int | None) -> ObjectCode:
    """`Linker` and `ObjectCode` would ask the probe for a backend, which loads nvJitLink."""
    log = bytearray(_LOG_BYTES)
    options: dict[str, Any] = {"ERROR_LOG_BUFFER": log, "ERROR_LOG_BUFFER_SIZE_BYTES": _LOG_BYTES}
    options |= {"MAX_REGISTERS": max_registers} if max_registers else {}
    keys = [getattr(driver.CUjit_option, f"CU_JIT_{name}") for name in options]
    state = driver.cuLinkCreate(len(keys), keys, list(options.values()))
    try:
        for module in modules:
            kind, text = driver.CUjitInputType.CU_JIT_INPUT_PTX, bytes(module.code) + b"\0"  # type: ignore[arg-type]
            driver.cuLinkAddData(state, kind, text, len(text), b"library.ptx", 0, None, None)
        address, size = driver.cuLinkComplete(state)
        return ObjectCode.from_cubin(ctypes.string_at(int(address), size))
    except CUDAError as error:
        error.add_note(
            "The driver could not compile the library's PTX: upgrade it, or export the library "
            "for this card.\n" + log.partition(b"\0")[0].decode(errors="replace")
        )
        raise
    finally:
        driver.cuLinkDestroy(state)


class _StoredBuild:
    """What CudaExecutable asks of a Build."""

    def __init__(self, variant: Variant, arch: int) -> None:
        self._variant, self._has_cubin = variant, variant.has_cubin_for(arch)

    def linked(self) -> ObjectCode:
        variant = self._variant
        if self._has_cubin:
            return ObjectCode.from_cubin(variant.cubin)
        modules = list(map(ObjectCode.from_ptx, variant.ptx))
        code = _link(modules, variant.options.max_registers)
        if clamps.is_miscompiled(code):
            code = _link(list(map(clamps.disguised, modules)), variant.options.max_registers)
        return code

    def stack_frames(self) -> tuple[int, ...]:
        return tuple(n * (1 if self._has_cubin else _FRAME_MARGIN) for n in self._variant.frames)


class _StoredExecutable(CudaExecutable):
    def __init__(self, variant: Variant) -> None:
        super().__init__(variant.compiled, (), variant.options)
        self._variant = variant

    def _build(self, arch: str) -> Any:
        return _StoredBuild(self._variant, int(arch.removeprefix("sm_")))


class Variant:
    """The code for one list of types, architecture, block and width of indices."""

    def __init__(self, data: dict[str, Any], images: list[bytes], options: JitOptions) -> None:
        self.compiled = facts.decode(data, tuple(map(decode_type, data["arguments"])))
        self.options, self.is_large, self.frames = options, data["large"], data["frames"]
        self.arch_name, self.arch = data["arch"], int(data["arch"].strip("sm_a"))
        self.cubin = b"" if data["cubin"] is None else images[data["cubin"]]
        self.ptx = [images[number] for number in data["ptx"]]

    def has_cubin_for(self, arch: int) -> bool:
        """A cubin also runs on later cards of its generation, unless its name ends in "a"."""
        if self.arch_name.endswith("a"):
            return bool(self.cubin) and arch == self.arch
        return bool(self.cubin) and arch >= self.arch and arch // 10 == self.arch // 10

    def runs_on(self, arch: int) -> bool:
        return self.has_cubin_for(arch) or (bool(self.ptx) and arch >= self.arch)

    @functools.cached_property
    def code(self) -> Code:
        raises = self.compiled.raises
        return Code(
            self.compiled, _StoredExecutable(self), faults.register(raises) if raises else 0
        )
