"""StridedMemoryView: any library's array, described in one way."""

from cuda.bindings.cydriver cimport CUstream
from libc.stdint cimport intptr_t, uintptr_t

from cuda.core._context cimport context_on
from cuda.core._exchange.arrays cimport (
    CUDA_INTERFACE,
    CUPY,
    DLPACK,
    EXCHANGE_TABLE,
    HOST_INTERFACE,
    NO_STREAM,
    ArrayInfo,
    Protocol,
    as_tuple,
    note_write,
    protocol_of,
    read_array,
    read_source,
)
from cuda.core._exchange.dlpack cimport DL_CPU, DL_CUDA, DL_CUDA_HOST, consumer_of, export
from cuda.core._handle cimport Handle, is_capturing
from cuda.core._memory.buffer cimport Buffer, anchor
from cuda.core._stream cimport (
    LEGACY_STREAM,
    default_stream,
    hand_back,
    order_streams,
    stream_handle,
)

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cuda.core._exchange import dtypes
from cuda.core._exchange.layout import StridedLayout, unchecked_layout
from cuda.core._handle import Scope
from cuda.core._utils import forward
from cuda.core._utils.checks import as_address, expect, is_integer, whole
from cuda.core._view_table import exchange_table, set_view_class
from cuda.core.typing import IsStreamType

if TYPE_CHECKING:
    from cuda.core._memory.buffer import MemoryResource
    from cuda.core._tensor_map import TensorMapDescriptor, TensorMapDescriptorOptions


