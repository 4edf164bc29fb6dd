"""The memory behind device arrays, and which streams have used each part of it."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport PyObject
from cuda.bindings.cydriver cimport CUstream
from libc.stdint cimport UINTPTR_MAX
from libc.string cimport memcpy

from cuda.core._capture cimport keep_until_done
from cuda.core._context cimport context_on
from cuda.core._exchange.arrays cimport (
    CUDA_INTERFACE,
    CUPY,
    EXCHANGE_TABLE,
    HOST_INTERFACE,
    NO_STREAM,
    Protocol,
    as_tuple,
    is_c_contiguous,
    is_f_contiguous,
    note_write,
    protocol_of,
    read_array,
    source_of,
)
from cuda.core._exchange.dlpack cimport DL_CPU, DL_CUDA
from cuda.core._handle cimport (
    delay_captures,
    is_building_graph,
    is_capturing,
    is_exiting,
    quarantine,
    reach,
)
from cuda.core._memory.buffer cimport Buffer
from cuda.core._stream cimport (
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    Stream,
    default_stream,
    wrap_stream,
)
from cuda.core._tracking cimport follow, follow_all, mark_progress, remember, remembered
from cuda.core._utils cimport driver as drv
from cuda.core.jit._runtime.ordering cimport SetUp, active_context, given_stream

import gc
import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np

from cuda.core import LEGACY_DEFAULT_STREAM, CUDAError, CUDAWarning, Device
from cuda.core.jit import types


cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(uint64_t)
    Py_ssize_t Py_REFCNT(PyObject*)

cdef enum:
    MAX_STREAMS = 32  # For one allocation. Past it, the oldest is merged into the newest.

CPU_TARGET: int = CPU
ANY_GPU: int = ANY_DEVICE
WRITES_IMMUTABLE: str = (
    "writes to a JAX array, which is immutable: other arrays may share its memory, and JAX may "
    "keep using the old values. Write to cuda.device_array_like(x), and pass that to "
    "jax.numpy.from_dlpack"
)

cdef Handle LEGACY = (<Stream>LEGACY_DEFAULT_STREAM)._h
cdef int max_dimensions = types.MAX_DIMENSIONS
cdef dict dtypes = {}  # Keys hold their addresses, so they live for ever.


@cython.final
cdef class Use:
    """What one stream has done with some memory."""

    def __cinit__(self) -> None:
        self.low = self.written_low = UINTPTR_MAX


cdef int follow_use(Use use, int device, uintptr_t stream) except -1:
    if use.is_shared:
        return follow_all(use.stream, device, stream)
    return follow(use.stream, device, stream)


@cython.final
cdef class Memory:
    """One allocation. A stream that uses it waits only for those whose use conflicts."""

    def __cinit__(self) -> None:
        self.uses = {}

    def __init__(self, owner: object, dl_device: tuple[int, int]) -> None:
        own(self, owner, dl_device)

    @property
    def fault(self) -> Any:
        """The error record of the last kernel to write here that can raise, if any."""
        return self.record

    @property
    def named_stream(self) -> int:
        """The address of the stream that the source's interface named; 0 for a default one."""
        cdef Handle stream = self.named_producer or self.borrowed_producer
        return stream.raw if stream is not None and stream.raw > PER_THREAD_STREAM else 0

    def note_write(self) -> None:
        """Tell the library that the memory came from, if any, that a copy writes to it."""
        if self.source is not None and not note_write(self.source):
            self.source = None  # Once is enough.
            warnings.warn(f"a copy {WRITES_IMMUTABLE}", CUDAWarning)

    cdef uintptr_t producer(self) except? 0:
        cdef ArrayInfo info
        if not self.has_current_stream:
            return NO_STREAM if self.named_producer is None else reach(self.named_producer)
        read_array(self.source, protocol_of(self.source), NO_STREAM, &info)
        return info.producer

    cdef bint needs_host_wait(self, Handle stream) noexcept:
        return self.borrowed_producer is not None and self.borrowed_producer is not stream

    cdef int use(self, Handle stream, uintptr_t low, uintptr_t high, bint writes) except -1:
        cdef Use mine = self.sole
        if self.needs_host_wait(stream):
            follow_all(self.borrowed_producer, self.device, stream.raw)
        if stream is not None and (mine is None or mine.stream is not stream):
            mine = self.catch_up(stream, low, high, writes)
        self.writes += writes
        if mine is not None:
            widen(mine, low, high, writes)
            mine.seen = self.writes
        return 0

    cdef Use catch_up(self, Handle stream, uintptr_t low, uintptr_t high, bint writes):
        cdef Use other, mine = self.uses.get(stream)
        cdef bint is_new = mine is None
        if not (is_new or writes) and mine.seen == self.writes:
            if mine.seen_low <= low and high <= mine.seen_high:
                return mine
        # Captured work runs later, on a stream that is not known yet, so it is not recorded.
        cdef bint is_real = not is_capturing(<CUstream>stream.raw)
        if is_new:
            mine = Use()
            mine.stream = stream
            if is_real:
                mine = self.uses.setdefault(stream, mine)
        for other in list(self.uses.values()):
            if other is mine:
                continue
            superseded = writes and low <= other.low and other.high <= high
            superseded &= not other.is_allocation or high - low >= self.size
            merged = is_real and (superseded or len(self.uses) > MAX_STREAMS)
            if (
                merged
                or (is_new and other.is_allocation)
                or (low < other.written_high and other.written_low < high)
                or (writes and low < other.high and other.low < high)
            ):
                follow_use(other, self.device, stream.raw)
            if merged:
                widen(mine, other.low, other.high, False)
                widen(mine, other.written_low, other.written_high, True)
                mine.is_allocation |= other.is_allocation
                self.uses.pop(other.stream, None)
        if is_real:
            mine.seen_low, mine.seen_high = low, high
            self.sole = mine if len(self.uses) == 1 else None
        return mine

    def __del__(self) -> None:
        if self.device == CPU or is_exiting() or not drv.is_started():
            return
        if self.pooled is not None:
            if self.is_lent:
                self.pooled.is_lent = True
                return
            if self.sole is not None and self.sole.stream is self.pooled.stream:
                return
        elif not self.is_lent and (not self.uses or self.has_current_stream or self.named_producer):
            return  # If it was used, its library frees it on a stream that waits for ours.
        try:
            with SetUp(self.device) as device:
                release_in_order(self, context_on(device))
        except CUDAError as error:
            if not error.is_sticky:  # Else the next call that uses it will say so.
                warnings.warn(f"memory was freed before its streams ended: {error!r}", CUDAWarning)


