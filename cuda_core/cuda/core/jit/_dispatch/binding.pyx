"""Keywords, defaults and Const arguments of a launch, with no Python call after the first."""

cimport cython
from cpython.dict cimport PyDict_GetItem
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.ref cimport PyObject
from libc.stdint cimport uintptr_t

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit._typing.typeof import MAX_TUPLE_DEPTH


cdef enum:
    MAX_REMEMBERED = 4096

cdef object REQUIRED = object()
cdef object NUMPY_NUMBER = np.number


@cython.final
cdef class Binder:
    """Puts the arguments of a function that has no ``*args`` in the order of its parameters."""

    def __cinit__(self, function: Callable[..., Any]) -> None:
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        last = zip(names[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1])
        defaults = dict(last) | (function.__kwdefaults__ or {})
        self.defaults = tuple([defaults.get(name, REQUIRED) for name in names])
        self.positions = {name: i for i, name in enumerate(names) if i >= code.co_posonlyargcount}
        is_simple = len(names) <= MAX_BOUND and not code.co_flags & inspect.CO_VARARGS
        self.positional = code.co_argcount if is_simple else -1

    @cython.boundscheck(False)
    @cython.wraparound(False)
    cdef Py_ssize_t bind(
        self, PyObject** args, Py_ssize_t count, PyObject* names, PyObject** bound
    ) except -2:
        cdef Py_ssize_t index, position, total = len(self.defaults)
        cdef PyObject* found
        if count > self.positional:
            return -1
        for index in range(total):
            bound[index] = args[index] if index < count else <PyObject*>self.defaults[index]
        for index in range(0 if names == NULL else len(<tuple>names)):
            found = PyDict_GetItem(self.positions, (<tuple>names)[index])
            position = -1 if found == NULL else <object>found
            if position < count:
                return -1
            bound[position] = args[count + index]
        for index in range(count, total):
            if bound[index] == <PyObject*>REQUIRED:
                return -1
        return total


cdef object key_of(object value, int depth):
    """Return what is equal only for values that compile alike, as 1, True and 1.0 do not."""
    cdef double number
    if type(value) is int or type(value) is str:
        return value
    if type(value) is float:
        number = PyFloat_AS_DOUBLE(value)
        return float, (<char*>&number)[:sizeof(double)]
    if type(value) is tuple and depth < MAX_TUPLE_DEPTH:
        return tuple, tuple([key_of(item, depth + 1) for item in <tuple>value])
    if isinstance(value, NUMPY_NUMBER):
        return type(value), value.dtype, value.tobytes()
    return None, <uintptr_t><PyObject*>value


@cython.final
cdef class ConstReader:
    """Remembers the types that ``type_of`` gave for the arguments of one Const parameter."""

    def __cinit__(self, type_of: Callable[[Any], Any]) -> None:
        self.type_of, self.known, self.last = type_of, {}, REQUIRED

    cdef object read(self, object value, set held):
        key = key_of(value, 0)
        if (found := self.known.get(key)) is None:
            found = self.type_of(value), value  # The key may hold the value's address.
            held.add(found[0])
            if len(self.known) >= MAX_REMEMBERED:
                self.known.clear()
            self.known[key] = found
        kind, former = (<tuple>found)[0], self.last
        self.last, self.last_type = value, kind
        del former  # Its finaliser may launch, and must not find half of the pair.
        return kind