cdef class StridedMemoryView:
    """The pointer, layout and dtype of an array, which it keeps alive. Nothing is copied.

    `stream_ptr` is the stream that will use the view: a stream or its address. It waits for the
    producer's stream. Pass -1 to take that on yourself. Host arrays need no stream.
    """

    cdef readonly intptr_t ptr
    cdef readonly int device_id
    cdef readonly bint is_device_accessible
    cdef readonly bint readonly
    cdef readonly object exporting_obj
    cdef readonly object _held
    cdef object _known_layout
    cdef tuple _known_bounds
    cdef object _dtype
    cdef tuple _dl_dtype
    cdef tuple _dl_device
    cdef object _described
    cdef object __weakref__

    __dlpack_c_exchange_api__ = exchange_table()

    def __init__(self, obj: object = None, stream_ptr: Any = None) -> None:
        if obj is not None:
            read(self, obj, protocol_of(obj), stream_ptr)

    @classmethod
    def from_any_interface(cls, obj: object, stream_ptr: Any = None) -> StridedMemoryView:
        """View `obj` through the fastest protocol that it offers."""
        return read(cls.__new__(cls), obj, protocol_of(obj), stream_ptr)

    @classmethod
    def from_dlpack(cls, obj: object, stream_ptr: Any = None) -> StridedMemoryView:
        """View `obj` through DLPack."""
        cdef Protocol protocol = protocol_of(obj)
        if protocol not in (EXCHANGE_TABLE, CUPY):
            protocol = DLPACK
        return read(cls.__new__(cls), obj, protocol, stream_ptr)

    @classmethod
    def from_cuda_array_interface(cls, obj: object, stream_ptr: Any = None) -> StridedMemoryView:
        """View `obj` through ``__cuda_array_interface__``."""
        # PyTorch's interface names no stream, and its DLPack table does.
        has_table = protocol_of(obj) == EXCHANGE_TABLE and not getattr(obj, "is_cpu", True)
        protocol = EXCHANGE_TABLE if has_table else CUDA_INTERFACE
        return read(cls.__new__(cls), obj, protocol, stream_ptr)

    @classmethod
    def from_array_interface(cls, obj: object) -> StridedMemoryView:
        """View a host array through ``__array_interface__``."""
        return read(cls.__new__(cls), obj, HOST_INTERFACE, None, as_given=True)

    @classmethod
    def from_buffer(
        cls,
        buffer: Buffer,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        *,
        itemsize: int | None = None,
        dtype: Any = None,
        is_readonly: bool = False,
    ) -> StridedMemoryView:
        """View a Buffer as an array. `strides` count elements. No stream is ordered."""
        cdef StridedMemoryView view = cls.__new__(cls)
        view._held = anchor(expect(buffer, Buffer, "buffer"))
        view._dtype = as_dtype(dtype)
        if itemsize is None and dtype is None:
            raise ValueError("either itemsize or dtype must be given")
        layout = StridedLayout(
            shape, strides, view._dtype.itemsize if itemsize is None else itemsize
        )
        set_layout(view, layout, buffer.handle, buffer.handle, buffer.handle + buffer.size)
        set_device(view, buffer.__dlpack_device__())
        if view._dl_device[0] == DL_CUDA_HOST:
            view.device_id = buffer.device_id
        view.readonly = is_readonly
        view.exporting_obj = buffer
        return view

    def view(self, layout: StridedLayout | None = None, dtype: Any = None) -> StridedMemoryView:
        """Return a view of the same memory with another layout or dtype.

        A layout's slice offset counts from the first element of the array first viewed.
        """
        if layout is None and dtype is None:
            return self
        cdef StridedMemoryView view = StridedMemoryView.__new__(type(self))
        low, high = self._bounds
        view._dtype = self._dtype if dtype is None else as_dtype(dtype)
        view._dl_dtype = self._dl_dtype if dtype is None else None
        layout = self._layout if layout is None else expect(layout, StridedLayout, "layout")
        if dtype is None and layout.itemsize != self._layout.itemsize:
            view._dtype = self.dtype  # So that set_layout sees the mismatch.
        origin = self.ptr - self._layout.slice_offset_in_bytes
        set_layout(view, layout, origin + layout.slice_offset_in_bytes, low, high)
        set_device(view, self._dl_device)
        view.device_id = self.device_id
        view.readonly = self.readonly
        view.exporting_obj = self.exporting_obj
        view._held = self._held
        return view

    def copy_from(
        self,
        other: StridedMemoryView,
        stream: IsStreamType | None,
        allocator: MemoryResource | None = None,
        blocking: bool | None = None,
    ) -> None:
        """Copy the elements of `other`, which has the same shape and dtype.

        Either view may be strided, and on the host or the device; they may overlap. `allocator`
        gives any temporary device memory. By default this waits for the copy unless both views
        are in device memory.
        """
        from cuda.core._view_copy import copy_view

        require_mapped(self)
        require_mapped(expect(other, StridedMemoryView, "other"))
        cdef Handle queue = stream_handle(stream) if stream is not None else default_stream()._h
        cdef uintptr_t ours = queue.raw or LEGACY_STREAM
        producers = producers_of((self, other))
        for producer, device in producers:
            with Scope(queue.context or context_on(device)):
                order_streams(producer, device, ours)
        copy_view(self, other, stream, allocator, blocking)
        note_write(self)
        for producer, device in producers:
            context = queue.context or context_on(device)
            with Scope(context):
                hand_back(context, ours, is_capturing(<CUstream>ours), producer, device)

    def copy_to(
        self,
        other: StridedMemoryView,
        stream: IsStreamType | None = None,
        allocator: MemoryResource | None = None,
        blocking: bool | None = None,
    ) -> None:
        """Copy the elements into `other`. See `copy_from`."""
        expect(other, StridedMemoryView, "other").copy_from(self, stream, allocator, blocking)

    def as_tensor_map(
        self,
        box_dim: tuple[int, ...] | None = None,
        *,
        options: TensorMapDescriptorOptions | None = None,
        element_strides: tuple[int, ...] | None = None,
        data_type: Any = None,
        interleave: Any = None,
        swizzle: Any = None,
        l2_promotion: Any = None,
        oob_fill: Any = None,
    ) -> TensorMapDescriptor:
        """Describe the array to the tensor memory accelerator, in tiles of shape `box_dim`.

        Pass the fields of `TensorMapDescriptorOptions` one by one, or as `options`.
        """
        return forward.tiled_map(
            self,
            options,
            box_dim=box_dim,
            element_strides=element_strides,
            data_type=data_type,
            interleave=interleave,
            swizzle=swizzle,
            l2_promotion=l2_promotion,
            oob_fill=oob_fill,
        )

    @property
    def is_contiguous_c(self) -> bool:
        """Whether the elements lie without gaps, the last axis changing fastest."""
        return self._layout.is_contiguous_c

    @property
    def is_contiguous_f(self) -> bool:
        """Whether the elements lie without gaps, the first axis changing fastest."""
        return self._layout.is_contiguous_f

    @property
    def is_contiguous_any(self) -> bool:
        """Whether the elements lie without gaps in some order of the axes."""
        return self._layout.is_contiguous_any

    @property
    def _bounds(self) -> tuple[int, int]:
        """The addresses that views of this view must stay between."""
        low, high = self._layout.byte_bounds
        return self._known_bounds or (self.ptr + low, self.ptr + high)

    @property
    def _layout(self) -> StridedLayout:
        if self._known_layout is None:
            raise ValueError("this StridedMemoryView was made without an array")
        return self._known_layout

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return self._layout.shape

    @property
    def strides(self) -> tuple[int, ...] | None:
        """The strides in elements; None if the source gave none, which means C order."""
        return self._layout.strides

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.volume

    @property
    def dtype(self) -> Any:
        """The NumPy dtype, if one was given. bfloat16 and float8 need ``ml_dtypes``."""
        if self._dtype is None and self._dl_dtype is not None:
            self._dtype = dtypes.from_dlpack(*self._dl_dtype)
        return self._dtype

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Export again. The consumer's stream waits for that of the array being viewed."""
        consumer = consumer_of(stream, self.__dlpack_device__(), dl_device, copy)
        require_mapped(self)
        source = self.exporting_obj
        if consumer != -1 and source is not None and not getattr(source, "is_closed", False):
            StridedMemoryView(source, consumer)
        return lend(self, self, max_version)

    def _description(self) -> object:
        """Return a capsule that owns nothing, and whose shape lasts as long as the view."""
        require_mapped(self)
        if self._described is None:
            self._described = lend(self, None, (1, 3))
        return self._described

    @property
    def _viewed_array(self) -> object:
        return self.exporting_obj

    def _forget_source(self) -> None:
        self.exporting_obj = None

    def __dlpack_device__(self) -> tuple[int, int]:
        self._layout
        return self._dl_device

    def __repr__(self) -> str:
        if self._known_layout is None:
            return "StridedMemoryView()"
        return (
            f"StridedMemoryView(ptr={self.ptr:#x}, shape={self.shape}, "
            f"strides_in_bytes={self._layout.strides_in_bytes}, dtype={self._dtype}, "
            f"device_id={self.device_id}, readonly={self.readonly})"
        )


