"""The pickle format of options and configs: a version, a public name, and fields by name."""

from __future__ import annotations

import dataclasses
import pkgutil
from typing import Any, ClassVar

FORMAT_VERSION = 1


def reduce_to_fields(
    value: object, public_name: str, fields: dict[str, Any]
) -> tuple[Any, tuple[Any, ...]]:
    """Return the value of `__reduce__`. The name is public, so that the class may move."""
    kind = public_name if pkgutil.resolve_name(public_name) is type(value) else type(value)
    return _unpickle, (FORMAT_VERSION, kind, fields)


def _unpickle(version: int, kind: str | type, fields: dict[str, Any]) -> Any:
    """Stored pickles name this function, so it must keep its name and module."""
    if version != FORMAT_VERSION:
        raise ValueError(f"this {kind} was pickled in format {version}: upgrade cuda-core")
    return (pkgutil.resolve_name(kind) if isinstance(kind, str) else kind)(**fields)


class Options:
    """The base of each dataclass of options. `_HOME` is the public module that offers it."""

    _HOME: ClassVar[str] = "cuda.core"

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        ours = next(base for base in type(self).__mro__ if Options in base.__bases__)
        values = {field.name: getattr(self, field.name) for field in fields if field.init}
        return reduce_to_fields(self, f"{self._HOME}:{ours.__name__}", values)
