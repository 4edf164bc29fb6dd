"""One compilation: a function and the specialisations of all that it calls."""

from __future__ import annotations

import copy
import dataclasses
import functools
import warnings
from collections.abc import Sequence
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits, rules
from cuda.core.jit._compiler.frontend import const_arguments
from cuda.core.jit._compiler.frontend.callee import Callee, definition_of
from cuda.core.jit._compiler.frontend.closures import captured_values
from cuda.core.jit._compiler.frontend.statements import Lowering
from cuda.core.jit._compiler.frontend.variables import Fatal
from cuda.core.jit._compiler.interface import Definition, Options
from cuda.core.jit._compiler.lowering import registry, structs
from cuda.core.jit._compiler.lowering.builder import Builder, PathEnds
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.lowering.values import (
    Bundle,
    NotConstant,
    Value,
    as_parameter,
    fingerprint,
    machine_types,
)
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Signature, Type

_DEFAULTS = Options(fastmath=False, boundscheck=False, debug=False, nrt=True, literals="strong")
_INHERITED = ("fastmath", "boundscheck", "debug", "nrt", "literals")


class Program(Unit):
    def __init__(
        self, small: bool = False, seen: dict[tuple, Any] | None = None, is_checked: bool = False
    ) -> None:
        super().__init__(small, seen, is_checked)
        self._done: dict[tuple, ir.Function | TypingError] = {}
        self._active: list[ir.Function] = []
        self._depths: dict[Callee, int] = {}
        #: Active functions that have been called, and so were taken to have their present result.
        self._assumed: set[ir.Function] = set()

    def warn(self) -> None:
        """Issue the functions' warnings, each at its line. Compiling again does not repeat them."""
        for (callee, *_), function in self._done.items():
            for line, message in getattr(function, "warnings", ()):
                file, number, *_ = function.source.frame(line)  # type: ignore[union-attr]
                scope = callee.py_func.__globals__
                issue = functools.partial(
                    warnings.warn_explicit,
                    *(message, RuntimeWarning, file, number, str(scope.get("__name__"))),
                    registry=scope.setdefault("__warningregistry__", {}),
                )
                self.read(callee.py_func, (line, message), issue)

    def callee(self, definition: Definition) -> Callee:
        key = (definition.options, definition.signatures, definition.variables)
        return self.read(definition.py_func, key, lambda: Callee.of(definition))

    def entry(self, definition: Definition, signature: Signature) -> ir.Function:
        """Return the outermost function."""
        rules.load_overloads()
        for _ in range(limits.DRAFTS):
            try:
                function = self._entry(definition, signature)
            except TypingError as error:
                if not self.is_draft or isinstance(error, limits.LimitError):
                    raise
            if not self.is_draft:
                return function
            shows_variables = self.shows_variables
            Program.__init__(self, self.small, self.seen, self.labels is not None)
            self.shows_variables = shows_variables
        raise limits.LimitError("the types of the fields of this kernel's structs keep changing")

    def _entry(self, definition: Definition, signature: Signature) -> ir.Function:
        callee, self.facts = self.callee(definition), definition.facts
        args, names = list(signature.args), callee.flow.parameters
        spec = callee.source.node.args
        if spec.vararg and len(args) >= len(names) - 1:
            start = names.index(spec.vararg.arg)
            extra = slice(start, len(args) - len(spec.kwonlyargs))
            args[extra] = [types.Tuple(args[extra])]
        if len(args) != len(names) or spec.kwarg:
            given = f"**{spec.kwarg.arg}" if spec.kwarg else f"{len(args)} types"
            raise TypingError(f"{callee.name} has {len(names)} parameters, got {given}")
        try:
            return self.specialise(callee, list(map(Value, args)), signature.return_type, _DEFAULTS)
        except Fatal as fatal:
            raise fatal.error from None

    def specialise(
        self, callee: Callee, args: Sequence[Value], result: Type | None, caller: Options
    ) -> ir.Function:
        """Return the function for these arguments. Of their atoms only constants are looked at."""
        options = _inheriting(callee.definition.options, caller)
        key = (callee, options, result, *map(fingerprint, args))
        if key not in self._done:
            self._build(key, callee, args, result, options)
        found = self._done[key]
        if isinstance(found, TypingError):
            found = copy.copy(found)
            found.frames = list(found.frames)
            raise found
        if found in self._active:
            self._assumed.add(found)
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
                f"{callee.name} calls itself with new argument types more than {depth} deep"
            )
        if len(self._active) >= limits.CALL_DEPTH:
            raise limits.LimitError(f"device functions are nested over {limits.CALL_DEPTH} deep")
        params, arguments = _parameters(callee, args)
        function = ir.Function(callee.source.text, options, tuple(arg.type for arg in args), params)
        function.link = callee.definition.link
        if isinstance(result, types.Array):
            # A signature does not say who owns a result. If nothing allocates, the owner goes.
            result = result.copy(owned=True)
        if result is not None:
            function.result_type, function.results = result, machine_types(result)
        self._done[key] = function
        self._depths[callee] = depth + 1
        self._active.append(function)
        self.outermost = self._active[0]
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
                function.warnings = lowering.warnings
                return lowering.lasting_errors()
            while len(self._done) > mark:
                self._done.popitem()
        raise limits.LimitError(f"the result type of {function.source.name} keeps changing")


