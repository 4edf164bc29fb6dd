"""Textures and surfaces as kernels take them: the JIT's own, and the object model's."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, Self

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._arrays import copying
from cuda.core.jit._arrays.device import DeviceNDArray, as_array
from cuda.core.jit._compiler.rules import textures as _rules  # noqa: F401 - it registers them
from cuda.core.jit._runtime.storage import Memory
from cuda.core.jit._targets.selection import current_target, target_of
from cuda.core.jit._typing.textures import ImageType, SurfaceType, TextureType, reads_floats
from cuda.core.jit._typing.typeof import register_aggregate
from cuda.core.texture import (
    MipmappedArrayOptions,
    SurfaceObject,
    TextureObject,
    TextureObjectOptions,
)

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    _T = TypeVar("_T", default=Any)
else:
    from typing import TypeVar

    _T = TypeVar("_T")

_BYTE = np.dtype(np.uint8)
_DLPACK_CUDA = 2
#: For each array or Buffer of the object model, which streams' kernels have used it.
_memories: weakref.WeakKeyDictionary[Any, Memory] = weakref.WeakKeyDictionary()


class _Token(DeviceNDArray):
    """Stands for an image's memory, which has no address, and keeps a handle to it valid."""

    held: object

    @classmethod
    def of(cls, memory: Memory, held: object = None, readonly: bool = False) -> _Token:
        token = cls.__new__(cls)
        token._lay_out(memory, 1, (1,), (1,), _BYTE, readonly)
        token.held = held
        return token


def _items(t: ImageType, shape: Sequence[int], memory: Memory, handle: int, held: object) -> tuple:
    extents = *(*shape[: t.rank], 1, 1)[:3], shape[-1] if t.is_layered else 1
    return t, handle, _Token.of(memory, held), *extents


def _type_of(kind: str, layout: Any, sampling: Any) -> ImageType:
    """Return the type of a texture; with no `sampling`, that of a surface."""
    dtype = np.dtype(layout.format)
    form = layout.num_channels, len(layout.shape) - layout.is_layered, layout.is_layered
    if sampling is None:
        return SurfaceType(kind, getattr(types, dtype.name), *form)
    if reason := _why_undefined(kind, dtype, layout.num_channels, sampling):
        raise ValueError(f"a kernel cannot fetch from this texture of {dtype}: {reason}")
    integer = types.uint32 if dtype.kind == "u" else types.int32
    return TextureType(kind, types.float32 if reads_floats(dtype, sampling) else integer, *form)


def _why_undefined(kind: str, dtype: np.dtype, channels: int, sampling: Any) -> str | None:
    """The driver takes these options, and the hardware then gives values that mean nothing."""
    floats, is_mipmapped = reads_floats(dtype, sampling), kind == "mipmapped_array"
    filters = [sampling.filter_mode, *([sampling.mipmap_filter_mode] if is_mipmapped else [])]
    is_sampled = kind != "linear"
    cure = "pass read_mode='normalized_float'" if dtype.itemsize < 4 else "convert it to float32"
    has_border = "border" in sampling.address_mode and any(sampling.border_color)
    is_color = floats and dtype == _BYTE and channels == 4
    rules = {
        f"only floats can be filtered: {cure}": is_sampled and "linear" in filters and not floats,
        f"only floats have a border_color: {cure}": is_sampled and has_border and not floats,
        "mip levels need normalized_coords=True": is_mipmapped and not sampling.normalized_coords,
        "srgb needs 4 channels of uint8, and read_mode='normalized_float'": (
            sampling.srgb and not is_color
        ),
    }
    return next((rule for rule, is_broken in rules.items() if is_broken), None)


def _items_of_object(given: Any) -> tuple:
    """Unpack a TextureObject or a SurfaceObject, anew each time, since it can be closed."""
    _, held = given._kernel_argument()
    resource = given.resource
    layout, source = resource._layout, getattr(resource.source, "_mipmap", None) or resource.source
    if (memory := _memories.get(source)) is None:
        memory = _memories.setdefault(source, Memory(None, (_DLPACK_CUDA, held.device)))
    t = _type_of(resource.kind, layout, getattr(given, "_sampling", None))
    return _items(t, layout.shape, memory, held.raw, held)


class _Storage:
    """An image on one target, which takes NumPy's shapes."""

    def __init__(
        self, levels: list[Any], channels: int, layered: bool, role: str, stream: Any
    ) -> None:
        self.shape, self.dtype = levels[0].shape, levels[0].dtype
        self.layout = _layout_of(levels, channels, bool(layered), role == "surface")
        self.kind = "mipmapped_array" if role == "mipmaps" else "array"
        self.image = current_target().image(self.layout, role == "mipmaps", stream)
        self.memory = Memory(None, self.image.dl_device)
        for number, level in enumerate(levels):
            self.copy_in(number, level, stream)

    def copy_in(self, level: int, source: Any, stream: Any) -> None:
        target, dense = target_of(self.memory.device), self._dense(source.shape, stream)
        copying.assign(dense, source, stream, False)
        if not stream:  # The copy may be on another library's stream.
            target.finish(dense, stream)
        token = _Token.of(self.memory)
        self.image.copy(level, dense, True, target.lend_on(token, stream))
        if not stream:
            target.finish(token, stream)

    def copy_out(self, stream: Any) -> DeviceNDArray:
        dense, token = self._dense(self.shape, stream), _Token.of(self.memory, readonly=True)
        self.image.copy(0, dense, False, target_of(self.memory.device).lend_on(token, stream))
        return dense

    def _dense(self, shape: tuple[int, ...], stream: Any) -> DeviceNDArray:
        """Return a new array on the image's device."""
        return _Token.of(self.memory)._view(0, (), (), self.dtype)._like("C", stream, shape)


