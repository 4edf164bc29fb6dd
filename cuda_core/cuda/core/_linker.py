"""Linker: several ObjectCodes in, one out."""

from __future__ import annotations

from typing import Any, NoReturn

from cuda.core._object_code import ObjectCode
from cuda.core._toolchain import caching, linking
from cuda.core._toolchain.cache import ProgramCacheResource
from cuda.core._toolchain.images import Image
from cuda.core._toolchain.jobs import Job
from cuda.core._toolchain.option_table import settings_of, string
from cuda.core._toolchain.options import LinkerOptions, arch_of
from cuda.core._toolchain.probe import probe
from cuda.core._utils.checks import as_member, as_options, expect
from cuda.core.typing import CompilerBackendType
from cuda.core.typing import ObjectCodeFormatType as Format


class Linker:
    """Links ObjectCodes, with nvJitLink if it is installed and otherwise with the driver.

    An input or an option that is wrong in itself raises here, and an unresolved name in `link`.
    """

    _images: list[Image] | None = None
    _job: Job | None = None
    _logs = ("", "")

    def __init__(
        self, *object_codes: ObjectCode, options: LinkerOptions | dict[str, Any] | None = None
    ) -> None:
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

    @classmethod
    def which_backend(cls) -> CompilerBackendType:
        """Return the backend that every link in this process uses: NVJITLINK or DRIVER.

        Compile to "ltoir" for nvJitLink and to "ptx" for the driver, which reads no LTO-IR. The
        choice is made once, and needs no GPU or driver. ``CUDA_CORE_LINKER`` forces it.
        """
        return probe().backend

    def _job_for(self, target: Format) -> Job:
        if (images := self._images) is None:
            raise RuntimeError("Linker has been closed")
        job = self._job = linking.link_job(images, self._arch, self._settings, target)
        return job

    def link(
        self, target_type: Format | str, *, cache: ProgramCacheResource | None = None
    ) -> ObjectCode:
        """Link to "cubin", or under nvJitLink from LTO-IR to "ptx" or "ltoir".

        `cache` is a store to look in first, and to add the result to.
        """
        target = as_member(Format, target_type, "target_type")
        if target not in linking.TARGETS:
            raise ValueError(f'Unsupported target type "{target}": use "cubin", "ptx" or "ltoir"')
        job = self._job_for(target)
        try:
            return ObjectCode._make(caching.run(job, cache), target, self._name)
        finally:
            self._logs = job.log, job.error_log

    def get_info_log(self) -> str:
        """Return what the last link reported, errors apart."""
        return self._logs[0]

    def get_error_log(self) -> str:
        """Return the errors of the last link."""
        return self._logs[1]

    @property
    def handle(self) -> Any:
        """The backend's own object, as of the last link; null once closed."""
        if self._images is None:
            return 0
        return (self._job or self._job_for(linking.usual_target(self._settings))).native()

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._images is None

    def close(self) -> None:
        """Let go of the inputs and the linker's state. The logs stay."""
        self._images = self._job = None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Linker cannot be copied or pickled: its inputs or its result can")
