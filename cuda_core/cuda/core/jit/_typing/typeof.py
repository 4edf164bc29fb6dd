"""Types from values, from signature strings, and from numba's and NumPy's type objects."""

from __future__ import annotations

import ast
import enum
import functools
import inspect
from types import SimpleNamespace
from typing import Any

import numpy as np

from cuda.core.jit import _parsing, types
from cuda.core.jit._typing.numba_objects import is_numba_object
from cuda.core.jit._typing.subclasses import overridden, require_plain
from cuda.core.jit.types import Signature, Type

MAX_SIGNATURE_LENGTH = 20_000
MAX_TUPLE_DEPTH = 32

_PYTHON_NUMBERS = {
    int: types.weak_int,
    float: types.weak_float,
    complex: types.weak_complex,
    bool: types.boolean,
}
_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array_interface__")
_NEED_NO_DRIVER = ("__dlpack__", "__array_interface__", "__cuda_ndarray__")
_CONTAINER_METHODS = frozenset(
    f"__{name}__"
    for name in ("getitem", "iter", "len", "bool", "contains", "reversed", "getattribute", "array")
)
_CONSTRUCTORS = ("Array", "CPointer", "Optional", "Tuple", "UniTuple", "optional")


def typeof(value: object, *, weak: bool = False) -> Type:
    """Return the type that ``value`` has in a kernel.

    With ``weak``, Python numbers get the types that they have under ``literals="weak"``.
    """
    return _typeof(value, weak, 0)


def _typeof(value: Any, weak: bool, depth: int) -> Type:
    if type(value) not in _PYTHON_NUMBERS:
        if isinstance(value, enum.Enum):
            return _enum_type(type(value)) or types.Constant(value)
        if isinstance(value, np.generic) and not isinstance(value, str | np.void):
            element = types.from_dtype(value.dtype)
            require_plain(type(value), np.dtype(value.dtype.char).type, f"convert it to {element}")
            return element
    for python_type in (bool, int, float, complex):
        if isinstance(value, python_type):
            require_plain(type(value), python_type, f"convert it with {python_type.__name__}()")
            return _number_type(value, _PYTHON_NUMBERS[python_type], weak)
    if value is None:
        return types.none
    if isinstance(value, tuple):
        if depth >= MAX_TUPLE_DEPTH:
            raise TypeError(f"tuples are nested more than {MAX_TUPLE_DEPTH} deep")
        items = [_typeof(item, weak, depth + 1) for item in tuple.__iter__(value)]
        return types.Tuple(items, tuple_class(type(value)))
    if isinstance(value, np.dtype):
        return types.Constant(types.from_dtype(value))
    if isinstance(value, str):
        require_plain(type(value), str, "convert it with str()")
    if (
        isinstance(value, str | type | Type)
        or inspect.isroutine(value)
        or hasattr(value, "py_func")
    ):
        return types.Constant(value)
    if is_array(value):
        from cuda.core.jit._arguments import argument_types  # which calls this for the rest

        require_plain_array(value)
        try:
            if not any(hasattr(value, name) for name in _NEED_NO_DRIVER):
                # The same fields as a host array's, so that nothing asks which device it is on.
                value = SimpleNamespace(__array_interface__=value.__cuda_array_interface__)
            return argument_types((value,), weak)[0]
        except (TypeError, BufferError) as error:
            raise TypeError(str(error).removeprefix("argument 0: ")) from None
    raise TypeError(
        f"a kernel cannot take a {type(value).__name__}: pass an array, a number, None, "
        "or a tuple of those"
    )


def _number_type(value: Any, number: types.Scalar, weak: bool) -> Type:
    if number is types.weak_int and not -(2**63) <= value < 2**63:
        if not 0 <= value < 2**64:
            raise OverflowError(f"an integer of {value.bit_length()} bits does not fit in 64")
        return types.uint64
    return number if weak else number.strong


@functools.lru_cache(maxsize=256)
def _enum_type(cls: Any) -> types.EnumMember | None:
    """Return the type of the members; None unless their values, of one type, say all of them."""
    values = [member._value_ for member in cls.__members__.values()]
    is_numeric = all(isinstance(v, int | float | complex | np.number | np.bool_) for v in values)
    is_plain = cls._member_type_ in (object, *_PYTHON_NUMBERS) and not overridden(cls, enum.Enum)
    if not (is_numeric and is_plain):
        return None
    try:
        found: set[Any] = set(map(typeof, values)) or {types.int64}
    except (TypeError, OverflowError):
        return None
    if found == {types.int64, types.uint64} and min(values) >= 0:
        found = {types.uint64}
    return types.EnumMember(cls, *found) if len(found) == 1 else None


def as_number(t: Type) -> Type:
    """Return the type of its value for a member of an IntEnum or its kin; any other as it is."""
    is_number = isinstance(t, types.EnumMember) and t.cls._member_type_ is not object
    return t.dtype if is_number else t  # type: ignore[attr-defined]


def tuple_class(cls: type) -> type | None:
    """Return the class if it is that of a named tuple. Refuse another that is no plain tuple."""
    if hasattr(cls, "_fields"):
        # Its own operators and methods are refused only where they are used.
        require_plain(cls, tuple, "use a plain named tuple", only=_CONTAINER_METHODS)
        return cls
    require_plain(cls, tuple, "convert it with tuple()")
    return None


def is_array(value: object) -> bool:
    """Say whether the object offers its memory through one of the array protocols."""
    return any(hasattr(type(value), name) or hasattr(value, name) for name in _ARRAY_PROTOCOLS)


def require_plain_array(value: object) -> None:
    """Refuse a NumPy array or record that is more than its elements."""
    if isinstance(value, np.ndarray | np.void):
        base = np.ndarray if isinstance(value, np.ndarray) else np.void
        if type(value) is not base and isinstance(value, np.ma.MaskedArray):
            raise TypeError("a kernel cannot take a masked array: pass its data and mask apart")
        require_plain(type(value), base, "convert it with np.asarray()")


def as_type(spec: Any) -> Type:
    """Return the type that ``spec`` names: a type, ours or numba's, a dtype, or a string."""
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
    "EnumMember": lambda t: _enum_type(t.instance_class) or as_type(t.dtype),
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
