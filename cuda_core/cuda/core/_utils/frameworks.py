"""What other libraries' streams say of their lifetime. Nothing here imports those libraries."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any


def _is_of(stream: object, module: str) -> bool:
    return isinstance(stream, getattr(sys.modules.get(module), "Stream", ()))


def is_immortal(stream: Any, address: int) -> bool:
    """Say whether this is one of PyTorch's own streams, which it never destroys."""
    # The id of a stream that PyTorch only wraps is its address.
    return _is_of(stream, "torch.cuda") and stream.cuda_stream == address != stream.stream_id


def keeps_alive(stream: Any, address: int) -> bool:
    """Say whether the stream at `address` exists for as long as this object does."""
    if _is_of(stream, "cupy.cuda"):
        return stream.ptr == address and getattr(stream, "_foreign_stream_ref", None) is None
    if _is_of(stream, "numba.cuda.cudadrv.driver"):
        return not stream.external and int(stream) == address
    return False


def current_streams(device: int) -> Iterator[tuple[Any, int]]:
    """Yield this thread's current stream, and its address, in each library that is in use."""
    torch: Any = sys.modules.get("torch.cuda")
    cupy: Any = sys.modules.get("cupy.cuda")
    if hasattr(torch, "current_stream") and torch.is_initialized():
        stream = torch.current_stream(device)
        yield stream, stream.cuda_stream
    if hasattr(cupy, "get_current_stream"):
        stream = cupy.get_current_stream(device)
        yield stream, stream.ptr
