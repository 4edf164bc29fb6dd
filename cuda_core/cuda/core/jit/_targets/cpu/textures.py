"""Images in host memory, and what the software sampler in rules/textures.h is told of them."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np

from cuda.core.jit._runtime.storage import Strided, host_view
from cuda.core.jit._typing.textures import reads_floats
from cuda.core.texture import MipmappedArrayOptions
from cuda.core.typing import AddressModeType

_MODES = list(AddressModeType)
_INTEGER, _REAL = ctypes.c_int64, ctypes.c_double


class _Level(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("extents", _INTEGER * 3))


class _Sampler(ctypes.Structure):
    """``cc_image``."""

    _fields_ = (
        ("levels", ctypes.POINTER(_Level)),
        *((name, _INTEGER) for name in ("kind", "itemsize", "channels", "rank")),
        ("modes", _INTEGER * 3),
        *((name, _INTEGER) for name in ("is_filtered", "blends_levels", "has_normalized_coords")),
        *((name, _INTEGER) for name in ("reads_floats", "is_srgb")),
        *((name, _REAL) for name in ("bias", "first_level", "last_level")),
        ("border", _REAL * 4),
    )


class HostImage:
    """See `Image` in the protocol."""

    dl_device = (1, 0)

    def __init__(self, options: MipmappedArrayOptions) -> None:
        self._dtype, self._channels = np.dtype(options.format), options.num_channels
        image = options.shape[:-1] if options.is_layered else options.shape
        per_element = self._channels * math.prod(options.shape[len(image) :])
        self._rank, self._levels, self._elements = len(image), (_Level * options.num_levels)(), []
        for number, level in enumerate(self._levels):
            extents = [max(extent >> number, 1) for extent in (*image, 1, 1)[:3]]
            self._elements.append(np.empty(math.prod(extents) * per_element, self._dtype))
            level.data, level.extents[:] = self._elements[-1].ctypes.data, extents

    def copy(self, level: int, dense: Strided, inward: bool, stream: int | None) -> None:
        outside = host_view(dense)
        inside = self._elements[level].reshape(outside.shape)
        np.copyto(*((inside, outside) if inward else (outside, inside)))

    def surface(self) -> tuple[int, object]:
        return self._handle(self._sampler())

    def texture(self, sampling: Any) -> tuple[int, object]:
        made, last = self._sampler(), len(self._levels) - 1
        made.modes[:] = [_MODES.index(mode) for mode in sampling.address_mode]
        made.is_filtered = sampling.filter_mode == "linear"
        made.blends_levels = sampling.mipmap_filter_mode == "linear"
        made.has_normalized_coords = bool(sampling.normalized_coords)
        made.reads_floats = reads_floats(self._dtype, sampling)
        made.is_srgb, made.bias = bool(sampling.srgb), np.nan_to_num(sampling.mipmap_level_bias)
        clamps = sampling.min_mipmap_level_clamp, sampling.max_mipmap_level_clamp
        made.first_level, made.last_level = np.nan_to_num(clamps).clip(0, last)
        made.border[:] = sampling.border_color
        return self._handle(made)

    def _sampler(self) -> _Sampler:
        elements = ord(self._dtype.kind), self._dtype.itemsize, self._channels, self._rank
        return _Sampler(self._levels, *elements)

    def _handle(self, sampler: _Sampler) -> tuple[int, object]:
        return ctypes.addressof(sampler), (sampler, self)
