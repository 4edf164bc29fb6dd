"""CUDA's functions for bfloat16, under numba-cuda's names, for use in kernels.

Each converts its arguments to the types that its name implies. Operators, ``math`` and casts such
as ``cuda.bfloat16(x)`` need none of these.
"""
# ruff: noqa: SIM905

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._language import fma
from cuda.core.jit._language.narrow import publish, sticky_float32
from cuda.core.jit.types import bfloat16, float32, float64, int16, int32, uint16, uint32

__all__ = ["bfloat16"]

_publish = functools.partial(publish, globals())


def _unary(compute: Callable, finish: Callable = bfloat16) -> Callable:
    def function(a: Any) -> Any:
        return finish(compute(bfloat16(a)))

    return function


def _binary(compute: Callable, finish: Callable = bfloat16) -> Callable:
    def function(a: Any, b: Any) -> Any:
        return finish(compute(bfloat16(a), bfloat16(b)))

    return function


def _fused(finish: Callable) -> Callable:
    def function(a: Any, b: Any, c: Any) -> Any:
        return finish(fma(bfloat16(a), bfloat16(b), bfloat16(c)))

    return function


def _saturated(x: Any) -> Any:
    return min(x, bfloat16(1)) if x > bfloat16(0) else bfloat16(0)


def _rectified(x: Any) -> Any:
    return bfloat16(0) if x <= bfloat16(0) else x


# Arithmetic

for _name, _sign in {"add": "+", "sub": "-", "mul": "*"}.items():
    _compute = getattr(operator, _name)
    _publish(f"h{_name} h{_name}_rn", _binary(_compute), f"Return a {_sign} b.")
    _doc = f"Return a {_sign} b, brought into [0, 1]. A NaN gives 0."
    _publish(f"h{_name}_sat", _binary(_compute, _saturated), _doc)
_publish("hdiv", _binary(operator.truediv), "Return a / b.")
_publish("hfma", _fused(bfloat16), "Return a * b + c, rounded once.")
_publish("hfma_sat", _fused(_saturated), "Return a * b + c, brought into [0, 1]. A NaN gives 0.")
_publish("hfma_relu", _fused(_rectified), "Return a * b + c, or 0 if that is negative.")
for _name, _which, _eager in (("max", "greater", np.maximum), ("min", "lesser", np.minimum)):
    _lenient = getattr(np, f"f{_name}")
    _publish(f"h{_name}", _binary(_lenient), f"Return the {_which}; if one is NaN, the other.")
    _publish(f"h{_name}_nan", _binary(_eager), f"Return the {_which}; if one is NaN, NaN.")

_FUNCTIONS: dict[str, Callable] = {
    **{
        name: getattr(np, name)
        for name in "sin cos tanh exp exp2 log log2 log10 sqrt floor ceil trunc rint".split()
    },
    "neg": operator.neg,
    "abs": abs,
    "tanh_approx": np.tanh,
    "exp10": lambda x: float32(10) ** float32(x),
    "rcp": np.reciprocal,
    "rsqrt": lambda x: float32(1) / math.sqrt(float32(x)),
}
for _name, _compute in _FUNCTIONS.items():
    _publish(f"h{_name}", _unary(_compute), f"Return {_name}(a) as a bfloat16.")

# Comparisons

_ORDERED: dict[str, Callable] = {name: getattr(operator, name) for name in "eq lt le gt ge".split()}
_ORDERED["ne"] = lambda a, b: a < b or a > b
for _pair in (("eq", "ne"), ("lt", "ge"), ("gt", "le")):
    for _name, _opposite in (_pair, _pair[::-1]):
        _doc = f"Return operator.{_name}(a, b), or %s if one is NaN."
        _publish(f"h{_name}", _binary(_ORDERED[_name], bool), _doc % False)
        _publish(f"h{_name}u", _binary(_ORDERED[_opposite], operator.not_), _doc % True)
_publish("hisnan", _unary(math.isnan, bool), "Say whether a is NaN.")
_publish(
    "hisinf",
    _unary(lambda x: np.sign(x) if math.isinf(x) else bfloat16(0), int32),
    "Return 1 for infinity, -1 for minus infinity, and otherwise 0.",
)

# Conversions

#: For each suffix, the direction, and the function that rounds a float to a whole one that way.
_ROUNDINGS = {
    "rn": ("to the nearest", np.rint),
    "rz": ("toward zero", np.trunc),
    "rd": ("down", np.floor),
    "ru": ("up", np.ceil),
}
#: What CUDA's C++ calls each type.
_C_NAMES = {"float32": "float", "int16": "short", "int32": "int", "int64": "ll"}
_C_NAMES |= {f"u{name}": f"u{c_name}" for name, c_name in _C_NAMES.items() if name != "float32"}


def _from_number(t: Any, suffix: str) -> Callable:
    def function(a: Any) -> Any:
        x = sticky_float32(t(a))
        if suffix == "rn" or x != x:
            return bfloat16(x)
        bits = x.view(uint32)
        goes_outward = suffix != "rz" and bits & 0xFFFF != 0 and (x < 0) == (suffix == "rd")
        return uint16((bits >> 16) + goes_outward).view(bfloat16)

    return function


def _to_integer(t: Any, whole: Callable) -> Callable:
    low, high = t.minval, t.maxval
    of_nan = -(2**63) if t.itemsize == 8 else 0

    def function(a: Any) -> Any:
        x = whole(float32(bfloat16(a)))
        if x != x:
            return t(of_nan)
        return t(min(max(x, float32(low)), float32(high)))

    return function


def _viewed(given: Any, wanted: Any) -> Callable:
    def function(a: Any) -> Any:
        return given(a).view(wanted)

    return function


for _name, _c_name in _C_NAMES.items():
    _type = getattr(types, _name)
    for _suffix, (_direction, _whole) in _ROUNDINGS.items():
        _publish(
            f"{_name}_to_bfloat16_{_suffix} {_c_name}2bfloat16_{_suffix}",
            _from_number(_type, _suffix),
            f"Convert from {_name}, rounding {_direction}.",
        )
        if _type is not float32:
            _publish(
                f"bfloat16_to_{_name}_{_suffix} bfloat162{_c_name}_{_suffix}",
                _to_integer(_type, _whole),
                f"Convert to {_name}, rounding {_direction} and stopping at its limits.",
            )
for _name, _c_name in (("int8", "char"), ("uint8", "uchar")):
    _publish(
        f"bfloat16_to_{_name}_rz bfloat162{_c_name}_rz",
        _to_integer(getattr(types, _name), np.trunc),
        f"Convert to {_name}, rounding toward zero and stopping at its limits.",
    )
for _type, _c_name in ((float32, "float"), (float64, "double")):
    _doc = f"Convert from {_type}, rounding to the nearest."
    _publish(f"{_type}_to_bfloat16 {_c_name}2bfloat16", _from_number(_type, "rn"), _doc)
_publish("bfloat16_to_float32 bfloat162float", _unary(float32, float32), "Convert to float32.")
for _type, _c_name in ((int16, "short"), (uint16, "ushort")):
    _doc = "Return the %s that has the same bits."
    _publish(f"bfloat16_as_{_type} bfloat16_as_{_c_name}", _viewed(bfloat16, _type), _doc % _type)
    _publish(
        f"{_type}_as_bfloat16 {_c_name}_as_bfloat16", _viewed(_type, bfloat16), _doc % bfloat16
    )

nv_bfloat16 = bfloat16
__all__ += ["nv_bfloat16"]
