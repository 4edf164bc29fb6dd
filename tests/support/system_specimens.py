"""A sound object of each class of `system` and `checkpoint`, and sound arguments for them."""

import os
import pkgutil

from cuda.core import checkpoint, system
from cuda.core.system._rows import Unpickled
from support.specimens import Specimens

# Making these changes nothing, so they suit a real card, though it may not support some.
OF_A_CARD = {
    "gpu": lambda _: system.Device(index=0),
    **{
        name: lambda s, name=name: getattr(s.gpu, name)
        for name in """attributes bar1_memory_info cooler dynamic_pstates_info inforom memory_info
        mig pci_info repair_status temperature utilization""".split()  # noqa: SIM905
    },
    "clock": lambda s: s.gpu.get_clock("sm"),
    "offsets": lambda s: s.clock.get_offsets(0),
    "load": lambda s: s.dynamic_pstates_info[0],
    "a_fan": lambda s: s.gpu.get_fan(),
    "nvlink": lambda s: s.gpu.get_nvlink(0),
    "fields": lambda s: s.gpu.get_field_values([1]),
    "field": lambda s: s.fields[0],
    "sensors": lambda s: s.temperature.get_thermal_settings("all"),
    "sensor": lambda s: s.sensors[0],
    "user": lambda s: s.gpu.compute_running_processes[0],
}
OF_THE_FAKES = {
    **OF_A_CARD,
    "mig": lambda _: system.Device(index=1).mig,
    "device_events": lambda s: s.gpu.register_events("clock"),
    "device_event": lambda s: s.device_events.wait(),
    "registered": lambda _: system.register_events("bind"),
    "system_events": lambda s: s.registered.wait(),
    "system_event": lambda s: s.system_events[0],
    "process": lambda _: checkpoint.Process(os.getpid()),
}
_VALUES = {
    "clock_type": "sm",
    "events": [],
    "field_ids": [1],
    "index": 0,
    "inforom": "oem",
    "level": "node",
    "sensor_index": "all",
    "threshold_type": "slowdown",
    "system.get_p2p_status index": "read",
}


class SystemSpecimens(Specimens):
    def argument(self, function, parameter):
        if parameter in ("device", "device1", "device2"):
            return self.gpu
        return _VALUES.get(f"{function} {parameter}", _VALUES.get(parameter, 1))


def returned_classes():
    """Return the classes whose objects `system` hands out, but which it does not export."""
    names = (name for _, name, _ in pkgutil.iter_modules(system.__path__, "cuda.core.system."))
    modules = (pkgutil.resolve_name(name) for name in names if not name.endswith("_rows"))
    return {
        kind
        for module in modules
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Unpickled)
        if kind.__module__ == module.__name__ and name not in (*system.__all__, "EventSet")
    }
