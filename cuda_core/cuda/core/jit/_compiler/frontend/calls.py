"""Lowers calls: to built-in rules, to device functions, and to linked code."""

from __future__ import annotations

import builtins
import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cuda.core.jit import _numba, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.frontend.builder import Builder, PathEnds
from cuda.core.jit._compiler.frontend.constants import checked, constant, defining_module
from cuda.core.jit._compiler.frontend.flow import Flow
from cuda.core.jit._compiler.frontend.hidden_names import HideComprehensionNames
from cuda.core.jit._compiler.frontend.patterns import MatchToIf
from cuda.core.jit._compiler.frontend.values import Bundle, NotConstant, Value, make_tuple
from cuda.core.jit._compiler.interface import Definition
from cuda.core.jit._compiler.rules import registry
from cuda.core.jit._compiler.source import FunctionSource, function_source
from cuda.core.jit._typeof import as_signature, as_type
from cuda.core.jit.errors import TypingError


@dataclass(eq=False)
class Callee:
    """A Python function that can be compiled: a whole one, or one defined inside another."""

    definition: Definition
    source: FunctionSource
    flow: Flow
    is_inner: bool = False
    #: The variables that an inner function captures, each with a token for their owner.
    captures: dict[str, object] = field(default_factory=dict)
    defaults: tuple[str, ...] = ()  # the parameters of an inner function that have one
    #: Tags what stands for an inner function among the values that it captures.
    itself: object = field(default_factory=object)

    @classmethod
    def of(cls, definition: Definition) -> Callee:
        if not inspect.isfunction(definition.py_func):
            raise TypingError(f"expected a Python function, got {definition.py_func!r}")
        source = function_source(definition.py_func)
        if source.flow is None:
            try:
                flow = Flow(source.node)
                if flow.has_sugar:
                    node = MatchToIf().visit(copy.deepcopy(source.node))
                    flow = Flow(HideComprehensionNames().visit(node))
                source.flow = flow
            except TypingError as error:
                error.frames.append(source.frame(source.node.lineno))
                raise
        return cls(definition, source, source.flow)

    @property
    def py_func(self) -> Any:
        return self.definition.py_func

    def __str__(self) -> str:
        return f"function {self.source.name}"

    def arrange(
        self, b: Builder, args: list[Value], keywords: dict[str, Value], held: Sequence[Value]
    ) -> list[Value]:
        """Return one value for each parameter, as Python would bind the call."""
        spec, name = self.source.node.args, self.source.name
        if spec.kwarg:
            raise TypingError(f"{name} takes **{spec.kwarg.arg}, which kernels cannot use")
        positional = [p.arg for p in (*spec.posonlyargs, *spec.args)]
        if len(args) > len(positional) and not spec.vararg:
            raise TypingError(
                f"{name} takes {len(positional)} positional arguments, got {len(args)}"
            )
        bound = dict(zip(positional, args, strict=False))
        if spec.vararg:
            bound[spec.vararg.arg] = make_tuple(args[len(positional) :])
        for keyword, value in keywords.items():
            if keyword in bound or keyword not in [p.arg for p in (*spec.args, *spec.kwonlyargs)]:
                raise TypingError(f"{name} got an unexpected or repeated argument {keyword!r}")
            bound[keyword] = value
        bound = dict(zip(self.defaults, held, strict=False)) | bound
        for parameter in self.flow.parameters:
            if parameter not in bound:
                bound[parameter] = self._default(b, positional, parameter)
        return [bound[parameter] for parameter in self.flow.parameters]

    def _default(self, b: Builder, positional: list[str], parameter: str) -> Value:
        def read() -> dict[str, Any]:
            last = zip(positional[::-1], (self.py_func.__defaults__ or ())[::-1], strict=False)
            return dict(last) | (self.py_func.__kwdefaults__ or {})

        given = {} if self.is_inner else b.unit.read(self.py_func, "(defaults)", read)
        if parameter not in given:
            raise TypingError(f"{self.source.name} is missing its argument {parameter!r}")
        return constant(b, given[parameter])


