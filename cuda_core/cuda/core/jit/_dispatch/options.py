"""What the decorator and `compile` can be told, checked once."""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from cuda.core.jit import _warnings, config, errors
from cuda.core.jit._dispatch.launcher import checked_carveout
from cuda.core.jit._targets.linking import checked_links
from cuda.core.jit._targets.options import JitOptions

# numba's options for its CPU target, which programs pass to both of its decorators.
_IGNORED = ("nopython", "nogil", "parallel", "error_model", "target", "_nrt")
_LARGEST_CLUSTER = 16


def _switch(value: Any, name: str) -> bool:
    if isinstance(value, str) or value not in (True, False):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def _fastmath(value: Any, name: str) -> bool:
    return bool(value) if isinstance(value, set | dict) else _switch(value, name)


def _inline(value: Any, name: str) -> str | None:
    if callable(value):  # A cost model reads numba's IR. Without that, the compiler chooses.
        return None
    if value not in ("always", "never", True, False):
        raise ValueError(f'inline must be "always", "never", True or False, got {value!r}')
    # "never" only turns off one of numba's own passes, so the compiler stays free to inline.
    return "always" if value in ("always", True) else None


def _count(value: Any, name: str) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} takes integers, got {value!r}")
    if not 0 < operator.index(value) < 2**31:
        raise ValueError(f"{name} takes positive integers, got {value}")
    return operator.index(value)


def _launch_bounds(value: Any, name: str) -> tuple[int, ...]:
    items = value if isinstance(value, tuple | list) else [value]
    if len(items) > 3:
        raise ValueError(f"{name} is (threads, blocks an SM, blocks a cluster), got {value!r}")
    return tuple(_count(item, name) for item in items)


def _cluster(value: Any, name: str) -> tuple[int, ...]:
    extents = [_count(n, name) for n in (value if isinstance(value, tuple | list) else [value])]
    if len(extents) > 3 or math.prod(extents) > _LARGEST_CLUSTER:
        raise ValueError(
            f"a {name} has up to 3 axes and {_LARGEST_CLUSTER} blocks in all, got {value!r}"
        )
    return (*extents, 1, 1, 1)[:3] if extents else ()


def _literals(value: Any, name: str) -> str:
    if value not in ("strong", "weak"):
        raise ValueError(f'{name} must be "strong" or "weak", got {value!r}')
    return value


# The rest are switches.
_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "inline": _inline,
    "link": lambda value, _: checked_links(value),
    "launch_bounds": _launch_bounds,
    "shared_memory_carveout": lambda value, _: checked_carveout(value),
    "fastmath": _fastmath,
    "max_registers": _count,
    "literals": _literals,
    "cluster": _cluster,
}
_NAMES = tuple(field.name for field in fields(JitOptions))


def _from_settings() -> dict[str, Any]:
    return {
        "debug": config.CUDA_DEBUGINFO_DEFAULT or None,
        "boundscheck": config.BOUNDSCHECK or None,
        "opt": None if config._optimises else False,
    }


def checked_options(
    defaults: JitOptions | None = None, /, forceinline: bool = False, **given: Any
) -> JitOptions:
    """Check the keywords of `jit` or `compile`. Those left out, or None, come from `defaults`."""
    checked = {}
    for name, value in given.items():
        if name in _IGNORED:
            warnings.warn(f"{name} means nothing for a GPU function, and is ignored", stacklevel=3)
        elif name not in _NAMES:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(_NAMES)}")
        elif value is not None:
            checked[name] = _CHECKS.get(name, _switch)(value, name)
    if checked.get("debug") and checked.get("lineinfo"):
        _warnings.warn(
            "lineinfo is ignored, since debug already gives the lines: leave one of them out",
            errors.NumbaInvalidConfigWarning,
        )
    if _switch(forceinline, "forceinline"):
        checked["inline"] = checked.get("inline") or True
    if "max_registers" in checked and checked.get("launch_bounds"):
        warnings.warn(
            "launch_bounds sets the register limit: max_registers is ignored", stacklevel=3
        )
    for name in "shared_memory_carveout", "cluster":
        if checked.get("device") and checked.get(name, ()) != ():
            raise ValueError(
                f"{name} belongs to a kernel, and this has device=True: "
                "set it on the kernel that calls this function"
            )
    if checked.get("cluster") and checked.get("launch_bounds", ())[2:]:
        raise ValueError("cluster gives the blocks of a cluster: leave out the third launch bound")
    return replace(defaults, **checked) if defaults else JitOptions(**_from_settings() | checked)
