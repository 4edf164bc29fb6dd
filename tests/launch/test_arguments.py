import ctypes
import enum

import numpy as np
import pytest
from cuda.bindings import driver

from cuda.core import Buffer, LegacyPinnedMemoryResource, Program, launch
from support import ONE_THREAD, kernel_from, run_for

pytestmark = pytest.mark.gpu

ECHO = """
#include <cuda_fp16.h>
struct Pair { char tag; double value; };
struct Large { int values[2000]; };
template <class T> __global__ void echo(T* out, T value) { *out = value; }
"""
TYPES = {
    "bool": "?",
    "signed char": "i1",
    "short": "i2",
    "int": "i4",
    "unsigned": "u4",
    "long long": "i8",
    "void*": "u8",
    "__half": "f2",
    "float": "f4",
    "double": "f8",
    "float2": "c8",
    "double2": "c16",
    "Pair": np.dtype([("tag", "i1"), ("value", "f8")], align=True),
    "Large": np.dtype([("values", "i4", 2000)]),
}


class Pair(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_int8), ("value", ctypes.c_double))


class PackedPair(ctypes.Structure):
    _pack_ = 1
    _fields_ = Pair._fields_


class Colour(enum.IntEnum):
    RED = 3


@pytest.fixture(scope="module")
def echoes():
    return Program(ECHO, "c++").compile("cubin", [f"echo<{name}>" for name in TYPES])


@pytest.fixture
def echo(stream, echoes):
    return lambda name, x: run_for(TYPES[name], 1, stream, echoes.get_kernel(f"echo<{name}>"), x)[0]


@pytest.mark.parametrize(
    ("name", "value", "arrives"),
    [
        ("float", 1.5, 1.5),
        ("float", np.float64(0.1), np.float32(0.1)),
        ("float", float("-inf"), float("-inf")),
        ("double", 0.1, 0.1),
        ("double", np.float32(1.5), 1.5),
        ("double", ctypes.c_double(2.5), 2.5),
        ("__half", 1.5, 1.5),
        ("__half", np.float16(0.1), np.float16(0.1)),
        ("int", -7, -7),
        ("int", np.int64(-7), -7),
        ("int", Colour.RED, 3),
        ("int", True, 1),
        ("int", ctypes.c_int(-(2**31)), -(2**31)),
        ("unsigned", 2**32 - 1, 2**32 - 1),
        ("signed char", -128, -128),
        ("short", np.uint8(200), 200),
        ("long long", np.int32(-1), -1),
        ("bool", True, True),
        ("bool", np.True_, True),
        ("float2", 1 + 2j, 1 + 2j),
        ("double2", np.complex64(1 - 2j), 1 - 2j),
        ("void*", None, 0),
        ("void*", ctypes.c_void_p(4096), 4096),
        ("void*", 2**63, 2**63),
        ("void*", driver.CUdeviceptr(512), 512),
        ("void*", Buffer.from_handle(256, 1), 256),
    ],
)
def test_a_value_arrives(echo, name, value, arrives):
    assert echo(name, value) == arrives


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("int", 2**32 + 5, OverflowError, "4294967301 does not fit in a parameter of 4 bytes"),
        ("int", -(2**31) - 1, OverflowError, "does not fit"),
        ("signed char", 256, OverflowError, "does not fit"),
        ("void*", 2**64, OverflowError, "does not fit"),
        ("float", 1e39, OverflowError, "does not fit"),
        ("__half", 1e5, OverflowError, "does not fit"),
        ("bool", 0.5, TypeError, "a float cannot fill"),
        ("float", 1j, TypeError, "a complex number cannot fill"),
        ("int", None, TypeError, "pointer of 8 bytes, but the parameter has 4"),
        ("int", Buffer.from_handle(256, 1), TypeError, "pointer of 8 bytes"),
        ("long long", ctypes.c_int(1), TypeError, "has 4 bytes, but the parameter has 8"),
        ("void*", "text", TypeError, "unsupported type str"),
        ("void*", [1, 2], TypeError, "unsupported type list"),
        ("void*", np.zeros(4), TypeError, r"pageable host memory.*copy_from"),
        ("Pair", PackedPair(), TypeError, "has 9 bytes, but the parameter has 16"),
        ("Pair", np.zeros(1, "i1,f8")[0], TypeError, "has 9 bytes, but the parameter has 16"),
    ],
)
def test_a_value_is_refused_by_position(echo, name, value, error, message):
    with pytest.raises(error, match=f"argument 1 of .*{message}"):
        echo(name, value)


def test_structs_arrive_whole(echo):
    records = np.array([(3, 2.5)], TYPES["Pair"])
    for value in (records[0], records.view(np.recarray)[0], records.reshape(()), Pair(3, 2.5)):
        assert echo("Pair", value).tolist() == (3, 2.5)
    large = np.arange(2000, dtype="i4")
    assert np.array_equal(echo("Large", large.view(TYPES["Large"])[0])["values"], large)


@pytest.mark.parametrize("count", [0, 2, 4])
def test_a_wrong_count_gives_both_counts(stream, count):
    kernel = kernel_from('extern "C" __global__ void k(int* a, char b, double c) {}')
    with pytest.raises(TypeError, match=f"k takes 3 arguments, but {count} were given"):
        launch(stream, ONE_THREAD, kernel, *[0] * count)
    assert (kernel.num_arguments, kernel.arguments_info) == (3, [(0, 8), (8, 1), (16, 8)])
    assert (kernel.arguments_info[2].offset, kernel.arguments_info[1].size) == (16, 1)


def test_hundreds_of_arguments(stream):
    names = [f"x{n}" for n in range(300)]
    source = f"""extern "C" __global__ void k(int* out, int {", int ".join(names)}) {{
        *out = {" + ".join(names)};
    }}"""
    assert run_for("i4", 1, stream, kernel_from(source), *range(300)) == sum(range(300))


def test_pinned_memory_is_reached_directly(stream):
    kernel = kernel_from('extern "C" __global__ void k(int* x) { x[1] += 5; }')
    pinned = LegacyPinnedMemoryResource().allocate(12)
    array = np.from_dlpack(pinned).view("i4")
    array[:] = 1
    launch(stream, ONE_THREAD, kernel, pinned)
    launch(stream, ONE_THREAD, kernel, array[1:])
    stream.sync()
    assert array.tolist() == [1, 6, 6]


def test_a_closed_buffer_is_refused(echo, stream, device):
    buffer = device.allocate(8, stream=stream)
    buffer.close()
    with pytest.raises(RuntimeError, match=r"argument 1 .* closed"):
        echo("void*", buffer)
