# Short cuts through CPython for the hottest calls. Cython has no syntax for them.

from cpython.ref cimport PyObject


cdef extern from "Python.h":
    PyObject** items_of "PySequence_Fast_ITEMS"(tuple)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    const unsigned long Py_TPFLAGS_HAVE_VECTORCALL
    ctypedef struct TypeSlots "PyTypeObject":
        Py_ssize_t tp_vectorcall_offset
        unsigned long tp_flags

cdef extern from *:
    """
    #if PY_VERSION_HEX >= 0x030C0000
    #define is_short_int(x) (PyLong_CheckExact(x) && PyUnstable_Long_IsCompact((PyLongObject*)(x)))
    #define short_int(x) PyUnstable_Long_CompactValue((PyLongObject*)(x))
    #else
    #define is_short_int(x) (PyLong_CheckExact(x) && -1 <= Py_SIZE(x) && Py_SIZE(x) <= 1)
    #define short_int(x) (Py_SIZE(x) * (Py_ssize_t)((PyLongObject*)(x))->ob_digit[0])
    #endif
    """
    # Whether it is an int of one digit, and so within 2**30 of zero. Reading one needs no call.
    bint is_short_int(object)
    Py_ssize_t short_int(object)

    # Cython's own macros. They move rare work out of the cache lines that each call reads.
    bint likely(bint)
    bint unlikely(bint)
