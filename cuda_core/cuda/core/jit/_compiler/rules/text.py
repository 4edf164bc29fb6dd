"""Text made of constant strings and run-time numbers, for print and for exceptions' messages."""

from __future__ import annotations

import re
from typing import Any

from cuda.core.jit import _language as cuda
from cuda.core.jit import types
from cuda.core.jit._compiler import ir, limits
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import operations
from cuda.core.jit._compiler.lowering.builder import Builder
from cuda.core.jit._compiler.lowering.registry import rule
from cuda.core.jit._compiler.lowering.values import (
    NONE,
    Bundle,
    Value,
    bundle,
    known_str,
    make_tuple,
    python_object,
    scalar,
    static,
)
from cuda.core.jit.errors import TypingError

# A text is a bundle of strings and of fields; a field is a bundle of a value and its format.
_TEXT, _FIELD = str, format
_SPEC = r"([<>]?)([-+ ]?)(0?\d{0,3}(?:\.\d{1,2})?)([deEfFgGxX]?)"
_PERCENT = r"(?s)%([-+ 0-9.]*)l*(.)"
_PRINTF_ARGUMENTS = 32
_TRIPLES = (cuda.threadIdx, cuda.blockIdx, cuda.blockDim, cuda.gridDim)


def is_text(value: Value) -> bool:
    return value.tagged(_TEXT) or isinstance(getattr(value.type, "value", None), str)


def formatted(value: Value, spec: Value) -> Value:
    """Return the text for ``{value:spec}``."""
    wanted = known_str(spec, "a format")
    if re.search(r"\d{6}", wanted):
        raise TypingError(f"the format {wanted!r} is too wide")
    try:
        return static(format(python_object(value), wanted))
    except KeyError:
        value = value.numeric
        if re.fullmatch(_SPEC, wanted) and (not wanted or value.kind in "biuf"):
            return value if is_text(value) else bundle(_TEXT, bundle(_FIELD, value, spec))
    except (TypeError, ValueError):
        pass
    raise TypingError(f"kernels cannot format {value.type} as {wanted!r}")


def concatenate(texts: list[Value]) -> Value:
    pieces = [piece for text in texts for piece in (text.items if text.tagged(_TEXT) else [text])]
    if any(piece.tagged(_FIELD) for piece in pieces):
        return bundle(_TEXT, *pieces)
    if sum(len(piece.type.value) for piece in pieces) > limits.TEXT_CHARACTERS:
        raise limits.LimitError(f"a string holds at most {limits.TEXT_CHARACTERS} characters")
    return static("".join(piece.type.value for piece in pieces))


def percent(b: Builder, template: Value, values: Value) -> Value:
    """Return the text for ``template % values``."""
    items = (
        values.items if isinstance(values.type, types.Tuple) and not values.is_list else [values]
    )
    first, *rest = re.split(_PERCENT, known_str(template, "a format"))
    if sum(letter != "%" for letter in rest[1::3]) != len(items):
        raise TypingError(f"the format does not take {len(items)} values")
    pieces = [static(first)]
    for flags, letter, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        pieces += [static("%") if letter == "%" else _converted(b, items.pop(0), flags, letter)]
        pieces += [static(after)]
    return concatenate(pieces)


def _converted(b: Builder, value: Value, flags: str, letter: str) -> Value:
    """Return the text for one conversion of a ``%`` format."""
    if letter in "diu":
        letter, value = "d", b.convert(value, types.int64) if value.kind in "bf" else value
    side = "<" if "-" in flags else ">" if flags and letter in "sr" else ""
    return formatted(value, static(side + flags.replace("-", "") + letter.strip("sr")))


def exception_argument(value: Value) -> Any:
    """Return the value in the form that ``Builder.throw`` takes."""
    if value.tagged(_TEXT):
        return [exception_argument(p.items[0] if p.tagged(_FIELD) else p) for p in value.items]
    try:
        return python_object(value)
    except KeyError:
        if value.numeric.kind not in "biufc":
            raise TypingError(f"an exception cannot carry {value.type}") from None
        return value.atom


