"""numba's ``@overload`` and its kin are honoured. numba's own CPU code is the oracle."""

import enum
import operator
from collections import namedtuple

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._language import numba_extending
from support import run_python
from support.language import on_device, result_type, verified  # noqa: F401
from support.registries import private_registries  # noqa: F401

numba = pytest.importorskip("numba")
extending = pytest.importorskip("numba.extending")
nb = numba.types

Point = namedtuple("Point", "x y")
Level = enum.IntEnum("Level", "LOW HIGH")


@pytest.mark.usefixtures("target")
def test_overloads_give_what_numba_gives():
    def size(x, scale=2): ...

    def folded(n): ...

    @extending.overload(size)
    def _(x, scale=2):
        if isinstance(x, nb.Array):
            dtype = x.dtype

            @extending.register_jitable
            def cast(n):
                return dtype(n)

            return lambda x, scale=2: cast(x.size * scale + size(x[0]))

    @extending.overload(size)
    def _(x, scale=2):
        if not isinstance(x, nb.Number):
            raise numba.TypingError("numbers only")
        bits = x.bitwidth
        return lambda x, scale=2: bits

    @extending.overload(size)
    def _(x, scale=2):
        if isinstance(x, nb.Number | nb.UnicodeType):
            return lambda x, scale=2: -1

    @extending.overload(folded, prefer_literal=True)
    def _(n):
        value = n.literal_value * 100 if isinstance(n, nb.IntegerLiteral) else -5
        return lambda n: value

    extending.overload_method(nb.Array, "from_end")(lambda a, n=1: lambda a, n=1: a[-n])
    extending.overload_attribute(nb.Array, "middle")(lambda a: lambda a: a[len(a) // 2])

    @extending.overload(operator.add)
    def _(p, q):
        if getattr(p, "instance_class", None) is Point:
            return lambda p, q: Point(p.x + q.x, p.y + q.y)

    def compute(a, n):
        return (
            (size(a, scale=100), size(a), size(1.0), size("text"), folded(3), folded(n)),
            (a.from_end(), a.from_end(n=2), a.middle, (Point(1, n) + Point(2, 3)).y),
        )

    given = np.int8([1, 2, 3]), 4
    assert on_device(compute)(*given) == numba.njit(compute)(*given)


def test_an_overload_gets_the_types_that_numba_would_give_it():
    def probe(*args): ...

    seen = []
    extending.overload(probe)(lambda *args: seen.extend(args) or (lambda *args: 0))
    record = np.zeros(1, np.dtype([("a", "f4"), ("b", "i2", 3)], align=True))
    values = (1, True, np.float32(1), 1j, None, (1, 2), (1, 2.0), Point(1, 2), Level.LOW, "text")
    values += (np.zeros((2, 2)).T, np.zeros(4)[::2], record, record[0], np.int8, np.dtype("f4"))
    result_type(lambda *args: probe(*args), *map(cuda.typeof, values))
    assert seen == list(map(numba.typeof, values))
    assert all(isinstance(t, nb.Type) for t in seen)


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("module", [extending, numba_extending], ids=["numba's", "replaced"])
def test_targets_and_literals(module):
    def where(): ...

    def only_cpu():
        return 4

    def length(text): ...

    def declared(x): ...

    def general(x):
        return x + 1

    for target, answer in (("cpu", 1), ("generic", 2), ("cuda", 3), ("gpu", 5)):
        module.overload(where, target=target, strict=False)(lambda answer=answer: lambda: answer)
    module.overload(only_cpu, target="cpu")(lambda: lambda: 0)
    module.overload(general, target="cuda")(lambda x: (lambda x: 0) if x == nb.float64 else None)
    assert module.register_jitable(general) is general

    module.overload(declared)(lambda x: (nb.uint8(x), lambda x: x))

    @module.overload(length)
    def _(text):
        if not isinstance(text, nb.Literal):
            raise numba.errors.ForceLiteralArg({0})
        found = len(str(text.literal_value))
        return lambda text: found

    def indirect(n):
        return length(n)

    def compute():
        return where(), only_cpu(), general(1), general(1.0), length("abc"), indirect(12345)

    assert on_device(compute)() == (3, 4, 2, 0, 3, 5)
    assert on_device(lambda: declared(300))() == 44


@pytest.mark.parametrize("module", [extending, numba_extending], ids=["numba's", "replaced"])
def test_refusals(module):
    def lowered(x): ...

    def mismatched(x, k=1): ...

    class Custom: ...

    @module.intrinsic
    def raw(context, x): ...

    for key in (lowered, Custom):
        module.type_callable(key)(lambda context: lambda x: x)
        module.lower_builtin(key, nb.int64)(lambda context, builder, signature, args: args[0])
    module.overload(mismatched)(lambda x, k=1: lambda x, k=2: x)
    for function in (lowered, raw, Custom):
        with pytest.raises(cuda.TypingError, match=r"builds LLVM IR.*cuda\.core\.jit\.extending"):
            result_type(lambda f: f(1), cuda.types.Constant(function))
    with pytest.raises(cuda.TypingError, match="the same parameters and defaults"):
        result_type(lambda: mismatched(1))


def test_with_no_numba_an_overload_gets_our_types():
    script = """
import sys, numpy as np
from cuda.core import jit as cuda
from cuda.core.jit._language.numba_extending import overload
def ndim(a): ...
@overload(ndim)
def choose(a):
    found = a.ndim if isinstance(a, cuda.types.Array) else -1
    return lambda a: found
@cuda.jit
def kernel(a):
    a[0] = ndim(a) * 10 + ndim(1)
kernel[1, 1](a := np.zeros(1))
assert a[0] == 9 and "numba" not in sys.modules
"""
    run_python("-c", script, env={"CUDA_CORE_JIT_TARGET": "cpu"})
