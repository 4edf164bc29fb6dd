"""Converts a scalar argument to a declared type, for the formats that the C half does not know."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cuda.core.jit._typing.numbers import Integer, Scalar, is_ml_float


def recoder(given: Scalar, wanted: Scalar, message: str) -> Callable[[bytes], bytes] | None:
    """Return a function from an argument's bytes to the parameter's, unless C converts those."""
    if given.kind in "mM":
        return lambda data: np.frombuffer(data, given.dtype, 1).astype(wanted.dtype).tobytes()
    if not is_ml_float(given) and not is_ml_float(wanted):
        return None

    def recode(data: bytes) -> bytes:
        value = given._format.from_bits(int.from_bytes(data[: given.itemsize], "little"))
        if isinstance(wanted, Integer) and not wanted.minval <= value <= wanted.maxval:
            raise OverflowError(message)
        return wanted._format.bits(wanted._format.encode(value)).to_bytes(wanted.itemsize, "little")

    return recode
