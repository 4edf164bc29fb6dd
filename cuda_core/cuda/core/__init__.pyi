# Written by tools/make_stubs.py. Do not edit.
from cuda.core._context import Context
from cuda.core._device import Device
from cuda.core._event import Event, EventOptions
from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core._launch.host import HOST_COPY_FN, host_launch, pack_host_copy_args
from cuda.core._launch.launch import launch
from cuda.core._linker import Linker
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._memory.device import DeviceMemoryResource
from cuda.core._memory.legacy import LegacyPinnedMemoryResource
from cuda.core._object_code import ObjectCode
from cuda.core._program import Program
from cuda.core._stream import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Stream,
    StreamOptions,
)
from cuda.core._toolchain.options import LinkerOptions, ProgramOptions
from cuda.core._utils.cuda_utils import CUDAError, CUDAOutOfMemoryError, CUDAWarning, NVRTCError
from cuda.core._version import __version__ as __version__

from . import jit as jit
from . import typing as typing
from . import utils as utils

__all__ = [
    "HOST_COPY_FN",
    "LEGACY_DEFAULT_STREAM",
    "PER_THREAD_DEFAULT_STREAM",
    "Buffer",
    "CUDAError",
    "CUDAOutOfMemoryError",
    "CUDAWarning",
    "Context",
    "Device",
    "DeviceMemoryResource",
    "Event",
    "EventOptions",
    "Kernel",
    "LaunchConfig",
    "LegacyPinnedMemoryResource",
    "Linker",
    "LinkerOptions",
    "MemoryResource",
    "NVRTCError",
    "ObjectCode",
    "Program",
    "ProgramOptions",
    "Stream",
    "StreamOptions",
    "host_launch",
    "launch",
    "pack_host_copy_args",
]
_INDEPENDENT: bool
