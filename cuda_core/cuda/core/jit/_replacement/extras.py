"""Small things that programs take from numba-cuda, and that have no other use here."""

from __future__ import annotations

import sys
from typing import Any, NoReturn

from cuda.core import CUDAError
from cuda.core.jit import types
from cuda.core.jit._arrays.allocation import described
from cuda.core.jit._arrays.device import as_dtype
from cuda.core.jit._dispatch.staging import InOut
from cuda.core.jit._targets import diagnostics, nrt

__all__ = ["as_dtype"]

#: The release of numba-cuda whose API is offered.
__version__ = "0.30.4"
#: Older than any library accepts, so that those for which numba is optional do without it.
STAND_IN_VERSION = "0.0.0"
#: Whether handles and pointers are cuda-bindings' objects. Ours have the ``value`` of ctypes'.
USE_NV_BINDING = False
implementation = "cuda.core"
HAS_NUMBA = "__file__" in vars(sys.modules.get("numba", sys))


class KernelRuntimeError(RuntimeError):
    """Programs may catch it. A kernel's exception arrives here with its own class."""


def from_dtype(dtype: Any) -> Any:
    """Return the type of a NumPy dtype: numba's object, if numba is installed."""
    return (sys.modules["numba"] if HAS_NUMBA else types).from_dtype(dtype)


def prepare_shape_strides_dtype(shape: Any, strides: Any, dtype: Any, order: str) -> Any:
    """Return the shape, strides and dtype that the arguments of `device_array` stand for."""
    return described(shape, dtype, strides, order)


def wrap_arg(value: Any, default: type[InOut] = InOut) -> InOut:
    """Mark an argument with `default`, unless it has `In`, `Out` or `InOut` already."""
    return value if isinstance(value, InOut) else default(value)


def transpose(a: Any, b: Any = None) -> Any:
    """Return the transpose of a device array, in `b` if that is given."""
    if b is None:
        return a.transpose()
    b.copy_to_device(a.transpose())
    return b


def get_include() -> str:
    """Return the folder of the header for linked code that allocates arrays."""
    return nrt.INCLUDE_DIR


def _raise_driver_not_found() -> NoReturn:
    """Say why there is no GPU. Libraries call it from their GPU functions when there is none."""
    raise CUDAError(diagnostics.cuda_error() or "no GPU was found")
