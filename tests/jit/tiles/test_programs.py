"""Random loops over streams give what the same text gives in Python, on NumPy arrays.

They try the placing of waits, refills and closes. TILE_SEEDS sets how many there are.
"""

import os

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import tiles
from support.tiles import Placed, run

M, K, ROUNDS, TOTALS = 64, 16, 7, ["t0", "t1", "t2"]
SIMPLE = [
    *["{t} += x @ y"] * 4,
    *["{t} = x @ y", "{t} = x @ y.T", "{t} = x @ y + {u}", "{t} = {u} * 2 - {t} + x @ y"],
    *["{t} += held @ y", "{t} += np.clip({u}, -2, 2).astype(np.float16) @ y", "{t} += x @ (y + 1)"],
    *["{t} = {u}", "{t}, {u} = {u}, {t}", "{t} -= x", "held = -x", "part = x @ y\n{t} -= part"],
    *["{t} = {t} - tiles.max({u}, 1)", "{t} += tiles.min(x @ y, 0)", "{t} += twice(x, y)"],
    "tiles.store(out, (3, 0, 0), {t})",
]
JUMPS = ["continue", "continue", "break", "tiles.store(out, (0, 0, 0), {t})\nreturn"]


def statements(rng, depth):
    lines = []
    for _ in range(rng.integers(1, 6 - 2 * depth)):
        kind, test = rng.integers(10) if depth < 2 else 9, f"step % 4 == {rng.integers(4)}"
        if kind == 0:
            head, body = f"if {test} and step > 1:", [rng.choice(JUMPS)]
        elif kind < 3:
            head, body = (
                rng.choice([f"if {test}:", "for _ in range(step % 3):"]),
                statements(rng, depth + 1),
            )
        else:
            head, body = None, [rng.choice(SIMPLE)]
        t, u = rng.permutation(TOTALS)[:2]
        body = "\n".join(body).format(t=t, u=u).split("\n")
        lines += [head, *indented(body)] if head else body
    return lines


def indented(lines):
    return [f"    {line}" for line in lines]


def program(rng):
    lines = [f"t0 = t1 = t2 = tiles.zeros(({M}, {K}), np.float32)"]
    lines.append(f"held = tiles.load(a, (0, 0), ({M}, {K}))")
    for _ in range(2):
        sources = f"tiles.rows(a, 0, ({M}, {K})), tiles.columns(b, 0, ({K}, {K}))"
        options = f"stages={rng.integers(1, 5)}, start={rng.choice(['0', 'start'])}"
        lines.append(f"for step, (x, y) in enumerate(tiles.stream({sources}, {options})):")
        lines += indented(statements(rng, 0))
    lines += [f"tiles.store(out, ({i}, 0, 0), {name})" for i, name in enumerate(TOTALS)]
    return "\n".join(["def kernel(a, b, out, start):", *indented(lines)])


class Value(np.ndarray):
    """A tile never changes, and its product is a float32."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__

    def __matmul__(self, other):
        return np.matmul(self.astype(np.float32), other.astype(np.float32))


class InPython:
    zeros = staticmethod(lambda shape, dtype: np.zeros(shape, dtype).view(Value))
    load = staticmethod(lambda a, origin, shape: a[:, :K].view(Value))
    rows = staticmethod(lambda a, top, shape: np.hsplit(a.view(Value), ROUNDS))
    columns = staticmethod(lambda a, left, shape: np.vsplit(a.view(Value), ROUNDS))
    stream = staticmethod(lambda x, y, stages, start: list(zip(x, y, strict=True))[start // K :])
    store = staticmethod(lambda out, origin, tile: out.__setitem__(origin[0], tile))
    max = staticmethod(lambda tile, axis: tile.max(axis, keepdims=True))
    min = staticmethod(lambda tile, axis: tile.min(axis, keepdims=True))


def twice(x, y):
    return x @ y + x @ y


@pytest.mark.parametrize("seed", range(int(os.environ.get("TILE_SEEDS", 1))))
def test_a_random_program(path, seed):
    rng = np.random.default_rng(seed)
    text, scope = program(rng), {"np": np, "twice": twice}
    a, b = (rng.integers(-1, 2, s).astype(np.float16) for s in [(M, ROUNDS * K), (ROUNDS * K, K)])
    expected = np.zeros((4, M, K), np.float32)
    cuda.from_source(text, namespace=scope | {"tiles": InPython})(a, b, expected, K)
    kernel = cuda.jit(cuda.from_source(text, namespace=scope | {"tiles": tiles}))
    for how in ("padded", "shifted"):
        out = Placed(expected * 0)
        run(kernel, 1, 128 << seed % 2, Placed(a, how), Placed(b), out, K)
        # Sums of whole numbers are exact, unless they outgrow a float32.
        np.testing.assert_allclose(
            out.fetch(), expected, 0, abs(expected).max() // 2**20, err_msg=text
        )
