import pytest

from cuda.core import jit as cuda


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def target(request, monkeypatch):
    """Run a test on each target. No kernel's exception may be left over."""
    monkeypatch.setattr(cuda.config, "target", request.param)
    yield request.param
    cuda.synchronize()


@pytest.fixture
def cpu(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
