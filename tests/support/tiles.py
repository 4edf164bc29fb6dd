"""Runs a tile kernel on each path: on a GPU, and on the CPU target with a model of the GPU's."""

import time

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._targets.cpu.target import CpuTarget
from cuda.core.jit.tiles import _schedule, _steps
from support import ptx_model

MODELS = {"cpu": None, "model_sm_89": (8, 9), "model_sm_90a": (9, 0)}
ON_A_GPU = {"loops": _steps.Path.LOOPS, "mma": _steps.Path.WARP, "wgmma": _steps.Path.GROUP}
PATHS = [*MODELS, *(pytest.param(name, marks=pytest.mark.gpu) for name in ON_A_GPU)]
SECONDS = 60
MARGIN = 0x7B  # fills the bytes around an array


def use_model(monkeypatch, architecture):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    monkeypatch.setattr(CpuTarget, "architecture", lambda self: architecture)
    if architecture:
        source_of = _schedule.source_of
        monkeypatch.setattr(_schedule, "source_of", lambda *x: ptx_model.translate(source_of(*x)))


def use_gpu(monkeypatch, wanted):
    monkeypatch.setattr(cuda.config, "target", "cuda")
    machine_of = _steps.machine_of

    def slower(unit):
        found = machine_of(unit)
        if found.path < wanted:
            pytest.skip("this GPU lacks that path")
        return found._replace(path=wanted)

    monkeypatch.setattr(_steps, "machine_of", slower)


@pytest.fixture(params=PATHS)
def path(request, monkeypatch, capfd):
    """A kernel must be made inside the test, since it keeps the code of its first path."""
    if request.param in MODELS:
        use_model(monkeypatch, MODELS[request.param])
    else:
        use_gpu(monkeypatch, ON_A_GPU[request.param])
    yield request.param
    assert ptx_model.FAULT not in (printed := capfd.readouterr().out), printed


class Placed:
    """A device array with chosen strides, inside a buffer whose other bytes must not change.

    `how` is "C", "F", "padded" (rows start at multiples of 16 bytes), "shifted" (they do not),
    "torn" (elements are not even aligned), "spaced" (every other column) or "reversed" (the rows).
    """

    def __init__(self, values, how="C"):
        size, (*outer, width) = values.itemsize, values.shape
        pitch = {"C": width, "F": width, "spaced": 2 * width + 1}.get(how, width // 16 * 16 + 32)
        start = 256 + {"shifted": size, "torn": 1}.get(how, 0)
        self._bytes = np.full(start + int(np.prod(outer)) * pitch * size + 256, MARGIN, np.uint8)
        whole = np.ndarray(
            (*outer, pitch), values.dtype, self._bytes, start, order="CF"[how == "F"]
        )
        self._view = whole[..., : 2 * width : 2] if how == "spaced" else whole[..., :width]
        if how == "reversed":
            self._view = np.flip(self._view, -min(2, values.ndim))
        self._view[...] = values
        self._buffer = cuda.to_device(self._bytes)
        offset = self._view.ctypes.data - self._bytes.ctypes.data
        address = self._buffer.__cuda_array_interface__["data"][0] + offset
        interface = {"version": 3, "shape": values.shape, "strides": self._view.strides}
        interface |= {"typestr": f"<u{size}", "data": (address, False)}
        self.array = cuda.from_cuda_array_interface(interface, self._buffer).view(values.dtype)

    def fetch(self):
        self._buffer.copy_to_host(self._bytes)
        values = self._view.copy()
        self._view.view(f"u{values.itemsize}")[...] = int.from_bytes([MARGIN] * values.itemsize)
        assert (self._bytes == MARGIN).all(), "the kernel wrote outside the array"
        return values


def run(kernel, grid, block, *args):
    """Launch and wait, but not for ever."""
    kernel[grid, block](*(x.array if isinstance(x, Placed) else x for x in args))
    done, limit = cuda.event(), time.monotonic() + SECONDS
    done.record()
    while not done.query():
        if time.monotonic() > limit:
            pytest.exit(f"{kernel.__name__} has run for {SECONDS} s", 1)
        time.sleep(0.001)
    cuda.synchronize()


def random(rng, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        low, high = max(np.iinfo(dtype).min, -128), min(np.iinfo(dtype).max, 255)
        return rng.integers(low, high, shape, dtype, endpoint=True)
    return rng.standard_normal(shape).astype(dtype)


def exact(values, is_tf32=False):
    """Return the numbers as float64, as the tensor cores read them."""
    if is_tf32:
        values = (values.view(np.uint32) & 0xFFFFE000).view(np.float32)
    return values.astype(np.float64)


def assert_product(got, a, b):
    """Compare with float64, allowing what rounding the sums and the result can lose."""
    expected, sizes = a @ b, abs(a) @ abs(b)
    if got.dtype.kind == "i":
        np.testing.assert_array_equal(got, expected)
        return
    # Hopper adds float8 products with about 14 bits.
    is_coarse = cuda.config.target == "cuda" and (np.frexp(a)[0] * 16 % 1 == 0).all()
    allowed = sizes * (2e-3 if is_coarse else 1e-13 if got.itemsize == 8 else 1e-5)
    allowed += abs(expected) * (2.0**-8 if got.itemsize == 2 else 0) + 1e-7 * (got.itemsize == 2)
    wrong = ~(abs(got.astype(np.float64) - expected) <= allowed)
    assert not wrong.any(), f"{wrong.sum()} of {got.shape} are wrong, from {np.argwhere(wrong)[0]}"
