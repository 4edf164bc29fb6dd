"""Equality and hashing of types, in C: the compiler does little else as often."""

cimport cython


@cython.auto_pickle(False)
cdef class Interned:
    """Of its kind it equals only itself. Another library's object may stand for the same thing.

    A subclass gives `_key`, to hash as that object does, and `_stands_for`.
    """

    cdef Py_hash_t hashed

    def __hash__(self) -> int:
        if not self.hashed:
            self.hashed = hash(self._key())
        return self.hashed

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Interned):
            return self is other
        if other is not None and self._stands_for(other):
            return True
        return NotImplemented
