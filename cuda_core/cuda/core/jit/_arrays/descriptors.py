"""The object model's tensor maps, as kernels take them."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from cuda.core import TensorMapDescriptor
from cuda.core.jit import types
from cuda.core.jit._arrays.device import DeviceNDArrayBase, wrap
from cuda.core.jit._typing.typeof import register_aggregate

#: For each descriptor, its bytes and view when it was last read, and the items for those.
_read: weakref.WeakKeyDictionary[TensorMapDescriptor, tuple[object, tuple[Any, ...]]] = (
    weakref.WeakKeyDictionary()
)


def _array_of(view: Any) -> Any:
    """Return the array behind a view, so that launches are ordered with its other users."""
    source = view.exporting_obj
    if isinstance(source, DeviceNDArrayBase):
        return source
    return wrap(source if hasattr(source, "shape") else view)


def _items(descriptor: TensorMapDescriptor) -> tuple[Any, ...]:
    """Return the map in pieces, which lie end to end among a launch's slots, and its array."""
    state, known = descriptor._kernel_argument(), _read.get(descriptor)
    if known is None or known[0] is not state:
        content, view = state
        known = _read[descriptor] = state, (*np.frombuffer(content, np.complex128), _array_of(view))
    return known[1]


register_aggregate(TensorMapDescriptor, _items, lambda _: types.tensor_map)
