"""Parameters annotated ``cuda.Const``: how they are found, and the type of each value.

The type is a Constant that holds the value, so whatever is kept by type is kept by value too.
"""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import enum
import inspect
import sys
import typing
from collections import abc
from collections.abc import Callable, Iterator
from types import FunctionType, UnionType
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from cuda.core.jit import _parsing
from cuda.core.jit._typing import names as types
from cuda.core.jit._typing.numba_objects import is_numba_object
from cuda.core.jit._typing.protocol import Type, as_type
from cuda.core.jit._typing.signatures import as_dtype
from cuda.core.jit._typing.typeof import MAX_TUPLE_DEPTH, is_array, typeof

_T = TypeVar("_T")
_MARK = "cuda.core.jit.Const"  # Pickles hold it.

#: ``n: Const[int]`` is an ``int`` for which a function is compiled again at each new value.
Const: TypeAlias = Annotated[_T, _MARK]

_UNIONS = (typing.Union, UnionType)
_NUMBERS = int | float | complex | np.generic


class ConstParameter(NamedTuple):
    """One such parameter. ``kind`` is what stands between the brackets."""

    function: str
    name: str
    kind: Any

    def type_of(self, given: Any) -> Type:
        """Return the type that stands for this argument, or refuse it."""
        given = given.value if isinstance(given, types.Constant) else given
        value = None if given is types.none else _as_ours(given)
        try:
            found = _constant_type(value, 0)
        except (TypeError, OverflowError) as error:
            raise type(error)(f"{self}: {error}") from None
        if not self.takes(value):
            raise TypeError(f"{self}, and got {value!r:.80}, of type {type(value).__name__}")
        return found

    def takes(self, value: Any) -> bool:
        return _is_of_kind(_as_ours(value), self.kind)

    def __str__(self) -> str:
        kind = self.kind.__name__ if isinstance(self.kind, type) else self.kind
        return f"the parameter {self.name} of {self.function} is Const[{kind}]"


def const_parameters(function: Any) -> dict[str, ConstParameter]:
    """Return those of a Python function, by name."""
    annotations, found = _annotations(function), {}
    for name, given in annotations.items():
        if name != "return" and (kind := const_kind(given, function)) is not None:
            if _default(function, name) is None:
                kind = typing.Optional[kind]  # noqa: UP045
            found[name] = ConstParameter(function.__name__, name, kind)
    return found


def resolve_annotations(function: Any) -> None:
    """Evaluate the annotations that say Const, for a pickle, which will lack the names in them."""
    if found := const_parameters(function):
        resolved = {name: Annotated[each.kind, _MARK] for name, each in found.items()}
        function.__annotations__ = _annotations(function) | resolved


def const_kind(annotation: Any, function: Any) -> Any:
    """Return the kind in an annotation, which may be text or a tree; None if it is no Const."""
    if isinstance(annotation, str | ast.AST):
        annotation = _evaluate(annotation, function)
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated and any(isinstance(x, str) and x == _MARK for x in parts[1:]):
        return Any if isinstance(parts[0], TypeVar) else parts[0]
    if origin in _UNIONS and any(kinds := [const_kind(part, function) for part in parts]):
        return typing.Union[*(kind or part for kind, part in zip(kinds, parts, strict=True))]
    return None


def _annotations(function: Any) -> dict[str, Any]:
    if sys.version_info >= (3, 14):  # They are evaluated only now, and may name what is not there.
        try:
            return function.__annotations__
        except Exception:
            import annotationlib

            return annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
    return function.__annotations__


def _default(function: Any, name: str) -> Any:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount]
    last = zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False)
    return (dict(last) | (function.__kwdefaults__ or {})).get(name, inspect.Parameter.empty)


