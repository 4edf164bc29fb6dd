"""Compiles Python functions to GPU kernels.

``from cuda.core import jit as cuda`` takes the place of ``from numba import cuda``.
"""

# ruff: noqa: F401

# These aliases keep the names out of __all__, which is made from the globals.
import importlib as _importlib
from typing import Any as _Any

from cuda.core import CUDAError as CudaSupportError
from cuda.core.jit import _language, _pickled_names, config, devicearray, errors, types
from cuda.core.jit._arrays.allocation import (
    as_cuda_array,
    device_array,
    device_array_like,
    from_cuda_array_interface,
    is_cuda_array,
    to_device,
)
from cuda.core.jit._arrays.host import (
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
)
from cuda.core.jit._compiler.frontend.source import from_source
from cuda.core.jit._dispatch.ahead_of_time import (
    compile,
    compile_all,
    compile_for_current_device,
    compile_ptx,
    compile_ptx_for_current_device,
)
from cuda.core.jit._dispatch.decorator import declare_device, jit
from cuda.core.jit._dispatch.staging import In, InOut, Out
from cuda.core.jit._language import (
    activemask,
    all_sync,
    any_sync,
    atomic,
    ballot_sync,
    block,
    blockDim,
    blockIdx,
    brev,
    carray,
    cbrt,
    cg,
    cluster,
    clz,
    compute_capability,
    const,
    eq_sync,
    farray,
    ffs,
    fma,
    fp16,
    grid,
    gridDim,
    gridsize,
    laneid,
    lanemask_lt,
    ldca,
    ldcg,
    ldcs,
    ldcv,
    ldlu,
    literal_unroll,
    load_vector,
    local,
    make_tensor_map,
    match_all_sync,
    match_any_sync,
    nanosleep,
    popc,
    selp,
    shared,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    stcg,
    stcs,
    store_vector,
    stwb,
    stwt,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    syncwarp,
    threadfence,
    threadfence_block,
    threadfence_system,
    threadIdx,
    warp,
    warpsize,
)
from cuda.core.jit._language.intrinsics import intrinsic
from cuda.core.jit._targets.devices import (
    close,
    current_context,
    defer_cleanup,
    get_current_device,
    gpus,
    is_available,
    list_devices,
    require_context,
    select_device,
    synchronize,
)
from cuda.core.jit._targets.diagnostics import (
    cuda_error,
    detect,
    is_bfloat16_supported,
    is_float16_supported,
    is_fp8_supported,
    is_supported_version,
    profile_start,
    profile_stop,
    profiling,
    runtime,
)
from cuda.core.jit._targets.linking import (
    LTOIR,
    Archive,
    Cubin,
    CUSource,
    Fatbin,
    LinkableCode,
    Object,
    PTXSource,
)
from cuda.core.jit._targets.nrt import rtsys
from cuda.core.jit._targets.pointers import MemoryPointer
from cuda.core.jit._targets.streams import (
    default_stream,
    event,
    event_elapsed_time,
    external_stream,
    legacy_default_stream,
    per_thread_default_stream,
    stream,
)
from cuda.core.jit._typing.const_parameters import Const
from cuda.core.jit._typing.typeof import CLASS_LOADERS as _CLASS_LOADERS
from cuda.core.jit._typing.typeof import typeof
from cuda.core.jit.errors import CheckError, TypingError
from cuda.core.jit.types import (
    b1,
    bfloat16,
    bool_,
    boolean,
    byte,
    c8,
    c16,
    char,
    complex64,
    complex128,
    double,
    f2,
    f4,
    f8,
    float8_e4m3fn,
    float8_e5m2,
    float8_e8m0fnu,
    float16,
    float32,
    float64,
    i1,
    i2,
    i4,
    i8,
    int8,
    int16,
    int32,
    int64,
    int_,
    intc,
    intp,
    long_,
    longlong,
    none,
    optional,
    short,
    size_t,
    ssize_t,
    u1,
    u2,
    u4,
    u8,
    uchar,
    uint,
    uint8,
    uint16,
    uint32,
    uint64,
    uintc,
    uintp,
    ulong,
    ulonglong,
    ushort,
    void,
)

# Few programs use these, so they load on first use.
_SUBMODULES = (
    "bf16",
    "cudadrv",
    "extending",
    "fp8",
    "launchconfig",
    "libdevice",
    "random",
    "tiles",
)
_ON_DEMAND = {
    "Array": "_language.arrays",
    "Tile": "_language.arrays",
    "Surface": "_arrays.textures",
    "Texture": "_arrays.textures",
    "autotune": "_tuning.tuner",
    "export_library": "_libraries.exporting",
    "load_library": "_libraries.loading",
    "jax_call": "_frameworks.jax_calls",
    "torch_op": "_frameworks.torch_ops",
    "Reduce": "_algorithms.reduction",
    "reduce": "_algorithms.reduction",
    "to_surface": "_arrays.textures",
    "to_texture": "_arrays.textures",
    "vectorize": "_algorithms.ufuncs.elementwise",
    "guvectorize": "_algorithms.ufuncs.generalised",
    "devices": "cudadrv",
    "driver": "cudadrv",
    "BaseCUDAMemoryManager": "_targets.managers",
    "GetIpcHandleMixin": "_targets.managers",
    "HostOnlyCUDAMemoryManager": "_targets.managers",
    "set_memory_manager": "_targets.managers",
    "IpcArrayHandle": "_targets.ipc",
    "IpcHandle": "_targets.ipc",
    "replace_numba": "_replacement",
    "open_ipc_array": "_targets.ipc",
    "MemoryInfo": "_targets.devices",
}

__all__ = sorted({*_SUBMODULES, *_ON_DEMAND, *(name for name in globals() if name[0] != "_")})


def __getattr__(name: str) -> _Any:
    if name in _SUBMODULES:
        return _importlib.import_module(f"{__name__}.{name}")
    if name in _ON_DEMAND:
        return getattr(_importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
    if name in _language.NAMES:  # the vector types, which are too many to list
        return _language.NAMES[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


for _name in "TextureObject", "SurfaceObject":
    _CLASS_LOADERS[_name] = lambda: __getattr__("to_texture")
_CLASS_LOADERS["TensorMapDescriptor"] = lambda: _importlib.import_module(
    f"{__name__}._arrays.descriptors"
)
_pickled_names.register(_importlib.import_module(__name__))
