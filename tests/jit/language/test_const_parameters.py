"""Parameters annotated ``cuda.Const``."""

import dataclasses
import enum
import math
import pickle
import sys
from collections.abc import Callable
from typing import Literal

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import Const, float32, int32, int64, types, void
from support import run_python
from support.fake_driver import on_fake_driver


class Mode(enum.Enum):
    ADD = 1
    SCALE = 2


@dataclasses.dataclass(frozen=True)
class Tile:
    rows: int
    gain: float = 1.0


def square(x):
    return x * x


def window(out, n: Const[int] = 3):
    out[0] = cuda.local.array(n, float32).size


def test_they_size_arrays_and_remove_branches(target):
    @cuda.jit
    def kernel(
        out,
        n: Const[int],
        dtype: Const[np.dtype] = np.float32,
        *,
        how: Const[str] = "add",
        f: Const[Callable] = square,
        is_flat: Const[bool] = True,
        shape: Const[tuple[int, int]] = (2, 3),
    ):
        tile, row = cuda.shared.array((n, n + 1), dtype), cuda.local.array(shape, dtype)
        row[0, 0] = 2.5
        total = 0.0
        for i in range(n):
            total += f(i) if how == "add" else -f(i)
        if is_flat:
            out[:] = tile.size, row.size, row[0, 0], total
        else:
            out[0, 0] = how  # It is never typed.

    out = np.zeros(4)
    kernel[1, 1](out, 3)
    assert out.tolist() == [12, 6, 2.5, 5]
    kernel[1, 1](dtype=int32, f=abs, n=4, shape=(1, 5), how="subtract", out=out)
    assert out.tolist() == [20, 5, 2, -6]
    with pytest.raises(cuda.TypingError):
        kernel[1, 1](out, 3, is_flat=False)
    assert len(kernel.overloads) == 2


def test_values_that_python_calls_equal_are_told_apart(target):
    def describe(out, x: Const[float]):
        out[:] = isinstance(x, bool), isinstance(x, float), math.copysign(1, x), x

    kernel, out = cuda.jit(describe), cuda.device_array(4)
    for value in [1, True, 1.0, 0.0, -0.0, math.nan, -math.nan] * 2:
        value = value + 0 if value != value else value  # Each NaN is a new object.
        expected = np.zeros(4)
        describe(expected, value)
        kernel[1, 1](out, value)
        np.testing.assert_array_equal(out.copy_to_host(), expected)
    assert len(kernel.overloads) == 7


def test_equal_values_share_a_specialisation(target):
    @cuda.jit
    def kernel(out, tile: Const[Tile], mode: Const[Mode], dtype: Const, extra: Const[int] = None):
        size = cuda.local.array(tile.rows, dtype).nbytes
        out[0] = size + tile.gain if mode is Mode.ADD else size * tile.gain
        if extra is not None:
            out[0] += extra

    out = np.zeros(1)
    for dtype in np.dtype("f4"), float32:
        kernel[1, 1](out, Tile(3, 0.5), Mode.SCALE, dtype)
        assert out[0] == 6
    assert len(kernel.overloads) == 1
    kernel[1, 1](out, Tile(3, 0.5), Mode.ADD, "i2", 2**40)
    assert out[0] == 6.5 + 2**40


def test_device_functions_and_unrolled_loops(target):
    @cuda.jit(device=True)
    def part(x, which: Const[int], f: Const[Callable] = abs):
        if which == 0:
            return f(x[0])
        return len(cuda.local.array(which, int32))

    def passes_on(x, which):
        return part(x, which)

    @cuda.jit
    def kernel(out, *sizes: Const[int], n: Const[int]):
        def inner(x, is_pair: Const[bool]):
            return x[1] if is_pair else x

        for i in cuda.literal_unroll(range(n)):
            out[i] = passes_on((-7,) if i == 0 else None, i)
        out[n] = part((2,), 0, lambda x: x + out[0]) + inner(10, False) + inner((0, 100), True)
        out[n + 1] = cuda.local.array(sizes, int32).size

    out = np.zeros(5)
    kernel[1, 1](out, 2, 3, n=3)
    assert out.tolist() == [7, 1, 2, 119, 6]
    kernel[1, 1](out, n=2)
    assert out.tolist() == [7, 1, 119, 1, 6]


def test_a_literal_is_weak_and_a_numpy_scalar_keeps_its_type():
    def scale(x, factor: Const[float]):
        return x * factor

    def result(factor, **options):
        return cuda.compile_ptx(scale, (float32, factor), device=True, **options)[1]

    assert result(0.1) is types.float64
    assert result(0.1, literals="weak") is result(np.float32(0.1)) is float32


def test_declared_signatures(target):
    out = np.zeros(1)
    left_out = cuda.jit("void(f8[:])")(window)
    assert len(left_out.overloads) == 1
    left_out[1, 1](out, 5)
    assert out[0] == 5
    with pytest.raises(TypeError, match="No matching definition"):
        left_out[1, 1](np.zeros(1, "f4"))

    fixed = cuda.jit([void(types.float64[:], types.Constant(n)) for n in (300, 400)])(window)
    fixed[1, 1](out, int("400"))
    assert out[0] == 400
    with pytest.raises(TypeError, match=r"(?s)No matching.*Const\(5\).*Const\(300\)"):
        fixed[1, 1](out, 5)

    @cuda.jit("f8(f8, f4)", device=True)
    def times(x, factor: Const[float]):
        return x * factor

    @cuda.jit("void(f8[:], i1, f4)")
    def converts(out, n: Const[int], x: Const[float]):
        out[0] = times(cuda.local.array(n, float32).size, 0.3) + x

    converts[1, 1](out, 2, 0.1)
    assert out[0] == 2 * float(np.float32(0.3)) + float(np.float32(0.1))
    with pytest.raises(OverflowError, match="200 does not fit in int8"):
        converts[1, 1](out, 200, 0.1)


