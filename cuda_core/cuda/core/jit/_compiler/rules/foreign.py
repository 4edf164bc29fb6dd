"""Calls to C++: users' intrinsics, and functions in linked code."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.cpp import abi
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import Value, layout
from cuda.core.jit._compiler.interface import ExternalFunction
from cuda.core.jit._compiler.rules.placeholders import Template, escaped
from cuda.core.jit._compiler.lowering.registry import FAMILIES, Rule, best_signature
from cuda.core.jit._language.intrinsics import Intrinsic
from cuda.core.jit.errors import TypingError


@FAMILIES.append
def _foreign(obj: Any) -> Rule | None:
    if isinstance(obj, Intrinsic):
        return partial(_intrinsic, obj)
    if isinstance(obj, ExternalFunction):
        return partial(_external, obj)
    return None


def _atoms(b: Builder, args: tuple[Value, ...], wanted: Any) -> list[ir.Atom]:
    pairs = zip(args, wanted, strict=True)
    return [atom for arg, t in pairs for atom in b.convert(arg, t, True).atoms]


def _has_arrays(t: types.Type) -> bool:
    return any(isinstance(part, types.CPointer) for _, part in layout(t))


def _intrinsic(intrinsic: Intrinsic, b: Builder, /, *args: Value) -> Value:
    name = intrinsic.__name__
    try:
        overloads = intrinsic.overloads
    except TypeError as error:
        raise TypingError(f"the intrinsic {name}: {error}") from None
    signature = best_signature(name, list(overloads), args)
    result, spelling = signature.return_type or types.none, overloads[signature]
    values = [b.convert(arg, t, True) for arg, t in zip(args, signature.args, strict=True)]
    dests = [ir.Slot(part) for _, part in layout(result)]
    subject = f"the spelling of {name}, {spelling!r},"
    try:
        template = Template(b, spelling, values, len(dests))
    except TypingError as error:
        raise TypingError(f"{subject} is no template for {signature}: {error.reason}") from None
    if template.unread:  # A call may be lowered several times, and should warn once.
        b.unit.read(intrinsic, signature, partial(_warn, b, subject, signature, template.unread))
    effect = ir.Effect.NONE if intrinsic.pure else ir.Effect.WRITE
    # The cast keeps the declared type even if the C++ has another, and its place in an expression.
    text = f"({{T}})({template.text})" if len(dests) == 1 else template.text
    sources = (*template.sources, intrinsic.source)
    declared = ir.signature_of(template.operands, dests)
    opcode = ir.Opcode(name, text, effect, sources=sources, signature=declared)
    b.emit(opcode, dests, *template.operands)
    b.unit.has_unmeasured_arrays |= _has_arrays(result)
    return Value(result, tuple(dests))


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
    wanted = [abi.general(t) for t in signature.args]
    result = signature.return_type if signature.return_type is not None else types.none
    crossing = abi.general(result)
    atoms = _atoms(b, args, wanted)
    # Control characters stand for the operands' braces until the C++ braces have been doubled.
    operands = (f"\0{i}\1" for i in range(len(atoms)))
    parameters = [t for arg in wanted for t in abi.flatten(arg)]
    passed, declared = (
        [abi.pack(t, operands) for t in parameters],
        list(map(abi.c_type, parameters)),
    )
    dests = [b.temporary(part) for _, part in layout(crossing)]
    steps = [f"\0out{i}\1 = {part};" for i, part in enumerate(abi.unpack(crossing, "result"))]
    c_result = abi.c_type(result) if dests else "void"
    if external.abi == "c":
        call = f"{'auto result = ' * bool(dests)}{name}({', '.join(passed)});"
    else:
        call = f"{c_result if dests else 'void*'} result = {{}}; "
        call += f"\0out{len(dests)}\1 = {name}({', '.join(['&result', *passed])});"
        declared, c_result = [f"{c_result}*", *declared], "int"
    status = [ir.Slot(types.int32)] * (external.abi != "c")
    opcode = ir.Opcode(
        name,
        escaped(f"{{ {' '.join([call, *steps])} }}"),
        ir.Effect.WRITE,
        sources=(
            abi.declare_tuple(result),
            f'extern "C" __device__ {c_result} {name}({", ".join(declared)});',
        ),
        external=external,
        signature=ir.signature_of(atoms, dests + status),
    )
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
    for item in value.items if isinstance(value.type, types.Tuple) else ():
        _check_allocated(b, name, item)
