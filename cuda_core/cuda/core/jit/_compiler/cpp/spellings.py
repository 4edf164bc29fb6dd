"""The C++ of each opcode.

A spelling is a template, or a function from the Op to one. In it ``{0}``, ``{1}``... are the
operands, ``{T}`` is the result's type, ``{U}`` its unsigned form, and ``{f}`` is "f" if the first
operand is a float32. One that has ``{out0}``, ``{out1}``... is a statement that assigns those.
"""

from __future__ import annotations

from collections.abc import Callable

from cuda.core.jit import types
from cuda.core.jit._compiler.cpp import foreign
from cuda.core.jit._compiler.cpp.literals import c_type, identifier, string_literal
from cuda.core.jit._compiler.ir import Op, Opcode
from cuda.core.jit._compiler.ir import opcodes as oc

Spelling = str | Callable[[Op], str]


def _call(function: str, op: Op) -> str:
    return f"{function}({', '.join(f'{{{i}}}' for i in range(len(op.args)))})"


def _wrapping(plain: str) -> Spelling:
    """C++ leaves signed overflow undefined, so it goes through unsigned unless ruled out."""
    return lambda op: (
        plain if op.exact or op.args[0].type.kind != "i" else _call(f"cc_{op.opcode.name}", op)
    )


def _guarded(plain: str) -> Spelling:
    """C's operator differs from Python's for some operands, which a helper takes care of."""
    return lambda op: plain if op.exact else _call(f"cc_{op.opcode.name}", op)


def _cast(op: Op) -> str:
    given, wanted = op.args[0].type, op.dests[0].type
    if isinstance(wanted, types.Scalar) and isinstance(given, types.Scalar):
        if function := wanted._format.conversions[0] or given._format.conversions[1]:
            return _call(function, op)
        if given.kind == "f" and wanted.kind in "iu":
            return "cc_to_integer({T}, {0})"
    return "({T}){0}"


def _extreme(op: Op) -> str:
    t, is_max = op.args[0].type, op.opcode is oc.MAX
    if t.kind == "f":
        return _call(f"f{op.opcode.name}{{f}}", op)
    if is_max and (op.narrow or (t.kind == "i" and t.bitwidth <= 32)):
        return "({T})cc_max32({0}, {1})"
    return "{1} > {0} ? {1} : {0}" if is_max else "{1} < {0} ? {1} : {0}"


#: For each atomic operation, CUDA's function, and ours for the types that CUDA's does not take.
_ATOMICS = {
    "add": ("atomicAdd", {"f16": "cc_atomic_add_half", "cc_bf16": "cc_atomic_add_bf16"}),
    "and_": ("atomicAnd", {}),
    "or_": ("atomicOr", {}),
    "xor": ("atomicXor", {}),
    "exch": ("atomicExch", {}),
    "cas": ("atomicCAS", {}),
    "inc": ("atomicInc", {"u64": "cc_atomic_inc"}),
    "dec": ("atomicDec", {"u64": "cc_atomic_dec"}),
    **{
        name: (f"atomic{name[-3:].title()}", dict.fromkeys(("f32", "f64"), f"cc_atomic_{name}"))
        for name in ("max", "min", "nanmax", "nanmin")
    },
}


def _atomic(op: Op) -> str:
    usual, ours = _ATOMICS[op.opcode.detail]
    return _call(ours.get(op.dests[0].type._format.c_name, usual), op)


def _wide(op: Op) -> str:
    words = op.dests or op.args[1:]
    t = f"cc_words<{c_type(words[0].type)}, {len(words)}>"
    if op.dests:
        copies = "".join(f" {{out{i}}} = words.at[{i}];" for i in range(len(words)))
        return f"{{{{ {t} words = *({t}*){{0}};{copies} }}}}"
    values = ", ".join(f"{{{i + 1}}}" for i in range(len(words)))
    return f"*({t}*){{0}} = {t}{{{{{values}}}}}"


def _bits(op: Op) -> str:
    name, width = op.opcode.name, op.args[0].type.bitwidth
    call = _call(f"__{name}ll" if width == 64 else f"__{name}", op)
    spare = width - op.opcode.detail
    return f"{call} - {spare}" if name == "clz" and spare else call


def _print(op: Op) -> str:
    """Its detail is text, and a 1-tuple of a conversion for each operand. Text stays text."""
    pieces = [
        f"%{piece[0]}"
        if isinstance(piece, tuple)
        else piece.replace("%", "%%").replace("\0", "\\0")
        for piece in op.opcode.detail
    ]
    args = [
        f', {{{i}}} ? "True" : "False"' if atom.type is types.boolean else f", {{{i}}}"
        for i, atom in enumerate(op.args)
    ]
    return f"printf({foreign.escaped(string_literal(''.join(pieces)))}{''.join(args)})"


