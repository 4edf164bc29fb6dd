"""The Python functions that a kernel can call, and how a call binds their parameters."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cuda.core.jit._compiler.frontend.flow import Flow
from cuda.core.jit._compiler.frontend.hidden_names import HideComprehensionNames
from cuda.core.jit._compiler.frontend.patterns import MatchToIf
from cuda.core.jit._compiler.frontend.source import FunctionSource, function_source
from cuda.core.jit._compiler.interface import Definition
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked, constant, defining_module
from cuda.core.jit._compiler.lowering.values import Value, make_tuple
from cuda.core.jit._language.overloads import BUILDS_LLVM
from cuda.core.jit._typing import numba_objects
from cuda.core.jit._typing.const_parameters import ConstParameter, const_kind, const_parameters
from cuda.core.jit._typing.protocol import as_type
from cuda.core.jit._typing.signatures import as_signature
from cuda.core.jit.errors import TypingError


@dataclass(eq=False, repr=False)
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
                error.frames.append(source.text.frame())
                raise
        return cls(definition, source, source.flow)

    @property
    def py_func(self) -> Any:
        return self.definition.py_func

    @property
    def name(self) -> str:
        return self.source.text.name

    @functools.cached_property
    def constants(self) -> dict[str, ConstParameter]:
        """Its Const parameters, by name."""
        if not self.is_inner:
            return const_parameters(self.py_func)
        spec = self.source.node.args
        given = filter(None, (*spec.posonlyargs, *spec.args, spec.vararg, *spec.kwonlyargs))
        kinds = {p.arg: const_kind(p.annotation, self.py_func) for p in given if p.annotation}
        return {name: ConstParameter(self.name, name, k) for name, k in kinds.items() if k}

    def __str__(self) -> str:
        return f"function {self.name}"

    def arrange(
        self, b: Builder, args: list[Value], keywords: dict[str, Value], held: Sequence[Value]
    ) -> list[Value]:
        """Return one value for each parameter, as Python would bind the call."""
        spec, name = self.source.node.args, self.name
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
            raise TypingError(f"{self.name} is missing its argument {parameter!r}")
        return constant(b, given[parameter])


def definition_of(obj: Any) -> Definition | None:
    """Return what a call of the object runs, if that is known. No wrapper is looked through."""
    obj = obj.__func__ if type(obj) is staticmethod else obj
    if inspect.isfunction(obj):
        if defining_module(obj).partition(".")[0] in ("numpy", "numba"):
            return None
        return Definition(obj)
    if hasattr(type(obj), "_jit_definition"):
        return obj._jit_definition
    if numba_objects.is_intrinsic(obj):
        raise TypingError(f"numba's @intrinsic {obj.__name__} {BUILDS_LLVM}")
    if (dispatcher := numba_objects.dispatcher_of(obj)) is None:
        return None
    declared = numba_objects.declared_locals(obj).items()
    return Definition(
        dispatcher.py_func,
        signatures=tuple(checked(as_signature, s) for s in numba_objects.declared_signatures(obj)),
        variables=tuple((name, checked(as_type, t)) for name, t in declared),
    )
