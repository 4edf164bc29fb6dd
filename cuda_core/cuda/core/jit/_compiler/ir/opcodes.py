"""The operations that passes know by name. Rules define the others where they use them."""

from __future__ import annotations

import operator
from collections.abc import Callable

from cuda.core.jit import types
from cuda.core.jit._compiler.ir import Effect, Op, Opcode

_C_NAMES = {"b": "bool", "i": "i{}", "u": "u{}", "f": "f{}", "c": "c{}"}


def c_type(t: types.Type) -> str:
    """Return the C++ name of a machine type."""
    if isinstance(t, types.Scalar):
        return _C_NAMES[t.kind].format(t.bitwidth)
    if isinstance(t, types.CPointer):
        return c_type(t.dtype) + "*"
    if isinstance(t, types.Record):
        return f"cc_record<{t.itemsize}>"
    return "void" if t is types.none else "cc_owner*"


def _wrapping(name: str, plain: str, fold: Callable) -> Opcode:
    """C++ leaves signed overflow undefined, so it goes through unsigned unless ruled out."""

    def template(op: Op) -> str:
        if op.exact or op.args[0].type.kind != "i":
            return plain
        return f"cc_{name}({', '.join(f'{{{i}}}' for i in range(len(op.args)))})"

    signature = "arithmetic " * plain.count("{") + "-> arithmetic"
    return Opcode(name, template, fold=fold, signature=signature)


def _guarded(name: str, plain: str, fold: Callable) -> Opcode:
    """C's operator differs from Python's for some operands, which a helper takes care of."""
    return Opcode(
        name,
        lambda op: plain if op.exact else f"cc_{name}({{0}}, {{1}})",
        fold=fold,
        signature="word word -> word",
    )


def _cast(op: Op) -> str:
    given, wanted = op.args[0].type, op.dests[0].type
    if isinstance(wanted, types.Scalar) and isinstance(given, types.Scalar):
        if wanted is types.float16:
            return "cc_to_half({0})"
        if given is types.float16:
            return "cc_from_half({0})"
        if given.kind == "f" and wanted.kind in "iu":
            return "cc_to_integer({T}, {0})"
    return "({T}){0}"


def _extreme(name: str, sign: str) -> Callable[[Op], str]:
    def template(op: Op) -> str:
        t = op.args[0].type
        if t.kind == "f":
            return f"f{name}{{f}}({{0}}, {{1}})"
        if name == "max" and (op.narrow or (t.kind == "i" and t.bitwidth <= 32)):
            return "({T})cc_max32({0}, {1})"
        return f"{{1}} {sign} {{0}} ? {{1}} : {{0}}"

    return template


COPY = Opcode("copy", "{0}", signature="any -> any")
CAST = Opcode(
    "cast",
    _cast,
    fold=lambda x: x,
    signature="number -> number2 | pointer -> pointer2 | pointer -> uint64",
)
WIDEN = Opcode(
    "widen", _cast, fold=lambda x: x, signature="float32 -> float64"
)  # to float64, though nobody asked
BITCAST = Opcode("bitcast", "cc_bitcast<{T}>({0})", signature="number -> same_size")
SELECT = Opcode("select", "{0} ? {1} : {2}", signature="boolean any any -> any")

