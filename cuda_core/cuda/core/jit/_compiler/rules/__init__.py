"""What Python's operators and functions, NumPy's and CUDA's mean in a kernel: a file a topic."""

from __future__ import annotations

import importlib

from cuda.core.jit import types
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit._language import overloads as _added

_TOPICS = """conversions arithmetic array_operators tuples objects enums identity indexing iterators
builtins questions text mathematics ufuncs device vectors atomics views creation reductions library
foreign collectives wide tensor_maps clusters
structs members special_methods vector_arithmetic""".split()  # noqa: SIM905
_ON_FIRST_USE = {
    "times": (types.NPDatetime, types.NPTimedelta),
    "strings": (types.CharSeq, types.UnicodeCharSeq),
}


def load() -> None:
    """Fill the registry."""
    for name in _TOPICS:
        importlib.import_module(f"{__name__}.{name}")
    for name, classes in _ON_FIRST_USE.items():
        registry.DEFERRED.update(dict.fromkeys(classes, f"{__name__}.{name}"))


def load_overloads() -> None:
    """Add the rules for what programs have overloaded, if they have."""
    if _added.may_exist():
        importlib.import_module(f"{__name__}.overloads").refresh()
