"""The code decides whether the runtime is linked. The switch only says if allocation is allowed."""

import itertools

import numpy as np
import pytest

from cuda.core import Linker
from cuda.core import jit as cuda
from cuda.core.jit._targets import nrt as _nrt
from cuda.core.jit._targets.cuda import build
from support import backends
from support.language import cubin, generated, launch

VIEWS = """
    def same(a): return a
    def halves(a): return a[: len(a) // 2], a.reshape(2, -1)[1]
    def kernel(a, n):
        low, high = halves(same(a))
        for _ in range(n):
            low, high = high, low
        low += high
        low[0] = np.sum(high)
"""


def test_a_kernel_that_never_allocates_is_the_same_either_way():
    on, off = (generated(VIEWS, "(f4[::1], i8)", nrt=state) for state in (True, False))
    assert not on.needs_nrt and "owner" not in on.source
    assert cubin(on) == cubin(off)


@pytest.mark.parametrize(
    ("body", "needs"),
    {
        "out[0] = np.min(np.array([n, 2, 3]))": False,
        "for i in range(n): out[i] = (np.ones(3) * np.full(3, i)).sum()": False,
        "out[0] = same(np.zeros((4, 4)))[n, 0]": False,
        "if 0: np.ones(n)": False,
        "out[0] = np.ones(n)[0]": True,
        "out[0] = np.ones(10**4)[n]": True,
        "out[0] = make()[n]": True,
        "a = np.ones(2)\n for i in range(n): a = a[::-1] + a\n out[0] = a[0]": True,
    }.items(),
)
def test_small_arrays_that_do_not_escape_need_no_runtime(body, needs):
    source = f"def same(a): return a\ndef make(): return np.ones(2)\ndef f(out, n):\n {body}"
    compiled = generated(source, "(f8[::1], i8)")
    assert compiled.needs_nrt == needs == ("heap" in [p.field for p in compiled.parameters])


def test_with_nrt_off_an_allocation_names_its_line_and_the_switch():
    with pytest.raises(cuda.TypingError, match=r"config\.CUDA_ENABLE_NRT") as caught:
        generated("def f(a):\n a[0] = 1\n a[:] = a + a", "(f4[:],)", nrt=False)
    assert caught.value.frames[0][1:] == (3, "f", "a[:] = a + a")


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_every_order_of_toggling(target, monkeypatch, order):
    @cuda.jit(device=True)
    def corner(a):
        return a.reshape(1, -1)[0, -1]

    @cuda.jit
    def allocating(a):
        a[0] = np.min(np.array([corner(a), 9])) + corner(np.ones(len(a)))

    @cuda.jit
    def reshaping(a):
        a[0] = corner(a.reshape(2, 2))

    steps = [(allocating, True, 4), (reshaping, False, 3), (reshaping, True, 3)]
    for kernel, state, expected in [steps[i] for i in order] * 2:
        monkeypatch.setattr(cuda.config, "CUDA_ENABLE_NRT", state)
        a = np.arange(4.0)
        launch(kernel, 1, 1, a)
        assert a[0] == expected
    monkeypatch.setattr(cuda.config, "CUDA_ENABLE_NRT", False)
    with pytest.raises(cuda.TypingError, match="NRT is off"):
        launch(allocating, 1, 1, a)


def test_the_option_of_one_function_overrides_the_setting(target, monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_ENABLE_NRT", False)

    def ones(n):
        return np.ones(n)

    def kernel_calling(helper, **options):
        @cuda.jit(**options)
        def kernel(a):
            a[0] = helper(len(a))[1:].sum()

        return kernel

    for kernel in (
        kernel_calling(cuda.jit(ones, device=True, nrt=True)),
        kernel_calling(ones, nrt=True),
    ):
        a = np.zeros(4)
        launch(kernel, 1, 1, a)
        assert a[0] == 3
    with pytest.raises(cuda.TypingError, match="NRT is off"):
        launch(kernel_calling(cuda.jit(ones, device=True, nrt=False), nrt=True), 1, 1, a)


def allocate(a, n):
    a[0] = np.ones(n).sum()


OTHER = [cuda.CUSource('extern "C" __device__ int other() { return 1; }')]


@pytest.fixture
def links(monkeypatch):
    """Give a function that returns what is linked for a kernel. The driver's link is left out."""
    inputs = []

    class Recording(Linker):
        def __init__(self, *codes, options):
            super().__init__(*codes, options=options)
            inputs[:] = codes

        def link(self, *args, **kwargs):
            is_real = self.which_backend() == "nvJitLink"
            return super().link(*args, **kwargs) if is_real else inputs[0]

    def links(backend, function=allocate, cc=(9, 0), **options):
        backends.force(monkeypatch, backend)
        cuda.compile(function, "(f8[::1], i8)", device=False, output="cubin", cc=cc, **options)
        return list(inputs)

    monkeypatch.setattr(build, "Linker", Recording)
    return links


@pytest.mark.parametrize(
    ("backend", "options", "formats"),
    [
        ("nvjitlink", {}, "ltoir cubin"),
        ("nvjitlink", {"link": OTHER}, "ltoir ltoir cubin"),
        ("nvjitlink", {"launch_bounds": (1024, 2)}, "ltoir cubin"),
        ("nvjitlink", {"lto": False}, "ptx cubin"),
        ("nvjitlink", {"lto": True}, "ltoir ltoir"),
        ("nvjitlink", {"max_registers": 24}, "ltoir ltoir"),
        ("nvjitlink", {"debug": True, "opt": False}, "ptx ptx"),
        ("driver", {}, "ptx cubin"),
        ("driver", {"link": OTHER}, "ptx ptx cubin"),
        ("driver", {"max_registers": 24}, "ptx ptx"),
    ],
)
def test_the_kernel_follows_the_backend_and_the_runtime_is_prebuilt(
    links, backend, options, formats
):
    assert [code.code_type for code in links(backend, **options)] == formats.split()


def test_a_kernel_that_never_allocates_is_not_linked(links):
    assert links("nvjitlink", cuda.from_source(VIEWS, namespace={"np": np})) == []


def test_the_runtime_is_read_once_and_built_once_for_each_architecture(links):
    first, second, other = (
        links("nvjitlink", cc=cc, cache=False)[-1] for cc in [(9, 0), (9, 0), (8, 0)]
    )
    assert first is second and first.code != other.code
    assert _nrt.runtime_source.cache_info().misses == 1


def test_linked_code_brings_the_runtime_through_a_header_of_its_own(allocated, tmp_path):
    (tmp_path / "mine.h").write_text("#include <cuda_core_nrt.h>")
    (tmp_path / "rows.cu").write_text("""
        #include "mine.h"
        extern "C" __device__ int rows(int n) {
          auto a = cuda_core::empty<int>(n);
          cuda_core::release(a);
          return a.data ? a.shape[0] : -1;
        }
    """)
    rows = cuda.declare_device("rows", "int32(int32)", link=tmp_path / "rows.cu", abi="c")

    def count(out):
        out[0] = rows(5)

    launch(cuda.jit(count), 1, 1, out := np.zeros(1))
    assert (out[0], allocated()) == (5, 1)
    for device in True, False:
        codes, _ = cuda.compile_all(count, "(f8[:],)", device=device, output="ptx")
        assert len(codes) == 3 and ".visible .func cc_nrt_attach" in codes[2]
    assert "cc_nrt_attach" in codes[0]
