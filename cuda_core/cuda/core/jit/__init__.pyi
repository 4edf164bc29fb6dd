# Written by tools/make_stubs.py. Do not edit.
"""Compiles Python functions to GPU kernels.

``from cuda.core import jit as cuda`` takes the place of ``from numba import cuda``."""

from cuda.core._utils.cuda_utils import CUDAError as CudaSupportError
from cuda.core._utils.cuda_utils import CUDAError as _CUDAError
from cuda.core.jit import bf16 as bf16
from cuda.core.jit import config as config
from cuda.core.jit import cudadrv as cudadrv
from cuda.core.jit import devicearray as devicearray
from cuda.core.jit import errors as errors
from cuda.core.jit import extending as extending
from cuda.core.jit import fp8 as fp8
from cuda.core.jit import launchconfig as launchconfig
from cuda.core.jit import libdevice as libdevice
from cuda.core.jit import random as random
from cuda.core.jit import tiles as tiles
from cuda.core.jit import types as types
from cuda.core.jit._algorithms.reduction import Reduce as Reduce
from cuda.core.jit._algorithms.reduction import Reduce as reduce
from cuda.core.jit._algorithms.ufuncs.elementwise import vectorize as vectorize
from cuda.core.jit._algorithms.ufuncs.generalised import guvectorize as guvectorize
from cuda.core.jit._arrays.allocation import as_cuda_array as as_cuda_array
from cuda.core.jit._arrays.allocation import device_array as device_array
from cuda.core.jit._arrays.allocation import device_array_like as device_array_like
from cuda.core.jit._arrays.allocation import from_cuda_array_interface as from_cuda_array_interface
from cuda.core.jit._arrays.allocation import is_cuda_array as is_cuda_array
from cuda.core.jit._arrays.allocation import to_device as to_device
from cuda.core.jit._arrays.host import managed_array as managed_array
from cuda.core.jit._arrays.host import mapped as mapped
from cuda.core.jit._arrays.host import mapped_array as mapped_array
from cuda.core.jit._arrays.host import mapped_array_like as mapped_array_like
from cuda.core.jit._arrays.host import pinned as pinned
from cuda.core.jit._arrays.host import pinned_array as pinned_array
from cuda.core.jit._arrays.host import pinned_array_like as pinned_array_like
from cuda.core.jit._arrays.raw_copies import device_memory_size as _device_memory_size
from cuda.core.jit._arrays.raw_copies import device_memset as _device_memset
from cuda.core.jit._arrays.raw_copies import device_pointer as _device_pointer
from cuda.core.jit._arrays.raw_copies import device_to_device as _device_to_device
from cuda.core.jit._arrays.raw_copies import device_to_host as _device_to_host
from cuda.core.jit._arrays.raw_copies import host_to_device as _host_to_device
from cuda.core.jit._arrays.raw_copies import is_device_memory as _is_device_memory
from cuda.core.jit._arrays.textures import Surface as Surface
from cuda.core.jit._arrays.textures import Texture as Texture
from cuda.core.jit._arrays.textures import to_surface as to_surface
from cuda.core.jit._arrays.textures import to_texture as to_texture
from cuda.core.jit._compiler.frontend.source import from_source as from_source
from cuda.core.jit._dispatch.ahead_of_time import compile as compile
from cuda.core.jit._dispatch.ahead_of_time import compile_all as compile_all
from cuda.core.jit._dispatch.ahead_of_time import (
    compile_for_current_device as compile_for_current_device,
)
from cuda.core.jit._dispatch.ahead_of_time import compile_ptx as compile_ptx
from cuda.core.jit._dispatch.ahead_of_time import (
    compile_ptx_for_current_device as compile_ptx_for_current_device,
)
from cuda.core.jit._dispatch.decorator import declare_device as declare_device
from cuda.core.jit._dispatch.decorator import jit as jit
from cuda.core.jit._dispatch.staging import In as In
from cuda.core.jit._dispatch.staging import InOut as InOut
from cuda.core.jit._dispatch.staging import Out as Out
from cuda.core.jit._frameworks.jax_calls import jax_call as jax_call
from cuda.core.jit._frameworks.torch_ops import torch_op as torch_op
from cuda.core.jit._language.arrays import Array as Array
from cuda.core.jit._language.arrays import Tile as Tile
from cuda.core.jit._language.intrinsics import intrinsic as intrinsic
from cuda.core.jit._language.typed import activemask as activemask
from cuda.core.jit._language.typed import all_sync as all_sync
from cuda.core.jit._language.typed import any_sync as any_sync
from cuda.core.jit._language.typed import atomic as atomic
from cuda.core.jit._language.typed import ballot_sync as ballot_sync
from cuda.core.jit._language.typed import block as block
from cuda.core.jit._language.typed import blockDim as blockDim
from cuda.core.jit._language.typed import blockIdx as blockIdx
from cuda.core.jit._language.typed import brev as brev
from cuda.core.jit._language.typed import carray as carray
from cuda.core.jit._language.typed import cbrt as cbrt
from cuda.core.jit._language.typed import cg as cg
from cuda.core.jit._language.typed import char1 as char1
from cuda.core.jit._language.typed import char2 as char2
from cuda.core.jit._language.typed import char3 as char3
from cuda.core.jit._language.typed import char4 as char4
from cuda.core.jit._language.typed import cluster as cluster
from cuda.core.jit._language.typed import clz as clz
from cuda.core.jit._language.typed import compute_capability as compute_capability
from cuda.core.jit._language.typed import const as const
from cuda.core.jit._language.typed import double1 as double1
from cuda.core.jit._language.typed import double2 as double2
from cuda.core.jit._language.typed import double3 as double3
from cuda.core.jit._language.typed import double4 as double4
from cuda.core.jit._language.typed import eq_sync as eq_sync
from cuda.core.jit._language.typed import farray as farray
from cuda.core.jit._language.typed import ffs as ffs
from cuda.core.jit._language.typed import float1 as float1
from cuda.core.jit._language.typed import float2 as float2
from cuda.core.jit._language.typed import float3 as float3
from cuda.core.jit._language.typed import float4 as float4
from cuda.core.jit._language.typed import float32x1 as float32x1
from cuda.core.jit._language.typed import float32x2 as float32x2
from cuda.core.jit._language.typed import float32x3 as float32x3
from cuda.core.jit._language.typed import float32x4 as float32x4
from cuda.core.jit._language.typed import float64x1 as float64x1
from cuda.core.jit._language.typed import float64x2 as float64x2
from cuda.core.jit._language.typed import float64x3 as float64x3
from cuda.core.jit._language.typed import float64x4 as float64x4
from cuda.core.jit._language.typed import fma as fma
from cuda.core.jit._language.typed import fp16 as fp16
from cuda.core.jit._language.typed import grid as grid
from cuda.core.jit._language.typed import gridDim as gridDim
from cuda.core.jit._language.typed import gridsize as gridsize
from cuda.core.jit._language.typed import int1 as int1
from cuda.core.jit._language.typed import int2 as int2
from cuda.core.jit._language.typed import int3 as int3
from cuda.core.jit._language.typed import int4 as int4
from cuda.core.jit._language.typed import int8x1 as int8x1
from cuda.core.jit._language.typed import int8x2 as int8x2
from cuda.core.jit._language.typed import int8x3 as int8x3
from cuda.core.jit._language.typed import int8x4 as int8x4
from cuda.core.jit._language.typed import int16x1 as int16x1
from cuda.core.jit._language.typed import int16x2 as int16x2
from cuda.core.jit._language.typed import int16x3 as int16x3
from cuda.core.jit._language.typed import int16x4 as int16x4
from cuda.core.jit._language.typed import int32x1 as int32x1
from cuda.core.jit._language.typed import int32x2 as int32x2
from cuda.core.jit._language.typed import int32x3 as int32x3
from cuda.core.jit._language.typed import int32x4 as int32x4
from cuda.core.jit._language.typed import int64x1 as int64x1
from cuda.core.jit._language.typed import int64x2 as int64x2
from cuda.core.jit._language.typed import int64x3 as int64x3
from cuda.core.jit._language.typed import int64x4 as int64x4
from cuda.core.jit._language.typed import laneid as laneid
from cuda.core.jit._language.typed import lanemask_lt as lanemask_lt
from cuda.core.jit._language.typed import ldca as ldca
from cuda.core.jit._language.typed import ldcg as ldcg
from cuda.core.jit._language.typed import ldcs as ldcs
from cuda.core.jit._language.typed import ldcv as ldcv
from cuda.core.jit._language.typed import ldlu as ldlu
from cuda.core.jit._language.typed import literal_unroll as literal_unroll
from cuda.core.jit._language.typed import load_vector as load_vector
from cuda.core.jit._language.typed import local as local
from cuda.core.jit._language.typed import long1 as long1
from cuda.core.jit._language.typed import long2 as long2
from cuda.core.jit._language.typed import long3 as long3
from cuda.core.jit._language.typed import long4 as long4
from cuda.core.jit._language.typed import longlong1 as longlong1
from cuda.core.jit._language.typed import longlong2 as longlong2
from cuda.core.jit._language.typed import longlong3 as longlong3
from cuda.core.jit._language.typed import longlong4 as longlong4
from cuda.core.jit._language.typed import make_tensor_map as make_tensor_map
from cuda.core.jit._language.typed import match_all_sync as match_all_sync
from cuda.core.jit._language.typed import match_any_sync as match_any_sync
from cuda.core.jit._language.typed import nanosleep as nanosleep
from cuda.core.jit._language.typed import popc as popc
from cuda.core.jit._language.typed import selp as selp
from cuda.core.jit._language.typed import shared as shared
from cuda.core.jit._language.typed import shfl_down_sync as shfl_down_sync
from cuda.core.jit._language.typed import shfl_sync as shfl_sync
from cuda.core.jit._language.typed import shfl_up_sync as shfl_up_sync
from cuda.core.jit._language.typed import shfl_xor_sync as shfl_xor_sync
from cuda.core.jit._language.typed import short1 as short1
from cuda.core.jit._language.typed import short2 as short2
from cuda.core.jit._language.typed import short3 as short3
from cuda.core.jit._language.typed import short4 as short4
from cuda.core.jit._language.typed import stcg as stcg
from cuda.core.jit._language.typed import stcs as stcs
from cuda.core.jit._language.typed import store_vector as store_vector
from cuda.core.jit._language.typed import stwb as stwb
from cuda.core.jit._language.typed import stwt as stwt
from cuda.core.jit._language.typed import syncthreads as syncthreads
from cuda.core.jit._language.typed import syncthreads_and as syncthreads_and
from cuda.core.jit._language.typed import syncthreads_count as syncthreads_count
from cuda.core.jit._language.typed import syncthreads_or as syncthreads_or
from cuda.core.jit._language.typed import syncwarp as syncwarp
from cuda.core.jit._language.typed import threadfence as threadfence
from cuda.core.jit._language.typed import threadfence_block as threadfence_block
from cuda.core.jit._language.typed import threadfence_system as threadfence_system
from cuda.core.jit._language.typed import threadIdx as threadIdx
from cuda.core.jit._language.typed import uchar1 as uchar1
from cuda.core.jit._language.typed import uchar2 as uchar2
from cuda.core.jit._language.typed import uchar3 as uchar3
from cuda.core.jit._language.typed import uchar4 as uchar4
from cuda.core.jit._language.typed import uint1 as uint1
from cuda.core.jit._language.typed import uint2 as uint2
from cuda.core.jit._language.typed import uint3 as uint3
from cuda.core.jit._language.typed import uint4 as uint4
from cuda.core.jit._language.typed import uint8x1 as uint8x1
from cuda.core.jit._language.typed import uint8x2 as uint8x2
from cuda.core.jit._language.typed import uint8x3 as uint8x3
from cuda.core.jit._language.typed import uint8x4 as uint8x4
from cuda.core.jit._language.typed import uint16x1 as uint16x1
from cuda.core.jit._language.typed import uint16x2 as uint16x2
from cuda.core.jit._language.typed import uint16x3 as uint16x3
from cuda.core.jit._language.typed import uint16x4 as uint16x4
from cuda.core.jit._language.typed import uint32x1 as uint32x1
from cuda.core.jit._language.typed import uint32x2 as uint32x2
from cuda.core.jit._language.typed import uint32x3 as uint32x3
from cuda.core.jit._language.typed import uint32x4 as uint32x4
from cuda.core.jit._language.typed import uint64x1 as uint64x1
from cuda.core.jit._language.typed import uint64x2 as uint64x2
from cuda.core.jit._language.typed import uint64x3 as uint64x3
from cuda.core.jit._language.typed import uint64x4 as uint64x4
from cuda.core.jit._language.typed import ulong1 as ulong1
from cuda.core.jit._language.typed import ulong2 as ulong2
from cuda.core.jit._language.typed import ulong3 as ulong3
from cuda.core.jit._language.typed import ulong4 as ulong4
from cuda.core.jit._language.typed import ulonglong1 as ulonglong1
from cuda.core.jit._language.typed import ulonglong2 as ulonglong2
from cuda.core.jit._language.typed import ulonglong3 as ulonglong3
from cuda.core.jit._language.typed import ulonglong4 as ulonglong4
from cuda.core.jit._language.typed import ushort1 as ushort1
from cuda.core.jit._language.typed import ushort2 as ushort2
from cuda.core.jit._language.typed import ushort3 as ushort3
from cuda.core.jit._language.typed import ushort4 as ushort4
from cuda.core.jit._language.typed import warp as warp
from cuda.core.jit._language.typed import warpsize as warpsize
from cuda.core.jit._libraries.exporting import export_library as export_library
from cuda.core.jit._libraries.loading import load_library as load_library
from cuda.core.jit._replacement import replace_numba as replace_numba
from cuda.core.jit._targets.devices import Context as _Context
from cuda.core.jit._targets.devices import Device as _Device
from cuda.core.jit._targets.devices import MemoryInfo as MemoryInfo
from cuda.core.jit._targets.devices import MemoryInfo as _MemoryInfo
from cuda.core.jit._targets.devices import close as _close
from cuda.core.jit._targets.devices import close as close
from cuda.core.jit._targets.devices import current_context as _current_context
from cuda.core.jit._targets.devices import current_context as current_context
from cuda.core.jit._targets.devices import defer_cleanup as defer_cleanup
from cuda.core.jit._targets.devices import get_current_device as get_current_device
from cuda.core.jit._targets.devices import gpus as _gpus
from cuda.core.jit._targets.devices import gpus as gpus
from cuda.core.jit._targets.devices import is_available as is_available
from cuda.core.jit._targets.devices import list_devices as list_devices
from cuda.core.jit._targets.devices import require_context as _require_context
from cuda.core.jit._targets.devices import require_context as require_context
from cuda.core.jit._targets.devices import select_device as select_device
from cuda.core.jit._targets.devices import synchronize as synchronize
from cuda.core.jit._targets.diagnostics import _compiler_version as __compiler_version
from cuda.core.jit._targets.diagnostics import cuda_error as cuda_error
from cuda.core.jit._targets.diagnostics import detect as detect
from cuda.core.jit._targets.diagnostics import driver_version as _driver_version
from cuda.core.jit._targets.diagnostics import is_bfloat16_supported as is_bfloat16_supported
from cuda.core.jit._targets.diagnostics import is_float16_supported as is_float16_supported
from cuda.core.jit._targets.diagnostics import is_fp8_supported as is_fp8_supported
from cuda.core.jit._targets.diagnostics import is_supported_version as _is_supported_version
from cuda.core.jit._targets.diagnostics import is_supported_version as is_supported_version
from cuda.core.jit._targets.diagnostics import profile_start as profile_start
from cuda.core.jit._targets.diagnostics import profile_stop as profile_stop
from cuda.core.jit._targets.diagnostics import profiling as profiling
from cuda.core.jit._targets.ipc import IpcArrayHandle as IpcArrayHandle
from cuda.core.jit._targets.ipc import IpcHandle as IpcHandle
from cuda.core.jit._targets.ipc import IpcHandle as _IpcHandle
from cuda.core.jit._targets.ipc import open_ipc_array as open_ipc_array
from cuda.core.jit._targets.linking import LTOIR as LTOIR
from cuda.core.jit._targets.linking import Archive as Archive
from cuda.core.jit._targets.linking import Cubin as Cubin
from cuda.core.jit._targets.linking import CUSource as CUSource
from cuda.core.jit._targets.linking import Fatbin as Fatbin
from cuda.core.jit._targets.linking import LinkableCode as LinkableCode
from cuda.core.jit._targets.linking import Object as Object
from cuda.core.jit._targets.linking import PTXSource as PTXSource
from cuda.core.jit._targets.managers import BaseCUDAMemoryManager as BaseCUDAMemoryManager
from cuda.core.jit._targets.managers import BaseCUDAMemoryManager as _BaseCUDAMemoryManager
from cuda.core.jit._targets.managers import GetIpcHandleMixin as GetIpcHandleMixin
from cuda.core.jit._targets.managers import GetIpcHandleMixin as _GetIpcHandleMixin
from cuda.core.jit._targets.managers import HostOnlyCUDAMemoryManager as HostOnlyCUDAMemoryManager
from cuda.core.jit._targets.managers import HostOnlyCUDAMemoryManager as _HostOnlyCUDAMemoryManager
from cuda.core.jit._targets.managers import set_memory_manager as _set_memory_manager
from cuda.core.jit._targets.managers import set_memory_manager as set_memory_manager
from cuda.core.jit._targets.nrt.heap import rtsys as rtsys
from cuda.core.jit._targets.pointers import MemoryPointer as MemoryPointer
from cuda.core.jit._targets.pointers import MemoryPointer as _MemoryPointer
from cuda.core.jit._targets.streams import Event as _Event
from cuda.core.jit._targets.streams import Stream as _Stream
from cuda.core.jit._targets.streams import default_stream as default_stream
from cuda.core.jit._targets.streams import event as event
from cuda.core.jit._targets.streams import event_elapsed_time as event_elapsed_time
from cuda.core.jit._targets.streams import external_stream as external_stream
from cuda.core.jit._targets.streams import legacy_default_stream as legacy_default_stream
from cuda.core.jit._targets.streams import per_thread_default_stream as per_thread_default_stream
from cuda.core.jit._targets.streams import stream as stream
from cuda.core.jit._tuning.tuner import autotune as autotune
from cuda.core.jit._typing.compounds import Optional as optional
from cuda.core.jit._typing.const_parameters import Const as Const
from cuda.core.jit._typing.typeof import typeof as typeof
from cuda.core.jit.errors import CheckError as CheckError
from cuda.core.jit.errors import TypingError as TypingError
from cuda.core.jit.types import b1 as b1
from cuda.core.jit.types import bfloat16 as bfloat16
from cuda.core.jit.types import bool_ as bool_
from cuda.core.jit.types import boolean as boolean
from cuda.core.jit.types import byte as byte
from cuda.core.jit.types import c8 as c8
from cuda.core.jit.types import c16 as c16
from cuda.core.jit.types import char as char
from cuda.core.jit.types import complex64 as complex64
from cuda.core.jit.types import complex128 as complex128
from cuda.core.jit.types import double as double
from cuda.core.jit.types import f2 as f2
from cuda.core.jit.types import f4 as f4
from cuda.core.jit.types import f8 as f8
from cuda.core.jit.types import float8_e4m3fn as float8_e4m3fn
from cuda.core.jit.types import float8_e5m2 as float8_e5m2
from cuda.core.jit.types import float8_e8m0fnu as float8_e8m0fnu
from cuda.core.jit.types import float16 as float16
from cuda.core.jit.types import float32 as float32
from cuda.core.jit.types import float64 as float64
from cuda.core.jit.types import i1 as i1
from cuda.core.jit.types import i2 as i2
from cuda.core.jit.types import i4 as i4
from cuda.core.jit.types import i8 as i8
from cuda.core.jit.types import int8 as int8
from cuda.core.jit.types import int16 as int16
from cuda.core.jit.types import int32 as int32
from cuda.core.jit.types import int64 as int64
from cuda.core.jit.types import int_ as int_
from cuda.core.jit.types import intc as intc
from cuda.core.jit.types import intp as intp
from cuda.core.jit.types import long_ as long_
from cuda.core.jit.types import longlong as longlong
from cuda.core.jit.types import none as none
from cuda.core.jit.types import short as short
from cuda.core.jit.types import size_t as size_t
from cuda.core.jit.types import ssize_t as ssize_t
from cuda.core.jit.types import u1 as u1
from cuda.core.jit.types import u2 as u2
from cuda.core.jit.types import u4 as u4
from cuda.core.jit.types import u8 as u8
from cuda.core.jit.types import uchar as uchar
from cuda.core.jit.types import uint as uint
from cuda.core.jit.types import uint8 as uint8
from cuda.core.jit.types import uint16 as uint16
from cuda.core.jit.types import uint32 as uint32
from cuda.core.jit.types import uint64 as uint64
from cuda.core.jit.types import uintc as uintc
from cuda.core.jit.types import uintp as uintp
from cuda.core.jit.types import ulong as ulong
from cuda.core.jit.types import ulonglong as ulonglong
from cuda.core.jit.types import ushort as ushort
from cuda.core.jit.types import void as void

