"""Linking through the driver."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

from cuda.core._context import context_on, device_ordinal
from cuda.core._handle import Handle, Scope
from cuda.core._toolchain import arch as architectures
from cuda.core._toolchain.images import Image, check, made_by
from cuda.core._toolchain.jobs import Inputs, Job
from cuda.core._toolchain.option_table import Settings, flags_for
from cuda.core._toolchain.probe import probe
from cuda.core._utils import libraries
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError, as_log, driver_error
from cuda.core.typing import CompilerBackendType as Backend
from cuda.core.typing import ObjectCodeFormatType as Format

_LOG_BYTES = 1 << 16
_INPUTS = {Format.FATBIN: "FATBINARY"}  # The others are spelled alike.


class DriverLinkJob(Job):
    """Links images into a cubin. It needs a GPU, and reads no LTO-IR."""

    def __init__(
        self, images: Sequence[Image], arch: str | None, settings: Settings, target: Format
    ) -> None:
        super().__init__(settings, target)
        why = f"The driver is the link backend because {probe().reason}"
        if target != Format.CUBIN:
            raise UnsupportedError(f'the driver links only to "cubin", not to "{target}". {why}')
        for image in images:
            if image.format == Format.LTOIR:
                raise UnsupportedError(
                    f"{image.name} is LTO-IR, which only nvJitLink reads. Compile it to PTX when "
                    f"Linker.which_backend() is the driver. {why}"
                )
        self._images = images
        self._arch = arch
        self._flags = flags_for(settings, Backend.DRIVER)
        self._info, self._errors = bytearray(_LOG_BYTES), bytearray(_LOG_BYTES)

    def inputs(self) -> Inputs:
        driver = libraries.driver_version(), libraries.driver_path()
        images = [(image.format, image.code) for image in self._images]
        return Inputs([driver, architectures.or_current(self._arch), self._flags, images])

    def _options(self) -> dict[str, Any]:
        arch = architectures.or_current(self._arch)
        name = architectures.respell(arch, "CU_TARGET_COMPUTE").upper()
        if not hasattr(cu.CUjit_target, name):
            raise UnsupportedError(f"the driver's linker does not know the arch {arch!r}")
        pairs = (flag.split("=") for flag in self._flags)
        return {
            "TARGET": getattr(cu.CUjit_target, name),
            "INFO_LOG_BUFFER": self._info,
            "INFO_LOG_BUFFER_SIZE_BYTES": _LOG_BYTES,
            "ERROR_LOG_BUFFER": self._errors,
            "ERROR_LOG_BUFFER_SIZE_BYTES": _LOG_BYTES,
            **{option: int(value) for option, value in pairs},
        }

    def open(self) -> Any:
        context = context_on(device_ordinal(None))
        options = self._options()
        keys = [getattr(cu.CUjit_option, f"CU_JIT_{name}") for name in options]
        with Scope(context):
            state = cu.cuLinkCreate(len(keys), keys, list(options.values()))
        # The driver writes to the logs, and to option arrays in `state`, until it is destroyed.
        held = state, self._info, self._errors
        self.state = Handle(int(state), lambda _: cu.cuLinkDestroy(held[0]), context, state)
        return state

    def vet(self) -> None:
        for image in self._images:
            check(image)

    def run(self) -> bytes:
        self.vet()
        state = self.open()
        try:
            with Scope(context_on(device_ordinal(None))):
                for code, kind, name in self._images:
                    data = code + b"\0" if kind == Format.PTX else code
                    spelled = getattr(
                        cu.CUjitInputType, f"CU_JIT_INPUT_{_INPUTS.get(kind, kind.name)}"
                    )
                    cu.cuLinkAddData(state, spelled, data, len(data), name.encode(), 0, None, None)
                address, size = cu.cuLinkComplete(state)
        except CUDAError as error:
            if error.status is None:
                raise
            raise driver_error(error.status, self._too_new(), as_log(self._errors)) from None
        finally:
            self.log, self.error_log = as_log(self._info), as_log(self._errors)
        return ctypes.string_at(int(address), size)

    def _too_new(self) -> str:
        driver = libraries.driver_version()
        for image in self._images:
            if (release := made_by(image)) and release > driver:
                return (
                    f"{image.name} is from CUDA {release}, newer than the driver, which supports "
                    f"CUDA {driver}. Link with nvJitLink {release}, or upgrade the driver."
                )
        return ""
