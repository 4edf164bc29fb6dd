"""What the modules bf16 and fp8 share. Their functions are written in the kernel language."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from cuda.core.jit._language.intrinsics import intrinsic

#: A float32 that rounds to a narrower format, in any direction, as the given number would.
sticky_float32 = intrinsic(
    "sticky_float32",
    {"f4(f4)": "{0}", **{f"f4({code})": "cc_to_odd({0})" for code in ("f8", "i8", "u8")}},
    pure=True,
)


def publish(namespace: dict[str, Any], names: str, function: Callable, doc: str) -> None:
    """Give a module a function under some names, of which the first is the function's own."""
    function.__name__ = function.__qualname__ = names.split()[0]
    function.__module__, function.__doc__ = namespace["__name__"], doc
    namespace.update(dict.fromkeys(names.split(), function))
    namespace["__all__"] += names.split()
