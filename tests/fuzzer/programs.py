"""Whole programs and their inputs, each made from a seed."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzer import grammar, kinds, productions  # noqa: F401 - the last fills the grammar
from fuzzer.library import Level, Mode
from fuzzer.writer import Variable, Writer, indent, observations

#: So many seeds in a row share a Setting, and so can share a kernel.
BATCH = 16
LENGTH = 8
THREADS = 4
SHARED_BYTES = 32
#: The topics that only a setting which allocates draws.
ALLOCATING = ("allocation", "ownership")
PARAMETERS = "log, a, b, c, q, x, y, z, mode, level"

#: Where ``a`` and ``b`` lie in one array of twice their length.
_PLACEMENTS = {
    "apart": None,
    "the same": (slice(0, LENGTH), slice(0, LENGTH)),
    "shifted up": (slice(0, LENGTH), slice(1, LENGTH + 1)),
    "shifted down": (slice(3, LENGTH + 3), slice(0, LENGTH)),
    "interleaved": (slice(0, None, 2), slice(1, None, 2)),
    "opposed": (slice(0, LENGTH), slice(LENGTH + 1, 1, -1)),
}


@dataclass(frozen=True)
class Setting:
    """What the programs of a batch share: the types of the arguments, and the kind of kernel."""

    dtypes: tuple[str, str, str]  # of a and b, of c, and of q
    scalars: tuple[str, str]  # the dtypes of y and z
    placement: str
    allocates: bool  # one allocation changes how a whole kernel is compiled
    has_large_launches: bool
    boundscheck: bool

    @classmethod
    def of(cls, seed: int) -> Setting:
        rng = random.Random(f"setting {seed // BATCH}")
        pools = (kinds.INT_DTYPES, kinds.DTYPES, kinds.UNSIGNED_DTYPES)
        return cls(
            dtypes=tuple(map(rng.choice, pools)),
            scalars=(rng.choice(kinds.INT_DTYPES), rng.choice(kinds.FLOAT_DTYPES)),
            placement=rng.choice(list(_PLACEMENTS)) if rng.random() < 0.3 else "apart",
            allocates=rng.random() < 0.3,
            has_large_launches=rng.random() < 0.25,
            boundscheck=rng.random() < 0.15,
        )

    def variables(self) -> list[Variable]:
        both, c, q = (kinds.vector(dtype, LENGTH) for dtype in self.dtypes)
        y = kinds.UNSIGNED if self.scalars[0] in kinds.UNSIGNED_DTYPES else kinds.INT
        given = {"mode": kinds.MODE, "level": kinds.LEVEL, "q": q, "c": c, "b": both, "a": both}
        given |= {"z": kinds.FLOAT, "y": y, "x": kinds.INT}
        return [Variable(name, kind) for name, kind in given.items()]


@dataclass(frozen=True)
class Input:
    """The arguments of one launch. Of its threads, one runs the program."""

    memory: tuple[np.ndarray, ...]  # the log, and what the other arrays are views of
    placement: str
    scalars: tuple[Any, ...]
    thread: int
    large: bool  # it needs the variant of the kernel that has 64-bit indices

    def arguments(self) -> tuple[list[np.ndarray], list[Any]]:
        """Return a copy of the memory, and the arguments that lie in it."""
        log, both, c, q = memory = [array.copy() for array in self.memory]
        a, b = _PLACEMENTS[self.placement] or (slice(0, LENGTH), slice(LENGTH, None))
        return memory, [log, both[a], both[b], c, q, *self.scalars]


@dataclass(frozen=True)
class Program:
    seed: int
    setting: Setting
    source: str
    productions: frozenset[grammar.Production] = frozenset()

    @property
    def name(self) -> str:
        return f"p{self.seed}"

    def inputs(self) -> Iterator[Input]:
        """Yield inputs without end. If the setting has large launches, every second one is."""
        rng, setting = random.Random(f"inputs {self.seed}"), self.setting
        while True:
            for large in (False, setting.has_large_launches):
                edges = rng.choice((0.0, 0.2, 0.5))
                lengths = (2 * LENGTH, LENGTH, LENGTH)
                arrays = [
                    np.array([_number(rng, dtype, edges) for _ in range(length)], dtype)
                    for dtype, length in zip(setting.dtypes, lengths, strict=True)
                ]
                most = 2**62 if large else 2**30
                x, y, z = (
                    min(max(_number(rng, dtype, edges), -most), most)
                    for dtype in ("int64", *setting.scalars)
                )
                y, z = (np.dtype(t).type(v) for t, v in zip(setting.scalars, (y, z), strict=True))
                scalars = (x, y, z, rng.choice(list(Mode)), rng.choice(list(Level)))
                memory = (np.zeros(1, np.int64), *arrays)
                yield Input(memory, setting.placement, scalars, rng.randrange(THREADS), large)


def _number(rng: random.Random, dtype: str, edges: float) -> float:
    """Return a small number, or with the chance ``edges`` one near a limit."""
    if dtype in kinds.FLOAT_DTYPES:
        return rng.randint(-24, 24) / 4
    limits = np.iinfo(dtype)
    if rng.random() >= edges:
        return max(rng.randint(-9, 12), limits.min)
    sizes = (limits.max, limits.max // 2 + 1, limits.max // 3, 2**31, 2**32, 200)
    size = rng.choice(sizes) - rng.randrange(3)
    signed = rng.choice((size, -size - 1)) if limits.min else size
    return min(max(signed, limits.min), limits.max)


def generate(seed: int, topics: Sequence[str] = ()) -> Program:
    """Return the program of a seed. Without ``topics``, it draws a few."""
    rng, setting = random.Random(f"program {seed}"), Setting.of(seed)
    if not topics:
        others = [topic for topic in grammar.topics() if topic not in ALLOCATING]
        topics = rng.sample(others, rng.randint(2, 4))
        if setting.allocates:
            topics += ["views", *(ALLOCATING if rng.random() < 0.4 else ALLOCATING[:1])]
    writer = Writer(rng, f"p{seed}", topics)
    parameters = setting.variables()
    with writer.at(variables=list(parameters), in_entry=True):
        body = writer.statements(4, 7)
        body += observations(writer.place.variables, but=parameters)
        body.append(writer.fill("return {int}"))
    entry = f"def p{seed}({PARAMETERS}):\n{indent(body)}"
    source = "\n\n".join([*writer.definitions, entry]) + "\n"
    return Program(seed, setting, source, frozenset(writer.used))
