# PyTorch's rules for its tensors, which DLPack does not carry.

from cuda.core._exchange.dlpack cimport DLTensor

# Fills `out` as the exchange table would, in a fraction of the time. False for an unusual tensor.
cdef bint describe_quickly(object tensor, DLTensor* out) except -1
# Whether the memory lacks a negation or a conjugation that the tensor's values have.
cdef bint is_lazy(object tensor) except -1
# Tells autograd that the tensor was written.
cdef int bump_version(object tensor) except -1
# Whether tensors of this class compute their values in Python, and so may have no memory.
cdef bint overrides_dispatch(object kind) except -1
# Raises BufferError, with the cure, if the tensor's memory is not its values.
cdef int check_memory(object tensor) except -1