cdef Memory own(Memory memory, object owner, tuple dl_device):
    """Initialise `memory`, and return it."""
    cdef int kind = dl_device[0]
    memory.owner, memory.dl_device = owner, dl_device
    memory.device = dl_device[1] if kind == DL_CUDA else CPU if kind == DL_CPU else ANY_DEVICE
    return memory


cdef Handle gather(Memory memory):
    """Return a stream that follows every use, or None if one of them cannot be touched."""
    cdef Use use
    cdef Handle last = None
    for use in memory.uses.values():
        if use.stream.is_borrowed or is_capturing(<CUstream>reach(use.stream)):
            return None
        last = use.stream
    for use in memory.uses.values():
        if use.stream is not last:
            follow(use.stream, memory.device, reach(last))
    return last


cdef int release_in_order(Memory memory, Handle context) except -1:
    cdef Handle last = None
    if not memory.is_lent and not is_building_graph():
        delay_captures(1)
        try:
            last = gather(memory)
            if last is not None and memory.pooled is None:
                return keep_until_done(last.context or context, <CUstream>reach(last), memory.owner)
        finally:
            delay_captures(-1)
    if memory.pooled is None:
        quarantine(context, memory.owner, memory.size)
    elif last is None:
        memory.pooled.is_lent = True
    else:
        memory.pooled.stream, memory.pooled.context = last, last.context or context
    return 0


def allocate(size_t size: int, stream: object) -> tuple[Memory, int]:
    """Return new memory on the stream's device, or the current one, and its address."""
    cdef Handle queue = remembered(given_stream(stream) or default_stream()._h)
    cdef Buffer buffer
    with SetUp(-1 if queue.raw <= PER_THREAD_STREAM else queue.device) as device:
        buffer = Device(device).allocate(size, stream=wrap_stream(queue))
        if queue.is_borrowed:
            mark_progress(queue)
    cdef Memory memory = own(Memory.__new__(Memory), buffer, (DL_CUDA, device))
    memory.pooled, memory.size = buffer._h, size
    memory.sole = memory.uses[queue] = Use.__new__(Use)
    memory.sole.stream, memory.sole.is_allocation = queue, True
    return memory, buffer._h.raw


