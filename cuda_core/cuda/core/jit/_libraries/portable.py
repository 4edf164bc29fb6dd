"""Types and values as JSON, with a name in place of each class and function of the user's.

The process that loads a library has other class objects, so a launch's types are made portable
too, and the dispatcher's own ranking compares the two.
"""

from __future__ import annotations

import dataclasses
import enum
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeGuard

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler.interface import RunTimeValue
from cuda.core.jit._typing.compounds import as_number
from cuda.core.jit._typing.const_parameters import _as_ours
from cuda.core.jit._typing.formats import format_of_class
from cuda.core.jit._typing.protocol import NEVER, WIDER, Aggregate, Type, cost, field_names
from cuda.core.jit._typing.signatures import as_dtype


class Named(Type):
    """A constant, an enumeration or a texture. ``number`` is the type that an IntEnum also has."""

    number: Type | None

    def __new__(cls, label: str, number: Type | None = None) -> Self:
        return cls._intern(label, label=label, number=number)

    def _cost_as(self, wanted: Type) -> int:
        return NEVER if self.number is None else WIDER + cost(self.number, wanted)


class Struct(Aggregate):
    """A struct, which is known by the names of its class and its fields."""

    label: str

    def __new__(cls, label: str, types: Iterable[Type]) -> Self:
        types = tuple(types)
        return cls._intern(f"{label}({', '.join(map(str, types))})", label=label, types=types)

    def _with_types(self, types: Iterable[Type]) -> Struct:
        return Struct(self.label, types)

    def _is_like(self, other: Type) -> TypeGuard[Struct]:
        is_like = isinstance(other, Struct) and other.label == self.label
        return is_like and super()._is_like(other)


def constant_label(value: Any, is_export: bool) -> str:
    """Return the text that stands for a constant."""
    value = _as_ours(value.value if isinstance(value, types.Constant) else value)
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value._name_}={constant_label(value._value_, is_export)}"
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, type) and format_of_class(value):
        value = as_dtype(value)
    if value is None or isinstance(value, int | float | complex | str | Type | np.generic):
        return "None" if value is types.none else repr(value)
    if isinstance(value, tuple):
        return f"({''.join(f'{constant_label(item, is_export)},' for item in value)})"
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        names = [field.name for field in dataclasses.fields(value)]
        items = (f"{name}={constant_label(getattr(value, name), is_export)}" for name in names)
        return f"{type(value).__name__}({', '.join(items)})"
    name = getattr(value, "__name__", None)
    if inspect.isbuiltin(value) or isinstance(value, np.ufunc):
        return f"{'numpy' if isinstance(value, np.ufunc) else value.__module__}.{name}"
    if name is None or not (callable(value) or inspect.ismodule(value)):
        raise TypeError(f"a library cannot name the constant {value!r:.60}")
    # Another function of that name may do anything, so a launch gives the name itself.
    return repr(name) if is_export else f"<{name}, which is to be passed as {name!r}>"


def portable(t: Type, is_export: bool = False) -> Type:
    """Return a type that refers to no object of the user's."""
    match t:
        case types.Constant():
            return Named(constant_label(t, is_export))
        case types.EnumMember():
            members = ", ".join(f"{n}={m._value_}" for n, m in t.cls.__members__.items())
            return Named(f"{t.cls.__name__}<{members}>", None if as_number(t) is t else t.dtype)
        case types.Optional():
            return types.Optional(portable(t.type, is_export))
        case Aggregate() if t._is_internal:
            return Named(t.name)
        case types.Tuple():
            return types.Tuple(portable(item, is_export) for item in t.types)
        case Aggregate():
            label = f"{getattr(t, 'cls', type(t)).__name__}<{', '.join(field_names(t))}>"
            return Struct(label, (portable(item, is_export) for item in t.types))
    return t


def _encode_dtype(dtype: np.dtype) -> Any:
    if dtype.subdtype:
        return {"base": _encode_dtype(dtype.base), "shape": dtype.shape}
    if dtype.names:
        fields = [[name, _encode_dtype(dtype[name]), dtype.fields[name][1]] for name in dtype.names]  # type: ignore[index]
        return {"fields": fields, "size": dtype.itemsize}
    return dtype.name if isinstance(getattr(types, dtype.name, None), Type) else dtype.str


