"""What the compiler makes: the IR, the kernel's parameters, and the code that it leaves out.

After a deliberate change to the IR, run with UPDATE_GOLDEN=1 and review the differences.
"""

import os
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from cuda.core import Program
from cuda.core import jit as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler import Definition, compile_device, ir, pipeline
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.ir import verifier
from cuda.core.jit._typing.signatures import as_signature
from support.language import NAMESPACE, cubin, generated, launch

GOLDEN = Path(__file__).with_name("golden")
SEPARATOR = "\n# ---- IR ----\n"


@pytest.mark.parametrize("path", sorted(GOLDEN.glob("*.txt")), ids=lambda path: path.stem)
def test_golden_ir(path):
    """Each file holds a signature, a program, and the IR after all passes."""
    program, _, expected = path.read_text("utf-8").partition(SEPARATOR)
    got = generated(program, program.splitlines()[0].lstrip("# ")).dump()
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(program + SEPARATOR + got, "utf-8")
    assert got == expected


def test_the_verifier_finds_a_broken_pass(monkeypatch):
    def break_it(stage, functions):
        store = next(s for s in ir.walk(functions[0].body) if getattr(s, "opcode", 0) is oc.STORE)
        store.args[2] = ir.Const(types.int8, 1)

    monkeypatch.setattr(pipeline, "observers", [break_it, *pipeline.observers])
    with pytest.raises(verifier.InvalidIR, match="store in f"):
        generated("def f(a): a[0] = 1", "(f4[::1],)")


def test_only_what_is_read_is_passed():
    source = """
        def columns(a, unused): return a.shape[1]
        def kernel(flag, a, pair, b, unused):
            if flag:
                b[1] = columns(a, unused) + pair[1][0]
    """
    compiled = generated(source, "(b1, f4[:, ::1], Tuple((i8, UniTuple(i2, 2))), f8[:], f8[:])")
    assert [(p.field, p.argument, p.path, p.axis, p.offset) for p in compiled.parameters] == [
        ("value", 0, (), 0, 0),
        ("shape", 1, (), 1, 8),
        ("value", 2, (1, 0), 0, 16),
        ("data", 3, (), 0, 24),
        ("stride", 3, (), 0, 32),
    ]
    assert compiled.parameter_bytes == 40


@pytest.mark.parametrize(
    ("body", "written"),
    {
        "print(a[0, 0])": "",
        "row(a, 0)[0] = row(b, 0)[0]": "a",
        "x = a if n else b; x[0, 0] = c[0, 0]": "ab",
        "cuda.atomic.add(c.T, (0, 0), a[0, 0])": "c",
        "a[1:] += b.reshape(1, -1)": "a",
        "rotate(a, b, c, n)": "abc",
        "print(b.ctypes.data)": "b",
    }.items(),
)
def test_which_arguments_may_be_written(body, written):
    source = f"""
        def row(x, i): return x[i]
        def rotate(x, y, z, n):
            if n: rotate(y, z, x, n - 1)
            else: x[0, 0] = 1
        def kernel(a, b, c, n): {body}
    """
    compiled = generated(source, "(f4[:, ::1], f4[:, ::1], f4[:, ::1], i8)")
    assert compiled.written == {("abc".index(name),) for name in written}


@pytest.mark.parametrize(
    ("body", "checks"),
    {
        "a[i] = 0": False,
        "a[n] = 0": True,
        "a[i - 1] = 0": True,
        "if n >= 0: a[n] = 0": False,
        "if 0 < i < len(a) - 1: a[i - 1] = a[i + 1]": False,
        "if i < 1 or n < 0: return\n a[i - 1] = a[n]": False,
        "for k in range(i, n, cuda.gridsize(1)): a[k] = 0": False,
        "for k in range(len(a) - 1, -1, -1): a[k] = 0": False,
        "while i < a.size: a[i] = 0; i += cuda.gridsize(1)": False,
        "while i < n: a[i] = 0; i += cuda.gridsize(1)": True,
        "s = cuda.blockDim.x\n while s: a[i + s] = 0; s //= 2": False,
        "a[n % len(a)] = a[n & 7]": False,
        "put(a, i); put(a, 3)": False,
        "put(a, i); put(a, n)": True,
    }.items(),
)
def test_an_index_is_checked_for_sign_only_if_it_may_be_negative(body, checks):
    source = f"def put(a, i): a[i] = 0\ndef kernel(a, n):\n i = cuda.grid(1)\n {body}"
    compiled = generated(source, "(f4[::1], i8)")
    assert ("wrap(" in compiled.dump()) == checks
    assert not compiled.raises


