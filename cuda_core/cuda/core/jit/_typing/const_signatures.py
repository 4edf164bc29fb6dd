"""Signatures of functions that have Const parameters.

For such a parameter a signature gives a value, or a number type to which any value is converted;
or it leaves them all out. Here they are completed, with ANY for each that was left out.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cuda.core.jit._typing import names as types
from cuda.core.jit._typing import ranking
from cuda.core.jit._typing.const_parameters import ConstParameter
from cuda.core.jit._typing.protocol import Signature, Type, as_type
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit._typing.typeof import typeof

ANY = types.Constant(...)
Types = tuple[Type, ...]


def spread(parameters: Collection[inspect.Parameter], count: int) -> list[inspect.Parameter]:
    """Return the parameter of each of that many arguments, or none if they do not fit."""
    extra = count - len(parameters) + 1
    found = [p for p in parameters for _ in range(extra if p.kind is p.VAR_POSITIONAL else 1)]
    return found if len(found) == count else []


class ConstSignatures:
    """Reads and matches the signatures of one function."""

    def __init__(self, function: Any, constants: Mapping[str, ConstParameter]) -> None:
        self._constants = constants
        given = inspect.signature(function, follow_wrapped=False).parameters.values()
        self._parameters = [p for p in given if p.kind is not p.VAR_KEYWORD]

    def _spread(self, count: int) -> list[inspect.Parameter]:
        return spread(self._parameters, count)

    def by_position(self, count: int) -> tuple[ConstParameter | None, ...]:
        """Return, for each of that many arguments, its parameter if that is a Const."""
        return tuple(self._constants.get(p.name) for p in self._spread(count)) or (None,) * count

    def read(self, spec: Any) -> Signature:
        """Return the complete signature. A tuple can hold the values as they are."""
        if isinstance(spec, tuple | list):
            result, items = None, list(spec)
        else:
            given = as_signature(spec)
            result, items = given.return_type, list(given.args)
        others = sum(p.name not in self._constants for p in self._parameters)
        if len(items) == others and not any(isinstance(item, types.Constant) for item in items):
            rest = iter(items)
            items = [ANY if p.name in self._constants else next(rest) for p in self._parameters]
        return Signature(result, tuple(map(_entry, self.by_position(len(items)), items)))

    def with_defaults(self, args: Types) -> Types:
        """Return the types with a value for each Const. LookupError names one that has none."""
        found = list(args)
        for position, p in enumerate(self._spread(len(args))):
            if (constant := self._constants.get(p.name)) and _is_open(args[position]):
                if p.default is p.empty:
                    raise LookupError(
                        f"{constant}, and has no default: give its value in the signature, as in "
                        "(float32[:], 128)"
                    )
                found[position] = _converted(constant, constant.type_of(p.default), args[position])
        return tuple(found)

    def exact(self, spec: Any) -> Signature:
        """Return the signature of one specialisation."""
        signature = self.read(spec)
        try:
            return Signature(signature.return_type, self.with_defaults(signature.args))
        except LookupError as error:
            raise TypeError(str(error)) from None

    def choose(
        self, name: str, given: Types, declared: Sequence[Signature], is_launch: bool
    ) -> tuple[Types, Signature]:
        """Return the types and the signature that fits them best, both with the Consts' values."""
        constants = self.by_position(len(given))
        ranked = tuple(_number_type(t) if c else t for c, t in zip(constants, given, strict=True))
        candidates: dict[Signature, Signature] = {}
        for signature in declared:
            columns = zip(signature.args, given, ranked, strict=False)
            args = tuple(other if t is ANY or t is own else t for t, own, other in columns)
            if len(signature.args) == len(given):
                candidates.setdefault(Signature(None, args), signature)
        best = ranking.mildest(ranked, list(candidates))
        if best is None or (is_launch and not ranking.fits(ranked, best.args)):
            raise ranking.no_match(name, given, declared)
        chosen, values, wanted = candidates[best], list(given), list(candidates[best].args)
        for position, constant in enumerate(constants):
            if constant:
                fixed = _converted(constant, given[position], wanted[position])
                values[position] = wanted[position] = fixed
        return tuple(values), Signature(chosen.return_type, tuple(wanted))


def _entry(constant: ConstParameter | None, item: Any) -> Type:
    """Return what a signature says of one parameter."""
    if constant is None or item is ANY:
        return as_type(item)
    if not isinstance(item, types.Constant) and not constant.takes(item):
        with contextlib.suppress(TypeError):
            if isinstance(declared := as_type(item), types.Scalar):
                return declared
    return constant.type_of(item)


def _is_open(t: Type) -> bool:
    return t is ANY or isinstance(t, types.Scalar)


def _number_type(t: Type) -> Type:
    """Return the type of its value for a constant number, and any other type as it is."""
    found = t
    with contextlib.suppress(TypeError):
        found = typeof(t.value) if isinstance(t, types.Constant) else t
    return found if isinstance(found, types.Scalar) else t


def _converted(constant: ConstParameter, given: Any, declared: Type) -> Type:
    if not isinstance(declared, types.Scalar) or _number_type(given) is declared:
        return given
    value: Any = getattr(given, "value", None)
    if not ranking.fits((_number_type(given),), (declared,)):
        raise TypeError(f"{constant}, and {value!r} is no {declared}, which its signature asks for")
    if isinstance(declared, types.Integer) and not declared.minval <= value <= declared.maxval:
        raise OverflowError(f"{constant}, and {value} does not fit in {declared}")
    number = declared.dtype.type(declared._format.encode(value))
    return constant._replace(kind=Any).type_of(number)
