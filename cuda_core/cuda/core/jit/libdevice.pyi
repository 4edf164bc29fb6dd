# Written by tools/make_stubs.py. Do not edit.
"""NVIDIA's libdevice math library, for kernels, under numba's names and types.

A function's name is libdevice's without ``__nv_``. One that has output pointers returns a tuple.
Unsigned values are passed as the signed type of their size. The CPU target lacks the functions
that round in a chosen direction, and the inverse and scaled error functions."""

def abs(a: int, /) -> int:
    """libdevice's ``__nv_abs``, with the signature ``i4(i4)``."""

def acos(a: float, /) -> float:
    """libdevice's ``__nv_acos``, with the signature ``f8(f8)``."""

def acosf(a: float, /) -> float:
    """libdevice's ``__nv_acosf``, with the signature ``f4(f4)``."""

def acosh(a: float, /) -> float:
    """libdevice's ``__nv_acosh``, with the signature ``f8(f8)``."""

def acoshf(a: float, /) -> float:
    """libdevice's ``__nv_acoshf``, with the signature ``f4(f4)``."""

def asin(a: float, /) -> float:
    """libdevice's ``__nv_asin``, with the signature ``f8(f8)``."""

def asinf(a: float, /) -> float:
    """libdevice's ``__nv_asinf``, with the signature ``f4(f4)``."""

def asinh(a: float, /) -> float:
    """libdevice's ``__nv_asinh``, with the signature ``f8(f8)``."""

def asinhf(a: float, /) -> float:
    """libdevice's ``__nv_asinhf``, with the signature ``f4(f4)``."""

def atan(a: float, /) -> float:
    """libdevice's ``__nv_atan``, with the signature ``f8(f8)``."""

def atan2(a: float, b: float, /) -> float:
    """libdevice's ``__nv_atan2``, with the signature ``f8(f8, f8)``."""

def atan2f(a: float, b: float, /) -> float:
    """libdevice's ``__nv_atan2f``, with the signature ``f4(f4, f4)``."""

def atanf(a: float, /) -> float:
    """libdevice's ``__nv_atanf``, with the signature ``f4(f4)``."""

def atanh(a: float, /) -> float:
    """libdevice's ``__nv_atanh``, with the signature ``f8(f8)``."""

def atanhf(a: float, /) -> float:
    """libdevice's ``__nv_atanhf``, with the signature ``f4(f4)``."""

def brev(a: int, /) -> int:
    """libdevice's ``__nv_brev``, with the signature ``i4(i4)``."""

def brevll(a: int, /) -> int:
    """libdevice's ``__nv_brevll``, with the signature ``i8(i8)``."""

def byte_perm(a: int, b: int, c: int, /) -> int:
    """libdevice's ``__nv_byte_perm``, with the signature ``i4(i4, i4, i4)``."""

def cbrt(a: float, /) -> float:
    """libdevice's ``__nv_cbrt``, with the signature ``f8(f8)``."""

def cbrtf(a: float, /) -> float:
    """libdevice's ``__nv_cbrtf``, with the signature ``f4(f4)``."""

def ceil(a: float, /) -> float:
    """libdevice's ``__nv_ceil``, with the signature ``f8(f8)``."""

def ceilf(a: float, /) -> float:
    """libdevice's ``__nv_ceilf``, with the signature ``f4(f4)``."""

def clz(a: int, /) -> int:
    """libdevice's ``__nv_clz``, with the signature ``i4(i4)``."""

def clzll(a: int, /) -> int:
    """libdevice's ``__nv_clzll``, with the signature ``i4(i8)``."""

def copysign(a: float, b: float, /) -> float:
    """libdevice's ``__nv_copysign``, with the signature ``f8(f8, f8)``."""

def copysignf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_copysignf``, with the signature ``f4(f4, f4)``."""

def cos(a: float, /) -> float:
    """libdevice's ``__nv_cos``, with the signature ``f8(f8)``."""

def cosf(a: float, /) -> float:
    """libdevice's ``__nv_cosf``, with the signature ``f4(f4)``."""

def cosh(a: float, /) -> float:
    """libdevice's ``__nv_cosh``, with the signature ``f8(f8)``."""

def coshf(a: float, /) -> float:
    """libdevice's ``__nv_coshf``, with the signature ``f4(f4)``."""

def cospi(a: float, /) -> float:
    """libdevice's ``__nv_cospi``, with the signature ``f8(f8)``."""

def cospif(a: float, /) -> float:
    """libdevice's ``__nv_cospif``, with the signature ``f4(f4)``."""

def dadd_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dadd_rd``, with the signature ``f8(f8, f8)``."""

def dadd_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dadd_rn``, with the signature ``f8(f8, f8)``."""

def dadd_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dadd_ru``, with the signature ``f8(f8, f8)``."""

def dadd_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dadd_rz``, with the signature ``f8(f8, f8)``."""

def ddiv_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_ddiv_rd``, with the signature ``f8(f8, f8)``."""

def ddiv_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_ddiv_rn``, with the signature ``f8(f8, f8)``."""

def ddiv_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_ddiv_ru``, with the signature ``f8(f8, f8)``."""

def ddiv_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_ddiv_rz``, with the signature ``f8(f8, f8)``."""

def dmul_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dmul_rd``, with the signature ``f8(f8, f8)``."""

def dmul_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dmul_rn``, with the signature ``f8(f8, f8)``."""

def dmul_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dmul_ru``, with the signature ``f8(f8, f8)``."""

def dmul_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_dmul_rz``, with the signature ``f8(f8, f8)``."""

def double2float_rd(a: float, /) -> float:
    """libdevice's ``__nv_double2float_rd``, with the signature ``f4(f8)``."""

def double2float_rn(a: float, /) -> float:
    """libdevice's ``__nv_double2float_rn``, with the signature ``f4(f8)``."""

def double2float_ru(a: float, /) -> float:
    """libdevice's ``__nv_double2float_ru``, with the signature ``f4(f8)``."""

