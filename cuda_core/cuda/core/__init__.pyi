# Written by tools/make_stubs.py. Do not edit.
from cuda.core._context import Context as Context
from cuda.core._device import Device as Device
from cuda.core._device_resources import DeviceResources as DeviceResources
from cuda.core._device_resources import SMResource as SMResource
from cuda.core._device_resources import SMResourceOptions as SMResourceOptions
from cuda.core._device_resources import WorkqueueResource as WorkqueueResource
from cuda.core._device_resources import WorkqueueResourceOptions as WorkqueueResourceOptions
from cuda.core._event import Event as Event
from cuda.core._event import EventOptions as EventOptions
from cuda.core._graphics import GraphicsResource as GraphicsResource
from cuda.core._green import ContextOptions as ContextOptions
from cuda.core._kernel import Kernel as Kernel
from cuda.core._launch.config import LaunchConfig as LaunchConfig
from cuda.core._launch.host import HOST_COPY_FN as HOST_COPY_FN
from cuda.core._launch.host import host_launch as host_launch
from cuda.core._launch.host import pack_host_copy_args as pack_host_copy_args
from cuda.core._launch.launch import launch as launch
from cuda.core._linker import Linker as Linker
from cuda.core._memory.buffer import Buffer as Buffer
from cuda.core._memory.buffer import MemoryResource as MemoryResource
from cuda.core._memory.device import DeviceMemoryResource as DeviceMemoryResource
from cuda.core._memory.device import DeviceMemoryResourceOptions as DeviceMemoryResourceOptions
from cuda.core._memory.graph import GraphMemoryResource as GraphMemoryResource
from cuda.core._memory.host import Host as Host
from cuda.core._memory.legacy import LegacyPinnedMemoryResource as LegacyPinnedMemoryResource
from cuda.core._memory.managed import ManagedBuffer as ManagedBuffer
from cuda.core._memory.managed import ManagedMemoryResource as ManagedMemoryResource
from cuda.core._memory.managed import ManagedMemoryResourceOptions as ManagedMemoryResourceOptions
from cuda.core._memory.pinned import PinnedMemoryResource as PinnedMemoryResource
from cuda.core._memory.pinned import PinnedMemoryResourceOptions as PinnedMemoryResourceOptions
from cuda.core._memory.virtual import VirtualMemoryBuffer as VirtualMemoryBuffer
from cuda.core._memory.virtual import VirtualMemoryResource as VirtualMemoryResource
from cuda.core._memory.virtual import VirtualMemoryResourceOptions as VirtualMemoryResourceOptions
from cuda.core._object_code import ObjectCode as ObjectCode
from cuda.core._program import Program as Program
from cuda.core._stream import LEGACY_DEFAULT_STREAM as LEGACY_DEFAULT_STREAM
from cuda.core._stream import PER_THREAD_DEFAULT_STREAM as PER_THREAD_DEFAULT_STREAM
from cuda.core._stream import Stream as Stream
from cuda.core._stream import StreamOptions as StreamOptions
from cuda.core._tensor_map import TensorMapDescriptor as TensorMapDescriptor
from cuda.core._tensor_map import TensorMapDescriptorOptions as TensorMapDescriptorOptions
from cuda.core._toolchain.options import LinkerOptions as LinkerOptions
from cuda.core._toolchain.options import ProgramOptions as ProgramOptions
from cuda.core._utils.cuda_utils import CUDAError as CUDAError
from cuda.core._utils.cuda_utils import CUDAOutOfMemoryError as CUDAOutOfMemoryError
from cuda.core._utils.cuda_utils import CUDAWarning as CUDAWarning
from cuda.core._utils.cuda_utils import NVRTCError as NVRTCError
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
