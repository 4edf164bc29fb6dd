"""The functions, methods and attributes that programs add, through us or through numba."""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from cuda.core.jit._typing.structs import is_struct_class
from cuda.core.jit.errors import TypingError

#: Where numba and numba-cuda list what has been added to them.
_REGISTRIES = (
    ("numba.core.typing.templates", "builtin_registry"),
    ("numba.cuda.typing.templates", "builtin_registry"),
    ("numba.cuda.cudadecl", "registry"),
)
#: numba's targets that include a GPU. The most specific one is tried first.
TARGETS = {"generic": 0, "gpu": 1, "cuda": 2}

BUILDS_LLVM = (
    "builds LLVM IR, and kernels are compiled through C++: write it with cuda.core.jit.extending, "
    "or as a line of C++ with cuda.intrinsic"
)


class Overload:
    """A function of the arguments' types that returns an implementation for them, or None.

    Attributes:
        key: The function that it is for; or, for a member, its owner.
        name: That of the method or the attribute, if it is one.
        numba: The options of numba's decorator, or None if it is ours.
    """

    def __init__(
        self,
        choose: Callable[..., Any],
        key: Any,
        name: str | None = None,
        is_method: bool = False,
        numba: dict[str, Any] | None = None,
    ) -> None:
        self.choose, self.key, self.name = choose, key, name
        self.is_method, self.numba = is_method, numba

    @property
    def rank(self) -> int:
        return len(TARGETS) if self.numba is None else TARGETS[self.numba["target"]]


#: By the function's id, and by the member's name. Each list is in the order of trying.
FUNCTIONS: dict[int, list[Overload]] = {}
MEMBERS: dict[str, list[Overload]] = {}

lock = threading.RLock()
_read: dict[int, int] = {}  # how much of each of numba's lists, by its id


def add(overload: Overload) -> None:
    """Of ours the newest is tried first. numba takes the oldest for a target."""
    table: Any = FUNCTIONS if overload.name is None else MEMBERS
    key = id(overload.key) if overload.name is None else overload.name
    with lock:
        known = table.get(key, [])
        found = [overload, *known] if overload.numba is None else [*known, overload]
        table[key] = sorted(found, key=lambda each: -each.rank)


def may_exist() -> bool:
    return bool(FUNCTIONS or MEMBERS) or any(module in sys.modules for module, _ in _REGISTRIES)


def read_numbas() -> None:
    """Add what programs have given to numba's decorators since the last call."""
    with lock:
        for module, name in _REGISTRIES:
            registry = getattr(sys.modules.get(module), name, None)
            for key, function_type in _unread(getattr(registry, "globals", [])):
                for template in getattr(function_type, "templates", ()):
                    _add_template(template, key)
            for template in _unread(getattr(registry, "attributes", [])):
                if hasattr(template, "_overload_func"):
                    _add_template(template, template.key, template._attr)


def _unread(entries: list[Any]) -> Iterator[Any]:
    if entries:
        start, _read[id(entries)] = _read.get(id(entries), 0), len(entries)
        yield from entries[start : _read[id(entries)]]


def _is_users(obj: object) -> bool:
    package = str(getattr(obj, "__module__", None) or "builtins").partition(".")[0]
    return package not in ("numba", "numpy", "ml_dtypes") and package not in sys.stdlib_module_names


def _add_template(template: Any, key: Any, name: str | None = None) -> None:
    choose = getattr(template, "_overload_func", None)
    target = str((getattr(template, "metadata", None) or {}).get("target", "generic")).lower()
    options = {
        "target": target,
        "prefer_literal": getattr(template, "prefer_literal", False),
        "strict": getattr(template, "_strict", True),
    }
    if target not in TARGETS or choose is key:
        return
    if choose is None:
        is_struct = is_struct_class(key)
        if (inspect.isfunction(key) or isinstance(key, type)) and _is_users(key) and not is_struct:
            add(Overload(lowered_by_hand(key), key, numba=options))
    elif _is_users(choose) or (_is_jitable(choose) and _is_users(key)):
        add(Overload(choose, key, name, getattr(template, "is_method", False), options))


def _is_jitable(choose: object) -> bool:
    return getattr(choose, "__qualname__", "").startswith("register_jitable.")


def lowered_by_hand(key: Any) -> Callable[..., Any]:
    """Return what refuses a function whose only implementation is numba's own kind of lowering."""

    def refuse(*args: Any, **keywords: Any) -> Any:
        raise TypingError(f"numba's lowering of {key.__name__} {BUILDS_LLVM}")

    return refuse
