"""NVVM IR through libNVVM."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cuda.pathfinder as pathfinder
from cuda.bindings import nvvm

from cuda.core._handle import Handle
from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain.jobs import Inputs, Job
from cuda.core._toolchain.option_table import Settings, flags_for
from cuda.core._toolchain.text import clean_ir
from cuda.core._utils import libraries
from cuda.core._utils.cuda_utils import CUDAError, as_log, warn
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format


class NvvmError(CUDAError, nvvm.nvvmError):
    """libNVVM failed. Code that catches the error of cuda-bindings catches this too."""

    __reduce__ = CUDAError.__reduce__


def _libdevice() -> bytes:
    try:
        return Path(pathfinder.find_bitcode_lib("device")).read_bytes()
    except RuntimeError as error:
        raise CUDAError(f"libdevice was not found. {libraries.cure('nvvm')}") from error


class NvvmJob(Job):
    """Compiles one NVVM IR module, with its extra modules."""

    def __init__(
        self, source: bytes, name: str, arch: str | None, settings: Settings, target: Format
    ) -> None:
        super().__init__(settings, target)
        self._library = libraries.load("NVVM")
        extra = settings.get("extra_sources", [])
        self._modules = [(name, source), *((title, clean_ir(ir, title)) for title, ir in extra)]
        arch = architectures.respell(
            architectures.or_current(arch, architectures.OLDEST), "compute"
        )
        self._flags = [f"-arch={arch}", *flags_for(settings, Backend.NVVM)]
        if target == Format.LTOIR:
            self._flags.append("-gen-lto")
        elif "link_time_optimization" in settings:
            warn(f'link_time_optimization is ignored for "{target}": ask for "ltoir" to use it')

    def inputs(self) -> Inputs:
        math = _libdevice() if "use_libdevice" in self.settings else None
        return Inputs([self._library.stamp, self._modules, self._flags, math])

    def open(self) -> Any:
        program = nvvm.create_program()
        self.state = Handle(program, nvvm.destroy_program, parent=program)
        return program

    def run(self) -> bytes:
        program = self.open()
        try:
            for name, ir in self._modules:
                nvvm.add_module_to_program(program, ir, len(ir), name)
            if "use_libdevice" in self.settings:
                math = _libdevice()
                nvvm.lazy_add_module_to_program(program, math, len(math), "libdevice")
            nvvm.verify_program(program, len(self._flags), self._flags)
            nvvm.compile_program(program, len(self._flags), self._flags)
        except nvvm.nvvmError as error:
            status = nvvm.Result(error.status)
            raise NvvmError(f"NVVM_{status.name}", status=status, log=self._log(program)) from None
        self._log(program)
        code = bytearray(nvvm.get_compiled_result_size(program))
        nvvm.get_compiled_result(program, code)
        return bytes(code.rstrip(b"\0") if self.target == Format.PTX else code)

    def _log(self, program: int) -> str:
        log = bytearray(nvvm.get_program_log_size(program))
        nvvm.get_program_log(program, log)
        self.log = as_log(log)
        return self.log
