"""Calls to users' C++: intrinsics, and functions in linked code."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from cuda.core.jit import types
from cuda.core.jit._compiler.cpp import abi
from cuda.core.jit._compiler.ir import Op, Opcode
from cuda.core.jit._language.declared import ExternalFunction
from cuda.core.jit._language.intrinsics import IntrinsicUse
from cuda.core.jit._typing.compounds import as_foreign, foreign_items
from cuda.core.jit._typing.protocol import Aggregate, layout
from cuda.core.jit.types import Type


def escaped(text: str) -> str:
    """Double the braces of C++. The characters 0 and 1 stand for those of a placeholder."""
    return text.replace("{", "{{").replace("}", "}}").replace("\0", "{").replace("\1", "}")


def _operands(first: int = 0) -> Iterator[str]:
    return (f"\0{number}\1" for number in itertools.count(first))


def intrinsic(op: Op) -> str:
    """Return the user's spelling, with operands in place of the arguments that it names."""
    use: IntrinsicUse = op.opcode.detail
    pieces = []
    for literal, field in use.fields():
        pieces.append(literal.replace("{", "{{").replace("}", "}}"))
        if field in use.named:
            t, first = use.named[field]
            text = escaped(abi.pack(t, _operands(first)))
            # The parentheses hide a struct's commas from a macro.
            pieces.append(f"({text})" if isinstance(t, types.Array | Aggregate) else text)
        elif field is not None:
            pieces.append(f"{{{field}}}")
    # The cast keeps the declared type even if the C++ has another, and its place in an expression.
    return f"({{T}})({''.join(pieces)})" if len(op.dests) == 1 else "".join(pieces)


def _crossing(function: ExternalFunction) -> tuple[list[Type], Type]:
    """Return the types of a linked function's C parameters, and of its result."""
    parameters = [t for arg in function.sig.args for t in foreign_items(as_foreign(arg))]
    return parameters, as_foreign(function.sig.return_type)  # type: ignore[arg-type]


def external(op: Op) -> str:
    function: ExternalFunction = op.opcode.external
    (parameters, result), operands = _crossing(function), _operands()
    passed = [abi.pack(t, operands) for t in parameters]
    steps = [f"\0out{i}\1 = {part};" for i, part in enumerate(abi.unpack(result, "result"))]
    if function.abi == "c":
        call = f"{function.name}({', '.join(passed)});"
        call = f"auto result = {call}" if steps else call
    else:
        call = f"{abi.c_type(result) if steps else 'void*'} result = {{}}; "
        call += f"\0out{len(steps)}\1 = {function.name}({', '.join(['&result', *passed])});"
    return escaped(f"{{ {' '.join([call, *steps])} }}")


def declarations(opcode: Opcode) -> list[str]:
    """Return the C++ that must come before the kernel, for an opcode that calls users' code."""
    if isinstance(opcode.detail, IntrinsicUse):
        structs = [abi.declare_tuple(t) for t, _ in opcode.detail.named.values()]
        return [*structs, opcode.detail.intrinsic.source]
    if not (function := opcode.external):
        return []
    parameters, result = _crossing(function)
    declared, c_result = list(map(abi.c_type, parameters)), abi.c_type(result)
    c_result = c_result if layout(result) else "void"
    if function.abi != "c":
        declared, c_result = [f"{c_result}*", *declared], "int"
    prototype = f'extern "C" __device__ {c_result} {function.name}({", ".join(declared)});'
    return [abi.declare_tuple(result), prototype]
