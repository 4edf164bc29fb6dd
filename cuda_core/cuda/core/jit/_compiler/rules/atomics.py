"""cuda.atomic: each operation updates one element and returns what it held before."""

from __future__ import annotations

from functools import partial

from cuda.core.jit import _language, types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import function
from cuda.core.jit._compiler.lowering.values import Value, View, index, make_tuple, scalar
from cuda.core.jit._compiler.rules import indexing, memory
from cuda.core.jit.errors import TypingError

_INTEGERS = "i4 i8 u4 u8"

#: For each operation, the element types that it takes as they are, and those of which only the
#: bits matter, which it takes as unsigned integers.
_ELEMENTS = {
    "add": ("f2 bfloat16 f4 f8", _INTEGERS),
    **dict.fromkeys(("and_", "or_", "xor"), ("", _INTEGERS)),
    **dict.fromkeys(("exch", "cas"), ("", f"f4 f8 {_INTEGERS}")),
    **dict.fromkeys(("inc", "dec"), ("u4 u8", "")),
    **dict.fromkeys(("max", "min", "nanmax", "nanmin"), (f"f4 f8 {_INTEGERS}", "")),
}


def _update(b: Builder, name: str, pointer: ir.Atom, *operands: ir.Atom) -> ir.Atom:
    t = pointer.type.dtype
    if name == "add" and t.kind == "c":
        part = t.underlying_float
        places = [
            memory.offset(b, pointer, index(at), types.CPointer(part)) for at in (0, part.itemsize)
        ]
        pairs = zip(places, b.parts(operands[0]), strict=True)
        return b.op(oc.COMPLEX, t, *[_update(b, name, *pair) for pair in pairs])
    plain, as_bits = (list(map(types.from_dtype, codes.split())) for codes in _ELEMENTS[name])
    opcode = oc.atomic(name, len(operands))
    if t in plain or (t in as_bits and t.kind == "u"):
        return b.op(opcode, t, pointer, *operands)
    if t not in as_bits:
        known = ", ".join(sorted(map(str, plain + as_bits)))
        raise TypingError(f"this atomic operation takes an array of {known}; got {t}")
    bits, reinterpret = types.from_dtype(f"u{t.itemsize}"), oc.BITCAST if t.kind == "f" else oc.CAST
    args = [b.op(oc.CAST, types.CPointer(bits), pointer)]
    args += [b.op(reinterpret, bits, operand) for operand in operands]
    return b.op(reinterpret, t, b.op(opcode, bits, *args))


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
        wide = types.uint64 if t.kind in "biu" else t._computes_in
        name, operands = "add", [b.cast(b.op(oc.NEG, wide, b.cast(operands[0], wide)), t)]
    return scalar(_update(b, name, pointer, *operands))


for _name in sorted({*_ELEMENTS, "sub"} - {"cas"}):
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
