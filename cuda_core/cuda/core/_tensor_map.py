"""Tensor maps: how Hopper's tensor memory accelerator finds the tiles of an array."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from cuda.core._context import device_ordinal
from cuda.core._device_properties import DeviceProperties
from cuda.core._exchange.layout import StridedLayout, unchecked_layout
from cuda.core._exchange.pointers import DL_CUDA
from cuda.core._memory.places import call_directly, device_at, scope_on
from cuda.core._memoryview import StridedMemoryView
from cuda.core._utils.checks import ArgumentError, as_int, as_options, is_integer
from cuda.core._utils.cuda_utils import INVALID_VALUE, CUDAError, UnsupportedError
from cuda.core._utils.pickling import Options

if TYPE_CHECKING:
    from cuda.core._device import Device

_MAP_BYTES, _MAP_ALIGNMENT = 128, 128
_MAX_RANK, _MAX_BOX, _MAX_ELEMENT_STRIDE = 5, 256, 8


class TensorMapDataType(IntEnum):
    """The types of element: ``CUtensorMapDataType``."""

    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    INT32 = 3
    UINT64 = 4
    INT64 = 5
    FLOAT16 = 6
    FLOAT32 = 7
    FLOAT64 = 8
    BFLOAT16 = 9
    FLOAT32_FTZ = 10
    TFLOAT32 = 11
    TFLOAT32_FTZ = 12


class TensorMapInterleave(IntEnum):
    """The size of the groups in which channels are interleaved: ``CUtensorMapInterleave``."""

    NONE = 0
    INTERLEAVE_16B = 1
    INTERLEAVE_32B = 2


class TensorMapSwizzle(IntEnum):
    """The span in which a tile is shuffled across shared memory's banks: ``CUtensorMapSwizzle``."""

    NONE = 0
    SWIZZLE_32B = 1
    SWIZZLE_64B = 2
    SWIZZLE_128B = 3


class TensorMapL2Promotion(IntEnum):
    """The unit in which the L2 cache is filled: ``CUtensorMapL2promotion``."""

    NONE = 0
    L2_64B = 1
    L2_128B = 2
    L2_256B = 3


class TensorMapOOBFill(IntEnum):
    """What a load gives outside the array: zero, or a NaN that multiplies as zero."""

    NONE = 0
    NAN_REQUEST_ZERO_FMA = 1


class TensorMapIm2ColWideMode(IntEnum):
    """The widths of a wide im2col load: ``CUtensorMapIm2ColWideMode``. Tiled maps have none."""

    W = 0
    W128 = 1


_MODES = {
    "interleave": TensorMapInterleave,
    "swizzle": TensorMapSwizzle,
    "l2_promotion": TensorMapL2Promotion,
    "oob_fill": TensorMapOOBFill,
}
# By NumPy's name. The accelerator only moves these, so an unsigned type serves those it lacks.
_DATA_TYPES = {
    **{member.name.lower(): member for member in TensorMapDataType},
    "bool": TensorMapDataType.UINT8,
    "int8": TensorMapDataType.UINT8,
    "int16": TensorMapDataType.UINT16,
    "float8": TensorMapDataType.UINT8,
}


def _integers(values: Any, what: str) -> tuple[int, ...]:
    if not isinstance(values, Iterable) or isinstance(values, Set | Mapping):
        raise ArgumentError(f"{what} must be a tuple of ints, got {type(values).__name__}")
    for index, value in enumerate(values := tuple(values)):
        if not isinstance(value, int) and not is_integer(value):
            raise TypeError(f"{what}[{index}] must be an int, got {type(value).__name__}")
    return tuple(map(int, values))


@dataclass
class TensorMapDescriptorOptions(Options):
    """How `StridedMemoryView.as_tensor_map` tiles an array. Axes are in the array's order.

    Attributes:
        box_dim: The shape of a tile: from 1 to 256 elements on each axis.
        element_strides: Take every nth element on each axis, for n from 1 to 8.
        data_type: A dtype or `TensorMapDataType`, in place of the array's. If its size differs,
            the shape and strides count its elements. Where the memory has no room for that many,
            the last axis is cut to the whole elements that its bytes hold.
        interleave: How channels are interleaved.
        swizzle: How a tile is shuffled in shared memory.
        l2_promotion: The unit in which the L2 cache is filled.
        oob_fill: What a load gives outside the array.
    """

    box_dim: tuple[int, ...]
    element_strides: tuple[int, ...] | None = None
    data_type: Any = None
    interleave: TensorMapInterleave = TensorMapInterleave.NONE
    swizzle: TensorMapSwizzle = TensorMapSwizzle.NONE
    l2_promotion: TensorMapL2Promotion = TensorMapL2Promotion.NONE
    oob_fill: TensorMapOOBFill = TensorMapOOBFill.NONE

    def __post_init__(self) -> None:
        import numpy as np

        self.box_dim = _integers(self.box_dim, "box_dim")
        if self.element_strides is not None:
            self.element_strides = _integers(self.element_strides, "element_strides")
        if self.data_type is not None and not isinstance(self.data_type, TensorMapDataType):
            try:
                self.data_type = np.dtype(self.data_type)
            except TypeError:
                raise TypeError(
                    f"data_type must be a TensorMapDataType or a dtype, got {self.data_type!r}"
                ) from None
        for name, kind in _MODES.items():
            if not isinstance(value := getattr(self, name), kind):
                raise TypeError(f"{name} must be a {kind.__name__}, got {type(value).__name__}")


