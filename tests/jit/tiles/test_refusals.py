"""What tile code cannot do is refused, with the line and the cure."""

import dataclasses
import math
import operator
import re

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from cuda.core.jit._compiler import Definition, LaunchFacts, compile_kernel
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit.errors import TypingError


@dataclasses.dataclass
class Running:
    total: object


SCOPE = {"cuda": cuda, "np": np, "math": math, "operator": operator, "tiles": tiles}
START = """def kernel(a, v, n):
    x, i = tiles.load(a, (0, 0), (64, 32)), cuda.threadIdx.x
    walk = tiles.rows(a, 0, (64, 32))
"""


def compiled(body, architecture=(9, 0), block=(128, 1, 1)):
    text = START + "".join(f"    {line}\n" for line in body.split("\n"))
    func = cuda.from_source(text, namespace=SCOPE | {"Running": Running})
    definition = Definition(func, facts=LaunchFacts(lambda: architecture, block))
    return compile_kernel(definition, as_signature("(f2[:, ::1], f4[::1], i8)"))


TOGETHER, SAME = "must reach a tile operation together", "same arrays and numbers"
#: The last line of each is the one at fault.
REFUSED = {
    "tiles.zeros((100, 3), np.float32)": "nearest shape that works is (104, 8)",
    "tiles.zeros((0, -8), np.float32)": "nearest shape that works is (8, 8)",
    "tiles.zeros(64, np.float32)": "a vector is (1, N) or (M, 1)",
    "tiles.zeros((n, 8), np.float32)": "must be a constant",
    "tiles.zeros((2**20, 256), np.float32)": "nearest shape that works is (256, 256)",
    "tiles.zeros((8, 8), np.complex64)": "real numbers or booleans",
    "tiles.rows(a, 0, (1, 64))": "nearest shape that works is (8, 64)",
    "tiles.rows(v, 0, (8, 8))": "two axes or more",
    "tiles.load(v, 0, (8, 8))": "the nearest that works is (1, 8)",
    "tiles.load(a, 0, (8, 8))": "has 2 indices, got 1",
    "tiles.load(a, (0.5, 0), (8, 8))": "must be an integer",
    "tiles.load(n, 0, (8, 8))": "takes an array",
    "tiles.store(a, (0, 0), 1)": "takes a tile, got int64",
    "tiles.over(v, (8, 8))": "at least two axes",
    "tiles.sum(x, 2)": "axes 0 and 1",
    "x.sum(axis=1)": "give keepdims=True",
    "tiles.tf32(x)": "use .astype(float32)",
    "tiles.map(abs, n)": "at least one tile",
    "tiles.map(lambda e: (e, e), x)": "real numbers or booleans",
    "x @ x": "the first has 32 columns, the second 64 rows",
    "x @ x.T.astype(np.float32)": "Use .astype() or tiles.tf32()",
    "x @ a": "takes a tile",
    "tiles.zeros((24, 8), a.dtype) @ tiles.zeros((8, 8), a.dtype)": "are (32, 16) and (16, 8)",
    "x + x.T": "cannot broadcast tiles of shapes (64, 32) and (32, 64)",
    "x + a": "use tiles.load",
    "np.exp(x, x)": "takes no output",
    "x[0, 0]": "use tiles.elements",
    "x[0, 0] = 1": "use tiles.elements",
    "bool(x > 0)": "use tiles.where",
    "a[0, 0] = x": "tile(float16, 64 x 32)",
    "max(x, 0)": "tile(float16, 64 x 32)",
    "print(x)": "tile(float16, 64 x 32)",
    "cuda.block.reduce(x, operator.add)": "tile(float16, 64 x 32)",
    "tiles.stream(a)": "results of tiles.rows and tiles.columns",
    "tiles.stream(walk, tiles.columns(a, 0, (64, 32)))": "these advance by [32, 64]",
    "tiles.stream(walk, stages=0)": "1 to 16 stages",
    "for y in walk: pass": "give it to tiles.stream",
    "for y in reversed(tiles.stream(walk)): pass": "in order, to a for loop",
    "y, z = tiles.stream(walk)": "in order, to a for loop",
    "for y in tiles.stream(walk): pass\ntiles.store(a, (0, 0), y)": "kept = +tile",
    "for j, y in enumerate(tiles.stream(walk)):\n if j == 0: z = y\n x += z": "kept = +tile",
    "if i == 0:\n tiles.store(a, (0, 0), x)": TOGETHER,
    "if i >= n: return\nx @ x.T": TOGETHER,
    "for j in range(i, n):\n tiles.sum(x)": TOGETHER,
    "for j in range(n):\n if v[i] > j: break\n tiles.sum(x)": TOGETHER,
    "def f(): return tiles.sum(x)\nif i: f()": TOGETHER,
    "tiles.load(a, (i, 0), (8, 8))": SAME,
    "tiles.load(cuda.local.array((8, 8), np.int8), (0, 0), (8, 8))": SAME,
    "x * v[i]": SAME,
    "j = 0\nif i: j = 8\ntiles.load(a, (j, 0), (8, 8))": SAME,
    "for y in tiles.stream(walk, stop=cuda.atomic.add(v, 0, 1) > 0): pass": SAME,
}


