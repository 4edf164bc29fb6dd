# Written by tools/make_stubs.py. Do not edit.
"""CUDA's conversions to float8, under numba-cuda's names, for use in kernels.

``fp8_e4m3(x)`` and its kin stop at the largest finite number, as CUDA's classes do. A cast such as
``cuda.float8_e4m3fn(x)`` overflows as in ml_dtypes. Both give the same type. The functions named
``cvt_`` give the bits, as a uint8."""

import enum
from typing import NamedTuple

class bfloat16_raw(NamedTuple):
    """The bits of a bfloat16."""

    x: int

def cvt_bfloat16raw_to_e8m0(x: bfloat16_raw, saturate: saturation_t, rounding: int) -> int:
    """Return the bits of a float8_e8m0fnu for abs(x), by cudaRoundZero or cudaRoundPosInf."""

def cvt_bfloat16raw_to_fp8(
    x: bfloat16_raw, saturate: saturation_t, fp8_interpretation: fp8_interpretation_t
) -> int:
    """Return the bits of the nearest float8."""

def cvt_double_to_e8m0(x: float, saturate: saturation_t, rounding: int) -> int:
    """Return the bits of a float8_e8m0fnu for abs(x), by cudaRoundZero or cudaRoundPosInf."""

def cvt_double_to_fp8(
    x: float, saturate: saturation_t, fp8_interpretation: fp8_interpretation_t
) -> int:
    """Return the bits of the nearest float8."""

def cvt_e8m0_to_bf16raw(x: float) -> bfloat16_raw:
    """Return the bits of the bfloat16 that equals the float8_e8m0fnu with these bits."""

def cvt_float_to_e8m0(x: float, saturate: saturation_t, rounding: int) -> int:
    """Return the bits of a float8_e8m0fnu for abs(x), by cudaRoundZero or cudaRoundPosInf."""

def cvt_float_to_fp8(
    x: float, saturate: saturation_t, fp8_interpretation: fp8_interpretation_t
) -> int:
    """Return the bits of the nearest float8."""

def fp8_e4m3(x: float) -> float:
    """Return the nearest float8_e4m3fn from -448 to 448."""

def fp8_e5m2(x: float) -> float:
    """Return the nearest float8_e5m2 from -57344 to 57344."""

def fp8_e8m0(x: float) -> float:
    """Return the least float8_e8m0fnu that is no less than ``abs(x)``, or else the largest."""

class fp8_interpretation_t(enum.IntEnum):
    """Which float8 is meant."""

    E4M3 = 0
    E5M2 = 1

class saturation_t(enum.IntEnum):
    """Whether what is too large becomes the largest finite number."""

    NOSAT = 0
    SATFINITE = 1

__all__ = [
    "bfloat16_raw",
    "cvt_bfloat16raw_to_e8m0",
    "cvt_bfloat16raw_to_fp8",
    "cvt_double_to_e8m0",
    "cvt_double_to_fp8",
    "cvt_e8m0_to_bf16raw",
    "cvt_float_to_e8m0",
    "cvt_float_to_fp8",
    "fp8_e4m3",
    "fp8_e5m2",
    "fp8_e8m0",
    "fp8_interpretation_t",
    "saturation_t",
]
