"""Program: source in, ObjectCode out."""

from cuda.core._linker cimport link_backend

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn, Protocol

from cuda.core._object_code import ObjectCode
from cuda.core._toolchain import caching, linking, text
from cuda.core._toolchain.cache import ProgramCacheResource
from cuda.core._toolchain.images import Image
from cuda.core._toolchain.option_table import refuse_essentials, settings_of, string
from cuda.core._toolchain.options import ProgramOptions, arch_of
from cuda.core._utils.checks import ArgumentError, as_member, as_options
from cuda.core._utils.cuda_utils import warn
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format
from cuda.core.typing import PCHStatusType, SourceCodeType

Source = str | bytes | bytearray | os.PathLike[str]

_COMPILERS = {SourceCodeType.CXX: Backend.NVRTC, SourceCodeType.NVVM: Backend.NVVM}
_TARGETS = {
    SourceCodeType.CXX: (Format.PTX, Format.CUBIN, Format.LTOIR),
    SourceCodeType.NVVM: (Format.PTX, Format.LTOIR),
    SourceCodeType.PTX: (Format.CUBIN,),
}


class Writable(Protocol):
    def write(self, log: str, /) -> object: ...


class UnknownLanguageError(ArgumentError, RuntimeError):
    """A wrong code_type, and the RuntimeError that programs for NVIDIA's cuda.core catch."""


def _as_expressions(given: Iterable[str | bytes] | None) -> dict[str, str | bytes]:
    """Map each name expression's text to the object that the caller will look it up by."""
    if not isinstance(given, Iterable) and not given:
        return {}
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise TypeError(f"name_expressions must be a sequence of str, got {given!r}")
    return {
        string(item.decode() if isinstance(item, bytes) else item, "a name expression")[0]: item
        for item in given
    }


cdef class ProgramBase:
    """The C half of `Program`, which is a Python class so that it can be patched and inspected."""

    cdef int _read(self, code, code_type, options) except -1:
        try:
            self._language = as_member(SourceCodeType, code_type, "code_type")
        except ValueError as error:
            raise UnknownLanguageError(f"Unsupported code_type: {error}") from None
        options = as_options(ProgramOptions, options)
        self._settings = settings_of(options)
        self._arch = arch_of(options)
        self._name = self._file = string(options.name, "name")[0]
        if isinstance(code, os.PathLike):
            self._file = os.fsdecode(code)
            self._name = self._file if self._name == ProgramOptions.name else self._name
            code = Path(self._file).read_bytes()
        if not isinstance(code, str | bytes | bytearray):
            raise TypeError(f"code must be str, bytes or a Path, got {type(code).__name__}")
        clean = text.clean_ir if self._language == SourceCodeType.NVVM else text.clean
        self._code = clean(code, self._file)
        return 0

    cdef int _vet(self) except -1:
        if self._language == SourceCodeType.PTX:
            linking.vet([Image(self._code, Format.PTX, self._file)], self._arch, self._settings)
        else:
            refuse_essentials(self._settings, _COMPILERS[self._language])
        return 0

    cdef object _job_for(self, target_type, list expressions):
        code = self._code  # Another thread's close() cannot drop this reference.
        if code is None:
            raise RuntimeError("Program has been closed")
        target = as_member(Format, target_type, "target_type")
        if target not in (targets := _TARGETS[self._language]):
            choices = ", ".join(f'"{choice}"' for choice in targets)
            raise ValueError(
                f'Unsupported target_type "{target}": {self._language} gives {choices}'
            )
        request = self._arch, self._settings, target
        if self._language == SourceCodeType.CXX:
            from cuda.core._toolchain.nvrtc import NvrtcJob

            return NvrtcJob(code, self._file, *request, expressions)
        if self._language == SourceCodeType.NVVM:
            from cuda.core._toolchain.nvvm import NvvmJob

            return NvvmJob(code, self._file, *request)
        return linking.link_job([Image(code, Format.PTX, self._file)], *request)

    cdef object compile_to(self, target_type, name_expressions=(), logs=None, cache=None):
        if logs is not None and not hasattr(logs, "write"):
            raise TypeError(f"logs must have a write method, got {type(logs).__name__}")
        expressions = _as_expressions(name_expressions)
        if expressions and self._language != SourceCodeType.CXX:
            warn(f"name_expressions are for C++, and are ignored for {self._language}")
            expressions = {}
        job = self._job = self._job_for(target_type, list(expressions))
        code = caching.run(job, cache, expressions)
        if logs is not None and job.log:
            logs.write(job.log)
        symbols = {expressions[name]: symbol for name, symbol in job.symbols.items()}
        return ObjectCode._make(code, job.target, self._name, symbols)


