"""The ``reduce`` method of a vectorized function."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from cuda.core.jit._algorithms.reduction import Reduce
from cuda.core.jit._algorithms.ufuncs.casting import Given
from cuda.core.jit._algorithms.ufuncs.operands import Operands
from cuda.core.jit._arrays import copying
from cuda.core.jit._targets.selection import current_target
from cuda.core.utils.strides import dense_strides

_MOST_WIDENINGS = 4


class EmptyReductionError(ValueError, TypeError):
    """There is nothing to reduce. NumPy raises one class, and numba-cuda the other."""


def _steady_loop(ufunc: Any, element: Any) -> Any:
    """Return the loop that takes these elements, and takes its own results too."""
    for _ in range(_MOST_WIDENINGS if ufunc.nin == 2 else 0):
        loop = ufunc._loop_for((Given(element, "device"),) * 2)
        if len(loop.outputs) > 1:
            break
        if loop.outputs == (element,):
            return loop
        if not np.can_cast(element.dtype, loop.outputs[0].dtype) and not ufunc._declared:
            break
        element = loop.outputs[0]
    raise TypeError(
        f"reduce needs a function of two {element} that gives one, which {ufunc.__name__} is not"
    )


def _along_first_axis(ufunc: Any, call: Operands, values: Any, dtype: np.dtype) -> Any:
    """Combine one half with the other, again and again."""
    shape = ((len(values) + 1) // 2, *values.shape[1:])
    partial = call.new(shape, dense_strides(shape, dtype.itemsize), dtype)
    while (half := len(values) // 2) or values._memory is not partial._memory:
        kept = len(values) - half
        if kept > half and values._memory is not partial._memory:
            copying.assign(partial[half:kept], values[half:kept], call.stream, wait=False)
        ufunc(values[:half], values[kept:], out=partial[:half], stream=call.stream)
        values = partial[:kept]
    return call.copied(values[0])


def _folder(ufunc: Any, loop: Any) -> Reduce:
    if loop not in ufunc._folders:
        function = loop.function
        ufunc._folders[loop] = Reduce(lambda a, b: function(a, b))
    return ufunc._folders[loop]


def reduce(ufunc: Any, array: Any, stream: Any, axis: int | None) -> Any:
    call = Operands(f"{ufunc.__name__}.reduce", [array], [None], stream)
    loop = _steady_loop(ufunc, call.given[0].type)
    values = call.uploaded(np.asarray(array) if call.given[0].place == "scalar" else call.inputs[0])
    if axis is None or not values.ndim:
        values, axis = values.ravel("K", stream), 0
    if not -values.ndim <= operator.index(axis) < values.ndim:
        raise np.exceptions.AxisError(axis, values.ndim)
    order = sorted(range(values.ndim), key=lambda other: other != axis % values.ndim)
    layout = (tuple(sizes[i] for i in order) for sizes in (values.shape, values.strides))
    values, dtype = values._view(0, *layout), loop.outputs[0].dtype
    if not len(values):
        if ufunc.identity is None:
            raise EmptyReductionError(
                f"{call.name} got no elements: give vectorize an identity, to return for none"
            )
        result = np.full(values.shape[1:], ufunc.identity, dtype)
        return call.uploaded(result) if call.is_on_device and result.ndim else result[()]
    if values.ndim > 1:
        return call.results([_along_first_axis(ufunc, call, values, dtype)])[0]
    with current_target().using(call.device):
        result = _folder(ufunc, loop)._fold(values, dtype, None, stream)
    return result.getitem(0, stream)
