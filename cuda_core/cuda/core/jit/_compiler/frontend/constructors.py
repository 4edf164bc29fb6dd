"""Calling the class of a struct: its ``__init__``, written or generated, and ``__post_init__``.

In a constructor, a write to a field of ``self`` gives the variable ``self`` a new value, and the
function returns it. So a field can change its type there as a variable does, and the struct stays a
value. Only if other code writes to ``self`` too is the struct made as an object, and then filled.
"""

from __future__ import annotations

import ast
import copy
import dataclasses
import inspect
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler.frontend.callee import Callee, definition_of
from cuda.core.jit._compiler.frontend.expressions import Expressions
from cuda.core.jit._compiler.frontend.flow import Flow
from cuda.core.jit._compiler.frontend.hidden_names import HideComprehensionNames
from cuda.core.jit._compiler.frontend.patterns import MatchToIf
from cuda.core.jit._compiler.frontend.source import FunctionSource
from cuda.core.jit._compiler.lowering import operations, structs
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.constants import checked, constant
from cuda.core.jit._compiler.lowering.registry import Hook, rule
from cuda.core.jit._compiler.lowering.structs import UNSET, Heap, ObjectType, Unfinished
from cuda.core.jit._compiler.lowering.values import NONE, Bundle, Value, bundle, known_str, static
from cuda.core.jit._compiler.rules import members
from cuda.core.jit._compiler.rules.structs import finished, position_to_write, require_mutable
from cuda.core.jit._typing.annotations import signature_of
from cuda.core.jit._typing.structs import (
    MISSING,
    class_default,
    field_names,
    generator_of,
    is_generated,
    is_struct_class,
    member,
    require_struct,
)
from cuda.core.jit.errors import TypingError

#: Methods that a constructor calls on ``self`` as part of its own work.
_DELEGATED = ("__init__", "__post_init__", "__setattr__")


