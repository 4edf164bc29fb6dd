"""What every program can name: classes, constants, and functions that run in the kernel."""

from __future__ import annotations

import enum
import functools
import math
import operator
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from fuzzer import struct_classes


class Mode(enum.Enum):
    WRAP = 1
    CLAMP = 2
    MIRROR = 5


class Side(enum.Enum):
    """Its values are Mode's, and its members are not."""

    LEFT = 1
    RIGHT = 2


class Level(enum.IntEnum):
    OFF = 0
    LOW = 1
    HIGH = 5


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int
    y: int = 4


class Crossed(NamedTuple):
    """Its operator is not a tuple's."""

    x: int
    y: int

    def __add__(self, other: Any) -> Crossed:
        return Crossed(other.y, self.x)


class Stop(Exception):
    """What programs raise."""


def in_sixteenths(x: Any) -> int:
    """Return an integer that tells a narrow float from its neighbours."""
    return int(float(x) * 16) if abs(float(x)) < 1e12 else -1


def in_seconds(span: Any) -> int:
    return int(span.astype("m8[s]").astype("i8")) % 100003


def namespace() -> dict[str, Any]:
    """Return a program's globals, but for ``np`` and ``cuda``. The arrays are new each time."""
    classes = {cls.__name__: cls for cls in (Mode, Side, Level, Access, Point, Crossed, Stop)}
    return {
        **{"functools": functools, "math": math, "operator": operator},
        **classes,
        **struct_classes.NAMES,
        **{"BF16": ml_dtypes.bfloat16, "E4M3": ml_dtypes.float8_e4m3fn},
        **{"E5M2": ml_dtypes.float8_e5m2, "in_sixteenths": in_sixteenths},
        **{"SPAN": np.timedelta64, "MOMENT": np.datetime64, "in_seconds": in_seconds},
        "WORDS": np.array(["", "a", "ab", "aba", "bé"]),
        "NO_OPTIONS": {},
        "OPTIONS": {"gain": 3, "bias": 0},
        "NO_NAMES": frozenset(),
        "NO_TAPS": [],
        "TAPS": [2, -1, 3],
        "ORIGIN": Point(-2, 7),
        "NIBBLE": np.uint8(15),
        "TABLE": np.array([3, 250, 0, 17], np.uint8),
        "TABLES": (np.array([-4, 9, 1, 70]), np.array([6, -2, 0, 11])),
    }


def spoil(names: dict[str, Any]) -> None:
    """Change the constants, which a kernel that has been compiled must not notice."""
    for table in (names["TABLE"], *names["TABLES"]):
        table += 1
    names["TAPS"][0] += 1
    names["OPTIONS"]["gain"] += 1


#: The log is a hash of each value that was noted, in order, so it shows the order of effects too.
SOURCE = """\
def note(log, x):
    log[0] = (log[0] * 31 + np.int64(x % 1000003) + (x < 0)) % 2147483647
    return x

def note_float(log, x):
    note(log, int(np.float64(x) * 4096))

def note_all(log, array):
    note(log, len(array))
    for x in array.flat:
        note(log, x)

def note_floats(log, array):
    for x in array.flat:
        note_float(log, x)

def first(a, b):
    return a

def pick(a, b, which):
    return a if which else b

def maybe(x, present):
    if present:
        return x

def halves(a, x):
    b = a.copy()
    if x % 3 == 0:
        return b, b
    if x % 37 == 1:
        raise Stop(1)
    return a[::-1], b

def copied(a, times):
    return a if times == 0 else copied(a.copy(), times - 1)[:]

def twice(function, x):
    return function(function(x) % 50)

def compose(outer, inner):
    return lambda x: outer(inner(x) % 50)

def add_up(items):
    found = 0
    for item in items:
        found = found * 2 + item
    return found

def adder(n):
    return lambda x: x + n

def total(*items, start=0):
    for item in items:
        start += item
    return start
"""
