# Written by tools/make_stubs.py. Do not edit.
"""CUDA's functions for bfloat16, under numba-cuda's names, for use in kernels.

Each converts its arguments to the types that its name implies. Operators, ``math`` and casts such
as ``cuda.bfloat16(x)`` need none of these."""

from cuda.core.jit.types import bfloat16 as bfloat16
from cuda.core.jit.types import bfloat16 as nv_bfloat16

def bfloat162char_rz(a: float) -> int:
    """Convert to int8, rounding toward zero and stopping at its limits."""

def bfloat162float(a: float) -> float:
    """Convert to float32."""

def bfloat162int_rd(a: float) -> int:
    """Convert to int32, rounding down and stopping at its limits."""

def bfloat162int_rn(a: float) -> int:
    """Convert to int32, rounding to the nearest and stopping at its limits."""

def bfloat162int_ru(a: float) -> int:
    """Convert to int32, rounding up and stopping at its limits."""

def bfloat162int_rz(a: float) -> int:
    """Convert to int32, rounding toward zero and stopping at its limits."""

def bfloat162ll_rd(a: float) -> int:
    """Convert to int64, rounding down and stopping at its limits."""

def bfloat162ll_rn(a: float) -> int:
    """Convert to int64, rounding to the nearest and stopping at its limits."""

def bfloat162ll_ru(a: float) -> int:
    """Convert to int64, rounding up and stopping at its limits."""

def bfloat162ll_rz(a: float) -> int:
    """Convert to int64, rounding toward zero and stopping at its limits."""

def bfloat162short_rd(a: float) -> int:
    """Convert to int16, rounding down and stopping at its limits."""

def bfloat162short_rn(a: float) -> int:
    """Convert to int16, rounding to the nearest and stopping at its limits."""

def bfloat162short_ru(a: float) -> int:
    """Convert to int16, rounding up and stopping at its limits."""

def bfloat162short_rz(a: float) -> int:
    """Convert to int16, rounding toward zero and stopping at its limits."""

def bfloat162uchar_rz(a: float) -> int:
    """Convert to uint8, rounding toward zero and stopping at its limits."""

def bfloat162uint_rd(a: float) -> int:
    """Convert to uint32, rounding down and stopping at its limits."""

def bfloat162uint_rn(a: float) -> int:
    """Convert to uint32, rounding to the nearest and stopping at its limits."""

def bfloat162uint_ru(a: float) -> int:
    """Convert to uint32, rounding up and stopping at its limits."""

def bfloat162uint_rz(a: float) -> int:
    """Convert to uint32, rounding toward zero and stopping at its limits."""

def bfloat162ull_rd(a: float) -> int:
    """Convert to uint64, rounding down and stopping at its limits."""

def bfloat162ull_rn(a: float) -> int:
    """Convert to uint64, rounding to the nearest and stopping at its limits."""

def bfloat162ull_ru(a: float) -> int:
    """Convert to uint64, rounding up and stopping at its limits."""

def bfloat162ull_rz(a: float) -> int:
    """Convert to uint64, rounding toward zero and stopping at its limits."""

def bfloat162ushort_rd(a: float) -> int:
    """Convert to uint16, rounding down and stopping at its limits."""

def bfloat162ushort_rn(a: float) -> int:
    """Convert to uint16, rounding to the nearest and stopping at its limits."""

def bfloat162ushort_ru(a: float) -> int:
    """Convert to uint16, rounding up and stopping at its limits."""

def bfloat162ushort_rz(a: float) -> int:
    """Convert to uint16, rounding toward zero and stopping at its limits."""

def bfloat16_as_int16(a: float) -> int:
    """Return the int16 that has the same bits."""

def bfloat16_as_short(a: float) -> int:
    """Return the int16 that has the same bits."""

def bfloat16_as_uint16(a: float) -> int:
    """Return the uint16 that has the same bits."""

def bfloat16_as_ushort(a: float) -> int:
    """Return the uint16 that has the same bits."""

def bfloat16_to_float32(a: float) -> float:
    """Convert to float32."""

def bfloat16_to_int16_rd(a: float) -> int:
    """Convert to int16, rounding down and stopping at its limits."""