def _layout_of(levels: list[Any], channels: int, layered: bool, is_surface: bool) -> Any:
    shape, dtype = levels[0].shape, levels[0].dtype
    if channels != 1 and shape[-1:] != (channels,):
        raise ValueError(f"with channels={channels!r}, the last axis must have that many: {shape}")
    extents = (shape if channels == 1 else shape[:-1])[::-1]
    layout = MipmappedArrayOptions(
        extents, dtype, channels, len(levels), is_surface, is_layered=layered
    )
    rank = len(extents) - layered
    if len(levels) > (most := max(extents[:rank]).bit_length()):
        raise ValueError(f"the shape {shape} has at most {most} mip levels, got {len(levels)}")
    for number, level in enumerate(levels):
        halved = [max(extent >> number, 1) for extent in shape[layered : layered + rank]]
        wanted = (*shape[:layered], *halved, *shape[layered + rank :])
        _require_like(level, wanted, dtype, f"mip level {number}")
    return layout


def _require_like(array: Any, shape: tuple[int, ...], dtype: np.dtype, what: str) -> None:
    if (array.shape, array.dtype) != (shape, dtype):
        raise ValueError(
            f"{what} must be {dtype} of shape {shape}, got {array.dtype} of shape {array.shape}"
        )


class _Accessor:
    # Only kernels read these.
    width: int
    height: int
    depth: int
    layers: int

    _storage: _Storage
    _items: Any

    def __init__(self, *args: object, **kwargs: object) -> None:
        name = type(self).__name__
        raise TypeError(f"a {name} is not made directly: call cuda.to_{name.lower()}")

    @classmethod
    def _of(cls, storage: _Storage, sampling: Any = None) -> Self:
        self = cls.__new__(cls)
        t = _type_of(storage.kind, storage.layout, sampling)
        made = storage.image.surface() if sampling is None else storage.image.texture(sampling)
        self._storage = storage
        self._items = _items(t, storage.layout.shape, storage.memory, *made)
        return self

    def __reduce__(self) -> Any:
        raise TypeError(f"pickle and the copy module cannot take a {self._items[0]}")

    def __repr__(self) -> str:
        return f"<{self._items[0]} of shape {self._storage.shape}>"


class Texture(_Accessor, Generic[_T]):
    """What `to_texture` returns. Kernels ``fetch`` from a ``Texture[T]`` elements of type T."""

    if TYPE_CHECKING:

        def fetch(self, *point: float, layer: int | None = None, level: float | None = None) -> _T:
            """Return the sample at these coordinates, x first."""


class Surface(_Accessor, Generic[_T]):
    """What `to_surface` returns. Kernels ``read`` and ``write`` a ``Surface[T]``'s elements."""

    if TYPE_CHECKING:

        def read(self, *point: int, layer: int | None = None) -> _T:
            """Return the element at these coordinates, x first; zeros outside."""

        def write(
            self, value: float | tuple[float, ...], /, *point: int, layer: int | None = None
        ) -> None:
            """Convert and store an element, unless it is outside."""

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> np.ndarray:
        """Copy the elements into `ary` or a new array, as a device array does."""
        return self._storage.copy_out(stream).copy_to_host(ary, stream)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Copy in a host or device array of the same shape and dtype, as a device array does."""
        source, storage = as_array(ary), self._storage
        _require_like(source, storage.shape, storage.dtype, "the array")
        storage.copy_in(0, source, stream)


def to_texture(
    source: Any, *, channels: int = 1, layered: bool = False, stream: Any = 0, **options: Any
) -> Texture:
    """Return a texture, from which kernels ``fetch``.

    Args:
        source: A host or device array, which is copied; a list of them, which are mip levels; or
            the result of `to_surface`, whose memory is shared. The axes are
            ``[layer, ][z, ][y, ]x[, channel]``.
        channels: With 2 or 4, the last axis holds the channels.
        layered: The first axis counts separate images.
        stream: With none, the copy is done when this returns.
        options: The fields of `TextureObjectOptions`. With mip levels, coordinates are normalised
            and every level is used, unless these say otherwise.
    """
    has_levels = isinstance(source, list | tuple)
    if has_levels and not source:
        raise ValueError("a list of mip levels needs at least one array")
    if has_levels:
        options = {"normalized_coords": True, "max_mipmap_level_clamp": len(source) - 1, **options}
    sampling = TextureObjectOptions(**options)._complete()
    if isinstance(source, Surface):
        if channels != 1 or layered:
            raise ValueError("a texture of a surface has its channels and layers: leave those out")
        return Texture._of(source._storage, sampling)
    levels = [as_array(level) for level in (source if has_levels else [source])]
    role = "mipmaps" if has_levels else "texture"
    return Texture._of(_Storage(levels, channels, layered, role, stream), sampling)


def to_surface(
    source: Any, *, channels: int = 1, layered: bool = False, stream: Any = 0
) -> Surface:
    """Copy an array into a surface, which kernels ``read`` and ``write``. See `to_texture`."""
    return Surface._of(_Storage([as_array(source)], channels, layered, "surface", stream))


to_texture.__module__ = to_surface.__module__ = "cuda.core.jit"  # What pickles name.
for _class in Texture, Surface, TextureObject, SurfaceObject:
    _unpack = operator.attrgetter("_items") if issubclass(_class, _Accessor) else _items_of_object
    register_aggregate(_class, _unpack, lambda items: items[0].value)  # type: ignore[attr-defined]


Texture.__module__ = Surface.__module__ = "cuda.core.jit"  # For pickled annotations.
