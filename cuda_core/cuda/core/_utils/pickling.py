"""The versions of pickles, and the format of plain values: a public name, and fields by name."""

from __future__ import annotations

import dataclasses
from typing import Any

from cuda.core._utils import forward

FORMAT_VERSION = 1


def check_version(version: object, readable: int, what: object) -> None:
    """Refuse a pickle that a later release made."""
    if version != readable:
        raise ValueError(f"this {what} was pickled in format {version!r}: upgrade cuda-core")


def reduce_to_fields(value: object, fields: dict[str, Any]) -> tuple[Any, tuple[Any, ...]]:
    """Return the value of `__reduce__`. Our classes go by public name, so that they may move."""
    kind = type(value)
    named = kind.__name__ if forward.public(kind.__name__) is kind else kind
    return _unpickle, (FORMAT_VERSION, named, fields)


def _unpickle(version: int, kind: str | type, fields: dict[str, Any]) -> Any:
    """Stored pickles name this function, so it must keep its name and module."""
    check_version(version, FORMAT_VERSION, kind)
    return (forward.public(kind) if isinstance(kind, str) else kind)(**fields)


def _stored(options: object, name: str) -> Any:
    """Return a field as it was given, not as it reads in this process."""
    return vars(options)[name] if name in vars(options) else getattr(options, name)


class Options:
    """The base of each dataclass of options."""

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return reduce_to_fields(self, {x.name: _stored(self, x.name) for x in fields if x.init})
