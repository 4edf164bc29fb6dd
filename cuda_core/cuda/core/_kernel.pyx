"""Kernel: a function that can be launched, and its state on each device."""

cimport cython
from cuda.bindings.cydriver cimport CUfunction_attribute, CUresult
from libc.stdlib cimport calloc, free

from cuda.core._context cimport context_on, device_count, device_ordinal
from cuda.core._utils cimport driver as drv

import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from cuda.core._handle import Scope
from cuda.core._kernel_attributes import KernelAttributes, carveout_percent
from cuda.core._occupancy import KernelOccupancy
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_address
from cuda.core._utils.cuda_utils import CUDAError, UnsupportedError, driver_error

if TYPE_CHECKING:
    from cuda.core._object_code import ObjectCode

cdef int STATIC_SHARED = CUfunction_attribute.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
cdef int DYNAMIC_SHARED = CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES

# The libraries that this package loaded, by the address of each kernel that was taken from one.
owning_libraries: weakref.WeakValueDictionary[int, Handle] = weakref.WeakValueDictionary()


class ParamInfo(NamedTuple):
    """Where a parameter lies in the kernel's parameter block, in bytes."""

    offset: int
    size: int


@cython.final
cdef class Placement:
    """A kernel on one device."""


@cython.final
cdef class Kernel:
    """A function that `launch` runs on a GPU. Get one from `ObjectCode.get_kernel`."""

    def __cinit__(self):
        self._placements = []
        self._settings = {}
        self._lock = threading.RLock()

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("a Kernel cannot be made directly: use ObjectCode.get_kernel()")

    def __dealloc__(self):
        free(self._parameters)

    @staticmethod
    def from_handle(handle: int, mod: ObjectCode | None = None) -> Kernel:
        """Wrap a ``CUkernel``, and keep its code loaded if this package loaded it.

        `mod`, if given, is kept alive too.
        """
        raw = as_address(handle, "handle")
        borrowed = Handle(raw, parent=(mod, owning_libraries.get(raw)))
        return new_kernel(lambda device: (borrowed, None), f"{borrowed.raw:#x}")

    cdef Placement on(self, int device):
        placement = self._placements[device] if device < len(self._placements) else None
        self._recent = self.place_on(device) if placement is None else <Placement>placement
        return self._recent

    cdef Placement place_on(self, int device):
        if self._find is None:
            raise RuntimeError("this Kernel has no code: use ObjectCode.get_kernel()")
        drv.start()  # In a forked child this raises, before a lock that may never be released.
        with self._lock:
            if not self._placements:
                self._placements = [None] * device_count()
            if self._placements[device] is None:
                with Scope(context_on(device)):
                    self._placements[device] = place(self, device)
        return self._placements[device]

    cdef int allow_shared(self, Placement placement, unsigned int size) except -1:
        # The limit is read each time, since other code may set it through the handle.
        if size == 0 or size <= <unsigned int>read_attribute(placement, DYNAMIC_SHARED):
            return 0
        limit = cu.cuDeviceGetAttribute(
            cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            placement.device,
        )
        if <long>size + placement.static_shared > limit:
            raise UnsupportedError(
                f"{self._name} needs {size} bytes of dynamic and {placement.static_shared} of "
                f"static shared memory, but device {placement.device} has a limit of {limit} bytes "
                f"a block ({limit - placement.static_shared} dynamic)"
            )
        with self._lock:
            if size > <unsigned int>read_attribute(placement, DYNAMIC_SHARED):
                write_attribute(placement, DYNAMIC_SHARED, size)
        return 0

    def _prepare(self, device: int, unsigned int shared: int) -> int:
        """Return the ``CUkernel`` for a device, ready for that much dynamic shared memory."""
        cdef Placement placement = self.on(device_ordinal(device))
        self.allow_shared(placement, shared)
        return placement.handle.raw

    def _get_attribute(self, number: int, device: int) -> int:
        return read_attribute(self.on(device_ordinal(device)), number)

    def _set_attribute(self, number: int, value: int, device: int | None) -> None:
        """Set it on one device, or for None on all of them."""
        cdef Placement placement, first = self.on(device_ordinal(device))
        with self._lock:
            write_attribute(first, number, value)
            if device is None:
                self._settings[number] = value
                for placement in self._placements:
                    if placement is not None and placement is not first:
                        write_attribute(placement, number, value)

    @property
    def attributes(self) -> KernelAttributes:
        """The kernel's attributes, some of which can be set."""
        return KernelAttributes(self)

    @property
    def occupancy(self) -> KernelOccupancy:
        """How many of the kernel's blocks fit on the device."""
        return KernelOccupancy(self)

    @property
    def num_arguments(self) -> int:
        """The number of parameters."""
        self.on(device_ordinal(None))
        return self._count

    @property
    def arguments_info(self) -> list[ParamInfo]:
        """The offset and size of each parameter."""
        return [
            ParamInfo(self._parameters[index].offset, self._parameters[index].size)
            for index in range(self.num_arguments)
        ]

    @property
    def handle(self) -> Any:
        """The ``CUkernel`` for the current device."""
        return cu.CUkernel(address(self))

    @property
    def _handle(self) -> Any:
        return self.handle  # The name that numba-cuda reads.

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Kernel):
            return NotImplemented
        return self is other or address(self) == address(other)

    def __hash__(self) -> int:
        return hash(address(self))

    def __repr__(self) -> str:
        return f"<Kernel {self._name}>"