set_view_class(StridedMemoryView)


cdef inline int require_mapped(StridedMemoryView view) except -1:
    """A view keeps a closed Buffer's memory alive, unless that was OpenGL's."""
    source = view.exporting_obj
    if isinstance(source, Buffer) and (<Buffer>source)._h is None:
        if getattr(source, "_is_on_loan", False):
            raise RuntimeError("this view's graphics resource was unmapped: map and view it again")
    return 0


cdef set producers_of(tuple views):
    """Return the (current stream, device) of each library whose array is viewed, if it has one."""
    cdef ArrayInfo info
    return {(info.producer, info.device.device_id) for view in views if read_source(view, &info)}


cdef object lend(StridedMemoryView view, held, max_version):
    layout = view._layout
    dtype = view._dl_dtype or dtypes.to_dlpack(view._dtype)
    # A Buffer that from_buffer() viewed has not been through an export of its own.
    memory = view._held[0] if type(view._held) is tuple else view._held
    if type(memory) is Handle and view.is_device_accessible:
        memory.is_lent = True
    return export(
        view.ptr,
        layout.shape,
        layout.strides,
        dtype,
        view._dl_device,
        view.readonly,
        held,
        max_version,
    )


cdef object as_dtype(object dtype):
    import numpy

    return None if dtype is None else numpy.dtype(dtype)


