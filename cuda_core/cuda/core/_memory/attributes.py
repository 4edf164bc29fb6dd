"""The counters and settings of pools, and of graphs' memory."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from cuda.core._handle import Handle, Scope
from cuda.core._memory.spare import free_spares
from cuda.core._utils.bindings import cu
from cuda.core._utils.checks import as_int

T = TypeVar("T", int, bool)


class _Attribute(Generic[T]):
    """One attribute, named as the driver names it. `limit` is the most it can be set to."""

    def __init__(self, kind: type[T], doc: str, limit: int | None = None) -> None:
        self._kind: type[T] = kind
        self._limit = limit
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: _Attributes | None, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        with Scope():
            return self._kind(int(instance._get(self._name.upper())))

    def __set__(self, instance: _Attributes, value: T) -> None:
        if self._limit is None:
            raise AttributeError(f"{self._name} is read-only")
        if self._kind is bool:
            raw = int(bool(value))
        elif (number := as_int(value, self._name, 0, 2**64 - 1)) > self._limit:
            raise AttributeError(f"{self._name} may only be set to zero (got {number})")
        else:
            raw = cu.cuuint64_t(number)
        with Scope():
            instance._set(self._name.upper(), raw)


class _Attributes:
    __slots__ = ()

    reserved_mem_current = _Attribute(int, "The bytes taken from the system.")
    reserved_mem_high = _Attribute(int, "The most bytes ever taken. Set it to 0 to reset it.", 0)
    used_mem_current = _Attribute(int, "The bytes in use.")
    used_mem_high = _Attribute(int, "The most bytes ever in use. Set it to 0 to reset it.", 0)

    def _get(self, name: str) -> Any:
        raise NotImplementedError

    def _set(self, name: str, value: Any) -> None:
        raise NotImplementedError

    def __repr__(self) -> str:
        names = (name for name in dir(self) if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(f'{n}={getattr(self, n)}' for n in names)})"


class PoolAttributes(_Attributes):
    """A pool's counters and settings. Each read asks the driver. It keeps the pool alive."""

    __slots__ = ("_pool",)

    release_threshold = _Attribute(int, "The bytes that the pool keeps past a synchronise.", 2**64)
    reuse_follow_event_dependencies = _Attribute(
        bool, "Reuse memory freed on another stream, if an event orders the two.", 1
    )
    reuse_allow_opportunistic = _Attribute(bool, "Reuse memory whose free has already run.", 1)
    reuse_allow_internal_dependencies = _Attribute(
        bool, "Make a stream wait for another, so as to reuse what that one freed.", 1
    )

    def __init__(self, pool: Handle) -> None:
        self._pool = pool

    def _get(self, name: str) -> Any:
        free_spares()  # Or they would count as used.
        attribute = getattr(cu.CUmemPool_attribute, f"CU_MEMPOOL_ATTR_{name}")
        return cu.cuMemPoolGetAttribute(self._pool.raw, attribute)

    def _set(self, name: str, value: Any) -> None:
        free_spares()
        attribute = getattr(cu.CUmemPool_attribute, f"CU_MEMPOOL_ATTR_{name}")
        cu.cuMemPoolSetAttribute(self._pool.raw, attribute, value)


class GraphMemoryResourceAttributes(_Attributes):
    """The counters of all the graphs' memory on a device. Each read asks the driver."""

    __slots__ = ("_device",)

    def __init__(self, device: int) -> None:
        self._device = device

    def _get(self, name: str) -> Any:
        attribute = getattr(cu.CUgraphMem_attribute, f"CU_GRAPH_MEM_ATTR_{name}")
        return cu.cuDeviceGetGraphMemAttribute(self._device, attribute)

    def _set(self, name: str, value: Any) -> None:
        attribute = getattr(cu.CUgraphMem_attribute, f"CU_GRAPH_MEM_ATTR_{name}")
        cu.cuDeviceSetGraphMemAttribute(self._device, attribute, value)
