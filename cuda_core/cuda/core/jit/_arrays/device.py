"""Arrays and records in device memory."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cuda.core.jit._arrays import copying, shapes
from cuda.core.jit._arrays.gpu_data import GpuData, located
from cuda.core.jit._arrays.shapes import Ints
from cuda.core.jit._refusals import MaskError
from cuda.core.jit._runtime import storage, transfer
from cuda.core.jit._runtime.storage import Strided
from cuda.core.jit._targets import devices
from cuda.core.jit._targets.selection import current_target, target_of
from cuda.core.jit._targets.streams import Address, ProducersStream
from cuda.core.jit._typing.numba_objects import is_numba_object
from cuda.core.jit._typing.protocol import as_type
from cuda.core.utils.strides import dense_strides, index, reshape

_DLPACK_HOSTS = (1, 3)  # Pageable and pinned.


def as_dtype(dtype: Any) -> np.dtype:
    """Return the NumPy dtype for a dtype or a scalar type, ours or numba's."""
    is_numbas = not isinstance(dtype, (np.dtype, type, str)) and is_numba_object(dtype)
    found = np.dtype(as_type(dtype) if is_numbas else dtype)  # type: ignore[arg-type]
    if found.hasobject or not found.itemsize or found.shape:
        raise TypeError(f"a device array holds numbers or records, and cannot have dtype {found}")
    return found


