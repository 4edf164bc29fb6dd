"""Python objects that a kernel names: globals, closure values, defaults and module attributes."""

from __future__ import annotations

import enum
import importlib
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import PROPERTIES, rule_of
from cuda.core.jit._compiler.lowering.structs import Known, struct_value
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Value,
    View,
    bundle,
    fingerprint,
    index,
    make_tuple,
    python_object,
    static,
    with_items,
)
from cuda.core.jit._typing.compounds import LIST
from cuda.core.jit._typing.formats import format_of
from cuda.core.jit._typing.numba_objects import is_numba_object
from cuda.core.jit._typing.protocol import as_type
from cuda.core.jit._typing.structs import is_struct
from cuda.core.jit._typing.subclasses import require_plain
from cuda.core.jit._typing.typeof import (
    CONVERTERS,
    converted,
    require_plain_array,
    tuple_class,
    typeof,
    unpacked,
)
from cuda.core.jit.errors import TypingError

#: Our namespace for the functions that each of these modules defines.
_LIBRARIES = {
    "numba.cuda.libdevice": "libdevice",
    **{f"numba.cuda._internal.cuda_{name}": name for name in ("fp16", "bf16", "fp8")},
}


def constant(b: Builder, obj: Any, depth: int = 0) -> Value:
    """Return the value that a Python object has in a kernel."""
    if obj is None:
        return NONE
    if type(obj) is int or type(obj) is float:  # The commonest, and 64 bits hold them as they are.
        t = checked(typeof, obj, weak=b.weak)
        return Value(t, (ir.Const(t.strong, obj),))
    has_format = isinstance(obj, np.generic) and not isinstance(obj, bytes) and format_of(obj.dtype)
    if has_format or isinstance(obj, int | float | complex | np.number | enum.Enum):
        t = checked(typeof, obj, weak=b.weak)
        if isinstance(t, types.Constant):
            return Value(t)
        machine, number = (t.dtype, obj._value_) if isinstance(obj, enum.Enum) else (t.strong, obj)
        return Value(t, (ir.Const(machine, machine._format.from_python(number)),))
    if isinstance(obj, _language.Name) and obj in PROPERTIES:
        return PROPERTIES[obj](b)
    if type(obj) in CONVERTERS:
        return constant(b, b.unit.read(obj, converted, lambda: checked(converted, obj)), depth + 1)
    if is_struct(obj):
        return Value(Known.of(b, obj, lambda b: _struct(b, obj)))
    if type(items := unpacked(obj)) is not type(obj):
        t = checked(typeof, obj, weak=b.weak)
        if t is types.tensor_map:
            raise TypingError(
                "a tensor map must be an argument of the kernel, and this is a global"
            )
        pairs = zip(b.unit.read(obj, tuple, lambda: items), t.types, strict=True)
        return with_items(t, [b.convert(constant(b, x, depth + 1), part) for x, part in pairs])
    if isinstance(obj, tuple | list) and obj is not sys.float_info:
        return _sequence(b, obj, depth)
    if isinstance(obj, range | slice):
        parts = [constant(b, part) for part in (obj.start, obj.stop, obj.step)]
        return bundle(slice, *parts) if isinstance(obj, slice) else rule_of(range)(b, *parts)
    if isinstance(obj, bytes):
        checked(require_plain, type(obj), bytes, "convert it with bytes()")
        return bundle(bytes, constant_array(b, np.frombuffer(obj, np.uint8)))
    if isinstance(obj, np.ndarray | np.void):
        checked(require_plain_array, obj)
        is_large = obj.nbytes > limits.CONSTANT_BYTES
        array = b.unit.read(
            obj, np.ndarray, lambda: obj.view() if is_large else np.array(obj.copy())
        )
        value = constant_array(b, array)
        return Value(value.type.dtype, value.atoms) if isinstance(obj, np.void) else value
    if isinstance(obj, np.dtype | str):
        return Value(checked(typeof, obj))
    is_code = isinstance(obj, type | ModuleType | FunctionType | _language.Name)
    if not is_code and inspect.getattr_static(obj, "__cuda_array_interface__", None):
        return _device_array(b, obj)
    return static(_from_numba(obj))