def bfloat16_to_int16_rn(a: float) -> int:
    """Convert to int16, rounding to the nearest and stopping at its limits."""

def bfloat16_to_int16_ru(a: float) -> int:
    """Convert to int16, rounding up and stopping at its limits."""

def bfloat16_to_int16_rz(a: float) -> int:
    """Convert to int16, rounding toward zero and stopping at its limits."""

def bfloat16_to_int32_rd(a: float) -> int:
    """Convert to int32, rounding down and stopping at its limits."""

def bfloat16_to_int32_rn(a: float) -> int:
    """Convert to int32, rounding to the nearest and stopping at its limits."""

def bfloat16_to_int32_ru(a: float) -> int:
    """Convert to int32, rounding up and stopping at its limits."""

def bfloat16_to_int32_rz(a: float) -> int:
    """Convert to int32, rounding toward zero and stopping at its limits."""

def bfloat16_to_int64_rd(a: float) -> int:
    """Convert to int64, rounding down and stopping at its limits."""

def bfloat16_to_int64_rn(a: float) -> int:
    """Convert to int64, rounding to the nearest and stopping at its limits."""

def bfloat16_to_int64_ru(a: float) -> int:
    """Convert to int64, rounding up and stopping at its limits."""

def bfloat16_to_int64_rz(a: float) -> int:
    """Convert to int64, rounding toward zero and stopping at its limits."""

def bfloat16_to_int8_rz(a: float) -> int:
    """Convert to int8, rounding toward zero and stopping at its limits."""

def bfloat16_to_uint16_rd(a: float) -> int:
    """Convert to uint16, rounding down and stopping at its limits."""

def bfloat16_to_uint16_rn(a: float) -> int:
    """Convert to uint16, rounding to the nearest and stopping at its limits."""

def bfloat16_to_uint16_ru(a: float) -> int:
    """Convert to uint16, rounding up and stopping at its limits."""

def bfloat16_to_uint16_rz(a: float) -> int:
    """Convert to uint16, rounding toward zero and stopping at its limits."""

def bfloat16_to_uint32_rd(a: float) -> int:
    """Convert to uint32, rounding down and stopping at its limits."""

def bfloat16_to_uint32_rn(a: float) -> int:
    """Convert to uint32, rounding to the nearest and stopping at its limits."""

def bfloat16_to_uint32_ru(a: float) -> int:
    """Convert to uint32, rounding up and stopping at its limits."""

def bfloat16_to_uint32_rz(a: float) -> int:
    """Convert to uint32, rounding toward zero and stopping at its limits."""

def bfloat16_to_uint64_rd(a: float) -> int:
    """Convert to uint64, rounding down and stopping at its limits."""

def bfloat16_to_uint64_rn(a: float) -> int:
    """Convert to uint64, rounding to the nearest and stopping at its limits."""

def bfloat16_to_uint64_ru(a: float) -> int:
    """Convert to uint64, rounding up and stopping at its limits."""

def bfloat16_to_uint64_rz(a: float) -> int:
    """Convert to uint64, rounding toward zero and stopping at its limits."""

def bfloat16_to_uint8_rz(a: float) -> int:
    """Convert to uint8, rounding toward zero and stopping at its limits."""

def double2bfloat16(a: float) -> float:
    """Convert from float64, rounding to the nearest."""

def float2bfloat16(a: float) -> float:
    """Convert from float32, rounding to the nearest."""

def float2bfloat16_rd(a: float) -> float:
    """Convert from float32, rounding down."""

def float2bfloat16_rn(a: float) -> float:
    """Convert from float32, rounding to the nearest."""

def float2bfloat16_ru(a: float) -> float:
    """Convert from float32, rounding up."""

def float2bfloat16_rz(a: float) -> float:
    """Convert from float32, rounding toward zero."""

def float32_to_bfloat16(a: float) -> float:
    """Convert from float32, rounding to the nearest."""

def float32_to_bfloat16_rd(a: float) -> float:
    """Convert from float32, rounding down."""

def float32_to_bfloat16_rn(a: float) -> float:
    """Convert from float32, rounding to the nearest."""

