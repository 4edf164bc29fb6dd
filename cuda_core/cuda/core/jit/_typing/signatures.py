"""Types and signatures from strings, and from numba's and NumPy's objects."""

from __future__ import annotations

import ast
from typing import Any

import numpy as np

from cuda.core.jit import _parsing
from cuda.core.jit._typing import names as types
from cuda.core.jit._typing.numba_objects import compare_with, is_numba_object
from cuda.core.jit._typing.protocol import ArraySpec, Signature, Type, as_type
from cuda.core.jit._typing.typeof import enum_type

MAX_SIGNATURE_LENGTH = 20_000
_CONSTRUCTORS: tuple[str, ...] = ("Array", "CPointer", "Optional", "Tuple", "UniTuple", "optional")
_CONSTRUCTORS += ("NPDatetime", "NPTimedelta", "CharSeq", "UnicodeCharSeq")

_SAME_NAMES = ("Boolean", "Integer", "Float", "Complex", "Array", "Record", "NoneType", "Optional")

compare_with(
    Type, Signature, BaseTuple=types.Tuple, **{name: getattr(types, name) for name in _SAME_NAMES}
)


@as_type.register
def _read_array_type(spec: ArraySpec) -> types.Array:
    element, axes = spec
    if not all(isinstance(a, slice) and a in (slice(None), np.s_[::1]) for a in axes):
        raise TypeError(f"each axis of an array type is ':' or '::1', got {axes!r}")
    dense = [i for i, axis in enumerate(axes) if axis.step]
    if dense not in ([], [0], [len(axes) - 1]):
        raise TypeError("only the first or the last axis of an array type can be '::1'")
    return types.Array(element, len(axes), "A" if not dense else "C" if axes[-1].step else "F")


@as_type.register(object)
def _read_type(spec: Any) -> Type:
    if isinstance(spec, Type):
        return spec
    if isinstance(spec, str):
        return as_type(_parse(spec))
    if is_numba_object(spec):
        for cls in type(spec).__mro__:
            if cls.__name__ in _FROM_NUMBA:
                return _FROM_NUMBA[cls.__name__](spec)
    elif isinstance(spec, np.dtype | type):
        return as_dtype(spec)
    raise TypeError(f"expected a type such as float32 or float32[:, ::1], got {spec!r}")


def as_dtype(spec: Any) -> types.Scalar | types.Record:
    """Return the element type that ``spec`` names: a type, or whatever NumPy takes as a dtype."""
    if isinstance(spec, Type) or is_numba_object(spec):
        found = as_type(spec)
        if not isinstance(found, types.Scalar | types.Record):
            raise TypeError(f"{found} is not the type of an array's elements")
        return found
    try:
        return types.from_dtype(spec)
    except (ValueError, SyntaxError, LookupError) as error:
        raise TypeError(f"{spec!r} is not a dtype: {error}") from None


_FROM_NUMBA: dict[str, Any] = {
    "Boolean": lambda t: types.boolean,
    "EnumMember": lambda t: enum_type(t.instance_class) or as_type(t.dtype),
    "Literal": lambda t: as_type(t.literal_type),
    "Number": lambda t: types.from_dtype(t.name.removeprefix("__nv_")),
    "NPDatetime": lambda t: types.NPDatetime(t.unit),
    "NPTimedelta": lambda t: types.NPTimedelta(t.unit),
    "CharSeq": lambda t: types.CharSeq(t.count),
    "UnicodeCharSeq": lambda t: types.UnicodeCharSeq(t.count),
    "Record": lambda t: types.from_dtype(t.dtype),
    "Array": lambda t: types.Array(as_type(t.dtype), t.ndim, t.layout, not t.mutable, t.aligned),
    "BaseTuple": lambda t: types.Tuple(map(as_type, t.types), getattr(t, "instance_class", None)),
    "CPointer": lambda t: types.CPointer(as_type(t.dtype)),
    "RawPointer": lambda t: types.voidptr,
    "NoneType": lambda t: types.none,
    "NumberClass": lambda t: types.Constant(as_type(t.instance_type)),
    "DType": lambda t: types.Constant(as_type(t.dtype)),
    "StringLiteral": lambda t: types.Constant(t.literal_value),
    "Type": lambda t: _users_type(t),
    "Optional": lambda t: types.Optional(as_type(t.type)),
}


def _users_type(t: Any) -> Type:
    """Return the type for one that a program has added to numba, if it holds nothing."""
    is_opaque = any(base.__name__ == "Opaque" for base in type(t).__mro__)
    if is_opaque and not type(t).__module__.startswith("numba."):
        return types.Constant(t)
    raise TypeError(
        f"expected a type such as float32 or float32[:, ::1], got numba's {t!r}. For a type of "
        "your own, use a dataclass or cuda.core.jit.extending"
    )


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
        found = _evaluate(_parsing.parse(f"({text}\n)", "eval").body)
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