def checked(ask: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Ask what a Python object is to a kernel. If it is nothing, that is a TypingError."""
    try:
        return ask(*args, **keywords)
    except (TypeError, OverflowError) as error:
        raise TypingError(str(error)) from None


def evaluate(b: Builder, func: Callable[..., Any], *args: Value) -> Any:
    """Return what a Python function gives for constants; KeyError if one is not constant."""
    objects = [python_object(arg) for arg in args]
    return b.unit.read(func, tuple(map(fingerprint, args)), lambda: func(*objects))


def _struct(b: Builder, obj: Any) -> Value:
    items = b.unit.read(obj, tuple, lambda: checked(unpacked, obj))
    return struct_value(type(obj), [constant(b, item) for item in items])


def _sequence(b: Builder, obj: Any, depth: int) -> Value:
    if depth > limits.TUPLE_DEPTH:
        raise limits.LimitError(f"a tuple is nested more than {limits.TUPLE_DEPTH} deep")
    if isinstance(obj, list):
        checked(require_plain, type(obj), list, "convert it with tuple()")
    cls = LIST if isinstance(obj, list) else checked(tuple_class, type(obj))
    items = b.unit.read(obj, tuple, lambda: obj[: limits.TUPLE_VALUES + 1])
    return make_tuple([constant(b, item, depth + 1) for item in items], cls)


def constant_array(b: Builder, array: np.ndarray) -> Value:
    """Return a read-only copy of a host array that is part of the compiled code."""
    t = checked(lambda: types.Array(types.from_dtype(array.dtype), array.ndim, "C", readonly=True))
    # One that is too large is an error only if its elements are read, and not just its shape.
    content = array.tobytes() if array.nbytes <= limits.CONSTANT_BYTES else b""
    place = b.function.source.frame(b.line)
    storage = ir.Storage("global", t.dtype, array.size, 16, content, place)
    data = ir.Const(
        types.CPointer(t.dtype), b.unit.tables.setdefault((t.dtype, array.size, content), storage)
    )
    return View(t, data, tuple(map(index, array.shape))).value


def _device_array(b: Builder, array: Any) -> Value:
    t = b.unit.read(array, typeof, lambda: checked(typeof, array))
    interface = b.unit.read(array, "interface", lambda: array.__cuda_array_interface__)
    address, readonly = interface["data"]
    b.unit.captured[id(array)], b.unit.has_unmeasured_arrays = array, True
    shape, strides = interface["shape"], interface.get("strides") or ()
    if isinstance(t, types.Record):
        return Value(t, (ir.Const(types.CPointer(types.Record(t.dtype)), address),))
    data = ir.Const(types.CPointer(t.dtype), address)
    t = t.copy(readonly=bool(readonly))
    return View(t, data, tuple(map(index, shape)), tuple(map(index, strides))).value


def _from_numba(obj: Any) -> Any:
    """Return our counterpart of one of numba's objects, and any other object as it is."""
    if inspect.ismodule(obj):
        return sys.modules["cuda.core.jit"] if obj.__name__ == "numba.cuda" else obj
    if is_numba_object(obj):
        try:
            return as_type(obj)
        except TypeError:
            pass
    if (module := defining_module(obj)).startswith("numba."):
        name = getattr(obj, "__name__", "")
        if library := _LIBRARIES.get(module):
            ours = _language.NAMES.get(library) or importlib.import_module(
                f"cuda.core.jit.{library}"
            )
            return getattr(ours, name.removeprefix("__"), obj)
        return range if name == "prange" else _language.NAMES.get(name, obj)
    return obj


def defining_module(obj: Any) -> str:
    """Return the name of the object's module. A wrapper's ``__module__`` is that of another."""
    if inspect.isfunction(obj):
        return str(obj.__globals__.get("__name__"))
    return str(getattr(obj, "__module__", ""))
