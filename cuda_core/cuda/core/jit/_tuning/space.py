"""What a user tells `autotune`: the values to try, and functions of a launch's arguments."""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

#: A value for each name that is searched.
Configuration = dict[str, Any]

MAX_CONFIGURATIONS = 10_000


def configurations(space: Any) -> list[Configuration]:
    """Return every combination in a dict of lists, or in each of several such dicts."""
    parts = space if isinstance(space, list | tuple) else [space]
    if not parts or not all(isinstance(part, Mapping) and part for part in parts):
        raise TypeError(
            "autotune takes the values to try, as in @cuda.autotune(dict(tile=[16, 32])), or a "
            f"list of such dicts, got {space!r:.80}"
        )
    names = list(parts[0])
    for part in parts:
        if part.keys() != set(names):
            raise ValueError(f"each dict must have the same names, got {names} and {list(part)}")
        for name, values in part.items():
            _check_values(name, values)
    count = sum(math.prod(map(len, part.values())) for part in parts)
    if count > MAX_CONFIGURATIONS:
        raise ValueError(
            f"autotune tries at most {MAX_CONFIGURATIONS} combinations, got {count}: list fewer"
        )
    rows = (row for part in parts for row in itertools.product(*(part[name] for name in names)))
    return [dict(zip(names, row, strict=True)) for row in rows]


def _check_values(name: Any, values: Any) -> None:
    if not isinstance(name, str):
        raise TypeError(f"expected the name of a parameter, got {name!r}")
    is_vector = isinstance(values, np.ndarray) and values.ndim == 1
    if not isinstance(values, list | tuple | range) and not is_vector:
        raise TypeError(f"expected a list of values for {name}, got {values!r:.80}")
    if not len(values):
        raise ValueError(f"there are no values to try for {name}")


class ByName:
    """A user's function, whose parameters name the arguments and the tuned values that it wants.

    Attributes:
        names: Those that it is given.
    """

    def __init__(self, role: str, function: Callable[..., Any], known: Collection[str]) -> None:
        if not callable(function):
            raise TypeError(f"{role} is a function, got {function!r:.80}")
        self.function, self.names = function, list[str]()
        for name, p in inspect.signature(function).parameters.items():
            if p.kind is p.VAR_KEYWORD:
                self.names = list(known)
            elif name in known and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                self.names.append(name)
            elif p.default is p.empty:
                raise TypeError(
                    f"the {role} function has the parameter {p}, and is called with keywords "
                    f"from among {', '.join(known)}"
                )

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return self.function(**{name: values[name] for name in self.names})


def describe(configuration: Configuration) -> str:
    """Return text such as ``tile=16, unroll=2``."""
    return ", ".join(f"{name}={label(value)}" for name, value in configuration.items())


def label(value: Any) -> str:
    return str(getattr(value, "__name__", value))


def size_class(size: int) -> int:
    """Return the power of two that a size rounds up to."""
    return 1 << (size - 1).bit_length() if size > 0 else 0


def checked_names(role: str, names: Sequence[Any], known: Collection[str]) -> list[str]:
    """Return a list of the kernel's parameters."""
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise ValueError(f"{role} names {name!r}, and expected one of {', '.join(known)}")
    return list(names)
