"""The operations of the IR. Each declares its types and its effect."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from cuda.core.jit._compiler.ir.nodes import Effect, Opcode
from cuda.core.jit._typing.formats import rounded_to_odd

READ, WRITE = Effect.READ, Effect.WRITE

COPY = Opcode("copy", "any -> any")
CAST = Opcode(
    "cast",
    "number -> number2 | pointer -> pointer2 | pointer -> uint64 | wide -> pointer",
    fold=lambda x: x,
)
#: To float64, though nobody asked.
WIDEN = Opcode("widen", "float32 -> float64", fold=lambda x: x)
BITCAST = Opcode("bitcast", "number -> same_size")
SELECT = Opcode("select", "boolean any any -> any")

# Arithmetic. Integers wrap, and division and shifts are Python's.

ADD, SUB, MUL = (
    Opcode(name, "arithmetic arithmetic -> arithmetic", fold=getattr(operator, name), rounds=True)
    for name in ("add", "sub", "mul")
)
NEG = Opcode("neg", "arithmetic -> arithmetic", fold=operator.neg)
DIV = Opcode("div", "inexact inexact -> inexact", fold=operator.truediv, rounds=True)
FLOORDIV = Opcode("floordiv", "wide wide -> wide", fold=operator.floordiv)
MOD = Opcode("mod", "wide wide -> wide", fold=operator.mod)
SHL = Opcode("shl", "wide wide -> wide", fold=lambda a, n: a << n if 0 <= n < 64 else 0)
SHR = Opcode("shr", "wide wide -> wide", fold=lambda a, n: a >> (n if 0 <= n < 64 else 64))
AND = Opcode("and", "bits bits -> bits", fold=operator.and_)
OR = Opcode("or", "bits bits -> bits", fold=operator.or_)
XOR = Opcode("xor", "bits bits -> bits", fold=operator.xor)
INVERT = Opcode("invert", "integer -> integer", fold=operator.invert)
NOT = Opcode("not", "boolean -> boolean", fold=operator.not_)
BOTH = Opcode("both", "boolean boolean -> boolean", fold=operator.and_)
EITHER = Opcode("either", "boolean boolean -> boolean", fold=operator.or_)
MIN = Opcode("min", "ordered ordered -> ordered", fold=lambda a, b: b if b < a or a != a else a)
MAX = Opcode("max", "ordered ordered -> ordered", fold=lambda a, b: b if b > a or a != a else a)
ABS = Opcode("abs", "integer -> integer", fold=abs)
GCD = Opcode("gcd", "wide wide -> wide", fold=math.gcd)
ROUND_INTEGER = Opcode("round_integer", "wide int64 -> wide")
INTEGER_POWER = Opcode(
    "integer_power", "wide wide2 -> wide", fold=lambda x, n: pow(x, n, 2**64) if n >= 0 else None
)
#: The product of two sizes, or -1 if either is negative or the product is absurd.
CHECKED_PRODUCT = Opcode(
    "checked_product",
    "int64 int64 -> int64",
    fold=lambda a, n: a * n if min(a, n) >= 0 and a * n < 2**63 else -1,
)
LOWEST_CLEAR_BIT = Opcode("lowest_clear_bit", "int64 -> int64", bounds=(0, 63))

COMPARISONS = {
    sign: Opcode(
        name,
        "any any -> boolean" if sign in ("==", "!=") else "ordered ordered -> boolean",
        fold=getattr(operator, name),
    )
    for sign, name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}.items()
}
LT, LE, GT, GE, EQ, NE = COMPARISONS.values()
#: For integers. With a NaN, a comparison and its opposite can both be false.
OPPOSITE = {LT: GE, LE: GT, EQ: NE, GE: LT, GT: LE, NE: EQ}

# Floats and complex numbers

COMPLEX = Opcode("complex", "part part -> complex", fold=complex)
REAL = Opcode("real", "complex -> part", fold=lambda z: z.real)
IMAG = Opcode("imag", "complex -> part", fold=lambda z: z.imag)
FAST_DIV = Opcode("fast_div", "float32 float32 -> float32", fold=operator.truediv, rounds=True)
REAL_FLOORDIV = Opcode("real_floordiv", "real real -> real", fold=operator.floordiv)
REAL_MOD = Opcode("real_mod", "real real -> real", fold=operator.mod)
#: To the power 0.5. A GPU's pow is slow, and 9.0 ** 0.5 is not quite 3 there.
ROOT = Opcode("root", "real -> real", fold=lambda x: float(x**0.5))
COMPLEX_POWER = Opcode("complex_power", "complex complex -> complex")
REPEATED_PRODUCT = Opcode("repeated_product", "inexact wide -> inexact")
ROUND = Opcode("round", "float64 int64 -> float64")
LDEXP = Opcode("ldexp", "real int32 -> real")
FREXP = Opcode("frexp", "real -> real int32")
MODF = Opcode("modf", "real -> real real")
FAST_TANH = Opcode("fast_tanh", "float32 -> float32")
#: The first step to a narrower float, which keeps the second from rounding again.
TO_ODD = Opcode("to_odd", "wide -> float32 | float64 -> float32", fold=rounded_to_odd)
HALF_NEXTAFTER = Opcode("half_nextafter", "float16 float16 -> float16")

#: The functions whose result is exact, and so the same on the host.
_FOLDED: dict[str, Callable] = {
    "sqrt": math.sqrt,
    "fabs": abs,
    "copysign": math.copysign,
    "floor": lambda x: float(np.floor(x)),
    "ceil": lambda x: float(np.ceil(x)),
    "trunc": lambda x: float(np.trunc(x)),
    "rint": lambda x: float(np.rint(x)),
    "log2": lambda x: math.log2(x) if math.frexp(x)[0] == 0.5 else None,
    "pow": lambda x, y: float(x**y),
}


@functools.cache
def real_function(name: str, arity: int = 1, is_fast: bool = False) -> Opcode:
    """Return the opcode of a function of C's math library, or of its fast, less exact form."""
    return Opcode(
        name,
        f"{'real ' * arity}-> real",
        fold=None if is_fast and name == "pow" else _FOLDED.get(name),
        rounds=name == "fma",
        family="fast_math" if is_fast else "math",
    )


