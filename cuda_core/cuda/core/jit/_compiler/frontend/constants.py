"""Python objects that a kernel names: globals, closure values, defaults and module attributes."""

from __future__ import annotations

import enum
import importlib
import inspect
import sys
from typing import Any

import numpy as np

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.frontend.builder import Builder
from cuda.core.jit._compiler.frontend.values import (
    NONE,
    Value,
    View,
    bundle,
    index,
    make_tuple,
    static,
)
from cuda.core.jit._compiler.rules.registry import PROPERTIES, rule_of
from cuda.core.jit._typeof import as_type, is_numba_object, typeof
from cuda.core.jit.errors import TypingError


def constant(b: Builder, obj: Any, depth: int = 0) -> Value:
    """Return the value that a Python object has in a kernel."""
    if isinstance(obj, enum.Enum):
        obj = obj.value
    if obj is None:
        return NONE
    if isinstance(obj, int | float | complex | np.number | np.bool_):
        t = _typeof(obj, b.weak)
        return Value(t, (ir.Const(t.strong, t.dtype.type(obj).item()),))
    if isinstance(obj, _language.Name) and obj in PROPERTIES:
        return PROPERTIES[obj](b)
    if isinstance(obj, tuple | list) and obj is not sys.float_info:
        if depth > limits.TUPLE_DEPTH:
            raise limits.LimitError(f"a tuple is nested more than {limits.TUPLE_DEPTH} deep")
        items = [constant(b, item, depth + 1) for item in obj[: limits.TUPLE_VALUES + 1]]
        return make_tuple(items, type(obj) if hasattr(obj, "_fields") else None)
    if isinstance(obj, range | slice):
        parts = [constant(b, part) for part in (obj.start, obj.stop, obj.step)]
        return bundle(slice, *parts) if isinstance(obj, slice) else rule_of(range)(b, *parts)
    if isinstance(obj, bytes):
        return constant_array(b, np.frombuffer(obj, np.uint8))
    if isinstance(obj, np.ndarray):
        return constant_array(b, obj)
    if isinstance(obj, np.void):
        view = View.of(constant_array(b, np.array(obj)))
        return Value(view.type.dtype, (view.data,))
    if isinstance(obj, np.dtype):
        return static(_typeof(obj).value)
    if not isinstance(obj, type) and inspect.getattr_static(obj, "__cuda_array_interface__", None):
        return _device_array(b, obj)
    return static(_from_numba(obj))


def _typeof(obj: object, weak: bool = False) -> Any:
    try:
        return typeof(obj, weak=weak)
    except (TypeError, OverflowError) as error:
        raise TypingError(str(error)) from None


def constant_array(b: Builder, array: np.ndarray) -> Value:
    """Return a read-only copy of a host array that is part of the compiled code."""
    t = _typeof(array).copy(layout="C", readonly=True, aligned=True)
    # One that is too large is an error only if its elements are read, and not just its shape.
    content = array.tobytes() if array.nbytes <= limits.CONSTANT_BYTES else b""
    place = b.function.source.frame(b.line)
    storage = ir.Storage("global", t.dtype, array.size, 16, content, place)
    data = ir.Const(
        types.CPointer(t.dtype), b.unit.tables.setdefault((t.dtype, array.size, content), storage)
    )
    return View(t, data, tuple(map(index, array.shape))).value


def _device_array(b: Builder, array: Any) -> Value:
    t, interface = _typeof(array), array.__cuda_array_interface__
    address, readonly = interface["data"]
    b.unit.captured[id(array)] = array
    shape, strides = interface["shape"], interface.get("strides") or ()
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
    if str(getattr(obj, "__module__", "")).startswith("numba."):
        name = getattr(obj, "__name__", "")
        if obj.__module__ == "numba.cuda.libdevice":
            return getattr(importlib.import_module("cuda.core.jit.libdevice"), name, obj)
        return range if name == "prange" else _language.NAMES.get(name, obj)
    return obj


def python_object(value: Value) -> Any:
    """Return the Python object that a constant value stands for; KeyError if it is not constant."""
    if isinstance(value.type, types.Constant):
        return value.type.value
    if isinstance(value.type, types.Tuple):
        return tuple(map(python_object, value.items))
    if value.type is not types.none and value.known is None:
        raise KeyError(value.type)
    return value.known
