"""Finds room, among the slots of a launch, for the tensor maps that the launcher makes."""

from __future__ import annotations

from cuda.core.jit import types
from cuda.core.jit._compiler import Compiled, Parameter
from cuda.core.jit._dispatch.arguments import FIXED_SLOTS, Place
from cuda.core.jit._dispatch.tensor_maps import MAP_SLOTS, MapMaker, MapMakers
from cuda.core.jit._targets.protocol import Target

Places = dict[tuple[int, ...], Place]


def _first_slot(number: int, places: Places) -> int:
    after_arguments = max(place.slot for place in places.values()) + 1 + 2 * types.MAX_DIMENSIONS
    return after_arguments + number * MAP_SLOTS


def _has_array(path: tuple[int, ...], places: Places) -> bool:
    """An Optional may be None."""
    return path in places and isinstance(places[path].type, types.Array)


def slot_of(parameter: Parameter, compiled: Compiled, places: Places) -> int:
    """Return where the value of a "made_map" or a "has_map" parameter is."""
    first = _first_slot(parameter.axis, places)
    if parameter.field == "made_map":
        return first
    has_array = _has_array(compiled.maps[parameter.axis][0], places)
    return first + MAP_SLOTS - 1 if has_array else FIXED_SLOTS["absent"]


def makers(compiled: Compiled, places: Places, target: Target) -> MapMakers:
    """Return what fills those slots."""
    encoder = target.map_encoder()
    return MapMakers(
        [
            MapMaker(tiling, places[path].slot, _first_slot(number, places), encoder)
            for number, (path, tiling) in enumerate(compiled.maps)
            if _has_array(path, places)
        ],
        compiled.needs_maps,
    )