cdef uint64_t array_key(Tag tag, const ArrayInfo* info) noexcept:
    cdef uint64_t layout = 0 if is_c_contiguous(info) else 1 if is_f_contiguous(info) else 2
    cdef uint64_t bits = info.ptr | info.itemsize | 8
    cdef int axis
    if layout == 2:
        for axis in range(info.ndim):
            if info.shape[axis] > 1:
                bits |= info.strides[axis]
    return make_key(tag, info.dtype, info.ndim << 4 | layout << 2 | trailing_zeros(bits))


cdef object array_type(uint64_t key):
    cdef int count = key >> 4 & 0xFFF
    element = types.from_dtype(<object><PyObject*><uintptr_t>(key >> 16))
    aligned = 1 << (count & 3) >= element.alignment
    if key & 15 == RECORD:
        return types.Record(element.dtype, aligned)
    return types.Array(element, count >> 4, "CFA"[count >> 2 & 3], aligned=aligned)


cdef class Strided:
    """Elements in some Memory: the part of a device array that a launch reads."""

    def __dealloc__(self):
        PyMem_Free(self.extents)

    def _lay_out(
        self,
        Memory memory not None: Memory,
        uintptr_t ptr: int,
        tuple shape not None: tuple[int, ...],
        tuple strides not None: tuple[int, ...],
        dtype: np.dtype,
        bint readonly: bool = False,
        bint is_record: bool = False,
    ) -> None:
        cdef ArrayInfo info
        cdef int axis
        if self._memory is not None:
            raise RuntimeError("this device array is already initialised")
        if len(shape) > max_dimensions or len(strides) != len(shape):
            raise ValueError(
                f"expected up to {max_dimensions} extents and as many strides, "
                f"got {shape} and {strides}"
            )
        interned = dtypes.setdefault(dtype, dtype)
        info.ptr, info.ndim, info.size = ptr, len(shape), 1
        info.dtype, info.itemsize = <PyObject*>interned, dtype.itemsize
        self.low, self.high = ptr, ptr + info.itemsize
        for axis in range(info.ndim):
            info.shape[axis], info.strides[axis] = shape[axis], strides[axis]
            info.size *= info.shape[axis]
            self.low += min(0, (info.shape[axis] - 1) * info.strides[axis])
            self.high += max(0, (info.shape[axis] - 1) * info.strides[axis])
        if info.size == 0:
            self.low = self.high = ptr
        memory.size = max(memory.size, self.high - self.low)
        self.extents = <int64_t*>PyMem_Malloc(2 * info.ndim * sizeof(int64_t))
        if self.extents == NULL:
            raise MemoryError
        memcpy(self.extents, info.shape, info.ndim * sizeof(int64_t))
        memcpy(self.extents + info.ndim, info.strides, info.ndim * sizeof(int64_t))
        self.key = array_key(RECORD if is_record else ARRAY, &info)
        self.largest = largest_offset(&info)
        self._ptr, self.shape, self.strides, self.element = ptr, shape, strides, dtype
        self.ndim, self.size, self._readonly, self._memory = info.ndim, info.size, readonly, memory

    @property
    def dtype(self) -> Any:
        """The NumPy dtype of the elements."""
        return self.element

    @property
    def _viewed_array(self) -> object:
        """The other library's array that this views, if any. The object model looks for it."""
        return self._memory.source

    @property
    def _bounds(self) -> tuple[int, int]:
        return self.low, self.high


def movable_views(Strided array not None: Strided) -> list[Strided]:
    """Return every array in the same memory; or none, if something else relies on its address."""
    if not array._memory.is_movable or array._memory.is_lent:
        return []
    views = [found for found in gc.get_referrers(array._memory) if isinstance(found, Strided)]
    # The collector does not list frozen objects, and another thread may be using the memory.
    return views if Py_REFCNT(<PyObject*>array._memory) == len(views) else []


