"""The type that a Python object has in a kernel, as an argument and as a constant alike."""

from __future__ import annotations

import enum
import functools
import inspect
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from cuda.core.jit._typing import names as types
from cuda.core.jit._typing import structs
from cuda.core.jit._typing.protocol import Aggregate, Type
from cuda.core.jit._typing.subclasses import overridden, require_plain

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


#: The launcher adds the function with which it types its arguments, so that arrays have one reader.
ARRAY_READERS: list[Callable[[tuple[Any], bool], tuple[Type, ...]]] = []


class _Unpacked(tuple):
    """The items of an object whose class is registered. Each such class has a subclass of this."""

    items_of: Callable[[Any], Iterable[Any]]
    make_type: Callable[[list[Type]], Aggregate]


#: By the name of a class that few programs use, what registers it when it is first seen.
CLASS_LOADERS: dict[str, Callable[[], object]] = {}
UNPACKED: dict[type, type[_Unpacked]] = {}
#: For a launch to read a struct by itself: its class above, its fields, and if it has a __dict__.
STRUCTS: dict[type, tuple[type, tuple[str, ...], bool]] = {}
#: For a class, the function that gives what kernels get in place of one of its objects.
CONVERTERS: dict[type, Callable[[Any], Any]] = {}


def register_aggregate(
    cls: type,
    items_of: Callable[[Any], Iterable[Any]],
    make_type: Callable[[list[Type]], Aggregate],
) -> None:
    """Let kernels take objects of exactly this class, given their items and their type."""
    members = {"items_of": staticmethod(items_of), "make_type": staticmethod(make_type)}
    UNPACKED.setdefault(cls, type(cls.__name__, (_Unpacked,), members))


def converted(value: Any) -> Any:
    """Return what the converter for the object's class makes of it."""
    made = CONVERTERS[type(value)](value)
    if type(made) in CONVERTERS:
        raise TypeError(
            f"the converter of {type(value).__name__} gave a {type(made).__name__}, which needs "
            "one itself: return an array, a number, a struct, or a tuple of those"
        )
    return made


def unpacked(value: Any) -> Any:
    """Return an object as kernels get it: converted, and a struct as a tuple of its fields."""
    if type(value) in CONVERTERS:
        value = converted(value)
    if (cls := type(value)) not in UNPACKED and (load := CLASS_LOADERS.get(cls.__name__)):
        load()
    if cls not in UNPACKED:
        if not structs.is_struct(value):
            return value
        make_type = functools.partial(structs.StructType, cls)
        register_aggregate(cls, structs.field_reader(cls), make_type)
        STRUCTS[cls] = UNPACKED[cls], structs.field_names(cls), bool(cls.__dictoffset__)
    carrier = UNPACKED[cls]
    return carrier(carrier.items_of(value))


def aggregate_type(cls: type, items: list[Type]) -> Aggregate:
    """Return the type of a tuple of this class, which may stand for an unpacked object."""
    if issubclass(cls, _Unpacked):
        return cls.make_type(items)
    return types.Tuple(items, tuple_class(cls))


def typeof(value: object, *, weak: bool = False) -> Type:
    """Return the type that ``value`` has in a kernel.

    With ``weak``, Python numbers get the types that they have under ``literals="weak"``.
    """
    return _typeof(value, weak, 0)


def _typeof(value: Any, weak: bool, depth: int) -> Type:
    if type(value) in _PYTHON_NUMBERS:
        return _number_type(value, _PYTHON_NUMBERS[type(value)], weak)
    value = unpacked(value)
    if isinstance(value, enum.Enum):
        return enum_type(type(value)) or types.Constant(value)
    if isinstance(value, np.generic) and not isinstance(value, str | np.void):
        if isinstance(value, bytes):
            raise TypeError("a kernel cannot take bytes by value: pass an array of them")
        element = types.from_dtype(value.dtype)
        base = np.dtype(value.dtype.char) if isinstance(value, np.number) else element.dtype
        require_plain(type(value), base.type, f"convert it to {element}")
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
        return aggregate_type(type(value), items)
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
        require_plain_array(value)
        try:
            if not any(hasattr(value, name) for name in _NEED_NO_DRIVER):
                # The same fields as a host array's, so that nothing asks which device it is on.
                value = SimpleNamespace(__array_interface__=value.__cuda_array_interface__)
            return ARRAY_READERS[-1]((value,), weak)[0]
        except (TypeError, BufferError) as error:
            raise TypeError(str(error).removeprefix("argument 0: ")) from None
    raise TypeError(
        f"a kernel cannot take a {type(value).__name__}: pass an array, a number, None, "
        "or a tuple or dataclass of those; or register its class with cuda.extending"
    )


def _number_type(value: Any, number: types.Scalar, weak: bool) -> Type:
    if number is types.weak_int and not -(2**63) <= value < 2**63:
        if not 0 <= value < 2**64:
            raise OverflowError(f"an integer of {value.bit_length()} bits does not fit in 64")
        return types.uint64
    return number if weak else number.strong


@functools.lru_cache(maxsize=256)
def enum_type(cls: Any) -> types.EnumMember | None:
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


def tuple_class(cls: type) -> type | None:
    """Return the class unless it is as good as ``tuple``. Refuse one that acts in its own way."""
    if issubclass(cls, _Unpacked):
        return cls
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
