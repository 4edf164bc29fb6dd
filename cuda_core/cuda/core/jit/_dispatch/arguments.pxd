from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint64_t, uintptr_t

from cuda.core._exchange.arrays cimport CurrentStream
from cuda.core.jit._runtime.storage cimport Memory

cdef enum:
    MAX_SLOTS = 4096  # As many as a kernel's parameter block can hold.
    MAX_KEYS = 2048
    MAX_PRODUCERS = 16

# The slots before the arguments' own.
cdef enum:
    ZERO = 0  # Two slots, for the widest scalar.
    ONE = 2
    ERROR = 3
    ERROR_TAG = 4
    HEAP = 5
    STACK = 6
    FIRST_ARGUMENT = 7

cdef struct ArrayArgument:
    PyObject* own  # The Strided, if it is one of ours.
    PyObject* tensor  # The PyTorch tensor, if it is one.
    bint readonly

# The arguments of one launch, flattened. Equal keys mean equal types, and so equal places for
# the slots. An array's slots are its address, shape and strides; a scalar has two.
cdef struct Call:
    PyObject** args
    Py_ssize_t arg_count
    bint types_only  # Host arrays will do.
    int device  # Where the arrays are. It starts as the target's `any_device`.
    # read_arguments() fills the rest.
    int key_count, slot_count, array_count, producer_count
    bint has_own
    bint is_large  # An integer or an array is beyond what a kernel for small launches takes.
    uintptr_t current  # The current stream of the first PyTorch or CuPy array, or NO_STREAM.
    CurrentStream memo
    PyObject* held  # A list of the fields and converted values that were read, or NULL.
    uintptr_t producers[MAX_PRODUCERS]  # The streams that other libraries expect their arrays on.
    uint64_t keys[MAX_KEYS]  # The first is left for the caller.
    int64_t slots[MAX_SLOTS]
    ArrayArgument arrays[MAX_KEYS]
    void* parameters[MAX_SLOTS]  # Left for the caller.

# Turns a scalar into the type that a signature declares. Kinds are NumPy's letters.
cdef struct Conversion:
    int slot
    char from_kind, to_kind
    int from_size, to_size

# A Call is too large for the stack: the compiler would touch each of its pages, in each launch.
cdef Call* new_call() except NULL
cdef void free_call(Call* call) noexcept
# Returns False if some argument must first be copied to the device or wrapped.
# `readers` is empty, or has a ConstReader or None for each argument.
cdef bint read_arguments(Call* call, set constants, tuple readers) except -1
# Adds the stream that an array of ours must be handed back to, if it has one.
cdef int note_producer_of(Call* call, Memory memory) except -1
cdef tuple arguments_of(const Call* call)
cdef tuple describe(const Call* call, bint weak)
# Returns False if the value does not fit.
cdef bint convert(const Conversion* conversion, int64_t* slots) except -1