#: By an opcode's family, or else by the opcode.
SPELLINGS: dict[str | Opcode, Spelling] = {
    oc.COPY: "{0}",
    oc.CAST: _cast,
    oc.WIDEN: _cast,
    oc.BITCAST: "cc_bitcast<{T}>({0})",
    oc.SELECT: "{0} ? {1} : {2}",
    oc.ADD: _wrapping("{0} + {1}"),
    oc.SUB: _wrapping("{0} - {1}"),
    oc.MUL: _wrapping("{0} * {1}"),
    oc.NEG: _wrapping("-{0}"),
    oc.DIV: "{0} / {1}",
    oc.FLOORDIV: _guarded("({T})(({U}){0} / ({U}){1})"),
    oc.MOD: _guarded("({T})(({U}){0} % ({U}){1})"),
    oc.SHL: _guarded("{0} << {1}"),
    oc.SHR: _guarded("{0} >> {1}"),
    oc.AND: "{0} & {1}",
    oc.OR: "{0} | {1}",
    oc.XOR: "{0} ^ {1}",
    oc.INVERT: "~{0}",
    oc.NOT: "!{0}",
    oc.BOTH: "{0} && {1}",
    oc.EITHER: "{0} || {1}",
    oc.MIN: _extreme,
    oc.MAX: _extreme,
    oc.ABS: "cc_abs({0})",
    oc.GCD: "cc_gcd({0}, {1})",
    oc.ROUND_INTEGER: "cc_round_integer({0}, {1})",
    oc.INTEGER_POWER: "cc_ipow({0}, {1})",
    oc.CHECKED_PRODUCT: "cc_checked_product({0}, {1})",
    oc.LOWEST_CLEAR_BIT: "__ffsll(~{0}) - 1",
    **{opcode: f"{{0}} {sign} {{1}}" for sign, opcode in oc.COMPARISONS.items()},
    oc.COMPLEX: "{T}{{{0}, {1}}}",
    oc.REAL: "{0}.re",
    oc.IMAG: "{0}.im",
    oc.FAST_DIV: "__fdividef({0}, {1})",
    oc.REAL_FLOORDIV: "cc_ffloordiv({0}, {1})",
    oc.REAL_MOD: "cc_fmod({0}, {1})",
    oc.ROOT: "cc_root({0})",
    oc.COMPLEX_POWER: "cc_cpow({0}, {1})",
    oc.REPEATED_PRODUCT: "cc_powi({0}, {1})",
    oc.ROUND: "cc_round({0}, {1})",
    oc.LDEXP: "ldexp{f}({0}, {1})",
    oc.FREXP: "{out0} = frexp{f}({0}, &{out1})",
    oc.MODF: "{out0} = modf{f}({0}, &{out1})",
    oc.TO_ODD: "cc_to_odd({0})",
    oc.FAST_TANH: "cc_fast_tanh({0})",
    "helper": lambda op: _call(f"cc_{op.opcode.name}", op),
    oc.HALF_NEXTAFTER: "cc_half_nextafter({0}, {1})",
    "math": lambda op: _call(f"{op.opcode.name}{{f}}", op),
    "fast_math": lambda op: _call(f"__{op.opcode.name}{{f}}", op),
    "cmath": lambda op: _call(f"cc_c{op.opcode.name}", op),
    oc.WRAP: "{0} < 0 ? {0} + {1} : {0}",
    oc.EXTENT: "{0}",
    oc.OFFSET: "{0} + {1}",
    oc.BYTE_OFFSET: "({T})((char*){0} + {1})",
    oc.DISTANCE: "(i64){0} - (i64){1}",
    oc.SPACE_ADDRESS: lambda op: f"cc_{op.args[0].type.addrspace}_address({{0}})",
    oc.MAP_POINTER: "({T}){0}",
    oc.LOAD: "{0}[{1}]",
    oc.STORE: "{0}[{1}] = {2}",
    oc.LOAD_UNALIGNED: "cc_load_bytes({0} + {1})",
    oc.STORE_UNALIGNED: "cc_store_bytes({0} + {1}, {2})",
    oc.COPY_RECORD: "*{0} = *{1}",
    oc.ALLOCATE: "cc_nrt_allocate({0})",
    oc.DATA: "({T})({0} + 1)",
    oc.IS_NULL: "!{0}",
    oc.RETAIN: "cc_retain({0})",
    oc.RELEASE: "cc_release({0})",
    oc.FORGET: "{0} = nullptr",
    "is_aligned": lambda op: f"(u64){{0}} % {op.opcode.detail} == 0",
    "wide": _wide,
    "atomic": _atomic,
    oc.LANEID: "cc_laneid()",
    oc.LANEMASK_LT: "(1U << cc_laneid()) - 1",
    oc.DYNAMIC_SHARED_BYTES: "cc_dynamic_shared_bytes()",
    oc.GRID_SYNC: "cc_grid_sync(nullptr)",
    oc.MATCH_ALL: "{out0} = __match_all_sync({0}, {1}, &{out1})",
    "position": lambda op: f"(i32){op.opcode.name}",
    "builtin": lambda op: _call(f"__{op.opcode.name}", op),
    "predicate": lambda op: _call(f"__{op.opcode.name}", op) + " != 0",
    "vote": lambda op: _call(f"({{T}})__{op.opcode.name}", op),
    "bits": _bits,
    "made_map": lambda op: f"map{op.opcode.detail}",
    "show": lambda op: (
        f"cc_show({c_type(op.args[0].type)}, {identifier(op.opcode.detail)}) = {{0}}"
    ),
    "probe": lambda op: _call(f"cc_{op.opcode.name}", op),
    "print": _print,
    "intrinsic": foreign.intrinsic,
    "external": foreign.external,
}


def template(op: Op) -> str:
    spelling = SPELLINGS[op.opcode.family or op.opcode]
    return spelling if isinstance(spelling, str) else spelling(op)
