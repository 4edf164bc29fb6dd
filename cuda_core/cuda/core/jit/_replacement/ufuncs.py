"""``numba.vectorize`` and ``numba.guvectorize`` for ``target="cuda"``, with numba or without."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cuda.core import jit

#: numba passes these whether or not the user did, and its own CUDA target ignores them.
_FOR_THE_CPU = ("cache", "forceobj", "is_dynamic", "nopython", "writable_args")


def _for_the_gpu(options: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in options.items() if k not in _FOR_THE_CPU and v is not None}


class CUDAVectorize:
    """What numba's decorator makes, gives each signature to, and then asks for the ufunc."""

    def __init__(
        self, func: Callable[..., Any], *, targetoptions: dict[str, Any] | None = None, **more: Any
    ) -> None:
        self._func, self._options = func, _for_the_gpu({**(targetoptions or {}), **more})
        self._signatures: list[Any] = []

    def add(self, sig: Any = None) -> None:
        self._signatures.append(sig)

    def disable_compile(self) -> None:
        """Do nothing: a ufunc that has signatures takes no others."""

    def build_ufunc(self) -> Any:
        return jit.vectorize(self._signatures or None, **self._options)(self._func)


class CUDAGUFuncVectorize(CUDAVectorize):
    """The same, with a layout such as ``"(n)->()"``."""

    def __init__(self, func: Callable[..., Any], sig: str, **options: Any) -> None:
        super().__init__(func, **options)
        self._layout = sig

    def build_ufunc(self) -> Any:
        given = (self._signatures, self._layout) if self._signatures else (self._layout,)
        return jit.guvectorize(*given, **self._options)(self._func)


def _require_cuda(name: str, target: str) -> None:
    if target != "cuda":
        raise ImportError(
            f'numba.{name} with target="{target}" needs numba, which is not installed. cuda.core '
            'stands in only for target="cuda": pip install numba'
        )


def vectorize(*args: Any, target: str = "cpu", **options: Any) -> Any:
    """Stand in for ``numba.vectorize``."""
    _require_cuda("vectorize", target)
    return jit.vectorize(*args, **_for_the_gpu(options))


def guvectorize(*args: Any, target: str = "cpu", **options: Any) -> Any:
    """Stand in for ``numba.guvectorize``."""
    _require_cuda("guvectorize", target)
    return jit.guvectorize(*args, **_for_the_gpu(options))
