# Written by tools/make_stubs.py. Do not edit.
"""Kernel: a function that can be launched, and its state on each device."""

import weakref
from collections.abc import Callable
from typing import Any, Final, NamedTuple, final

from cuda.core._handle import Handle
from cuda.core._kernel_attributes import KernelAttributes
from cuda.core._object_code import ObjectCode
from cuda.core._occupancy import KernelOccupancy

owning_libraries: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()

class ParamInfo(NamedTuple):
    """Where a parameter lies in the kernel's parameter block, in bytes."""

    offset: int
    size: int

@final
class Placement:
    """A kernel on one device."""

@final
class Kernel:
    """A function that `launch` runs on a GPU. Get one from `ObjectCode.get_kernel`."""

    _name: Final[str]

    def __init__(self, *args: object, **kwargs: object) -> None: ...
    @staticmethod
    def from_handle(handle: int, mod: ObjectCode | None = None) -> Kernel:
        """Wrap a ``CUkernel``, and keep its code loaded if this package loaded it.

        `mod`, if given, is kept alive too.
        """

    def _prepare(self, device: int, shared: int) -> int:
        """Return the ``CUkernel`` for a device, ready for that much dynamic shared memory."""

    def _get_attribute(self, number: int, device: int) -> int: ...
    def _set_attribute(self, number: int, value: int, device: int | None) -> None:
        """Set it on one device, or for None on all of them."""

    @property
    def attributes(self) -> KernelAttributes:
        """The kernel's attributes, some of which can be set."""

    @property
    def occupancy(self) -> KernelOccupancy:
        """How many of the kernel's blocks fit on the device."""

    @property
    def num_arguments(self) -> int:
        """The number of parameters."""

    @property
    def arguments_info(self) -> list[ParamInfo]:
        """The offset and size of each parameter."""

    @property
    def handle(self) -> Any:
        """The ``CUkernel`` for the current device."""

    @property
    def _handle(self) -> Any: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __repr__(self) -> str: ...

def new_kernel(find: Callable[[int], tuple[Handle, int | None]], name: str) -> Kernel:
    """Return a Kernel that calls `find` the first time that it is needed on each device.

    `find` gives the kernel's handle there, and the size of its parameters if that is known.
    """

def parse_carveout(value: object) -> int:
    """Return a carveout as a percentage, or -1 for the driver's choice."""
