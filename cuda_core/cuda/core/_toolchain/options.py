"""ProgramOptions and LinkerOptions. What each field does on each backend is in option_table.py."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain.option_table import flags_for, settings_of, string
from cuda.core._toolchain.probe import probe
from cuda.core._utils.checks import as_member
from cuda.core._utils.cuda_utils import CUDAError, warn
from cuda.core._utils.pickling import Options
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format

File = str | os.PathLike[str]
Macro = str | tuple[str, str | int | float]


def _check(options: ProgramOptions | LinkerOptions) -> None:
    string(options.name, "name")
    arch_of(options)
    settings_of(options)


def arch_of(options: ProgramOptions | LinkerOptions) -> str | None:
    """Return the architecture that was given, if any, without asking a device."""
    return architectures.checked(vars(options)["arch"])


class _Arch:
    """A field that reads as the current device's architecture while it holds None."""

    def __get__(self, options: ProgramOptions | None, owner: type | None = None) -> str | None:
        if options is None:
            return None
        try:
            return architectures.or_current(vars(options)["arch"])
        except CUDAError:
            return None

    def __set__(self, options: ProgramOptions, arch: str | None) -> None:
        vars(options)["arch"] = architectures.checked(arch)


@dataclass
class ProgramOptions(Options):
    """How a `Program` compiles. None leaves an option at the compiler's default.

    An option that the backend lacks gives a warning or an error; none is dropped in silence.
    """

    #: Names the source in messages, and the result. Its folder is searched for headers.
    name: str | None = "default_program"
    #: Such as "sm_90" or "compute_90". By default the current device's, or None with no GPU.
    arch: _Arch = _Arch()
    #: Make code that can be linked with other units.
    relocatable_device_code: bool | None = None
    #: Optimise as a whole program, but allow calls to the device runtime.
    extensible_whole_program: bool | None = None
    #: Add debug information. This turns optimisation off, unless `device_code_optimize` is set.
    debug: bool | None = None
    #: Add line numbers for profilers and compute-sanitizer.
    lineinfo: bool | None = None
    #: Turn optimisation on or off.
    device_code_optimize: bool | None = None
    #: Flags for the PTX assembler.
    ptxas_options: str | Sequence[str] | None = None
    #: The most registers that a thread may use.
    max_register_count: int | None = None
    #: Flush float32 denormals to zero.
    ftz: bool | None = None
    #: Round float32 square roots as IEEE does.
    prec_sqrt: bool | None = None
    #: Round float32 division as IEEE does.
    prec_div: bool | None = None
    #: Fuse multiplies with adds.
    fma: bool | None = None
    #: Use the fast, less exact float32 operations throughout.
    use_fast_math: bool | None = None
    #: Vectorise more eagerly.
    extra_device_vectorization: bool | None = None
    #: Make LTO-IR. The target "ltoir" implies it.
    link_time_optimization: bool | None = None
    #: Optimise before making LTO-IR.
    gen_opt_lto: bool | None = None
    #: A name, a (name, value) tuple, a list of either, or a dict.
    define_macro: Macro | Sequence[Macro] | dict[str, str | int | float] | None = None
    #: Macros to cancel.
    undefine_macro: str | Sequence[str] | None = None
    #: Folders to search for headers, before the toolkit's.
    include_path: File | Sequence[File] | None = None
    #: Use the headers inside NVRTC 13.3 or newer, in place of the toolkit's.
    use_bundled_headers: bool | None = None
    #: Headers to include before the source.
    pre_include: File | Sequence[File] | None = None
    #: Do not search the source's own folder for headers.
    no_source_include: bool | None = None
    #: The dialect, such as "c++20".
    std: str | None = None
    #: Provide ``std::move`` and ``std::forward``.
    builtin_move_forward: bool | None = None
    #: Provide ``std::initializer_list``.
    builtin_initializer_list: bool | None = None
    #: Give no warnings.
    disable_warnings: bool | None = None
    #: Promise that no two pointer parameters of a kernel overlap.
    restrict: bool | None = None
    #: Take unmarked functions as ``__device__``.
    device_as_default_execution_space: bool | None = None
    #: Allow ``__int128``.
    device_int128: bool | None = None
    #: Report on one kind of optimisation, such as "inline".
    optimization_info: str | None = None
    #: Leave the numbers out of warnings.
    no_display_error_number: bool | None = None
    #: Numbers of diagnostics to treat as errors.
    diag_error: int | Sequence[int] | None = None
    #: Numbers of diagnostics to hide.
    diag_suppress: int | Sequence[int] | None = None
    #: Numbers of diagnostics to treat as warnings.
    diag_warn: int | Sequence[int] | None = None
    #: Leave the source line out of diagnostics.
    brief_diagnostics: bool | None = None
    #: A CSV file for the time of each phase.
    time: File | bool | None = None
    #: Threads to optimise with; 0 for all cores.
    split_compile: int | None = None
    #: Only check the syntax. The result cannot be run.
    fdevice_syntax_only: bool | None = None
    #: Leave out textures, surfaces and the device runtime, to compile faster.
    minimal: bool | None = None
    #: Bypass the compiler's own cache. This has no bearing on ``compile(cache=...)``.
    no_cache: bool | None = None
    #: A file for a trace of the compiler's time.
    fdevice_time_trace: File | None = None
    #: Allow ``__float128``.
    device_float128: bool | None = None
    #: The seed for generated names.
    frandom_seed: str | int | None = None
    #: Trade run time for compile time: "0", "min", "mid" or "max".
    ofast_compile: str | int | None = None
    #: Make and use precompiled headers automatically.
    pch: bool | None = None
    #: Write a precompiled header to this file.
    create_pch: File | None = None
    #: Use this precompiled header.
    use_pch: File | None = None
    #: The folder for precompiled headers.
    pch_dir: File | None = None
    #: Log why each precompiled header could not be used.
    pch_verbose: bool | None = None
    #: Log when a precompiled header is made or used.
    pch_messages: bool | None = None
    #: Instantiate templates before making a precompiled header.
    instantiate_templates_in_pch: bool | None = None
    #: For NVVM IR: more modules, as (name, source) pairs.
    extra_sources: Sequence[tuple[str, str | bytes | bytearray]] | None = None
    #: For NVVM IR: link the libdevice math library.
    use_libdevice: bool | None = None
    #: Lay debug information out as Numba needs, on compilers that can.
    numba_debug: bool | None = None

    def __post_init__(self) -> None:
        if self.name is None:
            self.name = "default_program"
        _check(self)

    def as_bytes(
        self, backend: Backend | str, target_type: Format | str | None = None
    ) -> list[bytes]:
        """Return the flags for "nvrtc" or "nvvm"."""
        compiler = as_member(Backend, backend, "backend")
        if compiler not in (Backend.NVRTC, Backend.NVVM):
            raise ValueError(f'backend must be "nvrtc" or "nvvm", got {backend!r}')
        arch = architectures.or_current(arch_of(self))
        flags = flags_for(settings_of(self), compiler)
        if compiler == Backend.NVVM:
            arch = architectures.respell(arch, "compute")
            if target_type and as_member(Format, target_type, "target_type") == Format.LTOIR:
                flags.append("-gen-lto")
        return [os.fsencode(flag) for flag in (f"-arch={arch}", *flags)]


