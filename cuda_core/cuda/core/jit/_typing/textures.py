"""The types of textures and surfaces."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, TypeGuard

import numpy as np

from cuda.core.jit._typing import names as types
from cuda.core.jit._typing.protocol import Aggregate, Type

#: The items, after one that names the type. No element of ``memory`` exists: it is there so that
#: launches are ordered, and refused on another device, as for any array.
ITEMS = ("handle", "memory", "width", "height", "depth", "layers")


def reads_floats(dtype: np.dtype, sampling: Any) -> bool:
    """Say whether a fetch gives float32. Integers of 32 bits are never normalised."""
    return dtype.kind == "f" or (sampling.read_mode == "normalized_float" and dtype.itemsize < 4)


class ImageType(Aggregate):
    """A texture or a surface.

    Attributes:
        kind: As `ResourceDescriptor.kind`.
        dtype: What a kernel gets for each channel.
        rank: The number of coordinates, apart from the layer.
    """

    kind: str
    dtype: types.Scalar
    channels: int
    rank: int
    is_layered: bool
    _noun: str
    _is_internal = True

    def __new__(
        cls, kind: str, dtype: types.Scalar, channels: int, rank: int, is_layered: bool
    ) -> Self:
        words = [f"{dtype}x{channels}" if channels > 1 else str(dtype), f"{rank}d"]
        words += ["layered"] if is_layered else []
        words += {"mipmapped_array": ["mipmapped"], "linear": ["linear"]}.get(kind, [])
        self = cls._intern(
            f"{cls._noun}({', '.join(words)})",
            kind="array" if kind == "pitch2d" else kind,
            dtype=dtype,
            channels=channels,
            rank=rank,
            is_layered=is_layered,
        )
        memory = types.Array(types.uint8, 1, "C")
        self.types = (types.Constant(self), types.int64, memory, *[types.int64] * 4)
        self._leaves = len(self.types)
        return self

    def _with_types(self, types: Iterable[Type]) -> Self:
        return self

    def _is_like(self, other: Type) -> TypeGuard[Aggregate]:
        return other is self

    def __reduce__(self) -> Any:
        raise TypeError(f"the type {self} cannot be pickled: leave the kernel's signature out")


class TextureType(ImageType):
    """What ``fetch`` samples."""

    _noun = "texture"


class SurfaceType(ImageType):
    """What has ``read`` and ``write``."""

    _noun = "surface"
