"""Our types and numba's are equal from either side, and hash alike."""

import enum
import itertools
from collections import namedtuple

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types
from support import run_python
from support.language import launch

numba = pytest.importorskip("numba")

Point = namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED GREEN")
INNER = np.dtype([("z", "c8"), ("a", "?")], align=True)
RECORD = np.dtype([("n", "i2"), ("v", "f4", (2, 3)), ("inner", INNER)])
VALUES = [
    1,
    2.0,
    True,
    1j,
    None,
    (),
    (1, 2),
    (1, 2.0),
    ((1, 2), (3.0,)),
    Point(1, 2),
    Point(1, 2.0),
]
VALUES += [Colour.RED, np.zeros(2), np.zeros((2, 3), "u1").T, np.zeros(9)[::2]]
VALUES += [np.dtype(code).type(1) for code in "bhiBHILfF"]


def samples(library, from_dtype):
    t = library.types
    found = [*map(library.typeof, VALUES), from_dtype(RECORD), from_dtype(INNER)[:], t.float16]
    found += [t.voidptr, t.CPointer(t.int8), t.Optional(t.int8), t.void(t.int8[:]), t.int8(t.int8)]
    return [*found, t.Array(t.float64, 1, "C", readonly=True)]


def test_each_equals_its_counterpart_and_no_other():
    ours, theirs = samples(cuda, types.from_dtype), samples(numba, numba.from_dtype)
    for (i, mine), (j, other) in itertools.product(enumerate(ours), enumerate(theirs)):
        answers = [mine == other, other == mine, not mine != other, not other != mine]  # noqa: SIM202
        assert list(map(bool, answers)) == [i == j] * 4, (mine, other)
    assert list(map(hash, ours)) == list(map(hash, theirs))


def test_ours_count_as_instances_of_numbas_classes():
    nb = numba.types
    classes = nb.Number, nb.Integer, nb.Float, nb.Array, nb.BaseTuple, nb.NoneType, nb.Boolean
    for value in VALUES:
        for cls in classes:
            assert isinstance(cuda.typeof(value), cls) == isinstance(numba.typeof(value), cls)


def test_what_only_one_side_has_equals_nothing():
    assert numba.types.literal(3) != types.int64 != numba.types.literal(3)
    assert numba.int64 != types.weak_int != numba.int64
    assert numba.types.unicode_type != types.int64 != "int64"


@pytest.mark.parametrize("modules", ["numba, cuda.core.jit", "cuda.core.jit, numba"])
def test_either_can_be_imported_first(modules):
    run_python("-c", f"import {modules}; assert numba.float32[:] == cuda.core.jit.float32[:]")


def test_a_key_is_found_after_numba_is_imported():
    run_python(
        "-c",
        "import sys, cuda.core.jit as cuda; table = {cuda.int8[::1]: 1}; "
        "assert 'numba' not in sys.modules; import numba; assert table[numba.int8[::1]]",
    )


@pytest.mark.usefixtures("target")
@pytest.mark.parametrize("named", [np.int8, np.dtype("i1")])
def test_a_dtype_is_declared_and_a_kernel_is_found_by_numbas_types(named):
    signature = numba.void(numba.int64[::1], numba.typeof(named))

    @cuda.jit(signature)
    def kernel(out, dtype):
        out[0] = cuda.local.array(3, dtype).nbytes

    for given in (np.int8, np.dtype("i1"), types.int8):
        launch(kernel, 1, 1, out := np.zeros(1, np.int64), given)
        assert out[0] == 3
    assert kernel.overloads[signature.args].signature == signature
    with pytest.raises(TypeError, match="No matching definition"):
        kernel[1, 1](out, np.int16)
