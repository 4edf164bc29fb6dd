"""Copies of all that a kernel may write, so that a trial launch can be undone."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._arrays import shapes
from cuda.core.jit._arrays.device import DeviceNDArray, DeviceNDArrayBase, as_array, wrap
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._dispatch.arguments import Place
from cuda.core.jit._dispatch.staging import InOut
from cuda.core.jit._targets.selection import target_of
from cuda.core.jit._tuning.case import Case
from cuda.core.jit._typing.textures import ImageType
from cuda.core.jit._typing.typeof import unpacked


class Snapshot:
    """All its copies are on the case's stream, and are made before any launch."""

    def __init__(self, case: Case, compiled: Iterable[Compiled], others: list[Any] | None) -> None:
        self._case, self._target = case, target_of(case.device)
        self._restorers: dict[object, Callable[[], None]] = {}
        for code in compiled:
            for path in code.written:
                self._save_argument(path, has_others=others is not None)
            for given in code.captured:
                array = given if isinstance(given, DeviceNDArrayBase) else wrap(given)
                low, high = array._bounds
                if any(low <= address < high for address in code.written_addresses):
                    self._save(array)
        for given in others or ():
            if not isinstance(array := as_array(given), DeviceNDArrayBase):
                raise TypeError(f"restore must give device arrays, got {type(given).__name__}")
            self._save(array)

    def restore(self) -> None:
        """Queue the copies that put everything back. Views that overlap get the same bytes."""
        for restore in self._restorers.values():
            restore()

    def _save_argument(self, path: tuple[int, ...], has_others: bool) -> None:
        case = self._case
        place, outer = case.places.get(path), case.places.get(path[:-1])
        if place is None or place.type is types.none:
            return
        if outer is not None and isinstance(outer.type, ImageType):
            self._save_image(path[:-1], has_others)
        elif place.array >= 0:
            own, is_readonly = case.arrays[place.array]
            if not is_readonly:  # Otherwise the launch is refused.
                self._save(self._foreign(place) if own is None else own)
        elif isinstance(place.type, types.Integer) and not has_others:
            raise _unknown(path, "a pointer")

    def _foreign(self, place: Place) -> DeviceNDArray:
        """Return an array over a tensor's bytes, of which its library knows nothing."""
        assert isinstance(place.type, types.Array)
        ndim, array = place.type.ndim, DeviceNDArray.__new__(DeviceNDArray)
        address, *layout = self._case.slots[place.slot : place.slot + 1 + 2 * ndim]
        memory = self._target.foreign_memory(self._case.args, self._case.device)
        dtype = np.dtype(f"V{place.type.dtype.itemsize}")
        array._lay_out(memory, address, tuple(layout[:ndim]), tuple(layout[ndim:]), dtype)
        return array

    def _save(self, given: DeviceNDArrayBase) -> None:
        # As bytes, so that a record's padding is kept; and each element of a broadcast once.
        shape = tuple(n if step else min(n, 1) for n, step in zip(given.shape, given.strides))  # noqa: B905
        array = given._view(0, shape, given.strides, np.dtype(f"V{given.dtype.itemsize}"))
        key = array._ptr, shape, array.strides, array.dtype
        if key in self._restorers or not array.size or array._readonly:
            return
        order, stream = shapes.order_of(array), self._case.stream
        saved = array._like(order, stream)
        if shapes.is_dense(array, order):
            self._target.transfer(array, saved, False, stream)
            restore = functools.partial(self._target.transfer, array, saved, True, stream)
        else:  # What lies between its elements may be in use elsewhere.
            self._target.copy_strided(saved, array, stream)
            restore = functools.partial(self._target.copy_strided, array, saved, stream)
        self._restorers[key] = restore

    def _save_image(self, path: tuple[int, ...], has_others: bool) -> None:
        value: Any = self._case.launch.args
        for index in path:
            value = unpacked(value)[index]
            value = value.value if isinstance(value, InOut) else value
        storage, stream = getattr(value, "_storage", None), self._case.stream
        if storage is None and not has_others:
            raise _unknown(path, "a SurfaceObject")
        if storage is not None and storage not in self._restorers:
            saved = storage.copy_out(stream)
            self._restorers[storage] = functools.partial(storage.copy_in, 0, saved, stream)


def _unknown(path: tuple[int, ...], what: str) -> TypeError:
    return TypeError(
        f"argument {path[0]} is {what} that the kernel may write through, which autotune cannot "
        "restore. Give it restore=, a function that returns the arrays to put back, if any"
    )
