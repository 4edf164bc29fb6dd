"""Collectives of structs that change, of enums and of None, with and without the checker."""

import enum
import operator
from dataclasses import dataclass

import numpy as np
import pytest

from cuda.core import jit as cuda
from fuzzer import collectives

THREADS = 70


@pytest.fixture
def checked(monkeypatch):
    monkeypatch.setattr(cuda.config, "CHECK", True)  # It has no effect on a GPU.


@dataclass
class Sum:
    total: int

    def __iadd__(self, other):
        self.total += other.total
        return self


class Level(enum.IntEnum):
    LOW, HIGH = 0, 3


def test_an_operator_may_write_to_its_operands_or_take_none(target, checked):
    @cuda.jit
    def kernel(out):
        t = cuda.grid(1)
        own, start = Sum(t), Sum(100)
        before = cuda.block.scan(own, operator.iadd, True, start)
        cuda.warp.sort(own, key=lambda x: x.total).total += 1000
        last = cuda.block.scan(t if t % 9 == 4 else None, lambda x, y: x if y is None else y)
        level = cuda.block.sort(Level.HIGH if t < 5 else Level.LOW)
        out[t] = before.total, own.total, start.total, -1 if last is None else last, level.value

    out = np.zeros((THREADS, 5), int)
    kernel[1, THREADS](out)
    assert out.tolist() == [
        [100 + sum(range(t)), t, 100, max(t - (t - 4) % 9, -1), 3 * (t >= THREADS - 5)]
        for t in range(THREADS)
    ]


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(target, checked, seed):
    collectives.check(seed)


def block_sum(value):
    return cuda.block.reduce(value, operator.add)


def test_a_barrier_that_two_calls_lead_to_is_reported(checked, monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")

    @cuda.jit
    def kernel(out, split):
        t = cuda.grid(1)
        if t < split:
            out[t] = block_sum(1)
        else:
            out[t] = block_sum(2)

    out = np.zeros(THREADS, int)
    kernel[1, THREADS](out, 0)
    assert (out == 2 * THREADS).all()
    with pytest.raises(cuda.CheckError, match="only some threads") as caught:
        kernel[1, THREADS](out, 32)
    assert "block_sum(1)" in str(caught.value) and "block_sum(2)" in str(caught.value)