def float32_to_bfloat16_ru(a: float) -> float:
    """Convert from float32, rounding up."""

def float32_to_bfloat16_rz(a: float) -> float:
    """Convert from float32, rounding toward zero."""

def float64_to_bfloat16(a: float) -> float:
    """Convert from float64, rounding to the nearest."""

def habs(a: float) -> float:
    """Return abs(a) as a bfloat16."""

def hadd(a: float, b: float) -> float:
    """Return a + b."""

def hadd_rn(a: float, b: float) -> float:
    """Return a + b."""

def hadd_sat(a: float, b: float) -> float:
    """Return a + b, brought into [0, 1]. A NaN gives 0."""

def hceil(a: float) -> float:
    """Return ceil(a) as a bfloat16."""

def hcos(a: float) -> float:
    """Return cos(a) as a bfloat16."""

def hdiv(a: float, b: float) -> float:
    """Return a / b."""

def heq(a: float, b: float) -> bool:
    """Return operator.eq(a, b), or False if one is NaN."""

def hequ(a: float, b: float) -> bool:
    """Return operator.eq(a, b), or True if one is NaN."""

def hexp(a: float) -> float:
    """Return exp(a) as a bfloat16."""

def hexp10(a: float) -> float:
    """Return exp10(a) as a bfloat16."""

def hexp2(a: float) -> float:
    """Return exp2(a) as a bfloat16."""

def hfloor(a: float) -> float:
    """Return floor(a) as a bfloat16."""

def hfma(a: float, b: float, c: float) -> float:
    """Return a * b + c, rounded once."""

def hfma_relu(a: float, b: float, c: float) -> float:
    """Return a * b + c, or 0 if that is negative."""

def hfma_sat(a: float, b: float, c: float) -> float:
    """Return a * b + c, brought into [0, 1]. A NaN gives 0."""

def hge(a: float, b: float) -> bool:
    """Return operator.ge(a, b), or False if one is NaN."""

def hgeu(a: float, b: float) -> bool:
    """Return operator.ge(a, b), or True if one is NaN."""

def hgt(a: float, b: float) -> bool:
    """Return operator.gt(a, b), or False if one is NaN."""

def hgtu(a: float, b: float) -> bool:
    """Return operator.gt(a, b), or True if one is NaN."""

def hisinf(a: float) -> int:
    """Return 1 for infinity, -1 for minus infinity, and otherwise 0."""

def hisnan(a: float) -> bool:
    """Say whether a is NaN."""

def hle(a: float, b: float) -> bool:
    """Return operator.le(a, b), or False if one is NaN."""

def hleu(a: float, b: float) -> bool:
    """Return operator.le(a, b), or True if one is NaN."""

def hlog(a: float) -> float:
    """Return log(a) as a bfloat16."""

def hlog10(a: float) -> float:
    """Return log10(a) as a bfloat16."""

def hlog2(a: float) -> float:
    """Return log2(a) as a bfloat16."""

def hlt(a: float, b: float) -> bool:
    """Return operator.lt(a, b), or False if one is NaN."""

def hltu(a: float, b: float) -> bool:
    """Return operator.lt(a, b), or True if one is NaN."""

def hmax(a: float, b: float) -> float:
    """Return the greater; if one is NaN, the other."""

def hmax_nan(a: float, b: float) -> float:
    """Return the greater; if one is NaN, NaN."""

def hmin(a: float, b: float) -> float:
    """Return the lesser; if one is NaN, the other."""

def hmin_nan(a: float, b: float) -> float:
    """Return the lesser; if one is NaN, NaN."""

def hmul(a: float, b: float) -> float:
    """Return a * b."""

def hmul_rn(a: float, b: float) -> float:
    """Return a * b."""

def hmul_sat(a: float, b: float) -> float:
    """Return a * b, brought into [0, 1]. A NaN gives 0."""

def hne(a: float, b: float) -> bool:
    """Return operator.ne(a, b), or False if one is NaN."""

def hneg(a: float) -> float:
    """Return neg(a) as a bfloat16."""

