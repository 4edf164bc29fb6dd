"""The checker finds each kind of fault, says where it is, and is silent once it is mended."""

import dataclasses
import inspect
import operator
import re

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import run_python

N = 64


@pytest.fixture(autouse=True)
def checked(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    monkeypatch.setattr(cuda.config, "CHECK", True)


def fault(func, grid, block, *args, shared=0):
    with pytest.raises(cuda.CheckError) as caught:
        cuda.jit(func)[grid, block, 0, shared](*args)
    return caught.value


def line_of(func, text):
    lines, first = inspect.getsourcelines(func)
    return __file__, first + next(i for i, line in enumerate(lines) if text in line)


def test_a_race_names_both_lines_both_threads_the_array_and_the_index():
    def transpose(out):
        tile = cuda.shared.array((2, 2), np.int64)
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        tile[y, x] = 0
        cuda.syncthreads()
        tile[y, x] = x
        out[y, x] = tile[x, y]

    error = fault(transpose, 1, (2, 2), np.zeros((2, 2)))
    assert (error.array, error.index) == ("tile", (1, 0))
    assert error.threads == (((0, 0, 0), (1, 0, 0)), ((0, 0, 0), (0, 1, 0)))
    assert error.lines == (line_of(transpose, "out[y"), line_of(transpose, "] = x"))
    assert str(error).splitlines() == [
        "a data race on tile[1, 0], in shared memory",
        "  thread (1, 0, 0) of block (0, 0, 0) reads it",
        f'    File "{__file__}", line {error.lines[0][1]}, in transpose',
        "      out[y, x] = tile[x, y]",
        "  thread (0, 1, 0) of block (0, 0, 0) writes it",
        f'    File "{__file__}", line {error.lines[1][1]}, in transpose',
        "      tile[y, x] = x",
        "Put cuda.syncthreads() between them, or use atomics.",
    ]


# Correct kernels of (data, out), for 4 blocks of 64 threads. Each line that ends in a comment is
# needed: the text after `instead` is a wrong line for it, and the others can be left out.
CORRECT = {
    "tree": """
        part = cuda.shared.array(64, np.int64)
        part[t] = data[i]
        step = 32
        while step:
            cuda.syncthreads()  # needed
            if t < step:
                part[t] += part[t + step]
            step >>= 1
        if t == 0:
            cuda.atomic.add(out, 0, part[0])  # instead out[0] += part[0]
    """,
    "tile in a loop": """
        tile = cuda.shared.array(0, np.uint8)
        for turn in range(2):
            tile[t] = data[i] + turn
            cuda.syncthreads()  # needed
            out[i] += tile[63 - t]
            cuda.syncthreads()  # needed
    """,
    "histogram": """
        bins = cuda.shared.array(8, np.int32)
        if t < 8:
            bins[t] = 0  # needed
        cuda.syncthreads()  # needed
        cuda.atomic.add(bins, data[i] % 8, 1)  # instead bins[data[i] % 8] += 1
        cuda.syncthreads()  # needed
        if t == 63:
            out[b] = bins.sum()
    """,
    "within a warp": """
        part = cuda.shared.array(64, np.int64)
        part[t] = data[i]
        cuda.syncwarp()  # instead cuda.syncwarp(0xFFFF << (t & 16))
        out[i] = part[t ^ 16]
        cuda.syncthreads()  # instead cuda.syncwarp()
        part[t ^ 32] = 0
    """,
    "through a third lane": """
        if t == 0:
            out[b] = 1
        if t < 2:
            cuda.syncwarp(3)  # needed
        if 0 < t < 3:
            cuda.syncwarp(6)  # needed
        if t == 2:
            out[b] += 1
    """,
    "many readers": """
        value = out[b]
        cuda.syncthreads()  # instead cuda.syncwarp()
        if t == 0:
            out[b] = value + 1
        data[i] = value
    """,
    "the last block": """
        is_last = cuda.shared.array(1, np.bool_)
        data[i] = i
        cuda.syncthreads()  # needed
        if t == 0:
            cuda.threadfence()  # instead cuda.threadfence_block()
            is_last[0] = cuda.atomic.add(out, 0, 1) == 3
        cuda.syncthreads()  # needed
        if is_last[0]:
            out[1 + t] = data[t::64].sum()
            if t == 0:
                out[0] = 0
    """,
    "each thread fences": """
        data[i] = i
        cuda.threadfence()  # needed
        cuda.syncthreads()  # needed
        if t == 0 and cuda.atomic.add(out, 0, 1) == 3:
            out[1] = data.sum()
    """,
    "a lock": """
        while cuda.atomic.cas(out, 0, 0, 1) != 0:
            pass
        cuda.threadfence()
        out[1] += 1
        cuda.threadfence()  # needed
        cuda.atomic.exch(out, 0, 0)
    """,
    "a chain of flags": """
        if t == 0:
            while b and cuda.ldcv(out, b - 1) == 0:  # instead while False:
                pass
            data[b] = data[0] + data[b - 1] if b else 5
            cuda.threadfence()  # needed
            cuda.atomic.exch(out, b, 1)
    """,
    "the grid": """
        data[i] = i
        cuda.cg.this_grid().sync()  # instead cuda.syncthreads()
        out[i] = data[255 - i]
    """,
    "bytes of one word": """
        small = out.view(np.uint8)
        small[i] = 1
        cuda.syncthreads()  # needed
        if t < 8:
            data[i] = out[8 * b + t]
    """,
    "vectors": """
        if t % 2 == 0:
            cuda.store_vector(data, i, (1, 2))
        cuda.syncthreads()  # needed
        out[i] = data[i] + sum(cuda.load_vector(data, i & -2, 2))
    """,
    "slices": """
        if t == 0:
            data[i : i + 64] = 7
        cuda.syncthreads()  # needed
        out[i] = data[64 * b : 64 * b + 64].max()
    """,
    "private arrays": """
        mine, new = cuda.local.array(3, np.int64), np.empty(t + 1, np.int16)
        mine[:2] = 1
        mine[2] = 2  # needed
        new[:] = 3  # instead new[1:] = 3
        out[i] = mine.sum() + new.sum()
    """,
    "collectives": """
        data[i] = cuda.warp.scan(t, operator.add) + cuda.warp.sort(-t)
        for turn in range(2):  # instead for turn in range(t):
            out[i] += cuda.block.reduce(t, max) + cuda.block.scan(t, max) + cuda.block.sort(-t)
        out[i] += data[i ^ 32]
    """,
}


def run(lines):
    start = (
        "def kernel(data, out):\n    i, t, b = cuda.grid(1), cuda.threadIdx.x, cuda.blockIdx.x\n"
    )
    text = start + "".join(line[4:] + "\n" for line in lines)
    names = {"cuda": cuda, "np": np, "operator": operator}
    data, out = np.arange(4 * N), np.zeros(4 * N, np.int64)
    cuda.jit(cuda.from_source(text, namespace=names))[4, N, 0, N](data, out)
    return data, out


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_passes_and_each_of_its_mutants_fails(name, monkeypatch):
    lines = CORRECT[name].strip("\n").rstrip().splitlines()
    results = run(lines)
    for number, line in enumerate(lines):
        if found := re.fullmatch(r"( *).*  # (?:needed|instead (.*))", line):
            with pytest.raises(cuda.CheckError):
                run([*lines[:number], found[1] + (found[2] or "pass"), *lines[number + 1 :]])
                pytest.fail(f"nothing was found without: {line}")
    monkeypatch.setattr(cuda.config, "CHECK", False)
    np.testing.assert_array_equal(results, run(lines))


ACCESSES = {
    "read": "out[i] = data[0]",
    "write": "data[0] = i",
    "atomic": "cuda.atomic.add(data, 0, 1)",
}


@pytest.mark.parametrize("first", ACCESSES)
@pytest.mark.parametrize("second", ACCESSES)
def test_a_race_is_found_whichever_thread_runs_first(first, second):
    text = f"def kernel(data, out, one, two):\n i = cuda.grid(1)\n if i == one: {ACCESSES[first]}\n"
    text += f" if i == two: {ACCESSES[second]}"
    kernel = cuda.jit(cuda.from_source(text, namespace={"cuda": cuda}))[2, N]
    for threads in (0, 1), (1, 0), (3, 40), (N + 1, 2), (2 * N - 1, 0):
        if first == second != "write":
            kernel(np.zeros(1), np.zeros(2 * N), *threads)
            continue
        with pytest.raises(cuda.CheckError, match=r"race on data\[0\], in global") as caught:
            kernel(np.zeros(1), np.zeros(2 * N), *threads)
        assert {N * b[0] + t[0] for b, t in caught.value.threads} == set(threads)


def test_the_index_is_that_in_the_kernels_argument():
    def bump(row):
        row[1] += 1

    def kernel(pair):
        bump(pair[1][2])

    whole = cuda.to_device(np.zeros((6, 8)))
    for view in whole, whole[::-1, ::-2], cuda.to_device(np.zeros((6, 8), order="F")):
        error = fault(kernel, 2, 1, (whole[:0], view))
        assert error.array == "pair[1]"
        assert (error.index, error.lines) == ((2, 1), (line_of(bump, "+="),) * 2)
        assert "No barrier orders two blocks" in str(error)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("a[0, t] = 1", "index 3 is out of bounds for axis 1 of a, with size 3"),
        ("a[-t - 1, 0] = 1", "index -3 is out of bounds for axis 0 of a, with size 2"),
        ("a[1][t] = 1", "index 3 is out of bounds for axis 0 of a view of a, with size 3"),
        ("a.flat[2 * t] = 1", "index 6 is out of bounds"),
        ("cuda.atomic.add(a, (t, 0), 1)", "index 2 is out of bounds for axis 0 of a"),
        ("s[t + 2] = 1", "index 4 is out of bounds for axis 0 of s, with size 4"),
        ("d[t] = 1", "index 2 is out of bounds for axis 0 of d, with size 2"),
        ("mine[t] = 1", "index 2 is out of bounds for axis 0 of mine"),
        ("mine[0] = (1, 2)[t]", "index 2 is out of bounds for axis 0 of a tuple"),
        ("a[t % 2, t // 2] = a[1, 2 + t]", "index 3"),
    ],
)
def test_bounds(use, message):
    text = f"""def kernel(a):
    t, s, d = cuda.threadIdx.x, cuda.shared.array(4, "i4"), cuda.shared.array(0, "i4")
    mine = cuda.local.array(2, "f8")
    {use}"""
    error = fault(
        cuda.from_source(text, namespace={"cuda": cuda}), 1, 4, np.zeros((2, 3)), shared=8
    )
    assert message in str(error)
    assert use in str(error)


