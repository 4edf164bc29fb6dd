"""Print every query of `cuda.core.system` as JSON, under whichever cuda.core is imported.

Run it under this package and under NVIDIA's, then compare the two:

    python tools/dump_system.py > ours.json
    OTHER_PYTHON tools/dump_system.py > theirs.json
    python tools/dump_system.py --compare ours.json theirs.json

It only reads. It never assigns to a property, and calls no method but those in `CALLS`.
"""

import argparse
import enum
import inspect
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cuda.core
from cuda.core import system
from cuda.core.system import typing as enums

Query = tuple[str, Callable[[], Any]]


def each(values: Any) -> list[tuple[Any, ...]]:
    return [(getattr(value, "value", value),) for value in values]


# The methods that only read, and the arguments to try. Properties need no entry.
CALLS: dict[str, dict[str, list[tuple[Any, ...]]]] = {
    "Device": {
        "get_clock": each(enums.ClockType),
        "get_cpu_affinity": each(enums.AffinityScope),
        "get_memory_affinity": each(enums.AffinityScope),
        "get_fan": each([0, 1]),
        "get_field_values": [([(field, 0) for field in range(1, 289)],)],
        "get_nvlink": each([0, 99]),
        "get_nvlink_count": [()],
        "get_nvlinks": [()],
        "get_supported_event_types": [()],
        "get_topology_nearest_gpus": each(enums.GpuTopologyLevel),
        "to_cuda_device": [()],
    },
    "ClockInfo": {
        "get_current_mhz": each(enums.ClockId),
        "get_max_mhz": [()],
        "get_max_customer_boost_mhz": [()],
        "get_min_max_clock_of_pstate_mhz": each([0, 8]),
        "get_offsets": each([0, 8]),
    },
    "InforomInfo": {"get_version": each(enums.InforomObject), "validate": [()]},
    "MigInfo": {"get_all_devices": [()], "get_device_by_index": each([0, 1])},
    "Temperature": {
        "get_sensor": [()],
        "get_threshold": each(enums.TemperatureThresholds),
        "get_thermal_settings": each(enums.ThermalTarget),
    },
}
# Readings that move on a live card. Only their types are compared.
MOVING = re.compile(
    r"(timestamp|latency_usec|\]\.value|free|used|throughput|percentage|current_temp|margin"
    r"|get_sensor\(\)|utilization\.\w+|get_current_mhz\('current'\)|current_clock_event_reasons.*"
    r"|compute_running_processes.*|performance_state|speed|speed_rpm)$"
)


def label(name: str, arguments: tuple[Any, ...]) -> str:
    return f"{name}({', '.join('...' if isinstance(x, list) else repr(x) for x in arguments)})"


def queries_of(path: str, thing: Any) -> Iterator[Query]:
    kind = type(thing)
    for name in dir(kind):
        if name[0] != "_" and inspect.isdatadescriptor(inspect.getattr_static(kind, name)):
            yield f"{path}.{name}", partial(getattr, thing, name)
    for name, trials in CALLS.get(kind.__name__, {}).items():
        for arguments in trials:
            yield f"{path}.{label(name, arguments)}", partial(getattr(thing, name), *arguments)


def walk(path: str, query: Callable[[], Any], found: dict[str, str], expand: bool = False) -> None:
    """Add a query's result, and all that can be read from it. Other devices show as UUIDs."""
    try:
        value = query()
        value = list(value) if isinstance(value, Iterator) else value
        if isinstance(value, system.Device | cuda.core.Device) and not expand:
            value = f"device {value.uuid}"
    except Exception as error:
        found[path] = f"raises {type(error).__name__}"
        return
    kind = type(value).__name__
    if value is None or isinstance(value, enum.Enum | int | float | str | bytes | tuple):
        found[path] = f"{kind} {value!r}"
        return
    found[path] = kind
    for index in range(len(value)) if hasattr(value, "__len__") else ():
        walk(f"{path}[{index}]", partial(value.__getitem__, index), found)
    for inner, further in queries_of(path, value):
        walk(inner, further, found)


def machine_queries() -> Iterator[Query]:
    for name in ("driver_branch", "kernel_mode_driver_version", "nvml_version", "num_devices"):
        yield f"get_{name}()", getattr(system, f"get_{name}")
    yield "get_user_mode_driver_version()", system.get_user_mode_driver_version
    yield "get_process_name(self)", lambda: bool(system.get_process_name(os.getpid()))
    yield "get_device_count()", system.Device.get_device_count
    yield "get_all_devices()", system.Device.get_all_devices
    yield "with_cpu_affinity(0)", partial(system.Device.get_all_devices_with_cpu_affinity, 0)
    yield "to_system_device()", lambda: cuda.core.Device(0).to_system_device()
    devices = list(system.Device.get_all_devices())
    for index, device in enumerate(devices):
        pair = f"0, {index}", devices[0], device
        yield f"ancestor({pair[0]})", partial(system.get_topology_common_ancestor, *pair[1:])
        for ability in enums.GpuP2PCapsIndex:
            yield f"p2p({pair[0]}, {ability})", partial(system.get_p2p_status, *pair[1:], ability)
        yield f"by_uuid({index})", lambda x=device: system.Device(uuid=x.uuid)
        yield f"by_bus({index})", lambda x=device: system.Device(pci_bus_id=x.pci_bus_id)


def dump() -> dict[str, str]:
    """Return each query's type and value, or the class of its error."""
    found: dict[str, str] = {}
    with warnings.catch_warnings(action="ignore"):
        for path, query in machine_queries():
            walk(path, query, found)
        for index in range(system.Device.get_device_count()):
            walk(f"Device({index})", partial(system.Device, index=index), found, expand=True)
    return found


def differences(first: dict[str, str], second: dict[str, str]) -> Iterator[str]:
    for path in sorted(first.keys() | second.keys()):
        one, other = first.get(path, "absent"), second.get(path, "absent")
        kinds = {one.split()[0], other.split()[0]}
        has_moved = MOVING.search(path) and "raises" not in kinds
        if one != other and not (has_moved and len(kinds - {"absent"}) == 1):
            yield f"{path}: {one} | {other}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--compare", nargs=2, type=Path, metavar="JSON", help="two earlier dumps")
    files = parser.parse_args().compare
    if files is None:
        print(cuda.core.__file__, file=sys.stderr)
        print(json.dumps(dump(), indent=0))
        return
    first, second = (json.loads(file.read_bytes()) for file in files)
    found = list(differences(first, second))
    print(*found, f"{len(found)} of {len(first.keys() | second.keys())} differ", sep="\n")
    raise SystemExit(bool(found))


if __name__ == "__main__":
    main()
