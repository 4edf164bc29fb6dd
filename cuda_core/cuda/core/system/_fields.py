"""Fields: counters and readings that NVML gives by number, many in one call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from cuda.core._utils.checks import ArgumentError
from cuda.core.system._library import nvml
from cuda.core.system._rows import Member, Pair, Snapshot, Snapshots, unsigned
from cuda.core.system.typing import FieldId

FieldIds: TypeAlias = Iterable[int | tuple[int, int]]

# The member of the union for each nvmlValueType_t. An unsigned long has 64 bits on Linux, but
# cuda-bindings gives `ul_val` only 32.
_MEMBERS = ("d_val", "ui_val", "ull_val", "ull_val", "sll_val", "si_val", "us_val")


def requests(field_ids: FieldIds) -> list[Pair]:
    """Give each field a scope: up to 13.3, cuda-bindings leaves a missing one uninitialised."""
    if not isinstance(field_ids, Iterable) or isinstance(field_ids, str | bytes):
        raise ArgumentError(f"field_ids must be a list of FieldId, got {type(field_ids).__name__}")
    found = []
    for item in field_ids:
        both = item if isinstance(item, tuple) else (item, 0)
        if len(both) != 2:
            raise ValueError(f"a field must be a FieldId or a (FieldId, scope), got {item!r}")
        field, scope = both
        found.append((unsigned(field, "a field's ID"), unsigned(scope, "a field's scope")))
    return found


def blank_readings(wanted: list[Pair]) -> Any:
    """Return the structs for NVML to fill. It passes over some fields, and sets nothing there.

    Those keep the status that later releases of cuda-bindings give them, and no timestamp.
    """
    structs = nvml.FieldValue(len(wanted))
    structs.field_id, structs.scope_id = zip(*wanted, strict=True)
    structs.timestamp = structs.latency_usec = 0
    structs.nvml_return = nvml.Return.ERROR_UNKNOWN
    return structs


def _field_id(code: int) -> FieldId | int:
    try:
        return FieldId(code)
    except ValueError:
        return int(code)


class FieldValue(Snapshot):
    """One field's reading."""

    field_id = Member("field_id", _field_id, "Its `FieldId`, or its number if that has no name.")
    scope_id = Member("scope_id", int, "The scope that was asked for, such as a link's number.")
    timestamp = Member("timestamp", int, "When it was sampled, in microseconds since 1970.")
    latency_usec = Member("latency_usec", int, "How many microseconds NVML took to read it.")

    @property
    def value(self) -> int | float:
        """The reading. If this field could not be read, its `NvmlError` is raised here."""
        status = self._struct.nvml_return
        is_blank = status == nvml.Return.ERROR_UNKNOWN and not self._struct.timestamp
        nvml.check_status(nvml.Return.ERROR_NOT_SUPPORTED if is_blank else status)
        kind = self._struct.value_type
        if not 0 <= kind < len(_MEMBERS):
            raise ValueError(f"NVML gave a value of unknown type {kind}: upgrade cuda-core")
        return getattr(self._struct.value, _MEMBERS[kind]).item()


class FieldValues(Snapshots[FieldValue]):
    """The readings of several fields, in the order that they were asked for."""

    def validate(self) -> None:
        """Raise the error of the first field that could not be read."""
        self.get_all_values()

    def get_all_values(self) -> list[int | float]:
        """Return each `FieldValue.value`."""
        return [field.value for field in self]
