"""Reads the placeholders in the spelling of an intrinsic, and makes an opcode's template of it."""

from __future__ import annotations

import itertools
import re
import string
from collections.abc import Iterator, Sequence

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.cpp import abi
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.values import Value, View, index, make_tuple, scalar
from cuda.core.jit.errors import TypingError

_ARGUMENT = re.compile(r"arg(\d+)((?:\.\w+|\[-?\d+\])*)", re.ASCII)
_STEP = re.compile(r"\.(\w+)|\[(-?\d+)\]")
_BRACES = "Write a brace of C++ twice: {{ and }}"


def escaped(text: str) -> str:
    """Double the braces of C++. The characters 0 and 1 stand for those of a placeholder."""
    return text.replace("{", "{{").replace("}", "}}").replace("\0", "{").replace("\1", "}")


class Template:
    """A spelling, with each placeholder turned into the numbers of operands.

    Attributes:
        operands: The parts of the arguments in order, which ``{0}``, ``{1}``... number, and then
            whatever else the spelling needs.
        sources: Declarations that ``text`` needs.
        unread: The positions of the arguments of which the spelling reads no part.
    """

    def __init__(self, b: Builder, spelling: str, args: Sequence[Value], results: int) -> None:
        self._b, self._args = b, args
        self._outputs = [f"out{i}" for i in range(results)] if results > 1 else []
        self._owners = [position for position, arg in enumerate(args) for _ in arg.atoms]
        self.operands: list[ir.Atom] = [atom for arg in args for atom in arg.atoms]
        self.sources: list[str] = []
        self.unread = set(self._owners)
        try:
            self.text = "".join(self._pieces(spelling))
            self.text.format(*[""] * len(self.operands), **dict.fromkeys(self._outputs, ""))
        except (ValueError, LookupError) as error:
            raise TypingError(f"{error}. {_BRACES}") from None
        if self._outputs and "{out0}" not in self.text:
            raise TypingError("its result is a tuple, so it must assign {out0}, {out1}...")

    def _pieces(self, spelling: str) -> Iterator[str]:
        unnumbered = itertools.count()
        for literal, field, form, conversion in string.Formatter().parse(spelling):
            yield literal.replace("{", "{{").replace("}", "}}")
            if field is None:
                continue
            field = field or str(next(unnumbered))
            suffix = (f"!{conversion}" if conversion else "") + (f":{form}" if form else "")
            if (found := _ARGUMENT.fullmatch(field)) and not suffix:
                yield self._argument(int(found[1]), found[2])
                continue
            if field.isdecimal() and int(field) < len(self._owners):
                self.unread.discard(self._owners[int(field)])
            elif field not in self._outputs:
                raise ValueError(f"{{{field}{suffix}}} is none of {self._placeholders()}")
            yield f"{{{field}{suffix}}}"

    def _placeholders(self) -> str:
        counts = {"arg": len(self._args), "": len(self._owners), "out": len(self._outputs)}
        ranges = [
            f"{{{stem}0}} to {{{stem}{count - 1}}}" if count > 1 else f"{{{stem}0}}"
            for stem, count in counts.items()
            if count
        ]
        return f"its placeholders ({', '.join(ranges) or 'it has none'})"

    def _argument(self, position: int, path: str) -> str:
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
        if isinstance(t, types.Tuple):
            items = value.items
            fields = zip(getattr(t.cls, "_fields", ()), items, strict=False)
            numbered = {f"[{i}]": items[i] for i in range(-len(items), len(items))}
            return numbered | {f".{field}": item for field, item in fields}
        if isinstance(t, types.Optional):
            return {".present": scalar(value.atom), ".value": Value(t.type, value.atoms[1:])}
        if isinstance(t, types.Complex):
            return dict(zip((".real", ".imag"), map(scalar, b.parts(value.atom)), strict=True))
        return {}

    def _whole(self, value: Value, name: str) -> str:
        """Return the value as linked C++ gets it: an array or a tuple is a struct."""
        if isinstance(value.type, types.Optional):
            raise TypingError(f"{name} may be None: use {{{name}.present}} and {{{name}.value}}")
        if value.type is types.none:
            raise TypingError(f"{name} is None, which has no value in C++")
        t, first = abi.general(value.type), len(self.operands)
        self.operands += self._b.convert(value, t).atoms
        self.sources.append(abi.declare_tuple(t))
        text = escaped(abi.pack(t, (f"\0{i}\1" for i in range(first, len(self.operands)))))
        # The parentheses hide a struct's commas from a macro.
        return f"({text})" if isinstance(t, types.Array | types.Tuple) else text
