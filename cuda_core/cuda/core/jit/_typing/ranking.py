"""Chooses among declared signatures, for launches and for calls alike."""

from __future__ import annotations

from collections.abc import Sequence

from cuda.core.jit._typing import names as types
from cuda.core.jit._typing.protocol import (
    NEVER,
    TRUNCATES,
    Aggregate,
    Signature,
    Type,
    cost,
    map_items,
    total_cost,
)


def mildest(argtypes: Sequence[Type], declared: Sequence[Signature]) -> Signature | None:
    """Return the signature that needs the mildest conversions; of equals, the first."""
    # A weak number fits any float as well as it fits its own type, so the others come first.
    firm = [i for i, t in enumerate(argtypes) if not getattr(t, "weak", False)]

    def rank(signature: Signature) -> tuple[bool, int, int]:
        total = total_cost(argtypes, signature.args)
        return total >= TRUNCATES, sum(cost(argtypes[i], signature.args[i]) for i in firm), total

    return min(
        (s for s in declared if total_cost(argtypes, s.args) < NEVER), key=rank, default=None
    )


def best_fit(name: str, argtypes: tuple[Type, ...], declared: Sequence[Signature]) -> Signature:
    """Return the signature for a launch. Unlike a call, it never makes an integer of a float."""
    found = mildest(argtypes, declared)
    if found is not None and fits(argtypes, found.args):
        return found
    raise no_match(name, argtypes, declared)


def no_match(name: str, argtypes: Sequence[Type], declared: Sequence[Signature]) -> TypeError:
    choices = "".join(f"\n  {Signature(None, s.args)}" for s in declared)
    return TypeError(
        f"No matching definition for argument type(s) {', '.join(map(str, argtypes))}. "
        f"Convert the arguments, or add a signature. {name} is declared for:{choices}"
    )


def contiguous(declared: Type) -> Type:
    """Return a type with C order in place of any order: the usual case, and a faster one."""
    return map_items(declared, lambda t: t.copy(layout="C") if _has_any_order(t) else t)


def _has_any_order(t: Type) -> bool:
    return isinstance(t, types.Array) and t.layout == "A"


def with_alignment(declared: Type, given: Type) -> Type:
    """Return a declared type that assumes no more alignment than the argument has."""
    match declared, given:
        case Aggregate(), Aggregate():
            return declared._with_types(map(with_alignment, declared.types, given.types))
        case types.Optional(), _:
            return types.Optional(with_alignment(declared.type, given))
        case types.Array(), types.Array(aligned=False):
            return declared.copy(aligned=False)
        case types.Record(), types.Record():
            return given
    return declared


def fits(argtypes: tuple[Type, ...], declared: tuple[Type, ...]) -> bool:
    """Say whether a launch can pass arguments of these types for those."""
    return total_cost(argtypes, declared) < TRUNCATES
