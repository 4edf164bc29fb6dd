"""One compilation: a function and the specialisations of all that it calls."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.frontend.calls import UNBOUND, Callee
from cuda.core.jit._compiler.frontend.statements import Lowering
from cuda.core.jit._compiler.frontend.values import Value, bundle, layout
from cuda.core.jit._compiler.frontend.variables import Fatal
from cuda.core.jit._compiler.interface import Definition, Options
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature, Type

_DEFAULTS = Options(fastmath=False, boundscheck=False, debug=False, nrt=True, literals="strong")
_INHERITED = ("fastmath", "boundscheck", "debug", "nrt", "literals")


class Unit:
    def __init__(self, small: bool = False, seen: dict[tuple, Any] | None = None) -> None:
        self.small = small
        self.seen = {} if seen is None else seen  # what has been read from Python objects
        self.tables: dict[tuple, ir.Storage] = {}  # captured host arrays
        self.constant_bytes = 0  # of those, in constant memory
        self.captured: dict[int, Any] = {}  # captured device arrays, by id
        self.needs_real_heap = False  # local memory would not do for its allocated arrays
        self._operations = 0
        self._callees: dict[tuple, Callee] = {}
        self._done: dict[tuple, ir.Function | TypingError] = {}
        self._active: list[ir.Function] = []
        self._depths: dict[Callee, int] = {}
        #: Active functions that have been called, and so were taken to have their present result.
        self._assumed: set[ir.Function] = set()

    def spend(self) -> None:
        self._operations += 1
        if self._operations > limits.OPERATIONS:
            raise limits.LimitError(f"the kernel needs more than {limits.OPERATIONS} operations")

    def read(self, owner: object, key: object, get: Callable[[], Any]) -> Any:
        """Read a global, attribute or item once, so that compiling again sees the same value."""
        if (id(owner), key) not in self.seen:
            found = get()
            if isinstance(found, list | np.ndarray):
                large = getattr(found, "nbytes", 0) > limits.CONSTANT_BYTES
                found = found if large else found.copy()
            self.seen[id(owner), key] = owner, found
        return self.seen[id(owner), key][1]

    def callee(self, definition: Definition) -> Callee:
        key = (definition.py_func, definition.options, definition.signatures)
        if key not in self._callees:
            self._callees[key] = Callee.of(definition)
        return self._callees[key]

    def entry(self, definition: Definition, signature: Signature) -> ir.Function:
        """Return the outermost function."""
        callee = self.callee(definition)
        args, names = list(signature.args), callee.flow.parameters
        spec = callee.source.node.args
        if spec.vararg and len(args) >= len(names) - 1:
            start = names.index(spec.vararg.arg)
            extra = slice(start, len(args) - len(spec.kwonlyargs))
            args[extra] = [types.Tuple(args[extra])]
        if len(args) != len(names) or spec.kwarg:
            given = f"**{spec.kwarg.arg}" if spec.kwarg else f"{len(args)} types"
            raise TypingError(f"{callee.source.name} has {len(names)} parameters, got {given}")
        try:
            return self.specialise(callee, list(map(Value, args)), signature.return_type, _DEFAULTS)
        except Fatal as fatal:
            raise fatal.error from None

    def specialise(
        self, callee: Callee, args: Sequence[Value], result: Type | None, caller: Options
    ) -> ir.Function:
        """Return the function for these arguments. Of their atoms only constants are looked at."""
        own = callee.definition.options
        inherited = {
            name: getattr(caller, name) for name in _INHERITED if getattr(own, name) is None
        }
        options = dataclasses.replace(own, **inherited)
        known = [tuple(_fingerprint(atom) for atom in arg.atoms) for arg in args]
        key = (callee, options, result, *(arg.type for arg in args), *known)
        if key not in self._done:
            self._build(key, callee, args, result, options)
        found = self._done[key]
        if isinstance(found, TypingError):
            found = copy.copy(found)
            found.frames = list(found.frames)
            raise found
        if found in self._active:
            self._assumed.add(found)
            for function in self._active[self._active.index(found) :]:
                function.recursive = True
            if found.result_type is None:
                raise TypingError(
                    f"cannot tell what {found.source.name} returns: it needs a path that returns "
                    "without calling it again, or a signature"
                )
        return found

    def _build(
        self,
        key: tuple,
        callee: Callee,
        args: Sequence[Value],
        result: Type | None,
        options: Options,
    ) -> None:
        depth = self._depths.get(callee, 0)
        if depth >= limits.RECURSIVE_SPECIALISATIONS:
            raise limits.LimitError(
                f"{callee.source.name} calls itself with new argument types more than {depth} deep"
            )
        if len(self._active) >= limits.CALL_DEPTH:
            raise limits.LimitError(f"device functions are nested over {limits.CALL_DEPTH} deep")
        params, arguments = _parameters(callee, args)
        function = ir.Function(callee.source, options, tuple(arg.type for arg in args), params)
        function.link = callee.definition.link
        if isinstance(result, types.Array):
            # A signature does not say who owns a result. If nothing allocates, the owner goes.
            result = result.copy(owned=True)
        if result is not None:
            function.result_type, function.results = result, [part for _, part in layout(result)]
        self._done[key] = function
        self._depths[callee] = depth + 1
        self._active.append(function)
        errors = self._lower(function, callee, arguments, result)
        self._active.pop()
        self._depths[callee] = depth
        # While an outer function's result is unknown, this one is a draft, which will be redone.
        draft = function.result_type is not None and any(
            f.result_type is None for f in self._assumed
        )
        if errors and not draft:
            self._done[key] = errors[0]

    def _lower(
        self,
        function: ir.Function,
        callee: Callee,
        arguments: dict[str, Value],
        result: Type | None,
    ) -> list[TypingError]:
        """Lower the function; if it is recursive, do so until its result stays the same."""
        mark = len(self._done)
        for _ in range(limits.RECURSIVE_SPECIALISATIONS):
            assumed = function.result_type
            lowering = Lowering(self, function, callee)
            lowering.lower(arguments, result)
            called = function in self._assumed
            self._assumed.discard(function)
            if not called or function.result_type is assumed:
                return lowering.lasting_errors()
            while len(self._done) > mark:
                self._done.popitem()
        raise limits.LimitError(f"the result type of {function.source.name} keeps changing")


def _is_number(atom: ir.Atom) -> bool:
    return isinstance(atom, ir.Const) and isinstance(atom.type, types.Scalar)


def _fingerprint(atom: ir.Atom) -> str | None:
    return repr(atom.value) if isinstance(atom, ir.Const) and _is_number(atom) else None


def _parameters(callee: Callee, args: Sequence[Value]) -> tuple[list[ir.Slot], dict[str, Value]]:
    params: list[ir.Slot] = []
    values = {}
    names = (*callee.flow.parameters, *callee.captures)
    for name, arg in zip(names, args, strict=True):
        slots = [ir.Slot(part, name + suffix) for suffix, part in layout(arg.type)]
        params += slots
        atoms = [a if _is_number(a) else s for a, s in zip(arg.atoms or slots, slots, strict=True)]
        values[name] = Value(arg.type, tuple(atoms))
    captured = [values[name] for name in callee.captures]
    for name in callee.captures:
        if values[name].type is types.Constant(callee):
            values[name] = bundle(callee, *captured)
        elif values[name].type is types.Constant(UNBOUND):
            del values[name]
    return params, values
