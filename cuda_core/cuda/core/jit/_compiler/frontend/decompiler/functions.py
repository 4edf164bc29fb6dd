"""Makes the tree of a whole function, a lambda or a comprehension from its code object."""

from __future__ import annotations

import ast
import inspect
from types import CodeType
from typing import Any

from cuda.core.jit._compiler.frontend.decompiler import graph, idioms, steps, structure
from cuda.core.jit._compiler.frontend.decompiler.expressions import LOAD
from cuda.core.jit._compiler.frontend.decompiler.graph import like
from cuda.core.jit._compiler.frontend.decompiler.lifter import STORE, Lifter
from cuda.core.jit._compiler.frontend.decompiler.proof import parameters
from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Function:
    """``enclosing`` has the variables of the functions around it."""

    def __init__(self, code: CodeType, trust_positions: bool, enclosing: frozenset[str]) -> None:
        self.code, self.trust_positions, self.enclosing = code, trust_positions, enclosing
        self.place = ast.Pass(lineno=code.co_firstlineno, col_offset=0)
        self.is_comprehension = parameters(code) == (".0",)
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        if code.co_flags & _ASYNC:
            raise Refusal(code.co_firstlineno, "async")
        self.steps = steps.read(code)
        if self.is_generator and not self.is_comprehension:
            lines = [step.line for step in self.steps if step.op == "YIELD"]
            raise Refusal(
                min(lines, default=code.co_firstlineno), f"yield: {code.co_name} has yield"
            )
        self.globals = {step.arg for step in self.steps if step.op == "GLOBAL"}

    def definition(self) -> ast.FunctionDef:
        body = self._body()
        body = [*self._declarations(), *body] or [like(self.place, ast.Pass())]
        made = ast.FunctionDef(self.code.co_name, self._arguments(), body, [])  # type: ignore[call-overload, unused-ignore]
        made.end_lineno = max(self.place.lineno, *(step.line for step in self.steps))
        return like(self.place, made)

    def _lifted(self) -> Lifter:
        prepared = idioms.merge_endings(idioms.fuse(self.steps), self.trust_positions)
        lifter = Lifter(prepared, self._inner)
        try:
            # With a list below its loop, a generator is lifted as a list comprehension is.
            lifter.run([ast.List([], LOAD)] if self.is_generator else [])
        except (AttributeError, LookupError, TypeError, ValueError):
            # The stack held what no Python statement leaves there.
            raise Refusal(lifter.step.line) from None
        return lifter

    def _body(self) -> list[ast.stmt]:
        lifter = self._lifted()
        return structure.statements(lifter.entry, graph.simplified(lifter.nodes), lifter.end)

    def _declarations(self) -> list[ast.stmt]:
        """Return the statements that put each name in the scope that it has in the code."""
        code = self.code
        stored = {step.arg for step in self.steps if step.op in ("STORE", "DELETE")}
        names = {s.arg for s in self.steps if s.op in ("STORE_GLOBAL", "DELETE_GLOBAL")}
        names |= self.globals & self.enclosing
        free = [variable.name for variable in stored if variable.is_free]
        found: list[ast.stmt] = []
        found += [ast.Global(sorted(names))] if names else []
        found += [ast.Nonlocal(sorted(free))] if free else []
        # A name is local even if the optimiser has dropped all that assigns it.
        unassigned = {*code.co_varnames, *code.co_cellvars} - {*parameters(code), *self.globals}
        if unassigned := unassigned - {variable.name for variable in stored}:
            targets: list[ast.expr] = [ast.Name(name, STORE) for name in sorted(unassigned)]
            found.append(ast.If(ast.Constant(False), [ast.Assign(targets, ast.Constant(None))], []))
        return found

    def _arguments(self) -> ast.arguments:
        code = self.code
        names = [ast.arg(name) for name in parameters(code)]
        kwarg = names.pop() if code.co_flags & inspect.CO_VARKEYWORDS else None
        vararg = names.pop() if code.co_flags & inspect.CO_VARARGS else None
        only, count = code.co_posonlyargcount, code.co_argcount
        missing: list[ast.expr | None] = [None] * code.co_kwonlyargcount
        return ast.arguments(
            names[:only], names[only:count], vararg, names[count:], missing, kwarg, []
        )

    def _inner(self, code: CodeType, flags: int, operands: list[Any]) -> Any:
        own = (*self.code.co_varnames, *self.code.co_cellvars, *self.code.co_freevars)
        inner = Function(code, self.trust_positions, self.enclosing.union(own))
        made: Any
        if code.co_name == "__annotate__" and steps.VERSION >= (3, 14):
            made = inner._result(inner._body()[-1:])
        elif inner.is_comprehension:
            made = inner._comprehension()
        elif code.co_name == "<lambda>":
            made = ast.Lambda(inner._arguments(), inner._result(inner._body()))
        else:
            made = inner.definition()
        if not isinstance(made, ast.FunctionDef):  # It has no place for a declaration.
            self.globals |= inner.globals - set(own)
        if flags & steps.ANNOTATIONS:
            pairs = operands.pop().elts
            _annotate(made, pairs[::2], pairs[1::2])
        if flags & steps.ANNOTATE:
            given = operands.pop()
            _annotate(made, given.keys, given.values)
        if flags & steps.KEYWORD_DEFAULTS:
            given = operands.pop()
            defaults = {key.value: v for key, v in zip(given.keys, given.values, strict=True)}
            made.args.kw_defaults = [defaults.get(arg.arg) for arg in made.args.kwonlyargs]
        if flags & steps.DEFAULTS:
            made.args.defaults = operands.pop().elts
        return made

    def _comprehension(self) -> ast.expr:
        """Return it with ``.0`` as its first iterable, which the call of the function replaces."""
        if not self.is_generator:
            return self._result(self._body())
        (made,) = self._lifted().left_over
        return ast.GeneratorExp(made.elt, made.generators)

    def _result(self, body: list[ast.stmt]) -> ast.expr:
        """Return a lambda's expression, of which the optimiser may have made several returns."""
        match body:
            case [] | [ast.Return(value=None)]:
                return like(self.place, ast.Constant(None))
            case [ast.Return(value=ast.expr() as value)]:
                return value
            case [ast.If() as first, *rest]:
                arms = self._result(first.body), self._result(first.orelse + rest)
                return like(first, ast.IfExp(first.test, *arms))
        raise Refusal(body[0].lineno)


def _annotate(function: ast.FunctionDef, names: list[Any], values: list[Any]) -> None:
    given = {name.value: value for name, value in zip(names, values, strict=True)}
    function.returns = given.get("return")
    for arg in ast.walk(function.args):
        if isinstance(arg, ast.arg):
            arg.annotation = given.get(arg.arg)
