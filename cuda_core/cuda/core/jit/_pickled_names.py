"""The paths by which pickles name the JIT's objects, so that its private modules are free to move.

A new pickle names a public module where it can, and otherwise this one, which must stay.
The pickles of release 1.0 name the private modules of that release, for which this one stands in.
"""

from __future__ import annotations

import copyreg
import functools
import inspect
import pkgutil
import sys
from types import ModuleType
from typing import Any

from cuda.core.jit import _arrays, _language, devicearray
from cuda.core.jit._compiler.interface import Widening
from cuda.core.jit._dispatch.decorator import declare_device
from cuda.core.jit._language.declared import ExternalFunction
from cuda.core.jit._language.intrinsics import Intrinsic, intrinsic
from cuda.core.jit._targets.devices import Context, Device, MemoryInfo, _Devices, _Name
from cuda.core.jit._targets.diagnostics import _compiler_version, driver_version
from cuda.core.jit._targets.nrt.heap import AllocationStats, _Runtime
from cuda.core.jit._targets.streams import Address, Event, Stream
from cuda.core.jit._typing.const_parameters import _T

_PACKAGE = "cuda.core.jit"
#: What users can get hold of and pickle, though the package does not export it.
_UNEXPORTED = (
    Address,
    AllocationStats,
    Context,
    Device,
    Event,
    ExternalFunction,
    Intrinsic,
    MemoryInfo,
    Stream,
    Widening,
    _compiler_version,
    _Devices,
    _Name,
    _Runtime,
    _T,
    driver_version,
)
#: The same, from a module that loads on first use and then gives them this path itself.
_REPORTS = ("Report", "Reports", "SourceLine")
_FORMER_MODULES = """_ahead_of_time _allocation _compiler.source _decorator _devices _diagnostics
    _host_arrays _intrinsic _linking _nrt _nrt.heap _reduction _report _staging _streams
    _typeof""".split()  # noqa: SIM905


def __getattr__(name: str) -> Any:
    if name not in _REPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_PACKAGE}._dispatch.report:{name}")


def _reduce_name(name: _language.Name) -> tuple[Any, ...]:
    return pkgutil.resolve_name, (f"{_PACKAGE}:{name.__name__}",)


def _reduce_intrinsic(made: Intrinsic) -> tuple[Any, ...]:
    doc = made.__doc__ or ""
    effects = {
        name: given for name in ("reads", "writes") if (given := getattr(made, name)) is not None
    }
    define = functools.partial(intrinsic, pure=made.pure, source=made.source, doc=doc, **effects)
    return define, (made.__name__, made.spellings)


def _reduce_declared(made: ExternalFunction) -> tuple[Any, ...]:
    return declare_device, (made.name, made.sig, made.link, made.use_cooperative, made.abi)


def _claim_exports(module: ModuleType) -> None:
    """Make the classes and functions that a public module exports call it theirs."""
    for name in module.__all__:
        value = vars(module).get(name)
        is_code = inspect.isclass(value) or inspect.isfunction(value)
        if is_code and value.__module__.startswith(f"{_PACKAGE}._"):
            value.__module__ = module.__name__


def _stand_in_for_former_modules(package: ModuleType) -> None:
    former = ModuleType(f"{__name__}.former")
    vars(former).update({value.__name__: value for value in _UNEXPORTED})
    vars(former)["auto_device"] = devicearray.auto_device

    def find_export(name: str) -> Any:
        if name in _REPORTS:
            return __getattr__(name)
        if name not in package.__all__:
            raise AttributeError(f"{_PACKAGE} has no {name!r} for a pickle to name")
        return getattr(package, name)

    vars(former)["__getattr__"] = find_export
    sys.modules.update({f"{_PACKAGE}.{name}": former for name in _FORMER_MODULES})
    # These two became folders.
    vars(_arrays).update({name: getattr(devicearray, name) for name in devicearray.__all__})
    vars(_language)["_find"] = lambda path: pkgutil.resolve_name(f"{_PACKAGE}:{path}")


def register(package: ModuleType) -> None:
    """Set the paths. `package` is ``cuda.core.jit``, with its exports in place."""
    copyreg.pickle(_language.Name, _reduce_name)
    copyreg.pickle(Intrinsic, _reduce_intrinsic)
    copyreg.pickle(ExternalFunction, _reduce_declared)
    _claim_exports(package)
    _claim_exports(devicearray)
    for value in _UNEXPORTED:
        value.__module__ = __name__
    _stand_in_for_former_modules(package)
