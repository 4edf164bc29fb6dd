"""Arrays that the GPU lays out for locality, and the objects through which kernels reach them."""

from cuda.core.texture._arrays import MipmappedArray, OpaqueArray
from cuda.core.texture._objects import SurfaceObject, TextureObject
from cuda.core.texture._options import (
    MipmappedArrayOptions,
    OpaqueArrayOptions,
    TextureObjectOptions,
)
from cuda.core.texture._resource import ResourceDescriptor

__all__ = [
    "MipmappedArray",
    "MipmappedArrayOptions",
    "OpaqueArray",
    "OpaqueArrayOptions",
    "ResourceDescriptor",
    "SurfaceObject",
    "TextureObject",
    "TextureObjectOptions",
]
