"""Recursion that outgrows a thread's stack is an exception, and the context lives on."""

import numpy as np
import pytest

from cuda.core import Device
from cuda.core import jit as cuda
from cuda.core.jit._compiler import Definition
from cuda.core.jit._dispatch.options import checked_options
from cuda.core.jit._targets.cuda.build import Build, kernel_and_inputs
from cuda.core.jit._typing.signatures import as_signature
from support import in_child
from support.language import cubin, generated, launch, on_device

ENDLESS = 10**9


def descend(n):
    return 1 if n == 0 else (descend(n - 1) * 3 + n) % 1009


def descend_or_raise(n):
    assert n >= 0
    return 1 if n == 0 else (descend_or_raise(n - 1) * 3 + n) % 1009


def even(n):
    return 1 if n == 0 else (odd(n - 1) * 3 + n) % 1009


def odd(n):
    return 1 if n == 0 else (even(n - 1) * 5 + n) % 1009


def large_caller(n):
    table = cuda.local.array(500, np.int64)
    for i in range(500):
        table[i] = i * n
    return table[descend(n) % 500]


def large_callee(n):
    table = cuda.local.array(16, np.int64)
    for i in range(16):
        table[i] = i * n
    return 1 if n == 0 else table[large_callee(n - 1) % 16] + 1


def gcd(a, b):
    return a if b == 0 else gcd(b, a % b)


@pytest.mark.parametrize(
    ("function", "depth", "expected"),
    [
        (descend, 30, descend(30)),
        (descend_or_raise, 20, descend(20)),
        (even, 20, even(20)),
        (large_caller, 30, descend(30) % 500 * 30),
        (large_callee, 3, 16),
    ],
)
def test_too_deep_raises_and_the_next_launch_works(target, function, depth, expected):
    run = on_device(function)
    with pytest.raises(RecursionError, match=r"(?s)too deep.*test_stack.py.*def "):
        run(ENDLESS)
    assert run(depth) == expected


def test_other_threads_pass_their_barrier(target):
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        value = descend(ENDLESS if i % 50 == 7 else 5)
        cuda.syncthreads()
        out[i] = value

    out = cuda.to_device(np.zeros(512, np.int64))
    with pytest.raises(RecursionError):
        launch(kernel, 4, 128, out)
    assert out.copy_to_host().tolist() == [descend(5) * (i % 50 != 7) for i in range(512)]


def test_arrays_are_freed_on_the_way_out(target, monkeypatch):
    def allocating(n):
        held = np.full(n % 3 + 1, n)
        return descend(n) + held.sum()

    monkeypatch.setattr(cuda.config, "CUDA_NRT_STATS", True)
    before = cuda.rtsys.get_allocation_stats()
    with pytest.raises(RecursionError):
        on_device(allocating, nrt=True)(ENDLESS)
    after = cuda.rtsys.get_allocation_stats()
    assert after.alloc - before.alloc == after.free - before.free == 1


@pytest.mark.parametrize("allocates", [False, True])
def test_the_frames_that_are_held_back(allocates):
    def frames(function):
        def kernel(out):
            out[0] = function(out[1]) + (np.ones(out[2]).sum() if allocates else 0)

        definition = Definition(kernel, checked_options(nrt=True).for_compiler(outermost=True))
        compiled, inputs = kernel_and_inputs(definition, as_signature("(i8[::1],)"))
        builds = [Build(compiled, inputs, checked_options(), "sm_90") for _ in range(2)]
        assert builds[0].stack_frames() == builds[1].stack_frames()  # The second is cached.
        return builds[0].stack_frames()

    assert frames(large_caller)[0] >= 4000 > frames(large_caller)[1] > 0
    assert frames(large_callee)[1] >= 128
    assert allocates or frames(lambda n: gcd(n, 360))[1] == 0


@in_child(CUDA_CORE_LINKER="driver", CUDA_CORE_JIT_TARGET="cpu")
def test_frames_are_known_under_the_drivers_linker():
    @cuda.jit(nrt=True, cache=False)
    def kernel(out):
        out[0] = large_caller(out[0]) + np.ones(out[0]).sum()

    found = kernel.compile("(i8[::1],)")
    own, others = found._build("sm_90").stack_frames()
    assert own >= 4000 > others > 0
    assert found.report().local_bytes >= 4000


@pytest.mark.gpu
@in_child()
def test_a_raised_limit_gives_more_room():
    from cuda.bindings import driver

    run = on_device(descend)
    with pytest.raises(RecursionError):
        run(150)
    driver.cuCtxSetLimit(driver.CUlimit.CU_LIMIT_STACK_SIZE, 10_000)
    assert run(150) == descend(150)


@pytest.mark.gpu
@in_child(CUDA_CORE_LINKER="driver")
def test_room_is_made_during_a_capture_and_under_the_drivers_linker():
    @cuda.jit(nrt=True)
    def kernel(out):
        out[0] = large_caller(30) + np.ones(out[0] + 1).sum()

    out, stream = cuda.to_device(np.zeros(1, np.int64)), Device().create_stream()
    builder = stream.create_graph_builder().begin_building()
    kernel[1, 1, builder](out)
    builder.end_building().complete().launch(stream)
    stream.sync()
    assert out[0] == descend(30) % 500 * 30 + 1


@pytest.mark.parametrize(("length", "inlined"), [(1, True), (3, True), (4, False), (12, False)])
def test_a_long_cycle_of_calls_is_not_inlined(length, inlined):
    """If it were, NVRTC would take minutes."""
    lines = [
        f"def f{i}(n): return {i} if n <= 0 else f{(i + 1) % length}(n - 1) ^ f0(n - 2)"
        for i in range(length)
    ]
    compiled = generated("\n".join([*lines, "def k(a): a[0] = f0(a[0])"]), "(i8[::1],)")
    assert ("__noinline__ i64 f0_" not in compiled.source) == inlined
    assert cubin(compiled)