def _decode_dtype(data: Any) -> np.dtype:
    if isinstance(data, str):
        return _scalar(data).dtype if hasattr(types, data) else np.dtype(data)
    if "base" in data:
        return np.dtype((_decode_dtype(data["base"]), tuple(data["shape"])))
    names, formats, offsets = zip(*data["fields"], strict=True)
    layout = {"names": names, "formats": list(map(_decode_dtype, formats)), "offsets": offsets}
    return np.dtype(layout | {"itemsize": data["size"]})  # type: ignore[call-overload]


def _scalar(name: str) -> Any:
    found = getattr(types, name, None)
    return found if isinstance(found, types.Scalar) else types.from_dtype(name)


def encode_type(t: Type) -> Any:
    """Return the JSON of a portable type: a scalar's name, or a list that starts with a tag."""
    match t:
        case types.Scalar():
            is_named = getattr(types, t.strong.name, None) is t.strong
            return t.strong.name if is_named else t.dtype.str
        case types.NoneType():
            return None
        case types.Array():
            return ["array", encode_type(t.dtype), t.ndim, t.layout, t.readonly, t.aligned]
        case types.Record():
            return ["record", _encode_dtype(t.dtype), t.aligned]
        case types.CPointer():
            return ["pointer", encode_type(t.dtype)]
        case types.Optional():
            return ["optional", encode_type(t.type)]
        case types.Tuple():
            return ["tuple", *map(encode_type, t.types)]
        case Struct():
            return ["struct", t.label, *map(encode_type, t.types)]
        case Named():
            return ["named", t.name, t.number and encode_type(t.number)]
    raise TypeError(f"a library cannot describe an argument of type {t}")


def decode_type(data: Any) -> Any:
    """Return the type that `encode_type` was given."""
    if data is None or isinstance(data, str):
        return types.none if data is None else _scalar(data)
    return _TYPES[data[0]](*data[1:])


_TYPES: dict[str, Callable[..., Type]] = {
    "array": lambda element, *rest: types.Array(decode_type(element), *rest),
    "record": lambda dtype, aligned: types.Record(_decode_dtype(dtype), aligned),
    "pointer": lambda element: types.CPointer(decode_type(element)),
    "optional": lambda inner: types.Optional(decode_type(inner)),
    "tuple": lambda *items: types.Tuple(map(decode_type, items)),
    "struct": lambda label, *items: Struct(label, map(decode_type, items)),
    "named": lambda label, number: Named(label, number and decode_type(number)),
}


def encode_value(value: Any) -> Any:
    """Return the JSON of a default, or of an argument of an exception."""
    if value is None or type(value) in (bool, int, str):
        return value
    if type(value) in (float, complex):
        return [type(value).__name__, repr(value)]  # JSON has no NaN.
    if type(value) in (tuple, list):
        return [type(value).__name__, *map(encode_value, value)]
    if type(value) is bytes:
        return ["bytes", value.hex()]
    if isinstance(value, np.generic) and not isinstance(value, np.void):
        return ["numpy", _encode_dtype(value.dtype), value.tobytes().hex()]
    if isinstance(value, RunTimeValue):
        return ["computed", value.kind]
    if isinstance(value, Named):
        return encode_type(value)
    raise TypeError(
        f"a library holds numbers, strings, None and tuples of those, and cannot hold {value!r:.60}"
    )


def decode_value(data: Any) -> Any:
    """Return the value that `encode_value` was given."""
    return _VALUES[data[0]](*data[1:]) if isinstance(data, list) else data


_VALUES: dict[str, Callable[..., Any]] = {
    "float": float,
    "complex": complex,
    "tuple": lambda *items: tuple(map(decode_value, items)),
    "list": lambda *items: list(map(decode_value, items)),
    "bytes": bytes.fromhex,
    "numpy": lambda dtype, data: np.frombuffer(bytes.fromhex(data), _decode_dtype(dtype))[0],
    "computed": RunTimeValue,
    "named": _TYPES["named"],
}
