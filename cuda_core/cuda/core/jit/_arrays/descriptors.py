"""The object model's tensor maps, as kernels take them."""

from __future__ import annotations

from typing import Any

import numpy as np

from cuda.core import TensorMapDescriptor
from cuda.core.jit import types
from cuda.core.jit._arrays.device import DeviceNDArrayBase, wrap
from cuda.core.jit._typing.tensor_maps import DESCRIPTOR_CLASSES
from cuda.core.jit._typing.typeof import register_aggregate


def _array_of(view: Any) -> Any:
    """Return the array behind a view, so that launches are ordered with its other users."""
    source = view.exporting_obj
    if isinstance(source, DeviceNDArrayBase):
        return source
    return wrap(source if hasattr(source, "shape") else view)


def _items(descriptor: Any) -> tuple[Any, ...]:
    """Return the map in pieces, which lie end to end among a launch's slots, and its array."""
    content, view = state = descriptor._kernel_argument()
    array = _array_of(view)
    descriptor._last_launched = state, array  # Later launches read this in C, while it holds.
    return *np.frombuffer(content, np.complex128), array


register_aggregate(TensorMapDescriptor, _items, lambda _: types.tensor_map)
DESCRIPTOR_CLASSES.add(TensorMapDescriptor)
