"""Chooses among declared signatures, for launches and for calls alike."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._typing.typeof import as_number
from cuda.core.jit.types import Signature, Type

#: Any number of conversions of one class is milder than one of the next.
_EXACT, _WIDER, _SAFE, _UNSAFE, _TRUNCATES, _NEVER = 0, 1, 10**6, 10**12, 10**18, 10**24
_OTHER_KIND = 20  # more than the size of any number


def _scalar_cost(given: types.Scalar, wanted: types.Scalar) -> int:
    """Of conversions that keep the value the narrowest is best, and of the others the widest."""
    if given.dtype == wanted.dtype:
        return _EXACT
    if given.kind == "c" and wanted.kind != "c":
        return _NEVER
    if np.can_cast(given.dtype, wanted.dtype):
        return (_WIDER if given.kind == wanted.kind else _SAFE) + wanted.itemsize
    loss = _TRUNCATES if given.kind == "f" and wanted.kind in "biu" else _UNSAFE
    return loss + _OTHER_KIND * (1 + (given.kind != wanted.kind)) - wanted.itemsize


def _cost(given: Type, wanted: Type) -> int:
    if given is wanted:
        return _EXACT
    match given, wanted:
        case types.Scalar(), types.Scalar():
            return _scalar_cost(given, wanted)
        case types.Array(), types.Array():
            fits = (given.dtype, given.ndim) == (wanted.dtype, wanted.ndim)
            if fits and wanted.layout in ("A", given.layout):
                return _EXACT if given.layout == wanted.layout else _WIDER
        case types.Array() | types.CPointer(), types.CPointer():
            if wanted.dtype in (given.dtype, types.void):
                return _SAFE
        case types.Integer(itemsize=8) | types.NoneType(), types.CPointer():
            return _UNSAFE + 3 * _OTHER_KIND  # after any number that it could be taken for
        case types.Record(), types.Record() if given.dtype == wanted.dtype:
            return _EXACT
        case types.Tuple(), types.Tuple():
            return _total_cost(given.types, wanted.types)
        case types.Optional(), _:
            return _cost(given.type, wanted)
        case _, types.Optional():
            return _WIDER + (_EXACT if given is types.none else _cost(given, wanted.type))
        case types.EnumMember(), _ if as_number(given) is not given:
            return _WIDER + _cost(given.dtype, wanted)
    return _NEVER


def _total_cost(given: Sequence[Type], wanted: Sequence[Type]) -> int:
    return sum(map(_cost, given, wanted)) if len(given) == len(wanted) else _NEVER


def can_convert(given: Type, wanted: Type) -> bool:
    """Say whether a call can pass a value of one type where the other is declared."""
    return _cost(given, wanted) < _NEVER


def mildest(argtypes: Sequence[Type], declared: Sequence[Signature]) -> Signature | None:
    """Return the signature that needs the mildest conversions; of equals, the first."""
    # A weak number fits any float as well as it fits its own type, so the others come first.
    firm = [i for i, t in enumerate(argtypes) if not getattr(t, "weak", False)]

    def rank(signature: Signature) -> tuple[bool, int, int]:
        total = _total_cost(argtypes, signature.args)
        return total >= _TRUNCATES, sum(_cost(argtypes[i], signature.args[i]) for i in firm), total

    return min(
        (s for s in declared if _total_cost(argtypes, s.args) < _NEVER), key=rank, default=None
    )


def best_fit(name: str, argtypes: tuple[Type, ...], declared: Sequence[Signature]) -> Signature:
    """Return the signature for a launch. Unlike a call, it never makes an integer of a float."""
    found = mildest(argtypes, declared)
    if found is not None and fits(argtypes, found.args):
        return found
    choices = "".join(f"\n  {Signature(None, s.args)}" for s in declared)
    raise TypeError(
        f"No matching definition for argument type(s) {', '.join(map(str, argtypes))}. "
        f"Convert the arguments, or add a signature. {name} is declared for:{choices}"
    )


def contiguous(declared: Type) -> Type:
    """Return a type with C order in place of any order: the usual case, and a faster one."""
    if isinstance(declared, types.Tuple):
        return types.Tuple(map(contiguous, declared.types), declared.cls)
    if isinstance(declared, types.Array) and declared.layout == "A":
        return declared.copy(layout="C")
    return declared


def with_alignment(declared: Type, given: Type) -> Type:
    """Return a declared type that assumes no more alignment than the argument has."""
    match declared, given:
        case types.Tuple(), types.Tuple():
            return types.Tuple(map(with_alignment, declared.types, given.types), declared.cls)
        case types.Optional(), _:
            return types.Optional(with_alignment(declared.type, given))
        case types.Array(), types.Array(aligned=False):
            return declared.copy(aligned=False)
        case types.Record(), types.Record():
            return given
    return declared


def fits(argtypes: tuple[Type, ...], declared: tuple[Type, ...]) -> bool:
    """Say whether a launch can pass arguments of these types for those."""
    return _total_cost(argtypes, declared) < _TRUNCATES