def call(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    function = b.not_none(function)
    t = function.type
    if isinstance(t, Bundle) and isinstance(t.tag, Callee):
        return _call_python(b, t.tag, args, keywords, b.close([function])[0].items)
    if isinstance(t, Bundle) and isinstance(t.tag, registry.Method):
        return _apply(b, t.tag.name, t.tag.rule, function.items + args, keywords)
    if isinstance(t, types.Constant):
        obj = t.value
        if rule := registry.find(obj):
            return _apply(b, getattr(obj, "__name__", repr(obj)), rule, args, keywords)
        if definition := _definition(obj):
            return _call_python(b, b.unit.callee(definition), args, keywords, [])
        if callable(obj):
            name = getattr(obj, "__name__", type(obj).__name__)
            module = getattr(obj, "__module__", None)
            if module and getattr(builtins, name, None) is not obj:
                name = f"{module}.{name}"
            raise TypingError(f"kernels cannot call {name}")
    raise TypingError(f"a value of type {t} cannot be called")


def _definition(obj: Any) -> Definition | None:
    """Return what a call of the object runs, if that is known. No wrapper is looked through."""
    obj = obj.__func__ if type(obj) is staticmethod else obj
    if inspect.isfunction(obj):
        if defining_module(obj).partition(".")[0] in ("numpy", "numba"):
            return None
        if _numba.is_overloaded(obj):
            raise TypingError(
                f"{obj.__name__} has a numba @overload, which kernels do not run: call the "
                "implementation itself"
            )
        return Definition(obj)
    if hasattr(type(obj), "_jit_definition"):
        return obj._jit_definition
    if (dispatcher := _numba.dispatcher_of(obj)) is None:
        return None
    declared = _numba.declared_locals(obj).items()
    return Definition(
        dispatcher.py_func,
        signatures=tuple(checked(as_signature, s) for s in _numba.declared_signatures(obj)),
        variables=tuple((name, checked(as_type, t)) for name, t in declared),
    )


def _apply(
    b: Builder, name: str, rule: Callable, args: list[Value], keywords: dict[str, Value]
) -> Value:
    if not getattr(rule, "takes_optionals", False):
        args = [b.present(arg) for arg in args]
    try:
        return rule(b, *args, **keywords)
    except TypeError as error:
        if isinstance(error, TypingError):
            raise
        signature = inspect.signature(rule)
        try:
            signature.bind(b, *args, **keywords)
        except TypeError as mismatch:
            raise TypingError(f"wrong arguments for {name}: {mismatch}") from None
        raise


def _call_python(
    b: Builder, callee: Callee, args: list[Value], keywords: dict[str, Value], held: list[Value]
) -> Value:
    if callee.flow.is_generator:
        raise TypingError(f"{callee.source.name} has yield, which kernels cannot use")
    args, result = b.close(callee.arrange(b, args, keywords, held)), None
    if callee.definition.signatures:
        signature = registry.best_signature(callee.source.name, callee.definition.signatures, args)
        result = signature.return_type
        # An array keeps its own type, which says all that the declared one does, and more.
        args = [
            arg
            if isinstance(t, types.Array) and isinstance(arg.type, types.Array)
            else b.convert(arg, t, True)
            for arg, t in zip(args, signature.args, strict=True)
        ]
    args += held
    try:
        function = b.unit.specialise(callee, [Value(arg.type) for arg in args], result, b.options)
    except NotConstant:
        function = b.unit.specialise(callee, args, result, b.options)
    dests = [b.temporary(part) for part in function.results]
    atoms = [atom for arg in args for atom in arg.atoms]
    b.block.append(ir.Call(b.line, dests, atoms, callee=function))
    if function.result_type is None:
        raise PathEnds
    return b.reopen([Value(function.result_type, tuple(dests))])[0]