cdef int set_device(StridedMemoryView view, tuple dl_device) except -1:
    view._dl_device = dl_device
    view.is_device_accessible = dl_device[0] != DL_CPU
    view.device_id = dl_device[1] if view.is_device_accessible else -1
    return 0


cdef int set_layout(StridedMemoryView view, layout, ptr, low, high) except -1:
    """Give `view` a layout that starts at `ptr`, if it stays between `low` and `high`."""
    if view._dtype is not None and view._dtype.itemsize != layout.itemsize:
        raise ValueError(
            f"the dtype's itemsize ({view._dtype.itemsize}) does not match the layout's "
            f"itemsize ({layout.itemsize})"
        )
    first, end = layout.byte_bounds
    if layout.volume and (ptr + first < low or ptr + end > high):
        raise ValueError(
            f"the buffer is too small: the layout reaches bytes {ptr + first - low} to "
            f"{ptr + end - low}, and there are {high - low}"
        )
    view.ptr = ptr
    view._known_layout = layout
    view._known_bounds = low, high
    return 0


cdef uintptr_t consumer_stream(object stream) except? 0:
    if hasattr(stream, "__cuda_stream__"):
        return stream_handle(stream).raw or LEGACY_STREAM
    stream = whole(stream)
    if stream is None or (is_integer(stream) and stream == -1):
        return NO_STREAM
    return as_address(stream, "stream_ptr") or LEGACY_STREAM


cdef StridedMemoryView read(
    StridedMemoryView view, obj, Protocol protocol, stream, bint as_given=False
):
    cdef ArrayInfo info
    cdef uintptr_t consumer = consumer_stream(stream)
    held = read_array(obj, protocol, consumer, &info)
    if stream is None and info.device.device_type == DL_CUDA:
        raise BufferError(
            "stream_ptr=None is ambiguous for a device array: pass the stream that will use "
            "it, or -1 to order the streams yourself"
        )
    if consumer != NO_STREAM and info.producer != NO_STREAM:
        device = info.device.device_id if info.device.device_type == DL_CUDA else -1
        order_streams(info.producer, device, consumer)
    if protocol == HOST_INTERFACE and not as_given and hasattr(obj, "__dlpack__"):
        info.has_strides = info.ndim > 0  # As DLPack would have them.
    strides = as_tuple(info.strides, info.ndim) if info.has_strides else None
    view._known_layout = unchecked_layout(as_tuple(info.shape, info.ndim), strides, info.itemsize)
    view._known_bounds = view._described = None
    view._dtype = None if info.dtype == NULL else <object>info.dtype
    view._dl_dtype = (info.dl_dtype.code, info.dl_dtype.bits) if info.dl_dtype.bits else None
    set_device(view, (info.device.device_type, info.device.device_id))
    view.ptr = <intptr_t>info.ptr
    view.readonly = info.readonly
    view.exporting_obj = obj
    view._held = held
    return view


class ViewableArgument:
    """Stands for an array argument, until the function says which stream will use it."""

    def __init__(self, obj: object) -> None:
        self.obj = obj
        self.has_dlpack = hasattr(obj, "__dlpack__")

    def view(self, stream_ptr: Any = None) -> StridedMemoryView:
        """Return the view, for use on that stream."""
        return StridedMemoryView.from_any_interface(self.obj, stream_ptr)


def args_viewable_as_strided_memory(
    arg_indices: tuple[int, ...],
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function so that these positional arguments offer ``.view(stream_ptr)``."""
    indices = tuple(arg_indices)

    def decorate(function):
        @functools.wraps(function)
        def call(*args, **kwargs):
            wrapped = list(args)
            for index in indices:
                wrapped[index] = ViewableArgument(args[index])
            return function(*wrapped, **kwargs)

        return call

    return decorate
