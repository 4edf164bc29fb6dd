"""`reduce`: a whole array to one value, by a function of two."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cuda.core.jit._arrays.allocation import as_cuda_array, device_array, is_cuda_array, to_device
from cuda.core.jit._dispatch.decorator import jit
from cuda.core.jit._language import blockIdx, grid, gridsize, shared, syncthreads, threadIdx

_BLOCK = 256
_MAX_BLOCKS = 1024


class Reduce:
    """Decorates an associative, commutative function of two values, to reduce 1-D arrays."""

    __module__ = "cuda.core.jit"  # For pickles.

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine = jit(device=True)(functor)

        def reduce_blocks(values: Any, results: Any, init: Any) -> None:
            partial = shared.array(_BLOCK, results.dtype)
            thread, first = threadIdx.x, grid(1)
            busy = min(len(values) - (first - thread), _BLOCK)
            if thread < busy:
                total = values[first]
                for index in range(first + gridsize(1), len(values), gridsize(1)):
                    total = combine(total, values[index])
                partial[thread] = total
            width = _BLOCK // 2
            while width:
                syncthreads()
                if thread < width and thread + width < busy:
                    partial[thread] = combine(partial[thread], partial[thread + width])
                width //= 2
            if thread == 0:
                results[blockIdx.x] = partial[0] if init is None else combine(partial[0], init)

        self._kernel = jit(reduce_blocks)

    def _fold(self, values: Any, dtype: Any, init: Any, stream: Any) -> Any:
        """Return a device array that holds the result. `init` is None to start with no value."""
        result = device_array(1, dtype, stream=stream)
        if blocks := min(-(-len(values) // _BLOCK), _MAX_BLOCKS):
            partial = device_array(blocks, dtype, stream=stream)
            self._kernel[blocks, _BLOCK, stream](values, partial, None)
            self._kernel[1, _BLOCK, stream](partial, result, init)
        else:
            result.setitem(0, init, stream)
        return result

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0
    ) -> Any:
        """Reduce `init` and the first `size` elements. Return that, or store it in ``res[0]``."""
        values = to_device(arr, stream)
        if values.ndim != 1:
            raise TypeError(f"reduce takes a 1-D array, got one of shape {values.shape}")
        if res is not None and not is_cuda_array(res):
            raise TypeError(f"res must be a device array, got {type(res).__name__}")
        values, init = values[:size], values.dtype.type(init)
        result = self._fold(values, values.dtype, init, stream)
        if res is None:
            return result.getitem(0, stream)
        as_cuda_array(res).setitem(0, result.reshape(()), stream)
        return None


reduce = Reduce
