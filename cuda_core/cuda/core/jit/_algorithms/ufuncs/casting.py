"""Which declared signature a call takes, and which conversions it may make.

Where numba-cuda finds a signature without changing a number's kind, this finds the same. It goes on
by NumPy's rules, and only then makes those of numba-cuda's conversions that lose digits.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


class Given(NamedTuple):
    """What the choice depends on, of one input."""

    type: Any  # Of its elements. That of a Python number is weak.
    place: str  # "scalar", "host" or "device"


def _rank(t: Any) -> int | None:
    return _RANKS.get(getattr(t, "kind", ""))


def _is_exact(given: Any, wanted: Any) -> bool:
    return given.dtype == wanted.dtype


def _is_safe(given: Any, wanted: Any) -> bool:
    if None in (_rank(given), _rank(wanted)) and given.dtype.kind != wanted.dtype.kind:
        return False  # NumPy would make a text or a duration of a number.
    return np.can_cast(given.dtype, wanted.dtype)


def _is_alike(given: Any, wanted: Any) -> bool:
    return _is_exact(given, wanted) if _rank(given) is None else _rank(given) == _rank(wanted)


def keeps_kind(given: Any, wanted: Any) -> bool:
    """Say whether an integer stays an integer or becomes more, and so on for each kind."""
    low, high = _rank(given), _rank(wanted)
    return _is_safe(given, wanted) if low is None or high is None else low <= high


def _is_possible(given: Any, wanted: Any) -> bool:
    return keeps_kind(given, wanted) or (_rank(given) in (1, 2) and _rank(wanted) is not None)


def is_same_kind(given: Any, wanted: Any) -> bool:
    """Say whether NumPy stores a result in an ``out`` of this type."""
    kinds = [getattr(t, "kind", "") for t in (given, wanted)]
    return keeps_kind(given, wanted) and kinds != ["i", "u"]


def _as_numpy_does(given: Any, wanted: Any) -> bool:
    return keeps_kind(given, wanted) if getattr(given, "weak", False) else _is_safe(given, wanted)


Test = Callable[[Any, Any], bool]


class _Attempt(NamedTuple):
    """What is asked of an input in each place."""

    scalar: Test
    host: Test
    device: Test


_FOR_SCALARS = [_Attempt(test, test, test) for test in (_is_exact, _is_safe, keeps_kind)]
_FOR_ARRAYS = [
    *(_Attempt(test, _is_exact, _is_exact) for test in (_is_exact, _is_alike, keeps_kind)),
    *(_Attempt(test, _is_safe, _is_safe) for test in (_as_numpy_does, keeps_kind)),
]
_ANY_SCALAR = _Attempt(_is_possible, _is_exact, _is_exact)
_NARROWING = _Attempt(_is_possible, keeps_kind, _is_safe)


def choose(
    name: str, inputs: Sequence[Given], declared: Sequence[Sequence[Any]], narrows: bool = False
) -> int:
    """Return the position of the signature, given each one's element types for the inputs.

    With ``narrows``, host arrays are as a last resort converted to a smaller type.
    """
    has_array = any(given.place != "scalar" for given in inputs)
    attempts = [*(_FOR_ARRAYS if has_array else _FOR_SCALARS), _ANY_SCALAR]
    for attempt in [*attempts, _NARROWING] if narrows else attempts:
        for position, wanted in enumerate(declared):
            pairs = zip(inputs, wanted, strict=True)
            if all(getattr(attempt, given.place)(given.type, t) for given, t in pairs):
                return position
    choices = " or ".join(f"({', '.join(map(str, wanted))})" for wanted in declared)
    raise TypeError(
        f"{name} has no signature for ({', '.join(str(given.type.dtype) for given in inputs)}) "
        f"that loses nothing: it takes {choices}. Convert the arrays, or add a signature"
    )


def as_scalar(value: Any, dtype: np.dtype) -> Any:
    """Return a number in the type that a signature asks for. An integer must fit."""
    return np.array(value.item() if isinstance(value, np.integer) else value, dtype)[()]
