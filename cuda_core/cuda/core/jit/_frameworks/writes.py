"""Tells from their text which parameters a function, and the kernels that it launches, write.

PyTorch needs that before any argument has a type, so the compiler cannot be asked. This may miss
a write, which is why an operator also checks each call.
"""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cuda.core.jit._compiler.frontend.source import function_source
from cuda.core.jit._dispatch.launcher import Launch, Launcher
from cuda.core.jit._language import Name
from cuda.core.jit._language.declared import ExternalFunction
from cuda.core.jit._language.intrinsics import Intrinsic
from cuda.core.jit.errors import TypingError

_UNKNOWN = object()
#: Attributes and methods that give no view of their array.
_DESCRIBING = """
    shape size ndim dtype device strides stride numel dim itemsize clone copy item
""".split()  # noqa: SIM905
#: Methods, and functions of one array, that may give a view of it.
_VIEWING = """
    view view_as reshape reshape_as ravel flatten unflatten transpose t permute movedim squeeze
    unsqueeze expand expand_as narrow select detach contiguous to diagonal as_strided unbind split
    chunk view_as_real view_as_complex as_cuda_array asarray In Out InOut tuple list zip enumerate
    reversed literal_unroll make_tensor_map
""".split()  # noqa: SIM905
_CONFIGURING = ("forall", "configure", "on")
_STORING = ("atomic.", "store_vector", "stcg", "stcs", "stwb", "stwt")
_FRAMEWORKS = frozenset({"torch", "numpy", *sys.stdlib_module_names})


@dataclass
class Effects:
    """What the text of a function shows."""

    written: set[str] = field(default_factory=set)
    launches: bool = False
    #: Whether it hands a parameter to a kernel whose text was not found.
    is_partial: bool = False


def effects_of(function: Any, known: dict[Any, Effects] | None = None) -> Effects:
    """Return the effects of a Python function, with those of the functions that it calls."""
    known = {} if known is None else known
    if function not in known:
        effects = known[function] = Effects()  # A call of itself finds what is known so far.
        try:
            _Reader(function, effects, known).read()
        except TypingError:  # Its text is gone, and it cannot be decompiled.
            effects.is_partial = True
    return known[function]


def _is_users(function: Any) -> bool:
    if not inspect.isfunction(function):
        return False
    module = function.__module__ or ""
    return module.partition(".")[0] not in _FRAMEWORKS and not module.startswith("cuda.core")


def _stores_to_first(callee: Any) -> bool:
    if isinstance(callee, Name):
        return callee.__name__.startswith(_STORING)
    tiles = sys.modules.get("cuda.core.jit.tiles")
    return tiles is not None and callee is tiles.store


