"""Random collectives, against lists in Python. The main grammar's programs run in one thread.

A program folds, scans and sorts values of a random nested type. For more than the suite runs:
``python -m fuzzer.collectives FIRST COUNT``.
"""

from __future__ import annotations

import copy
import enum
import functools
import itertools
import math
import random
import sys
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cuda.core import jit as cuda

WARP = 32
BLOCKS = [(1,), (7,), (32,), (33,), (64,), (70,), (5, 3, 3), (16, 9), (257,)]
CALLS = 3


class Side(enum.Enum):
    LEFT, RIGHT = 3, 5


@dataclass
class Box:
    a: Any
    b: Any


@dataclass(frozen=True)
class Frozen:
    a: Any
    b: Any


class Named(NamedTuple):
    a: Any
    b: Any


# For each kind of value: one made from the integer n, an exact associative operator on x and y, and
# an integer that tells values apart. A, B and their kin stand for those of the kinds inside.
_LEAVES = [
    ("n", "(x + y) % 1009", "x"),
    ("np.int8(n % 100 - 50)", "max(x, y)", "int(x)"),
    ("np.uint16(n)", "np.uint16(x ^ y)", "int(x)"),
    ("np.float32(n % 7)", "x + y", "int(x)"),
    ("np.float16(n % 64)", "min(x, y)", "int(x)"),
    ("complex(n % 3, n % 5)", "x + y", "int(x.real + 1000 * x.imag)"),
    ("n % 2 == 0", "x != y", "int(x)"),
    ("Side.LEFT if n % 3 else Side.RIGHT", "y", "x.value"),
    (
        "(n % 9 + 1, n % 13)",
        "(x[0] * y[0] % 101, (x[1] * y[0] + y[1]) % 101)",
        "x[0] * 101 + x[1]",
    ),
]
_FIELDS = "(digestA(x.a) * 31 + digestB(x.b)) % 100003"
_BRANCHES = [
    *(
        (f"{cls}(makeA(n), makeB(n // 3))", f"{cls}(opA(x.a, y.a), opB(x.b, y.b))", _FIELDS)
        for cls in ("Box", "Frozen", "Named")
    ),
    *(
        ("Box(makeA(n), makeB(n // 3))", f"put({to}, opA(x.a, y.a), opB(x.b, y.b))", _FIELDS)
        for to in "xy"
    ),
    (
        "Frozen(makeA(n), makeB(n)) if n % 3 else None",
        "y if x is None else x if y is None else Frozen(opA(x.a, y.a), y.b)",
        f"-1 if x is None else {_FIELDS}",
    ),
]
_HEAD = """
def put(box, a, b):
    box.a, box.b = a, b
    return box
"""
_KERNEL = """
def kernel(numbers, out):
    t = cuda.threadIdx.x + cuda.blockDim.x * (cuda.threadIdx.y + cuda.blockDim.y * cuda.threadIdx.z)
    value = make0(numbers[t])
"""
_CALLS = {
    "reduce(value, op0)": lambda values, op, key, first: [_fold(op, values)] * len(values),
    "scan(value, op0)": lambda values, op, key, first: _scan(op, values),
    "scan(value, op0, initial=make0(4))": lambda v, op, key, first: _scan(op, [first, *v])[1:],
    "scan(value, op0, True, make0(4))": lambda v, op, key, first: _scan(op, [first, *v])[:-1],
    "sort(value, key=key)": lambda values, op, key, first: sorted(values, key=key),
    "sort(value, key=key, reverse=True)": lambda v, op, key, _: sorted(v, key=key, reverse=True),
}


def _fold(op: Any, values: list[Any]) -> Any:
    return functools.reduce(op, values)


def _scan(op: Any, values: list[Any]) -> list[Any]:
    return list(itertools.accumulate(values, op))


def _define(rng: random.Random, name: str, depth: int) -> str:
    """Return the three functions of a kind, and those of the kinds inside it."""
    is_branch = depth < 2 and rng.random() < 0.85 - 0.4 * depth
    make, op, digest = rng.choice(_BRANCHES if is_branch else _LEAVES)
    text = (
        f"def make{name}(n):\n    return {make}\n"
        f"def op{name}(x, y):\n    return {op}\n"
        f"def digest{name}(x):\n    return {digest}\n"
    )
    for inner, verb in itertools.product("AB", ("make", "op", "digest")):
        text = text.replace(f"{verb}{inner}(", f"{verb}{name}{inner}(")
    return text + "".join(_define(rng, name + inner, depth + 1) for inner in "AB" if is_branch)


def check(seed: int) -> None:
    """Raise AssertionError, with the program, if its kernel and Python disagree."""
    rng = random.Random(f"collectives {seed}")
    block = rng.choice(BLOCKS)
    calls = [(rng.choice(("block", "warp")), rng.choice(list(_CALLS))) for _ in range(CALLS)]
    source = _HEAD + _define(rng, "0", 0) + "def key(x):\n    return digest0(x) % 5\n" + _KERNEL
    for row, (scope, call) in enumerate(calls):
        source += f"    out[{row}, t] = digest0(cuda.{scope}.{call})\n"
    source += "    out[-1, t] = digest0(value)\n"  # No collective may have changed it.

    names = {"np": np, "cuda": cuda, "Side": Side, "Box": Box, "Frozen": Frozen, "Named": Named}
    exec(source, names)
    numbers = [rng.randrange(1000) for _ in range(math.prod(block))]
    values, expected = list(map(names["make0"], numbers)), []

    def op(x: Any, y: Any) -> Any:
        return names["op0"](copy.deepcopy(x), copy.deepcopy(y))

    for scope, call in calls:
        size = WARP if scope == "warp" else len(values)
        groups = [values[start : start + size] for start in range(0, len(values), size)]
        results = (_CALLS[call](group, op, names["key"], names["make0"](4)) for group in groups)
        expected.append(list(itertools.chain(*results)))

    out = np.zeros((CALLS + 1, len(numbers)), np.int64)
    try:
        cuda.jit(names["kernel"])[1, block](np.array(numbers), out)
    except Exception as error:
        error.add_note(f"seed {seed}, a block of {block}:{source}")
        raise
    digests = [list(map(names["digest0"], row)) for row in (*expected, values)]
    assert out.tolist() == digests, f"seed {seed}, a block of {block}:{source}"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        check(seed)
    print(f"{count} programs agreed")
