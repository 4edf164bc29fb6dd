"""The host compiler runs once for each distinct kernel, in however many processes."""

import shutil

import numpy as np
import pytest

from cuda.core import CUDAWarning
from cuda.core import jit as cuda
from support import run_python

OFFSET = 1
factor = cuda.declare_device("factor", "int32()", abi="c")


def kernel(x):
    x[0] += OFFSET


def linking(x):
    x[0] += factor()


def run(function=kernel, **options):
    x = np.zeros(1, np.int32)
    cuda.jit(function, **options)[1, 1](x)
    return x[0]


@pytest.fixture(autouse=True)
def builds(tmp_path, monkeypatch):
    """Put a script in front of the compiler, and return what counts the libraries it has made."""
    monkeypatch.setattr(cuda.config, "target", "cpu")
    for name in "CUDA_CORE_CPU_FLAGS", "CUDA_CORE_JIT_CHECK":
        monkeypatch.delenv(name, raising=False)
    run(cache=False)  # This process now has the runtime.
    script, log = tmp_path / "compiler", tmp_path / "log"
    script.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {shutil.which("c++")} "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("CXX", str(script))
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "cache"))
    return lambda: log.read_text().count(" -o ")


def test_a_second_process_compiles_nothing(builds):
    program = (
        "import numpy as np; from cuda.core import jit as cuda; x = np.ones(1)\n"
        "cuda.jit(cuda.from_source('def k(x): x[0] *= 7'))[1, 1](x); print(x[0])"
    )
    for _ in range(2):
        assert run_python("-c", program, env={"CUDA_CORE_JIT_TARGET": "cpu"}).stdout == "7.0\n"
        assert builds() == 2  # the runtime and the kernel


def test_it_can_be_turned_off(builds, monkeypatch):
    assert (run(), run(), builds()) == (1, 1, 1)
    assert (run(cache=False), builds()) == (1, 2)
    with monkeypatch.context() as patch:
        patch.setenv("CUDA_CORE_CPU_FLAGS", "-O0")
        assert (run(), run(), builds()) == (1, 1, 4)
    monkeypatch.setattr(cuda.config, "CACHE_SIZE", 0)
    assert (run(), builds()) == (1, 5)


def test_a_new_global_header_or_compiler_gives_new_code(builds, monkeypatch, tmp_path):
    assert run() == 1
    monkeypatch.setitem(globals(), "OFFSET", 2)
    assert (run(), builds()) == (2, 2)
    with open(tmp_path / "compiler", "a") as script:
        script.write("# upgraded\n")
    assert (run(), builds()) == (2, 3)
    linked = tmp_path / "with space" / "factor.cu"
    linked.parent.mkdir()
    linked.write_text('#include "value.h"\nextern "C" __device__ int factor() { return VALUE; }')
    for value in 5, 6, 5:
        linked.with_name("value.h").write_text(f"#define VALUE {value}\n")
        assert run(linking, link=[linked]) == value
    assert builds() == 5


def test_a_damaged_or_unwritable_cache_only_costs_time(builds, monkeypatch, tmp_path):
    run()
    for entry in (tmp_path / "cache").glob("*/" + "?" * 64):
        entry.write_bytes(entry.read_bytes()[:-100])
    assert (run(), builds()) == (1, 2)
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "log" / "cache"))
    with pytest.warns(CUDAWarning, match="could not be cached"):
        assert run() == 1