class Program(ProgramBase):
    """Compiles CUDA C++ ("c++"), PTX ("ptx") or NVVM IR ("nvvm"). No driver is needed.

    `code` is the source itself, or a `pathlib.Path` to it. A file's folder is searched for the
    headers that it includes, and the toolkit's headers are found by themselves.
    """

    def __init__(
        ProgramBase self not None,
        code: Source,
        code_type: SourceCodeType | str,
        options: ProgramOptions | dict[str, Any] | None = None,
    ) -> None:
        self._read(code, code_type, options)
        self._vet()

    def compile(
        ProgramBase self not None,
        target_type: Format | str,
        name_expressions: Iterable[str | bytes] | None = (),
        logs: Writable | None = None,
        *,
        cache: ProgramCacheResource | None = None,
    ) -> ObjectCode:
        """Compile to "cubin", "ptx" or "ltoir". A Program may be compiled many times.

        Args:
            target_type: The format to make.
            name_expressions: C++ names, such as ``"scale<float>"``, to instantiate. The result's
                `get_kernel` then takes the same text.
            logs: An object with ``write``, which gets the compiler's warnings.
            cache: A store to look in first, and to add the result to. The key covers the source,
                every header that it can reach, the options and the compiler.
        """
        return self.compile_to(target_type, name_expressions, logs, cache)

    @property
    def backend(ProgramBase self not None) -> Backend:
        """The library that compiles this. For PTX it is `Linker.which_backend()`."""
        return _COMPILERS.get(self._language) or link_backend()

    @property
    def handle(ProgramBase self not None) -> Any:
        """The backend's own object, as of the last compile; null once closed."""
        if self._code is None:
            return 0
        job = self._job = self._job or self._job_for(_TARGETS[self._language][0], [])
        return job.native()

    @property
    def pch_status(ProgramBase self not None) -> PCHStatusType | None:
        """Whether the last compile made a precompiled header; None if it was not asked to."""
        return None if self._job is None else self._job.pch_status

    @property
    def is_closed(ProgramBase self not None) -> bool:
        """Whether `close` was called."""
        return self._code is None

    def close(ProgramBase self not None) -> None:
        """Let go of the source and the compiler's state."""
        self._code = self._job = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Program cannot be copied or pickled: its source or its ObjectCode can")

    def __repr__(ProgramBase self not None) -> str:
        return "<Program closed>" if self._code is None else f"<Program {self._name!r}>"


cdef ProgramBase new_program(const char* code, Py_ssize_t size, code_type, options=None):
    if code == NULL or size < 0:
        raise ValueError(f"code must not be NULL, nor size negative; size is {size}")
    return Program(code[:size], code_type, options)


def make_program_cache_key(
    *,
    code: Source,
    code_type: SourceCodeType | str,
    options: ProgramOptions | dict[str, Any] | None,
    target_type: Format | str,
    name_expressions: Iterable[str | bytes] = (),
    extra_digest: bytes | None = None,
) -> bytes:
    """Return the key under which `Program.compile` would cache this compile.

    Headers are followed and hashed. `extra_digest` stands for anything else that the result
    depends on; it is required where the inputs cannot be followed.
    """
    cdef ProgramBase program = ProgramBase()
    program._read(code, code_type, options)  # A key needs no backend to have vetted the code.
    job = program._job_for(target_type, list(_as_expressions(name_expressions)))
    if extra_digest is not None:
        if not isinstance(extra_digest, bytes | bytearray | memoryview):
            raise TypeError(f"extra_digest must be bytes, got {type(extra_digest).__name__}")
        extra_digest = bytes(extra_digest)
    writes = [name for name in job.uncacheable if name not in ("pch", "use_pch")]
    if writes:
        raise ValueError(f"{writes[0]} writes a file, which a cache hit would skip")
    inputs = job.inputs()
    if extra_digest is None and (job.uncacheable or not inputs.is_complete):
        raise ValueError(
            "a precompiled header, or an include that a macro names, cannot be followed: "
            "pass an extra_digest that covers it"
        )
    return caching.key_for(job, inputs, extra_digest)
