"""`cu`: the driver's Python bindings for cold paths, started on demand and checked."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from cuda.core._utils import cuda12
from cuda.core._utils.cuda_utils import CUDAError, handle_return
from cuda.core._utils.driver import start


def _checked(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        start()
        try:
            result = function(*args)
        except RuntimeError as error:
            if "not found" not in str(error):
                raise
            raise CUDAError(f"this needs a newer NVIDIA driver, one that has {name}") from error
        return handle_return(result)

    return call


def _from_bindings(name: str) -> Any:
    from cuda.bindings import __version__, driver

    found = getattr(driver, name, None)
    if found is None:
        raise CUDAError(f"this needs {name}, which cuda-bindings {__version__} lacks: upgrade")
    return _checked(name, found) if name.startswith("cu") and name[2].isupper() else found


class _Driver:
    """``cuda.bindings.driver``, started on demand. A call returns its values, or raises.

    Functions have the signatures of CUDA 13, whichever cuda-bindings is installed.
    """

    _unadapted = staticmethod(_from_bindings)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in cuda12.STAND_INS and cuda12.is_in_use():
            found: Any = functools.partial(cuda12.STAND_INS[name], self)
        else:
            found = _from_bindings(cuda12.name_in_bindings(name))
        setattr(self, name, found)
        return found


cu = _Driver()