def double2float_rz(a: float, /) -> float:
    """libdevice's ``__nv_double2float_rz``, with the signature ``f4(f8)``."""

def double2hiint(a: float, /) -> int:
    """libdevice's ``__nv_double2hiint``, with the signature ``i4(f8)``."""

def double2int_rd(a: float, /) -> int:
    """libdevice's ``__nv_double2int_rd``, with the signature ``i4(f8)``."""

def double2int_rn(a: float, /) -> int:
    """libdevice's ``__nv_double2int_rn``, with the signature ``i4(f8)``."""

def double2int_ru(a: float, /) -> int:
    """libdevice's ``__nv_double2int_ru``, with the signature ``i4(f8)``."""

def double2int_rz(a: float, /) -> int:
    """libdevice's ``__nv_double2int_rz``, with the signature ``i4(f8)``."""

def double2ll_rd(a: float, /) -> int:
    """libdevice's ``__nv_double2ll_rd``, with the signature ``i8(f8)``."""

def double2ll_rn(a: float, /) -> int:
    """libdevice's ``__nv_double2ll_rn``, with the signature ``i8(f8)``."""

def double2ll_ru(a: float, /) -> int:
    """libdevice's ``__nv_double2ll_ru``, with the signature ``i8(f8)``."""

def double2ll_rz(a: float, /) -> int:
    """libdevice's ``__nv_double2ll_rz``, with the signature ``i8(f8)``."""

def double2loint(a: float, /) -> int:
    """libdevice's ``__nv_double2loint``, with the signature ``i4(f8)``."""

def double2uint_rd(a: float, /) -> int:
    """libdevice's ``__nv_double2uint_rd``, with the signature ``i4(f8)``."""

def double2uint_rn(a: float, /) -> int:
    """libdevice's ``__nv_double2uint_rn``, with the signature ``i4(f8)``."""

def double2uint_ru(a: float, /) -> int:
    """libdevice's ``__nv_double2uint_ru``, with the signature ``i4(f8)``."""

def double2uint_rz(a: float, /) -> int:
    """libdevice's ``__nv_double2uint_rz``, with the signature ``i4(f8)``."""

def double2ull_rd(a: float, /) -> int:
    """libdevice's ``__nv_double2ull_rd``, with the signature ``i8(f8)``."""

def double2ull_rn(a: float, /) -> int:
    """libdevice's ``__nv_double2ull_rn``, with the signature ``i8(f8)``."""

def double2ull_ru(a: float, /) -> int:
    """libdevice's ``__nv_double2ull_ru``, with the signature ``i8(f8)``."""

def double2ull_rz(a: float, /) -> int:
    """libdevice's ``__nv_double2ull_rz``, with the signature ``i8(f8)``."""

def double_as_longlong(a: float, /) -> int:
    """libdevice's ``__nv_double_as_longlong``, with the signature ``i8(f8)``."""

def drcp_rd(a: float, /) -> float:
    """libdevice's ``__nv_drcp_rd``, with the signature ``f8(f8)``."""

def drcp_rn(a: float, /) -> float:
    """libdevice's ``__nv_drcp_rn``, with the signature ``f8(f8)``."""

def drcp_ru(a: float, /) -> float:
    """libdevice's ``__nv_drcp_ru``, with the signature ``f8(f8)``."""

def drcp_rz(a: float, /) -> float:
    """libdevice's ``__nv_drcp_rz``, with the signature ``f8(f8)``."""

def dsqrt_rd(a: float, /) -> float:
    """libdevice's ``__nv_dsqrt_rd``, with the signature ``f8(f8)``."""

def dsqrt_rn(a: float, /) -> float:
    """libdevice's ``__nv_dsqrt_rn``, with the signature ``f8(f8)``."""

def dsqrt_ru(a: float, /) -> float:
    """libdevice's ``__nv_dsqrt_ru``, with the signature ``f8(f8)``."""

def dsqrt_rz(a: float, /) -> float:
    """libdevice's ``__nv_dsqrt_rz``, with the signature ``f8(f8)``."""

def erf(a: float, /) -> float:
    """libdevice's ``__nv_erf``, with the signature ``f8(f8)``."""

def erfc(a: float, /) -> float:
    """libdevice's ``__nv_erfc``, with the signature ``f8(f8)``."""

def erfcf(a: float, /) -> float:
    """libdevice's ``__nv_erfcf``, with the signature ``f4(f4)``."""

def erfcinv(a: float, /) -> float:
    """libdevice's ``__nv_erfcinv``, with the signature ``f8(f8)``."""

def erfcinvf(a: float, /) -> float:
    """libdevice's ``__nv_erfcinvf``, with the signature ``f4(f4)``."""

def erfcx(a: float, /) -> float:
    """libdevice's ``__nv_erfcx``, with the signature ``f8(f8)``."""

def erfcxf(a: float, /) -> float:
    """libdevice's ``__nv_erfcxf``, with the signature ``f4(f4)``."""

def erff(a: float, /) -> float:
    """libdevice's ``__nv_erff``, with the signature ``f4(f4)``."""

def erfinv(a: float, /) -> float:
    """libdevice's ``__nv_erfinv``, with the signature ``f8(f8)``."""

def erfinvf(a: float, /) -> float:
    """libdevice's ``__nv_erfinvf``, with the signature ``f4(f4)``."""

def exp(a: float, /) -> float:
    """libdevice's ``__nv_exp``, with the signature ``f8(f8)``."""

def exp10(a: float, /) -> float:
    """libdevice's ``__nv_exp10``, with the signature ``f8(f8)``."""

def exp10f(a: float, /) -> float:
    """libdevice's ``__nv_exp10f``, with the signature ``f4(f4)``."""

def exp2(a: float, /) -> float:
    """libdevice's ``__nv_exp2``, with the signature ``f8(f8)``."""

def exp2f(a: float, /) -> float:
    """libdevice's ``__nv_exp2f``, with the signature ``f4(f4)``."""

def expf(a: float, /) -> float:
    """libdevice's ``__nv_expf``, with the signature ``f4(f4)``."""