class TensorMapDescriptor:
    """A ``CUtensorMap``, from `StridedMemoryView.as_tensor_map`. It keeps its array alive.

    Pass it to `launch` for a parameter declared ``const __grid_constant__ CUtensorMap``.
    """

    # The struct and its array, replaced together so that a launch never sees half of a change.
    _state: tuple[bytes, StridedMemoryView] | None = None
    _device_id = -1
    _summary = ""
    _span = 0  # The bytes that the map reaches.

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(
            "TensorMapDescriptor cannot be instantiated directly: "
            "use StridedMemoryView.as_tensor_map()"
        )

    def _kernel_argument(self) -> tuple[bytes, StridedMemoryView]:
        if self._state is None:
            raise RuntimeError("this TensorMapDescriptor did not come from as_tensor_map()")
        return self._state

    @property
    def device(self) -> Device | None:
        """The device that the map is for."""
        return None if self._state is None else device_at(self._device_id)

    def replace_address(self, tensor: object) -> None:
        """Point the map at another array of the same layout. Earlier launches keep the old one."""
        content, _ = self._kernel_argument()
        view = tensor if isinstance(tensor, StridedMemoryView) else StridedMemoryView(tensor, -1)
        if (device := _device_of(view, self._device_id)) != self._device_id:
            raise ValueError(f"the tensor is on device {device}, and the map on {self._device_id}")
        if (room := view._bounds[1] - view.ptr) < self._span:
            raise ValueError(f"the tensor has {room} bytes, and the map reaches {self._span}")
        address = ctypes.c_void_p(view.ptr)
        self._state = _encode("cuTensorMapReplaceAddress", device, content, address), view

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a TensorMapDescriptor holds an address, so it cannot be pickled or copied")

    def __repr__(self) -> str:
        return f"TensorMapDescriptor({self._summary})"


def _device_of(view: StridedMemoryView, default: int | None) -> int:
    """Return the device of an array that a map can address; `default` if any can reach it."""
    if not view.is_device_accessible:
        raise ValueError("The tensor must be device-accessible: copy it to the device")
    if view.ptr % 16:
        raise ValueError(f"the tensor's address must be 16-byte aligned, got {view.ptr:#x}")
    return view.device_id if view.__dlpack_device__()[0] == DL_CUDA else device_ordinal(default)


def _encode(function: str, device: int, content: bytes, *arguments: Any) -> bytes:
    """Let the driver write a map. The struct of cuda-bindings is not aligned as it must be."""
    room = ctypes.create_string_buffer(_MAP_BYTES + _MAP_ALIGNMENT)
    address = ctypes.addressof(room) + -ctypes.addressof(room) % _MAP_ALIGNMENT
    ctypes.memmove(address, content, len(content))
    with scope_on(device):
        call_directly(function, ctypes.c_void_p(address), *arguments)
    return ctypes.string_at(address, _MAP_BYTES)


def _data_type(view: StridedMemoryView, given: Any) -> TensorMapDataType:
    chosen = view.dtype if given is None else given
    if not isinstance(chosen, TensorMapDataType):
        name = "" if chosen is None or not chosen.isnative else chosen.name.partition("_")[0]
        if name not in _DATA_TYPES:
            raise ValueError(f"Unsupported dtype {chosen} for a tensor map: pass a data_type")
        chosen = _DATA_TYPES[name]
    return chosen