ADD = _wrapping("add", "{0} + {1}", operator.add)
SUB = _wrapping("sub", "{0} - {1}", operator.sub)
MUL = _wrapping("mul", "{0} * {1}", operator.mul)
NEG = _wrapping("neg", "-{0}", operator.neg)
DIV = Opcode("div", "{0} / {1}", fold=operator.truediv, signature="inexact inexact -> inexact")
FLOORDIV = _guarded("floordiv", "({T})(({U}){0} / ({U}){1})", operator.floordiv)
MOD = _guarded("mod", "({T})(({U}){0} % ({U}){1})", operator.mod)
SHL = _guarded("shl", "{0} << {1}", lambda a, n: a << n if 0 <= n < 64 else 0)
SHR = _guarded("shr", "{0} >> {1}", lambda a, n: a >> (n if 0 <= n < 64 else 64))
AND = Opcode("and", "{0} & {1}", fold=operator.and_, signature="bits bits -> bits")
OR = Opcode("or", "{0} | {1}", fold=operator.or_, signature="bits bits -> bits")
XOR = Opcode("xor", "{0} ^ {1}", fold=operator.xor, signature="bits bits -> bits")
INVERT = Opcode("invert", "~{0}", fold=operator.invert, signature="integer -> integer")
NOT = Opcode("not", "!{0}", fold=operator.not_, signature="boolean -> boolean")
BOTH = Opcode("both", "{0} && {1}", fold=operator.and_, signature="boolean boolean -> boolean")
EITHER = Opcode("either", "{0} || {1}", fold=operator.or_, signature="boolean boolean -> boolean")
MIN = Opcode(
    "min",
    _extreme("min", "<"),
    fold=lambda a, b: b if b < a or a != a else a,
    signature="ordered ordered -> ordered",
)
MAX = Opcode(
    "max",
    _extreme("max", ">"),
    fold=lambda a, b: b if b > a or a != a else a,
    signature="ordered ordered -> ordered",
)
ABS = Opcode("abs", "cc_abs({0})", fold=abs, signature="integer -> integer")

COMPARISONS = {
    sign: Opcode(
        name,
        f"{{0}} {sign} {{1}}",
        fold=getattr(operator, name),
        signature="any any -> boolean" if sign in ("==", "!=") else "ordered ordered -> boolean",
    )
    for sign, name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}.items()
}
LT, LE, GT, GE, EQ, NE = COMPARISONS.values()
#: For integers. With a NaN, a comparison and its opposite can both be false.
OPPOSITE = {LT: GE, LE: GT, EQ: NE, GE: LT, GT: LE, NE: EQ}

#: An index, plus the extent if it is negative.
WRAP = Opcode(
    "wrap",
    "{0} < 0 ? {0} + {1} : {0}",
    fold=lambda i, n: i + n if i < 0 else i,
    signature="int64 int64 -> int64",
)
#: Wraps an array's extent, to tell range analysis that it is one.
EXTENT = Opcode("extent", "{0}", fold=lambda n: n, signature="int64 -> int64")
OFFSET = Opcode("offset", "{0} + {1}", signature="pointer int64 -> pointer")
BYTE_OFFSET = Opcode(
    "byte_offset", "({T})((char*){0} + {1})", signature="pointer int64 -> pointer2"
)
#: The bytes from its second pointer to its first.
DISTANCE = Opcode("distance", "(i64){0} - (i64){1}", signature="pointer pointer2 -> int64")
#: False if two pointers cannot lead into the same memory. A pass gives the answer.
MAY_ALIAS = Opcode("may_alias", "{0} && {1}", signature="pointer pointer2 -> boolean")
LOAD = Opcode("load", "{0}[{1}]", Effect.READ, signature="*number int64 -> number")
STORE = Opcode("store", "{0}[{1}] = {2}", Effect.WRITE, signature="*number int64 number ->")

#: Gives the owner of that many new bytes, or null. DATA gives the address of those bytes.
ALLOCATE = Opcode("allocate", "cc_nrt_allocate({0})", Effect.WRITE, signature="int64 -> owner")
DATA = Opcode("data", "({T})({0} + 1)", signature="owner -> pointer")
IS_NULL = Opcode("is_null", "!{0}", signature="owner -> boolean | pointer -> boolean")
RETAIN = Opcode("retain", "cc_retain({0})", Effect.WRITE, signature="owner ->")
#: Gives up the slot's reference, if it has one, and makes it null.
RELEASE = Opcode("release", "cc_release({0})", Effect.WRITE, signature="owner ->")
#: Makes the slot null: its reference has moved elsewhere.
FORGET = Opcode("forget", "{0} = nullptr", Effect.WRITE, signature="owner ->")

GRID_SYNC = Opcode("grid_sync", "cc_grid_sync(nullptr)", Effect.WRITE, signature="->")
