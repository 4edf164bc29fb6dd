"""Reference counts are right in random programs, with and without pruning."""

import subprocess

import pytest

from cuda.core import jit as cuda
from support import allocating_programs, run_python

UNDER_ASAN = """
import numpy as np
from support import allocating_programs, language
from cuda.core import jit as cuda

cuda.config.target, cuda.config.CUDA_NRT_STATS = "cpu", True
for seed in range(2):
    pruned, plain = (allocating_programs.check(seed, 6, prune) for prune in (True, False))
    assert sum(plain) > sum(pruned) > 0
print("no fault so far", flush=True)

def overrun(n):
    np.empty(n)[n] = 1

language.on_device(overrun, nrt=True)(4)
"""


def test_under_address_sanitizer():
    found = subprocess.run(["c++", "-print-file-name=libasan.so"], capture_output=True, text=True)
    if "/" not in found.stdout:
        pytest.skip("needs the host compiler's AddressSanitizer")
    env = {
        "LD_PRELOAD": found.stdout.strip(),
        "ASAN_OPTIONS": "detect_leaks=0",
        "CUDA_CORE_CPU_FLAGS": "-fsanitize=address -O0",
    }
    done = run_python("-c", UNDER_ASAN, env=env, check=False)
    assert "no fault so far" in done.stdout, done.stderr
    # The last kernel is faulty, which shows that the sanitizer was watching.
    assert "heap-buffer-overflow" in done.stderr


def test_a_sample_has_the_same_counts_on_each_target(allocated, monkeypatch):
    counts = allocating_programs.check(100, 2)
    monkeypatch.setattr(cuda.config, "target", "cpu")
    assert counts == allocating_programs.check(100, 2) and sum(counts) == allocated() / 2
