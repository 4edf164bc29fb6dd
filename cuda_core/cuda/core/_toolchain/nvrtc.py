"""CUDA C++ through NVRTC."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cuda.bindings import nvrtc

from cuda.core._handle import Handle
from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain import folders, headers
from cuda.core._toolchain.jobs import Inputs, Job, flags_of_release
from cuda.core._toolchain.option_table import Settings, flags_for
from cuda.core._utils import cuda12, libraries
from cuda.core._utils.cuda_utils import (
    CUDAWarning,
    NVRTCError,
    UnsupportedError,
    handle_return,
    nvrtc_log,
    warn,
)
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format
from cuda.core.typing import PCHStatusType

_BUNDLES_HEADERS = libraries.Version(13, 3)
_KEEPS_LOCALE = libraries.Version(12, 7)  # A later build of 12.6 does too.
_MISSING_IN_CUB = r"(?m)^(.*/cub)/[\w/]+\.cuh\(\d+\): catastrophic error: cannot open"
_OUTPUTS = {Format.PTX: "PTX", Format.CUBIN: "CUBIN", Format.LTOIR: "LTOIR"}
_PCH_STATUS = {
    "NVRTC_SUCCESS": PCHStatusType.CREATED,
    "NVRTC_ERROR_NO_PCH_CREATE_ATTEMPTED": PCHStatusType.NOT_ATTEMPTED,
}


def _destroy(raw: int) -> None:
    handle_return(nvrtc.nvrtcDestroyProgram(nvrtc.nvrtcProgram(raw)))


def _octal(character: re.Match[bytes]) -> bytes:
    return b"\\%03o" % ord(character[0])


def _compile_program(program: Any, flags: list[bytes], release: libraries.Version) -> Any:
    if release >= _KEEPS_LOCALE:
        return nvrtc.nvrtcCompileProgram(program, len(flags), flags)[0]
    # It leaves the calling thread in the C locale, where Python opens text files as ASCII.
    uselocale = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(("uselocale", ctypes.CDLL(None)))
    locale = uselocale(None)
    try:
        return nvrtc.nvrtcCompileProgram(program, len(flags), flags)[0]
    finally:
        uselocale(locale)


def _blame_on_cub(log: str) -> str:
    """Give the cure if the compile stopped in a CUB that includes the host's C++ library."""
    found = re.search(_MISSING_IN_CUB, log)
    if not found or not headers.is_cub_too_old(found[1]):
        return ""
    return (
        f"The CUB in {found[1]} cannot be compiled by NVRTC, which needs that of CUDA 12.5 or "
        f"later: pip install --upgrade {cuda12.WHEELS['cccl']}"
    )


