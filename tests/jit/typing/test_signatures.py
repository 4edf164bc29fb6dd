"""Launches, calls and constants agree on a value's type, and on the signature that it selects."""

import enum
import itertools

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch, result_type

pytestmark = pytest.mark.usefixtures("target")

Size = enum.IntEnum("Size", "SMALL")
NUMBERS = [True, 3, 0.1, np.int8(3), np.uint16(3), np.float32(0.1), 1j, Size.SMALL]
DECLARED = ["f2", "f4", "f8", "i2", "i8", "u4", "c8"]


def test_a_launch_and_a_call_choose_alike():
    def same(out, x):
        out[0] = 0

    for declared in itertools.permutations(DECLARED, 2):
        signatures = [f"void(f8[::1], {t})" for t in declared]
        kernel = cuda.jit(signatures)(same)
        device = cuda.jit([f"{t}({t})" for t in declared], device=True)(lambda x: x)
        for number in NUMBERS:
            try:
                chosen = kernel.specialize(np.zeros(1), number).signatures[0][1]
            except TypeError:
                continue
            assert result_type(lambda x: device(x), cuda.typeof(number)) is chosen  # noqa: B023


@pytest.mark.parametrize(
    ("value", "declared", "chosen"),
    [
        (0.1, "f2 f4", "f4"),
        (np.int8(1), "i8 i2 f4", "i2"),
        (np.int32(1), "f4 f8", "f8"),
        (1, "f4 i2 i4", "i4"),
        (0.5, "i8 f2", "f2"),
    ],
)
def test_the_mildest_conversion_wins_in_any_order(value, declared, chosen):
    def size(out, x):
        out[0] = cuda.local.array(1, type(x)).itemsize

    for order in (declared.split(), declared.split()[::-1]):
        kernel = cuda.jit([f"void(f8[::1], {t})" for t in order])(size)
        launch(kernel, 1, 1, out := np.zeros(1), value)
        assert out[0] == np.dtype(chosen).itemsize


def test_typeof_is_what_a_launch_compiles_for():
    records = cuda.to_device(np.zeros(2, "i4, f8"))
    square = cuda.device_array((4, 4), "f4")
    arrays = [square, square.T, square[:, :1], square[1:2], records, records[0], np.zeros((1, 3)).T]
    for value in [*NUMBERS, 2**63, None, "text", np.dtype("f4"), (1, (2.0,)), *arrays]:
        kernel = cuda.jit(lambda x: None)
        launch(kernel, 1, 1, value)
        assert kernel.signatures == [(cuda.typeof(value),)]


def test_a_constant_has_the_type_of_the_same_argument():
    record = cuda.to_device(np.zeros(2, "i4, f8"))[0]
    for value in [*NUMBERS, 2**63, (1, (2.0, None)), cuda.device_array((2, 3), "u1").T, record]:
        assert result_type(lambda: value) is cuda.typeof(value)  # noqa: B023