@pytest.mark.parametrize("small", [False, True])
def test_a_strided_loop_with_an_atomic_is_unrolled(small):
    source = """
        def kernel(counts, x):
            for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
                cuda.atomic.add(counts, x[i], 1)
    """
    compiled = generated(source, "(i4[::1], u1[::1])", small)
    ptx = Program(compiled.source, "c++", {"arch": "sm_90", "minimal": True}).compile("ptx").code
    assert ptx.count(b"ld.global") >= 4


def test_a_plain_kernel_gets_no_helper_and_no_hidden_parameter():
    compiled = generated("def f(a, x):\n a[cuda.grid(1)] *= x", "(f4[::1], f4)")
    assert "cc_" not in compiled.source and "#include" not in compiled.source
    assert [p.field for p in compiled.parameters] == ["data", "value"]
    assert not (compiled.raises or compiled.needs_nrt or compiled.cooperative)


def test_a_small_launch_does_its_arithmetic_in_32_bits():
    source = """
        def kernel(a, b, n):
            x, y = cuda.grid(2)
            steps = 0
            while steps < n and a[y, x - 1] > 0:
                steps += 1
            for i in range(x, n, cuda.gridsize(1)):
                b[i, y] = steps // 3
    """
    small = generated(source, "(f4[:, ::1], i4[:, :], i8)", small=True)
    arithmetic = [line for line in small.dump().splitlines() if re.search(r" (add|mul|lt)\(", line)]
    assert arithmetic and all(line.endswith("narrow") for line in arithmetic)
    assert (
        small.for_any_launch().source == generated(source, small.signature).source != small.source
    )


def test_launches_on_either_side_of_small(target):
    factor = [3]

    @cuda.jit
    def kernel(out, n, wide):
        if cuda.blockIdx.x == cuda.gridDim.x - 1:
            out[:] = n + n, n * factor[0], wide.shape[0] + len(wide), cuda.gridDim.x << 11

    out = np.zeros(4, np.int64)
    for blocks, n, extent in [
        *[(1, n, 1) for n in (2**30, -(2**30), 2**30 + 1, -(2**30) - 1, 2**40)],
        *[(1, np.int32(2**31 - 1), 1), (1, np.uint32(2**32 - 1), 1), (1, np.int64(2**40), 1)],
        *[(1, 1, 2**30), (1, 1, 2**31), (2**20, 1, 1), (2**20 + 1, 1, 1), (2**21, 1, 1)],
    ]:
        launch(kernel, blocks, 1, out, n, cuda.device_array((extent, 0)))
        assert out.tolist() == [2 * int(n), 3 * int(n), 2 * extent, blocks << 11]
        if n == -(2**30):
            factor[0] = 4  # The variant that is compiled next must not see this.
        elif n == 2**40:
            factor[0] = 3
    kernel.forall(2**21, 1)(out, 1, cuda.device_array((1, 0)))
    assert out[3] == 2**32


@pytest.mark.gpu
def test_a_short_view_across_a_large_array():
    @cuda.jit
    def kernel(a):
        a[cuda.threadIdx.x, 1] = 7

    a = cuda.device_array((5, 2**29 + 8), np.uint8)
    launch(kernel, 1, 5, a[:, :2])
    assert [a[row, 1] for row in range(5)] == [7] * 5


def ptx(compiled):
    options = {"arch": "compute_90", "relocatable_device_code": True, "std": "c++17"}
    return Program(compiled.source, "c++", options).compile("ptx").code.decode()


def test_widening_is_listed_and_weak_literals_avoid_it():
    source = """\
        def kernel(x, y, n):
            i = cuda.grid(1)
            total = 0.0
            for _ in range(n):
                total += x[i]
            y[i] = x[i] * 0.1 + y[i]
            y[i] += total if x[i] > 0.5 else 1
    """
    strong = generated(source, "(f4[:], f4[:], i8)")
    assert [(w.line, w.text) for w in strong.widenings][:2] == [
        (5, "total += x[i]"),
        (6, "y[i] = x[i] * 0.1 + y[i]"),
    ]
    assert "f64" in ptx(strong)
    weak = generated(source, "(f4[:], f4[:], i8)", literals="weak")
    assert not weak.widenings and "f64" not in ptx(weak)
    assert not generated("def f(x, y): y[0] = np.float64(x[0]) * 2", "(f4[:], f8[:])").widenings


