"""Keeps the timings of a search in the disk cache, which guards against damage and races.

An entry is JSON: ``version``; ``code``, a digest of the fastest variant's C++ and what that links;
and ``timings``, which has for each variant in order its seconds, or why it was skipped.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import hashlib
import inspect
import json
import math
import re
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any

import numpy as np

from cuda.core import __version__
from cuda.core.jit import types
from cuda.core.jit._dispatch.specialization import Specialization
from cuda.core.jit._targets.options import disk_cache
from cuda.core.jit._tuning.space import Configuration
from cuda.core.jit._tuning.timings import Timing

FORMAT_VERSION = 1

_PLAIN = (int, float, complex, str, bytes, np.generic, np.dtype, enum.Enum, types.Type, type(None))
_ADDRESS = re.compile(r"0x[0-9a-f]{8,}|\d{10,}")
_MOST_DEPTH = 64


def _words(value: Any, seen: set[object], depth: int = 0) -> Iterator[str]:
    """Yield text that changes with a value, and that another process would yield too."""
    if isinstance(value, types.Constant):
        value = value.value
    if hasattr(type(value), "_jit_definition"):
        value = value.py_func
    parts: Any = ()
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, tuple | list):
        parts = value
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, CodeType):
        parts = value.co_code, value.co_names, value.co_consts
    elif inspect.isfunction(value) and value not in seen:
        seen.add(value)
        parts = value.__code__, value.__defaults__, _named_by(value)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    else:
        yield str(getattr(value, "__name__", type(value).__name__))
    yield "("
    for part in parts if depth < _MOST_DEPTH else ():
        yield from _words(part, seen, depth + 1)
    yield ")"


def _named_by(function: Any) -> list[Any]:
    """Return the values of the globals and the cells that a user's function names."""
    if str(function.__module__).startswith("cuda.core."):  # The release stands for them.
        return []
    codes, found = [function.__code__], []
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        found += [function.__globals__.get(name) for name in code.co_names]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It is still empty.
            found.append(cell.cell_contents)
    return found


def key_for(*parts: Any) -> str:
    """Return the name of the entry that depends on these functions and values."""
    text = "\0".join(_words((__version__, parts), set()))
    return f"tuning {hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def digest_of(found: Specialization) -> str:
    """Return what changes with anything that the compiler read, where `key_for` could miss it."""
    source = found._compiled.source
    if found._compiled.captured:
        source = _ADDRESS.sub("", source)
    digest = hashlib.sha256(source.encode())
    for item in found._inputs:
        digest.update(item.data)
    return digest.hexdigest()


def encode(code: str, timings: Sequence[Timing]) -> bytes:
    """Return an entry."""
    results = [timing.reason or timing.seconds for timing in timings]
    return json.dumps({"version": FORMAT_VERSION, "code": code, "timings": results}).encode()


def decode(data: bytes, tried: Sequence[Configuration]) -> tuple[str, list[Timing]] | None:
    """Return the digest and the timings; or None for what this release cannot use."""
    try:
        entry = json.loads(data)
        results = entry["timings"] if entry["version"] == FORMAT_VERSION else ()
        timings = [
            Timing(values, None, result)
            if type(result) is str
            else Timing(values, result + 0, None)
            for values, result in zip(tried, results, strict=True)
        ]
        seconds = [timing.seconds for timing in timings if timing.seconds is not None]
        return (entry["code"], timings) if 0 <= min(seconds) <= sum(seconds) < math.inf else None
    except (ValueError, TypeError, LookupError):
        return None


def load(key: str, tried: Sequence[Configuration]) -> tuple[str, list[Timing]] | None:
    """Return what `save` was given, if it is there."""
    data = None if (cache := disk_cache()) is None else cache.get(key)
    return decode(data, tried) if data else None


def save(key: str, code: str, timings: Sequence[Timing]) -> None:
    """Store the timings of a search, if the settings and the disk allow it."""
    if (cache := disk_cache()) is not None:
        with contextlib.suppress(OSError):  # Storing the code has warned of it.
            cache[key] = encode(code, timings)