class _devices:
    get_context = staticmethod(_current_context)
    gpus = _gpus
    require_context = staticmethod(_require_context)
    reset = staticmethod(_close)

devices: _devices

class _driver_driver:
    @staticmethod
    def get_device_count() -> int: ...
    get_version = staticmethod(_driver_version)

class _driver:
    Context = _Context
    Device = _Device
    Event = _Event
    MemoryInfo = _MemoryInfo
    Stream = _Stream
    MemoryPointer = _MemoryPointer
    AutoFreePointer = _MemoryPointer
    IpcHandle = _IpcHandle
    BaseCUDAMemoryManager = _BaseCUDAMemoryManager
    HostOnlyCUDAMemoryManager = _HostOnlyCUDAMemoryManager
    GetIpcHandleMixin = _GetIpcHandleMixin
    set_memory_manager = staticmethod(_set_memory_manager)
    device_memory_size = staticmethod(_device_memory_size)
    device_memset = staticmethod(_device_memset)
    device_pointer = staticmethod(_device_pointer)
    device_to_device = staticmethod(_device_to_device)
    device_to_host = staticmethod(_device_to_host)
    host_to_device = staticmethod(_host_to_device)
    is_device_memory = staticmethod(_is_device_memory)
    CudaAPIError = _CUDAError
    CudaDriverError = _CUDAError
    CudaSupportError = _CUDAError
    LinkerError = _CUDAError
    get_version = staticmethod(_driver_version)
    driver: _driver_driver