#: For each float of 16 bits, its name in opcodes and what it has instructions for.
_NATIVE = {
    "float16": ("half", {"add", "sub", "mul", "neg", "fabs", "fma", *(c.name for c in OPPOSITE)}),
    "bfloat16": ("bf16", {"add", "sub", "mul", "neg", "fabs", "fma"}),
}


@functools.cache
def native(opcode: Opcode, type_name: str) -> Opcode | None:
    """Return the form of an operation for a format that is otherwise only stored, if it has one."""
    prefix, names = _NATIVE.get(type_name, ("", set()))
    if opcode.name not in names:
        return None
    operands = str(opcode.signature).partition("->")[0].split()
    result = "boolean" if opcode in OPPOSITE else type_name
    signature = f"{' '.join([type_name] * len(operands))} -> {result}"
    facts: dict[str, Any] = {"fold": opcode.fold, "rounds": opcode.rounds, "family": "helper"}
    return Opcode(f"{prefix}_{opcode.name}", signature, **facts)


@functools.cache
def complex_function(name: str) -> Opcode:
    return Opcode(name, "complex -> complex", family="cmath")


# Memory

#: An index, plus the extent if it is negative.
WRAP = Opcode("wrap", "int64 int64 -> int64", fold=lambda i, n: i + n if i < 0 else i)
#: Wraps an array's extent, to tell range analysis that it is one.
EXTENT = Opcode("extent", "int64 -> int64", fold=lambda n: n)
OFFSET = Opcode("offset", "pointer int64 -> pointer")
BYTE_OFFSET = Opcode("byte_offset", "pointer int64 -> pointer2")
#: The bytes from its second pointer to its first.
DISTANCE = Opcode("distance", "pointer pointer2 -> int64")
#: False if two pointers cannot lead into the same memory. A pass puts the answer in its place.
MAY_ALIAS = Opcode("may_alias", "pointer pointer2 -> boolean")
#: An address as PTX's instructions for the pointer's own space take it.
SPACE_ADDRESS = Opcode("space_address", "pointer -> wide")
#: The address of a tensor map. A write through it is one to the array of its second operand.
MAP_POINTER = Opcode("map_pointer", "pointer pointer -> pointer")
LOAD = Opcode("load", "*number int64 -> number", READ)
STORE = Opcode("store", "*number int64 number ->", WRITE)
LOAD_UNALIGNED = Opcode("load_unaligned", "*number int64 -> number", READ)
STORE_UNALIGNED = Opcode("store_unaligned", "*number int64 number ->", WRITE)
COPY_RECORD = Opcode("copy_record", "pointer pointer ->", WRITE, writes_only_first=True)

#: Gives the owner of that many new bytes, or null. DATA gives the address of those bytes.
ALLOCATE = Opcode("allocate", "int64 -> owner", WRITE)
DATA = Opcode("data", "owner -> pointer")
IS_NULL = Opcode("is_null", "owner -> boolean | pointer -> boolean")
RETAIN = Opcode("retain", "owner ->", WRITE)
#: Gives up the slot's reference, if it has one, and makes it null.
RELEASE = Opcode("release", "owner ->", WRITE)
#: Makes the slot null: its reference has moved elsewhere.
FORGET = Opcode("forget", "owner ->", WRITE)


