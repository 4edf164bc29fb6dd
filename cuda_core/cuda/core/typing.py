"""The enums, protocols and aliases that the API's signatures use."""

from __future__ import annotations

from enum import StrEnum
from typing import Protocol, SupportsInt, TypeAlias, runtime_checkable

__all__ = [
    "CompilerBackendType",
    "DevicePointerType",
    "IsStreamType",
    "ObjectCodeFormatType",
    "PCHStatusType",
    "SourceCodeType",
]

#: An address: an int, a ``CUdeviceptr``, or None for the null pointer.
DevicePointerType: TypeAlias = SupportsInt | None


class CompilerBackendType(StrEnum):
    """The library that compiles or links."""

    NVRTC = "NVRTC"
    NVVM = "NVVM"
    NVJITLINK = "nvJitLink"
    DRIVER = "driver"


class SourceCodeType(StrEnum):
    """The languages that a Program takes."""

    CXX = "c++"
    PTX = "ptx"
    NVVM = "nvvm"


class ObjectCodeFormatType(StrEnum):
    """The formats that an ObjectCode holds."""

    PTX = "ptx"
    CUBIN = "cubin"
    LTOIR = "ltoir"
    FATBIN = "fatbin"
    OBJECT = "object"
    LIBRARY = "library"


class PCHStatusType(StrEnum):
    """What became of a request to make a precompiled header."""

    CREATED = "created"
    NOT_ATTEMPTED = "not_attempted"
    FAILED = "failed"


@runtime_checkable
class IsStreamType(Protocol):
    """Any library's stream."""

    def __cuda_stream__(self) -> tuple[int, int]:
        """Return the protocol's version, 0, and the stream's address."""