class DeviceNDArrayBase(Strided):
    """What device arrays and device records share.

    Attributes:
        stream: The stream that its copies use when they are given none; 0 for the default.
    """

    __cuda_ndarray__ = True
    stream: Any = 0

    def __init__(
        self, shape: Any, strides: Any, dtype: Any, stream: Any = 0, gpu_data: Any = None
    ) -> None:
        shape, dtype = shapes.as_shape(shape), as_dtype(dtype)
        strides = shapes.as_strides(strides, shape)
        before, size = shapes.span(shape, strides, dtype.itemsize)
        readonly = False
        if gpu_data is not None:
            memory, address, readonly = located(gpu_data)
            if before or size > gpu_data.size:
                raise ValueError(f"the elements lie outside the {gpu_data.size} bytes of gpu_data")
        else:
            memory, address = devices.allocate(current_target(), size, stream)
        is_record = isinstance(self, DeviceRecord)
        self._lay_out(memory, address + before, shape, strides, dtype, readonly, is_record)
        self.stream = stream

    def _view(
        self,
        offset: int,
        shape: Ints,
        strides: Ints,
        dtype: Any = None,
        kind: Any = None,
        readonly: bool = False,
    ) -> Any:
        kind, dtype = kind or DeviceNDArray, self.dtype if dtype is None else dtype
        view = kind.__new__(kind)
        address, is_record = self._ptr + offset, kind is DeviceRecord
        readonly = readonly or self._readonly
        view._lay_out(self._memory, address, shape, strides, dtype, readonly, is_record)
        view.stream = self.stream
        return view

    def _own_stream(self) -> Any:
        """Return the stream for a copy that is given none."""
        bound = self._bound_stream
        return bound and target_of(self._memory.device).bound_stream(self, bound)

    @property
    def _bound_stream(self) -> Any:
        return 0 if type(self.stream) is ProducersStream else self.stream

    def _like(self, order: str, stream: Any, shape: Ints | None = None) -> DeviceNDArray:
        """Return a new, dense array in the same place, by default of the same shape."""
        shape = self.shape if shape is None else shape
        strides = dense_strides(shape, self.dtype.itemsize, order)
        target, array = target_of(self._memory.device), DeviceNDArray.__new__(DeviceNDArray)
        with target.using(self._memory.device):
            size = shapes.span(shape, strides, self.dtype.itemsize)[1]
            array._lay_out(*devices.allocate(target, size, stream), shape, strides, self.dtype)
        array.stream = stream
        return array

    def _field(self, name: str) -> DeviceNDArray:
        if name not in (self.dtype.names or ()):
            raise KeyError(f"there is no field {name!r} in {self.dtype}")
        field, offset = self.dtype.fields[name][:2]
        inner = dense_strides(field.shape, field.base.itemsize)
        return self._view(offset, self.shape + field.shape, self.strides + inner, field.base)

    def _element(self, stream: Any) -> Any:
        """Return the value of a 0-d array: a number, or a record that stays on the device."""
        if self.dtype.names:
            return self._view(0, (), (), kind=DeviceRecord)
        value = np.empty((), self.dtype)
        copying.to_host(self, value, stream or self._own_stream(), wait=True)
        return value[()]

    def _assign(self, value: Any, stream: Any) -> None:
        source, queue = as_array(value, self.dtype), stream or self._own_stream()
        copying.assign(self, source, queue, not stream)
        if not queue and self._bound_stream:  # Later work there could not wait for it.
            target_of(self._memory.device).finish(self, queue)

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Copy in a host or device array of the same shape and dtype.

        With no `stream`, a copy from the host is done when this returns.
        """
        source = as_array(ary)
        self._check_like(source)
        if source.ndim and source.shape != self.shape:
            source = source.reshape(self.shape)
        self._assign(source, stream)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        """Copy into `ary`, or into a new NumPy array, and return it.

        With a `stream`, wait for that before reading the result. With none, this waits, and
        raises what a kernel has raised.
        """
        if ary is None:
            ary = np.empty(self.shape, self.dtype, shapes.order_of(self))  # type: ignore[call-overload]
        elif not isinstance(ary, np.ndarray):
            raise TypeError(f"copy_to_host needs a NumPy array, got {type(ary).__name__}")
        elif not ary.flags.writeable:
            raise ValueError("the host array is read-only")
        else:
            self._check_like(ary)
        copying.to_host(self, ary, stream or self._own_stream(), wait=not stream)
        return ary

    def _check_like(self, other: Any) -> None:
        if other.dtype != self.dtype:
            raise TypeError(f"incompatible dtype: {self.dtype} on the device, and {other.dtype}")
        if [n for n in other.shape if n != 1] != [n for n in self.shape if n != 1]:
            raise ValueError(f"incompatible shape: {self.shape} on the device, and {other.shape}")

    def bind(self, stream: Any = 0) -> Self:
        """Return a view whose copies use `stream`."""
        view = self._view(0, self.shape, self.strides, kind=type(self))
        view.stream = stream
        return view

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self.size * self.dtype.itemsize

    @property
    def alloc_size(self) -> int:
        """The bytes from the first element to the last."""
        low, high = self._bounds
        return high - low

    @property
    def flags(self) -> dict[str, bool]:
        """Whether it is "C_CONTIGUOUS" and "F_CONTIGUOUS"."""
        return {f"{order}_CONTIGUOUS": shapes.is_dense(self, order) for order in "CF"}

    @property
    def device_ctypes_pointer(self) -> Address:
        """The address of the first element."""
        self._memory.is_movable = False
        return Address(self._ptr)

    @property
    def gpu_data(self) -> GpuData:
        """Its memory. Give it to the constructor, to lay another array over the same bytes."""
        return GpuData(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self._memory.is_movable = False
        return {
            "version": 3,
            "shape": self.shape,
            "strides": None if shapes.is_dense(self, "C") else self.strides,
            "typestr": self.dtype.str,
            "descr": self.dtype.descr,
            "data": (self._ptr if self.size else 0, self._readonly),
            "stream": target_of(self._memory.device).lend_on(self, self._own_stream()),
        }

    def __reduce__(self) -> Any:
        raise TypeError("pickle and the copy module cannot take a device array: use copy_to_host()")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} shape={self.shape} dtype={self.dtype}>"


class DeviceRecord(DeviceNDArrayBase):
    """One element of a structured array, in device memory. Index it by a field's name."""

    def __init__(self, dtype: Any, stream: Any = 0) -> None:
        super().__init__((), (), dtype, stream)

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> Any:
        """Copy into the NumPy record `ary`, or into a new 0-d array, and return it."""
        copied = super().copy_to_host(np.asarray(ary) if isinstance(ary, np.void) else ary, stream)
        return copied if ary is None else ary

    def getitem(self, item: str, stream: Any = 0) -> Any:
        """Return a field: a number, or a view of a nested record or array."""
        field = self._field(item)
        return field if field.ndim else field._element(stream)

    def setitem(self, key: str, value: Any, stream: Any = 0) -> None:
        """Set a field."""
        self._field(key)._assign(value, stream)

    __getitem__, __setitem__ = getitem, setitem


