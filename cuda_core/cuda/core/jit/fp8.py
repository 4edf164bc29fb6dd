"""CUDA's conversions to float8, under numba-cuda's names, for use in kernels.

``fp8_e4m3(x)`` and its kin stop at the largest finite number, as CUDA's classes do. A cast such as
``cuda.float8_e4m3fn(x)`` overflows as in ml_dtypes. Both give the same type. The functions named
``cvt_`` give the bits, as a uint8.
"""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cuda.core.jit._language.narrow import publish, sticky_float32
from cuda.core.jit.types import (
    bfloat16,
    float8_e4m3fn,
    float8_e5m2,
    float8_e8m0fnu,
    float32,
    float64,
    uint8,
    uint16,
    uint32,
)

__all__ = [
    "bfloat16_raw",
    "cvt_e8m0_to_bf16raw",
    "fp8_e4m3",
    "fp8_e5m2",
    "fp8_e8m0",
    "fp8_interpretation_t",
    "saturation_t",
]

_publish = functools.partial(publish, globals())
_ROUND_UP = 2  # cudaRoundPosInf
_NAN = 255  # of float8_e8m0fnu


class saturation_t(enum.IntEnum):
    """Whether what is too large becomes the largest finite number."""

    NOSAT = 0
    SATFINITE = 1


class fp8_interpretation_t(enum.IntEnum):
    """Which float8 is meant."""

    E4M3 = 0
    E5M2 = 1


class bfloat16_raw(NamedTuple):
    """The bits of a bfloat16."""

    x: Any


def _within(x: Any, limit: float) -> Any:
    return np.clip(sticky_float32(x), float32(-limit), float32(limit))


def fp8_e4m3(x: Any) -> Any:
    """Return the nearest float8_e4m3fn from -448 to 448."""
    return float8_e4m3fn(_within(x, 448))


def fp8_e5m2(x: Any) -> Any:
    """Return the nearest float8_e5m2 from -57344 to 57344."""
    return float8_e5m2(_within(x, 57344))


def fp8_e8m0(x: Any) -> Any:
    """Return the least float8_e8m0fnu that is no less than ``abs(x)``, or else the largest."""
    return _exponent(sticky_float32(x), saturation_t.SATFINITE, _ROUND_UP).view(float8_e8m0fnu)


def cvt_e8m0_to_bf16raw(x: Any) -> Any:
    """Return the bits of the bfloat16 that equals the float8_e8m0fnu with these bits."""
    return bfloat16_raw(bfloat16(uint8(x).view(float8_e8m0fnu)).view(uint16))


def _exponent(x: Any, saturate: Any, rounding: Any) -> Any:
    bits = abs(x).view(uint32)
    code = int(bits >> 23)
    # The least of the format is half way up the subnormals of float32.
    if rounding == _ROUND_UP and bits & 0x7FFFFF and bits > 0x400000:
        code += 1
    return uint8(_NAN if x != x else min(code, _NAN - (saturate == saturation_t.SATFINITE)))


def _to_float8(read: Callable) -> Callable:
    def function(x: Any, saturate: Any, fp8_interpretation: Any) -> Any:
        number, stops = read(x), saturate == saturation_t.SATFINITE
        if fp8_interpretation == fp8_interpretation_t.E4M3:
            return (fp8_e4m3(number) if stops else float8_e4m3fn(number)).view(uint8)
        return (fp8_e5m2(number) if stops else float8_e5m2(number)).view(uint8)

    return function


def _to_exponent(read: Callable) -> Callable:
    def function(x: Any, saturate: Any, rounding: Any) -> Any:
        return _exponent(sticky_float32(read(x)), saturate, rounding)

    return function


_SOURCES: dict[str, Callable] = {
    "float": float32,
    "double": float64,
    "bfloat16raw": lambda raw: uint16(raw.x).view(bfloat16),
}
for _name, _read in _SOURCES.items():
    _publish(f"cvt_{_name}_to_fp8", _to_float8(_read), "Return the bits of the nearest float8.")
    _publish(
        f"cvt_{_name}_to_e8m0",
        _to_exponent(_read),
        "Return the bits of a float8_e8m0fnu for abs(x), by cudaRoundZero or cudaRoundPosInf.",
    )
