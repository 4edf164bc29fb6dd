"""Reference counts are right in random programs, with and without pruning."""

import subprocess

import pytest

from cuda.core import jit as cuda
from fuzzer import campaign
from support import run_python

TOPICS = ("allocation", "ownership", "views", "helpers", "recursion", "exits")

UNDER_ASAN = f"""
import numpy as np
from cuda.core.jit._compiler import pipeline
from fuzzer import campaign
from support import language

campaign.prepare("cpu")
totals = []
for pipeline.prune_counts in (True, False):
    verdicts = campaign.check_seeds(range(32), {TOPICS})
    assert not campaign.failures(verdicts), campaign.failures(verdicts)
    totals.append(sum(verdict.allocations for verdict in verdicts))
assert totals[1] > totals[0] > 0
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
    verdicts = campaign.check_seeds(range(100, 104), TOPICS)
    assert not campaign.failures(verdicts)
    monkeypatch.setattr(cuda.config, "target", "cpu")
    assert verdicts == campaign.check_seeds(range(100, 104), TOPICS)
    assert 0 < sum(verdict.allocations for verdict in verdicts) <= allocated() / 2
