# Written by tools/make_stubs.py. Do not edit.
from cuda.core._context import Context
from cuda.core._device import Device
from cuda.core._device_resources import (
    DeviceResources,
    SMResource,
    SMResourceOptions,
    WorkqueueResource,
    WorkqueueResourceOptions,
)
from cuda.core._event import Event, EventOptions
from cuda.core._graphics import GraphicsResource
from cuda.core._green import ContextOptions
from cuda.core._kernel import Kernel
from cuda.core._launch.config import LaunchConfig
from cuda.core._launch.host import HOST_COPY_FN, host_launch, pack_host_copy_args
from cuda.core._launch.launch import launch
from cuda.core._linker import Linker
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._memory.device import DeviceMemoryResource, DeviceMemoryResourceOptions
from cuda.core._memory.graph import GraphMemoryResource
from cuda.core._memory.host import Host
from cuda.core._memory.legacy import LegacyPinnedMemoryResource
from cuda.core._memory.managed import (
    ManagedBuffer,
    ManagedMemoryResource,
    ManagedMemoryResourceOptions,
)
from cuda.core._memory.pinned import PinnedMemoryResource, PinnedMemoryResourceOptions
from cuda.core._memory.virtual import (
    VirtualMemoryBuffer,
    VirtualMemoryResource,
    VirtualMemoryResourceOptions,
)
from cuda.core._object_code import ObjectCode
from cuda.core._program import Program
from cuda.core._stream import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Stream,
    StreamOptions,
)
from cuda.core._tensor_map import TensorMapDescriptor, TensorMapDescriptorOptions
from cuda.core._toolchain.options import LinkerOptions, ProgramOptions
from cuda.core._utils.cuda_utils import CUDAError, CUDAOutOfMemoryError, CUDAWarning, NVRTCError
from cuda.core._version import __version__ as __version__

from . import checkpoint as checkpoint
from . import graph as graph
from . import jit as jit
from . import system as system
from . import texture as texture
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
    "ContextOptions",
    "Device",
    "DeviceMemoryResource",
    "DeviceMemoryResourceOptions",
    "DeviceResources",
    "Event",
    "EventOptions",
    "GraphMemoryResource",
    "GraphicsResource",
    "Host",
    "Kernel",
    "LaunchConfig",
    "LegacyPinnedMemoryResource",
    "Linker",
    "LinkerOptions",
    "ManagedBuffer",
    "ManagedMemoryResource",
    "ManagedMemoryResourceOptions",
    "MemoryResource",
    "NVRTCError",
    "ObjectCode",
    "PinnedMemoryResource",
    "PinnedMemoryResourceOptions",
    "Program",
    "ProgramOptions",
    "SMResource",
    "SMResourceOptions",
    "Stream",
    "StreamOptions",
    "TensorMapDescriptor",
    "TensorMapDescriptorOptions",
    "VirtualMemoryBuffer",
    "VirtualMemoryResource",
    "VirtualMemoryResourceOptions",
    "WorkqueueResource",
    "WorkqueueResourceOptions",
    "host_launch",
    "launch",
    "pack_host_copy_args",
]
_INDEPENDENT: bool
