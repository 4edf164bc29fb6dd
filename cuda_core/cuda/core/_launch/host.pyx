"""Host functions that run in stream order."""

from cpython.ref cimport PyObject
from cuda.bindings.cydriver cimport CUhostFn, CUresult
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy
from posix.unistd cimport usleep

from cuda.core._capture cimport keep_in_capture
from cuda.core._handle cimport Handle, collect, give_back, is_capturing, is_exiting, lend
from cuda.core._memory.buffer cimport Buffer
from cuda.core._stream cimport raw_stream, stream_handle
from cuda.core._utils cimport driver as drv

import atexit
import ctypes
import os
import struct
from collections.abc import Callable
from typing import Any

from cuda.core._memory.buffer import extent_of
from cuda.core._utils.checks import as_whole, is_integer
from cuda.core.typing import IsStreamType


cdef extern from *:
    int atomic_add "__sync_add_and_fetch"(int*, int) nogil


ctypedef void (*Function)(void*) noexcept nogil

cdef struct Call:
    Function function  # NULL for a Python callable.
    void* argument  # The user data, or the callable.
    void* loan  # Given back after the one run; NULL if a graph holds the call.

cdef struct CopyArguments:
    void* dst
    void* src
    size_t nbytes


cdef int running = 0
cdef bint closed = False
cdef int EXIT_PATIENCE_MILLISECONDS = 10_000
cdef object COPY_RECORD = struct.Struct("@PPN")


cdef void call_python(PyObject* function) noexcept with gil:
    (<object>function)()  # An exception here goes to sys.unraisablehook.


cdef void run(void* record) noexcept nogil:
    cdef Call* call = <Call*>record
    atomic_add(&running, 1)
    # Taking the GIL during interpreter exit would kill the driver's thread.
    if not closed and not is_exiting():
        if call.function == NULL:
            call_python(<PyObject*>call.argument)
        else:
            call.function(call.argument)
        if call.loan != NULL:
            give_back(call.loan)
    atomic_add(&running, -1)


cdef void copy_on_host(void* record) noexcept nogil:
    cdef CopyArguments copy
    memcpy(&copy, record, sizeof(copy))
    if copy.nbytes:
        memcpy(copy.dst, copy.src, copy.nbytes)


HOST_COPY_FN: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(<uintptr_t>copy_on_host)


cdef class HostCall:
    """A checked host function. While it lives, the driver may call `function` with `argument`."""

    cdef Call call
    cdef readonly object fn
    cdef readonly object user_data

    def __init__(self, fn: Callable[..., object], user_data: Any = None) -> None:
        self.fn = fn
        if isinstance(fn, ctypes._CFuncPtr):
            self.take_native(fn, user_data)
        elif not callable(fn):
            raise TypeError(f"fn must be callable, got {type(fn).__name__}")
        elif user_data is not None:
            raise ValueError("user_data is only for ctypes function pointers: use a closure")
        else:
            self.call.argument = <void*>fn

    cdef int take_native(self, fn, user_data) except -1:
        if fn.restype is not None or tuple(fn.argtypes or ()) != (ctypes.c_void_p,) or not fn:
            raise TypeError("a ctypes fn must be a CUhostFn: CFUNCTYPE(None, ctypes.c_void_p)")
        self.call.function = <Function><uintptr_t>ctypes.cast(fn, ctypes.c_void_p).value
        if isinstance(user_data, int) or is_integer(user_data):
            self.user_data = as_whole(user_data, "user_data", 0, 2**64 - 1)
            self.call.argument = <void*><uintptr_t>self.user_data
        elif user_data is not None:
            self.user_data = bytearray(user_data)
            self.call.argument = <char*><bytearray>self.user_data
        if fn is HOST_COPY_FN and (
            self.call.argument == NULL
            or (isinstance(self.user_data, bytearray) and len(self.user_data) != COPY_RECORD.size)
        ):
            raise ValueError("HOST_COPY_FN needs user_data from pack_host_copy_args()")
        return 0

    @property
    def function(self) -> int:
        return <uintptr_t>run

    @property
    def argument(self) -> int:
        return <uintptr_t>&self.call


def python_callable(uintptr_t function: int, uintptr_t argument: int) -> Any:
    """Return the Python callable behind a host node's parameters, or None if there is none."""
    cdef Call* call = <Call*>argument
    if function != <uintptr_t>run or call.function != NULL:
        return None
    return <object>call.argument


def host_launch(stream: IsStreamType, fn: Callable[..., object], *, user_data: Any = None) -> None:
    """Queue a host function, which runs on a driver thread after the work now in `stream`.

    `fn` is a Python callable with no arguments, or a ctypes ``CFUNCTYPE(None, c_void_p)``, which
    gets `user_data`: an address, or bytes that are copied. It must not call CUDA. An exception in
    it goes to `sys.unraisablehook`. If the stream is capturing, the graph keeps `fn`.
    """
    cdef Handle queue = stream_handle(stream)
    cdef HostCall call = HostCall(fn, user_data)
    cdef CUresult status
    collect()
    if is_capturing(raw_stream(queue)):
        keep_in_capture(raw_stream(queue), call)
    else:
        call.call.loan = lend(call)
    with nogil:
        status = drv.cuLaunchHostFunc(raw_stream(queue), <CUhostFn>run, &call.call)
    if status != CUresult.CUDA_SUCCESS and call.call.loan != NULL:
        give_back(call.call.loan)
    drv.check(status)


cdef uintptr_t host_address(object memory, str what, size_t nbytes) except? 0:
    if isinstance(memory, (bool, ctypes._SimpleCData)) or (
        is_integer(memory) and not isinstance(memory, int) and not hasattr(memory, "__len__")
    ):
        raise TypeError(f"{what} is a {type(memory).__name__}: for an address, pass a plain int")
    if isinstance(memory, int):
        address, size = memory, nbytes
    else:
        address, size, _ = extent_of(memory, what, what == "dst")
    if isinstance(memory, Buffer) and memory.memory_resource and not memory.is_host_accessible:
        raise ValueError(f"{what} is not host-accessible")
    if nbytes > size:
        raise ValueError(f"nbytes is {nbytes}, but {what} has only {size} bytes")
    if nbytes and address == 0:
        raise ValueError(f"{what} is a null pointer")
    return address


def pack_host_copy_args(dst: Any, src: Any, nbytes: int) -> bytes:
    """Return the `user_data` with which `HOST_COPY_FN` copies host memory, without the GIL.

    `dst` and `src` are addresses, Buffers or host arrays. Keep them alive until the copy has run.
    """
    nbytes = as_whole(nbytes, "nbytes", 0, 2**64 - 1)
    cdef uintptr_t target = host_address(dst, "dst", nbytes)
    cdef uintptr_t source = host_address(src, "src", nbytes)
    if max(target, source) - min(target, source) < nbytes:
        raise ValueError("dst and src overlap")
    return COPY_RECORD.pack(target, source, nbytes)


def _on_exit() -> None:
    """Let a host function that has begun finish, and start no more."""
    global closed
    cdef int waited = 0
    closed = True
    with nogil:
        while atomic_add(&running, 0) and waited < EXIT_PATIENCE_MILLISECONDS:
            usleep(1000)
            waited += 1


def _after_fork() -> None:
    global running
    running = 0


atexit.register(_on_exit)
os.register_at_fork(after_in_child=_after_fork)
