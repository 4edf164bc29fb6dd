"""What arrays, textures, surfaces and graphics resources share: one Handle, and closing."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

from cuda.core._handle import Handle, Scope
from cuda.core._memory.places import device_at
from cuda.core._utils.checks import UNSET

if TYPE_CHECKING:
    import cuda.core


class Native:
    """An object of the driver's that a factory makes."""

    _FACTORY: ClassVar[str]
    _h: Handle | None = None

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError(
            f"{type(self).__name__} cannot be instantiated directly: use {self._FACTORY}"
        )

    def _opened(self) -> Handle:
        if (handle := self._h) is None:
            raise RuntimeError(f"{type(self).__name__} has been closed")
        return handle

    @property
    def handle(self) -> int:
        """The driver's handle; 0 once closed."""
        return 0 if (handle := self._h) is None else handle.raw

    @property
    def is_closed(self) -> bool:
        """Whether `close` was called."""
        return self._h is None

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            f"a {type(self).__name__} holds a handle, so it cannot be pickled or copied"
        )


class OnDevice(Native):
    """One that kernels use."""

    _device_id: int = UNSET

    @classmethod
    def _holding(cls, handle: Handle) -> Self:
        made = cls.__new__(cls)
        made._h, made._device_id = handle, handle.device
        return made

    @property
    def device(self) -> cuda.core.Device:
        """The device that it is on."""
        return device_at(self._device_id)

    def close(self) -> None:
        """Let go of it. It is destroyed once no object, graph or queued work needs it."""
        self._h = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def new_handle(
    context: Handle, create: Callable[[], Any], destroy: Callable[[int], object], parent: object
) -> Handle:
    """Make something in `context` that work on any of its streams may go on to use."""
    with Scope(context):
        handle = Handle(int(create()), destroy, context, parent)
    # Kernels may be given the bare number, so only a wait for the context shows that they are done.
    handle.is_lent = True
    return handle
