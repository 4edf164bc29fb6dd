// Included before each extension's source. It applies to CPython 3.12 and 3.13 alone.
//
// Their 64-bit builds increment half of a reference count and decrement all of it. The CPU
// cannot forward the narrow store to the wide load, and stalls on each of the many pairs that
// Cython emits. This increment does the same with one width, as that of 3.11 does: on an AMD EPYC,
// a C method that returns an object takes 2 ns with it and 7 ns without.
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#if PY_VERSION_HEX >= 0x030C0000 && PY_VERSION_HEX < 0x030E0000 && SIZEOF_VOID_P > 4 && \
    !defined(Py_REF_DEBUG) && !defined(Py_GIL_DISABLED)
static inline PyObject* wide_incref(PyObject* object) {
  Py_SET_REFCNT(object, Py_REFCNT(object) + 1);  // Leaves an immortal object alone.
  return object;
}
static inline PyObject* wide_xincref(PyObject* object) {
  return object ? wide_incref(object) : object;
}
#undef Py_INCREF
#undef Py_XINCREF
#undef Py_NewRef
#define Py_INCREF(object) ((void)wide_incref((PyObject*)(object)))
#define Py_XINCREF(object) ((void)wide_xincref((PyObject*)(object)))
#define Py_NewRef(object) wide_incref((PyObject*)(object))
#endif
