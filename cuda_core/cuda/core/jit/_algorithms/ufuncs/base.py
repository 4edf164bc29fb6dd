"""What both kinds of ufunc share: their options, their function, and how a call begins."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from cuda.core.jit import _pickling
from cuda.core.jit._algorithms.ufuncs.fingerprint import fingerprint
from cuda.core.jit._algorithms.ufuncs.shortcuts import Shortcut
from cuda.core.jit._compiler import compile_device
from cuda.core.jit._dispatch.decorator import python_function
from cuda.core.jit._dispatch.dispatcher import Dispatcher
from cuda.core.jit._dispatch.options import checked_options
from cuda.core.jit._targets.options import JitOptions
from cuda.core.jit._targets.selection import current_target
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit.types import Signature, Type

_MOST_SHORTCUTS = 1024
_OPTIONS = sorted({field.name for field in dataclasses.fields(JitOptions)} - {"device"})


class OptionError(TypeError, KeyError):
    """There is no such option. numba-cuda raises one class for each decorator."""

    __str__ = TypeError.__str__


def checked_keywords(target: str, options: dict[str, Any]) -> dict[str, Any]:
    """Return the decorator's keywords that are options of `jit`."""
    if target != "cuda":
        raise ValueError(f'the target is "cuda", got {target!r}: for the CPU, use numba itself')
    if not options.pop("nopython", True):
        raise TypeError("a GPU runs no Python objects, so nopython cannot be False")
    if unknown := sorted(options.keys() - _OPTIONS):
        raise OptionError(
            f"there is no option {', '.join(unknown)}; there are {', '.join(_OPTIONS)}"
        )
    checked_options(**options)
    return options


def as_signatures(given: Any) -> tuple[Signature, ...]:
    """Read one signature, or a list or a tuple of them."""
    if isinstance(given, list) or given is None:
        return tuple(map(as_signature, given or ()))
    is_several = isinstance(given, tuple) and all(map(_is_whole_signature, given))
    return tuple(map(as_signature, given if is_several else [given]))


def _is_whole_signature(item: Any) -> bool:
    if isinstance(item, str):
        return "(" in item
    return isinstance(item, tuple | list) or hasattr(item, "return_type")


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _global_names(constant) if isinstance(constant, CodeType) else ()


def frozen(function: Any, ufunc: object) -> Any:
    """Return a copy that keeps what its globals and closure are bound to now.

    A kernel is compiled for each layout when that is first met, and all must compute the same.
    Where the function names its own ``ufunc``, the copy names itself.
    """
    names, scope = set(_global_names(function.__code__)), function.__globals__
    kept = {name: value for name, value in scope.items() if name in names or name[:2] == "__"}
    cells = tuple(
        cell if cell == CellType() else CellType(cell.cell_contents)
        for cell in function.__closure__ or ()
    )
    copy = FunctionType(function.__code__, kept, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    kept.update({name: copy for name, value in kept.items() if value is ufunc})
    for cell in cells:
        if cell != CellType() and cell.cell_contents is ufunc:
            cell.cell_contents = copy
    return copy


class BaseUFunc:
    """A function, the options that it is compiled with, and the kernel that calls it."""

    __name__: str
    nin: int
    #: The most threads in a block.
    max_blocksize = 256

    def __init__(
        self, func: Any, options: dict[str, Any], kernel: Callable[..., None], freezes: bool
    ) -> None:
        if (py_func := python_function(func)) is None:
            raise TypeError(f"a ufunc is made of a Python function, got {type(func).__name__}")
        if py_func.__code__.co_flags & inspect.CO_VARARGS:
            raise TypeError(f"a ufunc has a fixed number of operands, and {py_func.__name__} has *")
        functools.update_wrapper(self, py_func, updated=())
        given = checked_options(func._options if isinstance(func, Dispatcher) else None, **options)
        # A ufunc converts to its signatures, which inline="always" would pass over.
        self._options = dataclasses.replace(
            given, device=True, inline=given.inline and True, literals=given.literals or "strong"
        )
        self._function = Dispatcher(
            frozen(py_func, self) if freezes else py_func, (), self._options
        )
        # Its literals are weak only so that it passes Python's numbers on as such.
        outer = dataclasses.replace(given, device=False, literals="weak")
        self._kernel = Dispatcher(kernel, (), outer)
        self._largest_block = min((type(self).max_blocksize, *given.launch_bounds[:1]))
        self._shortcuts: dict[object, Shortcut] = {}

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        inputs, outputs = args[: self.nin], args[self.nin :]
        if out is not None:
            if outputs:
                raise ValueError(f"{self.__name__} got outputs both after its inputs and as out=")
            outputs = tuple(out) if isinstance(out, (tuple, list)) else (out,)
        key = None
        if len(inputs) == self.nin:
            key = fingerprint(inputs + outputs, self.nin, current_target().any_device)
        if (shortcut := self._shortcuts.get(key)) is None:
            results = self._apply(inputs, outputs, stream, key)
        else:
            results = shortcut.run(self._launch(shortcut.tasks, stream), inputs, outputs, stream)
        return results[0] if len(results) == 1 else tuple(results) or None

    def _apply(self, inputs: Any, outputs: Any, stream: Any, key: object) -> list[Any]:
        """Make a call from scratch, and return its results. ``key`` is its fingerprint, if any."""
        raise NotImplementedError

    def _remember(self, key: object, shortcut: Shortcut) -> None:
        if len(self._shortcuts) >= _MOST_SHORTCUTS:
            self._shortcuts.clear()
        self._shortcuts[key] = shortcut

    def _typed(self, signature: Signature, converts: bool) -> tuple[Dispatcher, Type]:
        """Return a device function for these types, and its result's. This finds its errors."""
        py_func = frozen(self._function.py_func, self)
        function = Dispatcher(py_func, (signature,) if converts else (), self._options)
        result = compile_device(function._jit_definition, signature, name="f").signature.return_type
        assert result is not None
        return function, result

    def _wrong_count(self, count: int, inputs: int, outputs: int) -> TypeError:
        return TypeError(
            f"{self.__name__} takes {inputs} arguments, or {inputs + outputs} with its outputs, "
            f"and was given {count}"
        )

    def _launch(self, tasks: int, stream: Any) -> Any:
        block = min(self.max_blocksize, self._largest_block)
        return self._kernel[-(-tasks // block), block, stream]

    def _reduce_as(self, decorator: Any, *args: Any, **keywords: Any) -> tuple[Any, ...]:
        function = Dispatcher(frozen(self._function.py_func, self), (), self._options)
        state = _pickling.UFUNC_FORMAT_VERSION, decorator, args, keywords, function
        return _pickling._unpickle_ufunc, state

    def __deepcopy__(self, memo: object = None) -> Any:
        return self  # As a function is copied.

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__}>"
