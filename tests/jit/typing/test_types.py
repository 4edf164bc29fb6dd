"""Type objects, signatures, and the types of values."""

import collections
import copy
import importlib.util
import pickle
import random

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types as t
from cuda.core.jit._typing.protocol import as_type
from cuda.core.jit._typing.signatures import as_signature
from support import run_python

Pair = collections.namedtuple("Pair", "a b")
RECORD = np.dtype([("x", "f4"), ("y", "f4")])


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "void(f4[:], i8)": t.void(t.Array(t.float32, 1, "A"), t.int64),
        " (i8,\n f8[:, ::1]) ": t.Signature(None, (t.int64, t.Array(t.float64, 2, "C"))),
        "int32, boolean": t.Signature(None, (t.int32, t.boolean)),
        "(c8[::1, :])": t.Signature(None, (t.Array(t.complex64, 2, "F"),)),
        "void()": t.void(),
        "UniTuple(types.intp, 2)(CPointer(u1))": t.Tuple([t.int64] * 2)(t.CPointer(t.uint8)),
        "f4(Array(f4, 1, 'C', readonly=True))": t.float32(t.float32[::1].copy(readonly=True)),
    }.items(),
)
def test_signature_strings(text, expected):
    assert as_signature(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "void(float)", "f4[::2]", "f4[:, ::1, :]", "void(", "1", "void(1)", "f4[0]", "void[:]",
     "__import__('os')", "Array(f4, 99, 'C')", "UniTuple(f4, 10**9)", "(" * 5000, "f4\0", "f4 * 2"],
    ids=range(15),
)  # fmt: skip
def test_bad_signatures(text):
    with pytest.raises(TypeError, match=r"cannot read|expected a type"):
        as_signature(text)


def test_random_signatures_are_read_or_refused():
    rng, read = random.Random(0), 0
    pieces = "f4 i8 void ( ( ) ) ) [ ] [:] : ::1 , , Tuple UniTuple Array Optional CPointer 2 'C' ."
    for _ in range(20_000):
        text = " ".join(rng.choices([*pieces.split(), "None", "ndim=", "*"], k=rng.randrange(1, 8)))
        try:
            signature = as_signature(text)
        except TypeError:
            continue
        assert all(isinstance(arg, t.Type) for arg in signature.args), text
        read += 1
    assert read > 100


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (True, t.boolean),
        (-1, t.int64),
        (2**63, t.uint64),
        (1j, t.complex128),
        (np.float16(1), t.float16),
        (None, t.none),
        (Pair(1.0, (1,)), t.NamedTuple([t.float64, t.UniTuple(t.int64, 1)], Pair)),
        (np.zeros((2, 3), "i2").T, t.int16[::1, :]),
        (np.zeros(4)[::2], t.float64[:]),
        (np.zeros(9, "u1")[1:].view("f4"), t.float32[::1].copy(aligned=False)),
        (np.zeros(9, "u1")[1:].view(RECORD), t.Record(RECORD)[::1].copy(aligned=False)),
    ],
)
def test_typeof(value, expected):
    assert cuda.typeof(value) is expected
    assert pickle.loads(pickle.dumps(expected)) is expected is copy.deepcopy(expected)


@pytest.mark.parametrize("value", [[1], {}, object(), np.zeros(1, ">f4"), np.zeros(1, "O")])
def test_values_that_have_no_type(value):
    with pytest.raises(TypeError):
        cuda.typeof(value)


def test_an_integer_too_large_for_any_type():
    with pytest.raises(OverflowError):
        cuda.typeof(2**64)


@pytest.mark.parametrize(
    "make",
    [
        lambda: t.Integer("f4"),
        lambda: t.Record(np.dtype("f4")),
        lambda: t.Array("f4", 1, "C"),
        lambda: t.Tuple([1]),
        lambda: t.CPointer(t.float32[:]),
        lambda: cuda.typeof(type("Producer", (), {"__cuda_array_interface__": {"shape": ()}})()),
    ],
)
def test_types_that_cannot_be(make):
    with pytest.raises(TypeError):
        make()


def test_scalar_types_serve_as_dtypes_and_casts():
    assert np.zeros(1, t.float32).dtype == np.float32 and as_type(np.uint8) is t.uint8
    assert type(t.int16(3.5)) is np.int16


@pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="needs numba")
def test_numbas_own_objects():
    code = """if 1:
        import numba
        from numba import types as nb
        from support.language import generated
        twice = numba.njit(lambda x: x * 2)
        def kernel(a, pair):
            for i in numba.prange(2):
                a[i, 0] = twice(nb.float32(pair[i]))
        print(generated(kernel, nb.void(nb.float64[::1, :], nb.UniTuple(nb.int8, 2))).signature)
    """
    assert run_python("-c", code).stdout == "none(array(float64, 2d, F), Tuple(int8, int8))\n"


@pytest.mark.parametrize("text", ["UniTuple(UniTuple(f4, 4096), 4096)", "Tuple((f4,), f4)"])
def test_tuple_types_that_cannot_be(text):
    with pytest.raises(TypeError, match="tuple"):
        as_signature(text)
