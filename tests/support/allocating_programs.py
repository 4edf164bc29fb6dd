"""Seeded random programs that allocate under branches, loops, calls, tuples and raises."""

import random

import numpy as np

from cuda.core import jit as cuda
from cuda.core.jit._compiler import pipeline

from .language import NAMESPACE, launch

INPUTS = range(6)

HELPERS = """
def make(n, x): return np.full(n, x % 97)
def same(a): return a
def first(a, b): return a
def pick(a, b, x): return a[1:] if x % 2 and len(a) > 1 else b
def both(a, x):
    b = a.copy()
    if x % 3 == 0:
        return b, b
    if x % 37 == 1:
        raise ValueError
    return a[::-1], b
def again(a, depth): return a if depth == 0 else again(a + 1, depth - 1)[:]
def maybe(a, x):
    if x % 2:
        return a * 2
"""


class _Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def name(self):
        return self.rng.choice("abc")

    def number(self):
        return self.rng.choice(["k", "total", f"{self.name()}[0]", f"len({self.name()})"])

    def array(self, depth=2):
        rng, x = self.rng, self.number()
        if not depth or rng.random() < 0.3:
            leaves = [self.name(), self.name(), "given", "pair[0]", "pair[1]", "pair[k % 2]"]
            return rng.choice(
                [*leaves, f"make(k + 1, {x})", f"np.array([{x}, 2])", "np.arange(k + 2)"]
            )
        a, b = self.array(depth - 1), self.array(depth - 1)
        views = [f"{a}[::-1]", f"{a}[:2]", f"same({a})", f"first({a}, {b})", f"pick({a}, {b}, {x})"]
        made = [f"({a} + {b}[0])", f"{a}.copy()", f"both({a}, {x})[1]", f"again({a}, k % 3)"]
        return rng.choice([*views, *made, f"({a} if {x} % 2 else {b})"])

    def block(self, depth, in_loop=False):
        statements = [self.statement(depth, in_loop) for _ in range(self.rng.randrange(2, 4))]
        return [" " + line for lines in statements for line in lines]

    def statement(self, depth, in_loop):
        rng, name, test = self.rng, self.name(), f"{self.number()} % 3 == 0"
        if depth and rng.random() < 0.5:
            body = self.block(depth - 1, True)
            return rng.choice(
                [
                    [
                        f"if {test}:",
                        *self.block(depth - 1, in_loop),
                        "else:",
                        *self.block(0, in_loop),
                    ],
                    ["for _ in range(k % 3 + 1):", *body],
                    [f"for {name} in ({self.array(1)}, {self.array(1)}):", *body],
                    [f"for item in {self.array(1)}[:2]:", " total += item", *body],
                ]
            )
        leave = ["break", "continue"] if in_loop else []
        leave += [f"return {self.array(1)}, total", "assert total % 5"]
        return [
            rng.choice(
                [
                    *[f"{name} = {self.array()}"] * 3,
                    f"{name}, {self.name()} = {self.array(1)}, {self.array(0)}",
                    f"{name}, {self.name()} = both({self.array(1)}, {self.number()})",
                    f"pair = {self.array(1)}, pair[0]",
                    f"{self.array(1)}[-1] = total % 89",
                    f"total = (total * 7 + {self.array()}.sum()) % 1009",
                    f"if {test}: {rng.choice(leave)}",
                    f"if (found := maybe({name}, {self.number()})) is not None: total += found[0]",
                ]
            )
        ]

    def function(self, name):
        start = " a, b, c, pair, total = given, make(2, k), np.ones(3, np.int64), (given, given), k"
        end = " return a, total + b.sum() + c.sum() + pair[0][0] + pair[1][0]"
        return [f"def {name}(given, k):", start, *self.block(2), *self.block(2), end]


def program(seed, count):
    generator = _Generator(seed)
    lines = [HELPERS, *(line for n in range(count) for line in generator.function(f"f{n}"))]
    lines += ["def kernel(which, given, k, out):"]
    lines += [f" if which == {n}: a, total = f{n}(given, k)" for n in range(count)]
    return cuda.from_source("\n".join([*lines, " out[0] = a.sum() + total"]), namespace=NAMESPACE)


def outcome(run, which, k):
    given, out = np.arange(3, 7), np.zeros(1, np.int64)
    try:
        run(which, given, k, out)
    except (ValueError, AssertionError) as error:
        return type(error).__name__
    return [*given.tolist(), int(out[0])]


def check(seed, count, prune=True):
    """Compare with Python, and return how many arrays each launch allocated. Stats must be on."""
    func, counts = program(seed, count), []
    kernel, pipeline.prune_counts = cuda.jit(func, nrt=True), prune
    try:
        for which in range(count):
            for k in INPUTS:
                before = cuda.rtsys.get_allocation_stats()
                got = outcome(lambda *args: launch(kernel, 1, 1, *args), which, k)
                after = cuda.rtsys.get_allocation_stats()
                where = f"f{which} of seed {seed}, with k = {k}"
                assert got == outcome(func, which, k), where
                assert after.alloc - before.alloc == after.free - before.free, where
                counts.append(after.alloc - before.alloc)
    finally:
        pipeline.prune_counts = True
    return counts
