"""Buffers and images of OpenGL, lent to CUDA. Only the driver talks to OpenGL."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any, Self

from cuda.core._context import required_context
from cuda.core._handle import Handle, Scope, drain
from cuda.core._memory.buffer import Buffer, captures, disown, free_on, wrap_memory
from cuda.core._memory.places import is_created
from cuda.core._stream import stream_handle
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_whole
from cuda.core._utils.cuda_utils import INVALID_VALUE, CUDAError
from cuda.core.texture._arrays import OpaqueArray
from cuda.core.texture._layout import layout_of
from cuda.core.texture._native import Native
from cuda.core.typing import IsStreamType

_FLAGS = {  # CUgraphicsRegisterFlags
    "none": 0,
    "read_only": 1,
    "write_discard": 2,
    "surface_load_store": 4,
    "texture_gather": 8,
}
_LEGACY_STREAM = 1
_LAST_NAME = 2**32 - 1
_NEEDS_CONTEXT = (
    "Registering needs an OpenGL context that is current on this thread, on the same NVIDIA GPU: "
    "make one current first, with EGL or GLX."
)
_NEEDS_OBJECT = "OpenGL's {} must exist in its current context, and have storage that CUDA can use."


class _Unmap:
    """The release of a mapping's Handle."""

    def __init__(self, registration: Handle, stream: Handle) -> None:
        self.registration, self.stream = registration, stream

    def __call__(self, _: int = 0) -> None:
        if self.stream.is_borrowed and self.registration.context is not None:
            drain(self.registration.context)
        # The legacy stream follows the default stream of every thread.
        stream = self.stream.raw if is_created(self.stream) else _LEGACY_STREAM
        with Scope(self.registration.context):
            cu.cuGraphicsUnmapResources(1, cu.CUgraphicsResource(self.registration.raw), stream)


class _Mapped:
    """Memory that goes back to OpenGL when it is closed, whatever else still refers to it."""

    _is_on_loan = True  # Views refuse to be used once it is closed.
    _h: Any
    _unmap: _Unmap | None = None
    _accessors: weakref.WeakSet[Any]  # The textures and surfaces that were made of it.

    def _unmap_on(self, stream: IsStreamType) -> None:
        if self._h is None or self._unmap is None:
            raise RuntimeError("the graphics resource has been unmapped: map it again")
        free_on(self._h, stream_handle(stream))
        self._unmap.stream = self._h.stream

    def _give_back(self, stream: IsStreamType | None) -> None:
        memory, unmap = self._h, self._unmap
        if memory is None or unmap is None:
            return
        if stream is not None:
            _refuse_capture(stream_handle(stream), "unmapped")
            self._unmap_on(stream)
        elif is_created(unmap.stream):
            _refuse_capture(unmap.stream, "unmapped")
        for accessor in list(self._accessors):
            accessor._closed_because = ", since its graphics resource was unmapped"
            accessor.close()
        if memory.is_lent:
            drain(memory.context)
        unmap()
        disown(memory)
        self._unmap = None


class MappedBuffer(_Mapped, Buffer):  # type: ignore[misc]
    """A buffer of OpenGL, while it is mapped."""

    def close(self, stream: IsStreamType | None = None) -> None:
        """Unmap it, after the work now in `stream`, by default the one it was mapped on."""
        self._give_back(stream)
        super().close()

    def set_deallocation_stream(self, stream: IsStreamType) -> None:
        """Choose the stream that orders the unmapping, without closing the buffer."""
        self._unmap_on(stream)


class MappedArray(_Mapped, OpaqueArray):
    """An image of OpenGL, while it is mapped."""

    def _opened(self) -> Handle:
        if self._h is None:
            raise RuntimeError("this array has been closed: its graphics resource was unmapped")
        return self._h

    def close(self, stream: IsStreamType | None = None) -> None:
        """Unmap it, after the work now in `stream`, by default the one it was mapped on."""
        self._give_back(stream)
        super().close()


