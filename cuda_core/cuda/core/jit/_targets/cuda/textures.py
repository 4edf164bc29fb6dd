"""Images on a GPU, as the object model's arrays."""

from __future__ import annotations

from typing import Any

from cuda.core import Buffer, Device, Stream
from cuda.core.jit._runtime.ordering import SetUp, given_stream
from cuda.core.jit._runtime.storage import Strided
from cuda.core.texture import MipmappedArrayOptions, ResourceDescriptor

_DLPACK_CUDA = 2


class GpuImage:
    """See `Image` in the protocol."""

    def __init__(self, options: MipmappedArrayOptions, is_mipmapped: bool, stream: Any) -> None:
        queue = given_stream(stream)
        with SetUp(-1 if queue is None else queue.device) as ordinal:
            self._device, self.dl_device = Device(ordinal), (_DLPACK_CUDA, ordinal)
        if is_mipmapped:
            mipmap = self._device.create_mipmapped_array(options)
            self._levels = [mipmap.get_level(number) for number in range(options.num_levels)]
            self._resource = ResourceDescriptor.from_mipmapped_array(mipmap)
        else:
            fields = {name: value for name, value in vars(options).items() if name != "num_levels"}
            self._levels = [self._device.create_opaque_array(fields)]
            self._resource = ResourceDescriptor.from_opaque_array(self._levels[0])

    def copy(self, level: int, dense: Strided, inward: bool, stream: int | None) -> None:
        array, queue = self._levels[level], Stream.from_handle(stream or 0)
        buffer = Buffer.from_handle(dense._ptr, array.size_bytes, owner=dense)
        with SetUp(self._device.device_id):
            (array.copy_from if inward else array.copy_to)(buffer, stream=queue)

    def surface(self) -> tuple[int, object]:
        made = self._device.create_surface_object(resource=self._resource)
        return made.handle, made

    def texture(self, sampling: Any) -> tuple[int, object]:
        made = self._device.create_texture_object(resource=self._resource, options=sampling)
        return made.handle, made
