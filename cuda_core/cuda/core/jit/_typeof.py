"""Types from values, from signature strings, and from numba's and NumPy's type objects."""

from __future__ import annotations

import ast
import enum
import inspect
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit.types import Signature, Type

MAX_SIGNATURE_LENGTH = 20_000
MAX_TUPLE_DEPTH = 32

_PYTHON_NUMBERS = {
    int: types.weak_int,
    float: types.weak_float,
    complex: types.weak_complex,
    bool: types.boolean,
}
_CONSTRUCTORS = ("Array", "CPointer", "Optional", "Tuple", "UniTuple", "optional")


def typeof(value: object, *, weak: bool = False) -> Type:
    """Return the type that ``value`` has in a kernel.

    With ``weak``, Python numbers get the types that they have under ``literals="weak"``.
    """
    return _typeof(value, weak, 0)


def _typeof(value: Any, weak: bool, depth: int) -> Type:
    if isinstance(value, np.generic) and not isinstance(value, str):
        return types.from_dtype(value.dtype)
    if isinstance(value, enum.Enum):
        return _typeof(value.value, weak, depth)
    if isinstance(value, bool):
        return types.boolean
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        if not 0 <= value < 2**64:
            raise OverflowError(f"an integer of {value.bit_length()} bits does not fit in 64")
        return types.uint64
    for python_type, number in _PYTHON_NUMBERS.items():
        if isinstance(value, python_type):
            return number if weak else number.strong
    if value is None:
        return types.none
    if isinstance(value, tuple):
        if depth >= MAX_TUPLE_DEPTH:
            raise TypeError(f"tuples are nested more than {MAX_TUPLE_DEPTH} deep")
        cls = type(value) if hasattr(value, "_fields") else None
        return types.Tuple([_typeof(item, weak, depth + 1) for item in value], cls)
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        element = types.from_dtype(value.dtype)
        aligned = not any(n % element.alignment for n in (value.ctypes.data, *value.strides))
        return types.Array(element, value.ndim, layout, aligned=aligned)
    if isinstance(value, np.dtype):
        return types.Constant(types.from_dtype(value))
    if (
        isinstance(value, str | type | Type)
        or inspect.isroutine(value)
        or hasattr(value, "py_func")
    ):
        return types.Constant(value)
    if interface := getattr(value, "__cuda_array_interface__", None):
        try:
            return _typeof_interface(interface)
        except (LookupError, ValueError) as error:
            raise TypeError(f"its __cuda_array_interface__ is malformed: {error!r}") from None
    raise TypeError(
        f"a kernel cannot take a {type(value).__name__}: pass an array, a number, None, "
        "or a tuple of those"
    )


def _typeof_interface(interface: dict[str, Any]) -> types.Array:
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V":
        dtype = np.lib.format.descr_to_dtype(interface["descr"])
    shape, strides = interface["shape"], interface.get("strides")

    def dense(order: int) -> bool:
        expected = dtype.itemsize
        for extent, stride in list(zip(shape, strides or (), strict=True))[::order]:
            if extent != 1 and stride != expected:
                return False
            expected *= extent
        return True

    layout = "C" if strides is None or 0 in shape or dense(-1) else "F" if dense(1) else "A"
    return types.Array(types.from_dtype(dtype), len(shape), layout)


def is_numba_object(obj: object) -> bool:
    """Say whether numba defines the class of ``obj``, without importing numba."""
    return any(str(cls.__module__).partition(".")[0] == "numba" for cls in type(obj).__mro__)


