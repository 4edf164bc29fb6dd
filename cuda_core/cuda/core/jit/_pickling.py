"""Pickles a kernel by value: its code, its source, and all that it refers to.

The pickle holds one nested pickle, made by cloudpickle, so plain ``pickle`` will do outside.
"""

from __future__ import annotations

import functools
import inspect
import io
import pickle
import sys
from typing import Any

from cuda.core.jit._compiler.frontend import source
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._typing.annotations import make_readable
from cuda.core.jit._typing.const_parameters import resolve_annotations
from cuda.core.jit.errors import TypingError

FORMAT_VERSION = 1
LAUNCH_FORMAT_VERSION = 1
UFUNC_FORMAT_VERSION = 1
TUNED_FORMAT_VERSION = 1

_dispatcher_class: Any = None


def register(dispatcher_class: type) -> None:
    """Name the class that `_new` makes. Stored pickles call it with no arguments."""
    global _dispatcher_class
    _dispatcher_class = dispatcher_class


def reduce_dispatcher(dispatcher: Any) -> tuple[Any, ...]:
    """Return the value of ``dispatcher.__reduce__()``."""
    import cloudpickle  # It is slow to import, and few programs need it.

    functions = []  # Those that go by value: a compile in another process needs their source.

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, _dispatcher_class):
                state = obj.py_func, obj._declared, vars(obj._options), obj.specialized
                # The state is set afterwards, since a function may refer to its own dispatcher.
                if obj._hooks is not None and obj.extensions:
                    extended = *state, obj.extensions
                    return _new, (), extended, None, None, _restore_with_extensions
                return _new, (), state, None, None, _restore
            if inspect.isfunction(obj):
                resolve_annotations(obj)
                make_readable(obj)
            reduced = super().reducer_override(obj)
            if inspect.isfunction(obj) and reduced is not NotImplemented:
                functions.append(obj)
            return reduced

    file = io.BytesIO()
    pickler = Pickler(file)
    pickler.dump(dispatcher)
    sources = []
    for function in functions:
        try:
            sources.append((function, source.export_source(function)))
        except TypingError:  # It matters only if a kernel calls it, and then the compile says so.
            continue
    pickler.dump(sources)
    functions.clear()  # The class refers to it, and lives until the next garbage collection.
    return _unpickle, (FORMAT_VERSION, tuple(sys.version_info[:2]), file.getvalue())


def reduce_launch(launch: Any) -> tuple[Any, ...]:
    """Return the value of ``kernel[grid, block].__reduce__()``."""
    dispatcher = launch.dispatcher
    if dispatcher is None:
        raise TypeError("a launch comes from kernel[grid, block]")
    if dispatcher._hooks is not None and dispatcher._hooks.callbacks.get(launch._shape):
        raise pickle.PicklingError(
            "a launch that has pre_launch_callbacks cannot be pickled: add them after loading it"
        )
    if launch.stream:
        raise pickle.PicklingError(
            "a launch on a stream cannot be pickled, since a stream belongs to one process: "
            "pickle the kernel, and name the stream after loading it"
        )
    return _unpickle_launch, (LAUNCH_FORMAT_VERSION, dispatcher, *launch._shape)


# Stored pickles name the functions below, so they must keep their names and their module.


def _unpickle_launch(version: int, dispatcher: Any, *shape: Any) -> Any:
    if version != LAUNCH_FORMAT_VERSION:
        raise ValueError(f"this launch was pickled in format {version}: upgrade cuda-core")
    tasks, grid, block, shared = shape
    if grid is None:
        return dispatcher.forall(tasks, block[0] if block else 0, 0, shared)
    return dispatcher[grid, block, 0, shared]


def _restore_with_extensions(dispatcher: Any, state: tuple[Any, ...]) -> None:
    _restore(dispatcher, state[:-1])
    dispatcher.extensions.extend(state[-1])


def _new() -> Any:
    return _dispatcher_class.__new__(_dispatcher_class)


def _restore(dispatcher: Any, state: tuple[Any, ...]) -> None:
    py_func, signatures, options, specialized = state
    dispatcher.__init__(py_func, signatures, JitOptions(**options), specialized)


def _unpickle_ufunc(
    version: int, decorator: Any, args: tuple[Any, ...], keywords: dict[str, Any], function: Any
) -> Any:
    if version != UFUNC_FORMAT_VERSION:
        raise ValueError(f"this ufunc was pickled in format {version}: upgrade cuda-core")
    return decorator(*args, **keywords)(function)


def _unpickle_tuned(version: int, decorator: Any, keywords: dict[str, Any], kernel: Any) -> Any:
    if version != TUNED_FORMAT_VERSION:
        raise ValueError(f"this tuned kernel was pickled in format {version}: upgrade cuda-core")
    return decorator(**keywords)(kernel)


# A worker gets the same kernel with each task, and should compile it once.
@functools.lru_cache(maxsize=64)
def _unpickle(version: int, python: tuple[int, int], payload: bytes) -> Any:
    if version != FORMAT_VERSION:
        raise ValueError(f"this kernel was pickled in format {version}: upgrade cuda-core")
    if python != sys.version_info[:2]:
        raise ValueError(
            "this kernel was pickled by Python {}.{}, whose code objects Python {}.{} cannot "
            "load: use one version on both sides".format(*python, *sys.version_info[:2])
        )
    unpickler = pickle.Unpickler(io.BytesIO(payload))
    dispatcher = unpickler.load()
    for function, data in unpickler.load():
        source.import_source(function, data)
    return dispatcher
