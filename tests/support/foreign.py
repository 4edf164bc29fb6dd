"""What another library might hand over."""

import ctypes

from cuda.bindings import driver

from cuda.core._utils.cuda_utils import handle_return

NON_BLOCKING = 1


class RawStream:
    """A stream whose owner destroys it on `close`, whoever still refers to this object."""

    def __init__(self):
        self.address = int(handle_return(driver.cuStreamCreateWithPriority(NON_BLOCKING, 0)))

    def __cuda_stream__(self):
        return 0, self.address

    def sync(self):
        handle_return(driver.cuStreamSynchronize(self.address))

    def close(self):
        handle_return(driver.cuStreamDestroy(self.address))


class Interface:
    """Offers an array through the CUDA array interface alone, as ready on `stream`."""

    def __init__(self, array, stream):
        self.array = array
        address = stream.__cuda_stream__()[1]
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | {"stream": address}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Managed(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


def _entry(*arguments):
    return ctypes.PYFUNCTYPE(ctypes.c_int, *arguments)


SetError = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)
_OUT = ctypes.POINTER(ctypes.POINTER(Managed))
_NAME = b"dlpack_exchange_api"


class Table(ctypes.Structure):
    """DLPack's exchange table, as its header lays it out."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("previous", ctypes.c_void_p),
        ("allocate", _entry(ctypes.POINTER(Tensor), _OUT, ctypes.c_void_p, SetError)),
        ("to_managed", _entry(ctypes.py_object, _OUT)),
        ("from_managed", _entry(ctypes.POINTER(Managed), ctypes.POINTER(ctypes.py_object))),
        ("describe", _entry(ctypes.py_object, ctypes.POINTER(Tensor))),
        ("stream", _entry(ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p))),
    )

    @classmethod
    def of(cls, kind):
        kinds = ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
        pointer = ctypes.PYFUNCTYPE(*kinds)(("PyCapsule_GetPointer", ctypes.pythonapi))
        return cls.from_address(pointer(kind.__dlpack_c_exchange_api__, _NAME))

    def without(self, *entries):
        """Return a copy in which these entries are null."""
        copy = Table.from_buffer_copy(self)
        for name in entries:
            setattr(copy, name, dict(self._fields_)[name]())
        return copy

    def publish(self, kind):
        kinds = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
        capsule = ctypes.PYFUNCTYPE(*kinds)(("PyCapsule_New", ctypes.pythonapi))
        kind.table = self
        kind.__dlpack_c_exchange_api__ = capsule(ctypes.addressof(self), _NAME, None)
