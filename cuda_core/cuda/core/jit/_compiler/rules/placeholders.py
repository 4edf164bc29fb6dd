"""Reads the placeholders in the spelling of an intrinsic, and finds the operands for them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import Value, View, index, make_tuple, scalar
from cuda.core.jit._language.intrinsics import IntrinsicUse
from cuda.core.jit._typing.compounds import as_foreign, foreign_items
from cuda.core.jit._typing.protocol import Aggregate, field_names
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Type

_ARGUMENT = re.compile(r"arg(\d+)((?:\.\w+|\[-?\d+\])*)", re.ASCII)
_STEP = re.compile(r"\.(\w+)|\[(-?\d+)\]")
_BRACES = "Write a brace of C++ twice: {{ and }}"


class Placeholders:
    """The operands of a call of an intrinsic.

    Attributes:
        operands: The parts of the arguments in order, which ``{0}``, ``{1}``... number, and then
            those of each placeholder that names an argument.
        owners: For each operand, the position of its argument.
        unread: The positions of the arguments of which the spelling reads no part.
    """

    def __init__(self, b: Builder, use: IntrinsicUse, args: Sequence[Value], results: int) -> None:
        self._b, self._args = b, args
        self._outputs = [f"out{i}" for i in range(results)] if results > 1 else []
        self._owners = [position for position, arg in enumerate(args) for _ in arg.atoms]
        self.operands: list[ir.Atom] = [atom for arg in args for atom in arg.atoms]
        self.owners, self.unread = list(self._owners), set(self._owners)
        try:
            fields = dict.fromkeys(field for _, field in use.fields() if field)
            for field in fields:
                if found := _ARGUMENT.fullmatch(field):
                    use.named[field] = self._argument(int(found[1]), found[2])
                    self.owners += [int(found[1])] * (len(self.operands) - len(self.owners))
                else:
                    self._check_numbered(field)
        except (ValueError, LookupError) as error:
            raise TypingError(f"{error}. {_BRACES}") from None
        if self._outputs and "out0" not in fields:
            raise TypingError("its result is a tuple, so it must assign {out0}, {out1}...")

    def _check_numbered(self, field: str) -> None:
        name = re.split("[!:]", field)[0]
        if name.isdecimal() and int(name) < len(self._owners):
            self.unread.discard(self._owners[int(name)])
        elif name not in self._outputs:
            raise ValueError(f"{{{field}}} is none of {self._placeholders()}")
        f"{{{field}}}".format(*[""] * len(self._owners), **dict.fromkeys(self._outputs, ""))

    def _placeholders(self) -> str:
        counts = {"arg": len(self._args), "": len(self._owners), "out": len(self._outputs)}
        ranges = [
            f"{{{stem}0}} to {{{stem}{count - 1}}}" if count > 1 else f"{{{stem}0}}"
            for stem, count in counts.items()
            if count
        ]
        return f"its placeholders ({', '.join(ranges) or 'it has none'})"

    def _argument(self, position: int, path: str) -> tuple[Type, int]:
        name = f"arg{position}"
        if position >= len(self._args):
            raise ValueError(f"{{{name}{path}}} is none of {self._placeholders()}")
        self.unread.discard(position)
        value = self._args[position]
        for step in _STEP.finditer(path):
            parts = self._parts(value)
            if step[0] not in parts:
                known = [key for key in parts if not key.startswith("[-")]
                raise TypingError(
                    f"{name}, of type {value.type}, has no part {step[0]}: it has "
                    f"{', '.join(known) or 'none'}"
                )
            name, value = name + step[0], parts[step[0]]
        return self._whole(value, name)

    def _parts(self, value: Value) -> dict[str, Value]:
        """Return the parts of a value, by how Python spells them."""
        b, t = self._b, value.type
        if isinstance(t, types.Array):
            view = View.of(value)
            return {
                ".data": scalar(view.data),
                ".shape": make_tuple(map(scalar, view.shape)),
                ".strides": make_tuple(map(scalar, b.strides(view))),
                ".size": scalar(b.mul(*view.shape)),
                ".ndim": scalar(index(t.ndim)),
                ".itemsize": scalar(index(t.dtype.itemsize)),
            }
        if isinstance(t, Aggregate) and t is not types.tensor_map:
            items = value.items
            fields = zip(field_names(t), items, strict=False)
            numbered = {f"[{i}]": items[i] for i in range(-len(items), len(items))}
            return numbered | {f".{field}": item for field, item in fields}
        if isinstance(t, types.Optional):
            return {".present": scalar(value.atom), ".value": Value(t.type, value.atoms[1:])}
        if isinstance(t, types.CPointer) and t.addrspace:
            width = types.uint64 if t.addrspace == "global" else types.uint32
            return {".address": scalar(b.op(oc.SPACE_ADDRESS, width, value.atom))}
        if isinstance(t, types.Complex):
            return dict(zip((".real", ".imag"), map(scalar, b.parts(value.atom)), strict=True))
        return {}

    def _whole(self, value: Value, name: str) -> tuple[Type, int]:
        """Add the operands of the value as linked C++ gets it. Return its type, and the first."""
        if isinstance(value.type, types.Optional):
            raise TypingError(f"{name} may be None: use {{{name}.present}} and {{{name}.value}}")
        if value.type is types.none:
            raise TypingError(f"{name} is None, which has no value in C++")
        if value.type is types.tensor_map:
            value = value.items[0]
        t, first = as_foreign(value.type), len(self.operands)
        self.operands += self._b.convert(value, t).atoms
        list(foreign_items(t))  # It refuses what C++ has no form for.
        return t, first
