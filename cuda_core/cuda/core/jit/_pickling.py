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

import cloudpickle

from cuda.core.jit._compiler.frontend import source
from cuda.core.jit._dispatch.dispatcher import Dispatcher
from cuda.core.jit._dispatch.options import JitOptions
from cuda.core.jit.errors import TypingError

FORMAT_VERSION = 1


class _Pickler(cloudpickle.Pickler):
    """Notes each function that goes by value: a compile in another process needs its source."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.functions: list[Any] = []

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Dispatcher):
            state = obj.py_func, obj._declared, vars(obj._options), obj.specialized
            # The state is set afterwards, since a function may refer to its own dispatcher.
            return _new, (), state, None, None, _restore
        reduced = super().reducer_override(obj)
        if inspect.isfunction(obj) and reduced is not NotImplemented:
            self.functions.append(obj)
        return reduced


def reduce_dispatcher(dispatcher: Dispatcher) -> tuple[Any, ...]:
    """Return the value of ``dispatcher.__reduce__()``."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(dispatcher)
    sources = []
    for function in pickler.functions:
        try:
            sources.append((function, source.export_source(function)))
        except TypingError:  # It matters only if a kernel calls it, and then the compile says so.
            continue
    pickler.dump(sources)
    return _unpickle, (FORMAT_VERSION, tuple(sys.version_info[:2]), file.getvalue())


# Stored pickles name the functions below, so they must keep their names and their module.


def _new() -> Dispatcher:
    return Dispatcher.__new__(Dispatcher)


def _restore(dispatcher: Dispatcher, state: tuple[Any, ...]) -> None:
    py_func, signatures, options, specialized = state
    Dispatcher.__init__(dispatcher, py_func, signatures, JitOptions(**options), specialized)


# A worker gets the same kernel with each task, and should compile it once.
@functools.lru_cache(maxsize=64)
def _unpickle(version: int, python: tuple[int, int], payload: bytes) -> Dispatcher:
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
