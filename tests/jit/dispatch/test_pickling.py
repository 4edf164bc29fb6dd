import copy
import pickle

import cloudpickle
import numpy as np
import pytest

from cuda.core import jit as cuda
from support import run_python

SENDER = """
import collections, math, pickle, sys
import cloudpickle
import numpy as np
from cuda.core import jit as cuda

Pair = collections.namedtuple("Pair", "low high")
TABLE, LIMITS = np.array([10.0, 20.0]), Pair(1, 2)
CUBE = cuda.CUSource('extern "C" __device__ double cube(double x) { return x * x * x; }')
cube = cuda.declare_device("cube", "f8(f8)", CUBE, abi="c")

def plain(x):
    return math.sqrt(x) + cuda.libdevice.fabs(-1.0)

@cuda.jit("i8(i8)", device=True)
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)

def make(offset):
    @cuda.jit(shared_memory_carveout="MaxL1", nrt=False)
    def kernel(out, n=4):
        out[cuda.grid(1)] = plain(9.0) + factorial(n) + TABLE[LIMITS.low] + cube(2.0) + offset
    return kernel

with open(sys.argv[1], "wb") as file:
    pickle.dump(make(100), file)
    cloudpickle.dump(make(200), file)
"""
RECEIVER = """
import pickle, sys
import numpy as np

with open(sys.argv[1], "rb") as file:
    for kernel in pickle.load(file), pickle.load(file):
        kernel[1, 1](out := np.zeros(1))
        print(out[0], kernel.targetoptions["shared_memory_carveout"], kernel.targetoptions["nrt"])
"""


def test_a_kernel_of_main_runs_in_a_process_that_lacks_its_file(target, tmp_path):
    script, stored = tmp_path / "sender.py", tmp_path / "kernels"
    script.write_text(SENDER)
    run_python(script, stored)
    script.unlink()
    output = run_python("-c", RECEIVER, stored, env={"CUDA_CORE_JIT_TARGET": target}).stdout
    assert output == "156.0 0 False\n256.0 0 False\n"


def adder(amount, *signature):
    @cuda.jit(*signature)
    def kernel(x):
        x[0] += amount

    return kernel


@pytest.mark.parametrize("library", [pickle, cloudpickle], ids=["pickle", "cloudpickle"])
def test_equal_pickles_share_a_compile_and_others_do_not(target, library):
    one, ten = adder(1), adder(10, "void(f8[:])")
    x = np.zeros(1)
    for kernel in one, ten:
        stored = library.dumps(kernel)
        assert pickle.loads(stored) is pickle.loads(stored)
        pickle.loads(stored)[1, 1](x)
    assert x[0] == 11
    with pytest.raises(TypeError, match="No matching definition"):
        pickle.loads(stored)[1, 1](np.zeros(1, "f4"))
    assert copy.deepcopy(ten) is ten


def test_the_switch_for_nrt_travels(cpu):
    @cuda.jit(nrt=False)
    def kernel(x):
        x[0] = np.zeros(x.size).sum()

    with pytest.raises(cuda.TypingError, match="nrt"):
        pickle.loads(pickle.dumps(kernel))[1, 1](np.zeros(1))


def test_another_format_or_python_is_refused():
    restore, (version, python, payload) = adder(1).__reduce__()
    with pytest.raises(ValueError, match="format 2"):
        restore(version + 1, python, payload)
    with pytest.raises(ValueError, match=r"Python 3\.4"):
        restore(version, (3, 4), payload)
