"""Tells the launcher how to launch compiled code with the arguments that it has read."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cuda.core.jit import types
from cuda.core.jit._compiler import Compiled, Parameter
from cuda.core.jit._dispatch.arguments import FIXED_SLOTS, Place
from cuda.core.jit._dispatch.launch_plan import Plan
from cuda.core.jit._targets.protocol import Executable
from cuda.core.jit._targets.selection import target_of
from cuda.core.jit._typing.compounds import as_number

Places = dict[tuple[int, ...], Place]


class Callee(NamedTuple):
    """What all the specialisations of a kernel have in common."""

    name: str
    parameters: Sequence[str]  # the positional ones
    waits: bool  # to raise its exception at once

    def label(self, path: tuple[int, ...]) -> str:
        name = f" ({self.parameters[path[0]]})" if path[0] < len(self.parameters) else ""
        return f"argument {path[0]}{name} of {self.name}"


class Code(NamedTuple):
    """One variant of a specialisation, on one target."""

    compiled: Compiled
    executable: Executable
    error_tag: int


def _map_slots() -> Any:
    return importlib.import_module("cuda.core.jit._dispatch.map_slots")  # Few kernels need it.


def _slot(parameter: Parameter, compiled: Compiled, places: Places) -> int:
    """Return where a parameter's value is, among the slots of a launch."""
    if parameter.field in ("made_map", "has_map"):
        return _map_slots().slot_of(parameter, compiled, places)
    if parameter.argument < 0:
        return FIXED_SLOTS[parameter.field]
    place = places.get((parameter.argument, *parameter.path))
    if place is None or place.type is types.none:  # An Optional that is absent.
        return FIXED_SLOTS["absent"]
    if parameter.field == "present":
        return FIXED_SLOTS["present"]
    if isinstance(place.type, types.Array) and parameter.field in ("shape", "stride"):
        return place.slot + 1 + parameter.axis + place.type.ndim * (parameter.field == "stride")
    return place.slot


def _conversions(
    callee: Callee, parameters: Iterable[Parameter], places: Places
) -> Iterator[tuple[int, types.Scalar, types.Scalar, str]]:
    for parameter in parameters:
        path = (parameter.argument, *parameter.path)
        if parameter.field != "value" or path not in places:
            continue
        given, wanted = as_number(places[path].type), parameter.type
        if not isinstance(given, types.Scalar) or not isinstance(wanted, types.Scalar):
            continue
        if given._format is not wanted._format:
            yield places[path].slot, given, wanted, f"{callee.label(path)} does not fit in {wanted}"


def make_plan(
    callee: Callee, code: Code, argtypes: tuple[types.Type, ...], places: Places, device: int
) -> Plan:
    """Load the code on a device, and return its plan for arguments of these types."""
    (compiled, executable, error_tag), target = code, target_of(device)
    recurses = any(parameter.field == "stack" for parameter in compiled.parameters)
    block = compiled.assumes.get("block")
    refusal = "{} is read-only, and the kernel writes to it: pass a copy"
    return Plan(
        code=executable.load(device),
        parameters=[(_slot(p, compiled, places), p.offset, p.size) for p in compiled.parameters],
        parameter_bytes=compiled.parameter_bytes,
        conversions=list(_conversions(callee, compiled.parameters, places)),
        written=[
            refusal.format(callee.label(path)) if path in compiled.written else None
            for path, place in places.items()
            if place.array >= 0
        ],
        captured=compiled.captured,
        written_addresses=compiled.written_addresses,
        error_tag=error_tag,
        heap=functools.partial(target.heap, device) if compiled.needs_nrt else None,
        stack=executable.stack_room(device) if recurses else None,
        best_block=(lambda _: block[0]) if block else functools.cache(executable.best_block),
        is_for_one_block=bool(block),
        make_maps=_map_slots().makers(compiled, places, target) if compiled.maps else None,
        cluster=compiled.cluster or (0, 0, 0),
        reserved_shared=compiled.reserved_shared_bytes,
        is_cooperative=compiled.cooperative,
        waits=callee.waits,
        held=(argtypes, compiled.captured),
    )
