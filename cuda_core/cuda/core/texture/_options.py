"""The options of arrays and of textures."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import ArgumentError, as_member, as_options, as_whole
from cuda.core._utils.pickling import Options
from cuda.core.texture._layout import Layout, as_channels, as_extent, as_format, as_shape
from cuda.core.typing import AddressModeType, FilterModeType, ReadModeType

_O = TypeVar("_O", bound=Options)
_READ_AS_INTEGER = 0x01
_FLAGS = {
    "normalized_coords": 0x02,
    "srgb": 0x10,
    "disable_trilinear_optimization": 0x20,
    "seamless_cubemap": 0x40,
}


def _check_array(options: OpaqueArrayOptions | MipmappedArrayOptions) -> None:
    options.format = as_format(options.format)
    options.num_channels = as_channels(options.num_channels)
    options.shape = as_shape(options.shape, options.is_layered)


@dataclass
class OpaqueArrayOptions(Options):
    """How to make an `OpaqueArray`.

    Attributes:
        shape: (width[, height[, depth]]) in elements: the reverse of NumPy's order.
        format: The type of a channel: an `ArrayFormatType`, its name, or a dtype.
        num_channels: 1, 2 or 4.
        is_surface_load_store: A `SurfaceObject` can be made of the array.
        is_layered: The last extent counts separate images, between which nothing is filtered.
    """

    shape: tuple[int, ...]
    format: Any
    num_channels: int
    is_surface_load_store: bool = False
    is_layered: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        _check_array(self)


@dataclass
class MipmappedArrayOptions(Options):
    """How to make a `MipmappedArray`. The other fields are as in `OpaqueArrayOptions`.

    Attributes:
        shape: That of level 0. Each further level halves it, rounding down to no less than 1.
        num_levels: From 1 to as many as it takes to reach one element.
    """

    shape: tuple[int, ...]
    format: Any
    num_channels: int
    num_levels: int
    is_surface_load_store: bool = False
    is_layered: bool = dataclasses.field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        _check_array(self)
        self.num_levels = as_extent(self.num_levels, "num_levels")


@dataclass
class TextureObjectOptions(Options):
    """How a `TextureObject` samples. A linear resource has no filter and no address mode.

    Attributes:
        address_mode: What lies outside the array, for all axes or for each; the last entry
            serves the remaining axes. Without `normalized_coords`, wrap and mirror are clamp.
        filter_mode: Take the nearest element, or blend those around. Integers can be blended
            only if they are read as floats.
        read_mode: Whether integers of 8 and 16 bits are read as floats from 0 or -1 to 1.
        normalized_coords: Coordinates run from 0 to 1, not to the extent. Mip levels need it.
        srgb: Bytes are decoded from sRGB when they are read as floats.
        disable_trilinear_optimization: Blend mip levels exactly, also close to a whole level.
        seamless_cubemap: Filter across the edges of a cube map's faces.
        max_anisotropy: The greatest ratio of anisotropic filtering; the driver allows up to 16.
        mipmap_filter_mode: Take the nearest mip level, or blend two.
        mipmap_level_bias: Added to the level of each fetch.
        min_mipmap_level_clamp: The first level that is used.
        max_mipmap_level_clamp: The last level that is used. By default that is level 0.
        border_color: The four channels of the border; by default zeros.
    """

    address_mode: AddressModeType | str | tuple[AddressModeType | str, ...] = AddressModeType.CLAMP
    filter_mode: FilterModeType | str = FilterModeType.POINT
    read_mode: ReadModeType | str = ReadModeType.ELEMENT_TYPE
    normalized_coords: bool = False
    srgb: bool = False
    disable_trilinear_optimization: bool = False
    seamless_cubemap: bool = False
    max_anisotropy: int = 0
    mipmap_filter_mode: FilterModeType | str = FilterModeType.POINT
    mipmap_level_bias: float = 0.0
    min_mipmap_level_clamp: float = 0.0
    max_mipmap_level_clamp: float = 0.0
    border_color: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        # As in NVIDIA's cuda.core, the other fields are checked only when a texture is made.
        self.filter_mode = as_member(FilterModeType, self.filter_mode, "filter_mode")
        self.read_mode = as_member(ReadModeType, self.read_mode, "read_mode")
        self.mipmap_filter_mode = as_member(
            FilterModeType, self.mipmap_filter_mode, "mipmap_filter_mode"
        )

    def _complete(self) -> TextureObjectOptions:
        """Return a checked copy, with a mode for each axis and a value for each channel."""
        levels = ("mipmap_level_bias", "min_mipmap_level_clamp", "max_mipmap_level_clamp")
        numbers: dict[str, Any] = {name: _as_float(getattr(self, name), name) for name in levels}
        return dataclasses.replace(
            self,
            address_mode=_address_modes(self.address_mode),
            max_anisotropy=as_whole(self.max_anisotropy, "max_anisotropy"),
            border_color=_border(self.border_color),
            **numbers,
        )


def checked(kind: type[_O], options: object) -> _O:
    """Return options made anew, since fields may have been assigned since they were checked."""
    return dataclasses.replace(as_options(kind, options))  # type: ignore[type-var]


def layout_from(options: OpaqueArrayOptions | MipmappedArrayOptions) -> Layout:
    """Return the layout that checked options ask for."""
    flags = bool(options.is_surface_load_store), bool(options.is_layered)
    return Layout(options.shape, options.format, options.num_channels, *flags)


def _as_float(value: Any, what: str) -> float:
    if not hasattr(value, "__float__") or isinstance(value, type):
        raise TypeError(f"{what} must be a number, got {type(value).__name__}")
    return float(value)


def _address_modes(given: Any) -> tuple[AddressModeType, ...]:
    if isinstance(given, str):
        return (as_member(AddressModeType, given, "address_mode"),) * 3
    if not isinstance(given, Iterable):
        raise ArgumentError(
            f"address_mode must be an AddressModeType or a tuple of them, got {given!r}"
        )
    modes = [as_member(AddressModeType, x, f"address_mode[{n}]") for n, x in enumerate(given)]
    if not 1 <= len(modes) <= 3:
        raise ValueError(f"address_mode must have 1-3 entries, one an axis, got {len(modes)}")
    return (*modes, modes[-1], modes[-1])[:3]


def _border(given: Any) -> tuple[float, ...]:
    if given is None:
        return (0.0,) * 4
    if not isinstance(given, Iterable):
        raise TypeError(f"border_color must be 4 numbers or None, got {type(given).__name__}")
    color = tuple(_as_float(x, f"border_color[{n}]") for n, x in enumerate(given))
    if len(color) != 4:
        raise ValueError(f"border_color must have 4 elements, got {len(color)}")
    return color


def sampling_struct(options: Any, rank: int) -> Any:
    """Return the ``CUDA_TEXTURE_DESC`` of complete options."""
    made, modes = cu.CUDA_TEXTURE_DESC(), options.address_mode
    if rank == 1:  # tex1D is assembled as tex2D at y = 0, where a filter would blend a border in.
        modes = modes[0], AddressModeType.CLAMP, AddressModeType.CLAMP
    made.addressMode = [
        getattr(cu.CUaddress_mode, f"CU_TR_ADDRESS_MODE_{mode.name}") for mode in modes
    ]
    made.filterMode, made.mipmapFilterMode = (
        getattr(cu.CUfilter_mode, f"CU_TR_FILTER_MODE_{mode.name}")
        for mode in (options.filter_mode, options.mipmap_filter_mode)
    )
    flags = sum(bit for name, bit in _FLAGS.items() if getattr(options, name))
    made.flags = flags | (_READ_AS_INTEGER if options.read_mode is ReadModeType.ELEMENT_TYPE else 0)
    made.maxAnisotropy = options.max_anisotropy
    made.mipmapLevelBias = options.mipmap_level_bias
    made.minMipmapLevelClamp = options.min_mipmap_level_clamp
    made.maxMipmapLevelClamp = options.max_mipmap_level_clamp
    made.borderColor = list(options.border_color)
    return made
