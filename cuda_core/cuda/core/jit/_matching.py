"""Fits the arguments of a launch to a declared signature."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cuda.core.jit import types
from cuda.core.jit.types import Signature, Type

_EXACT, _WIDER, _SAFE, _UNSAFE, _NEVER = 0, 1, 10**3, 10**6, 10**9
_KINDS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def _scalar_cost(given: types.Scalar, wanted: types.Scalar) -> int:
    if given.dtype == wanted.dtype:
        return _EXACT
    if _KINDS[given.kind] > max(_KINDS[wanted.kind], _KINDS["i"]):
        return _NEVER
    if not np.can_cast(given.dtype, wanted.dtype):
        return _UNSAFE + (_KINDS[given.kind] != _KINDS[wanted.kind])
    return _WIDER if given.kind == wanted.kind else _SAFE


def _cost(given: Type, wanted: Type) -> int:
    match given, wanted:
        case types.Scalar(), types.Scalar():
            return _scalar_cost(given, wanted)
        case types.Array(), types.Array():
            fits = (given.dtype, given.ndim) == (wanted.dtype, wanted.ndim)
            if fits and wanted.layout in ("A", given.layout):
                return _EXACT if given.layout == wanted.layout else _WIDER
        case types.Array(), types.CPointer():
            if wanted.dtype in (given.dtype, types.void):
                return _SAFE
        case types.Integer(itemsize=8) | types.NoneType(), types.CPointer():
            return _SAFE
        case types.Record(), types.Record() if given.dtype == wanted.dtype:
            return _EXACT
        case types.Tuple(), types.Tuple() if len(given) == len(wanted):
            return sum(map(_cost, given.types, wanted.types))
        case _, types.Optional():
            return _WIDER + (_EXACT if given is types.none else _cost(given, wanted.type))
    return _EXACT if given is wanted else _NEVER


def best_fit(name: str, argtypes: tuple[Type, ...], declared: Sequence[Signature]) -> Signature:
    """Return the signature that needs the mildest conversions; of equals, the first."""
    costs = [
        sum(map(_cost, argtypes, s.args)) if len(s.args) == len(argtypes) else _NEVER
        for s in declared
    ]
    if min(costs) < _NEVER:
        return declared[costs.index(min(costs))]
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
    """Say whether arguments of these types can be passed for those."""
    return sum(map(_cost, argtypes, declared)) < _NEVER