def move(list views: list[Strided], Memory memory not None: Memory, shift: int) -> None:
    """Put arrays in other memory, to which their bytes were copied, `shift` bytes further on."""
    cdef Strided view
    cdef uintptr_t distance = shift % 2**64
    for view in views:
        view._ptr += distance
        view.low += distance
        view.high += distance
        view._memory = memory


def is_read_in_place(obj: object) -> bool:
    """Say whether `obj` needs no wrapping. BufferError if its memory is not its values."""
    cdef ArrayInfo info
    if protocol_of(obj) != EXCHANGE_TABLE:
        return False
    read_array(obj, EXCHANGE_TABLE, NO_STREAM, &info)
    return True


def note_host_write(obj: object) -> None:
    """Tell the library of a host array that a kernel's result was copied into it."""
    note_write(obj)


def host_view(array: Strided) -> np.ndarray:
    """Return a NumPy view of an array that the host can reach."""
    interface = {
        "version": 3,
        "shape": array.shape,
        "strides": array.strides,
        "typestr": f"V{array.dtype.itemsize}",
        "data": (array._ptr or 1, array._readonly),  # NumPy would allocate for a null address.
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array)).view(array.dtype)


def out_of_reach(array: object, is_on_host: bool) -> TypeError:
    """Return the error for an array that is in the other target's memory."""
    memory, target = ("host", "GPU") if is_on_host else ("GPU", "CPU target")
    return TypeError(
        f"this {type(array).__name__} is in {memory} memory, which the {target} cannot reach: "
        "copy it there first"
    )


cdef Memory lay_over(Strided array, object obj, object held, const ArrayInfo* info):
    if info.dtype == NULL:
        raise TypeError("NumPy has no such dtype. For bfloat16 and float8: pip install ml_dtypes")
    dl_device = info.device.device_type, info.device.device_id
    cdef Memory memory = own(Memory.__new__(Memory), (obj, held), dl_device)
    shape, strides = as_tuple(info.shape, info.ndim), as_tuple(info.strides, info.ndim)
    array._lay_out(memory, info.ptr, shape, strides, <object>info.dtype, info.readonly)
    memory.source = source_of(obj)
    return memory


def adopt_from_host(Strided array not None: Strided, obj: object, interface: Any) -> None:
    """As `adopt`, where a CUDA array interface describes host memory."""
    cdef ArrayInfo info
    cdef Protocol protocol = protocol_of(obj) if interface is None else CUDA_INTERFACE
    source = obj
    if protocol == CUDA_INTERFACE:
        interface = obj.__cuda_array_interface__ if interface is None else interface
        source, protocol = SimpleNamespace(__array_interface__=interface), HOST_INTERFACE
    held = read_array(source, protocol, NO_STREAM, &info)
    if info.device.device_type != DL_CPU:
        raise out_of_reach(obj, False)
    lay_over(array, obj, held, &info)


def adopt(Strided array not None: Strided, obj: object, interface: Any, is_brief: bool) -> None:
    """Lay a new array out over another library's `obj`, or over an `interface` that it owns.

    With `is_brief`, the array goes before the user's call returns, so its stream will still exist.
    """
    cdef ArrayInfo info
    cdef Protocol protocol = protocol_of(obj) if interface is None else CUDA_INTERFACE
    source = obj if interface is None else SimpleNamespace(__cuda_array_interface__=interface)
    if protocol not in (EXCHANGE_TABLE, CUPY):
        active_context()
    held = read_array(source, protocol, LEGACY_STREAM, &info)
    if info.device.device_type == DL_CPU:
        raise out_of_reach(obj, True)
    cdef Memory memory = lay_over(array, obj, held, &info)
    if protocol == CUDA_INTERFACE:
        if info.producer != NO_STREAM:
            producer = remember(info.producer, getattr(obj, "stream", None))
            if producer.is_borrowed and not is_brief:
                memory.borrowed_producer = producer
            else:
                memory.named_producer = producer
    elif protocol_of(memory.source) in (EXCHANGE_TABLE, CUPY):
        memory.has_current_stream = True
    else:  # A DLPack producer has made the legacy stream wait.
        memory.use(LEGACY, array.low, array.high, True)
