"""Pointers into one address space, and intrinsics that say what they read and write."""

import pickle

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit import types

SPACES = "global", "shared", "cluster", "constant", "local"
TABLE = np.arange(4, dtype=np.int32)


def loader(space):
    """Return an intrinsic that loads with the instruction for that space."""
    name = {"constant": "const", "cluster": "shared::cluster"}.get(space, space)
    register = "l" if space == "global" else "r"
    source = f"""
    template <class Address> __device__ int load_{space}(int* pointer, Address address) {{
    #ifdef __CUDA_ARCH__
      int value;
      asm volatile("ld.{name}.s32 %0, [%1];" : "=r"(value) : "{register}"(address) : "memory");
      return value;
    #else
      return *pointer;
    #endif
    }}"""
    spelling = f"load_{space}({{arg0}}, {{arg0.address}})"
    return cuda.intrinsic(
        "load", {f"i4(CPointer(i4, '{space}'))": spelling}, reads=0, source=source
    )


LOADS = {f"load_{space}": loader(space) for space in SPACES}
load_global, load_shared, load_cluster, load_constant, load_local = LOADS.values()


@cuda.jit("i4(CPointer(i4, 'shared'))", device=True)
def second(pointer):
    return pointer[1] + load_shared(pointer)


@cuda.jit(device=True)
def tail(array):
    return array[1:]


def test_each_space_has_its_own_addresses(target):
    @cuda.jit
    def kernel(a, out):
        shared, local = cuda.shared.array(4, np.int32), cuda.local.array(4, np.int32)
        shared[:], local[:] = a + 10, a + 20
        out[0], out[1], out[2] = load_global(tail(a)), load_shared(tail(shared)), second(shared[2:])
        out[3], out[4] = load_local(local[3:]), load_constant(cuda.const.array_like(TABLE)[2:])
        out[5] = load_global(np.full(2, 9, np.int32))

    a, out = cuda.to_device(TABLE), np.zeros(6, np.int32)
    kernel[1, 1](a, out)
    assert out.tolist() == [1, 11, 25, 23, 2, 9]


def test_another_blocks_memory_has_an_address(target):
    if target == "cuda" and cuda.get_current_device().compute_capability < (9, 0):
        pytest.skip("clusters need compute capability 9.0")

    @cuda.jit(cluster=2)
    def kernel(out):
        own = cuda.shared.array(1, np.int32)
        own[0] = cuda.cluster.rank + 1
        cuda.cluster.sync()
        other = cuda.cluster.map(own, 1 - cuda.cluster.rank)
        out[cuda.blockIdx.x] = 10 * load_cluster(other) + load_cluster(own)
        cuda.cluster.sync()

    out = np.zeros(2, np.int32)
    kernel[2, 1](out)
    assert out.tolist() == [21, 12]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("load_shared(a)", "in shared memory, got one in global"),
        ("load_global(tail(s))", "in global memory, got one in shared"),
        ("load_shared(s if a[0] else a)", "got one in global"),
        ("second(cuda.local.array(2, 'i4'))", "got one in local"),
        ("through(s) + through(a)", "got one in global"),
        ("load_shared(cuda.cluster.map(s, 1))", "got one in another block's shared"),
        ("load_constant(TABLE)", "in constant memory, got one in global"),
    ],
)
def test_a_pointer_into_another_space_is_refused(value, message):
    text = f"def kernel(a):\n    s = cuda.shared.array(4, 'i4')\n    a[0] = {value}"
    names = {**globals(), "through": cuda.jit(lambda array: load_shared(array), device=True)}
    with pytest.raises(cuda.TypingError, match=message):
        cuda.compile_ptx(
            cuda.from_source(text, namespace=names), "(i4[::1],)", cc=(9, 0), cluster=2
        )


def test_the_type():
    shared = types.CPointer(types.int32, "shared")
    assert shared is types.CPointer(types.int32, addrspace=3) is pickle.loads(pickle.dumps(shared))
    assert (shared.addrspace, types.voidptr.addrspace) == ("shared", None)
    with pytest.raises(ValueError, match="addrspace is one of 'global'"):
        types.CPointer(types.int32, "texture")
    with pytest.raises(cuda.TypingError, match="a kernel's pointers are to global memory"):
        cuda.compile_ptx(lambda pointer: None, (shared,))
    with pytest.raises(cuda.TypingError, match="cannot take"):
        cuda.compile(lambda pointer: load_global(pointer), (shared,))
    assert "ld.shared" in cuda.compile(lambda pointer: load_shared(pointer), (shared,))[0]


def copier(**effects):
    spelling = "{arg0.data}[0] = {arg1.data}[0]"
    return cuda.intrinsic("copy", {"void(i4[:], i4[:])": spelling}, **effects)


def test_what_is_only_read_may_be_read_only(target):
    source, out = TABLE[2:].copy(), np.zeros(1, np.int32)
    source.flags.writeable = False
    told, untold = pickle.loads(pickle.dumps(copier(reads=1, writes=[0]))), copier()
    kernel = cuda.jit(lambda out, source: told(out, source))
    kernel[1, 1](out, source)
    assert out[0] == 2
    with pytest.raises(TypeError, match=r"argument 0 \(out\).* is read-only"):
        kernel[1, 1](source, out)
    with pytest.raises(TypeError, match=r"argument 1 \(source\).* is read-only"):
        cuda.jit(lambda out, source: untold(out, source))[1, 1](out, source)


def test_a_read_keeps_its_place_and_is_dropped_if_unused(target):
    peek = cuda.intrinsic("peek", {"i4(i4[:])": "{arg0.data}[/* peek */ 0]"}, reads=0)
    kept = cuda.intrinsic("kept", {"i4(i4[:])": "{arg0.data}[/* kept */ 0]"}, reads=0, writes=())

    @cuda.jit
    def kernel(a):
        peek(a), kept(a)
        a[0], a[1] = 7, peek(a)

    a = np.array([5, 0], np.int32)
    kernel[1, 1](a)
    assert a.tolist() == [7, 5]
    source = kernel.inspect_cpp(kernel.signatures[0])
    assert source.count("/* peek */") == source.count("/* kept */") == 1


def test_bad_effects():
    for effects in {"reads": "a"}, {"writes": (-1,)}, {"writes": True}, {"reads": 0, "pure": True}:
        with pytest.raises((TypeError, ValueError), match=r"positions of arguments|pure"):
            copier(**effects)
    beyond = copier(writes=2)
    with pytest.raises(cuda.TypingError, match="names argument 2, and it takes 2"):
        cuda.compile_ptx(lambda a: beyond(a, a), "(i4[:],)")