class GraphicsResource(Native):
    """A buffer, texture or renderbuffer of OpenGL that CUDA can map.

    Call its methods on the thread whose OpenGL context has the object, and close it before the
    object or that context is deleted.
    """

    _FACTORY = "GraphicsResource.from_gl_buffer() or from_gl_image()"
    _is_image = False
    _flags = 0
    _mapped: MappedBuffer | MappedArray | None = None
    _stream_on_entry: IsStreamType | None = None

    @classmethod
    def from_gl_buffer(
        cls,
        gl_buffer: int,
        *,
        flags: str | Iterable[str] | None = None,
        stream: IsStreamType | None = None,
    ) -> Self:
        """Register a buffer object with the current CUDA context.

        `flags` may promise "read_only" or "write_discard". With a `stream`, a ``with`` statement
        maps the resource too, and gives the Buffer.
        """
        if stream is not None:
            stream_handle(stream)
        name = as_whole(gl_buffer, "gl_buffer", 0, _LAST_NAME)
        made = cls._register(f"buffer {name}", cu.cuGraphicsGLRegisterBuffer, (name,), flags)
        made._stream_on_entry = stream
        return made

    @classmethod
    def from_gl_image(
        cls, image: int, target: int, *, flags: str | Iterable[str] | None = None
    ) -> Self:
        """Register a texture or renderbuffer, whose `target` is such as ``GL_TEXTURE_2D``.

        `flags` may promise "read_only" or "write_discard", and ask for "surface_load_store" and
        "texture_gather".
        """
        names = as_whole(image, "image", 0, _LAST_NAME), as_whole(target, "target", 0, _LAST_NAME)
        what = "image {} of target {:#x}".format(*names)
        made = cls._register(what, cu.cuGraphicsGLRegisterImage, names, flags)
        made._is_image = True
        return made

    @classmethod
    def _register(cls, what: str, register: Any, names: tuple[int, ...], flags: Any) -> Self:
        made = cls.__new__(cls)
        made._flags, context = _as_flags(flags), required_context()
        with Scope(context):
            try:
                raw = int(register(*names, made._flags))
            except CUDAError as error:
                # Drivers differ in the status that they give when there is no context.
                advice = [_NEEDS_OBJECT.format(what)] if error.status == INVALID_VALUE else []
                error.args = (" ".join([str(error), *advice, _NEEDS_CONTEXT]),)
                raise
            made._h = Handle(raw, cu.cuGraphicsUnregisterResource, context)
        return made

    @property
    def resource_handle(self) -> int:
        """The same as `handle`: the ``CUgraphicsResource``."""
        return self.handle

    @property
    def is_mapped(self) -> bool:
        """Whether CUDA has the memory, and OpenGL must leave it alone."""
        return self._mapped is not None and not self._mapped.is_closed

    def map(self, *, stream: IsStreamType, level: int = 0, layer: int = 0) -> Any:
        """Take the memory from OpenGL, for work in `stream`. Closing the result unmaps it.

        A buffer gives a `Buffer`. An image gives an `OpaqueArray`: that of a mip `level`, and of a
        `layer` of an array texture or a face of a cube map.
        """
        registration, queue = self._opened(), stream_handle(stream)
        place = as_whole(layer, "layer"), as_whole(level, "level")
        if self.is_mapped:
            raise RuntimeError("GraphicsResource is already mapped: unmap it first")
        if any(place) and not self._is_image:
            raise ValueError(f"a buffer has no levels or layers, got level={level}, layer={layer}")
        _refuse_capture(queue, "mapped")
        unmap = _Unmap(registration, queue)
        with Scope(registration.context):
            cu.cuGraphicsMapResources(1, cu.CUgraphicsResource(registration.raw), queue.raw)
            mapped = None
            try:
                mapped = self._as_array(unmap, *place) if self._is_image else self._as_buffer(unmap)
                mapped._unmap, mapped._accessors = unmap, weakref.WeakSet()
                mapped._unmap_on(stream)
            except BaseException:
                if mapped is not None:
                    disown(mapped._h)
                unmap()
                raise
        self._mapped = mapped
        return mapped

    def _as_buffer(self, unmap: _Unmap) -> Any:
        address, size = cu.cuGraphicsResourceGetMappedPointer(unmap.registration.raw)
        memory = Handle(int(address), unmap, unmap.registration.context)
        return wrap_memory(MappedBuffer, memory, size, None)

    def _as_array(self, unmap: _Unmap, layer: int, level: int) -> Any:
        try:
            raw = int(cu.cuGraphicsSubResourceGetMappedArray(unmap.registration.raw, layer, level))
        except CUDAError as error:
            if error.status == INVALID_VALUE:
                raise ValueError(f"the image has no level {level} of a layer {layer}") from error
            raise
        layout = layout_of(raw, bool(self._flags & _FLAGS["surface_load_store"]))
        array = MappedArray._holding(Handle(raw, unmap, unmap.registration.context))
        array._layout = layout
        return array

    def unmap(self, *, stream: IsStreamType | None = None) -> None:
        """Give the memory back, after the work now in `stream`, by default that of `map`.

        What `map` returned is closed, and so is each texture and surface that was made of it.
        """
        self._opened()
        if self._mapped is None or self._mapped.is_closed:
            raise RuntimeError("GraphicsResource is not mapped")
        self._mapped.close(stream)

    def close(self, stream: IsStreamType | None = None) -> None:
        """Unmap the resource if it is mapped, and unregister it."""
        if self._mapped is not None:
            self._mapped.close(stream)
        self._h = self._mapped = self._stream_on_entry = None

    def __enter__(self) -> Any:
        return self if self._stream_on_entry is None else self.map(stream=self._stream_on_entry)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = " closed" if self.is_closed else " mapped" if self.is_mapped else ""
        return f"<GraphicsResource handle={self.handle:#x}{state}>"


def _as_flags(flags: Any) -> int:
    if flags is not None and not isinstance(flags, Iterable):
        raise TypeError(f"flags must be a name or several, got {type(flags).__name__}")
    bits = 0
    for name in [flags] if isinstance(flags, str) else flags or ():
        if not isinstance(name, str) or name not in _FLAGS:
            raise ValueError(f"Unknown register flag {name!r}: choose from {', '.join(_FLAGS)}")
        bits |= _FLAGS[name]
    return bits


def _refuse_capture(stream: Handle, action: str) -> None:
    if captures(stream):
        raise RuntimeError(
            f"a graphics resource cannot be {action} on a stream that is building a graph: "
            "map it before the capture, and unmap it after"
        )