@dataclass
class LinkerOptions(Options):
    """How a `Linker` links. None leaves an option at the linker's default.

    An option that the backend lacks gives a warning or an error; none is dropped in silence.
    """

    #: Names the result.
    name: str | None = "<default linker>"
    #: Such as "sm_90". By default, the current device's.
    arch: str | None = None
    #: The most registers that a thread may use.
    max_register_count: int | None = None
    #: Put the time of each phase in the info log.
    time: bool | None = None
    #: Put more in the info log.
    verbose: bool | None = None
    #: Optimise across units. By default, on if any input is LTO-IR.
    link_time_optimization: bool | None = None
    #: Make PTX from LTO-IR. The target "ptx" implies it.
    ptx: bool | None = None
    #: From 0 to 3.
    optimization_level: int | None = None
    #: Add debug information.
    debug: bool | None = None
    #: Add line numbers for profilers and compute-sanitizer.
    lineinfo: bool | None = None
    #: With LTO: flush float32 denormals to zero.
    ftz: bool | None = None
    #: With LTO: round float32 division as IEEE does.
    prec_div: bool | None = None
    #: With LTO: round float32 square roots as IEEE does.
    prec_sqrt: bool | None = None
    #: With LTO: fuse multiplies with adds.
    fma: bool | None = None
    #: The kernels to keep. Others may be removed.
    kernels_used: str | Sequence[str] | None = None
    #: The variables to keep. Others may be removed.
    variables_used: str | Sequence[str] | None = None
    #: Remove variables that no device code uses.
    optimize_unused_variables: bool | None = None
    #: Flags for the PTX assembler.
    ptxas_options: str | Sequence[str] | None = None
    #: Threads to optimise with; 0 for all cores.
    split_compile: int | None = None
    #: With LTO: threads for a bolder split, which may give slower code.
    split_compile_extended: int | None = None
    #: Bypass nvJitLink's own cache.
    no_cache: bool | None = None
    #: Has no effect on a linker. Use `ProgramOptions.numba_debug`.
    numba_debug: bool | None = None
    #: Allow unresolved names, so that the result can be linked again. Needs nvJitLink 13.2.
    incremental: bool | None = None

    def __post_init__(self) -> None:
        if self.name is None:
            self.name = "<default linker>"
        _check(self)
        if self.numba_debug is not None:
            warn("a linker ignores numba_debug: set it in ProgramOptions", DeprecationWarning)

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """Return the flags for nvJitLink."""
        if as_member(Backend, backend, "backend") != Backend.NVJITLINK:
            raise ValueError(f'backend must be "nvjitlink", got {backend!r}')
        if (choice := probe()).backend != Backend.NVJITLINK:
            raise RuntimeError(f"the nvJitLink backend is not in use: {choice.reason}")
        flags = flags_for(settings_of(self), Backend.NVJITLINK)
        return [flag.encode() for flag in (f"-arch={architectures.or_current(self.arch)}", *flags)]
