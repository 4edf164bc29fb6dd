"""Ways to choose the link backend inside one test process."""

import pytest

from cuda.core._toolchain import probe


def force(monkeypatch, value):
    """Set CUDA_CORE_LINKER and forget the probe's answer, until the test ends."""
    monkeypatch.setattr(probe, "_choice", None)
    if value is None:
        monkeypatch.delenv("CUDA_CORE_LINKER", raising=False)
    else:
        monkeypatch.setenv("CUDA_CORE_LINKER", value)


@pytest.fixture(params=["nvJitLink", "driver"])
def backend(request, monkeypatch):
    force(monkeypatch, request.param)
    return request.param
