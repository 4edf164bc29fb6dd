"""The three layers of virtual memory: addresses, physical pieces, and mappings of one to the other.

Each is a Handle. A mapping has the other two as parents, and a buffer has its mappings, so that
buffers can share pieces, and a step that fails leaves nothing behind.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from cuda.core._context import context_on
from cuda.core._handle import Handle
from cuda.core._memory import ipc
from cuda.core._memory.places import DEVICE, Place, access_list
from cuda.core._memory.pool import out_of_memory
from cuda.core._memory.virtual_options import FABRIC_NEEDS, Recipe
from cuda.core._utils.bindings import cu
from cuda.core._utils.cuda_utils import CUDAError, CUDAOutOfMemoryError, driver_error


class Piece(NamedTuple):
    """One physical allocation, and who may reach it."""

    memory: Handle
    size: int
    grants: dict[Place, int]
    is_imported: bool


class Mapping(NamedTuple):
    """A piece at an address, which is the Handle's raw value."""

    handle: Handle
    piece: Piece


def _no_room(size: int, recipe: Recipe) -> CUDAError:
    kind, number = recipe.place
    return out_of_memory(size, context_on(number) if kind == DEVICE else None)


def new_piece(size: int, recipe: Recipe) -> Piece:
    """Allocate physical memory."""
    try:
        raw = cu.cuMemCreate(size, recipe.properties(), 0)
    except CUDAOutOfMemoryError:
        raise _no_room(size, recipe) from None
    except CUDAError as error:
        if recipe.handle_type == ipc.FABRIC and error.status is not None:
            raise driver_error(error.status, FABRIC_NEEDS) from None
        raise
    return Piece(Handle(int(raw), cu.cuMemRelease), size, recipe.grants, False)


def export_piece(piece: Piece, handle_type: int) -> ipc.IPCAllocationHandle | bytes:
    """Return what names a piece to another process."""
    kind = cu.CUmemAllocationHandleType(handle_type)
    shared = cu.cuMemExportToShareableHandle(piece.memory.raw, kind, 0)
    if handle_type == ipc.FABRIC:
        return ipc.opaque_bytes(shared)
    return ipc.IPCAllocationHandle._owning(int(shared))


def import_piece(shared: Any, size: int, recipe: Recipe) -> Piece:
    """Open a piece that `export_piece` named."""
    if size % (unit := recipe.unit(minimum=True)):
        raise ValueError(f"the descriptor has a size of {size} bytes, not a multiple of {unit}")
    if recipe.handle_type != ipc.FABRIC:
        shared = ipc.IPCAllocationHandle._from(shared).handle
    kind = cu.CUmemAllocationHandleType(recipe.handle_type)
    memory = Handle(int(cu.cuMemImportFromShareableHandle(shared, kind)), cu.cuMemRelease)
    properties = cu.cuMemGetAllocationPropertiesFromHandle(memory.raw)
    if (int(properties.location.type), properties.location.id) != recipe.place:
        raise ValueError(
            f"the memory is not on device {recipe.place.id}: import it with a resource for the "
            "exporter's device, and name other devices in peers"
        )
    return Piece(memory, size, recipe.grants, True)


def reserve(size: int, alignment: int, hint: int) -> Handle:
    """Reserve addresses, at `hint` if they are free."""
    address = int(cu.cuMemAddressReserve(size, alignment, hint, 0))
    return Handle(address, lambda start: cu.cuMemAddressFree(start, size))


def map_at(address: int, reservation: Handle, piece: Piece) -> Mapping:
    """Map a piece inside a reservation, and grant access to it."""
    size = piece.size
    cu.cuMemMap(address, size, 0, piece.memory.raw, 0)
    parents = reservation, piece.memory
    handle = Handle(address, lambda start: cu.cuMemUnmap(start, size), None, parents)
    if piece.grants:
        cu.cuMemSetAccess(address, size, *access_list(piece.grants))
    return Mapping(handle, piece)


def map_all(pieces: Sequence[Piece], recipe: Recipe) -> tuple[Mapping, ...]:
    """Map pieces one after another, at new addresses."""
    if not pieces:
        return ()
    total = sum(piece.size for piece in pieces)
    reservation = reserve(total, recipe.alignment or recipe.unit(), recipe.hint)
    mappings, address = [], reservation.raw
    for piece in pieces:
        mappings.append(map_at(address, reservation, piece))
        address += piece.size
    return tuple(mappings)


def extend(mappings: tuple[Mapping, ...], piece: Piece, recipe: Recipe) -> tuple[Mapping, ...]:
    """Add a piece: in place if the next addresses are free, and else by mapping all anew."""
    if mappings:
        end = mappings[-1].handle.raw + mappings[-1].piece.size
        try:
            reservation = reserve(piece.size, 0, end)
        except CUDAError:
            pass  # A lasting failure will show again below.
        else:
            if reservation.raw == end:
                return (*mappings, map_at(end, reservation, piece))
            del reservation
    return map_all([*(mapping.piece for mapping in mappings), piece], recipe)