def test_options_reach_the_code():
    source = "def f(a): a[0] = math.sin(a[0])"
    assert "sin.approx" in ptx(generated(source, "(f4[:],)", fastmath=True))
    assert "sin.approx" not in ptx(generated(source, "(f4[:],)"))
    bounded = ptx(generated(source, "(f4[:],)", launch_bounds=(128, 2)))
    assert ".maxntid 128" in bounded and ".minnctapersm 2" in bounded


@pytest.mark.parametrize("abi", ["c", "numba"])
def test_a_device_function_for_cuda_cpp(target, tmp_path, abi):
    def stats(a, scale):
        assert scale > 0
        return a.sum() * scale, a[1:], len(a)

    compiled = compile_device(Definition(stats), as_signature("(f4[:], i4)"), abi=abi)
    assert compiled.entry == "stats"
    assert [t.name for t in compiled.signature.return_type.types[::2]] == ["float64", "int64"]
    (tmp_path / "stats.cu").write_text(compiled.source)
    declared = cuda.declare_device("stats", compiled.signature, str(tmp_path / "stats.cu"), abi=abi)

    @cuda.jit
    def kernel(a, out):
        total, rest, count = declared(a[::2], 3)
        out[:] = total, rest[0], count

    out = np.zeros(3)
    launch(kernel, 1, 1, np.arange(6, dtype="f4"), out)
    assert out.tolist() == [18, 2, 3]


def long_kernel(size):
    lines = ["def kernel(a, n):", " x0 = a[0]"]
    for k in range(1, size):
        lines += [f" x{k} = x{k - 1} + f{k}(a, n)", f" if x{k} > n: x{k} = a[{k}] + x{k // 2}"]
        lines += [f" for i in range(n): x{k} += a[i]"]
    helpers = [f"def f{k}(a, n): return a[n] * {k}" for k in range(size)]
    return cuda.from_source("\n".join([*helpers, *lines, f" a[0] = x{size - 1}"]), None, NAMESPACE)


def test_memory_grows_in_proportion_to_the_kernel():
    peaks = []
    for size in (20, 20, 200):
        func = long_kernel(size)
        tracemalloc.start()
        generated(func, "(f4[::1], i8)")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 12 * peaks[1]


def test_the_same_program_gives_the_same_code():
    first, second = (generated(long_kernel(5), "(f4[::1], i8)") for _ in range(2))
    assert first.source == second.source and cubin(first) == cubin(second)


@pytest.mark.gpu
def test_a_thread_for_each_of_more_than_two_billion_bytes():
    @cuda.jit
    def kernel(a):
        i = cuda.grid(1)
        if i < a.size:
            a[i] = (i >> 31) + cuda.blockIdx.x * cuda.blockDim.x // 2**31 + 1

    a = cuda.device_array(2**31 + 64, np.uint8)
    launch(kernel, 2**21 + 1, 1024, a)
    assert a[-65:].copy_to_host().tolist() == [1] + [3] * 64


def test_a_counted_loop_makes_the_rounds_of_its_range(target):
    @cuda.jit
    def rounds(out, start, stop, step):
        for i in range(start, stop, max(step, 1)):
            cuda.atomic.add(out, 0, 1)
            out[1] = i

    high = 2**63 - 1
    cases = [(0, 10, 3), (0, 9, 3), (5, 5, 1), (5, 0, 1), (-7, 7, 5), (-(2**30), 2**30, 2**30)]
    for case in [*cases, (1, 9, high), (high - 5, high, 4), (-high - 1, high, high)]:
        out, expected = np.zeros(2, np.int64), range(*case)
        launch(rounds, 1, 1, out, *case)
        assert out.tolist() == [len(expected), expected[-1] if expected else 0]


@pytest.mark.parametrize(
    ("call", "faults"),
    {
        "count(mine)": True,
        "count(a); twice(mine[1:])": True,
        "count(same(mine))": True,
        "count(a); twice(cuda.shared.array(2, np.int32))": False,
        "count(mine if a[0] > 9 else a)": False,
        "count(mine if a[0] > 9 else np.zeros(a[1], np.int32))": False,
        "count(or_new(mine, a[0]))": False,
    }.items(),
)
def test_an_atomic_that_must_be_on_a_local_array_is_refused(call, faults):
    source = f"""
        def count(x): cuda.atomic.add(x, 0, 1)
        def twice(x): count(x); count(x)
        def same(x): return x
        def or_new(x, n): return np.zeros(n, np.int32) if n else x
        def kernel(a):
            mine = cuda.local.array(2, np.int32)
            {call}
    """
    if faults:
        with pytest.raises(cuda.TypingError, match=r"(?s)to a local array.*def count"):
            generated(source, "(i4[::1],)")
    else:
        assert "atomicAdd" in generated(source, "(i4[::1],)").source
