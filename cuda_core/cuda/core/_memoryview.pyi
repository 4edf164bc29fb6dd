# Written by tools/make_stubs.py. Do not edit.
"""StridedMemoryView: any library's array, described in one way."""

from collections.abc import Callable
from typing import Any, Final

from cuda.core._exchange.layout import StridedLayout
from cuda.core._memory.buffer import Buffer, MemoryResource
from cuda.core._tensor_map import TensorMapDescriptor, TensorMapDescriptorOptions
from cuda.core._view_table import exchange_table
from cuda.core.typing import IsStreamType

class StridedMemoryView:
    """The pointer, layout and dtype of an array, which it keeps alive. Nothing is copied.

    `stream_ptr` is the stream that will use the view: a stream or its address. It waits for the
    producer's stream. Pass -1 to take that on yourself. Host arrays need no stream.
    """

    __dlpack_c_exchange_api__ = exchange_table()
    ptr: Final[int]
    device_id: Final[int]
    is_device_accessible: Final[bool]
    readonly: Final[bool]
    exporting_obj: Final[object]
    _held: Final[object]

    def __init__(self, obj: object | None = None, stream_ptr: Any | None = None) -> None: ...
    @classmethod
    def from_any_interface(
        cls: type, obj: object, stream_ptr: Any | None = None
    ) -> StridedMemoryView:
        """View `obj` through the fastest protocol that it offers."""

    @classmethod
    def from_dlpack(cls: type, obj: object, stream_ptr: Any | None = None) -> StridedMemoryView:
        """View `obj` through DLPack."""

    @classmethod
    def from_cuda_array_interface(
        cls: type, obj: object, stream_ptr: Any | None = None
    ) -> StridedMemoryView:
        """View `obj` through ``__cuda_array_interface__``."""

    @classmethod
    def from_array_interface(cls: type, obj: object) -> StridedMemoryView:
        """View a host array through ``__array_interface__``."""

    @classmethod
    def from_buffer(
        cls: type,
        buffer: Buffer,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        *,
        itemsize: int | None = None,
        dtype: Any | None = None,
        is_readonly: bool = False,
    ) -> StridedMemoryView:
        """View a Buffer as an array. `strides` count elements. No stream is ordered."""

    def view(
        self, layout: StridedLayout | None = None, dtype: Any | None = None
    ) -> StridedMemoryView:
        """Return a view of the same memory with another layout or dtype.

        A layout's slice offset counts from the first element of the array first viewed.
        """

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

    def copy_to(
        self,
        other: StridedMemoryView,
        stream: IsStreamType | None = None,
        allocator: MemoryResource | None = None,
        blocking: bool | None = None,
    ) -> None:
        """Copy the elements into `other`. See `copy_from`."""

    def as_tensor_map(
        self,
        box_dim: tuple[int, ...] | None = None,
        *,
        options: TensorMapDescriptorOptions | None = None,
        element_strides: tuple[int, ...] | None = None,
        data_type: Any | None = None,
        interleave: Any | None = None,
        swizzle: Any | None = None,
        l2_promotion: Any | None = None,
        oob_fill: Any | None = None,
    ) -> TensorMapDescriptor:
        """Describe the array to the tensor memory accelerator, in tiles of shape `box_dim`.

        Pass the fields of `TensorMapDescriptorOptions` one by one, or as `options`.
        """

    @property
    def is_contiguous_c(self) -> bool:
        """Whether the elements lie without gaps, the last axis changing fastest."""

    @property
    def is_contiguous_f(self) -> bool:
        """Whether the elements lie without gaps, the first axis changing fastest."""

    @property
    def is_contiguous_any(self) -> bool:
        """Whether the elements lie without gaps in some order of the axes."""

    @property
    def _bounds(self) -> tuple[int, int]:
        """The addresses that views of this view must stay between."""

    @property
    def _layout(self) -> StridedLayout: ...
    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""

    @property
    def strides(self) -> tuple[int, ...] | None:
        """The strides in elements; None if the source gave none, which means C order."""

    @property
    def size(self) -> int:
        """The number of elements."""

    @property
    def dtype(self) -> Any:
        """The NumPy dtype, if one was given. bfloat16 and float8 need ``ml_dtypes``."""

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Export again. The consumer's stream waits for that of the array being viewed."""

    def _description(self) -> object:
        """Return a capsule that owns nothing, and whose shape lasts as long as the view."""

    @property
    def _viewed_array(self) -> object: ...
    def _forget_source(self) -> None: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __repr__(self) -> str: ...

class ViewableArgument:
    """Stands for an array argument, until the function says which stream will use it."""

    def __init__(self, obj: object) -> None: ...
    def view(self, stream_ptr: Any | None = None) -> StridedMemoryView:
        """Return the view, for use on that stream."""

def args_viewable_as_strided_memory(
    arg_indices: tuple[int, ...],
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a function so that these positional arguments offer ``.view(stream_ptr)``."""