def test_structs_that_change():
    @dataclasses.dataclass
    class Cursor:
        items: np.ndarray
        place: float = 0

        def put(self, value):
            self.items[int(self.place)] = value
            self.place += 0.5

    def kernel(given, step):
        mine = Cursor(given.items, cuda.threadIdx.x * step)
        for value in range(4):
            mine.put(value)

    given = Cursor(np.zeros(8))
    cuda.jit(kernel)[1, 4](given, 2)
    assert given.items.tolist() == [1, 3] * 4
    error = fault(kernel, 1, 4, given, 1)
    assert (error.array, error.index) == ("given.items", (1,))


def test_a_kernels_own_exceptions_come_first():
    def kernel(a):
        if cuda.threadIdx.x == 1:
            a[5] = 1
        cuda.syncthreads()

    with pytest.raises(IndexError, match="index 5"):
        cuda.jit(kernel, boundscheck=True)[1, 4](np.zeros(2))


@pytest.mark.parametrize(
    ("make", "space"),
    [
        ("cuda.shared.array((2, 3), 'f4')", "shared"),
        ("cuda.local.array((2, 3), 'f4')", "local"),
        ("np.empty((2, 3), 'i1')", "allocated"),
        ("np.empty((2, len(out) + 1))", "allocated"),
    ],
)
def test_unwritten_memory_even_where_an_earlier_block_wrote(make, space):
    text = f"""def kernel(out):
    new = {make}
    new[1, 2 - cuda.blockIdx.x] = 1
    out[cuda.blockIdx.x] = new[1, 2]"""
    error = fault(cuda.from_source(text, namespace={"cuda": cuda, "np": np}), 2, 1, np.zeros(2))
    assert f"a read of new[1, 2], in {space} memory, which nothing has written" in str(error)
    assert error.threads == (((1, 0, 0), (0, 0, 0)),)