@rule(Hook.CALL, on=[types.Constant])
def _construct(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    cls = function.type.value
    if is_generated(cls) and cls.__name__ == "__init__" and args and structs.class_of(args[0].type):
        if not isinstance(args[0].type, ObjectType):
            structs.need_object(b, args[0].type)
            if not b.unit.is_draft:
                raise TypingError(f"this would initialise the host's {args[0].type} again")
        _run_generated(b, cls, args[0], args[1:], keywords)
        return NONE
    if not is_struct_class(cls):
        return NotImplemented
    checked(require_struct, cls, field_names(cls))
    if inspect.isabstract(cls):
        raise TypingError(f"{cls.__name__} is abstract: it lacks {min(cls.__abstractmethods__)}")
    start, initialise = _defaults(b, cls), member(cls, "__init__")
    if cls in Heap.of(b).built_in_place:
        made = structs.new_object(b, cls, start, [*args, *keywords.values()])
        return _run(b, initialise, made, args, keywords)
    items = _run(b, initialise, structs.struct_value(cls, start, Unfinished), args, keywords).items
    if any(_holds_unfinished(item, cls) for item in items):
        raise structs.refers_to_itself(cls)
    for t in (t for item in items for t in structs.types_within(item.type)):
        if isinstance(t, Unfinished):  # It keeps the struct whose constructor is making it.
            structs.need_object(b, t)
    return finished(b, cls, items)


def _holds_unfinished(value: Value, cls: type) -> bool:
    return any(isinstance(t, Unfinished) and t.cls is cls for t in structs.types_within(value.type))


def _defaults(b: Builder, cls: type) -> list[Value]:
    """Return what the fields read as before the constructor has run."""
    initialise = member(cls, "__init__")
    given = signature_of(initialise).parameters if is_generated(initialise) else ()
    found = [MISSING if name in given else class_default(cls, name) for name in field_names(cls)]
    return [UNSET if default is MISSING else constant(b, default) for default in found]


def _run(
    b: Builder, method: Any, struct: Value, args: list[Value], keywords: dict[str, Value]
) -> Value:
    """Run a part of the constructor, and return the struct as that leaves it."""
    if is_generated(method) and method.__name__ == "__init__":
        return _run_generated(b, method, struct, args, keywords)
    if isinstance(struct.type, Unfinished) and (callee := _as_constructor(b, method)):
        return operations.call(b, bundle(callee), [struct, *args], keywords)
    operations.call(b, static(method), [struct, *args], keywords)
    return struct


def _run_generated(
    b: Builder, method: Any, struct: Value, args: list[Value], keywords: dict[str, Value]
) -> Value:
    cls = structs.class_of(struct.type)
    owner = generator_of(cls, method)
    try:
        given = signature_of(method).bind(struct, *args, **keywords).arguments
    except TypeError as error:
        raise TypingError(f"wrong arguments for {cls.__name__}: {error}") from None
    stored, passed_on = {field.name for field in dataclasses.fields(owner)}, []
    parameters = signature_of(method).parameters
    for name, field in owner.__dataclass_fields__.items():
        if name not in stored and name not in parameters:  # A ClassVar.
            continue
        if name in given and field.init:
            value = given[name]
        elif field.default_factory is not dataclasses.MISSING:
            value = operations.call(b, constant(b, field.default_factory), [], {})
        elif field.default is not dataclasses.MISSING:
            value = constant(b, field.default)
        else:
            continue
        if name in stored:
            struct = structs.with_field(b, struct, position_to_write(cls, name), value)
        else:  # An InitVar.
            passed_on.append(value)
    if "__post_init__" in method.__code__.co_names:
        struct = _run(b, member(cls, "__post_init__"), struct, passed_on, {})
    return struct


# A constructor that the user wrote


def _as_constructor(b: Builder, method: Any) -> Callee | None:
    """Return the method, changed to return its ``self``; or None if it cannot be so changed."""

    def rewrite() -> Callee | None:
        if (definition := definition_of(method)) is None or definition.signatures:
            return None
        callee = Callee.of(definition)
        node = callee.source.node
        if not isinstance(node, ast.FunctionDef) or not callee.flow.parameters:
            return None
        node = HideComprehensionNames().visit(MatchToIf().visit(copy.deepcopy(node)))
        rewriter = _ReturnSelf(callee.flow.parameters[0])
        node.body = [*map(rewriter.visit, node.body), rewriter.visit_Return(ast.Return())]
        node.body[-1].lineno = node.end_lineno or node.lineno
        if not rewriter.is_sound:
            return None
        flow = Flow(ast.fix_missing_locations(node))
        return Callee(definition, FunctionSource(node, callee.source.text), flow)

    return b.unit.read(method, "constructor", rewrite)


class _ReturnSelf(ast.NodeTransformer):
    """Sends each write to ``self`` through ``_own`` or ``_delegate``."""

    def __init__(self, name: str) -> None:
        self.name, self.is_sound = name, True

    def _is_self(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == self.name

    def _assigning(self, function: Any, *args: ast.expr) -> ast.Call:
        # The := tells the flow analysis that the variable changes here.
        changed = ast.NamedExpr(ast.Name(self.name, ast.Store()), ast.Name(self.name, ast.Load()))
        return ast.Call(ast.Constant(function), [changed, *args], [])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        self.is_sound &= not self._is_self(node) or isinstance(node.ctx, ast.Load)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if self._is_self(node.value) and isinstance(node.ctx, ast.Store):
            node.value = ast.copy_location(self._assigning(_own), node)
            return node
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node.func:
            case ast.Attribute(value=owner, attr=name) if name in _DELEGATED:
                is_super = isinstance(owner, ast.Call) and getattr(owner.func, "id", "") == "super"
                if is_super or any(map(self._is_self, [owner, *node.args[:1]])):
                    call = self._assigning(_delegate, node.func, *node.args)
                    call.keywords = node.keywords
                    return ast.copy_location(call, node)
        return node

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        self.is_sound &= node.value is None or getattr(node.value, "value", 0) is None
        node.value = ast.Name(self.name, ast.Load())
        return node

    def _skip(self, node: ast.AST) -> ast.AST:
        return node

    visit_FunctionDef = visit_Lambda = visit_ListComp = visit_GeneratorExp = _skip


def _own(struct: Any) -> Any:
    """Stands for ``self`` as the target of an assignment."""


def _delegate(struct: Any, method: Any, *args: Any) -> Any:
    """Calls a method that goes on with the work of the constructor."""


rule(_own)(lambda b, struct, /: bundle(_own))


def _self(b: Expressions) -> Value:
    found = b.env[b.flow.parameters[0]]
    assert found is not None
    return found


def _rebind(b: Expressions, struct: Value) -> Value:
    name = b.flow.parameters[0]
    others = [value for other, value in b.env.items() if value and other != name]
    if any(_holds_unfinished(value, struct.type.cls) for value in others):
        structs.need_object(b, struct.type)  # Another name may be for it too.
    b.bind(name, struct)
    return NONE


def _store(b: Expressions, name: str, value: Value) -> Value:
    struct = _self(b)
    if isinstance(member(struct.type.cls, name), property):
        return operations.call(b, static(object.__setattr__), [struct, static(name), value], {})
    position = position_to_write(struct.type.cls, name)
    return _rebind(b, structs.with_field(b, struct, position, value))


@rule(Hook.GET_ATTRIBUTE, on=[Bundle])
def _get_own(b: Expressions, target: Value, name: str) -> Any:
    return operations.get_attribute(b, _self(b), name) if target.tagged(_own) else NotImplemented


@rule(Hook.SET_ATTRIBUTE, on=[Bundle])
def _set_own(b: Expressions, target: Value, name: str, value: Value) -> Any:
    if not target.tagged(_own):
        return NotImplemented
    require_mutable(_self(b).type.cls, name)
    return _store(b, name, value)


@rule(_delegate)
def _run_delegate(
    b: Expressions, _: Value, method: Value, /, *args: Value, **keywords: Value
) -> Value:
    function, *given = (*method.items, *args) if method.tagged(members.BOUND) else (method, *args)
    if not given or given[0].type is not _self(b).type or function.atoms:
        return operations.call(b, method, list(args), keywords)
    if function.type.value is object.__setattr__ and len(given) == 3 and not keywords:
        return _store(b, known_str(given[1], "an attribute's name"), given[2])
    return _rebind(b, _run(b, function.type.value, _self(b), given[1:], keywords))


@rule(super)
def _super(b: Expressions, /, *args: Value) -> Any:
    """Supply what Python's compiler does: the class that the method is in, and its ``self``."""
    if args:
        return NotImplemented
    if not b.flow.parameters or b.callee.is_inner:
        raise TypingError("super() needs its two arguments outside a method")
    names = ("__class__", b.flow.parameters[0])
    given = [b.value(ast.Name(name, ast.Load(), lineno=b.line)) for name in names]
    return operations.call(b, static(super), given, {})