@functools.lru_cache(maxsize=256)
def _inheriting(own: Options, caller: Options) -> Options:
    inherited = {name: getattr(caller, name) for name in _INHERITED if getattr(own, name) is None}
    return dataclasses.replace(own, **inherited)


def _parameters(callee: Callee, args: Sequence[Value]) -> tuple[list[ir.Slot], dict[str, Value]]:
    params: list[ir.Slot] = []
    values = []
    names = (*callee.flow.parameters, *callee.defaults, *callee.captures)
    for name, arg in zip(names, args, strict=True):
        slots, value = as_parameter(name, arg)
        params += slots
        values.append(value)
    own = dict(zip(callee.flow.parameters, values, strict=False))
    return params, own | (captured_values(callee, values[len(own) :]) if callee.captures else {})


@rule(Hook.CALL, on=[types.Constant | Bundle])
def _call(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    program, t = b.unit, function.type
    assert isinstance(program, Program)
    if isinstance(getattr(t, "tag", None), Callee):
        return _call_python(b, program, t.tag, args, keywords, b.close([function])[0].items)
    if definition := definition_of(getattr(t, "value", None)):
        return _call_python(b, program, program.callee(definition), args, keywords, [])
    return NotImplemented


def _call_python(
    b: Builder,
    program: Program,
    callee: Callee,
    args: list[Value],
    keywords: dict[str, Value],
    held: list[Value],
) -> Value:
    if callee.flow.is_generator:
        raise TypingError(f"{callee.name} has yield, which kernels cannot use")
    args, result = b.close(callee.arrange(b, args, keywords, held)), None
    if callee.constants:
        const_arguments.require_known(callee, args)
    if callee.definition.signatures:
        if callee.constants:
            args, signature = const_arguments.signature_for(callee, args)
        else:
            signature = registry.best_signature(callee.name, callee.definition.signatures, args)
        result = signature.return_type
        structs.require_undeclared(b, (result, *signature.args))
        # An array keeps its own type, which says all that the declared one does, and more.
        args = [
            arg
            if isinstance(t, types.Array) and isinstance(arg.type, types.Array)
            else b.convert(arg, t, True)
            for arg, t in zip(args, signature.args, strict=True)
        ]
    args += held
    general = [Value(arg.type) for arg in args]
    for position, name in enumerate(callee.flow.parameters):
        if name in callee.constants:
            general[position] = args[position]
    try:
        function = program.specialise(callee, general, result, b.options)
    except NotConstant:
        function = program.specialise(callee, args, result, b.options)
    dests = [b.temporary(part) for part in function.results]
    atoms = [atom for arg in args for atom in arg.atoms]
    b.block.append(ir.Call(b.line, dests, atoms, callee=function))
    if function.result_type is None:
        raise PathEnds
    return b.reopen([Value(function.result_type, tuple(dests))])[0]