def new_kernel(find: Callable[[int], tuple[Handle, int | None]], name: str) -> Kernel:
    """Return a Kernel that calls `find` the first time that it is needed on each device.

    `find` gives the kernel's handle there, and the size of its parameters if that is known.
    """
    cdef Kernel kernel = Kernel.__new__(Kernel)
    kernel._find = find
    kernel._name = name
    return kernel


cpdef int parse_carveout(object value) except -2:
    """Return a carveout as a percentage, or -1 for the driver's choice."""
    return carveout_percent(value)


cdef object address(Kernel kernel):
    return kernel.on(device_ordinal(None)).handle.raw


cdef Placement place(Kernel kernel, int device):
    cdef Placement placement = Placement.__new__(Placement)
    placement.handle, parameter_bytes = kernel._find(device)
    placement.raw = <CUkernel>placement.handle.raw
    placement.device = device
    placement.static_shared = read_attribute(placement, STATIC_SHARED)
    if kernel._parameters == NULL:
        read_parameters(kernel, placement.raw, parameter_bytes)
    for number, value in kernel._settings.items():
        write_attribute(placement, number, value)
    return placement


cdef int read_parameters(Kernel kernel, CUkernel raw, object total) except -1:
    cdef Parameter parameter = Parameter(0, 0)
    cdef CUresult status
    cdef size_t index
    found = []
    while parameter.offset + parameter.size != total:
        index = len(found)
        with nogil:
            status = drv.cuKernelGetParamInfo(raw, index, &parameter.offset, &parameter.size)
        if status == CUresult.CUDA_ERROR_INVALID_VALUE:  # Past the last one.
            break
        drv.check(status)
        found.append((parameter.offset, parameter.size))
    kernel._parameters = <Parameter*>calloc(len(found) + 1, sizeof(Parameter))
    if kernel._parameters == NULL:
        raise MemoryError
    for index, (offset, size) in enumerate(found):
        kernel._parameters[index] = Parameter(offset, size)
        kernel._bytes = max(kernel._bytes, offset + size)
    kernel._count = len(found)
    return 0


cdef int read_attribute(Placement placement, int number) except? -2:
    cdef int value
    cdef CUresult status
    with nogil:
        status = drv.cuKernelGetAttribute(
            &value, <CUfunction_attribute>number, placement.raw, placement.device
        )
    drv.check(status)
    return value


cdef int write_attribute(Placement placement, int number, object value) except -1:
    # Never cuFuncSetAttribute: it would override this one without showing in it.
    attribute = cu.CUfunction_attribute(number)
    try:
        with Scope():
            cu.cuKernelSetAttribute(attribute, value, placement.handle.raw, placement.device)
    except CUDAError as error:
        detail = f"Device {placement.device} refused {value} for {attribute.name}."
        raise driver_error(error.status, detail) from None
    return 0
