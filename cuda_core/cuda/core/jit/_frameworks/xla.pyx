"""The function that XLA calls through its foreign function interface (FFI), which is a C ABI.

Only the leading fields that are used are declared. They have kept their places since version 0.1.
"""

from cpython.exc cimport PyErr_SetInterrupt
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t, uint32_t, uintptr_t

from cuda.core._stream cimport LEGACY_STREAM

import atexit
import time
import traceback
from collections.abc import Callable
from typing import Any


cdef extern from *:
    int atomic_add "__atomic_add_fetch"(int*, int, int order) nogil
    int SEQUENTIAL "__ATOMIC_SEQ_CST"

cdef enum:
    CLOSED = 1 << 30
    SECONDS_TO_FINISH = 10
    METADATA = 1  # The kind of extension by which XLA asks what a handler is.
    STRING = 4  # A kind of attribute.
    CANCELLED = 1
    UNKNOWN = 2
    NEWEST_MINOR = 4  # Of the versions that these declarations were checked against.

cdef struct Head:
    size_t size
    void* extension

cdef struct Version:
    Head head
    int major
    int minor

cdef struct Metadata:
    size_t size
    Version version
    uint32_t traits

cdef struct Extension:
    size_t size
    int kind
    void* following
    Metadata* metadata

cdef struct Failure:
    Head head
    const char* message
    int code

cdef struct StreamQuery:
    Head head
    void* context
    void* stream

cdef struct Api:
    Head head
    Version version
    void* internal
    void* (*new_error)(Failure*) noexcept nogil
    void* unused[3]
    void* (*get_stream)(StreamQuery*) noexcept nogil

cdef struct Buffer:
    Head head
    int dtype
    void* data
    int64_t rank
    int64_t* extents

cdef struct Buffers:
    Head head
    int64_t count
    int* kinds
    Buffer** items

cdef struct Text:
    const char* start
    size_t length

cdef struct Attributes:
    Head head
    int64_t count
    int* kinds
    Text** names
    void** values

cdef struct Frame:
    Head head
    const Api* api
    void* context
    int stage
    Buffers operands
    Buffers results
    Attributes attributes

cdef object callback = None
cdef int visitors = 0  # The calls that are in Python, plus CLOSED once it is exiting.


@atexit.register
def _close() -> None:
    """Python ends a thread that asks for the GIL too late, and XLA would abort at that."""
    atomic_add(&visitors, CLOSED, SEQUENTIAL)
    deadline = time.monotonic() + SECONDS_TO_FINISH
    while atomic_add(&visitors, 0, SEQUENTIAL) != CLOSED and time.monotonic() < deadline:
        time.sleep(0.001)


cdef void* fail(const Frame* frame, int code, const char* message) noexcept nogil:
    cdef Failure failure
    failure.head.size, failure.head.extension = sizeof(Failure), NULL
    failure.message, failure.code = message, code
    return frame.api.new_error(&failure)


cdef list described(const Buffers* buffers):
    cdef Buffer* buffer
    found = []
    for buffer in buffers.items[:buffers.count]:
        shape = tuple([buffer.extents[axis] for axis in range(buffer.rank)])
        found.append((<uintptr_t>buffer.data, shape))
    return found


cdef void* call_python(const Frame* frame, void* stream) noexcept with gil:
    """Nothing may escape, Ctrl-C included: XLA would take the results for written."""
    cdef Text* name = <Text*>frame.attributes.values[0]
    try:
        callback(
            name.start[:name.length].decode(),
            described(&frame.operands),
            described(&frame.results),
            <uintptr_t>stream if stream != NULL else None,
        )
        return NULL
    except BaseException as error:
        message = type(error).__name__.encode()
        try:
            message = "".join(traceback.format_exception_only(error)).encode(errors="replace")
        finally:
            if isinstance(error, KeyboardInterrupt):  # Raise it again, once JAX has returned.
                PyErr_SetInterrupt()
            return fail(frame, UNKNOWN, message)


cdef void* handle(Frame* frame, bint has_stream) noexcept nogil:
    cdef Extension* extension = <Extension*>frame.head.extension
    cdef StreamQuery query
    cdef void* error
    if extension != NULL and extension.kind == METADATA:
        extension.metadata.version.head.size = sizeof(Version)
        extension.metadata.version.head.extension = NULL
        extension.metadata.version.major = 0
        extension.metadata.version.minor = NEWEST_MINOR
        if frame.api != NULL and frame.api.version.minor < NEWEST_MINOR:
            extension.metadata.version.minor = frame.api.version.minor
        extension.metadata.traits = 0  # So XLA keeps the call out of its CUDA graphs.
        return NULL
    if frame.attributes.count != 1 or frame.attributes.kinds[0] != STRING:
        return fail(frame, UNKNOWN, "this target is only for cuda.jax_call")
    query.head.size, query.head.extension = sizeof(StreamQuery), NULL
    query.context, query.stream = frame.context, NULL
    if has_stream:
        error = frame.api.get_stream(&query)
        if error != NULL:
            return error
        if query.stream == NULL:
            query.stream = <void*>LEGACY_STREAM
    if atomic_add(&visitors, 1, SEQUENTIAL) >= CLOSED:
        error = fail(frame, CANCELLED, "Python is exiting")
    else:
        error = call_python(frame, query.stream)
    atomic_add(&visitors, -1, SEQUENTIAL)
    return error


cdef void* on_host(Frame* frame) noexcept nogil:
    return handle(frame, False)


cdef void* on_gpu(Frame* frame) noexcept nogil:
    return handle(frame, True)


def handlers(run: Callable[..., None]) -> dict[str, Any]:
    """Return the capsule of a handler for each of XLA's platforms.

    They call ``run(name, operands, results, stream)``, with an address and a shape for each
    buffer. The stream is an address, or None on the CPU.
    """
    global callback
    callback = run
    return {
        "cpu": PyCapsule_New(<void*>on_host, NULL, NULL),
        "CUDA": PyCapsule_New(<void*>on_gpu, NULL, NULL),
    }