class _Reader:
    def __init__(self, function: Any, effects: Effects, known: dict[Any, Effects]) -> None:
        self.effects, self.known, self.is_outermost = effects, known, len(known) == 1
        tree = function_source(function).node
        self.nodes = list(ast.walk(tree))
        #: For each name that is sure to be assigned, the line after which it has been.
        self.assigned_by = {
            target.id: statement.end_lineno or statement.lineno
            for statement in reversed(tree.body if isinstance(tree.body, list) else [])
            if isinstance(statement, ast.Assign)
            for target in statement.targets
            if isinstance(target, ast.Name)
        }
        self.parameters = set(inspect.signature(function, follow_wrapped=False).parameters)
        self.scope = dict(function.__globals__)
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                self.scope[name] = cell.cell_contents
        self.locals = {*code.co_varnames, *code.co_cellvars}
        #: For each local name, every expression whose value, or an item of it, it may get.
        self.values: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self.nodes:
            match node:
                case ast.Assign(targets=targets, value=value):
                    for target in targets:
                        self._bind(target, value)
                case ast.NamedExpr() | ast.AnnAssign(value=ast.expr()):
                    self._bind(node.target, node.value)
                case ast.For() | ast.comprehension():
                    self._bind(node.target, node.iter)

    def _bind(self, target: ast.expr, value: Any) -> None:
        match target, value:
            case ast.Name(id=name), _:
                self.values[name].append(value)
            case ast.Tuple(elts=names), (
                ast.Tuple(elts=items) | ast.Call(func=ast.Name(id="zip"), args=items)
            ) if len(names) == len(items):
                for pair in zip(names, items, strict=True):
                    self._bind(*pair)
            case ast.Tuple(elts=names) | ast.List(elts=names), _:
                for item in names:
                    self._bind(item, value)

    def read(self) -> None:
        for node in self.nodes:
            match node:
                case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                    self._write(node.value)
                case ast.AugAssign(target=ast.Name(id=name)) if name in self.parameters:
                    # A device function is often given an element, which this would only rebind.
                    if self.is_outermost:
                        self._write(node.target)
                case ast.Call():
                    self._call(node)

    def _write(self, node: ast.expr) -> None:
        self.effects.written.update(self._viewed(node, set()))

    def _viewed(self, node: ast.expr, seen: set[ast.expr]) -> Iterator[str]:
        """Yield the parameters whose memory the value of an expression may share."""
        parts: list[ast.expr] = []
        match node:
            case ast.Name(id=name) if node not in seen:
                seen.add(node)
                is_replaced = node.lineno > self.assigned_by.get(name, node.lineno)
                if name in self.parameters and not is_replaced:
                    yield name
                parts = self.values[name]
            case ast.Attribute(attr=name) if name not in _DESCRIBING:
                parts = [node.value]
            case ast.Subscript() | ast.Starred() | ast.NamedExpr():
                parts = [node.value]
            case ast.Tuple() | ast.List():
                parts = node.elts
            case ast.IfExp():
                parts = [node.body, node.orelse]
            case ast.ListComp() | ast.GeneratorExp():
                parts = [node.elt]
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in _VIEWING:
                is_function = any(map(inspect.ismodule, self._objects(owner, set())))
                parts = node.args[:1] if is_function else [owner]
            case ast.Call(func=ast.Name(id=name)) if name in _VIEWING:
                parts = node.args
        for part in parts:
            yield from self._viewed(part, seen)

    def _objects(self, node: ast.expr, seen: set[str]) -> Iterator[Any]:
        """Yield what an expression may stand for. A kernel stands for its launches too."""
        match node:
            case ast.Name(id=name) if name not in self.locals:
                yield self.scope.get(name, _UNKNOWN)
            case ast.Name(id=name) if self.values[name]:
                for value in () if name in seen else self.values[name]:
                    yield from self._objects(value, seen | {name})
            case ast.IfExp():
                yield from self._objects(node.body, seen)
                yield from self._objects(node.orelse, seen)
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in _CONFIGURING:
                yield from self._objects(owner, seen)
            case ast.Attribute(attr=name):
                for owner in self._objects(node.value, seen):
                    yield getattr(owner, name, _UNKNOWN)
            case ast.Subscript():
                for owner in self._objects(node.value, seen):
                    if isinstance(owner, dict | list | tuple):
                        yield from owner.values() if isinstance(owner, dict) else owner
                    else:
                        yield owner if isinstance(owner, Launcher) else _UNKNOWN
            case _:
                yield _UNKNOWN

    def _call(self, node: ast.Call) -> None:
        name = getattr(node.func, "attr", "")
        for callee in list(self._objects(node.func, set())):
            callee = callee.dispatcher if isinstance(callee, Launch) else callee
            self.effects.launches |= isinstance(callee, Launcher)
            function: Any = callee
            if isinstance(callee, Launcher):
                function = getattr(callee, "py_func", None)
            if _is_users(function):
                inner = effects_of(function, self.known)
                self.effects.launches |= inner.launches
                self.effects.is_partial |= inner.is_partial
                self._pass(node, inspect.signature(function, follow_wrapped=False), inner.written)
            elif isinstance(callee, Launcher) or (callee is _UNKNOWN and _looks_launched(node)):
                self.effects.launches = True
                self.effects.is_partial = True
            elif isinstance(callee, Intrinsic | ExternalFunction):
                self._pass_to_cpp(node, callee)
            elif _stores_to_first(callee):
                for argument in node.args[:1]:
                    self._write(argument)
            elif name == "fill" or (name.endswith("_") and not name.endswith("__")):
                self._write(node.func)  # As PyTorch names what works in place.
            for keyword in node.keywords:
                if keyword.arg == "out" and not _is_users(function):
                    self._write(keyword.value)

    def _pass(self, node: ast.Call, signature: inspect.Signature, written: set[str]) -> None:
        named = {keyword.arg for keyword in node.keywords}
        left = [p for p in signature.parameters.values() if p.kind <= p.VAR_POSITIONAL]
        left = [p for p in left if p.name not in named]
        names, count = [p.name for p in left], len(node.args)
        stars = [at for at, argument in enumerate(node.args) if isinstance(argument, ast.Starred)]
        ends_match = None not in named and all(
            p.default is p.empty and p.kind is not p.VAR_POSITIONAL for p in left
        )
        for at, argument in enumerate(node.args):
            if not stars or at < stars[0]:
                reached = names[at : at + 1] or names[-1:]
            elif not ends_match:
                reached = names[stars[0] :] or names[-1:]
            elif at > stars[-1]:
                reached = names[at - count :][:1]
            else:
                reached = names[stars[0] : len(names) - (count - 1 - stars[-1])]
            if written.intersection(reached):
                self._write(argument)
        for keyword in node.keywords:
            if keyword.arg in written:
                self._write(keyword.value)

    def _pass_to_cpp(self, node: ast.Call, callee: Any) -> None:
        for at in getattr(callee, "writes", None) or ():
            for argument in node.args[at : at + 1]:
                self._write(argument)
        is_silent = getattr(callee, "writes", None) is getattr(callee, "reads", None) is None
        self.effects.is_partial |= is_silent and not getattr(callee, "pure", False)


def _looks_launched(node: ast.Call) -> bool:
    match node.func:
        case ast.Subscript(slice=ast.Tuple()):
            return True
        case ast.Call(func=ast.Attribute(attr=name)):
            return name in _CONFIGURING
    return False
