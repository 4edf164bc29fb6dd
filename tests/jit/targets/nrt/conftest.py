import pytest

from cuda.core import jit as cuda
from support.language import target, verified  # noqa: F401


@pytest.fixture(autouse=True)
def nrt_on(monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_ENABLE_NRT", True)


@pytest.fixture
def allocated(target, monkeypatch):  # noqa: F811
    """Give a function that counts the test's allocations so far. All must be freed by its end."""
    monkeypatch.setattr(cuda.config, "CUDA_NRT_STATS", True)
    start = cuda.rtsys.get_allocation_stats()
    yield lambda: cuda.rtsys.get_allocation_stats().alloc - start.alloc
    end = cuda.rtsys.get_allocation_stats()
    assert end.alloc - start.alloc == end.free - start.free
