# Written by tools/make_stubs.py. Do not edit.
"""Linker: several ObjectCodes in, one out."""

from typing import Any, NoReturn

from cuda.core._object_code import ObjectCode
from cuda.core._toolchain.cache import ProgramCacheResource
from cuda.core._toolchain.options import LinkerOptions
from cuda.core.typing import CompilerBackendType
from cuda.core.typing import ObjectCodeFormatType as Format

class LinkerBase:
    """The C half of `Linker`, which is a Python class so that it can be patched and inspected."""

    def __init__(self) -> None: ...

class Linker(LinkerBase):
    """Links ObjectCodes, with nvJitLink if it is installed and otherwise with the driver.

    An input or an option that is wrong in itself raises here, and an unresolved name in `link`.
    """

    def __init__(
        self: LinkerBase,
        *object_codes: ObjectCode,
        options: LinkerOptions | dict[str, Any] | None = None,
    ) -> None: ...
    @classmethod
    def which_backend(cls) -> CompilerBackendType:
        """Return the backend that every link in this process uses: NVJITLINK or DRIVER.

        Compile to "ltoir" for nvJitLink and to "ptx" for the driver, which reads no LTO-IR. The
        choice is made once, and needs no GPU or driver. ``CUDA_CORE_LINKER`` forces it.
        """

    def link(
        self: LinkerBase, target_type: Format | str, *, cache: ProgramCacheResource | None = None
    ) -> ObjectCode:
        """Link to "cubin", or under nvJitLink from LTO-IR to "ptx" or "ltoir".

        `cache` is a store to look in first, and to add the result to.
        """

    def get_info_log(self: LinkerBase) -> str:
        """Return what the last link reported, errors apart."""

    def get_error_log(self: LinkerBase) -> str:
        """Return the errors of the last link."""

    @property
    def handle(self: LinkerBase) -> Any:
        """The backend's own object, as of the last link; null once closed."""

    @property
    def is_closed(self: LinkerBase) -> bool:
        """Whether `close` was called."""

    def close(self: LinkerBase) -> None:
        """Let go of the inputs and the linker's state. The logs stay."""

    def __reduce__(self) -> NoReturn: ...