class _Printf:
    """Gathers text, and numbers with their conversions, for one operation."""

    def __init__(self, b: Builder) -> None:
        self.b = b
        self.pieces: list[str | tuple[str]] = []
        self.atoms: list[ir.Atom] = []

    def text(self, text: str) -> None:
        self.pieces.append(text)

    def field(self, conversion: str, atom: ir.Atom) -> None:
        if len(self.atoms) == _PRINTF_ARGUMENTS:
            self.flush()
        self.pieces.append((conversion,))
        self.atoms.append(atom)

    def flush(self) -> None:
        signature = ir.signature_of(self.atoms, [])
        opcode = ir.Opcode("print", signature, oc.WRITE, family="print", detail=self.pieces)
        if any(self.pieces):
            self.b.emit(opcode, [], *self.atoms)
        self.pieces, self.atoms = [], []

    def number(self, value: Value, spec: str) -> None:
        side, sign, size, letter = re.fullmatch(_SPEC, spec).groups()  # type: ignore[union-attr]
        flags = "-" * (side == "<") + sign.strip("-") + size
        b = self.b
        if value.kind == "f" or letter in set("eEfFgG"):
            letter = letter if letter in set("eEfFgG") else "g" if "." in flags else "f"
            self.field(flags + letter, b.cast(value.atom, types.float64))
        elif value.kind == "b" and not spec:
            self.field("s", value.atom)
        else:
            unsigned = value.kind == "u"
            letter = letter if letter in set("xX") else "u" if unsigned else "d"
            self.field(
                f"{flags}ll{letter}", b.cast(value.atom, types.uint64 if unsigned else types.int64)
            )

    def member(self, value: Value) -> None:
        if isinstance(value.atom, ir.Const):
            self.text(str(python_object(value)))
        elif value.numeric is not value:
            self.value(value.numeric)
        else:
            raise TypingError(f"print cannot show {value.type}{value.hint}")

    def value(self, value: Value, spec: str = "") -> None:
        t = value.type
        if value.tagged(_TEXT):
            for piece in value.items:
                self.value(piece)
        elif value.tagged(_FIELD):
            self.value(value.items[0], value.items[1].type.value)
        elif isinstance(t, types.Constant) and any(t.value is name for name in _TRIPLES):
            axes = [operations.get_attribute(self.b, value, axis) for axis in "xyz"]
            self.value(make_tuple(axes))
        elif isinstance(t, types.Constant | types.NoneType):
            self.text(str(python_object(value)))
        elif isinstance(t, types.EnumMember):
            self.member(value)
        elif isinstance(t, types.Tuple):
            self.text("[" if value.is_list else "(")
            for position, item in enumerate(value.items):
                self.text(", " * bool(position))
                self.value(item)
            self.text("]" if value.is_list else ",)" if len(t) == 1 else ")")
        elif isinstance(t, types.Optional):
            self.flush()
            for truth, shown in (
                (value.atom, Value(t.type, value.atoms[1:])),
                (self.b.negate(value.atom), NONE),
            ):
                with self.b.when(truth):
                    self.value(shown)
                    self.flush()
        elif value.kind == "c":
            for before, part, sign in zip(
                ("(", ""), self.b.parts(value.atom), ("", "+"), strict=True
            ):
                self.text(before)
                self.number(scalar(part), sign + "f")
            self.text("j)")
        elif value.kind in "biuf":
            self.number(value, spec)
        elif value.known is not None:
            self.text(str(python_object(value)))
        elif isinstance(t, types.Scalar):
            cure = "its count, np.int64(x)" if value.kind in "mM" else "its characters' codes"
            raise TypingError(f"print cannot show {t}: print {cure}")
        else:
            raise TypingError(f"print cannot show {t}: print its elements")


@rule(print)
def _print(
    b: Builder,
    *values: Value,
    sep: Value | None = None,
    end: Value | None = None,
    flush: Value = NONE,
) -> Value:
    out = _Printf(b)
    for position, value in enumerate(values):
        if position:
            out.text(known_str(sep, "sep") if sep else " ")
        out.value(value)
    out.text(known_str(end, "end") if end else "\n")
    out.flush()
    return NONE


@rule(str)
def _str(b: Builder, value: Value) -> Value:
    return formatted(value, static(""))


@rule(repr)
def _repr(b: Builder, value: Value) -> Value:
    try:
        return static(repr(python_object(value)))
    except KeyError:
        return formatted(value, static(""))


@operations.binary_rule("+%", [types.Constant | Bundle])
def _binary(b: Builder, sign: str, x: Value, y: Value) -> Any:
    if is_text(x) and sign == "%":
        return percent(b, x, b.not_none(y))
    return concatenate([x, y]) if is_text(x) and is_text(y) else NotImplemented
