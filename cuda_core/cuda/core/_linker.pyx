"""Linker: several ObjectCodes in, one out."""

from typing import Any, NoReturn

from cuda.core._object_code import ObjectCode
from cuda.core._toolchain import caching, linking
from cuda.core._toolchain.cache import ProgramCacheResource
from cuda.core._toolchain.option_table import settings_of, string
from cuda.core._toolchain.options import LinkerOptions, arch_of
from cuda.core._toolchain.probe import probe
from cuda.core._utils.checks import as_member, as_options, expect
from cuda.core.typing import CompilerBackendType
from cuda.core.typing import ObjectCodeFormatType as Format


cdef class LinkerBase:
    """The C half of `Linker`, which is a Python class so that it can be patched and inspected."""

    def __cinit__(self) -> None:
        self.info_log = self.error_log = ""

    cdef int _read(self, tuple object_codes, options) except -1:
        if not object_codes:
            raise ValueError("At least one ObjectCode object must be provided")
        images = [expect(code, ObjectCode, "each input")._image for code in object_codes]
        options = as_options(LinkerOptions, options)
        self._settings = settings_of(options)
        self._arch = arch_of(options)
        self._name = string(options.name, "name")[0]
        if options.link_time_optimization is False and Format.LTOIR in {x.format for x in images}:
            raise ValueError("an input is LTO-IR, which link_time_optimization=False cannot link")
        linking.vet(images, self._arch, self._settings)
        self._images = images
        return 0

    cdef object _job_for(self, target):
        images = self._images  # Another thread's close() cannot drop this reference.
        if images is None:
            raise RuntimeError("Linker has been closed")
        job = self._job = linking.link_job(images, self._arch, self._settings, target)
        return job

    cdef object link_to(self, target_type, cache=None):
        target = as_member(Format, target_type, "target_type")
        if target not in linking.TARGETS:
            raise ValueError(f'Unsupported target type "{target}": use "cubin", "ptx" or "ltoir"')
        job = self._job_for(target)
        try:
            return ObjectCode._make(caching.run(job, cache), target, self._name)
        finally:
            self.info_log, self.error_log = job.log, job.error_log


class Linker(LinkerBase):
    """Links ObjectCodes, with nvJitLink if it is installed and otherwise with the driver.

    An input or an option that is wrong in itself raises here, and an unresolved name in `link`.
    """

    def __init__(
        LinkerBase self not None,
        *object_codes: ObjectCode,
        options: LinkerOptions | dict[str, Any] | None = None,
    ) -> None:
        self._read(object_codes, options)

    @classmethod
    def which_backend(cls) -> CompilerBackendType:
        """Return the backend that every link in this process uses: NVJITLINK or DRIVER.

        Compile to "ltoir" for nvJitLink and to "ptx" for the driver, which reads no LTO-IR. The
        choice is made once, and needs no GPU or driver. ``CUDA_CORE_LINKER`` forces it.
        """
        return link_backend()

    def link(
        LinkerBase self not None,
        target_type: Format | str,
        *,
        cache: ProgramCacheResource | None = None,
    ) -> ObjectCode:
        """Link to "cubin", or under nvJitLink from LTO-IR to "ptx" or "ltoir".

        `cache` is a store to look in first, and to add the result to.
        """
        return self.link_to(target_type, cache)

    def get_info_log(LinkerBase self not None) -> str:
        """Return what the last link reported, errors apart."""
        return self.info_log

    def get_error_log(LinkerBase self not None) -> str:
        """Return the errors of the last link."""
        return self.error_log

    @property
    def handle(LinkerBase self not None) -> Any:
        """The backend's own object, as of the last link; null once closed."""
        if self._images is None:
            return 0
        return (self._job or self._job_for(linking.usual_target(self._settings))).native()

    @property
    def is_closed(LinkerBase self not None) -> bool:
        """Whether `close` was called."""
        return self._images is None

    def close(LinkerBase self not None) -> None:
        """Let go of the inputs and the linker's state. The logs stay."""
        self._images = self._job = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Linker cannot be copied or pickled: its inputs or its result can")


cdef LinkerBase new_linker(object_codes, options=None):
    return Linker(*object_codes, options=options)


cdef object link_backend():
    return probe().backend