class NvrtcJob(Job):
    """Compiles one C++ unit."""

    def __init__(
        self,
        source: bytes,
        name: str,
        arch: str | None,
        settings: Settings,
        target: Format,
        expressions: Sequence[str] = (),
    ) -> None:
        # With the LTO flag NVRTC makes nothing but LTO-IR, and without it none.
        settings = dict(settings)
        if target == Format.LTOIR:
            settings["link_time_optimization"] = [True]
        elif settings.pop("link_time_optimization", None):
            warn(f'link_time_optimization is ignored for "{target}": ask for "ltoir" to use it')
        super().__init__(settings, target)
        self._source, self._name, self._expressions = source, name, expressions
        self._library = libraries.load("NVRTC")
        if target == Format.CUBIN:
            arch = architectures.respell(architectures.or_current(arch), "sm")
        else:
            arch = architectures.or_current(arch, architectures.OLDEST)
        self._flags = [f"-arch={arch}", *flags_for(settings, Backend.NVRTC), *self._toolkit_flags()]
        self._heading = self._line_directive()

    def _line_directive(self) -> bytes:
        """Return what makes line information name a saved copy, where the source is no file."""
        if not self.settings.keys() & {"debug", "lineinfo"} or os.path.isfile(self._name):
            return b""
        try:
            file = folders.save_source(self._source, self._name)
        except OSError as error:
            warn(f"the source could not be saved for debuggers: {error}", CUDAWarning)
            return b""
        # Unlike a new name for the program, this leaves the search for headers as it is.
        return b'#line 1 "%s"\n' % re.sub(rb'["\\\n?]', _octal, os.fsencode(file))

    def _includes_any(self) -> bool:
        return headers.includes_any(self._source) or "pre_include" in self.settings

    def _toolkit_flags(self) -> list[str]:
        if "use_bundled_headers" not in self.settings:
            found = headers.toolkit_folders() if self._includes_any() else ()
            return [f"--include-path={folder}" for folder in found]
        if self._library.version < _BUNDLES_HEADERS:
            raise UnsupportedError(
                f"use_bundled_headers needs NVRTC {_BUNDLES_HEADERS}, and this is {self._library}. "
                "Leave it out: the toolkit's headers are found by themselves"
            )
        folder = folders.writable_folder(f"headers-{self._library.version}")
        return [f"--use-bundled-headers={folder}"]

    def _reach(self) -> headers.Reach:
        beside = (
            None if "no_source_include" in self.settings else os.path.dirname(self._name) or "."
        )
        folders, first = (self.settings.get(name, []) for name in ("include_path", "pre_include"))
        return headers.Reach(self._source, beside, folders, first)

    def inputs(self) -> Inputs:
        own = [
            self._library.stamp,
            self._name,
            self._heading + self._source,
            self._flags,
            sorted(self._expressions),
        ]
        if not self._includes_any():
            return Inputs([own])
        reach = self._reach()
        found = [reach.source, reach.pre_includes, sorted(reach.headers.items())]
        return Inputs([own, found, headers.toolkit_stamp()], reach.is_complete)

    def open(self, source: bytes | None = None, files: Mapping[str, bytes] | None = None) -> Any:
        names = [os.fsencode(name) for name in files or ()]
        texts = list(files.values()) if files else []
        text = self._heading + (source or self._source)
        program = handle_return(
            nvrtc.nvrtcCreateProgram(text, os.fsencode(self._name), len(names), texts, names)
        )
        self.state = Handle(int(program), _destroy, parent=program)
        return program

    def run(self) -> bytes:
        try:
            program = self._compile(self._flags)
        except NVRTCError:
            # NVRTC cannot read a header with a byte order mark, so give it clean copies.
            if not self._includes_any() or not (reach := self._reach()).needs_cleaning:
                raise
            flags = [flag for flag in self._flags if not flag.startswith("--pre-include=")]
            flags += [f"--pre-include={path}" for path in reach.pre_includes]
            program = self._compile(flags, reach.source, reach.headers)
        for expression in self._expressions:
            lowered = nvrtc.nvrtcGetLoweredName(program, expression.encode())
            self.symbols[expression] = handle_return(lowered, program)
        return self._output(program)

    def _compile(self, flags: list[str], *sources: Any, may_grow: bool = True) -> Any:
        program = self.open(*sources)
        for expression in self._expressions:
            handle_return(nvrtc.nvrtcAddNameExpression(program, expression.encode()), program)
        given = flags_of_release(flags + self.spare_the_driver("--no-cache"), self._library.version)
        encoded = [os.fsencode(flag) for flag in given]
        status = _compile_program(program, encoded, self._library.version)
        self.log = nvrtc_log(program)
        if status:
            parts = status.name, _blame_on_cub(self.log), self._library.blame
            raise NVRTCError(". ".join(filter(None, parts)), status=status, log=self.log)
        if self.settings.keys() & {"pch", "create_pch"}:
            (status,) = nvrtc.nvrtcGetPCHCreateStatus(program)
            self.pch_status = _PCH_STATUS.get(status.name, PCHStatusType.FAILED)
            if may_grow and status.name == "NVRTC_ERROR_PCH_CREATE_HEAP_EXHAUSTED":
                needed = handle_return(nvrtc.nvrtcGetPCHHeapSizeRequired(program))
                handle_return(nvrtc.nvrtcSetPCHHeapSize(needed))
                return self._compile(flags, *sources, may_grow=False)
        return program

    def _output(self, program: Any) -> bytes:
        getter = f"nvrtcGet{_OUTPUTS[self.target]}"
        code = bytearray(handle_return(getattr(nvrtc, f"{getter}Size")(program), program))
        if code:
            handle_return(getattr(nvrtc, getter)(program, code), program)
        result = bytes(code.rstrip(b"\0") if self.target == Format.PTX else code)
        if not result:
            raise NVRTCError(f"NVRTC made no {self.target} with {self._flags}", log=self.log)
        return result
