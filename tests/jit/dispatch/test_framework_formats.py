"""bfloat16 and float8 arrays of PyTorch and JAX."""

import ml_dtypes
import numpy as np
import pytest

from cuda.core import jit as cuda
from support import run_python

NAMES = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
VALUES = np.linspace(-3, 9, 32, dtype="f4")


@cuda.jit
def square(out, x):
    i = cuda.grid(1)
    out[i] = x[i] * x[i]


def squares(name):
    x = VALUES.astype(getattr(ml_dtypes, name))
    return (x * x).astype("f4").tolist()


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_pytorch(name):
    torch = pytest.importorskip("torch")
    x = torch.tensor(VALUES, device="cuda").to(getattr(torch, name))
    square[1, 32](out := torch.empty_like(x), x)
    assert out.float().tolist() == squares(name)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NAMES)
def test_jax(name, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.numpy.asarray(VALUES.astype(getattr(ml_dtypes, name)))
    square[1, 32](out := cuda.device_array(32, x.dtype), x)
    assert np.asarray(jax.numpy.from_dlpack(out)).astype("f4").tolist() == squares(name)


WITHOUT_ML_DTYPES = """
import sys
import torch
sys.modules["ml_dtypes"] = None
from cuda.core import jit as cuda

@cuda.jit
def double(x):
    x[cuda.grid(1)] *= cuda.bfloat16(2)

double[1, 4](x := torch.ones(4, dtype=torch.bfloat16, device="cuda"))
assert x.tolist() == [2] * 4
"""


@pytest.mark.gpu
def test_a_tensor_needs_no_ml_dtypes():
    pytest.importorskip("torch", minversion="2.10")
    run_python("-c", WITHOUT_ML_DTYPES)


class Exporter:
    """Offers an array through DLPack alone."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("target", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", NAMES)
def test_dlpack(name, target, monkeypatch):
    monkeypatch.setattr(cuda.config, "target", target)
    x = cuda.to_device(VALUES.astype(getattr(ml_dtypes, name)))
    square[1, 32](out := np.zeros(32, x.dtype), Exporter(x))
    assert out.astype("f4").tolist() == squares(name)