def hneu(a: float, b: float) -> bool:
    """Return operator.ne(a, b), or True if one is NaN."""

def hrcp(a: float) -> float:
    """Return rcp(a) as a bfloat16."""

def hrint(a: float) -> float:
    """Return rint(a) as a bfloat16."""

def hrsqrt(a: float) -> float:
    """Return rsqrt(a) as a bfloat16."""

def hsin(a: float) -> float:
    """Return sin(a) as a bfloat16."""

def hsqrt(a: float) -> float:
    """Return sqrt(a) as a bfloat16."""

def hsub(a: float, b: float) -> float:
    """Return a - b."""

def hsub_rn(a: float, b: float) -> float:
    """Return a - b."""

def hsub_sat(a: float, b: float) -> float:
    """Return a - b, brought into [0, 1]. A NaN gives 0."""

def htanh(a: float) -> float:
    """Return tanh(a) as a bfloat16."""

def htanh_approx(a: float) -> float:
    """Return tanh_approx(a) as a bfloat16."""

def htrunc(a: float) -> float:
    """Return trunc(a) as a bfloat16."""

def int16_as_bfloat16(a: float) -> float:
    """Return the bfloat16 that has the same bits."""

def int16_to_bfloat16_rd(a: float) -> float:
    """Convert from int16, rounding down."""

def int16_to_bfloat16_rn(a: float) -> float:
    """Convert from int16, rounding to the nearest."""

def int16_to_bfloat16_ru(a: float) -> float:
    """Convert from int16, rounding up."""

def int16_to_bfloat16_rz(a: float) -> float:
    """Convert from int16, rounding toward zero."""

def int2bfloat16_rd(a: float) -> float:
    """Convert from int32, rounding down."""

def int2bfloat16_rn(a: float) -> float:
    """Convert from int32, rounding to the nearest."""

def int2bfloat16_ru(a: float) -> float:
    """Convert from int32, rounding up."""

def int2bfloat16_rz(a: float) -> float:
    """Convert from int32, rounding toward zero."""

def int32_to_bfloat16_rd(a: float) -> float:
    """Convert from int32, rounding down."""

def int32_to_bfloat16_rn(a: float) -> float:
    """Convert from int32, rounding to the nearest."""

def int32_to_bfloat16_ru(a: float) -> float:
    """Convert from int32, rounding up."""

def int32_to_bfloat16_rz(a: float) -> float:
    """Convert from int32, rounding toward zero."""

def int64_to_bfloat16_rd(a: float) -> float:
    """Convert from int64, rounding down."""

def int64_to_bfloat16_rn(a: float) -> float:
    """Convert from int64, rounding to the nearest."""

def int64_to_bfloat16_ru(a: float) -> float:
    """Convert from int64, rounding up."""

def int64_to_bfloat16_rz(a: float) -> float:
    """Convert from int64, rounding toward zero."""

def ll2bfloat16_rd(a: float) -> float:
    """Convert from int64, rounding down."""

def ll2bfloat16_rn(a: float) -> float:
    """Convert from int64, rounding to the nearest."""

def ll2bfloat16_ru(a: float) -> float:
    """Convert from int64, rounding up."""

def ll2bfloat16_rz(a: float) -> float:
    """Convert from int64, rounding toward zero."""

def short2bfloat16_rd(a: float) -> float:
    """Convert from int16, rounding down."""

def short2bfloat16_rn(a: float) -> float:
    """Convert from int16, rounding to the nearest."""

def short2bfloat16_ru(a: float) -> float:
    """Convert from int16, rounding up."""

def short2bfloat16_rz(a: float) -> float:
    """Convert from int16, rounding toward zero."""

def short_as_bfloat16(a: float) -> float:
    """Return the bfloat16 that has the same bits."""

def uint16_as_bfloat16(a: float) -> float:
    """Return the bfloat16 that has the same bits."""

def uint16_to_bfloat16_rd(a: float) -> float:
    """Convert from uint16, rounding down."""

def uint16_to_bfloat16_rn(a: float) -> float:
    """Convert from uint16, rounding to the nearest."""

def uint16_to_bfloat16_ru(a: float) -> float:
    """Convert from uint16, rounding up."""