def _layout_for(view: StridedMemoryView, kind: TensorMapDataType) -> StridedLayout:
    """Return where elements of `kind` lie. They never reach past the view's memory."""
    layout, size = view._layout, int("".join(filter(str.isdigit, kind.name))) // 8
    if size == layout.itemsize:
        return layout
    counted = StridedLayout(layout.shape, layout.strides, size)
    if view.ptr + counted.byte_bounds[1] <= view._bounds[1]:
        return counted
    *outer, extent = layout.shape
    *steps, step = layout.byte_steps
    if extent * layout.itemsize < size or (extent > 1 and step != layout.itemsize):
        raise ValueError(f"the last axis of {layout} does not hold elements of {kind.name}")
    return unchecked_layout((*outer, extent * layout.itemsize // size), (*steps, size), size)


def _per_axis(values: tuple[int, ...], rank: int, limit: int, what: str) -> Any:
    if len(values) != rank:
        raise ValueError(f"{what} must have {rank} elements, one for each axis, got {len(values)}")
    checked = [as_int(value, f"{what}[{n}]", 1, limit) for n, value in enumerate(values)]
    return (ctypes.c_uint32 * _MAX_RANK)(*reversed(checked))


def _row_steps(layout: StridedLayout) -> list[int]:
    """Return the strides in bytes of all the axes but the last, innermost first."""
    *outer, (extent, step) = zip(layout.shape, layout.byte_steps, strict=True)
    if extent > 1 and step != layout.itemsize:
        raise UnsupportedError(f"the tensor's last axis must be contiguous, got {layout}")
    steps, reach = [], extent * layout.itemsize
    for extent, step in reversed(outer):
        # No step is ever taken along an axis of one element, so any that is allowed will do.
        steps.append(step if extent > 1 else reach + -reach % 32)
        reach = extent * steps[-1]
    if not all(0 <= step < 2**40 for step in steps):
        raise UnsupportedError(f"the tensor's strides must be from 0 to 2**40 bytes, got {layout}")
    return steps


def _broken_rules(
    ptr: int, layout: StridedLayout, options: TensorMapDescriptorOptions, kind: TensorMapDataType
) -> Iterator[str]:
    """Explain the driver's refusal, for which it gives no reason."""
    is_wide = options.interleave is TensorMapInterleave.INTERLEAVE_32B
    unit, row = 32 if is_wide else 16, options.box_dim[-1] * layout.itemsize
    span = 16 << options.swizzle
    rules = {
        f"the address and the strides of outer axes must be multiples of {unit} bytes": any(
            value % unit for value in (ptr, *_row_steps(layout))
        ),
        "no extent may exceed 2**32": max(layout.shape) > 2**32,
        f"a row of the box must be a multiple of 16 bytes, not {row}": (
            not options.interleave and row % 16
        ),
        f"a row of the box must fit the swizzle's {span} bytes, and has {row}": (
            not options.interleave and options.swizzle and row > span
        ),
        "an interleaved tensor needs at least 3 axes": options.interleave and layout.ndim < 3,
        "INTERLEAVE_32B needs SWIZZLE_32B": is_wide and span != 32,
        "only floating-point types can be filled with NaN": (
            options.oob_fill and "FLOAT" not in kind.name
        ),
    }
    return (rule for rule, is_broken in rules.items() if is_broken)


def tiled_map(view: StridedMemoryView, options: Any, **fields: Any) -> TensorMapDescriptor:
    """Do the work of `StridedMemoryView.as_tensor_map`."""
    given = {name: value for name, value in fields.items() if value is not None}
    if options is not None and given:
        raise TypeError("Specify either options or the individual tensor map arguments, not both")
    if options is None and "box_dim" not in given:
        raise TypeError("box_dim is required unless options is provided")
    # Made anew, since fields may have been assigned since they were checked.
    fields = vars(as_options(TensorMapDescriptorOptions, given if options is None else options))
    chosen = TensorMapDescriptorOptions(**fields)
    device, rank = _device_of(view, None), len(view.shape)
    if not 1 <= rank <= _MAX_RANK or not view.size:
        raise ValueError(
            f"the tensor's rank must be between 1 and {_MAX_RANK}, with no axis empty: "
            f"got the shape {view.shape}"
        )
    kind = _data_type(view, chosen.data_type)
    layout = _layout_for(view, kind)
    skips = (1,) * rank if chosen.element_strides is None else chosen.element_strides
    arguments = (
        int(kind),
        rank,
        ctypes.c_void_p(view.ptr),
        (ctypes.c_uint64 * _MAX_RANK)(*reversed(layout.shape)),
        (ctypes.c_uint64 * _MAX_RANK)(*_row_steps(layout)),
        _per_axis(chosen.box_dim, rank, _MAX_BOX, "box_dim"),
        _per_axis(skips, rank, _MAX_ELEMENT_STRIDE, "element_strides"),
        *(int(getattr(chosen, name)) for name in _MODES),
    )
    if (major := DeviceProperties(device).compute_capability_major) < 9:
        raise UnsupportedError(
            f"tensor maps need compute capability 9.0 or higher, and device {device} has {major}.x"
        )
    try:
        content = _encode("cuTensorMapEncodeTiled", device, b"", *arguments)
    except CUDAError as error:
        if error.status != INVALID_VALUE:
            raise
        reasons = (
            "; ".join(_broken_rules(view.ptr, layout, chosen, kind)) or "see cuTensorMapEncodeTiled"
        )
        message = f"{error} Cannot tile {layout} by {chosen.box_dim}: {reasons}"
        raise UnsupportedError(message, status=error.status) from None
    descriptor = TensorMapDescriptor.__new__(TensorMapDescriptor)
    descriptor._state = content, view
    descriptor._device_id, descriptor._span = device, layout.byte_bounds[1]
    descriptor._summary = f"tiled, rank={rank}, dtype={kind.name}, swizzle={chosen.swizzle.name}"
    return descriptor
