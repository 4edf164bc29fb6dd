"""What an expression can be asked to give. A kind is coarser than one of the compiler's types.

Any two values of a kind can meet in a variable, unless it says otherwise. So INT covers every
width that arithmetic treats as Python's int, and a uint64 that the program made is apart.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    name: str
    #: A statement that puts the variable ``{0}`` into the log.
    observer: str = ""
    #: Whether two paths can give different values of it.
    joins: bool = True
    #: For arrays, and for what holds them: the elements, and the least extent of each axis.
    dtype: str = ""
    shape: tuple[int, ...] = ()

    def satisfies(self, wanted: Kind) -> bool:
        if (self.name, self.dtype) != (wanted.name, wanted.dtype):
            return self is UNSIGNED and wanted is INT
        return all(has >= least for has, least in zip(self.shape, wanted.shape, strict=True))

    @property
    def element(self) -> Kind:
        """The kind that reading an element gives."""
        if self.dtype == "uint64":
            return UINT64
        return {"i": INT, "u": UNSIGNED, "f": FLOAT}[self.dtype[0]]


INT = Kind("int", "note(log, {0})")
BOOL = Kind("bool", "note(log, {0})")
FLOAT = Kind("float", "note_float(log, {0})")
#: Of 8 to 32 bits, or widened from those, and touched by nothing signed.
UNSIGNED = Kind("unsigned", "note(log, {0})")
UINT64 = Kind("uint64", "note(log, {0})")
OPTIONAL = Kind("optional", "note(log, 5 if {0} is None else {0})")
PAIR = Kind("pair", "note(log, {0}[0]); note(log, {0}[1])")
POINT = Kind("point", "note(log, {0}.x); note(log, {0}.y)")
MODE = Kind("mode", "note(log, {0}.value)")
LEVEL = Kind("level", "note(log, {0}.value)")
#: From one integer to another.
FUNCTION = Kind("function", "note(log, {0}(3))", joins=False)
FUNCTIONS = Kind("functions", "note(log, {0}[0](3)); note(log, {0}[-1](2))", joins=False)

VALUES = (INT, BOOL, FLOAT, UNSIGNED, UINT64, OPTIONAL, PAIR, POINT, MODE, LEVEL)

SIGNED_DTYPES = ("int8", "int16", "int32", "int64")
UNSIGNED_DTYPES = ("uint8", "uint16", "uint32")
INT_DTYPES = SIGNED_DTYPES + UNSIGNED_DTYPES
FLOAT_DTYPES = ("float16", "float32", "float64")
DTYPES = (*INT_DTYPES, "uint64", *FLOAT_DTYPES)


def _array_observer(dtype: str) -> str:
    return "note_floats" if dtype in FLOAT_DTYPES else "note_all"


def vector(dtype: str, least: int) -> Kind:
    return Kind("vector", _array_observer(dtype) + "(log, {0})", True, dtype, (least,))


def matrix(dtype: str) -> Kind:
    return Kind("matrix", _array_observer(dtype) + "(log, {0})", True, dtype, (2, 2))


def vectors(dtype: str, least: int) -> Kind:
    """A tuple of two vectors."""
    note = _array_observer(dtype)
    return Kind("vectors", f"{note}(log, {{0}}[0]); {note}(log, {{0}}[1])", True, dtype, (least,))
