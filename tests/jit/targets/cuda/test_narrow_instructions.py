"""Which instructions floats of 16 and 8 bits get on each architecture. No GPU is needed."""

import math
import re

import pytest

from cuda.core import Program
from cuda.core import jit as cuda
from support.language import generated

COMMON = "mul.rn.f16 neg.f16 abs.f16 fma.rn.f16 setp.lt.f16 setp.neu.f16"
#: The first architecture that has each.
FIRST = {
    **dict.fromkeys(COMMON.split(), 75),
    **dict.fromkeys(("add.f16", "sub.f16", "cvt.rn.bf16.f32", "fma.rn.bf16"), 80),
    **dict.fromkeys(("cvt.rn.satfinite.e4m3x2.f32", "cvt.rn.satfinite.e5m2x2.f32"), 89),
    **dict.fromkeys(("add.bf16", "sub.bf16", "mul.rn.bf16", "atom.add.noftz.bf16"), 90),
}


def build(kernel, signature, arch, target, **options):
    source = generated(kernel, signature, **options).source
    flags = {"arch": f"sm_{arch}", "std": "c++17", "minimal": True}
    return Program(source, "c++", flags).compile(target).code


def everything(h, b, e4, e5, scale, wide):
    for a in (h, b):
        a[0] = cuda.fma(a[1] * a[2] + a[3], -a[4], abs(a[5] - a[6]))
        a[7] = (a[1] < a[2]) + (a[3] != a[4])
        cuda.atomic.add(a, 8, a[9])
    e4[0], e5[0], scale[0], b[10] = e5[1] * wide, e4[1], b[1] * scale[1], int(wide)


@pytest.mark.parametrize("arch", [75, 80, 89, 90])
def test_each_architecture_gets_what_it_has(arch):
    signature = "f2[:], bfloat16[:], float8_e4m3fn[:], float8_e5m2[:], float8_e8m0fnu[:], f8"
    words = set(build(everything, signature, arch, "ptx").decode().split())
    assert words & set(FIRST) == {name for name, first in FIRST.items() if first <= arch}
    assert ({"add.rn.f16", "sub.rn.f16"} <= words) == (arch == 75)
    assert build(everything, signature, arch, "cubin")


@pytest.mark.parametrize(("name", "suffix"), [("float16", "f16"), ("bfloat16", "bf16")])
def test_a_product_names_its_rounding_wherever_a_sum_could_take_it(name, suffix):
    def alone(a):
        a[0] = a[1] * a[2]

    def summed(a):
        alone(a)
        a[3] -= a[0]

    for kernel, expected in ((alone, "mul."), (summed, "mul.rn.")):
        ptx = build(kernel, f"{name}[:],", 90, "ptx").decode()
        assert re.findall(rf"(mul\.[a-z.]*){suffix} ", ptx) == [expected]


@pytest.mark.parametrize("fastmath", [False, True])
def test_tanh_is_approximate_only_under_fastmath(fastmath):
    def kernel(a):
        a[0] = math.tanh(a[1])

    assert (b"tanh.approx.f32" in build(kernel, "f4[:],", 75, "ptx", fastmath=fastmath)) == fastmath
