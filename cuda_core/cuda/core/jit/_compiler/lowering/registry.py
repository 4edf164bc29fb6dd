"""The tables that say what a Python object means in a kernel. They go by identity, not by name.

A rule takes the builder and the call's arguments as Values, and returns a Value.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda.core.jit._typing import ranking as _matching
from cuda.core.jit._compiler.lowering.values import Value
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature

Rule = Callable[..., Value]
_R = TypeVar("_R", bound=Rule)

_MODULES = (
    "builtins",
    "mathematics",
    "ufuncs",
    "device",
    "atomics",
    "views",
    "creation",
    "reductions",
    "library",
    "foreign",
)


@dataclass(frozen=True, eq=False)
class Method:
    """Tags a bundle that holds the object on which ``rule`` will be called."""

    name: str
    rule: Rule

    def __str__(self) -> str:
        return self.name


FUNCTIONS: dict[int, tuple[object, Rule]] = {}
#: Each says, for a callable that is not in FUNCTIONS, its rule or None.
FAMILIES: list[Callable[[Any], Rule | None]] = []
#: Objects such as threadIdx.x, which are values without being called.
PROPERTIES: dict[object, Rule] = {}
#: By the class of the object's type, or a bundle's tag, and the name.
ATTRIBUTES: dict[tuple[object, str], Rule] = {}
METHODS: dict[tuple[object, str], Method] = {}


def load() -> None:
    """Fill the tables."""
    for name in _MODULES:
        importlib.import_module(f"{__package__}.{name}")


def function(*objects: object) -> Callable[[_R], _R]:
    def register(rule: _R) -> _R:
        FUNCTIONS.update({id(obj): (obj, rule) for obj in objects})
        return rule

    return register


def attribute(owner: object, *names: str) -> Callable[[_R], _R]:
    def register(rule: _R) -> _R:
        ATTRIBUTES.update({(owner, name): rule for name in names})
        return rule

    return register


def method(owner: object, *names: str) -> Callable[[_R], _R]:
    def register(rule: _R) -> _R:
        METHODS.update({(owner, name): Method(f"method {name}", rule) for name in names})
        return rule

    return register


def takes_optionals(rule: _R) -> _R:
    """Mark a rule that wants each value as it is: perhaps None, a member of an enum, or bytes."""
    rule.takes_optionals = True  # type: ignore[attr-defined]
    return rule


def rule_of(obj: object) -> Rule:
    """Return the rule of a function that is in the table, for another rule to build on."""
    return FUNCTIONS[id(obj)][1]


def find(obj: object) -> Rule | None:
    if id(obj) in FUNCTIONS:
        return rule_of(obj)
    return next(filter(None, (family(obj) for family in FAMILIES)), None)


def best_signature(name: str, signatures: Sequence[Signature], args: Sequence[Value]) -> Signature:
    """Return the signature that needs the mildest conversions; of equals, the first."""
    given = [arg.type for arg in args]
    found = _matching.mildest(given, signatures)
    if found is None:
        raise TypingError(
            f"{name} cannot take ({', '.join(map(str, given))}); it takes "
            + " or ".join(map(str, signatures))
        )
    return found
