"""Lowers calls: to built-in rules, to device functions, and to linked code."""

from __future__ import annotations

import ast
import builtins
import copy
import dataclasses
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.frontend.builder import Builder, PathEnds
from cuda.core.jit._compiler.frontend.constants import constant
from cuda.core.jit._compiler.frontend.flow import Flow
from cuda.core.jit._compiler.frontend.patterns import MatchToIf
from cuda.core.jit._compiler.frontend.values import Bundle, NotConstant, Value, make_tuple
from cuda.core.jit._compiler.interface import Definition, Options
from cuda.core.jit._compiler.rules import registry
from cuda.core.jit._compiler.source import FunctionSource, function_source
from cuda.core.jit.errors import TypingError

#: What an inner function captures for a variable that has no value yet.
UNBOUND = object()


@dataclass(eq=False)
class Callee:
    """A Python function that can be compiled: a whole one, or one defined inside another."""

    definition: Definition
    source: FunctionSource
    flow: Flow
    captures: tuple[str, ...] = ()
    defaults: Sequence[Value] | None = None  # of an inner function

    @classmethod
    def of(cls, definition: Definition) -> Callee:
        if not inspect.isfunction(definition.py_func):
            raise TypingError(f"expected a Python function, got {definition.py_func!r}")
        source = function_source(definition.py_func)
        if source.flow is None:
            try:
                node = source.node
                if any("match" in line for line in source.lines[node.lineno - 1 : node.end_lineno]):
                    node = MatchToIf().visit(copy.deepcopy(node))
                source.flow = Flow(node)
            except TypingError as error:
                error.frames.append(source.frame(source.node.lineno))
                raise
        return cls(definition, source, source.flow)

    @property
    def py_func(self) -> Any:
        return self.definition.py_func

    def __str__(self) -> str:
        return f"function {self.source.name}"

    def nested(self, node: ast.FunctionDef | ast.Lambda, defaults: list[Value]) -> Callee:
        if any(isinstance(atom, ir.Slot) for value in defaults for atom in value.atoms):
            raise TypingError("the defaults of a function inside a kernel must be constants")
        flow = self.flow.inner[node]
        source = dataclasses.replace(self.source, node=node, name=getattr(node, "name", "<lambda>"))
        captures = tuple(n for n in flow.free if n in self.flow.locals or n in self.captures)
        return Callee(Definition(self.py_func, Options()), source, flow, captures, defaults)

    def arrange(self, b: Builder, args: list[Value], keywords: dict[str, Value]) -> list[Value]:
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
        for parameter in self.flow.parameters:
            if parameter not in bound:
                bound[parameter] = self._default(b, positional, parameter)
        return [bound[parameter] for parameter in self.flow.parameters]

    def _default(self, b: Builder, positional: list[str], parameter: str) -> Value:
        spec = self.source.node.args
        if self.defaults is None:
            given = dict(
                zip(positional[::-1], (self.py_func.__defaults__ or ())[::-1], strict=False)
            )
            given.update(self.py_func.__kwdefaults__ or {})
            if parameter in given:
                return constant(b, given[parameter])
        else:
            names = positional[len(positional) - len(spec.defaults) :]
            names += [p.arg for p, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d]
            if parameter in names:
                return self.defaults[names.index(parameter)]
        raise TypingError(f"{self.source.name} is missing its argument {parameter!r}")


def call(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    t = function.type
    if isinstance(t, Bundle) and isinstance(t.tag, Callee):
        return _call_python(b, t.tag, args, keywords, function.items)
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
    definition = getattr(obj, "_jit_definition", None)
    if isinstance(definition, Definition):
        return definition
    # numba's dispatchers and ufuncs keep the Python function that they were made from.
    func = getattr(getattr(obj, "_dispatcher", obj), "py_func", obj)
    func = func.__func__ if isinstance(func, staticmethod) else func
    library = str(getattr(func, "__module__", "")).partition(".")[0]
    if inspect.isfunction(func) and (func is not obj or library not in ("numpy", "numba")):
        return Definition(func)
    return None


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
    b: Builder, callee: Callee, args: list[Value], keywords: dict[str, Value], captured: list[Value]
) -> Value:
    args, result = callee.arrange(b, args, keywords), None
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
    args += captured
    try:
        function = b.unit.specialise(callee, [Value(arg.type) for arg in args], result, b.options)
    except NotConstant:
        function = b.unit.specialise(callee, args, result, b.options)
    dests = [b.temporary(part) for part in function.results]
    atoms = [atom for arg in args for atom in arg.atoms]
    b.block.append(ir.Call(b.line, dests, atoms, callee=function))
    if function.result_type is None:
        raise PathEnds
    return Value(function.result_type, tuple(dests))