def uint16_to_bfloat16_rz(a: float) -> float:
    """Convert from uint16, rounding toward zero."""

def uint2bfloat16_rd(a: float) -> float:
    """Convert from uint32, rounding down."""

def uint2bfloat16_rn(a: float) -> float:
    """Convert from uint32, rounding to the nearest."""

def uint2bfloat16_ru(a: float) -> float:
    """Convert from uint32, rounding up."""

def uint2bfloat16_rz(a: float) -> float:
    """Convert from uint32, rounding toward zero."""

def uint32_to_bfloat16_rd(a: float) -> float:
    """Convert from uint32, rounding down."""

def uint32_to_bfloat16_rn(a: float) -> float:
    """Convert from uint32, rounding to the nearest."""

def uint32_to_bfloat16_ru(a: float) -> float:
    """Convert from uint32, rounding up."""

def uint32_to_bfloat16_rz(a: float) -> float:
    """Convert from uint32, rounding toward zero."""

def uint64_to_bfloat16_rd(a: float) -> float:
    """Convert from uint64, rounding down."""

def uint64_to_bfloat16_rn(a: float) -> float:
    """Convert from uint64, rounding to the nearest."""

def uint64_to_bfloat16_ru(a: float) -> float:
    """Convert from uint64, rounding up."""

def uint64_to_bfloat16_rz(a: float) -> float:
    """Convert from uint64, rounding toward zero."""

def ull2bfloat16_rd(a: float) -> float:
    """Convert from uint64, rounding down."""

def ull2bfloat16_rn(a: float) -> float:
    """Convert from uint64, rounding to the nearest."""

def ull2bfloat16_ru(a: float) -> float:
    """Convert from uint64, rounding up."""

def ull2bfloat16_rz(a: float) -> float:
    """Convert from uint64, rounding toward zero."""

def ushort2bfloat16_rd(a: float) -> float:
    """Convert from uint16, rounding down."""

def ushort2bfloat16_rn(a: float) -> float:
    """Convert from uint16, rounding to the nearest."""

def ushort2bfloat16_ru(a: float) -> float:
    """Convert from uint16, rounding up."""

def ushort2bfloat16_rz(a: float) -> float:
    """Convert from uint16, rounding toward zero."""

def ushort_as_bfloat16(a: float) -> float:
    """Return the bfloat16 that has the same bits."""

