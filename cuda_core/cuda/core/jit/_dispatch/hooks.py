"""What can step into a launch: extensions, callbacks, and code that depends on its shape.

A dispatcher has `Hooks` only once a program asks for one of these. Other launches never come here.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from cuda.core.jit import types
from cuda.core.jit._dispatch.arguments import argument_types
from cuda.core.jit._dispatch.launcher import Launch, launch_under_way
from cuda.core.jit._typing.protocol import as_type

#: Takes the specialisation and the launch.
Callback = Callable[[Any, Launch], object]

#: The dictionaries of `capture_compile_config`, each with its dispatcher.
_captures: ContextVar[tuple[tuple[Any, dict[str, Any]], ...]] = ContextVar("captures", default=())


class UnderWay(NamedTuple):
    """A launch that has left C, with the arguments that the user gave."""

    launch: Launch
    args: tuple[Any, ...]


@contextlib.contextmanager
def under_way(launch: Launch, args: tuple[Any, ...]) -> Iterator[None]:
    """Make a launch the current one. If it is that already, it keeps its first arguments."""
    outer = launch_under_way.get()
    token = launch_under_way.set(
        outer if outer and outer.launch is launch else UnderWay(launch, args)
    )
    try:
        yield
    finally:
        launch_under_way.reset(token)


def current_launch_config() -> Launch | None:
    """Return the launch for which this thread is compiling or running a hook, or None."""
    current = launch_under_way.get()
    return current and current.launch


def ensure_current_launch_config() -> Launch:
    """`current_launch_config`, but raise RuntimeError in place of None."""
    if (launch := current_launch_config()) is None:
        raise RuntimeError(
            "there is no launch configuration, since no launch asked for this compile: leave out "
            "the signature, and compile by calling kernel[grid, block](...)"
        )
    return launch


@contextlib.contextmanager
def capture_compile_config(dispatcher: Any) -> Iterator[dict[str, Any]]:
    """Give a dict whose "config" is the first launch in the block that compiles the kernel."""
    if not hasattr(dispatcher, "_specialization"):
        raise TypeError(f"expected a kernel, got {type(dispatcher).__name__}")
    record: dict[str, Any] = {"config": None}
    token = _captures.set((*_captures.get(), (dispatcher, record)))
    try:
        yield record
    finally:
        _captures.reset(token)


def note_compile(dispatcher: Any) -> None:
    """Tell `capture_compile_config` that a kernel is being compiled."""
    for wanted, record in _captures.get():
        if wanted is dispatcher and record["config"] is None:
            record["config"] = current_launch_config()


def checked_extensions(given: Any) -> list[Any]:
    """Return the items of an ``extensions=`` argument."""
    if not isinstance(given, list | tuple) or not all(hasattr(x, "prepare_args") for x in given):
        raise TypeError(f"extensions is a list of objects with prepare_args, got {given!r}")
    return list(given)


def _type_for_extension(value: Any) -> Any:
    """Return the type of an argument, or None for an object that only an extension knows."""
    with contextlib.suppress(TypeError):
        return argument_types((value,), False)[0]
    if (numba := sys.modules.get("numba")) is not None:
        with contextlib.suppress(TypeError, ValueError):
            return numba.typeof(value)
    return None


def _as_declared(kind: Any, value: Any) -> Any:
    """Give a Python number the type that an extension named for it."""
    if type(value) in (int, float):
        with contextlib.suppress(TypeError):
            if isinstance(found := as_type(kind), types.Scalar):
                return found.dtype.type(value)
    return value


class Hooks:
    """The hooks of one dispatcher."""

    def __init__(self) -> None:
        self.extensions: list[Any] = []
        #: By `Launch._shape`, since each ``kernel[grid, block]`` is a new object.
        self.callbacks: dict[object, list[Callback]] = {}
        #: If the code depends on the launch's shape, a dispatcher for each; None stands for this.
        self.by_shape: dict[object, Any] | None = None

    def launch(self, launch: Launch, args: tuple[Any, ...]) -> None:
        """Run a launch, whose arguments are in the order of the parameters."""
        dispatcher = launch.dispatcher
        if self.by_shape is not None:
            if launch._shape not in self.by_shape:
                self.by_shape.setdefault(launch._shape, dispatcher._twin())
            if (twin := self.by_shape[launch._shape]) is not None:
                launch._of(twin)(*args)
                return
        afterwards: list[Callable[[], object]] = []
        with under_way(launch, args):
            prepared = self._prepared(launch, args, afterwards)
            if self.callbacks.get(launch._shape):
                self.call_back(launch, dispatcher._resolve(dispatcher._types_of(prepared, {})))
            if not launch._run(prepared):
                dispatcher._stage(launch, prepared)
        for finish in afterwards:
            finish()

    def call_back(self, launch: Launch, specialization: Any) -> None:
        """Call the launch's ``pre_launch_callbacks``."""
        for callback in tuple(self.callbacks.get(launch._shape, ())):
            callback(specialization, launch)

    def _prepared(
        self, launch: Launch, args: tuple[Any, ...], afterwards: list[Any]
    ) -> tuple[Any, ...]:
        if not self.extensions:
            return args
        from cuda.core.jit._typing.to_numba import numbas_types, to_numba

        declared = launch.dispatcher._declared
        is_known = len(declared) == 1 and len(declared[0].args) == len(args)
        kinds = declared[0].args if is_known else map(_type_for_extension, args)
        prepared = []
        for found, value in zip(kinds, args, strict=True):
            is_for_numba = isinstance(found, types.Type) and numbas_types() is not None
            kind = first = to_numba(found) if is_for_numba else found
            for extension in reversed(self.extensions):
                kind, value = extension.prepare_args(
                    kind, value, stream=launch.stream or 0, retr=afterwards
                )
            prepared.append(value if kind is first else _as_declared(kind, value))
        return tuple(prepared)
