"""Random numbers in kernels: xoroshiro128+, with the same streams as numba's for a seed.

Each thread draws from its own element of a state array. Neighbouring states are 2**64 draws apart.
The generator is Blackman and Vigna's, in its 2016 form.
"""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from cuda.core.jit._arrays.allocation import device_array
from cuda.core.jit._dispatch.decorator import jit
from cuda.core.jit.devicearray import DeviceNDArray
from cuda.core.jit.types import float32, float64, from_dtype, uint64

if TYPE_CHECKING:
    from cuda.core.jit._language.arrays import Array

__all__ = [
    "create_xoroshiro128p_states",
    "init_xoroshiro128p_state",
    "init_xoroshiro128p_states",
    "uint64_to_unit_float32",
    "uint64_to_unit_float64",
    "xoroshiro128p_dtype",
    "xoroshiro128p_jump",
    "xoroshiro128p_next",
    "xoroshiro128p_normal_float32",
    "xoroshiro128p_normal_float64",
    "xoroshiro128p_type",
    "xoroshiro128p_uniform_float32",
    "xoroshiro128p_uniform_float64",
]

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = from_dtype(xoroshiro128p_dtype)

_WORD = 2**64 - 1
# The polynomial that stands for 2**64 draws, low word first.
_JUMP = 0xBEAC0467EBA5FACB, 0xD86B048B86AA9922
_TWO_PI = 2 * math.pi
_BELOW_ONE = 1 - 2.0**-24  # the greatest float32 that is
_HALF_A_STEP = 2.0**-54  # stands for a draw of 0, which has no logarithm

# The draws must not depend on the options of the kernel that makes them.
_device_function = jit(device=True, inline=True, literals="strong")


@_device_function
def _split_mix(seed: Any) -> Any:
    bits = (seed + 0x9E3779B97F4A7C15) & _WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _WORD
    return bits ^ bits >> 31


@_device_function
def init_xoroshiro128p_state(states: Array, index: int, seed: int) -> None:
    """Seed ``states[index]``."""
    states[index]["s0"] = states[index]["s1"] = _split_mix(uint64(seed))


@_device_function
def xoroshiro128p_next(states: Array, index: int) -> int:
    """Advance ``states[index]``, and return 64 random bits."""
    state = states[index]
    s0, s1 = uint64(state["s0"]), uint64(state["s1"])
    mixed = s0 ^ s1
    state["s0"] = (s0 << 55 | s0 >> 9) ^ mixed ^ mixed << 14
    state["s1"] = mixed << 36 | mixed >> 28
    return s0 + s1


@_device_function
def xoroshiro128p_jump(states: Array, index: int) -> None:
    """Advance ``states[index]`` by 2**64 draws."""
    state, s0, s1 = states[index], uint64(0), uint64(0)
    for word in _JUMP:
        for bit in range(64):
            if word >> bit & 1:
                s0, s1 = s0 ^ state["s0"], s1 ^ state["s1"]
            xoroshiro128p_next(states, index)
    state["s0"], state["s1"] = s0, s1


@_device_function
def uint64_to_unit_float64(x: int) -> float:
    """Return the top 53 of 64 random bits as a float64 from 0 up to, but not including, 1."""
    return float64(uint64(x) >> 11) * 2.0**-53


@_device_function
def uint64_to_unit_float32(x: int) -> float:
    """Return ``uint64_to_unit_float64(x)`` rounded to the nearest float32 below 1."""
    return min(float32(uint64_to_unit_float64(x)), float32(_BELOW_ONE))


@_device_function
def xoroshiro128p_uniform_float64(states: Array, index: int) -> float:
    """Return a float64 from 0 up to, but not including, 1."""
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


@_device_function
def xoroshiro128p_uniform_float32(states: Array, index: int) -> float:
    """Return a float32 from 0 up to, but not including, 1."""
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


@_device_function
def _two_draws(states: Array, index: int) -> tuple[float, float]:
    """Return the float32 draws of which numba makes a normal one. The first is never 0."""
    first = float32(xoroshiro128p_uniform_float64(states, index))
    second = float32(xoroshiro128p_uniform_float64(states, index))
    return max(first, float32(_HALF_A_STEP)), second


@_device_function
def xoroshiro128p_normal_float32(states: Array, index: int) -> float:
    """Return a float32 from the standard normal distribution. It takes two draws."""
    first, second = _two_draws(states, index)
    square = float32(-2) * math.log(first)
    # Under fastmath, the logarithm of a draw just below 1 may come out above 0.
    radius = math.sqrt(float32(0) if square < 0 else square)
    return radius * math.cos(float32(_TWO_PI) * second)


@_device_function
def xoroshiro128p_normal_float64(states: Array, index: int) -> float:
    """Return a float64 from the standard normal distribution. It takes two draws."""
    first, second = _two_draws(states, index)
    square = -2.0 * math.log(first)
    return math.sqrt(0.0 if square < 0 else square) * math.cos(_TWO_PI * second)


# A jump is linear in a state's 128 bits, so the images of the single bits describe it, and
# composing it with itself doubles its length. States here are rows of two uint64.


def _jump_by(images: np.ndarray, states: np.ndarray) -> np.ndarray:
    tables = np.zeros((16, 1, 2), np.uint64)  # For each byte of a state, the image of each value.
    for bit in range(8):
        tables = np.concatenate([tables, tables ^ images[bit::8, None]], axis=1)
    result = np.zeros_like(states)
    for table, column in zip(tables, states.view(np.uint8).T, strict=True):
        result ^= table.take(column, axis=0)
    return result


@functools.cache
def _jump(doublings: int) -> np.ndarray:
    """Return the images of the single bits after ``2**doublings`` jumps."""
    if doublings:
        return _jump_by(_jump(doublings - 1), _jump(doublings - 1))
    bits = np.packbits(np.eye(128, dtype=np.uint8), axis=1, bitorder="little").view(np.uint64)
    images = np.zeros_like(bits)
    states = bits.view(xoroshiro128p_dtype)
    for step in range(128):
        if _JUMP[step // 64] >> step % 64 & 1:
            images ^= bits
        xoroshiro128p_next.py_func(states, ...)  # type: ignore[arg-type]
    return images


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Seed a device array of states. The first is `subsequence_start` times 2**64 draws along."""
    start, count = operator.index(subsequence_start), len(states)
    if not 0 <= start <= _WORD:
        raise ValueError(f"subsequence_start must be from 0 to 2**64 - 1, got {start}")
    found = np.full((1, 2), _split_mix.py_func(int(seed) & _WORD), np.uint64)
    for doublings in range(start.bit_length()):
        if start >> doublings & 1:
            found = _jump_by(_jump(doublings), found)
    while len(found) < count:
        later = _jump_by(_jump(len(found).bit_length() - 1), found[: count - len(found)])
        found = np.concatenate([found, later])
    states.copy_to_device(found[:count].view(xoroshiro128p_dtype)[:, 0], stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> DeviceNDArray:
    """Return a device array of `n` seeded states."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
