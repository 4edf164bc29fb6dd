"""The memory that a texture or a surface is made of."""

from __future__ import annotations

from typing import Any, Self

from cuda.core._device_properties import DeviceProperties
from cuda.core._memory.buffer import Buffer, anchor, as_size
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET, LimitError, expect
from cuda.core.texture._arrays import MipmappedArray, OpaqueArray
from cuda.core.texture._layout import (
    Layout,
    as_channels,
    as_extent,
    as_format,
    driver_format,
    element_bytes,
    require_limits,
)
from cuda.core.typing import ArrayFormatType


class ResourceDescriptor:
    """Says which memory a texture or a surface reads. Make one with a ``from_`` method."""

    _kind: str = UNSET
    _source: Any = UNSET
    _layout: Layout = UNSET
    _pitch: int | None = None

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(
            "ResourceDescriptor cannot be instantiated directly: use one of its from_ methods"
        )

    @classmethod
    def _of(cls, kind: str, source: Any, layout: Layout, pitch: int | None = None) -> Self:
        made = cls.__new__(cls)
        made._kind, made._source, made._layout, made._pitch = kind, source, layout, pitch
        return made

    @classmethod
    def from_opaque_array(cls, array: OpaqueArray) -> Self:
        """Describe an array. Only this kind can be a surface."""
        expect(array, OpaqueArray, "array")._opened()
        return cls._of("array", array, array._layout)

    @classmethod
    def from_mipmapped_array(cls, mipmapped_array: MipmappedArray) -> Self:
        """Describe all the levels of a mipmapped array."""
        expect(mipmapped_array, MipmappedArray, "mipmapped_array")._opened()
        return cls._of("mipmapped_array", mipmapped_array, mipmapped_array._layout)

    @classmethod
    def from_linear(
        cls, buffer: Buffer, *, format: Any, num_channels: int, size_bytes: int | None = None
    ) -> Self:
        """Describe a Buffer, or its first `size_bytes`, as elements that are fetched by index."""
        anchor(expect(buffer, Buffer, "buffer"))
        format, channels = as_format(format), as_channels(num_channels)
        size = buffer.size if size_bytes is None else as_size(size_bytes)
        if size > buffer.size:
            raise ValueError(f"size_bytes ({size}) exceeds buffer.size ({buffer.size})")
        count, rest = divmod(size, each := element_bytes(format, channels))
        if not count:
            raise ValueError(f"size_bytes ({size}) must be at least one element ({each} bytes)")
        if rest:
            raise ValueError(f"size_bytes ({size}) must be a multiple of element size ({each})")
        return cls._of("linear", buffer, Layout((count,), format, channels, False, False))

    @classmethod
    def from_pitch2d(
        cls,
        buffer: Buffer,
        *,
        format: Any,
        num_channels: int,
        width: int,
        height: int,
        pitch_bytes: int,
    ) -> Self:
        """Describe a Buffer as an image whose rows begin `pitch_bytes` apart.

        A texture needs that to be a multiple of the device's ``texture_pitch_alignment``.
        """
        anchor(expect(buffer, Buffer, "buffer"))
        shape = as_extent(width, "width"), as_extent(height, "height")
        layout = Layout(shape, as_format(format), as_channels(num_channels), False, False)
        pitch, row = as_extent(pitch_bytes, "pitch_bytes"), shape[0] * layout.element_bytes
        if pitch < row:
            raise ValueError(f"pitch_bytes ({pitch}) must be at least the {row} bytes of a row")
        if (size := pitch * shape[1]) > buffer.size:
            raise ValueError(f"pitch_bytes * height ({size}) exceeds buffer.size ({buffer.size})")
        return cls._of("pitch2d", buffer, layout, pitch)

    @property
    def kind(self) -> str:
        """One of "array", "mipmapped_array", "linear" and "pitch2d"."""
        return self._kind

    @property
    def source(self) -> OpaqueArray | MipmappedArray | Buffer:
        """The array or Buffer."""
        return self._source

    @property
    def format(self) -> ArrayFormatType | None:
        """The type of a channel in a Buffer; None for an array."""
        return self._layout.format if isinstance(self._source, Buffer) else None

    @property
    def num_channels(self) -> int | None:
        """The channels of an element in a Buffer; None for an array."""
        return self._layout.num_channels if isinstance(self._source, Buffer) else None

    @property
    def size_bytes(self) -> int | None:
        """The size of a linear resource; else None."""
        return self._layout.size_bytes if self._kind == "linear" else None

    @property
    def width(self) -> int | None:
        """The elements in a row of a pitched resource; else None."""
        return self._layout.shape[0] if self._kind == "pitch2d" else None

    @property
    def height(self) -> int | None:
        """The rows of a pitched resource; else None."""
        return self._layout.shape[1] if self._kind == "pitch2d" else None

    @property
    def pitch_bytes(self) -> int | None:
        """The distance between the rows of a pitched resource; else None."""
        return self._pitch

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a ResourceDescriptor names device memory, so it cannot be pickled")

    def __repr__(self) -> str:
        return f"ResourceDescriptor(kind={self._kind!r})"


def resource_struct(resource: ResourceDescriptor, device: int) -> tuple[Any, object]:
    """Return the ``CUDA_RESOURCE_DESC`` for a device, and what keeps the memory valid."""
    source, kind, layout = resource._source, resource._kind, resource._layout
    is_buffer = isinstance(source, Buffer)
    held = anchor(source) if is_buffer else source._opened()
    if is_buffer and not source.is_device_accessible:
        raise ValueError("the device cannot reach this Buffer: copy it into a device Buffer")
    owner = source.device_id if is_buffer else source._device_id
    if owner not in (device, -1) and not (is_buffer and source.is_host_accessible):
        raise ValueError(f"the resource belongs to device {owner}, not to device {device}")

    made = cu.CUDA_RESOURCE_DESC()
    made.resType = getattr(cu.CUresourcetype, f"CU_RESOURCE_TYPE_{kind.upper()}")
    if kind == "array":
        made.res.array.hArray = source.handle
    elif kind == "mipmapped_array":
        made.res.mipmap.hMipmappedArray = source.handle
    elif kind == "linear":
        _require_indexable(layout, device)
        _describe(made.res.linear, source, layout).sizeInBytes = layout.size_bytes
    else:
        _require_pitch(layout, resource._pitch or 0, device)
        rows = _describe(made.res.pitch2D, source, layout)
        (rows.width, rows.height), rows.pitchInBytes = layout.shape, resource._pitch
    return made, held


def _describe(member: Any, buffer: Buffer, layout: Layout) -> Any:
    member.devPtr, member.format = buffer.handle, driver_format(layout.format)
    member.numChannels = layout.num_channels
    return member


def _require_indexable(layout: Layout, device: int) -> None:
    format = driver_format(layout.format)
    most = cu.cuDeviceGetTexture1DLinearMaxWidth(format, layout.num_channels, device)
    if layout.shape[0] > most:
        raise LimitError(
            f"a linear texture can have at most {most} elements on device {device}, "
            f"got {layout.shape[0]}: pass a smaller size_bytes"
        )


def _require_pitch(layout: Layout, pitch: int, device: int) -> None:
    limits = [f"texture2d_linear_{name}" for name in ("width", "height", "pitch")]
    require_limits(device, "(width, height, pitch_bytes)", (*layout.shape, pitch), limits)
    if pitch % (unit := DeviceProperties(device).texture_pitch_alignment):
        raise LimitError(
            f"pitch_bytes must be a multiple of {unit} on device {device}, got {pitch}: "
            f"pad each row to {pitch + -pitch % unit} bytes"
        )
