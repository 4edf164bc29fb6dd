"""The types of values in kernels, under numba's names.

``float32[:, ::1]`` is an array type, and ``void(float32[:], int64)`` is a signature. Types are
interned: two that are equal are the same object.
"""

from cuda.core.jit._typing.names import *  # noqa: F403

__all__ = [
    name
    for name, value in list(globals().items())
    if name[0] != "_" and getattr(value, "__module__", "").startswith("cuda.core.jit._typing.")
]
# Pickles and the manual name this module, which will stay.
for _value in map(globals().get, __all__):
    if not isinstance(_value, Type):  # noqa: F405
        _value.__module__ = __name__
