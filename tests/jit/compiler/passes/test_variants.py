"""Nothing shows whether a launch ran the variant with 32-bit indices or the other."""

import enum
import sys
import types as python_types

import numpy as np
import pytest

from cuda.core import jit as cuda
from support.language import launch

pytestmark = pytest.mark.usefixtures("target")


def test_both_see_the_constants_of_the_first(monkeypatch):
    nested, lists, table = (np.array([1]), [np.array([2])]), [[3]], {"k": np.array([4])}
    record, members = np.array([(5,)], [("x", "i8")])[0], {6}
    settings = python_types.SimpleNamespace(rows=[(7,)])
    module = python_types.ModuleType("edited_constants")
    module.VALUE = 8
    monkeypatch.setitem(sys.modules, module.__name__, module)

    def helper(x=9):
        return x

    @cuda.jit
    def kernel(out, n):
        from edited_constants import VALUE

        out[:5] = nested[0][0], nested[1][0][0], lists[0][0], table["k"][0], record.x
        out[5:10] = 6 in members, settings.rows[0][0], VALUE, helper(), len(table)
        out[10:] = bool(members), hasattr(settings, "late"), n > 0

    launch(kernel, 1, 1, first := np.zeros(13), 1)
    for array in (nested[0], nested[1][0], table["k"]):
        array[0] = 0
    lists[0][0] = record["x"] = module.VALUE = table["new"] = settings.late = 0
    settings.rows[0], helper.__defaults__ = (0,), (0,)
    helper.__code__ = (lambda x: -1).__code__
    members.clear()
    launch(kernel, 1, 1, second := np.zeros(13), 2**40)
    assert first.tolist() == second.tolist() == [1, 2, 3, 4, 5, 1, 7, 8, 9, 1, 1, 0, 1]


@pytest.mark.parametrize("make", [cuda.carray, cuda.farray])
def test_an_array_over_a_pointer_can_be_larger_than_the_arguments(make):
    at = cuda.intrinsic("at", {"CPointer(f8)(u8)": "(double*){0}"}, pure=True)

    def corner(a, i):
        return a[i:, i:].ctypes.data

    @cuda.jit
    def kernel(out, base, i, n):
        out[0] = corner(make(at(base[0]), (n, n))[::-1], i) - base[0]

    launch(kernel, 1, 1, out := np.zeros(1, "i8"), np.uint64([2**40]), 3, n := 2**20)
    row, column = (n - 4, 3) if make is cuda.carray else (3, n - 4)
    assert out[0] == 8 * (row * n + column)


def test_a_member_of_an_enum_can_make_a_launch_large():
    Count = enum.IntEnum("Count", {"FEW": 2, "MANY": 2**35})

    @cuda.jit
    def kernel(out, n):
        out[0] = n + 1

    for count in Count:
        launch(kernel, 1, 1, out := np.zeros(1, "i8"), count)
        assert out[0] == count + 1