__all__ = [
    "bfloat16",
    "bfloat16_as_int16",
    "bfloat16_as_short",
    "bfloat16_as_uint16",
    "bfloat16_as_ushort",
    "bfloat16_to_float32",
    "bfloat16_to_int8_rz",
    "bfloat16_to_int16_rd",
    "bfloat16_to_int16_rn",
    "bfloat16_to_int16_ru",
    "bfloat16_to_int16_rz",
    "bfloat16_to_int32_rd",
    "bfloat16_to_int32_rn",
    "bfloat16_to_int32_ru",
    "bfloat16_to_int32_rz",
    "bfloat16_to_int64_rd",
    "bfloat16_to_int64_rn",
    "bfloat16_to_int64_ru",
    "bfloat16_to_int64_rz",
    "bfloat16_to_uint8_rz",
    "bfloat16_to_uint16_rd",
    "bfloat16_to_uint16_rn",
    "bfloat16_to_uint16_ru",
    "bfloat16_to_uint16_rz",
    "bfloat16_to_uint32_rd",
    "bfloat16_to_uint32_rn",
    "bfloat16_to_uint32_ru",
    "bfloat16_to_uint32_rz",
    "bfloat16_to_uint64_rd",
    "bfloat16_to_uint64_rn",
    "bfloat16_to_uint64_ru",
    "bfloat16_to_uint64_rz",
    "bfloat162char_rz",
    "bfloat162float",
    "bfloat162int_rd",
    "bfloat162int_rn",
    "bfloat162int_ru",
    "bfloat162int_rz",
    "bfloat162ll_rd",
    "bfloat162ll_rn",
    "bfloat162ll_ru",
    "bfloat162ll_rz",
    "bfloat162short_rd",
    "bfloat162short_rn",
    "bfloat162short_ru",
    "bfloat162short_rz",
    "bfloat162uchar_rz",
    "bfloat162uint_rd",
    "bfloat162uint_rn",
    "bfloat162uint_ru",
    "bfloat162uint_rz",
    "bfloat162ull_rd",
    "bfloat162ull_rn",
    "bfloat162ull_ru",
    "bfloat162ull_rz",
    "bfloat162ushort_rd",
    "bfloat162ushort_rn",
    "bfloat162ushort_ru",
    "bfloat162ushort_rz",
    "double2bfloat16",
    "float2bfloat16",
    "float2bfloat16_rd",
    "float2bfloat16_rn",
    "float2bfloat16_ru",
    "float2bfloat16_rz",
    "float32_to_bfloat16",
    "float32_to_bfloat16_rd",
    "float32_to_bfloat16_rn",
    "float32_to_bfloat16_ru",
    "float32_to_bfloat16_rz",
    "float64_to_bfloat16",
    "habs",
    "hadd",
    "hadd_rn",
    "hadd_sat",
    "hceil",
    "hcos",
    "hdiv",
    "heq",
    "hequ",
    "hexp",
    "hexp2",
    "hexp10",
    "hfloor",
    "hfma",
    "hfma_relu",
    "hfma_sat",
    "hge",
    "hgeu",
    "hgt",
    "hgtu",
    "hisinf",
    "hisnan",
    "hle",
    "hleu",
    "hlog",
    "hlog2",
    "hlog10",
    "hlt",
    "hltu",
    "hmax",
    "hmax_nan",
    "hmin",
    "hmin_nan",
    "hmul",
    "hmul_rn",
    "hmul_sat",
    "hne",
    "hneg",
    "hneu",
    "hrcp",
    "hrint",
    "hrsqrt",
    "hsin",
    "hsqrt",
    "hsub",
    "hsub_rn",
    "hsub_sat",
    "htanh",
    "htanh_approx",
    "htrunc",
    "int2bfloat16_rd",
    "int2bfloat16_rn",
    "int2bfloat16_ru",
    "int2bfloat16_rz",
    "int16_as_bfloat16",
    "int16_to_bfloat16_rd",
    "int16_to_bfloat16_rn",
    "int16_to_bfloat16_ru",
    "int16_to_bfloat16_rz",
    "int32_to_bfloat16_rd",
    "int32_to_bfloat16_rn",
    "int32_to_bfloat16_ru",
    "int32_to_bfloat16_rz",
    "int64_to_bfloat16_rd",
    "int64_to_bfloat16_rn",
    "int64_to_bfloat16_ru",
    "int64_to_bfloat16_rz",
    "ll2bfloat16_rd",
    "ll2bfloat16_rn",
    "ll2bfloat16_ru",
    "ll2bfloat16_rz",
    "nv_bfloat16",
    "short2bfloat16_rd",
    "short2bfloat16_rn",
    "short2bfloat16_ru",
    "short2bfloat16_rz",
    "short_as_bfloat16",
    "uint2bfloat16_rd",
    "uint2bfloat16_rn",
    "uint2bfloat16_ru",
    "uint2bfloat16_rz",
    "uint16_as_bfloat16",
    "uint16_to_bfloat16_rd",
    "uint16_to_bfloat16_rn",
    "uint16_to_bfloat16_ru",
    "uint16_to_bfloat16_rz",
    "uint32_to_bfloat16_rd",
    "uint32_to_bfloat16_rn",
    "uint32_to_bfloat16_ru",
    "uint32_to_bfloat16_rz",
    "uint64_to_bfloat16_rd",
    "uint64_to_bfloat16_rn",
    "uint64_to_bfloat16_ru",
    "uint64_to_bfloat16_rz",
    "ull2bfloat16_rd",
    "ull2bfloat16_rn",
    "ull2bfloat16_ru",
    "ull2bfloat16_rz",
    "ushort2bfloat16_rd",
    "ushort2bfloat16_rn",
    "ushort2bfloat16_ru",
    "ushort2bfloat16_rz",
    "ushort_as_bfloat16",
]