driver: _driver

class _runtime:
    get_version = staticmethod(__compiler_version)
    is_supported_version = staticmethod(_is_supported_version)

runtime: _runtime
__all__ = [
    "LTOIR",
    "Archive",
    "Array",
    "BaseCUDAMemoryManager",
    "CUSource",
    "CheckError",
    "Const",
    "Cubin",
    "CudaSupportError",
    "Fatbin",
    "GetIpcHandleMixin",
    "HostOnlyCUDAMemoryManager",
    "In",
    "InOut",
    "IpcArrayHandle",
    "IpcHandle",
    "LinkableCode",
    "MemoryInfo",
    "MemoryPointer",
    "Object",
    "Out",
    "PTXSource",
    "Reduce",
    "Surface",
    "Texture",
    "Tile",
    "TypingError",
    "activemask",
    "all_sync",
    "any_sync",
    "as_cuda_array",
    "atomic",
    "autotune",
    "b1",
    "ballot_sync",
    "bf16",
    "bfloat16",
    "block",
    "blockDim",
    "blockIdx",
    "bool_",
    "boolean",
    "brev",
    "byte",
    "c8",
    "c16",
    "carray",
    "cbrt",
    "cg",
    "char",
    "char1",
    "char2",
    "char3",
    "char4",
    "close",
    "cluster",
    "clz",
    "compile",
    "compile_all",
    "compile_for_current_device",
    "compile_ptx",
    "compile_ptx_for_current_device",
    "complex64",
    "complex128",
    "compute_capability",
    "config",
    "const",
    "cuda_error",
    "cudadrv",
    "current_context",
    "declare_device",
    "default_stream",
    "defer_cleanup",
    "detect",
    "device_array",
    "device_array_like",
    "devicearray",
    "devices",
    "double",
    "double1",
    "double2",
    "double3",
    "double4",
    "driver",
    "eq_sync",
    "errors",
    "event",
    "event_elapsed_time",
    "export_library",
    "extending",
    "external_stream",
    "f2",
    "f4",
    "f8",
    "farray",
    "ffs",
    "float1",
    "float2",
    "float3",
    "float4",
    "float8_e4m3fn",
    "float8_e5m2",
    "float8_e8m0fnu",
    "float16",
    "float32",
    "float32x1",
    "float32x2",
    "float32x3",
    "float32x4",
    "float64",
    "float64x1",
    "float64x2",
    "float64x3",
    "float64x4",
    "fma",
    "fp8",
    "fp16",
    "from_cuda_array_interface",
    "from_source",
    "get_current_device",
    "gpus",
    "grid",
    "gridDim",
    "gridsize",
    "guvectorize",
    "i1",
    "i2",
    "i4",
    "i8",
    "int1",
    "int2",
    "int3",
    "int4",
    "int8",
    "int8x1",
    "int8x2",
    "int8x3",
    "int8x4",
    "int16",
    "int16x1",
    "int16x2",
    "int16x3",
    "int16x4",
    "int32",
    "int32x1",
    "int32x2",
    "int32x3",
    "int32x4",
    "int64",
    "int64x1",
    "int64x2",
    "int64x3",
    "int64x4",
    "int_",
    "intc",
    "intp",
    "intrinsic",
    "is_available",
    "is_bfloat16_supported",
    "is_cuda_array",
    "is_float16_supported",
    "is_fp8_supported",
    "is_supported_version",
    "jax_call",
    "jit",
    "laneid",
    "lanemask_lt",
    "launchconfig",
    "ldca",
    "ldcg",
    "ldcs",
    "ldcv",
    "ldlu",
    "legacy_default_stream",
    "libdevice",
    "list_devices",
    "literal_unroll",
    "load_library",
    "load_vector",
    "local",
    "long1",
    "long2",
    "long3",
    "long4",
    "long_",
    "longlong",
    "longlong1",
    "longlong2",
    "longlong3",
    "longlong4",
    "make_tensor_map",
    "managed_array",
    "mapped",
    "mapped_array",
    "mapped_array_like",
    "match_all_sync",
    "match_any_sync",
    "nanosleep",
    "none",
    "open_ipc_array",
    "optional",
    "per_thread_default_stream",
    "pinned",
    "pinned_array",
    "pinned_array_like",
    "popc",
    "profile_start",
    "profile_stop",
    "profiling",
    "random",
    "reduce",
    "replace_numba",
    "require_context",
    "rtsys",
    "runtime",
    "select_device",
    "selp",
    "set_memory_manager",
    "shared",
    "shfl_down_sync",
    "shfl_sync",
    "shfl_up_sync",
    "shfl_xor_sync",
    "short",
    "short1",
    "short2",
    "short3",
    "short4",
    "size_t",
    "ssize_t",
    "stcg",
    "stcs",
    "store_vector",
    "stream",
    "stwb",
    "stwt",
    "synchronize",
    "syncthreads",
    "syncthreads_and",
    "syncthreads_count",
    "syncthreads_or",
    "syncwarp",
    "threadIdx",
    "threadfence",
    "threadfence_block",
    "threadfence_system",
    "tiles",
    "to_device",
    "to_surface",
    "to_texture",
    "torch_op",
    "typeof",
    "types",
    "u1",
    "u2",
    "u4",
    "u8",
    "uchar",
    "uchar1",
    "uchar2",
    "uchar3",
    "uchar4",
    "uint",
    "uint1",
    "uint2",
    "uint3",
    "uint4",
    "uint8",
    "uint8x1",
    "uint8x2",
    "uint8x3",
    "uint8x4",
    "uint16",
    "uint16x1",
    "uint16x2",
    "uint16x3",
    "uint16x4",
    "uint32",
    "uint32x1",
    "uint32x2",
    "uint32x3",
    "uint32x4",
    "uint64",
    "uint64x1",
    "uint64x2",
    "uint64x3",
    "uint64x4",
    "uintc",
    "uintp",
    "ulong",
    "ulong1",
    "ulong2",
    "ulong3",
    "ulong4",
    "ulonglong",
    "ulonglong1",
    "ulonglong2",
    "ulonglong3",
    "ulonglong4",
    "ushort",
    "ushort1",
    "ushort2",
    "ushort3",
    "ushort4",
    "vectorize",
    "void",
    "warp",
    "warpsize",
]
