"""Puts a fault that the checker has found into words."""

from __future__ import annotations

import enum
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cuda.core.jit._compiler.interface import ArrayKind, ArrayLabel, Frame, Probes
from cuda.core.jit.errors import CheckError


class _Fault(enum.IntEnum):
    RACE, OUT_OF_BOUNDS, UNWRITTEN, SPLIT_BARRIER, DEADLOCK, EARLY_VISIT, LATE_VISIT = range(7)


_ACTS = ("reads it", "writes it", "updates it atomically", "waits", "has returned", None)
_SPACES = {
    ArrayKind.READ_ARGUMENT: "global",
    ArrayKind.WRITTEN_ARGUMENT: "global",
    ArrayKind.SHARED: "shared",
    ArrayKind.LOCAL: "local",
    ArrayKind.ALLOCATED: "allocated",
}
_BARRIER_CURE = "Move it out of the branch, or give every thread the same rounds of the loop."
_WARP_CURE = "Each lane in the mask of a warp operation must come to it with the same mask."


class _Array(NamedTuple):
    label: ArrayLabel
    start: int
    shape: Sequence[int]
    strides: Sequence[int]

    @property
    def name(self) -> str:
        file, line, *_ = self.label.frame
        return self.label.name or f"(the array of {file}:{line})"

    def index_at(self, address: int) -> tuple[int, ...] | None:
        """Return the index of the element that has this byte."""
        index = [0 if s >= 0 else n - 1 for n, s in zip(self.shape, self.strides, strict=True)]
        rest = address - self.start - sum(map(math.prod, zip(index, self.strides, strict=True)))
        if rest < 0 or 0 in self.shape:
            return None
        for axis in sorted(range(len(index)), key=lambda axis: -abs(self.strides[axis])):
            if stride := self.strides[axis]:
                steps = min(rest // abs(stride), self.shape[axis] - 1)
                index[axis] += steps if stride > 0 else -steps
                rest -= steps * abs(stride)
        return tuple(index) if rest < self.label.itemsize else None


def _arrays(words: Iterator[int], labels: Sequence[ArrayLabel]) -> Iterator[_Array]:
    for label, start, count in zip(words, words, words, strict=True):
        extents = list(itertools.islice(words, count))
        yield _Array(labels[label], start, extents[: count // 2], extents[count // 2 :])


def _array_at(arrays: Sequence[_Array], address: int, text: str) -> _Array | None:
    """Return an array with this address. Of several, one that the line names is best."""
    found = [a for a in arrays if a.start == address or a.index_at(address) is not None]
    names = set(re.findall(r"\w+", text))
    return min(
        found, key=lambda a: (a.index_at(address) is None, a.name not in names), default=None
    )


def _position(number: int, sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(number, sizes, order="F")))


def _block_position(number: int, grid: Sequence[int], cluster: Sequence[int]) -> tuple[int, ...]:
    """Blocks are numbered cluster by cluster."""
    outer, rank = divmod(number, math.prod(cluster))
    corner = np.multiply(_position(outer, np.floor_divide(grid, cluster).tolist()), cluster)
    return tuple((corner + _position(rank, cluster)).tolist())


def error_for(
    report: list[int],
    probes: Probes,
    grid: Sequence[int],
    block: Sequence[int],
    cluster: Sequence[int],
) -> CheckError:
    """Return the exception for the numbers that checker.cpp has left."""
    fault, address, (given, axis, extent) = _Fault(report[0]), report[7], report[8:11]
    parties: list[tuple[str, tuple, tuple, Frame]] = []
    for act, thread, line in report[1:4], report[4:7]:
        if verb := _ACTS[act]:
            number, place = divmod(thread, math.prod(block))
            frame = probes.lines[line - 1] if line else probes.kernel
            parties.append(
                (verb, _block_position(number, grid, cluster), _position(place, block), frame)
            )
    arrays = list(_arrays(iter(report[11:]), probes.labels))
    array = _array_at(arrays, address, parties[0][3][3]) if address else None
    index = array.index_at(address) if array else None
    element = f"the memory at {address:#x}"
    if array and index is not None:
        subscript = ", ".join(map(str, index)) or "()"
        element = f"{array.name}[{subscript}], in {_SPACES[array.label.kind]} memory"
    if fault is _Fault.RACE:
        parties.reverse()
        cure = "Put cuda.syncthreads() between them, or use atomics."
        if parties[0][1] != parties[1][1]:
            cure = "No barrier orders two blocks: use atomics, or a second launch."
            if len({thread // math.prod([*block, *cluster]) for thread in report[2:6:3]}) == 1:
                cure = "Put cuda.cluster.sync() between them, or use atomics."
        head = f"a data race on {element}"
    elif fault is _Fault.OUT_OF_BOUNDS:
        owner = "an array" if address else "a tuple"
        if array:
            is_whole = array.start == address and extent in array.shape[axis : axis + 1]
            owner = array.name if is_whole else f"a view of {array.name}"
        head = f"index {given} is out of bounds for axis {axis} of {owner}, with size {extent}"
        cure, index = "Compare the index with the shape first.", (given,)
        parties = [("uses it", *parties[0][1:])]
    elif fault is _Fault.UNWRITTEN:
        head = f"a read of {element}, which nothing has written"
        cure = "Write it first. If another thread does, put cuda.syncthreads() in between."
    elif fault is _Fault.EARLY_VISIT:
        head = f"a use of {element} of another block, which may not have started"
        cure = "Put cuda.cluster.sync() before it."
    elif fault is _Fault.LATE_VISIT:
        head = f"a use of {element} of another block, which may have ended"
        cure = "Put cuda.cluster.sync() after the last such use, in every block."
    elif fault is _Fault.SPLIT_BARRIER:
        head, cure = "a barrier that only some threads reach", _BARRIER_CURE
    else:
        head, cure = "a deadlock: threads wait for others that never come", _WARP_CURE
    text = [head]
    for verb, where, rank, (file, line, function, source) in parties:
        text.append(f"  thread {rank} of block {where} {verb}")
        text += [f'    File "{file}", line {line}, in {function}', f"      {source}"]
    error = CheckError("\n".join([*text, cure]))
    error.array, error.index = array.name if array else None, index
    error.threads = tuple((where, rank) for _, where, rank, _ in parties)
    error.lines = tuple(frame[:2] for *_, frame in parties)
    return error