def as_type(spec: Any) -> Type:
    """Return the type that ``spec`` names: a type, ours or numba's, a dtype, or a string."""
    if isinstance(spec, Type):
        return spec
    if isinstance(spec, str):
        return as_type(_parse(spec))
    if isinstance(spec, type) and spec in _PYTHON_NUMBERS:
        return _PYTHON_NUMBERS[spec].strong
    if isinstance(spec, np.dtype) or (isinstance(spec, type) and issubclass(spec, np.generic)):
        return types.from_dtype(spec)
    if is_numba_object(spec):
        for cls in type(spec).__mro__:
            if cls.__name__ in _FROM_NUMBA:
                return _FROM_NUMBA[cls.__name__](spec)
    raise TypeError(f"expected a type such as float32 or float32[:, ::1], got {spec!r}")


_FROM_NUMBA: dict[str, Any] = {
    "Boolean": lambda t: types.boolean,
    "Literal": lambda t: as_type(t.literal_type),
    "Number": lambda t: types.from_dtype(t.name),
    "Record": lambda t: types.from_dtype(t.dtype),
    "Array": lambda t: types.Array(as_type(t.dtype), t.ndim, t.layout, not t.mutable, t.aligned),
    "BaseTuple": lambda t: types.Tuple(map(as_type, t.types), getattr(t, "instance_class", None)),
    "CPointer": lambda t: types.CPointer(as_type(t.dtype)),
    "RawPointer": lambda t: types.voidptr,
    "NoneType": lambda t: types.none,
    "Optional": lambda t: types.Optional(as_type(t.type)),
}


def as_signature(spec: Any) -> Signature:
    """Return the signature that ``spec`` names.

    It is a string such as ``"void(f4[:], i8)"`` or ``"(i8, f8[:, ::1])"``, a signature object,
    ours or numba's, or a tuple of argument types.
    """
    if isinstance(spec, str):
        spec = _parse(spec)
        spec = (spec,) if isinstance(spec, Type) else spec
    if isinstance(spec, Signature):
        return spec
    if isinstance(spec, tuple | list):
        return Signature(None, tuple(as_type(arg) for arg in spec))
    if is_numba_object(spec) and hasattr(spec, "return_type"):
        result = None if spec.return_type is None else as_type(spec.return_type)
        return Signature(result, tuple(as_type(arg) for arg in spec.args))
    raise TypeError(
        f"expected a signature such as 'void(float32[:], int64)' or a tuple of types, got {spec!r}"
    )


def _parse(text: str) -> Any:
    """Read a type or a signature. The text is interpreted here, and is never run as Python."""
    try:
        if len(text) > MAX_SIGNATURE_LENGTH:
            raise ValueError(f"it is longer than {MAX_SIGNATURE_LENGTH} characters")
        found = _evaluate(ast.parse(f"({text}\n)", mode="eval").body)
        if not text.strip() or not isinstance(found, Type | Signature | tuple):
            raise ValueError("it names no type")
        return found
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise TypeError(
            f"cannot read {text[:200]!r} as a type or signature: {reason}. "
            "Write it like 'void(float32[:, ::1], int64)'"
        ) from None


def _evaluate(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Constant(value=int() | str() | None as value):
            return value
        case ast.Name(id="bool"):
            return types.boolean
        case ast.Name(id=name) | ast.Attribute(value=ast.Name() | ast.Attribute(), attr=name):
            found = getattr(types, name, None)
            if not isinstance(found, Type) and name not in _CONSTRUCTORS:
                raise ValueError(f"{name!r} is not a type")
            return found
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(_evaluate(item) for item in items)
        case ast.Slice():
            return slice(_evaluate(node.lower), _evaluate(node.upper), _evaluate(node.step))
        case ast.Subscript() if isinstance(element := _evaluate(node.value), Type):
            return element[_evaluate(node.slice)]
        case ast.Call():
            callee, args = _evaluate(node.func), [_evaluate(arg) for arg in node.args]
            if isinstance(callee, Type) and not node.keywords:
                return Signature(callee, tuple(as_type(arg) for arg in args))
            return callee(*args, **{k.arg or "": _evaluate(k.value) for k in node.keywords})
    raise ValueError(f"{ast.unparse(node)[:80]!r} is not a type")
