"""The rules that say what an operation means in a kernel.

A rule takes the builder and the operands as Values. Its key is the Python function that the
operation calls, such as ``operator.add``, ``operator.getitem``, ``bool`` or ``math.sin``; or a
Hook. Keys go by identity. A key can have several rules. The newest is tried first, and a rule
declines by returning NotImplemented before it has built anything.
"""

from __future__ import annotations

import enum
import functools
import importlib
import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from cuda.core.jit._compiler.lowering.values import Value
from cuda.core.jit._typing import ranking
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature

Rule = Callable[..., Any]
_R = TypeVar("_R", bound=Rule)


class Hook(enum.Enum):
    """The keys of operations that are no function in Python, each with what its rules take."""

    CALL = "a function, a list of arguments and a dict of keywords"
    GET_ATTRIBUTE = "a value and a name"
    SET_ATTRIBUTE = "a value, a name and the new value"
    CONVERT = "a value, a type, and whether the source does not spell the conversion out"
    CAST = "a value and one of the wanted type with no atoms, of which one is a time or a string"
    UFUNC = "elements, of which one is a time or a string, and NumPy's function as `ufunc`"
    ITEMS = "a value, for which it gives Items"


@dataclass(frozen=True, eq=False, repr=False)
class Method:
    """The key of a method's rules. It also tags the bundle that holds the method's object."""

    name: str

    def __str__(self) -> str:
        return f"method {self.name}"


class _Entry(NamedTuple):
    rule: Rule
    classes: Sequence[Any] | None  # of the types of its first operands


#: By the key's id: the key, and its rules with the newest first.
RULES: dict[int, tuple[object, list[_Entry]]] = {}
#: By the class of the object's type, or a bundle's tag, and the name.
ATTRIBUTES: dict[tuple[object, str], Rule | Method] = {}
#: Objects such as threadIdx.x, which are values without being called.
PROPERTIES: dict[object, Rule] = {}
#: By the class of a type, a module of rules to import when an operand first has such a type.
DEFERRED: dict[type, str] = {}
#: For a key's id and the classes of the first operands' types, the rules that may apply.
_candidates: dict[tuple, list[_Entry]] = {}


def rule(*keys: object, on: Sequence[Any] = ()) -> Callable[[_R], _R]:
    """Register a rule for operands as they are. The types of the first two must be of the classes
    in ``on``. If every rule declines, they are tried again on what ``Builder.present`` gives.
    """
    return functools.partial(_register, keys, tuple(on))


def function(*keys: object) -> Callable[[_R], _R]:
    """Register a rule for any operands, which gets them as ``Builder.present`` gives them."""
    return functools.partial(_register, keys, None)


def _register(keys: Sequence[object], classes: Sequence[Any] | None, lower: _R) -> _R:
    for key in keys:
        RULES.setdefault(id(key), (key, []))[1].insert(0, _Entry(lower, classes))
    _candidates.clear()
    return lower


def attribute(owner: object, *names: str) -> Callable[[_R], _R]:
    """Register a rule that takes an object, whose type has this class or tag."""

    def register(lower: _R) -> _R:
        ATTRIBUTES.update({(owner, name): lower for name in names})
        return lower

    return register


def method(owner: object, *names: str) -> Callable[[_R], _R]:
    """Register a rule that takes an object, as for ``attribute``, and then the arguments."""
    return function(*(ATTRIBUTES.setdefault((owner, name), Method(name)) for name in names))


def attempt(b: Any, key: object, /, *args: Any, **keywords: Value) -> Any:
    """Return the result of the newest rule that does not decline, or else NotImplemented."""
    for lower, classes in _rules_for(key, args):
        given = args if classes is not None else [b.present(arg) for arg in args]
        result = lower(b, *given, **keywords)
        if result is not NotImplemented:
            return result
    for simplify in (b.not_none, b.present):
        simpler = tuple(simplify(arg) if isinstance(arg, Value) else arg for arg in args)
        if any(map(operator.is_not, simpler, args)):
            return attempt(b, key, *simpler, **keywords)
    return NotImplemented


def attempt_others(b: Any, skipped: type, key: object, /, *args: Any, **keywords: Value) -> Any:
    """For a rule of the class ``skipped``: return what the key's other rules give for these."""
    for lower, classes in _rules_for(key, args):
        if not isinstance(lower, skipped):
            given = args if classes is not None else [b.present(arg) for arg in args]
            if (result := lower(b, *given, **keywords)) is not NotImplemented:
                return result
    return NotImplemented


def _rules_for(key: object, args: Sequence[Any]) -> list[_Entry]:
    case: tuple[Any, ...] = (id(key), *[type(arg.type) for arg in args[:2] if type(arg) is Value])
    found = _candidates.get(case)
    if found is None:
        for module in filter(None, map(DEFERRED.get, case[1:])):
            importlib.import_module(module)
        found = _candidates[case] = [
            entry
            for entry in RULES[id(key)][1]
            if len(entry.classes or ()) < len(case)
            and all(map(issubclass, case[1:], entry.classes or ()))
        ]
    return found


def apply(b: Any, key: object, /, *args: Value, **keywords: Value) -> Value:
    """Lower a call of a function or a method that has rules."""
    name = getattr(key, "__name__", None) or str(key)
    try:
        result = attempt(b, key, *args, **keywords)
    except TypingError:
        raise
    except TypeError:
        for entry in _rules_for(key, args):
            require_arguments(name, entry.rule, b, *args, **keywords)
        raise
    if result is NotImplemented:
        raise TypingError(f"{name} cannot take ({', '.join(str(arg.type) for arg in args)})")
    return result


def require_arguments(name: str, lower: Rule, /, *args: Any, **keywords: Any) -> None:
    """Raise TypingError if the rule's parameters do not take these."""
    try:
        inspect.signature(lower).bind(*args, **keywords)
    except TypeError as mismatch:
        raise TypingError(f"wrong arguments for {name}: {mismatch}") from None


def rule_of(key: object) -> Rule:
    """Return what lowers a call of this function, for another rule to build on."""
    return lambda b, *args, **keywords: apply(b, key, *args, **keywords)


def best_signature(name: str, signatures: Sequence[Signature], args: Sequence[Value]) -> Signature:
    """Return the signature that needs the mildest conversions; of equals, the first."""
    given = [arg.type for arg in args]
    found = ranking.mildest(given, signatures)
    if found is None:
        raise TypingError(
            f"{name} cannot take ({', '.join(map(str, given))}); it takes "
            + " or ".join(map(str, signatures))
        )
    return found
