"""Seeded random programs give what Python gives under the documented rules."""

import builtins
import random
from types import SimpleNamespace

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import number_rules as rules
from support.language import NAMESPACE, launch, result_type

pytestmark = pytest.mark.usefixtures("target")

THREADS = 12


class Int64(int):
    """An integer that computes as int64 does in kernels."""


def _operator(sign, order):
    return lambda *pair: Int64(rules.apply(sign, *map(np.int64, pair[::order])))


for _name, _sign in {
    **{"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%"},
    **{"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"},
}.items():
    setattr(Int64, f"__{_name}__", _operator(_sign, 1))
    setattr(Int64, f"__r{_name}__", _operator(_sign, -1))
Int64.__neg__ = lambda x: 0 - x
Int64.__invert__ = lambda x: -1 - x
Int64.__abs__ = lambda x: -x if x < 0 else x

IN_PYTHON = {
    "cuda": SimpleNamespace(atomic=SimpleNamespace(add=lambda array, index, zero: None)),
    "int": Int64,
    "range": lambda *args: map(Int64, builtins.range(*args)),
    "min": lambda *args: Int64(builtins.min(args)),
    "max": lambda *args: Int64(builtins.max(args)),
}


class ControlFlow:
    """Programs that mix small, known ranges with huge ones, which is what range analysis meets."""

    LITERALS = (0, 1, 1, 2, 3, 4, 7, 8, -1, -2, -8, 31, 33, 255, 2**16, 2**31 - 1, -(2**31), 2**62)
    SIGNS = ("+", "+", "-", "-", "*", "//", "%", "&", "|", "^", "<<", ">>")

    def __init__(self, rng):
        self.rng, self.loops = rng, 0

    def name(self):
        return self.rng.choice("pqrs")

    def operand(self, depth):
        return (
            f"({self.rng.choice(self.LITERALS)})" if self.rng.random() < 0.5 else self.expr(depth)
        )

    def expr(self, depth=2):
        rng = self.rng
        if not depth or rng.random() < 0.2:
            return rng.choice(
                [self.name(), self.name(), "t", "m", "int(small[t])", "int(large[t])"]
            )
        x, y = self.expr(depth - 1), self.operand(depth - 1)
        if rng.random() < 0.7:
            return "({} {} {})".format(*((x, rng.choice(self.SIGNS), y)[:: rng.choice((1, 1, -1))]))
        return rng.choice(
            [
                *(f"(-{x})", f"(~{x})", f"abs({x})", f"min({x}, {y})", f"max({y}, {x})"),
                f"int({x} if {self.test(0)} else {y})",
                f"int(large[{x} % 16 - 8])",
                f"int(large.reshape(3, 4)[::-1][{x} % 6 - 3, {self.expr(0)} & 3])",
                f"int(helper({x}, {self.expr(0)}))",
            ]
        )

    def test(self, depth=2):
        rng, sign = self.rng, self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        if not depth or rng.random() < 0.5:
            return f"{self.expr(rng.randrange(2))} {sign} {self.operand(0)}"
        x, y = self.test(depth - 1), self.test(depth - 1)
        return rng.choice(
            [f"({x} and {y})", f"({x} or {y})", f"(not {x})", "flag", f"-9 < t - {self.name()} < 9"]
        )

    def block(self, depth, in_loop=False):
        lines = []
        for _ in range(self.rng.randrange(1, 4) + depth // 2):
            lines += self.statement(depth, in_loop)
        return ["  " + line for line in lines]

    def statement(self, depth, in_loop):
        rng, name = self.rng, self.name()
        kind = rng.randrange(11 if depth else 7)
        if kind < 3:
            return [f"{name} {rng.choice(['', '', '+', '-', '//'])}= int({self.operand(2)})"]
        if kind == 3:
            return [f"flag = {self.test()}"]
        if kind == 4:
            return [
                f"if {rng.choice((-8, 0))} <= {name} < 8: total = total * 3 + int(large[{name}])"
            ]
        if kind == 5:
            return [f"total = total * 5 + {self.expr()}"]
        if kind == 6:
            leave = rng.choice(["break", "continue"]) if in_loop else f"return total + {name}"
            return [f"if {self.test()}: {leave}"]
        if kind < 9:
            then, otherwise = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
            return [f"if {self.test()}:", *then, *(["else:", *otherwise] if kind == 7 else [])]
        body, self.loops = self.block(depth - 1, True), self.loops + 1
        otherwise = ["else:", *self.block(0, in_loop)] if rng.random() < 0.2 else []
        if kind == 9:
            step = rng.choice(["1", "2", "-1", "-3", "t % 3 + 1", "t % 2 * 4 - 2"])
            head = f"for {name} in range({self.expr(1)} % 7 - 3, {self.expr(1)} % 9 - 4, {step}):"
            atomic = ["  cuda.atomic.add(large, t, 0)"] * rng.randrange(2)  # It changes the form.
            return [head, *atomic, *body, *otherwise]
        count = f"n{self.loops}"
        head = [f"{count} = 0", f"while {count} < 4 and {self.test()}:", f"  {count} += 1"]
        return [*head, *body, *otherwise]

    def function(self, name):
        start = "  p, q, r, s, total, flag = t, int(3), t - 5, int(small[0]), int(0), t > 3"
        end = "  return total + p + 2 * q + 3 * r + 5 * s"
        return [f"def {name}(t, small, large, m):", start, *self.block(3), end]


def control_flow_source(seed, count):
    generator = ControlFlow(random.Random(seed))
    lines = ["def helper(x, y):", "  return x // 3 + (y & 15) if x < y else y % 5"]
    for n in range(count):
        lines += generator.function(f"f{n}")
    lines += ["def kernel(out, small, large, m):", "  t = int(cuda.threadIdx.x)"]
    return "\n".join([*lines, *(f"  out[{n}, t] = f{n}(t, small, large, m)" for n in range(count))])


def check_control_flow(seed, count=20):
    source = control_flow_source(seed, count)
    m = (2**30, 2**31, -(2**30), -(2**63))[seed % 4]  # a small launch, then one that is not
    small = np.array([0, 1, -1, 7, -8, 3, 127, -128, 2, 64, -3, 5], np.int8)
    large = np.array([5, -3, 2**31, 2**63 - 1, -(2**63), 0, 2**32 + 1, -1, 9, -(2**31) - 1, 1, 77])
    out = np.zeros((count, THREADS), np.int64)
    launch(
        cuda.jit(cuda.from_source(source, namespace=NAMESPACE)), 1, THREADS, out, small, large, m
    )
    scope = dict(IN_PYTHON)
    exec(source, scope)
    for n in range(count):
        expected = [scope[f"f{n}"](Int64(t), small, large, Int64(m)) for t in range(THREADS)]
        assert out[n].tolist() == expected, f"f{n} of seed {seed}"


@pytest.mark.parametrize("seed", range(4))
def test_control_flow(seed):
    check_control_flow(seed)


def expression(rng, depth, columns):
    """Return the text of an expression and its value in each thread."""
    if not depth:
        dtype = rng.choice(rules.REAL_DTYPES)
        shift = rng.randrange(rules.EDGES)
        return f"a_{dtype}[t - {shift}]", np.roll(columns[f"a_{dtype}"], shift)
    while True:
        (x, xs), (y, ys) = (expression(rng, rng.randrange(depth), columns) for _ in range(2))
        sign = rng.choice(rules.SIGNS)
        dtype = rules.result_dtype(sign, xs.dtype, ys.dtype)
        # A GPU fuses a product with a sum, and rounds powers in its own way.
        if dtype and not (dtype.kind == "f" and (sign == "**" or (sign in "+-" and "*" in x + y))):
            values = [rules.apply(sign, p, q) for p, q in zip(xs, ys, strict=True)]
            return f"({x} {sign} {y})", np.array(values, dtype)


@pytest.mark.parametrize("seed", range(2))
def test_typed_expressions(seed):
    rng = random.Random(seed)
    columns = {f"a_{dtype}": rules.edge_values(dtype) for dtype in rules.REAL_DTYPES}
    cases = [expression(rng, 3, columns) for _ in range(100)]
    outputs = {f"out_{d}": np.zeros((len(cases), rules.EDGES), d) for d in rules.REAL_DTYPES}
    lines = [f"def kernel({', '.join([*columns, *outputs])}):", "t = cuda.threadIdx.x"]
    for row, (text, values) in enumerate(cases):
        func = cuda.from_source(f"def f(t, {', '.join(columns)}): return {text}")
        assert result_type(func, "i4", *map(cuda.typeof, columns.values())).dtype == values.dtype
        lines.append(f"out_{values.dtype}[{row}, t] = {text}")
    kernel = cuda.jit(cuda.from_source("\n ".join(lines), namespace=NAMESPACE))
    launch(kernel, 1, rules.EDGES, *columns.values(), *outputs.values())
    for row, (text, values) in enumerate(cases):
        np.testing.assert_array_equal(outputs[f"out_{values.dtype}"][row], values, err_msg=text)
