"""Forward references: the one way in which a module reaches a later layer.

The public API is circular in a few places: a Device makes Streams, and `Stream.device` is a Device.
There the earlier class calls `forward.Device(...)`. The name is looked up when it is first used,
never while a module loads, so it does not matter which public name a program imports first.
"""

from importlib import import_module
from typing import Any

# Each name's module. Add one only for a public method that cannot do without it.
MODULES = {
    "Device": "_device",  # Stream.device, Event.device, and wherever memory names its device.
    "builder_on": "graph._builder",  # Stream.create_graph_builder
    "create_green_stream": "_green",  # Context.create_stream
    "system_device": "system._device",  # Device.to_system_device
    "tiled_map": "_tensor_map",  # StridedMemoryView.as_tensor_map
}
_NAMESPACES = ("cuda.core", "cuda.core.utils", "cuda.core.graph", "cuda.core.texture")


def __getattr__(name: str) -> Any:
    if name not in MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"cuda.core.{MODULES[name]}"), name)
    return found


def public(name: str) -> Any:
    """Return what a pickle means by a public name, or None."""
    found = (getattr(import_module(namespace), name, None) for namespace in _NAMESPACES)
    return next(filter(None, found), None)
