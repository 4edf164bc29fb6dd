"""Random programs beside PyTorch, CuPy and threads give what NumPy gives in sequence."""

import importlib.util
import warnings

import pytest

from support import in_child

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(
        not all(map(importlib.util.find_spec, ("torch", "cupy"))), reason="needs torch and cupy"
    ),
]
STEPS = 20_000
# Streams that share a hardware queue would hide a missing wait, and intact freed memory a crash.
STRICT = {"CUDA_DEVICE_MAX_CONNECTIONS": 32, "MALLOC_PERTURB_": 165}
PROGRAMS = pytest.mark.parametrize(("seed", "threads"), [(1, 0), (2, 3)])


def run(seed, threads):
    from cuda.core import CUDAWarning
    from support.stream_model import Program

    with warnings.catch_warnings(record=True, action="always") as caught:
        counts = Program(seed, threads).run(STEPS)
    assert [str(each.message) for each in caught if each.category is CUDAWarning] == []
    assert counts.total() == STEPS
    assert min(counts.values()) > STEPS / 200


@PROGRAMS
@in_child(**STRICT)
def test_with_the_legacy_default_stream(seed, threads):
    run(seed, threads)


@PROGRAMS
@in_child(**STRICT, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=1)
def test_with_per_thread_default_streams(seed, threads):
    run(seed + 2, threads)