def expm1(a: float, /) -> float:
    """libdevice's ``__nv_expm1``, with the signature ``f8(f8)``."""

def expm1f(a: float, /) -> float:
    """libdevice's ``__nv_expm1f``, with the signature ``f4(f4)``."""

def fabs(a: float, /) -> float:
    """libdevice's ``__nv_fabs``, with the signature ``f8(f8)``."""

def fabsf(a: float, /) -> float:
    """libdevice's ``__nv_fabsf``, with the signature ``f4(f4)``."""

def fadd_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fadd_rd``, with the signature ``f4(f4, f4)``."""

def fadd_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fadd_rn``, with the signature ``f4(f4, f4)``."""

def fadd_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fadd_ru``, with the signature ``f4(f4, f4)``."""

def fadd_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fadd_rz``, with the signature ``f4(f4, f4)``."""

def fast_cosf(a: float, /) -> float:
    """libdevice's ``__nv_fast_cosf``, with the signature ``f4(f4)``."""

def fast_exp10f(a: float, /) -> float:
    """libdevice's ``__nv_fast_exp10f``, with the signature ``f4(f4)``."""

def fast_expf(a: float, /) -> float:
    """libdevice's ``__nv_fast_expf``, with the signature ``f4(f4)``."""

def fast_fdividef(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fast_fdividef``, with the signature ``f4(f4, f4)``."""

def fast_log10f(a: float, /) -> float:
    """libdevice's ``__nv_fast_log10f``, with the signature ``f4(f4)``."""

def fast_log2f(a: float, /) -> float:
    """libdevice's ``__nv_fast_log2f``, with the signature ``f4(f4)``."""

def fast_logf(a: float, /) -> float:
    """libdevice's ``__nv_fast_logf``, with the signature ``f4(f4)``."""

def fast_powf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fast_powf``, with the signature ``f4(f4, f4)``."""

def fast_sincosf(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_fast_sincosf``, with the signature ``Tuple((f4, f4))(f4)``."""

def fast_sinf(a: float, /) -> float:
    """libdevice's ``__nv_fast_sinf``, with the signature ``f4(f4)``."""

def fast_tanf(a: float, /) -> float:
    """libdevice's ``__nv_fast_tanf``, with the signature ``f4(f4)``."""

def fdim(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fdim``, with the signature ``f8(f8, f8)``."""

def fdimf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fdimf``, with the signature ``f4(f4, f4)``."""

def fdiv_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fdiv_rd``, with the signature ``f4(f4, f4)``."""

def fdiv_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fdiv_rn``, with the signature ``f4(f4, f4)``."""

def fdiv_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fdiv_ru``, with the signature ``f4(f4, f4)``."""

def fdiv_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fdiv_rz``, with the signature ``f4(f4, f4)``."""

def ffs(a: int, /) -> int:
    """libdevice's ``__nv_ffs``, with the signature ``i4(i4)``."""

def ffsll(a: int, /) -> int:
    """libdevice's ``__nv_ffsll``, with the signature ``i4(i8)``."""

def finitef(a: float, /) -> int:
    """libdevice's ``__nv_finitef``, with the signature ``i4(f4)``."""

def float2half_rn(a: float, /) -> int:
    """libdevice's ``__nv_float2half_rn``, with the signature ``i2(f4)``."""

def float2int_rd(a: float, /) -> int:
    """libdevice's ``__nv_float2int_rd``, with the signature ``i4(f4)``."""

def float2int_rn(a: float, /) -> int:
    """libdevice's ``__nv_float2int_rn``, with the signature ``i4(f4)``."""

def float2int_ru(a: float, /) -> int:
    """libdevice's ``__nv_float2int_ru``, with the signature ``i4(f4)``."""

def float2int_rz(a: float, /) -> int:
    """libdevice's ``__nv_float2int_rz``, with the signature ``i4(f4)``."""

def float2ll_rd(a: float, /) -> int:
    """libdevice's ``__nv_float2ll_rd``, with the signature ``i8(f4)``."""

def float2ll_rn(a: float, /) -> int:
    """libdevice's ``__nv_float2ll_rn``, with the signature ``i8(f4)``."""

def float2ll_ru(a: float, /) -> int:
    """libdevice's ``__nv_float2ll_ru``, with the signature ``i8(f4)``."""

def float2ll_rz(a: float, /) -> int:
    """libdevice's ``__nv_float2ll_rz``, with the signature ``i8(f4)``."""

def float2uint_rd(a: float, /) -> int:
    """libdevice's ``__nv_float2uint_rd``, with the signature ``i4(f4)``."""

def float2uint_rn(a: float, /) -> int:
    """libdevice's ``__nv_float2uint_rn``, with the signature ``i4(f4)``."""

def float2uint_ru(a: float, /) -> int:
    """libdevice's ``__nv_float2uint_ru``, with the signature ``i4(f4)``."""

def float2uint_rz(a: float, /) -> int:
    """libdevice's ``__nv_float2uint_rz``, with the signature ``i4(f4)``."""

def float2ull_rd(a: float, /) -> int:
    """libdevice's ``__nv_float2ull_rd``, with the signature ``i8(f4)``."""

def float2ull_rn(a: float, /) -> int:
    """libdevice's ``__nv_float2ull_rn``, with the signature ``i8(f4)``."""

def float2ull_ru(a: float, /) -> int:
    """libdevice's ``__nv_float2ull_ru``, with the signature ``i8(f4)``."""

def float2ull_rz(a: float, /) -> int:
    """libdevice's ``__nv_float2ull_rz``, with the signature ``i8(f4)``."""

def float_as_int(a: float, /) -> int:
    """libdevice's ``__nv_float_as_int``, with the signature ``i4(f4)``."""

def floor(a: float, /) -> float:
    """libdevice's ``__nv_floor``, with the signature ``f8(f8)``."""

def floorf(a: float, /) -> float:
    """libdevice's ``__nv_floorf``, with the signature ``f4(f4)``."""

def fma(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fma``, with the signature ``f8(f8, f8, f8)``."""

def fma_rd(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fma_rd``, with the signature ``f8(f8, f8, f8)``."""

def fma_rn(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fma_rn``, with the signature ``f8(f8, f8, f8)``."""

def fma_ru(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fma_ru``, with the signature ``f8(f8, f8, f8)``."""

def fma_rz(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fma_rz``, with the signature ``f8(f8, f8, f8)``."""

def fmaf(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fmaf``, with the signature ``f4(f4, f4, f4)``."""

def fmaf_rd(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fmaf_rd``, with the signature ``f4(f4, f4, f4)``."""

def fmaf_rn(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fmaf_rn``, with the signature ``f4(f4, f4, f4)``."""

def fmaf_ru(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fmaf_ru``, with the signature ``f4(f4, f4, f4)``."""

def fmaf_rz(a: float, b: float, c: float, /) -> float:
    """libdevice's ``__nv_fmaf_rz``, with the signature ``f4(f4, f4, f4)``."""

def fmax(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmax``, with the signature ``f8(f8, f8)``."""

def fmaxf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmaxf``, with the signature ``f4(f4, f4)``."""

def fmin(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmin``, with the signature ``f8(f8, f8)``."""

def fminf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fminf``, with the signature ``f4(f4, f4)``."""

def fmod(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmod``, with the signature ``f8(f8, f8)``."""

def fmodf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmodf``, with the signature ``f4(f4, f4)``."""

def fmul_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmul_rd``, with the signature ``f4(f4, f4)``."""

def fmul_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmul_rn``, with the signature ``f4(f4, f4)``."""

def fmul_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmul_ru``, with the signature ``f4(f4, f4)``."""

def fmul_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fmul_rz``, with the signature ``f4(f4, f4)``."""

def frcp_rd(a: float, /) -> float:
    """libdevice's ``__nv_frcp_rd``, with the signature ``f4(f4)``."""

def frcp_rn(a: float, /) -> float:
    """libdevice's ``__nv_frcp_rn``, with the signature ``f4(f4)``."""

def frcp_ru(a: float, /) -> float:
    """libdevice's ``__nv_frcp_ru``, with the signature ``f4(f4)``."""

def frcp_rz(a: float, /) -> float:
    """libdevice's ``__nv_frcp_rz``, with the signature ``f4(f4)``."""

def frexp(a: float, /) -> tuple[float, int]:
    """libdevice's ``__nv_frexp``, with the signature ``Tuple((f8, i4))(f8)``."""

def frexpf(a: float, /) -> tuple[float, int]:
    """libdevice's ``__nv_frexpf``, with the signature ``Tuple((f4, i4))(f4)``."""

def frsqrt_rn(a: float, /) -> float:
    """libdevice's ``__nv_frsqrt_rn``, with the signature ``f4(f4)``."""

def fsqrt_rd(a: float, /) -> float:
    """libdevice's ``__nv_fsqrt_rd``, with the signature ``f4(f4)``."""

def fsqrt_rn(a: float, /) -> float:
    """libdevice's ``__nv_fsqrt_rn``, with the signature ``f4(f4)``."""

def fsqrt_ru(a: float, /) -> float:
    """libdevice's ``__nv_fsqrt_ru``, with the signature ``f4(f4)``."""

def fsqrt_rz(a: float, /) -> float:
    """libdevice's ``__nv_fsqrt_rz``, with the signature ``f4(f4)``."""

def fsub_rd(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fsub_rd``, with the signature ``f4(f4, f4)``."""

def fsub_rn(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fsub_rn``, with the signature ``f4(f4, f4)``."""

def fsub_ru(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fsub_ru``, with the signature ``f4(f4, f4)``."""

def fsub_rz(a: float, b: float, /) -> float:
    """libdevice's ``__nv_fsub_rz``, with the signature ``f4(f4, f4)``."""

def hadd(a: int, b: int, /) -> int:
    """libdevice's ``__nv_hadd``, with the signature ``i4(i4, i4)``."""

def half2float(a: int, /) -> float:
    """libdevice's ``__nv_half2float``, with the signature ``f4(i2)``."""

def hiloint2double(a: int, b: int, /) -> float:
    """libdevice's ``__nv_hiloint2double``, with the signature ``f8(i4, i4)``."""

def hypot(a: float, b: float, /) -> float:
    """libdevice's ``__nv_hypot``, with the signature ``f8(f8, f8)``."""

def hypotf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_hypotf``, with the signature ``f4(f4, f4)``."""

def ilogb(a: float, /) -> int:
    """libdevice's ``__nv_ilogb``, with the signature ``i4(f8)``."""

def ilogbf(a: float, /) -> int:
    """libdevice's ``__nv_ilogbf``, with the signature ``i4(f4)``."""

def int2double_rn(a: int, /) -> float:
    """libdevice's ``__nv_int2double_rn``, with the signature ``f8(i4)``."""

def int2float_rd(a: int, /) -> float:
    """libdevice's ``__nv_int2float_rd``, with the signature ``f4(i4)``."""

def int2float_rn(a: int, /) -> float:
    """libdevice's ``__nv_int2float_rn``, with the signature ``f4(i4)``."""

def int2float_ru(a: int, /) -> float:
    """libdevice's ``__nv_int2float_ru``, with the signature ``f4(i4)``."""

def int2float_rz(a: int, /) -> float:
    """libdevice's ``__nv_int2float_rz``, with the signature ``f4(i4)``."""

def int_as_float(a: int, /) -> float:
    """libdevice's ``__nv_int_as_float``, with the signature ``f4(i4)``."""

def isfinited(a: float, /) -> int:
    """libdevice's ``__nv_isfinited``, with the signature ``i4(f8)``."""

def isinfd(a: float, /) -> int:
    """libdevice's ``__nv_isinfd``, with the signature ``i4(f8)``."""

def isinff(a: float, /) -> int:
    """libdevice's ``__nv_isinff``, with the signature ``i4(f4)``."""

def isnand(a: float, /) -> int:
    """libdevice's ``__nv_isnand``, with the signature ``i4(f8)``."""

def isnanf(a: float, /) -> int:
    """libdevice's ``__nv_isnanf``, with the signature ``i4(f4)``."""

def j0(a: float, /) -> float:
    """libdevice's ``__nv_j0``, with the signature ``f8(f8)``."""

def j0f(a: float, /) -> float:
    """libdevice's ``__nv_j0f``, with the signature ``f4(f4)``."""

def j1(a: float, /) -> float:
    """libdevice's ``__nv_j1``, with the signature ``f8(f8)``."""

def j1f(a: float, /) -> float:
    """libdevice's ``__nv_j1f``, with the signature ``f4(f4)``."""

def jn(a: int, b: float, /) -> float:
    """libdevice's ``__nv_jn``, with the signature ``f8(i4, f8)``."""

def jnf(a: int, b: float, /) -> float:
    """libdevice's ``__nv_jnf``, with the signature ``f4(i4, f4)``."""

def ldexp(a: float, b: int, /) -> float:
    """libdevice's ``__nv_ldexp``, with the signature ``f8(f8, i4)``."""

def ldexpf(a: float, b: int, /) -> float:
    """libdevice's ``__nv_ldexpf``, with the signature ``f4(f4, i4)``."""

def lgamma(a: float, /) -> float:
    """libdevice's ``__nv_lgamma``, with the signature ``f8(f8)``."""

def lgammaf(a: float, /) -> float:
    """libdevice's ``__nv_lgammaf``, with the signature ``f4(f4)``."""

def ll2double_rd(a: int, /) -> float:
    """libdevice's ``__nv_ll2double_rd``, with the signature ``f8(i8)``."""

def ll2double_rn(a: int, /) -> float:
    """libdevice's ``__nv_ll2double_rn``, with the signature ``f8(i8)``."""

def ll2double_ru(a: int, /) -> float:
    """libdevice's ``__nv_ll2double_ru``, with the signature ``f8(i8)``."""

def ll2double_rz(a: int, /) -> float:
    """libdevice's ``__nv_ll2double_rz``, with the signature ``f8(i8)``."""

def ll2float_rd(a: int, /) -> float:
    """libdevice's ``__nv_ll2float_rd``, with the signature ``f4(i8)``."""

def ll2float_rn(a: int, /) -> float:
    """libdevice's ``__nv_ll2float_rn``, with the signature ``f4(i8)``."""

def ll2float_ru(a: int, /) -> float:
    """libdevice's ``__nv_ll2float_ru``, with the signature ``f4(i8)``."""

def ll2float_rz(a: int, /) -> float:
    """libdevice's ``__nv_ll2float_rz``, with the signature ``f4(i8)``."""

def llabs(a: int, /) -> int:
    """libdevice's ``__nv_llabs``, with the signature ``i8(i8)``."""

def llmax(a: int, b: int, /) -> int:
    """libdevice's ``__nv_llmax``, with the signature ``i8(i8, i8)``."""

def llmin(a: int, b: int, /) -> int:
    """libdevice's ``__nv_llmin``, with the signature ``i8(i8, i8)``."""

def llrint(a: float, /) -> int:
    """libdevice's ``__nv_llrint``, with the signature ``i8(f8)``."""

def llrintf(a: float, /) -> int:
    """libdevice's ``__nv_llrintf``, with the signature ``i8(f4)``."""

def llround(a: float, /) -> int:
    """libdevice's ``__nv_llround``, with the signature ``i8(f8)``."""

def llroundf(a: float, /) -> int:
    """libdevice's ``__nv_llroundf``, with the signature ``i8(f4)``."""

def log(a: float, /) -> float:
    """libdevice's ``__nv_log``, with the signature ``f8(f8)``."""

def log10(a: float, /) -> float:
    """libdevice's ``__nv_log10``, with the signature ``f8(f8)``."""

def log10f(a: float, /) -> float:
    """libdevice's ``__nv_log10f``, with the signature ``f4(f4)``."""

def log1p(a: float, /) -> float:
    """libdevice's ``__nv_log1p``, with the signature ``f8(f8)``."""

def log1pf(a: float, /) -> float:
    """libdevice's ``__nv_log1pf``, with the signature ``f4(f4)``."""

def log2(a: float, /) -> float:
    """libdevice's ``__nv_log2``, with the signature ``f8(f8)``."""

def log2f(a: float, /) -> float:
    """libdevice's ``__nv_log2f``, with the signature ``f4(f4)``."""

def logb(a: float, /) -> float:
    """libdevice's ``__nv_logb``, with the signature ``f8(f8)``."""

def logbf(a: float, /) -> float:
    """libdevice's ``__nv_logbf``, with the signature ``f4(f4)``."""

def logf(a: float, /) -> float:
    """libdevice's ``__nv_logf``, with the signature ``f4(f4)``."""

def longlong_as_double(a: int, /) -> float:
    """libdevice's ``__nv_longlong_as_double``, with the signature ``f8(i8)``."""

def max(a: int, b: int, /) -> int:
    """libdevice's ``__nv_max``, with the signature ``i4(i4, i4)``."""

def min(a: int, b: int, /) -> int:
    """libdevice's ``__nv_min``, with the signature ``i4(i4, i4)``."""

def modf(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_modf``, with the signature ``Tuple((f8, f8))(f8)``."""

def modff(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_modff``, with the signature ``Tuple((f4, f4))(f4)``."""

def mul24(a: int, b: int, /) -> int:
    """libdevice's ``__nv_mul24``, with the signature ``i4(i4, i4)``."""

def mul64hi(a: int, b: int, /) -> int:
    """libdevice's ``__nv_mul64hi``, with the signature ``i8(i8, i8)``."""

def mulhi(a: int, b: int, /) -> int:
    """libdevice's ``__nv_mulhi``, with the signature ``i4(i4, i4)``."""

def nearbyint(a: float, /) -> float:
    """libdevice's ``__nv_nearbyint``, with the signature ``f8(f8)``."""

def nearbyintf(a: float, /) -> float:
    """libdevice's ``__nv_nearbyintf``, with the signature ``f4(f4)``."""

def nextafter(a: float, b: float, /) -> float:
    """libdevice's ``__nv_nextafter``, with the signature ``f8(f8, f8)``."""

def nextafterf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_nextafterf``, with the signature ``f4(f4, f4)``."""

def normcdf(a: float, /) -> float:
    """libdevice's ``__nv_normcdf``, with the signature ``f8(f8)``."""

def normcdff(a: float, /) -> float:
    """libdevice's ``__nv_normcdff``, with the signature ``f4(f4)``."""

def normcdfinv(a: float, /) -> float:
    """libdevice's ``__nv_normcdfinv``, with the signature ``f8(f8)``."""

def normcdfinvf(a: float, /) -> float:
    """libdevice's ``__nv_normcdfinvf``, with the signature ``f4(f4)``."""

def popc(a: int, /) -> int:
    """libdevice's ``__nv_popc``, with the signature ``i4(i4)``."""

def popcll(a: int, /) -> int:
    """libdevice's ``__nv_popcll``, with the signature ``i4(i8)``."""

def pow(a: float, b: float, /) -> float:
    """libdevice's ``__nv_pow``, with the signature ``f8(f8, f8)``."""

def powf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_powf``, with the signature ``f4(f4, f4)``."""

def powi(a: float, b: int, /) -> float:
    """libdevice's ``__nv_powi``, with the signature ``f8(f8, i4)``."""

def powif(a: float, b: int, /) -> float:
    """libdevice's ``__nv_powif``, with the signature ``f4(f4, i4)``."""

def rcbrt(a: float, /) -> float:
    """libdevice's ``__nv_rcbrt``, with the signature ``f8(f8)``."""

def rcbrtf(a: float, /) -> float:
    """libdevice's ``__nv_rcbrtf``, with the signature ``f4(f4)``."""

def remainder(a: float, b: float, /) -> float:
    """libdevice's ``__nv_remainder``, with the signature ``f8(f8, f8)``."""

def remainderf(a: float, b: float, /) -> float:
    """libdevice's ``__nv_remainderf``, with the signature ``f4(f4, f4)``."""

def remquo(a: float, b: float, /) -> tuple[float, int]:
    """libdevice's ``__nv_remquo``, with the signature ``Tuple((f8, i4))(f8, f8)``."""

def remquof(a: float, b: float, /) -> tuple[float, int]:
    """libdevice's ``__nv_remquof``, with the signature ``Tuple((f4, i4))(f4, f4)``."""

def rhadd(a: int, b: int, /) -> int:
    """libdevice's ``__nv_rhadd``, with the signature ``i4(i4, i4)``."""

def rint(a: float, /) -> float:
    """libdevice's ``__nv_rint``, with the signature ``f8(f8)``."""

def rintf(a: float, /) -> float:
    """libdevice's ``__nv_rintf``, with the signature ``f4(f4)``."""

def round(a: float, /) -> float:
    """libdevice's ``__nv_round``, with the signature ``f8(f8)``."""

def roundf(a: float, /) -> float:
    """libdevice's ``__nv_roundf``, with the signature ``f4(f4)``."""

def rsqrt(a: float, /) -> float:
    """libdevice's ``__nv_rsqrt``, with the signature ``f8(f8)``."""

def rsqrtf(a: float, /) -> float:
    """libdevice's ``__nv_rsqrtf``, with the signature ``f4(f4)``."""

def sad(a: int, b: int, c: int, /) -> int:
    """libdevice's ``__nv_sad``, with the signature ``i4(i4, i4, i4)``."""

def saturatef(a: float, /) -> float:
    """libdevice's ``__nv_saturatef``, with the signature ``f4(f4)``."""

def scalbn(a: float, b: int, /) -> float:
    """libdevice's ``__nv_scalbn``, with the signature ``f8(f8, i4)``."""

def scalbnf(a: float, b: int, /) -> float:
    """libdevice's ``__nv_scalbnf``, with the signature ``f4(f4, i4)``."""

def signbitd(a: float, /) -> int:
    """libdevice's ``__nv_signbitd``, with the signature ``i4(f8)``."""

def signbitf(a: float, /) -> int:
    """libdevice's ``__nv_signbitf``, with the signature ``i4(f4)``."""

def sin(a: float, /) -> float:
    """libdevice's ``__nv_sin``, with the signature ``f8(f8)``."""

def sincos(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_sincos``, with the signature ``Tuple((f8, f8))(f8)``."""

def sincosf(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_sincosf``, with the signature ``Tuple((f4, f4))(f4)``."""

def sincospi(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_sincospi``, with the signature ``Tuple((f8, f8))(f8)``."""

def sincospif(a: float, /) -> tuple[float, float]:
    """libdevice's ``__nv_sincospif``, with the signature ``Tuple((f4, f4))(f4)``."""

def sinf(a: float, /) -> float:
    """libdevice's ``__nv_sinf``, with the signature ``f4(f4)``."""

def sinh(a: float, /) -> float:
    """libdevice's ``__nv_sinh``, with the signature ``f8(f8)``."""

def sinhf(a: float, /) -> float:
    """libdevice's ``__nv_sinhf``, with the signature ``f4(f4)``."""

def sinpi(a: float, /) -> float:
    """libdevice's ``__nv_sinpi``, with the signature ``f8(f8)``."""

def sinpif(a: float, /) -> float:
    """libdevice's ``__nv_sinpif``, with the signature ``f4(f4)``."""

def sqrt(a: float, /) -> float:
    """libdevice's ``__nv_sqrt``, with the signature ``f8(f8)``."""

def sqrtf(a: float, /) -> float:
    """libdevice's ``__nv_sqrtf``, with the signature ``f4(f4)``."""

def tan(a: float, /) -> float:
    """libdevice's ``__nv_tan``, with the signature ``f8(f8)``."""

def tanf(a: float, /) -> float:
    """libdevice's ``__nv_tanf``, with the signature ``f4(f4)``."""

def tanh(a: float, /) -> float:
    """libdevice's ``__nv_tanh``, with the signature ``f8(f8)``."""

def tanhf(a: float, /) -> float:
    """libdevice's ``__nv_tanhf``, with the signature ``f4(f4)``."""

def tgamma(a: float, /) -> float:
    """libdevice's ``__nv_tgamma``, with the signature ``f8(f8)``."""

def tgammaf(a: float, /) -> float:
    """libdevice's ``__nv_tgammaf``, with the signature ``f4(f4)``."""

def trunc(a: float, /) -> float:
    """libdevice's ``__nv_trunc``, with the signature ``f8(f8)``."""

def truncf(a: float, /) -> float:
    """libdevice's ``__nv_truncf``, with the signature ``f4(f4)``."""

def uhadd(a: int, b: int, /) -> int:
    """libdevice's ``__nv_uhadd``, with the signature ``i4(i4, i4)``."""

def uint2double_rn(a: int, /) -> float:
    """libdevice's ``__nv_uint2double_rn``, with the signature ``f8(i4)``."""

def uint2float_rd(a: int, /) -> float:
    """libdevice's ``__nv_uint2float_rd``, with the signature ``f4(i4)``."""

def uint2float_rn(a: int, /) -> float:
    """libdevice's ``__nv_uint2float_rn``, with the signature ``f4(i4)``."""

def uint2float_ru(a: int, /) -> float:
    """libdevice's ``__nv_uint2float_ru``, with the signature ``f4(i4)``."""

def uint2float_rz(a: int, /) -> float:
    """libdevice's ``__nv_uint2float_rz``, with the signature ``f4(i4)``."""

def ull2double_rd(a: int, /) -> float:
    """libdevice's ``__nv_ull2double_rd``, with the signature ``f8(i8)``."""

def ull2double_rn(a: int, /) -> float:
    """libdevice's ``__nv_ull2double_rn``, with the signature ``f8(i8)``."""

def ull2double_ru(a: int, /) -> float:
    """libdevice's ``__nv_ull2double_ru``, with the signature ``f8(i8)``."""

def ull2double_rz(a: int, /) -> float:
    """libdevice's ``__nv_ull2double_rz``, with the signature ``f8(i8)``."""

def ull2float_rd(a: int, /) -> float:
    """libdevice's ``__nv_ull2float_rd``, with the signature ``f4(i8)``."""

def ull2float_rn(a: int, /) -> float:
    """libdevice's ``__nv_ull2float_rn``, with the signature ``f4(i8)``."""

def ull2float_ru(a: int, /) -> float:
    """libdevice's ``__nv_ull2float_ru``, with the signature ``f4(i8)``."""

def ull2float_rz(a: int, /) -> float:
    """libdevice's ``__nv_ull2float_rz``, with the signature ``f4(i8)``."""

def ullmax(a: int, b: int, /) -> int:
    """libdevice's ``__nv_ullmax``, with the signature ``i8(i8, i8)``."""

def ullmin(a: int, b: int, /) -> int:
    """libdevice's ``__nv_ullmin``, with the signature ``i8(i8, i8)``."""

def umax(a: int, b: int, /) -> int:
    """libdevice's ``__nv_umax``, with the signature ``i4(i4, i4)``."""

def umin(a: int, b: int, /) -> int:
    """libdevice's ``__nv_umin``, with the signature ``i4(i4, i4)``."""

def umul24(a: int, b: int, /) -> int:
    """libdevice's ``__nv_umul24``, with the signature ``i4(i4, i4)``."""

def umul64hi(a: int, b: int, /) -> int:
    """libdevice's ``__nv_umul64hi``, with the signature ``i8(i8, i8)``."""

def umulhi(a: int, b: int, /) -> int:
    """libdevice's ``__nv_umulhi``, with the signature ``i4(i4, i4)``."""

def urhadd(a: int, b: int, /) -> int:
    """libdevice's ``__nv_urhadd``, with the signature ``i4(i4, i4)``."""

def usad(a: int, b: int, c: int, /) -> int:
    """libdevice's ``__nv_usad``, with the signature ``i4(i4, i4, i4)``."""

def y0(a: float, /) -> float:
    """libdevice's ``__nv_y0``, with the signature ``f8(f8)``."""

def y0f(a: float, /) -> float:
    """libdevice's ``__nv_y0f``, with the signature ``f4(f4)``."""

def y1(a: float, /) -> float:
    """libdevice's ``__nv_y1``, with the signature ``f8(f8)``."""

def y1f(a: float, /) -> float:
    """libdevice's ``__nv_y1f``, with the signature ``f4(f4)``."""

def yn(a: int, b: float, /) -> float:
    """libdevice's ``__nv_yn``, with the signature ``f8(i4, f8)``."""

def ynf(a: int, b: float, /) -> float:
    """libdevice's ``__nv_ynf``, with the signature ``f4(i4, f4)``."""

__all__ = [
    "abs",
    "acos",
    "acosf",
    "acosh",
    "acoshf",
    "asin",
    "asinf",
    "asinh",
    "asinhf",
    "atan",
    "atan2",
    "atan2f",
    "atanf",
    "atanh",
    "atanhf",
    "brev",
    "brevll",
    "byte_perm",
    "cbrt",
    "cbrtf",
    "ceil",
    "ceilf",
    "clz",
    "clzll",
    "copysign",
    "copysignf",
    "cos",
    "cosf",
    "cosh",
    "coshf",
    "cospi",
    "cospif",
    "dadd_rd",
    "dadd_rn",
    "dadd_ru",
    "dadd_rz",
    "ddiv_rd",
    "ddiv_rn",
    "ddiv_ru",
    "ddiv_rz",
    "dmul_rd",
    "dmul_rn",
    "dmul_ru",
    "dmul_rz",
    "double2float_rd",
    "double2float_rn",
    "double2float_ru",
    "double2float_rz",
    "double2hiint",
    "double2int_rd",
    "double2int_rn",
    "double2int_ru",
    "double2int_rz",
    "double2ll_rd",
    "double2ll_rn",
    "double2ll_ru",
    "double2ll_rz",
    "double2loint",
    "double2uint_rd",
    "double2uint_rn",
    "double2uint_ru",
    "double2uint_rz",
    "double2ull_rd",
    "double2ull_rn",
    "double2ull_ru",
    "double2ull_rz",
    "double_as_longlong",
    "drcp_rd",
    "drcp_rn",
    "drcp_ru",
    "drcp_rz",
    "dsqrt_rd",
    "dsqrt_rn",
    "dsqrt_ru",
    "dsqrt_rz",
    "erf",
    "erfc",
    "erfcf",
    "erfcinv",
    "erfcinvf",
    "erfcx",
    "erfcxf",
    "erff",
    "erfinv",
    "erfinvf",
    "exp",
    "exp2",
    "exp2f",
    "exp10",
    "exp10f",
    "expf",
    "expm1",
    "expm1f",
    "fabs",
    "fabsf",
    "fadd_rd",
    "fadd_rn",
    "fadd_ru",
    "fadd_rz",
    "fast_cosf",
    "fast_exp10f",
    "fast_expf",
    "fast_fdividef",
    "fast_log2f",
    "fast_log10f",
    "fast_logf",
    "fast_powf",
    "fast_sincosf",
    "fast_sinf",
    "fast_tanf",
    "fdim",
    "fdimf",
    "fdiv_rd",
    "fdiv_rn",
    "fdiv_ru",
    "fdiv_rz",
    "ffs",
    "ffsll",
    "finitef",
    "float2half_rn",
    "float2int_rd",
    "float2int_rn",
    "float2int_ru",
    "float2int_rz",
    "float2ll_rd",
    "float2ll_rn",
    "float2ll_ru",
    "float2ll_rz",
    "float2uint_rd",
    "float2uint_rn",
    "float2uint_ru",
    "float2uint_rz",
    "float2ull_rd",
    "float2ull_rn",
    "float2ull_ru",
    "float2ull_rz",
    "float_as_int",
    "floor",
    "floorf",
    "fma",
    "fma_rd",
    "fma_rn",
    "fma_ru",
    "fma_rz",
    "fmaf",
    "fmaf_rd",
    "fmaf_rn",
    "fmaf_ru",
    "fmaf_rz",
    "fmax",
    "fmaxf",
    "fmin",
    "fminf",
    "fmod",
    "fmodf",
    "fmul_rd",
    "fmul_rn",
    "fmul_ru",
    "fmul_rz",
    "frcp_rd",
    "frcp_rn",
    "frcp_ru",
    "frcp_rz",
    "frexp",
    "frexpf",
    "frsqrt_rn",
    "fsqrt_rd",
    "fsqrt_rn",
    "fsqrt_ru",
    "fsqrt_rz",
    "fsub_rd",
    "fsub_rn",
    "fsub_ru",
    "fsub_rz",
    "hadd",
    "half2float",
    "hiloint2double",
    "hypot",
    "hypotf",
    "ilogb",
    "ilogbf",
    "int2double_rn",
    "int2float_rd",
    "int2float_rn",
    "int2float_ru",
    "int2float_rz",
    "int_as_float",
    "isfinited",
    "isinfd",
    "isinff",
    "isnand",
    "isnanf",
    "j0",
    "j0f",
    "j1",
    "j1f",
    "jn",
    "jnf",
    "ldexp",
    "ldexpf",
    "lgamma",
    "lgammaf",
    "ll2double_rd",
    "ll2double_rn",
    "ll2double_ru",
    "ll2double_rz",
    "ll2float_rd",
    "ll2float_rn",
    "ll2float_ru",
    "ll2float_rz",
    "llabs",
    "llmax",
    "llmin",
    "llrint",
    "llrintf",
    "llround",
    "llroundf",
    "log",
    "log1p",
    "log1pf",
    "log2",
    "log2f",
    "log10",
    "log10f",
    "logb",
    "logbf",
    "logf",
    "longlong_as_double",
    "max",
    "min",
    "modf",
    "modff",
    "mul24",
    "mul64hi",
    "mulhi",
    "nearbyint",
    "nearbyintf",
    "nextafter",
    "nextafterf",
    "normcdf",
    "normcdff",
    "normcdfinv",
    "normcdfinvf",
    "popc",
    "popcll",
    "pow",
    "powf",
    "powi",
    "powif",
    "rcbrt",
    "rcbrtf",
    "remainder",
    "remainderf",
    "remquo",
    "remquof",
    "rhadd",
    "rint",
    "rintf",
    "round",
    "roundf",
    "rsqrt",
    "rsqrtf",
    "sad",
    "saturatef",
    "scalbn",
    "scalbnf",
    "signbitd",
    "signbitf",
    "sin",
    "sincos",
    "sincosf",
    "sincospi",
    "sincospif",
    "sinf",
    "sinh",
    "sinhf",
    "sinpi",
    "sinpif",
    "sqrt",
    "sqrtf",
    "tan",
    "tanf",
    "tanh",
    "tanhf",
    "tgamma",
    "tgammaf",
    "trunc",
    "truncf",
    "uhadd",
    "uint2double_rn",
    "uint2float_rd",
    "uint2float_rn",
    "uint2float_ru",
    "uint2float_rz",
    "ull2double_rd",
    "ull2double_rn",
    "ull2double_ru",
    "ull2double_rz",
    "ull2float_rd",
    "ull2float_rn",
    "ull2float_ru",
    "ull2float_rz",
    "ullmax",
    "ullmin",
    "umax",
    "umin",
    "umul24",
    "umul64hi",
    "umulhi",
    "urhadd",
    "usad",
    "y0",
    "y0f",
    "y1",
    "y1f",
    "yn",
    "ynf",
]