class DeviceNDArray(DeviceNDArrayBase):
    """An array in device memory. Make one with `to_device` or `device_array`.

    Slices and other views share its memory. Strides are in bytes.
    """

    def _copy(self, order: str) -> DeviceNDArray:
        copy = self._like(order, self._own_stream()).bind(self._bound_stream)
        copy.copy_to_device(self)
        return copy

    if TYPE_CHECKING:
        shape: tuple[int, ...]  # type: ignore[misc]
        strides: tuple[int, ...]  # type: ignore[misc]

        @property
        def dtype(self) -> np.dtype: ...
        def copy_to_host(self, ary: Any = None, stream: Any = 0) -> np.ndarray: ...

    def copy(self, order: str = "C", stream: Any = 0) -> DeviceNDArray:
        """Return a dense copy on the same device. `order` is as in NumPy, with "K" taken as "A"."""
        return self.bind(stream or self.stream)._copy(self._order(order))

    def get_ipc_handle(self) -> Any:
        """Return an IpcArrayHandle, by which another process can use this array in place."""
        from cuda.core.jit._targets.ipc import IpcArrayHandle

        if self._bounds[0] != self._ptr:
            raise ValueError("an array with a negative stride cannot be shared: share its copy()")
        with target_of(self._memory.device).using(self._memory.device):
            handle = devices.current_context().get_ipc_handle(self.gpu_data)
        layout = {"shape": self.shape, "strides": self.strides, "dtype": self.dtype}
        return IpcArrayHandle(handle, layout)

    def _order(self, order: str) -> str:
        return shapes.order_of(self) if order in ("A", "K") else shapes.as_order(order)

    def _select(self, key: Any) -> tuple[DeviceNDArray, bool]:
        if isinstance(key, str):
            return self._field(key), False
        items = shapes.as_key(key)
        view = self._view(*index(self.shape, self.strides, items))
        return view, not view.ndim and ... not in items

    def getitem(self, item: Any, stream: Any = 0) -> Any:
        """Return ``self[item]``: a view, or an element, which is copied on `stream`."""
        view, is_element = self._select(item)
        return view._element(stream) if is_element else view

    def setitem(self, key: Any, value: Any, stream: Any = 0) -> None:
        """Do ``self[key] = value`` on `stream`. The value is broadcast and cast, as in NumPy."""
        self._select(key)[0]._assign(value, stream)

    __getitem__, __setitem__ = getitem, setitem

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        if self.ndim == 1 and not self.dtype.names:
            return iter(self.copy_to_host())
        return (self[at] for at in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("a device array cannot become a NumPy array without a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def is_c_contiguous(self) -> bool:
        """Say whether it has no gaps, and the last axis varies fastest."""
        return shapes.is_dense(self, "C")

    def is_f_contiguous(self) -> bool:
        """Say whether it has no gaps, and the first axis varies fastest."""
        return shapes.is_dense(self, "F")

    def reshape(self, *shape: Any, order: str = "C") -> DeviceNDArray:
        """Return the elements in another shape: a view if strides allow, or else a copy."""
        if len(shape) == 1 and np.iterable(shape[0]):
            shape = tuple(shape[0])
        order = self._order(order)
        shape, strides = reshape(self.shape, self.strides, self.dtype.itemsize, shape, order)
        if strides is None:
            return self._copy(order).reshape(shape, order=order)
        return self._view(0, shape, strides)

    def ravel(self, order: str = "C", stream: Any = 0) -> DeviceNDArray:
        """Return the elements along one axis: a view if they are dense or 1-D, or else a copy."""
        order, source = self._order(order), self.bind(stream or self.stream)
        if self.ndim > 1 and not shapes.is_dense(self, order):
            source = source._copy(order)
        return source.reshape(self.size, order=order)

    def transpose(self, *order: Any, axes: Any = None) -> DeviceNDArray:
        """Return a C-contiguous copy with the axes reversed, or in the order given.

        If no axis moves, it is the array itself.
        """
        if order:
            axes = order[0] if order[0] is None or np.iterable(order[0]) else order
        axes = range(self.ndim)[::-1] if axes is None else axes
        order = tuple(axis + self.ndim if axis < 0 else axis for axis in axes)
        if sorted(order) != list(range(self.ndim)):
            raise ValueError(f"the axes {axes} are not an ordering of {self.ndim} axes")
        if list(order) == sorted(order):
            return self
        shape, strides = (tuple(values[i] for i in order) for values in (self.shape, self.strides))
        return self._view(0, shape, strides)._copy("C")

    @property
    def T(self) -> DeviceNDArray:
        """A copy with the axes reversed."""
        return self.transpose()

    def squeeze(self, axis: int | Ints | None = None, stream: Any = 0) -> DeviceNDArray:
        """Return a view without the axes of length 1, or without those of them named."""
        ones = [i for i, extent in enumerate(self.shape) if extent == 1]
        named = ones if axis is None else axis if isinstance(axis, tuple) else [axis]
        gone = {i + self.ndim if i < 0 else i for i in named}
        if not gone <= set(ones):
            raise ValueError(f"cannot squeeze axis {axis} of shape {self.shape}: its size is not 1")
        key = tuple(0 if i in gone else slice(None) for i in range(self.ndim))
        return self._select(key)[0].bind(stream or self.stream)

    def view(self, dtype: Any) -> DeviceNDArray:
        """Return the same bytes as another dtype. Another item size changes the last axis."""
        dtype, old = as_dtype(dtype), self.dtype.itemsize
        if dtype.itemsize == old:
            return self._view(0, self.shape, self.strides, dtype)
        if not self.ndim or (self.strides[-1] != old and self.shape[-1] > 1):
            raise ValueError("to view another item size, the last axis must be contiguous")
        count, extra = divmod(self.shape[-1] * old, dtype.itemsize)
        if extra:
            raise ValueError(f"the last axis is not a whole number of {dtype}")
        return self._view(0, (*self.shape[:-1], count), (*self.strides[:-1], dtype.itemsize), dtype)

    def split(self, section: int, stream: Any = 0) -> Iterator[DeviceNDArray]:
        """Return views of `section` items each. The last may be shorter."""
        if operator.index(section) < 1:
            raise ValueError(f"a section has at least one item, got {section}")
        whole = self.bind(stream or self.stream)
        return (whole[start : start + section] for start in range(0, len(self), section))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        finish, self._memory.is_movable = target_of(self._memory.device).finish, False
        return transfer.to_dlpack(self, finish, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._memory.dl_device


class MappedNDArray(np.ndarray):
    """A NumPy array in host memory that kernels use in place. Wait for them before reading it."""

    _whole: DeviceNDArray | None = None

    def __array_finalize__(self, source: Any) -> None:
        self._whole = getattr(source, "_whole", None)

    def _on_device(self) -> DeviceNDArray | None:
        """Return it as a device array; None for a copy or a result, which is in other memory."""
        whole = self._whole
        if whole is None:
            return None
        low, high = whole._bounds
        if self.size and not low <= self.ctypes.data < high:
            return None
        view = DeviceNDArray.__new__(DeviceNDArray)
        layout = self.shape, self.strides, self.dtype
        view._lay_out(whole._memory, self.ctypes.data, *layout, not self.flags.writeable)
        view.stream = whole.stream
        return view

    @property
    def stream(self) -> Any:
        """The stream that it was made with; 0 for the default."""
        return 0 if self._whole is None else self._whole.stream

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if (view := self._on_device()) is None:
            raise AttributeError("this copy of a mapped array is in ordinary host memory")
        return view.__cuda_array_interface__

    @property
    def device_ctypes_pointer(self) -> Address:
        """The address of the first element."""
        return Address(self.__cuda_array_interface__["data"][0])

    def copy_to_host(self, ary: Any = None, stream: Any = 0) -> np.ndarray:
        """Wait for the kernels that write it, and copy it into `ary` or a new array."""
        if (view := self._on_device()) is not None:
            return view.copy_to_host(ary, stream)
        if ary is None:
            return np.array(self)
        np.copyto(ary, self, "no")
        return ary

    def copy_to_device(self, ary: Any, stream: Any = 0) -> None:
        """Copy in a host or device array of the same shape and dtype, after earlier kernels."""
        if (view := self._on_device()) is None:
            np.copyto(self, ary, "no")
        else:
            view.copy_to_device(ary, stream)


class ManagedNDArray(MappedNDArray):
    """A NumPy array in managed memory, which moves to whichever side uses it."""


def is_cuda_ndarray(obj: object) -> bool:
    """Say whether `obj` is a device array or record of this package."""
    if isinstance(obj, MappedNDArray):
        return obj._on_device() is not None
    return isinstance(obj, DeviceNDArrayBase)


def wrap(
    obj: object, interface: dict[str, Any] | None = None, is_brief: bool = False
) -> DeviceNDArray:
    """Return a device array over another library's memory; if `is_brief`, for this call only."""
    array = DeviceNDArray.__new__(DeviceNDArray)
    try:
        current_target().adopt(array, obj, interface, is_brief)
    except BufferError as error:
        if "masked" in str(error.__cause__):
            raise MaskError(f"{error}: pass its data and its mask apart") from None
        raise
    if not is_brief and (address := array._memory.named_stream):
        array.stream = ProducersStream(current_target().stream(address))
    return array


def as_array(obj: Any, dtype: Any = None) -> Any:
    """Return a device array for what is on the device, and a NumPy array for the rest.

    The result is for this call only.
    """
    if type(obj) is np.ndarray:
        return np.asarray(obj, dtype)
    if isinstance(obj, DeviceNDArrayBase):
        return obj
    if isinstance(obj, MappedNDArray) and (view := obj._on_device()) is not None:
        return view
    if not hasattr(obj, "__dlpack_device__"):
        is_on_device = hasattr(obj, "__cuda_array_interface__")
        return wrap(obj, is_brief=True) if is_on_device else np.asarray(obj, dtype)
    storage.is_read_in_place(obj)  # It gives the cure for a tensor that has no plain memory.
    if obj.__dlpack_device__()[0] not in _DLPACK_HOSTS:
        return wrap(obj)
    if hasattr(obj, "__array__"):
        return np.asarray(obj, dtype)
    return current_target().from_host_dlpack(obj, wrap, dtype)
