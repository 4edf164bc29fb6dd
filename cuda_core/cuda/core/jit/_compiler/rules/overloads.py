"""Calls what programs have added, with ``cuda.extending`` or with numba's ``@overload``.

It is loaded when there is such a thing, and gives each overloaded function a rule.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.interface import Definition
from cuda.core.jit._compiler.lowering import operations, registry, structs
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked, constant
from cuda.core.jit._compiler.lowering.registry import Hook, Method, rule
from cuda.core.jit._compiler.lowering.structs import user_class
from cuda.core.jit._compiler.lowering.values import NotConstant, Value, bundle, scalar, static
from cuda.core.jit._language import overloads
from cuda.core.jit._language.overloads import Overload
from cuda.core.jit._typing.annotations import signature_of
from cuda.core.jit._typing.numba_objects import is_numba_object
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit._typing.to_numba import numbas_types, to_numba
from cuda.core.jit.errors import TypingError

Keywords = dict[str, Value]

_METHOD = Method("from an overload")
#: The compiler applies these to numbers and arrays for its own needs.
_OPERATOR_MODULES = ("_operator", "builtins")


class _Body:
    """Stands for a function's own code, whatever overloads it has."""

    _jit_definition: Any = None  # The front end looks for it in the class.

    def __init__(self, definition: Definition) -> None:
        self._jit_definition = definition


def refresh() -> None:
    """Give a rule to whatever has been overloaded since the last call."""
    with overloads.lock:
        overloads.read_numbas()
        for first, *_ in overloads.FUNCTIONS.values():
            _ensure_rule(first.key, _call_function)
        if overloads.MEMBERS:
            _ensure_rule(Hook.GET_ATTRIBUTE, _get_member)


class _Rule(functools.partial):
    """The one rule for all the overloads of a key."""


def _ensure_rule(key: object, lower: Callable[..., Any]) -> None:
    if not any(isinstance(entry.rule, _Rule) for entry in registry.RULES.get(id(key), (0, ()))[1]):
        rule(key)(_Rule(lower, key))


def _built_in(b: Builder, key: object, /, *args: Any, **keywords: Value) -> Any:
    """Return what the operation gives with no overload, or NotImplemented."""
    try:
        result = registry.attempt_others(b, _Rule, key, *args, **keywords)
    except TypingError:
        raise
    except TypeError:  # The rule has other parameters.
        return NotImplemented
    if result is NotImplemented and callable(key) and not inspect.isfunction(key):
        return registry.attempt(b, Hook.CALL, static(key), list(args), keywords)
    return result


def _call_function(key: Any, b: Builder, /, *args: Value, **keywords: Value) -> Any:
    found = overloads.FUNCTIONS.get(id(key), [])
    is_operator = getattr(key, "__module__", None) in _OPERATOR_MODULES
    # What kernels already do stays, unless it is overridden for a user's class or for the GPU.
    overrides = any(user_class(arg.type) for arg in args) or (
        not is_operator and bool(found) and found[0].rank > 0
    )
    usual = functools.partial(_built_in, b, key, *args, **keywords)
    name = getattr(key, "__name__", repr(key))
    result = _resolve(b, name, found, list(args), keywords, usual, overrides)
    is_truth = (key is bool or key is operator.contains) and result is not NotImplemented
    return scalar(b.truth(result)) if is_truth and result.type is not types.boolean else result


def _members(value: Value, name: str, is_method: bool) -> list[Overload]:
    found = overloads.MEMBERS.get(name, [])
    return [each for each in found if each.is_method == is_method and _owns(each, value)]


def _owns(overload: Overload, value: Value) -> bool:
    owner, t = overload.key, _shown(overload, value, is_literal=False)
    if not isinstance(owner, type):
        return bool(owner == t)
    cls = getattr(t, "cls", None) if overload.numba is None else None
    return isinstance(t, owner) or (cls is not None and issubclass(cls, owner))


def _get_member(key: object, b: Builder, value: Value, name: str) -> Any:
    if name not in overloads.MEMBERS:
        return NotImplemented
    if _members(value, name, is_method=True):
        return bundle(_METHOD, static(name), value)
    if not (found := _members(value, name, is_method=False)):
        return NotImplemented
    usual = functools.partial(_built_in, b, key, value, name)
    return _resolve(b, f"the attribute {name}", found, [value], {}, usual, found[0].rank > 0)


@rule(_METHOD)
def _call_method(b: Builder, text: Value, value: Value, /, *args: Value, **keywords: Value) -> Any:
    name = text.type.value

    def usual() -> Any:
        try:
            method = _built_in(b, Hook.GET_ATTRIBUTE, value, name)
        except operations.NoAttribute:
            return NotImplemented
        return method if method is NotImplemented else operations.call(b, method, [*args], keywords)

    found = _members(value, name, is_method=True)
    given = [value, *args]
    return _resolve(b, f"the method {name}", found, given, keywords, usual, found[0].rank > 0)


def _resolve(
    b: Builder,
    name: str,
    found: Sequence[Overload],
    args: list[Value],
    keywords: Keywords,
    usual: Callable[[], Any],
    overrides: bool,
) -> Any:
    """Return the result of the first overload, or of the ``usual`` rules, to take the arguments."""
    attempts: list[Callable[[], Any]] = [
        functools.partial(_try, b, overload, is_literal, args, keywords)
        for overload in found
        for is_literal in _literal_orders(overload, [*args, *keywords.values()])
    ]
    errors: list[TypingError] = []
    attempts.insert(len(attempts) if overrides else 0, usual)
    for attempt in attempts:
        block, length = b.block, len(b.block)
        try:
            if (result := attempt()) is not NotImplemented:
                return result
        except limits.LimitError:
            raise
        except TypingError as error:
            errors.append(error)
            del block[length:]
    if any(isinstance(arg.type, types.Optional) or arg.numeric is not arg for arg in args):
        return NotImplemented  # The registry tries again, with plainer values.
    raise _failure(name, errors, args, keywords)