def _evaluate(node: Any, function: Any) -> Any:
    """Read an annotation and call nothing in it. Whatever cannot be read is Any."""
    with contextlib.suppress(Exception):
        match node:
            case str(text) | ast.Constant(value=str(text)):
                return _evaluate(_parsing.parse(text.strip(), "eval").body, function)
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return _named(name, list(_scopes(function)))
            case ast.Attribute(value=owner, attr=name):
                return _named(name, [getattr(_evaluate(owner, function), "__dict__", {})])
            case ast.Tuple(elts=items):
                return tuple(_evaluate(item, function) for item in items)
            case ast.List(elts=items):
                return [_evaluate(item, function) for item in items]
            case ast.BinOp(left=left, op=ast.BitOr(), right=right):
                return typing.Union[_evaluate(left, function), _evaluate(right, function)]  # noqa: UP007
            case ast.Subscript(value=generic, slice=inside):
                if (base := _evaluate(generic, function)) is typing.Literal:
                    return base[ast.literal_eval(inside)]
                if isinstance(base, type) or type(base).__module__ == "typing":
                    return base[_evaluate(inside, function)]
    return Any


def _scopes(function: Any) -> Iterator[dict[str, Any]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The cell is still empty.
            yield {name: cell.cell_contents}
    yield from (function.__globals__, function.__builtins__)


def _named(name: str, scopes: list[Any]) -> Any:
    # A name that only annotations use may be a local of a function that has returned.
    return next((s[name] for s in scopes if name in s), Const if name == "Const" else Any)


# Values


def _as_ours(value: Any) -> Any:
    """Return our type for another library's dtype, and any other value as it is."""
    if type(value).__module__ == "torch" and type(value).__name__ == "dtype":
        return as_dtype(str(value).removeprefix("torch."))
    if is_numba_object(value) and not hasattr(value, "py_func"):
        with contextlib.suppress(TypeError):
            return as_type(value)
    return as_dtype(value) if isinstance(value, np.dtype) else value


def _constant_type(value: Any, depth: int) -> Type:
    if depth > MAX_TUPLE_DEPTH:
        raise TypeError(f"its value is nested more than {MAX_TUPLE_DEPTH} deep")
    if value is None:
        return types.none
    if isinstance(value, str):
        return typeof(value)
    if isinstance(value, enum.Enum | type | Type) or inspect.ismodule(value):
        return types.Constant(value)
    key: object
    if isinstance(value, _NUMBERS) and not isinstance(value, np.void):
        # Bits, since 0.0 equals -0.0 and a NaN equals nothing.
        key = typeof(value), np.array(value).tobytes()
    elif isinstance(value, tuple):
        key = tuple(_constant_type(_as_ours(item), depth + 1) for item in value)
    elif dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
        items = (getattr(value, field.name) for field in dataclasses.fields(value))
        key = tuple(_constant_type(_as_ours(item), depth + 1) for item in items)
    elif callable(value) and not is_array(value):
        return types.Constant(value)
    else:
        raise TypeError(
            "a constant is a number, a string, a dtype, a function, None, a member of an enum, or "
            f"a tuple or frozen dataclass of those, got {type(value).__name__}"
        )
    return types.Constant._intern(f"Const({value!r:.60})", (type(value), key), value=value)


def _is_number(kinds: str) -> Callable[[Any], bool]:
    def test(value: Any) -> bool:
        found = typeof(value) if isinstance(value, _NUMBERS) else None
        found = found.dtype if isinstance(found, types.EnumMember) else found
        return isinstance(found, types.Scalar) and found.kind in kinds

    return test


def _is_dtype(value: Any) -> bool:
    with contextlib.suppress(TypeError):
        return isinstance(value, str | type | Type) and as_dtype(value) is not None
    return False


#: What each kind takes, where that is more than its instances. As for mypy, an int is a float.
_KINDS: dict[Any, Callable[[Any], bool]] = {
    bool: _is_number("b"),
    int: _is_number("biu"),
    float: _is_number("biuf"),
    complex: _is_number("biufc"),
    type: lambda value: isinstance(value, type | Type),
    **dict.fromkeys((np.dtype, Type, types.Scalar), _is_dtype),
    **dict.fromkeys((abc.Callable, FunctionType), callable),
}


def _is_of_kind(value: Any, kind: Any) -> bool:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in _UNIONS:
        return any(_is_of_kind(value, part) for part in parts)
    if origin is typing.Literal:
        return any(type(value) is type(part) and value == part for part in parts)
    kind = origin or kind
    if not isinstance(kind, type) or kind is Any or getattr(kind, "_is_protocol", False):
        return True
    return _KINDS[kind](value) if kind in _KINDS else isinstance(value, kind)
