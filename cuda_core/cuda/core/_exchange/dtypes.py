"""NumPy dtypes to and from DLPack's (code, bits)."""

from __future__ import annotations

import functools
from typing import Any

_NAMES = {
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    **{(5, bits): f"complex{bits}" for bits in (64, 128)},
    (6, 8): "bool",
    # NumPy knows the rest only through ml_dtypes.
    (4, 16): "bfloat16",
    (7, 8): "float8_e3m4",
    (8, 8): "float8_e4m3",
    (9, 8): "float8_e4m3b11fnuz",
    (10, 8): "float8_e4m3fn",
    (11, 8): "float8_e4m3fnuz",
    (12, 8): "float8_e5m2",
    (13, 8): "float8_e5m2fnuz",
    (14, 8): "float8_e8m0fnu",
}
_CODES = {name: code for code, name in _NAMES.items()}


def from_dlpack(code: int, bits: int) -> Any:
    """Return the NumPy dtype, or raise NotImplementedError with the reason that there is none."""
    import numpy as np

    name = _NAMES.get((code, bits))
    if name is None:
        raise NotImplementedError(f"DLPack type code {code} with {bits} bits has no NumPy dtype")
    if not name.startswith(("bfloat", "float8")):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError as error:
        raise NotImplementedError(f"{name} needs a package: pip install ml_dtypes") from error
    return np.dtype(getattr(ml_dtypes, name))


@functools.lru_cache(64)  # A dtype works out its name anew each time.
def to_dlpack(dtype: Any) -> tuple[int, int]:
    """Return DLPack's (code, bits) for a NumPy dtype."""
    if dtype is None or not dtype.isnative or dtype.name not in _CODES:
        raise BufferError(f"DLPack cannot describe the dtype {dtype}")
    return _CODES[dtype.name]


def from_interface(interface: dict[str, Any]) -> Any:
    """Return the dtype in an array interface."""
    import numpy as np

    if interface["typestr"] == "<f1":  # What ml_dtypes calls this one, which NumPy cannot read.
        return from_dlpack(*_CODES["float8_e5m2"])
    dtype = np.dtype(interface["typestr"])
    fields = interface.get("descr")
    if dtype.kind == "V" and fields and any(field[0] for field in fields):
        dtype = np.lib.format.descr_to_dtype(fields)
    return dtype
