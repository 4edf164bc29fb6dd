# Written by tools/make_stubs.py. Do not edit.
"""Program: source in, ObjectCode out."""

import os
from collections.abc import Iterable
from typing import Any, NoReturn, Protocol

from cuda.core._object_code import ObjectCode
from cuda.core._toolchain.cache import ProgramCacheResource
from cuda.core._toolchain.options import ProgramOptions
from cuda.core._utils.checks import ArgumentError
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

class ProgramBase:
    """The C half of `Program`, which is a Python class so that it can be patched and inspected."""

class Program(ProgramBase):
    """Compiles CUDA C++ ("c++"), PTX ("ptx") or NVVM IR ("nvvm"). No driver is needed.

    `code` is the source itself, or a `pathlib.Path` to it. A file's folder is searched for the
    headers that it includes, and the toolkit's headers are found by themselves.
    """

    def __init__(
        self: ProgramBase,
        code: Source,
        code_type: SourceCodeType | str,
        options: ProgramOptions | dict[str, Any] | None = None,
    ) -> None: ...
    def compile(
        self: ProgramBase,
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

    @property
    def backend(self: ProgramBase) -> Backend:
        """The library that compiles this. For PTX it is `Linker.which_backend()`."""

    @property
    def handle(self: ProgramBase) -> Any:
        """The backend's own object, as of the last compile; null once closed."""

    @property
    def pch_status(self: ProgramBase) -> PCHStatusType | None:
        """Whether the last compile made a precompiled header; None if it was not asked to."""

    @property
    def is_closed(self: ProgramBase) -> bool:
        """Whether `close` was called."""

    def close(self: ProgramBase) -> None:
        """Let go of the source and the compiler's state."""

    def __reduce__(self) -> NoReturn: ...
    def __repr__(self: ProgramBase) -> str: ...

def _as_expressions(given: Iterable[str | bytes] | None) -> dict[str, str | bytes]:
    """Map each name expression's text to the object that the caller will look it up by."""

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
