"""Picks the paragraphs of the headers that some C++ needs."""

from __future__ import annotations

import functools
import re
from pathlib import Path

_NAME = re.compile(r"\b(?:cc_\w+|f16|c64|c128)\b")
_HEADERS = ("prelude.h", "formats.h", "elements.h", "spaces.h")  # Each may use those before it.


@functools.cache
def _paragraphs(header: str) -> list[tuple[set[str], set[str], str]]:
    """Return each paragraph's names, the names that it uses, and its code."""
    found = []
    for paragraph in Path(__file__).with_name(header).read_text("ascii").split("\n\n//:")[1:]:
        names, *lines = paragraph.splitlines()
        code = "".join(line + "\n" for line in lines if not line.lstrip().startswith("//"))
        found.append((set(names.split()), set(_NAME.findall(code)), code))
    return found


def prelude_for(code: str) -> str:
    return _defining(frozenset(_NAME.findall(code)))


@functools.lru_cache(maxsize=256)
def _defining(used: frozenset[str]) -> str:
    wanted, chosen = {"always", *used}, []
    paragraphs: list[tuple[set[str], set[str], str]] = []
    for header in _HEADERS:  # Most code needs only the first.
        if wanted.difference(*(names for names, _, _ in paragraphs)):
            paragraphs += _paragraphs(header)
    for names, uses, text in reversed(paragraphs):
        if not names.isdisjoint(wanted):
            chosen.append(text)
            wanted |= uses
    return "".join(reversed(chosen))