def test_compiling_with_no_launch():
    def kernel(out, n: Const[int] = 8, dtype: Const[np.dtype] = float32, how: Const[str] = "a"):
        tile = cuda.shared.array(n, dtype)
        tile[cuda.threadIdx.x] = len(how)
        cuda.syncthreads()
        out[0] = tile[0]

    def shared_bytes(signature):
        ptx = cuda.compile_ptx(kernel, signature)[0]
        return int(ptx.split(".shared .align")[1].split("[")[1].split("]")[0])

    assert shared_bytes((float32[:],)) == shared_bytes("void(f4[:])") == 32
    assert shared_bytes((float32[:], 100, int64, "float32")) == 800
    assert shared_bytes((float32[:], int32, np.int16, "b")) == 16

    def no_default(x, n: Const[int]):
        return x + n

    assert "_param_1" not in cuda.compile(no_default, (int64, 77))[0]
    with pytest.raises(TypeError, match=r"n of no_default is Const\[int\], and has no default"):
        cuda.compile(no_default, (int64, int64))


def test_a_kernel_is_inspected_and_specialised_by_value(target):
    kernel, out = cuda.jit(window), np.zeros(1)
    fixed = kernel.specialize(out, n=9)
    fixed[1, 1](out, 9)
    assert out[0] == 9
    with pytest.raises(TypeError, match="No matching definition"):
        fixed[1, 1](out)
    signature = types.float64[::1], 9
    assert kernel.compile(signature) is kernel.overloads[kernel.signatures[0]]
    assert kernel.inspect_cpp(signature) != kernel.inspect_cpp(signature[:1])
    out[0] = 0
    pickle.loads(pickle.dumps(fixed))[1, 1](out, 9)
    assert out[0] == 9


@pytest.mark.parametrize(
    ("kind", "value", "error", "message"),
    [
        (int, 1.0, TypeError, r"x of kernel is Const\[int\], and got 1.0, of type float"),
        (bool, 1, TypeError, r"Const\[bool\], and got 1"),
        (str, float32, TypeError, r"Const\[str\]"),
        (np.dtype, "nonsense", TypeError, r"Const\[dtype\]"),
        (Callable[[int], int], 3, TypeError, "and got 3"),
        (Literal["a", 1], True, TypeError, "and got True"),
        (int, None, TypeError, "and got None"),
        (int, 2**64, OverflowError, "does not fit in 64"),
        (tuple, ([1],), TypeError, "a constant is a number.*got list"),
        (float, np.zeros(2), TypeError, "got ndarray"),
    ],
    ids=range(10),
)
def test_a_value_of_another_kind_is_refused(monkeypatch, kind, value, error, message):
    monkeypatch.setattr(cuda.config, "target", "cpu")

    @cuda.jit
    def kernel(out, x: Const[kind]):
        pass

    for out in np.zeros(1), cuda.device_array(1):
        with pytest.raises(error, match=message):
            kernel[1, 1](out, value)


def test_a_call_needs_a_known_value():
    def kernel(out):
        window(out, len(out))

    with pytest.raises(cuda.TypingError, match=r"(?s)n of window.*not known.*literal_unroll"):
        cuda.compile_ptx(kernel, "void(f8[:])")


def test_a_wrong_launch_is_refused_as_python_would(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    kernel, out = cuda.jit(lambda a, /, b, *, c=1: None), cuda.device_array(1)
    wrong = [((out,), {}), ((out, 1, 2), {}), ((out, 1), {"b": 1}), ((), {"a": out, "b": 1})]
    for args, keywords in [*wrong, ((out, 1), {"d": 1})]:
        with pytest.raises(TypeError, match="takes 3 arguments"):
            kernel[1, 1](*args, **keywords)


TEXT_ANNOTATIONS = """
from __future__ import annotations
import pickle, sys, typing
from cuda.core import jit as cuda
Size = cuda.Const[int]

def length(n: Size):
    return len(cuda.local.array(n, "f4")) if n else n.nothing

@cuda.jit
def kernel(out: Unknown[3], a: Size, b: "gone.Const[int]", c: typing.Optional[cuda.Const[int]],
           d: sys.exit(1), e: "not Python"):
    out[0] = cuda.local.array((a, b, c), "f4").size + length(5)

sys.stdout.write(pickle.dumps(kernel).hex())
"""


def test_annotations_as_text_outlast_a_pickle(target, tmp_path):
    (tmp_path / "made.py").write_text(TEXT_ANNOTATIONS)
    kernel = pickle.loads(bytes.fromhex(run_python(tmp_path / "made.py").stdout))
    out = np.zeros(1)
    kernel[1, 1](out, 2, 3, 4, 0, 0)
    kernel[1, 1](out, 2, 3, 4, 1, 1)
    assert (out[0], len(kernel.overloads)) == (29, 1)


@on_fake_driver
def test_a_launch_calls_no_python():
    @cuda.jit
    def kernel(out, n: Const[int], x: Const[float] = 0.5, *, shape: Const = (1, 2), f: Const = abs):
        out[0] = f(n * x) + shape[1]

    out, calls = cuda.device_array(1), []
    for watch in None, lambda frame, event, _: event == "call" and calls.append(frame.f_code):
        sys.setprofile(watch)
        for n in 1000, 1001:
            kernel[1, 1](out, n + 1)
            kernel[1, 1](out, x=n / 3, n=1, shape=(n, n), f=square)
        sys.setprofile(None)
    assert not calls
