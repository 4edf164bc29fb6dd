"""What numba's objects say, read without importing numba."""

from __future__ import annotations

import sys
from typing import Any

#: Where numba and numba-cuda list the functions that have an implementation of their own.
_REGISTRIES = (
    ("numba.core.typing.templates", "builtin_registry"),
    ("numba.cuda.typing.templates", "builtin_registry"),
    ("numba.cuda.cudadecl", "registry"),
)


def is_numba_object(obj: object) -> bool:
    """Say whether numba defines the class of ``obj``."""
    return any(str(cls.__module__).partition(".")[0] == "numba" for cls in type(obj).__mro__)


def dispatcher_of(obj: Any) -> Any:
    """Return the dispatcher, which has a ``py_func``, of a jitted function or a ufunc; or None."""
    if not is_numba_object(obj):
        return None
    dispatcher = getattr(obj, "_dispatcher", obj)
    return dispatcher if hasattr(dispatcher, "py_func") else None


def declared_signatures(obj: Any) -> list[Any]:
    """Return the only signatures that a jitted function or a ufunc takes; none if it takes any."""
    dispatcher = dispatcher_of(obj)
    if dispatcher is None or (
        getattr(obj, "_can_compile", True) and not getattr(obj, "_frozen", 0)
    ):
        return []
    return [compiled.signature for compiled in dispatcher.overloads.values()]


def declared_locals(obj: Any) -> dict[str, Any]:
    """Return the types that ``locals=`` gives the variables of a jitted function or a ufunc."""
    return dict(getattr(dispatcher_of(obj), "locals", None) or {})


def is_overloaded(func: object) -> bool:
    """Say whether numba compiles something else in place of this Python function."""
    for module, name in _REGISTRIES:
        registry = getattr(sys.modules.get(module), name, None)
        for key, function_type in getattr(registry, "globals", ()):
            if key is func and not all(map(_compiles_itself, function_type.templates)):
                return True
    return False


def _compiles_itself(template: Any) -> bool:
    chooser = getattr(template, "_overload_func", None)
    return getattr(chooser, "__qualname__", "").startswith("register_jitable.")
