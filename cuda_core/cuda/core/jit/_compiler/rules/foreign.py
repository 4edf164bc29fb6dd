"""Calls to C++: users' intrinsics, and functions in linked code."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import Hook, best_signature, rule
from cuda.core.jit._compiler.lowering.values import Value, machine_types
from cuda.core.jit._compiler.rules.placeholders import Placeholders
from cuda.core.jit._language.declared import ExternalFunction
from cuda.core.jit._language.intrinsics import Intrinsic, IntrinsicUse
from cuda.core.jit._typing.compounds import as_foreign, foreign_items
from cuda.core.jit._typing.protocol import Aggregate
from cuda.core.jit.errors import TypingError


@rule(Hook.CALL, on=[types.Constant])
def _foreign(b: Builder, function: Value, args: list[Value], keywords: dict[str, Value]) -> Any:
    obj = function.type.value
    if not isinstance(obj, Intrinsic | ExternalFunction):
        return NotImplemented
    if keywords:
        raise TypingError(f"{obj.__name__} takes no keyword arguments")
    lower: Any = _intrinsic if isinstance(obj, Intrinsic) else _external
    return lower(obj, b, *map(b.present, args))


def _atoms(b: Builder, args: tuple[Value, ...], wanted: Any) -> list[ir.Atom]:
    pairs = zip(args, wanted, strict=True)
    return [atom for arg, t in pairs for atom in b.convert(arg, t, True).atoms]


def _has_arrays(t: types.Type) -> bool:
    return any(isinstance(part, types.CPointer) for part in machine_types(t))


def _intrinsic(intrinsic: Intrinsic, b: Builder, /, *args: Value) -> Value:
    name = intrinsic.__name__
    try:
        overloads = intrinsic.overloads
    except TypeError as error:
        raise TypingError(f"the intrinsic {name}: {error}") from None
    signature = best_signature(name, list(overloads), args)
    result, spelling = signature.return_type or types.none, overloads[signature]
    values = [b.convert(arg, t, True) for arg, t in zip(args, signature.args, strict=True)]
    dests = [ir.Slot(part) for part in machine_types(result)]
    subject = f"the spelling of {name}, {spelling!r},"
    use = IntrinsicUse(intrinsic, signature)
    try:
        template = Placeholders(b, use, values, len(dests))
    except TypingError as error:
        raise TypingError(f"{subject} is no template for {signature}: {error.reason}") from None
    if template.unread:  # A call may be lowered several times, and should warn once.
        b.unit.read(intrinsic, signature, partial(_warn, b, subject, signature, template.unread))
    effect, written = _effects(intrinsic, template.owners, has_result=bool(dests))
    declared = ir.signature_of(template.operands, dests)
    opcode = ir.Opcode(
        name, declared, effect, written_operands=written, family="intrinsic", detail=use
    )
    b.emit(opcode, dests, *template.operands)
    b.unit.has_unmeasured_arrays |= _has_arrays(result)
    return Value(result, tuple(dests))


def _effects(
    intrinsic: Intrinsic, owners: list[int], has_result: bool
) -> tuple[ir.Effect, frozenset[int] | None]:
    """Return its effect, and the operands that it writes through if it has said."""
    if intrinsic.reads is None and intrinsic.writes is None:
        return ir.Effect.NONE if intrinsic.pure else ir.Effect.WRITE, None
    only_reads = intrinsic.writes is None and has_result
    written = frozenset(i for i, owner in enumerate(owners) if owner in (intrinsic.writes or ()))
    return ir.Effect.READ if only_reads else ir.Effect.WRITE, written


def _warn(b: Builder, subject: str, signature: types.Signature, unread: set[int]) -> None:
    missed = " or ".join(f"argument {i} ({signature.args[i]})" for i in sorted(unread))
    message = (
        f"{subject} reads no part of {missed}. {{0}}, {{1}}... number the parts of the arguments, "
        f"and an array or a tuple has several. For a whole argument, write {{arg{min(unread)}}}"
    )
    file, line, *_ = b.function.source.frame(b.line)
    warnings.warn_explicit(message, UserWarning, file, line)


def _external(external: ExternalFunction, b: Builder, /, *args: Value) -> Value:
    name, signature = external.name, best_signature(external.name, [external.sig], args)
    wanted = [as_foreign(t) for t in signature.args]
    result = signature.return_type if signature.return_type is not None else types.none
    crossing = as_foreign(result)
    atoms = _atoms(b, args, wanted)
    for t in (*wanted, crossing):
        list(foreign_items(t))  # It refuses what C++ has no form for.
    dests = [b.temporary(part) for part in machine_types(crossing)]
    status = [] if external.abi == "c" else [ir.Slot(types.int32)]
    declared = ir.signature_of(atoms, dests + status)
    opcode = ir.Opcode(name, declared, ir.Effect.WRITE, external=external, family="external")
    b.emit(opcode, dests + status, *atoms)
    for code in status:
        b.check(b.test(code, "==", 0), RuntimeError, f"{name} returned the error code ", code)
    value = Value(crossing, tuple(dests))
    b.unit.has_unmeasured_arrays |= _has_arrays(result)
    _check_allocated(b, name, value)
    return value


def _check_allocated(b: Builder, name: str, value: Value) -> None:
    """cuda_core::empty gives a null array when it fails."""
    if isinstance(value.type, types.Array):
        message = f"{name} could not allocate its result: raise config.CUDA_NRT_HEAP_SIZE"
        b.check(b.negate(b.op(oc.IS_NULL, types.boolean, value.atom)), MemoryError, message)
    for item in value.items if isinstance(value.type, Aggregate) else ():
        _check_allocated(b, name, item)
