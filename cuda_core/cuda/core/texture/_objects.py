"""Texture and surface objects: what kernels are given."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, Self

from cuda.core._device_properties import DeviceProperties
from cuda.core._handle import Handle
from cuda.core._memory.buffer import Buffer
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import UNSET, as_options, expect
from cuda.core._utils.cuda_utils import INVALID_VALUE, CUDAError, UnsupportedError
from cuda.core.texture._native import OnDevice, new_handle
from cuda.core.texture._options import TextureObjectOptions, sampling_struct
from cuda.core.texture._resource import ResourceDescriptor, resource_struct


class _Accessor(OnDevice):
    _resource: ResourceDescriptor | None = None
    _closed_because = ""

    @classmethod
    def _create(
        cls,
        context: Handle,
        resource: ResourceDescriptor,
        create: Callable[[Any], Any],
        destroy: Callable[[int], object],
    ) -> Self:
        struct, held = resource_struct(resource, context.device)
        made = cls._holding(new_handle(context, lambda: create(struct), destroy, held))
        made._resource = resource
        # Memory that OpenGL lends cannot be kept alive, so it closes these when it goes back.
        if (accessors := getattr(resource.source, "_accessors", None)) is not None:
            accessors.add(made)
        return made

    @property
    def resource(self) -> ResourceDescriptor | None:
        """What it was made of; None once closed."""
        return self._resource

    def close(self) -> None:
        """Let go of it and of its memory. It is destroyed once no graph or kernel needs it."""
        self._resource = self._h = None

    def _kernel_argument(self) -> tuple[bytes, Handle]:
        if (handle := self._h) is None:
            raise RuntimeError(f"{type(self).__name__} has been closed{self._closed_because}")
        return handle.raw.to_bytes(8, sys.byteorder), handle

    def __repr__(self) -> str:
        return f"{type(self).__name__}(handle={self.handle:#x})"


class TextureObject(_Accessor):
    """A ``CUtexObject``, through which kernels sample memory that it keeps alive.

    Make one with `Device.create_texture_object`, and pass it to `launch` for a parameter of type
    ``cudaTextureObject_t``.
    """

    _FACTORY = "Device.create_texture_object()"
    _options: TextureObjectOptions = UNSET
    _sampling: TextureObjectOptions = UNSET  # Complete, and safe from later assignments.

    @property
    def options(self) -> TextureObjectOptions:
        """What it was made with. Changing that has no effect."""
        return self._options


class SurfaceObject(_Accessor):
    """A ``CUsurfObject``, through which kernels read and write an array that it keeps alive.

    Make one with `Device.create_surface_object`, and pass it to `launch` for a parameter of type
    ``cudaSurfaceObject_t``.
    """

    _FACTORY = "Device.create_surface_object()"


def create_texture_object(context: Handle, resource: Any, options: object) -> TextureObject:
    """Do the work of `Device.create_texture_object`."""
    source = expect(resource, ResourceDescriptor, "resource").source
    given = as_options(TextureObjectOptions, options)
    sampling, rank = given._complete(), len(resource._layout.image)
    try:
        texture = TextureObject._create(
            context,
            resource,
            lambda struct: cu.cuTexObjectCreate(struct, sampling_struct(sampling, rank), None),
            cu.cuTexObjectDestroy,
        )
    except CUDAError as error:
        if error.status == INVALID_VALUE and isinstance(source, Buffer):
            _explain_address(error, source.handle, context.device)
        raise
    texture._options, texture._sampling = given, sampling
    return texture


def _explain_address(error: CUDAError, address: int, device: int) -> None:
    if address % (unit := DeviceProperties(device).texture_alignment):
        message = f"{error} A texture's address must be a multiple of {unit}, got {address:#x}"
        raise UnsupportedError(message, status=error.status) from None


def create_surface_object(context: Handle, resource: Any) -> SurfaceObject:
    """Do the work of `Device.create_surface_object`."""
    if (kind := expect(resource, ResourceDescriptor, "resource").kind) != "array":
        cure = "one level, from get_level()" if kind == "mipmapped_array" else "an OpaqueArray"
        raise ValueError(f"a surface needs an array-backed resource, got {kind!r}: use {cure}")
    if not resource.source.is_surface_load_store:
        raise ValueError(
            "a surface needs an array that was made with is_surface_load_store=True, or an image "
            "that was registered with flags='surface_load_store'"
        )
    return SurfaceObject._create(context, resource, cu.cuSurfObjectCreate, cu.cuSurfObjectDestroy)
