"""cuda.atomic: each operation updates one element and returns what it held before."""

from __future__ import annotations

from functools import partial

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import COMPLEX, Builder
from cuda.core.jit._compiler.lowering.values import Value, View, index, make_tuple, scalar
from cuda.core.jit._compiler.rules import indexing, memory
from cuda.core.jit._compiler.lowering.registry import function
from cuda.core.jit.errors import TypingError

_INTEGERS = "i4 i8 u4 u8"

#: For each operation: the element types, and the function that does it. Where the types start
#: with "~", the function only cares for bits, and takes unsigned integers of the same size.
_FUNCTIONS = {
    "add": {"~" + _INTEGERS: "atomicAdd", "f4 f8": "atomicAdd", "f2": "cc_atomic_add_half"},
    "and_": {"~" + _INTEGERS: "atomicAnd"},
    "or_": {"~" + _INTEGERS: "atomicOr"},
    "xor": {"~" + _INTEGERS: "atomicXor"},
    "exch": {"~f4 f8 " + _INTEGERS: "atomicExch"},
    "cas": {"~f4 f8 " + _INTEGERS: "atomicCAS"},
    "inc": {"u4": "atomicInc", "u8": "cc_atomic_inc"},
    "dec": {"u4": "atomicDec", "u8": "cc_atomic_dec"},
    "max": {_INTEGERS: "atomicMax", "f4 f8": "cc_atomic_max"},
    "min": {_INTEGERS: "atomicMin", "f4 f8": "cc_atomic_min"},
    "nanmax": {_INTEGERS: "atomicMax", "f4 f8": "cc_atomic_nanmax"},
    "nanmin": {_INTEGERS: "atomicMin", "f4 f8": "cc_atomic_nanmin"},
}


def _update(b: Builder, name: str, pointer: ir.Atom, *operands: ir.Atom) -> ir.Atom:
    t = pointer.type.dtype
    if name == "add" and t.kind == "c":
        part = t.underlying_float
        places = [
            memory.offset(b, pointer, index(at), types.CPointer(part)) for at in (0, part.itemsize)
        ]
        pairs = zip(places, b.parts(operands[0]), strict=True)
        return b.op(COMPLEX, t, *[_update(b, name, *pair) for pair in pairs])
    for codes, c_name in _FUNCTIONS[name].items():
        if t.dtype.str[1:] in codes.lstrip("~").split():
            word = types.from_dtype(f"u{t.itemsize}") if codes[0] == "~" else t
            reinterpret = oc.BITCAST if t.kind == "f" else oc.CAST
            args = [pointer, *operands]
            if word is not t:
                args = [b.op(oc.CAST, types.CPointer(word), pointer)]
                args += [b.op(reinterpret, word, operand) for operand in operands]
            call = f"{c_name}({', '.join(f'{{{i}}}' for i in range(len(args)))})"
            opcode = ir.Opcode(
                f"atomic.{name}",
                call,
                ir.Effect.WRITE,
                faults_in=("local",),
                signature=f"*number {'number ' * len(operands)}-> number",
            )
            old = b.op(opcode, word, *args)
            return old if word is t else b.op(reinterpret, t, old)
    known = sorted(
        str(types.from_dtype(c)) for codes in _FUNCTIONS[name] for c in codes.lstrip("~").split()
    )
    raise TypingError(f"this atomic operation takes an array of {', '.join(known)}; got {t}")


def _atomic(name: str, b: Builder, array: Value, key: Value, *values: Value) -> Value:
    keys = key.items if isinstance(key.type, types.Tuple) else [key]
    # As in numba, a float will do here: histograms compute their bin with //.
    keys = [b.convert(k, types.int64) if k.kind in "fb" else k for k in keys]
    view, pointer = indexing.element_pointer(
        b, array, make_tuple(keys) if len(keys) != 1 else keys[0]
    )
    memory.require_writable(view)
    t = view.type.dtype
    if not isinstance(t, types.Scalar):
        raise TypingError(f"atomic operations need an array of numbers, got {array.type}")
    operands = [b.number(value, t) for value in values]
    if name == "sub":
        wide = types.float32 if t is types.float16 else types.uint64 if t.kind in "biu" else t
        name, operands = "add", [b.cast(b.op(oc.NEG, wide, b.cast(operands[0], wide)), t)]
    return scalar(_update(b, name, pointer, *operands))


for _name in sorted({*_FUNCTIONS, "sub"} - {"cas"}):
    function(getattr(_language.atomic, _name))(
        partial(lambda name, b, ary, idx, val: _atomic(name, b, ary, idx, val), _name)
    )


@function(_language.atomic.cas)
def _cas(b: Builder, ary: Value, idx: Value, old: Value, val: Value) -> Value:
    return _atomic("cas", b, ary, idx, old, val)


@function(_language.atomic.compare_and_swap)
def _compare_and_swap(b: Builder, ary: Value, old: Value, val: Value) -> Value:
    first = make_tuple([scalar(index(0))] * View.of(ary).type.ndim)
    return _atomic("cas", b, ary, first, old, val)
