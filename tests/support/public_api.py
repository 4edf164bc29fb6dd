"""Walks the public API."""

import importlib
import inspect

MODULES = [
    "",
    ".checkpoint",
    ".graph",
    ".jit",
    ".system",
    ".system.typing",
    ".texture",
    ".typing",
    ".utils",
]


def exports():
    """Yield (dotted name, object) for each public name."""
    for suffix in MODULES:
        module = importlib.import_module(f"cuda.core{suffix}")
        for name in sorted(module.__all__):
            yield f"{module.__name__}.{name}", getattr(module, name)


def members(kind):
    """Return the public names that a class of ours defines or inherits from another of ours."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("cuda.core")]
    return sorted({name for base in ours for name in vars(base) if not name.startswith("_")})


def parameters(function):
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None
