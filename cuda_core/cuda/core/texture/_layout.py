"""What an array holds: its elements and extents, their limits, and the driver's struct for them."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

from cuda.core._device_properties import DeviceProperties
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import ArgumentError, LimitError, as_member, as_whole, is_bool, whole
from cuda.core.typing import ArrayFormatType

_LAYERED, _SURFACE = 1, 2  # The flags of CUDA_ARRAY3D_DESCRIPTOR.
_AXES = ("width", "height", "depth")


class _Format(NamedTuple):
    code: int  # CUarray_format
    itemsize: int
    normalized_codes: tuple[int, ...] = ()  # What the driver may call an image of OpenGL.


_FORMATS = {
    ArrayFormatType.UINT8: _Format(0x01, 1, (0xC0, 0xC1, 0xC2)),
    ArrayFormatType.UINT16: _Format(0x02, 2, (0xC3, 0xC4, 0xC5)),
    ArrayFormatType.UINT32: _Format(0x03, 4),
    ArrayFormatType.INT8: _Format(0x08, 1, (0xC6, 0xC7, 0xC8)),
    ArrayFormatType.INT16: _Format(0x09, 2, (0xC9, 0xCA, 0xCB)),
    ArrayFormatType.INT32: _Format(0x0A, 4),
    ArrayFormatType.FLOAT16: _Format(0x10, 2),
    ArrayFormatType.FLOAT32: _Format(0x20, 4),
}


def as_format(value: Any) -> ArrayFormatType:
    """Return the format that a name or a dtype stands for."""
    if not isinstance(value, str) and value is not None:
        import numpy as np

        with contextlib.suppress(TypeError, ValueError):
            value = str(np.dtype(value))  # One of the other byte order has no plain name.
    return as_member(ArrayFormatType, value, "format (an ArrayFormatType, its name, or a dtype)")


def as_channels(value: Any) -> int:
    """Return a number of channels that the hardware has."""
    count = value if is_bool(value) else whole(value)
    if type(count) is not int or count not in (1, 2, 4):
        cure = ": add a fourth channel" if type(count) is int and count == 3 else ""
        raise ValueError(f"num_channels must be 1, 2, or 4, got {value!r}{cure}")
    return count


def as_extent(value: Any, what: str) -> int:
    """Return a count that is at least 1."""
    count = as_whole(value, what, -sys.maxsize, sys.maxsize)
    if count < 1:
        raise ValueError(f"{what} must be >= 1, got {count}")
    return count


def as_shape(value: Any, is_layered: bool) -> tuple[int, ...]:
    """Return (width[, height[, depth]]). Layers take the last place."""
    if not isinstance(value, Iterable) or isinstance(value, Set | Mapping):
        raise ArgumentError(f"shape must be a tuple of ints, got {type(value).__name__}")
    extents = tuple(value)
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"shape rank must be 1, 2, or 3, got {len(extents)}")
    if is_layered and len(extents) == 1:
        raise ValueError(f"a layered shape is (width[, height], layers), got {extents}")
    return tuple(as_extent(extent, f"shape[{axis}]") for axis, extent in enumerate(extents))


def element_bytes(format: ArrayFormatType, num_channels: int) -> int:
    """Return the size of an element with all its channels."""
    return _FORMATS[format].itemsize * num_channels


def driver_format(format: ArrayFormatType) -> Any:
    """Return the ``CUarray_format``."""
    return cu.CUarray_format(_FORMATS[format].code)


class Layout(NamedTuple):
    """An array's checked description."""

    shape: tuple[int, ...]
    format: ArrayFormatType
    num_channels: int
    is_surface_load_store: bool
    is_layered: bool

    @property
    def image(self) -> tuple[int, ...]:
        """The extents of one layer."""
        return self.shape[:-1] if self.is_layered else self.shape

    @property
    def extents(self) -> tuple[int, int, int]:
        """The driver's width, height and depth, with 0 for an axis that is absent."""
        width, height, depth = (*self.image, 0, 0)[:3]
        return width, height, self.shape[-1] if self.is_layered else depth

    @property
    def element_bytes(self) -> int:
        return element_bytes(self.format, self.num_channels)

    @property
    def size_bytes(self) -> int:
        return math.prod(self.shape) * self.element_bytes

    def of_level(self, level: int) -> Layout:
        """Return the layout of a mip level. Each halves the image, and keeps the layers."""
        image = tuple(max(extent >> level, 1) for extent in self.image)
        return self._replace(shape=image + self.shape[len(image) :])

    def struct(self) -> Any:
        """Return the ``CUDA_ARRAY3D_DESCRIPTOR``."""
        made = cu.CUDA_ARRAY3D_DESCRIPTOR()
        made.Width, made.Height, made.Depth = self.extents
        made.Format, made.NumChannels = driver_format(self.format), self.num_channels
        made.Flags = (_LAYERED if self.is_layered else 0) | (
            _SURFACE if self.is_surface_load_store else 0
        )
        return made

    def require_within(self, device: int, is_mipmapped: bool) -> None:
        """Refuse extents past the device's limits, for which the driver gives no reason."""
        rank = len(self.image)
        axes = [*_AXES[:rank], *(["layers"] if self.is_layered else [])]
        variant = "layered_" if self.is_layered else ""
        sampled = "mipmapped_" if is_mipmapped and rank < 3 and not variant else variant
        usual = [f"texture{rank}d_{sampled}{axis}" for axis in axes]
        alternate = [[f"{name}_alternate" for name in usual]] if rank == 3 else []
        require_limits(device, "shape", self.shape, usual, *alternate)
        if self.is_surface_load_store:
            limits = [f"surface{rank}d_{variant}{axis}" for axis in axes]
            require_limits(device, "the shape of a surface", self.shape, limits)


def require_limits(device: int, what: str, values: tuple[int, ...], *choices: list[str]) -> None:
    """Raise unless the values are within one of these lists of ``maximum_`` properties."""
    properties = DeviceProperties(device)
    limits = [tuple(getattr(properties, f"maximum_{name}") for name in each) for each in choices]
    if not any(all(map(int.__le__, values, limit)) for limit in limits):
        allowed = " or ".join(map(str, limits))
        raise LimitError(f"{what} can be at most {allowed} on device {device}, got {values}")


def layout_of(array: int, is_surface_load_store: bool) -> Layout:
    """Ask the driver about a ``CUarray`` that another library made."""
    found = cu.cuArray3DGetDescriptor(array)
    code = int(found.Format)
    for format, row in _FORMATS.items():
        if code == row.code or code in row.normalized_codes:
            shape = tuple(filter(None, (found.Width, found.Height, found.Depth)))
            is_layered = bool(found.Flags & _LAYERED and found.Depth)
            return Layout(shape, format, found.NumChannels, is_surface_load_store, is_layered)
    raise ValueError(
        f"the image's format, {found.Format!r}, is no ArrayFormatType: give it 1, 2 or 4 channels "
        "of 8, 16 or 32 bits"
    )
