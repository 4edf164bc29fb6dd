"""What Python's operators and functions, NumPy's and CUDA's mean in a kernel: a file a topic."""

from __future__ import annotations

import importlib

_TOPICS = """conversions arithmetic array_operators tuples objects enums identity indexing iterators
builtins questions text mathematics ufuncs device vectors atomics views creation reductions library
foreign collectives wide""".split()  # noqa: SIM905


def load() -> None:
    """Fill the registry."""
    for name in _TOPICS:
        importlib.import_module(f"{__name__}.{name}")