#: The most bytes that one access can move. Its address is a multiple of its size.
WIDEST = 16


@functools.cache
def is_aligned(size: int) -> Opcode:
    """Return the opcode that says whether an address is a multiple of this size."""
    return Opcode(f"is_aligned{size}", "pointer -> boolean", family="is_aligned", detail=size)


@functools.cache
def load_wide(words: int) -> Opcode:
    """Return the opcode that reads this many unsigned words in one access."""
    return Opcode(
        "load_wide", f"pointer ->{' integer' * words}", READ, is_plain_access=True, family="wide"
    )


@functools.cache
def store_wide(words: int) -> Opcode:
    return Opcode(
        "store_wide", f"pointer {'integer ' * words}->", WRITE, is_plain_access=True, family="wide"
    )


@functools.cache
def atomic(name: str, operands: int) -> Opcode:
    """Return the opcode that updates an element, and gives what it held before."""
    signature = f"*number {'number ' * operands}-> number"
    facts: dict[str, Any] = {"is_atomic": True, "faults_in": ("local",), "family": "atomic"}
    return Opcode(f"atomic.{name}", signature, WRITE, detail=name, **facts)


@functools.cache
def cache_hint(name: str, stores: bool) -> Opcode:
    """Return the opcode of a load or a store with a hint to the caches."""
    signature, effect = ("*bits bits ->", WRITE) if stores else ("*bits -> bits", READ)
    spaces = ("local", "shared", "dynamic", "cluster", "constant")
    return Opcode(name, signature, effect, is_plain_access=True, faults_in=spaces, family="builtin")


def made_map(data: object, tiling: object) -> Opcode:
    """Return the opcode that gives the address of the launcher's map for an array parameter."""
    return Opcode("made_map", "-> uint64", family="made_map", detail=(data, tiling))


@functools.cache
def probe(name: str, operands: tuple[Any, ...]) -> Opcode:
    """Return the opcode that calls a function of the checker with operands of these types."""
    return Opcode(f"check_{name}", (operands, ()), READ, is_probe=True, family="probe")


@functools.cache
def show(name: str, t: Any) -> Opcode:
    """Return the opcode that copies a value to where a debugger finds it under this name."""
    return Opcode(f"show.{name}", ((t,), ()), READ, is_probe=True, family="show", detail=name)


# Threads

LANEID = Opcode("laneid", "-> int32", bounds=(0, 31))
LANEMASK_LT = Opcode("lanemask_lt", "-> uint32")
DYNAMIC_SHARED_BYTES = Opcode("dynamic_shared_bytes", "-> int32", bounds=(0, 2**30))
GRID_SYNC = Opcode("grid_sync", "->", WRITE)
CLUSTER_RANK = Opcode("cluster_rank", "-> int32", family="helper")
CLUSTER_SYNC = Opcode("cluster_sync", "->", WRITE, family="helper")
#: The same place in the shared memory of the cluster's block with that rank.
CLUSTER_MAP = Opcode("cluster_map", "pointer int32 -> pointer", family="helper")
MATCH_ALL = Opcode("match_all_sync", "uint32 wide -> int32 int32", WRITE)

#: CUDA's own operations of threads together, by name.
COLLECTIVES = {
    name: Opcode(name, signature, WRITE, bounds=bounds, family=family)
    for names, signature, bounds, family in (
        ("syncthreads threadfence threadfence_block threadfence_system", "->", None, "builtin"),
        ("syncthreads_count", "boolean -> int32", (0, 1024), "builtin"),
        ("syncthreads_and syncthreads_or", "boolean -> int32", (0, 1), "predicate"),
        ("syncwarp nanosleep", "uint32 ->", None, "builtin"),
        ("activemask", "-> uint32", None, "builtin"),
        (
            "shfl_sync shfl_up_sync shfl_down_sync shfl_xor_sync",
            "uint32 number int32 -> number",
            None,
            "builtin",
        ),
        ("all_sync any_sync uni_sync", "uint32 boolean -> boolean", None, "vote"),
        ("ballot_sync", "uint32 boolean -> int32", None, "vote"),
        ("match_any_sync", "uint32 wide -> int32", None, "vote"),
    )
    for name in names.split()
}


def position(name: str, bounds: tuple[int, int]) -> Opcode:
    """Return the opcode that reads threadIdx.x or one of its kin."""
    return Opcode(name, "-> int32", bounds=bounds, family="position")


@functools.cache
def bit_function(name: str, bits: int) -> Opcode:
    """Return the opcode of popc, clz, ffs or brev, for a number of this many bits."""
    signature, bounds = ("wide -> wide", None) if name == "brev" else ("wide -> int32", (0, bits))
    return Opcode(name, signature, bounds=bounds, family="bits", detail=bits)