def _failure(
    name: str, errors: list[TypingError], args: list[Value], keywords: Keywords
) -> TypingError:
    # One with frames is from an implementation that was chosen, and so says most.
    if telling := [e for e in errors if e.frames or isinstance(e, NotConstant)]:
        return telling[0]
    given = [*(str(arg.type) for arg in args), *(f"{k}={v.type}" for k, v in keywords.items())]
    reasons = "".join(f"\n  {reason}" for reason in dict.fromkeys(e.reason for e in errors))
    # It may take a literal, which a caller can supply.
    is_open = any(arg.kind in "ib" and arg.known is None for arg in (*args, *keywords.values()))
    kind = NotConstant if is_open else TypingError
    return kind(f"no overload of {name} takes ({', '.join(given)}){':' * bool(errors)}{reasons}")


def _literal(value: Value) -> Any:
    """Return what numba would have a Literal type for, or None."""
    if isinstance(value.type, types.Constant):
        return value.type.value if isinstance(value.type.value, str) else None
    is_plain = value.kind in "ib" and value.type.strong in (types.int64, types.boolean)
    return value.known if is_plain else None


def _literal_orders(overload: Overload, values: list[Value]) -> Iterator[bool]:
    """Yield whether to show constants as literals, for each time that the overload is asked."""
    if overload.numba is None or numbas_types() is None or not any(map(_has_literal, values)):
        yield False
    else:
        yield from (True, False) if overload.numba["prefer_literal"] else (False, True)


def _has_literal(value: Value) -> bool:
    if isinstance(value.type, types.Tuple):
        return any(map(_has_literal, value.items))
    return _literal(value) is not None


def _public(t: types.Type) -> types.Type:
    """Return the type without what only the compiler tells apart."""
    if isinstance(t, types.Array):
        return t.copy(owned=False)
    return t.strong if isinstance(t, types.Scalar) else t


def _shown(overload: Overload, value: Value, is_literal: bool) -> Any:
    """Return the value's type as this overload expects it."""
    t = structs.map_types(structs.without_references(value.type), _public)
    if overload.numba is None or (theirs := numbas_types()) is None:
        return t
    if is_literal and isinstance(t, types.Tuple) and not t.cls:
        items = [_shown(overload, item, True) for item in value.items]
        return theirs.BaseTuple.from_types(items) if all(map(is_numba_object, items)) else t
    known = _literal(value) if is_literal else None
    return to_numba(t) if known is None else theirs.literal(known)


def _try(
    b: Builder, overload: Overload, is_literal: bool, args: list[Value], keywords: Keywords
) -> Any:
    shown = [_shown(overload, value, is_literal) for value in (*args, *keywords.values())]
    choose = functools.partial(_choose, overload, shown, list(keywords))
    chosen = b.unit.read(overload, (tuple(keywords), *shown), choose)
    if isinstance(chosen, TypingError):
        kind = NotConstant if isinstance(chosen, NotConstant) else TypingError
        raise kind(chosen.reason) from chosen.__cause__
    if chosen is None:
        return NotImplemented
    return operations.call(b, constant(b, chosen), args, keywords)


def _choose(overload: Overload, shown: list[Any], keywords: list[str]) -> Any:
    """Return the implementation for these types, None, or the error that says why there is none."""
    count, choose = len(shown) - len(keywords), overload.choose
    name = getattr(choose, "__name__", repr(choose))
    try:
        chosen = choose(*shown[:count], **dict(zip(keywords, shown[count:], strict=True)))
    except TypingError as error:
        return error
    except Exception as error:
        wants_literal = any(cls.__name__ == "ForceLiteralArg" for cls in type(error).__mro__)
        reason = "needs a constant" if wants_literal else f"raised {type(error).__name__}: {error}"
        refusal = (NotConstant if wants_literal else TypingError)(f"{name} {reason}")
        refusal.__cause__ = error
        return refusal
    finally:
        refresh()  # It may have defined others for its implementation to call.
    if overload.numba is not None and isinstance(chosen, tuple) and len(chosen) == 2:
        signature, function = chosen
        return _Body(Definition(function, signatures=(checked(as_signature, signature),)))
    if chosen is overload.key and inspect.isfunction(chosen):
        return _Body(Definition(chosen))
    if chosen is not None and not callable(chosen):
        return TypingError(f"{name} must return a function or None, got {chosen!r:.80}")
    is_strict = overload.numba is not None and overload.numba["strict"]
    return (is_strict and inspect.isfunction(chosen) and _mismatch(choose, chosen)) or chosen


def _mismatch(choose: Any, implementation: Any) -> TypingError | None:
    """numba refuses an implementation whose parameters could bind a call in another way."""
    own, other = (
        signature_of(function, follow_wrapped=False) for function in (choose, implementation)
    )
    for pair in itertools.zip_longest(own.parameters.values(), other.parameters.values()):
        if any(p and p.kind is p.VAR_POSITIONAL for p in pair):
            break
        if len({p and (p.name, repr(p.default)) for p in pair}) > 1:
            return TypingError(
                f"the overload {choose.__name__}{own} returned {implementation.__name__}{other}: "
                "give the two the same parameters and defaults, or pass strict=False"
            )
    return None