@pytest.mark.parametrize("body", REFUSED)
def test_it_is_refused_at_its_line(body):
    with pytest.raises(TypingError) as caught:
        compiled(body)
    assert REFUSED[body] in str(caught.value)
    assert body.split("\n")[-1].strip() in str(caught.value)


@pytest.mark.parametrize(
    "body",
    [
        "if i == 0: v[0] = 1\nfor i in range(n): tiles.store(a, (i, 0), x)",
        "if cuda.blockIdx.x > v[0]: return\ntiles.store(a, (0, 0), x)",
        "if i > v[i]: raise ValueError\ntiles.store(a, (0, 0), x)",
        "if cuda.syncthreads_or(v[i] > 0): tiles.store(a, (0, 0), x)",
        "tiles.store(a, (0, 0), x * cuda.block.reduce(v[i], operator.add))",
        "tiles.store(a, (0, 0), x * tiles.sum(x))",
        "for y in tiles.stream(walk): x = tiles.map(lambda e: e + y.shape[0], y)",
        "for y, z in zip(tiles.stream(walk), tiles.stream(walk)): x += y * z",
        "state = Running(x)\nfor y in tiles.stream(walk): state.total += y\nx = state.total",
    ],
)
def test_what_all_threads_agree_on_is_taken(body):
    assert "cc_store_tile<" in compiled(body + "\ntiles.store(a, (0, 0), x)").source


@pytest.mark.parametrize(
    ("block", "works"), [((100, 1, 1), 96), ((16, 16, 1), 256), ((1, 1, 1), 32)]
)
def test_a_block_is_a_row_of_whole_warps(block, works):
    with pytest.raises(TypingError, match=f"nearest that works is {works} threads"):
        compiled("pass", block=block)


@pytest.mark.parametrize("architecture", [(7, 5), (8, 0), (8, 9), (9, 0), None])
def test_too_much_shared_memory_names_what_fits(architecture):
    text = "for y in tiles.stream(tiles.rows(a.T, 0, {}), stages={}): pass"
    shape, stages = (512, 512), 9
    for _ in range(2):
        with pytest.raises(TypingError, match=r"bytes of shared memory(.|\n)*for y in") as caught:
            compiled(text.format(shape, stages), architecture)
        if found := re.search(r"is (\(.*\)), with stages=1", str(caught.value)):
            shape = found[1]
            compiled(text.format(shape, 1), architecture)
            if architecture in (None, (7, 5)):  # They have only one stage.
                return
    most = int(re.search(r"is stages=(\d)", str(caught.value))[1])
    compiled(text.format(shape, most), architecture)
    with pytest.raises(TypingError):
        compiled(text.format(shape, most + 1), architecture)


def test_only_a_store_counts_as_a_write():
    assert not compiled("for y in tiles.stream(walk): x += y\nprint(tiles.sum(x))").written
    assert compiled("tiles.store(v, 0, tiles.sum(x, 0))").written == {(1,)}
    assert compiled("tiles.store(a, (0, 0), x)").written == {(0,)}


def test_the_functions_are_only_for_kernels():
    with pytest.raises(TypeError, match=r"tiles\.zeros can only be used inside"):
        tiles.zeros((8, 8), np.float32)
