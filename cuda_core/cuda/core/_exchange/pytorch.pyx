"""PyTorch's rules for its tensors, which DLPack does not carry.

A launch applies them to each tensor, and through Python that would be much of its cost. So the
C++ functions behind the Python ones are called, where they can be found.
"""

from cpython.ref cimport PyObject
from libc.stdint cimport uintptr_t
from posix.dlfcn cimport RTLD_LAZY, dlopen, dlsym

import sys

# Each takes a `const at::Tensor&`, which is the address of a pointer to its implementation.
cdef extern from *:
    """
    static bool ask(void* test, const void* t) { return ((bool (*)(const void*))test)(t); }
    static void apply(void* step, const void* tensor) { ((void (*)(const void*))step)(tensor); }
    static bool convert(void* step, const void* tensor, void* out) {
      try { return ((void (*)(const void*, void*))step)(tensor, out), true; }
      catch (...) { return false; }
    }
    """
    bint convert(void* step, const void* tensor, void* out)
    bint ask(void* test, const void* tensor)
    void apply(void* step, const void* tensor) except +

cdef extern from "<dlfcn.h>":
    int RTLD_NOLOAD

cdef bint has_looked = False
cdef Py_ssize_t offset = 0  # Of the at::Tensor in the Python object; 0 if Python must be asked.
cdef void* is_neg
cdef void* is_conj
cdef void* is_inference
cdef void* bump
cdef void* to_dlpack  # From 2.10.


cdef int look_up(object tensor) except -1:
    global has_looked, offset, is_neg, is_conj, is_inference, bump, to_dlpack
    has_looked = True
    cdef void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD)
    if library == NULL:
        return 0
    is_neg = dlsym(library, "_ZN2at6native6is_negERKNS_6TensorE")
    is_conj = dlsym(library, "_ZN2at6native7is_conjERKNS_6TensorE")
    is_inference = dlsym(library, "_ZN2at6native12is_inferenceERKNS_6TensorE")
    bump = dlsym(library, "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE")
    to_dlpack = dlsym(library, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor")
    if is_neg == NULL or is_conj == NULL or is_inference == NULL or bump == NULL:
        return 0
    cdef uintptr_t implementation = getattr(tensor, "_cdata", 0)
    cdef uintptr_t* fields = <uintptr_t*>(<PyObject*>tensor + 1)
    cdef int index
    for index in range(2):  # Older versions have a flag before it.
        if implementation and fields[index] == implementation:
            offset = sizeof(PyObject) + index * sizeof(uintptr_t)
            break
    return 0


cdef inline const void* native(object tensor) except? NULL:
    if not has_looked:
        look_up(tensor)
    return <char*><PyObject*>tensor + offset if offset else NULL


cdef bint describe_quickly(object tensor, DLTensor* out) except -1:
    cdef const void* inner = native(tensor)
    if inner == NULL or to_dlpack == NULL or ask(is_neg, inner) or ask(is_conj, inner):
        return False
    return convert(to_dlpack, inner, out) and out.data != NULL


cdef bint is_lazy(object tensor) except -1:
    cdef const void* inner = native(tensor)
    if inner == NULL:
        return tensor.is_neg() or tensor.is_conj()
    return ask(is_neg, inner) or ask(is_conj, inner)


cdef int bump_version(object tensor) except -1:
    """A tensor that was made in inference mode has no version."""
    cdef const void* inner = native(tensor)
    if inner != NULL:
        if not ask(is_inference, inner):
            apply(bump, inner)
    elif not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)
    return 0


cdef bint overrides_dispatch(object kind) except -1:
    return kind.__torch_dispatch__ is not sys.modules["torch"].Tensor.__torch_dispatch__


def _lacks_memory(tensor: object) -> bool:
    try:
        storage = tensor.untyped_storage()
        return storage.device.type == "meta" or not (storage.data_ptr() or tensor.numel() == 0)
    except RuntimeError:
        return True


def _problem(tensor: object) -> str | None:
    if tensor.is_neg() or tensor.is_conj():
        return (
            "a lazily negated or conjugated view, so its memory holds other values: call "
            ".resolve_neg().resolve_conj() first"
        )
    if tensor.is_nested:
        return "nested, so its memory is not one array: pass .values(), or .to_padded_tensor(0)"
    if tensor.layout != sys.modules["torch"].strided:
        return f"sparse or packed ({tensor.layout}), not one array: call .to_dense() first"
    if tensor.is_quantized:
        return "quantized, so its memory holds other values: call .dequantize() or .int_repr()"
    if hasattr(tensor, "fake_mode"):
        return (
            "a fake one, which has no memory: pass a real tensor. Under torch.compile, launch "
            "inside a cuda.torch_op, or a torch.library.custom_op that has a register_fake function"
        )
    if tensor.is_meta:
        return "on the meta device, which has no memory: make it with device='cuda'"
    if _lacks_memory(tensor):
        return (
            "without memory of its own: pass the plain tensor that it wraps, such as .to_local(), "
            "or a .clone(). Under a torch.func transform, launch inside a torch.library.custom_op"
        )
    return None


cdef int check_memory(object tensor) except -1:
    if (problem := _problem(tensor)) is not None:
        raise BufferError(f"the tensor is {problem}") from None
    return 0