def test_a_device_array_that_nothing_wrote():
    def copy(source, out):
        out[cuda.grid(1)] = source[cuda.grid(1)]

    new, out = cuda.device_array(4096, np.float32), cuda.device_array(4096, np.float32)
    new[:1000].copy_to_device(np.ones(1000, np.float32))
    cuda.jit(copy)[1, 1000](new, out)
    cuda.jit(copy)[1, 1000](out, new)
    error = fault(copy, 1, 1024, new, out)
    assert (error.array, error.index) == ("source", (1000,))


def test_what_cpp_was_given_counts_as_written():
    fill = cuda.intrinsic("fill", {"void(f8[::1])": "{arg0.data}[1] = 5"})

    def kernel(out):
        mine, ours = cuda.local.array(2, "f8"), cuda.shared.array(2, "f8")
        fill(mine)
        fill(ours)
        out[cuda.blockIdx.x] = mine[1] + ours[1]

    cuda.jit(kernel)[2, 1](out := np.zeros(2))
    assert out.tolist() == [10, 10]


def test_barriers_that_only_some_threads_reach():
    def early(limit):
        if cuda.threadIdx.x == limit:
            return
        cuda.syncthreads()
        if cuda.threadIdx.x == limit - 1:
            return
        cuda.syncthreads()

    def skipped(limit):
        if cuda.threadIdx.x != limit:
            cuda.syncthreads()

    def in_a_branch_that_returns(limit):
        if cuda.threadIdx.x != limit:
            cuda.syncthreads()
            return
        cuda.threadfence()

    def before_the_grids(limit):
        if cuda.threadIdx.x == limit:
            return
        cuda.cg.this_grid().sync()

    def two(limit):
        if cuda.threadIdx.x < limit:
            cuda.syncthreads()  # one
        else:
            cuda.syncthreads()  # other

    def stuck():
        if cuda.threadIdx.x:
            cuda.syncwarp()
        cuda.syncthreads()

    for limit in 0, 5, 7:
        cuda.jit(early)[2, 8](limit)
        for func in skipped, in_a_branch_that_returns, before_the_grids:
            error = fault(func, 1, 8, limit)
            assert error.lines[0] == line_of(func, "sync")
            assert f"thread ({limit}, 0, 0) of block (0, 0, 0) has returned" in str(error)
    error = fault(two, 1, 8, 3)
    assert str(error).startswith("a barrier that only some threads reach")
    assert error.lines == (line_of(two, "# one"), line_of(two, "# other"))
    assert fault(stuck, 1, 8).lines == (line_of(stuck, "syncthreads"), line_of(stuck, "syncwarp"))


def test_the_switch_acts_on_a_kernel_that_is_already_compiled(monkeypatch):
    @cuda.jit
    def racy(a):
        a[0] += 1

    a = cuda.to_device(np.zeros(1))
    for _ in range(2):
        monkeypatch.setattr(cuda.config, "CHECK", False)
        racy[1, 2](a)
        monkeypatch.setattr(cuda.config, "CHECK", True)
        racy[1, 1](a)
        with pytest.raises(cuda.CheckError):
            racy[1, 2](a)
    assert "cc_check" not in "".join(racy.inspect_asm().values())
    program = "from cuda.core import jit; print(jit.config.CHECK)"
    assert run_python("-c", program, env={"CUDA_CORE_JIT_CHECK": "1"}).stdout == "True\n"
