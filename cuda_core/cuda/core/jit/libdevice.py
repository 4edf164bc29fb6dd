"""NVIDIA's libdevice math library, for kernels, under numba's names and types.

A function's name is libdevice's without ``__nv_``. One that has output pointers returns a tuple.
Unsigned values are passed as the signed type of their size. The CPU target lacks the functions
that round in a chosen direction, and the inverse and scaled error functions.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from cuda.core.jit._language.intrinsics import Intrinsic, intrinsic

_C_TYPES = {"f4": "float", "f8": "double", "i2": "short", "i4": "int", "i8": "long long"}
_PI = "3.14159265358979323846"

# Each row is a signature, and for each name what the CPU target computes from a, b and c: True
# for the C library's function of that name, and None if it has no such function. "T" stands for
# float64, and for float32 in the name that ends in f. A "*" in a name stands for a rounding mode;
# the CPU target has only "rn".
_Row = dict[str, str | bool | None]
_TABLE: dict[str, _Row] = {
    "T(T)": {
        **dict.fromkeys(["acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "ceil"], True),
        **dict.fromkeys(["cos", "cosh", "erf", "erfc", "exp", "exp10", "exp2", "expm1"], True),
        **dict.fromkeys(["fabs", "floor", "j0", "j1", "lgamma", "log", "log10", "log1p"], True),
        **dict.fromkeys(["log2", "logb", "nearbyint", "rint", "round", "sin", "sinh"], True),
        **dict.fromkeys(["sqrt", "tan", "tanh", "tgamma", "trunc", "y0", "y1"], True),
        **dict.fromkeys(["erfcinv", "erfcx", "erfinv", "normcdfinv"]),
        "cospi": f"cos({_PI} * fmod(a + 0.0, 2.0))",
        "sinpi": f"sin({_PI} * fmod(a + 0.0, 2.0))",
        "normcdf": "erfc(-a / sqrt(2.0)) / 2",
        "rcbrt": "1 / cbrt(a)",
        "rsqrt": "1 / sqrt(a)",
    },
    "T(T, T)": {
        **dict.fromkeys(["atan2", "copysign", "fdim", "fmax", "fmin", "fmod", "hypot"], True),
        **dict.fromkeys(["nextafter", "pow", "remainder"], True),
    },
    "T(T, T, T)": {"fma": True},
    "T(i4, T)": {"jn": True, "yn": True},
    "T(T, i4)": {"ldexp": True, "scalbn": True, "powi": "pow(a + 0.0, b + 0.0)"},
    "i4(T)": {"ilogb": True},
    "i8(T)": {"llrint": True, "llround": True},
    "f4(f4)": {
        **{f"fast_{f}f": f"{f}(a)" for f in ("cos", "sin", "tan", "exp", "exp10")},
        **{f"fast_{f}f": f"{f}(a)" for f in ("log", "log2", "log10")},
        "frcp_*": "1 / a",
        "fsqrt_*": "sqrt(a)",
        "frsqrt_rn": "1 / sqrt(a + 0.0)",
        "saturatef": "a > 1 ? 1 : a > 0 ? a : 0",
    },
    "f8(f8)": {"drcp_*": "1 / a", "dsqrt_*": "sqrt(a)"},
    "f4(f4, f4)": {
        **{"fadd_*": "a + b", "fsub_*": "a - b", "fmul_*": "a * b", "fdiv_*": "a / b"},
        "fast_fdividef": "a / b",
        "fast_powf": "pow(a, b)",
    },
    "f8(f8, f8)": {"dadd_*": "a + b", "dmul_*": "a * b", "ddiv_*": "a / b"},
    "f4(f4, f4, f4)": {"fmaf_*": "fmaf(a, b, c)"},
    "f8(f8, f8, f8)": {"fma_*": "fma(a, b, c)"},
    "i4(i4)": {
        "abs": "a < 0 ? 0U - a : a",
        **{name: f"__{name}(a)" for name in ("brev", "clz", "ffs", "popc")},
    },
    "i8(i8)": {"llabs": "a < 0 ? 0ULL - a : a", "brevll": "__brevll(a)"},
    "i4(i8)": {name: f"__{name}(a)" for name in ("clzll", "ffsll", "popcll")},
    "i4(i4, i4)": {
        **{"max": "max(a, b)", "min": "min(a, b)"},
        **{"umax": "max(a + 0U, b + 0U)", "umin": "min(a + 0U, b + 0U)"},
        **{"hadd": "0LL + a + b >> 1", "rhadd": "1LL + a + b >> 1"},
        **{"uhadd": "0LL + (a + 0U) + (b + 0U) >> 1", "urhadd": "1LL + (a + 0U) + (b + 0U) >> 1"},
        **{"mulhi": "1LL * a * b >> 32", "umulhi": "1ULL * (a + 0U) * (b + 0U) >> 32"},
        "mul24": "1LL * (int(a + 0U << 8) >> 8) * (int(b + 0U << 8) >> 8)",
        "umul24": "(a & 0xFFFFFFU) * (b & 0xFFFFFFU)",
    },
    "i8(i8, i8)": {
        **{"llmax": "max(a, b)", "llmin": "min(a, b)"},
        **{"ullmax": "max(a + 0ULL, b + 0ULL)", "ullmin": "min(a + 0ULL, b + 0ULL)"},
        **{"mul64hi": "(__int128)a * b >> 64", "umul64hi": "__umul64hi(a, b)"},
    },
    "i4(i4, i4, i4)": {
        "sad": "0U + max(a, b) - min(a, b) + c",
        "usad": "max(a + 0U, b + 0U) - min(a + 0U, b + 0U) + c",
        "byte_perm": " | ".join(
            f"((b + 0ULL << 32 | a + 0U) >> 8 * (c >> {4 * i} & 7) & 255) << {8 * i}"
            for i in range(4)
        ),
    },
    "i4(f4)": {
        **{"finitef": "__builtin_isfinite(a)", "isinff": "!!__builtin_isinf(a)"},
        **{"isnanf": "a != a", "signbitf": "!!__builtin_signbit(a)"},
        **{"float2int_*": "(long long)rint(a)", "float2uint_*": "(long long)rint(a)"},
        "float_as_int": "__builtin_bit_cast(int, a)",
    },
    "i4(f8)": {
        **{"isfinited": "__builtin_isfinite(a)", "isinfd": "!!__builtin_isinf(a)"},
        **{"isnand": "a != a", "signbitd": "!!__builtin_signbit(a)"},
        **{"double2int_*": "(long long)rint(a)", "double2uint_*": "(long long)rint(a)"},
        "double2hiint": "__builtin_bit_cast(long long, a) >> 32",
        "double2loint": "__builtin_bit_cast(long long, a)",
    },
    "i8(f4)": {"float2ll_*": "rint(a)", "float2ull_*": "(unsigned long long)rint(a)"},
    "i8(f8)": {
        **{"double2ll_*": "rint(a)", "double2ull_*": "(unsigned long long)rint(a)"},
        "double_as_longlong": "__builtin_bit_cast(long long, a)",
    },
    "f4(i4)": {
        **{"int2float_*": "a", "uint2float_*": "a + 0U"},
        "int_as_float": "__builtin_bit_cast(float, a)",
    },
    "f8(i4)": {"int2double_rn": "a", "uint2double_rn": "a + 0U"},
    "f4(i8)": {"ll2float_*": "a", "ull2float_*": "a + 0ULL"},
    "f8(i8)": {
        **{"ll2double_*": "a", "ull2double_*": "a + 0ULL"},
        "longlong_as_double": "__builtin_bit_cast(double, a)",
    },
    "f4(f8)": {"double2float_*": "a"},
    "f8(i4, i4)": {"hiloint2double": "__builtin_bit_cast(double, a + 0ULL << 32 | b + 0U)"},
    "i2(f4)": {"float2half_rn": "cc_cpu_to_half(a)"},
    "f4(i2)": {"half2float": "cc_cpu_from_half(a)"},
    # After the bar come the types of the output pointers, which follow the other parameters.
    "T(T | i4)": {"frexp": True},
    "T(T | T)": {"modf": True},
    "T(T, T | i4)": {"remquo": True},
    "void(T | T, T)": {
        "sincos": True,
        "sincospi": f"void((*b = sin({_PI} * a), *c = cos({_PI} * a)))",
    },
    "void(f4 | f4, f4)": {"fast_sincosf": "sincosf(a, b, c)"},
}


def _variants(signature: str, row: _Row) -> Iterator[tuple[str, str, str | bool | None]]:
    precisions = [("f8", ""), ("f4", "f")] if "T" in signature else [("", "")]
    for (name, host), (real, suffix) in itertools.product(row.items(), precisions):
        for mode in ("rn", "rz", "ru", "rd") if "*" in name else ("rn",):
            full = name.replace("*", mode) + suffix
            yield full, signature.replace("T", real), host if mode == "rn" else None


def _define(name: str, signature: str, host: str | bool | None) -> Intrinsic:
    result, _, inside = signature.removesuffix(")").partition("(")
    inputs, outputs = (part.replace(",", " ").split() for part in inside.partition("|")[::2])
    c_types = [_C_TYPES[t] for t in inputs] + [_C_TYPES[t] + "*" for t in outputs]
    names = "abc"[: len(c_types)]
    parameters = ", ".join(f"{t} {n}" for t, n in zip(c_types, names, strict=True))
    head = f"{_C_TYPES.get(result, result)} __nv_{name}({parameters})"
    if host is None:
        on_cpu = f'#error "the CPU target has no libdevice.{name}"'
    else:
        body = f"__builtin_{name}({', '.join(names)})" if host is True else host
        on_cpu = f"inline {head} {{ return {body}; }}"
    source = f'#ifdef CC_CPU\n{on_cpu}\n#else\nextern "C" __device__ {head};\n#endif'

    results = [result] * (result != "void") + outputs
    args = [f"{{{i}}}" for i in range(len(inputs))]
    args += [f"&{{out{i}}}" for i in range(len(results) - len(outputs), len(results))]
    spelling = f"__nv_{name}({', '.join(args)})"
    if outputs:
        spelling = spelling if result == "void" else f"{{out0}} = {spelling}"
        result = f"Tuple(({', '.join(results)}))"
    typed = f"{result}({', '.join(inputs)})"
    return intrinsic(name, {typed: spelling}, pure=True, source=source, doc=typed)


_FUNCTIONS = {
    variant[0]: variant
    for signature, row in _TABLE.items()
    for variant in _variants(signature, row)
}
__all__ = sorted(_FUNCTIONS)


def __getattr__(name: str) -> Intrinsic:
    if name not in _FUNCTIONS:
        raise AttributeError(f"libdevice has no function {name!r}")
    return globals().setdefault(name, _define(*_FUNCTIONS[name]))


def __dir__() -> list[str]:
    return list(__all__)
