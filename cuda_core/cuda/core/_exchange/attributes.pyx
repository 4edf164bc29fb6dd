"""Reads an attribute of an extension class through its C getter, which is a fraction of getattr."""

cimport cython
from cpython.object cimport Py_TYPE
from cpython.ref cimport PyObject

from types import GetSetDescriptorType


cdef extern from "Python.h":
    ctypedef struct PyGetSetDef:
        Getter get
        void* closure
    ctypedef struct PyGetSetDescrObject:
        PyGetSetDef* d_getset
    ctypedef struct LookUpSlot "PyTypeObject":
        void* tp_getattro
    void* USUAL_LOOK_UP "(void*)PyObject_GenericGetAttr"


@cython.final
cdef class Attribute:
    """One name, which is mostly read from objects of one class, and perhaps a default."""

    def __cinit__(self, str name not None: str, *default: object) -> None:
        self.name, self.default = name, default

    cdef object look_up(self, object obj):
        cdef PyGetSetDef* definition = NULL
        if type(obj) is not self.kind:
            definition = definition_in(obj, self.name)
            self.getter = NULL
            if definition != NULL:
                self.getter, self.closure = definition.get, definition.closure
            self.kind = type(obj)
        return getattr(obj, self.name, self.default[0]) if self.default else getattr(obj, self.name)


cdef PyGetSetDef* definition_in(object obj, str name) except? NULL:
    """Return what getattr would call, or NULL if that is not simply a C getter."""
    if <void*>(<LookUpSlot*>Py_TYPE(obj)).tp_getattro != USUAL_LOOK_UP:
        return NULL
    for base in type(obj).__mro__:
        if name in vars(base):
            found = vars(base)[name]
            if type(found) is GetSetDescriptorType and found.__objclass__ is base:
                return (<PyGetSetDescrObject*><PyObject*>found).d_getset
            break
    return NULL
