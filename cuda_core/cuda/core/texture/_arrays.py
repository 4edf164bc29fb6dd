"""Arrays with no address, and copies to and from them."""

from __future__ import annotations

from typing import Any, NoReturn, TypeVar

from cuda.core._handle import Handle, Scope
from cuda.core._memory.buffer import Buffer, extent_of, hold_for_copy
from cuda.core._stream import stream_context, stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET, LimitError, as_whole
from cuda.core.texture._layout import Layout
from cuda.core.texture._native import OnDevice, new_handle
from cuda.core.texture._options import (
    MipmappedArrayOptions,
    OpaqueArrayOptions,
    checked,
    layout_from,
)
from cuda.core.typing import ArrayFormatType, IsStreamType

_T = TypeVar("_T")


class ReadOnlyError(BufferError, ValueError):
    """Programs for NVIDIA's cuda.core catch the first type, and `Buffer` raises the second."""


class _Array(OnDevice):
    _layout: Layout = UNSET

    @property
    def shape(self) -> tuple[int, ...]:
        """(width[, height[, depth]]) in elements. Layers take the last place."""
        return self._layout.shape

    @property
    def format(self) -> ArrayFormatType:
        """The type of a channel."""
        return self._layout.format

    @property
    def num_channels(self) -> int:
        """The channels of an element."""
        return self._layout.num_channels

    @property
    def is_surface_load_store(self) -> bool:
        """Whether a `SurfaceObject` can be made of it, or of its levels."""
        return self._layout.is_surface_load_store

    @property
    def is_layered(self) -> bool:
        """Whether the last extent counts separate images."""
        return self._layout.is_layered

    def _kernel_argument(self) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} has no address: pass a texture or a surface of it, from "
            "Device.create_texture_object() or create_surface_object()"
        )

    def _summary(self) -> str:
        return f"shape={self.shape}, format={self.format.name}, num_channels={self.num_channels}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._summary()})"


class OpaqueArray(_Array):
    """A ``CUarray``: elements that kernels reach only through a texture or a surface.

    Make one with `Device.create_opaque_array`. Copies are whole, and dense with x varying fastest.
    """

    _FACTORY = "Device.create_opaque_array()"
    _mipmap: MipmappedArray | None = None  # Of which it is a level.

    @property
    def element_bytes(self) -> int:
        """The size of an element with all its channels."""
        return self._layout.element_bytes

    @property
    def size_bytes(self) -> int:
        """The size of a dense copy."""
        return self._layout.size_bytes

    def copy_from(self, src: Any, *, stream: IsStreamType) -> None:
        """Fill the array from the first `size_bytes` of a Buffer or a contiguous host array."""
        self._copy(src, "src", "dst", stream)

    def copy_to(self, dst: _T, *, stream: IsStreamType) -> _T:
        """Copy into the first `size_bytes` of a Buffer or a contiguous host array. Return it."""
        self._copy(dst, "dst", "src", stream)
        return dst

    def _copy(self, memory: Any, side: str, own_side: str, stream: IsStreamType) -> None:
        """The sides are "src" and "dst", with which the fields of ``CUDA_MEMCPY3D`` begin."""
        array, queue = self._opened(), stream_handle(stream)
        address, size, held = extent_of(memory, side, side == "dst", ReadOnlyError)
        if size < self.size_bytes:
            raise ValueError(
                f"{side} has {size} bytes, which is smaller than the array's {self.size_bytes}"
            )
        width, height, depth = (max(extent, 1) for extent in self._layout.extents)
        place = "Device" if isinstance(memory, Buffer) else "Host"
        fields = {
            f"{own_side}MemoryType": cu.CUmemorytype.CU_MEMORYTYPE_ARRAY,
            f"{own_side}Array": array.raw,
            f"{side}MemoryType": getattr(cu.CUmemorytype, f"CU_MEMORYTYPE_{place.upper()}"),
            f"{side}{place}": address,
            f"{side}Pitch": width * self.element_bytes,
            f"{side}Height": height,
            "WidthInBytes": width * self.element_bytes,
            "Height": height,
            "Depth": depth,
        }
        copy = cu.CUDA_MEMCPY3D()
        for name, value in fields.items():
            setattr(copy, name, value)
        with Scope(stream_context(queue)):
            cu.cuMemcpy3DAsync(copy, queue.raw)
        hold_for_copy(queue, 0, array, address, held)


class MipmappedArray(_Array):
    """A ``CUmipmappedArray``: an image, and versions of it that are each half as wide as the last.

    Make one with `Device.create_mipmapped_array`, and fill each level: none is computed.
    """

    _FACTORY = "Device.create_mipmapped_array()"
    _num_levels: int = UNSET

    @property
    def num_levels(self) -> int:
        """The number of levels."""
        return self._num_levels

    def get_level(self, level: int) -> OpaqueArray:
        """Return one level, which keeps the memory of all alive."""
        mipmap = self._opened()
        number = as_whole(level, "level", 0, self._num_levels - 1)
        with Scope(mipmap.context):
            raw = int(cu.cuMipmappedArrayGetLevel(mipmap.raw, number))
        array = OpaqueArray._holding(Handle(raw, None, mipmap.context, mipmap))
        array._layout, array._mipmap = self._layout.of_level(number), self
        return array

    def _summary(self) -> str:
        return f"{super()._summary()}, num_levels={self._num_levels}"


def create_opaque_array(context: Handle, options: object) -> OpaqueArray:
    """Do the work of `Device.create_opaque_array`."""
    layout = layout_from(checked(OpaqueArrayOptions, options))
    layout.require_within(context.device, is_mipmapped=False)
    array = OpaqueArray._holding(
        new_handle(context, lambda: cu.cuArray3DCreate(layout.struct()), cu.cuArrayDestroy, None)
    )
    array._layout = layout
    return array


def create_mipmapped_array(context: Handle, options: object) -> MipmappedArray:
    """Do the work of `Device.create_mipmapped_array`."""
    chosen = checked(MipmappedArrayOptions, options)
    layout, count = layout_from(chosen), chosen.num_levels
    layout.require_within(context.device, is_mipmapped=True)
    if count > (most := max(layout.image).bit_length()):
        raise LimitError(f"num_levels can be at most {most} for {layout.image}, got {count}")
    handle = new_handle(
        context,
        lambda: cu.cuMipmappedArrayCreate(layout.struct(), count),
        cu.cuMipmappedArrayDestroy,
        None,
    )
    array = MipmappedArray._holding(handle)
    array._layout, array._num_levels = layout, count
    return array
