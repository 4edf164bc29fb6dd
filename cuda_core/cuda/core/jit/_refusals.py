"""Errors for which numba-cuda has one class and this package has another. Each is of both."""

from __future__ import annotations

from cuda.core import CUDAError
from cuda.core.jit.errors import TypingError


class UnsupportedValueError(ValueError, NotImplementedError):
    """An option has a value that is not among those offered."""


class LinkFormatError(ValueError, RuntimeError):
    """The name of a linked file does not say what it holds."""


class MissingLinkError(CUDAError, FileNotFoundError):
    """A linked file does not exist."""


class DeviceFunctionError(TypeError, RuntimeError):
    """A device function was treated as a kernel."""


class ConstantValueError(TypingError, ValueError):
    """A constant in a kernel has the right type, and a value that is not allowed."""


class MaskError(BufferError, NotImplementedError):
    """Another library's array has a mask."""
