"""The names that programs reach through ``numba.cuda.cudadrv``, for type checks and ``except``."""

from types import SimpleNamespace

from cuda.core import CUDAError as _CUDAError
from cuda.core.jit import _devices, _streams, devicearray

__all__ = ["devicearray", "devices", "driver", "error"]

driver = SimpleNamespace(
    Context=_devices.Context,
    CudaAPIError=_CUDAError,
    Device=_devices.Device,
    Event=_streams.Event,
    Stream=_streams.Stream,
)
devices = SimpleNamespace(gpus=_devices.gpus, get_context=_devices.current_context)
error = SimpleNamespace(CudaDriverError=_CUDAError, CudaSupportError=_CUDAError)
