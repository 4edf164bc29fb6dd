"""An independent cuda.core: a CUDA object model for Python.

Names load on first use, so that importing this costs nearly nothing and starts no driver.
"""

from cuda.core._version import __version__ as __version__

# Lets tests and benchmarks tell this package from NVIDIA's, which has the same import name.
_INDEPENDENT = True

# Each public name's module. __init__.pyi repeats this for type checkers.
_EXPORTS = {
    "_context": ("Context",),
    "_device": ("Device",),
    "_device_resources": (
        "DeviceResources",
        "SMResource",
        "SMResourceOptions",
        "WorkqueueResource",
        "WorkqueueResourceOptions",
    ),
    "_event": ("Event", "EventOptions"),
    "_graphics": ("GraphicsResource",),
    "_green": ("ContextOptions",),
    "_kernel": ("Kernel",),
    "_launch.config": ("LaunchConfig",),
    "_launch.host": ("HOST_COPY_FN", "host_launch", "pack_host_copy_args"),
    "_launch.launch": ("launch",),
    "_linker": ("Linker",),
    "_memory.buffer": ("Buffer", "MemoryResource"),
    "_memory.device": ("DeviceMemoryResource", "DeviceMemoryResourceOptions"),
    "_memory.graph": ("GraphMemoryResource",),
    "_memory.host": ("Host",),
    "_memory.legacy": ("LegacyPinnedMemoryResource",),
    "_memory.managed": ("ManagedBuffer", "ManagedMemoryResource", "ManagedMemoryResourceOptions"),
    "_memory.pinned": ("PinnedMemoryResource", "PinnedMemoryResourceOptions"),
    "_memory.virtual": (
        "VirtualMemoryBuffer",
        "VirtualMemoryResource",
        "VirtualMemoryResourceOptions",
    ),
    "_object_code": ("ObjectCode",),
    "_program": ("Program",),
    "_stream": ("LEGACY_DEFAULT_STREAM", "PER_THREAD_DEFAULT_STREAM", "Stream", "StreamOptions"),
    "_tensor_map": ("TensorMapDescriptor", "TensorMapDescriptorOptions"),
    "_toolchain.options": ("LinkerOptions", "ProgramOptions"),
    "_utils.cuda_utils": ("CUDAError", "CUDAOutOfMemoryError", "CUDAWarning", "NVRTCError"),
}
_SUBMODULES = ("checkpoint", "graph", "jit", "system", "texture", "typing", "utils")
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES, *_SUBMODULES})
