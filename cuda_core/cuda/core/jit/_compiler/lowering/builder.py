"""Appends typed operations to a function. Rules build their code through this."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from typing import Any

from cuda.core.jit import types
from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.interface import RaiseSite, RunTimeValue
from cuda.core.jit._compiler.ir import Atom, Const, Slot
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.lowering import registry
from cuda.core.jit._compiler.lowering.registry import Hook
from cuda.core.jit._compiler.lowering.unit import Unit
from cuda.core.jit._compiler.lowering.values import (
    Value,
    View,
    as_parameter,
    fingerprint,
    index,
    zero,
)
from cuda.core.jit._typing import numbers
from cuda.core.jit._typing.compounds import OWNER
from cuda.core.jit.errors import TypingError
from cuda.core.jit.types import Scalar, Type, boolean, float32, float64, int64

_STORED_AS = {"b": boolean, "i": int64, "u": types.uint64, "f": float64}


class PathEnds(Exception):
    """Control does not go on from here: it has jumped, returned or raised."""


class Builder:
    def __init__(self, unit: Unit, function: ir.Function) -> None:
        self.unit, self.function, self.options = unit, function, function.options
        self.weak = function.options.literals == "weak"
        self.block: ir.Block = []
        self.line = function.source.first_line
        self.site: object = None  # tells the call that is being built from others on its line
        #: Temporaries that hold a reference. The statement that made them releases them.
        self.owners: list[Slot] = []
        #: For a pointer, the one that it was last derived from: a hint, since paths may differ.
        self.origins: dict[Any, Any] = {}
        #: Pointers of views that run through that memory backwards or transposed.
        self.reordered: set[Atom] = set()
        self.warnings: list[tuple[int, str]] = []  # each with its line

    # Operations on atoms

    def emit(self, opcode: ir.Opcode, dests: list[Slot], *args: Atom, exact: bool = False) -> None:
        self.unit.spend()
        self.block.append(ir.Op(self.line, dests, list(args), opcode=opcode, exact=exact))

    def op(self, opcode: ir.Opcode, t: Any, *args: Atom, exact: bool = False) -> Atom:
        """Return the result of an operation: a constant if it can be computed now."""
        if opcode.fold and Slot not in map(type, args) and isinstance(t, Scalar):
            with contextlib.suppress(ArithmeticError, ValueError, TypeError):
                number = opcode.fold(*(a.value for a in args))  # type: ignore[union-attr]
                if number is not None:
                    return Const(t, t._format.encode(number))
        result = Slot(t)
        self.unit.spend()  # As `emit` does: this is too frequent to pay for that call.
        self.block.append(ir.Op(self.line, [result], list(args), opcode=opcode, exact=exact))
        return result

    def temporary(self, t: Type) -> Slot:
        slot = Slot(t)
        if t is OWNER:
            self.owners.append(slot)
        return slot

    def variable(self, initial: Atom) -> Slot:
        """Return a new slot that starts with this value."""
        slot = self.temporary(initial.type)
        self.assign(slot, initial)
        return slot

    def assign(self, slot: Slot, atom: Atom) -> None:
        self.emit(oc.COPY, [slot], atom)
        if isinstance(slot.type, types.CPointer):
            self.origins[slot] = self.origin(atom)
            (self.reordered.add if atom in self.reordered else self.reordered.discard)(slot)

    def reorder(self, pointer: Atom) -> Atom:
        """Return the same address, marked as that of a view in another order."""
        marked = self.variable(pointer)
        self.reordered.add(marked)
        return marked

    def origin(self, pointer: Atom) -> object:
        return pointer.value if isinstance(pointer, Const) else self.origins.get(pointer, pointer)

    def snapshot(self, value: Value) -> Value:
        """Return the value in a form that later assignments to variables leave alone."""
        params = self.function.params
        atoms = [
            self.variable(a) if isinstance(a, Slot) and a.name and a not in params else a
            for a in value.atoms
        ]
        return Value(value.type, tuple(atoms))

    def add(self, a: Atom, b: Atom) -> Atom:
        """Add offsets or extents, which cannot overflow."""
        if isinstance(a, Const) and a.value == 0:
            return b
        if isinstance(b, Const) and b.value == 0:
            return a
        return self.op(oc.ADD, int64, a, b, exact=True)

    def mul(self, *factors: Atom) -> Atom:
        """Multiply offsets or extents, which cannot overflow."""
        product: Atom = index(1)
        for factor in factors:
            a, b = (product, factor) if isinstance(product, Const) else (factor, product)
            if isinstance(a, Const) and a.value in (0, 1):
                product = b if a.value else a
            else:
                product = self.op(oc.MUL, int64, product, factor, exact=True)
        return product

    def test(self, a: Atom, sign: str, b: Atom | float) -> Atom:
        b = b if isinstance(b, Slot | Const) else Const(a.type, a.type._format.encode(b))
        if a is b and not isinstance(a.type, types.Float | types.Complex):
            return Const(boolean, sign in ("==", "<=", ">="))
        return self.op(oc.COMPARISONS[sign], boolean, a, b)

    def negate(self, truth: Atom) -> Atom:
        last = self.block[-1] if self.block else None
        if isinstance(last, ir.Op) and last.dests == [truth] and truth.name is None:  # type: ignore[union-attr]
            if last.opcode is oc.NOT:
                return last.args[0]
            if last.opcode in oc.OPPOSITE and isinstance(last.args[0].type, types.Integer):
                return self.op(oc.OPPOSITE[last.opcode], boolean, *last.args)
        return self.op(oc.NOT, boolean, truth)

    def all(self, *truths: Atom) -> Atom:
        return self._logical(oc.BOTH, True, truths)

    def any(self, *truths: Atom) -> Atom:
        return self._logical(oc.EITHER, False, truths)

    def _logical(self, opcode: ir.Opcode, neutral: bool, truths: Sequence[Atom]) -> Atom:
        result: Atom = Const(boolean, neutral)
        for truth in truths:
            if isinstance(truth, Slot):
                result = (
                    self.op(opcode, boolean, result, truth) if isinstance(result, Slot) else truth
                )
            elif truth.value != neutral:
                return truth
        return result

    def select(self, truth: Atom, a: Atom, b: Atom) -> Atom:
        if isinstance(truth, Const) or ir.same(a, b):
            return b if isinstance(truth, Const) and not truth.value else a
        if a.type is not OWNER:
            return self.op(oc.SELECT, a.type, truth, a, b)
        chosen = self.variable(b)
        with self.when(truth):
            self.assign(chosen, a)
        return chosen

    def strides(self, view: View) -> tuple[Atom, ...]:
        if view.type.layout == "A":
            return view.strides
        order = 1 if view.type.layout == "F" else -1
        found: list[Atom] = [index(view.type.dtype.itemsize)]
        for extent in view.shape[::order][:-1]:
            found.append(self.mul(found[-1], extent))
        return tuple(found[::order][: len(view.shape)])

    # Control

    @contextlib.contextmanager
    def inside(self, block: ir.Block) -> Iterator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def when(self, truth: Atom) -> contextlib.AbstractContextManager[None]:
        stmt = ir.If(self.line, [], [truth], ([], []))
        self.block.append(stmt)
        return self.inside(stmt.blocks[0])

    @contextlib.contextmanager
    def counting(
        self, count: Atom, first: Atom | None = None, is_rare: bool = False
    ) -> Iterator[Slot]:
        """Repeat what is built inside for each index below ``count``, from ``first`` or 0."""
        stmt = ir.For(self.line, [Slot(int64)], [first or index(0), count, index(1)], ([], []))
        stmt.is_rare = is_rare
        self.block.append(stmt)
        with self.inside(stmt.blocks[0]):
            yield stmt.dests[0]

    def outline(
        self,
        name: str,
        key: Hashable,
        build: Callable[..., Atom | None],
        values: Sequence[Value],
        is_long: bool,
        is_rare: bool = False,
    ) -> list[Slot]:
        """Call a function whose body ``build`` makes from its arguments, and from them alone.

        Calls with one ``key`` and the same types and known numbers share that function. What it
        raises is reported at the line of the call.
        """
        options = dataclasses.replace(self.options, inline=False if is_rare else None)
        key = (name, key, options, *map(fingerprint, values))
        if (function := self.unit.outlines.get(key)) is None:
            made = [as_parameter(f"arg{i}", value) for i, value in enumerate(values)]
            function = ir.Function(
                dataclasses.replace(self.function.source, name=name),
                options,
                tuple(value.type for value in values),
                [slot for slots, _ in made for slot in slots],
                is_outlined=True,
                is_long_loop=is_long,
            )
            with self.inside(function.body):
                results = list(filter(None, [build(*(value for _, value in made))]))
                self.block.append(ir.Return(self.line, [], results))
            function.results = [result.type for result in results]
            function.result_type = next(iter(function.results), types.none)
            # A report names each line that widens, so such code is built again for each.
            widens = any(getattr(s, "opcode", None) is oc.WIDEN for s in ir.walk(function.body))
            self.unit.outlines[(key, self.line) if widens else key] = function
        atoms, dests = (
            [a for value in values for a in value.atoms],
            list(map(Slot, function.results)),
        )
        self.block.append(ir.Call(self.line, dests, atoms, callee=function))
        return dests

    def throw(self, exception: type[BaseException], *args: Any) -> None:
        """Raise. An argument is a Python object, an atom, or a list of those that forms a text."""
        atoms: list[Atom] = []

        def stored(arg: Any) -> Any:
            if isinstance(arg, list):
                return [stored(piece) for piece in arg]
            if not isinstance(arg, Slot | Const):
                return arg
            if isinstance(arg, Const):
                return arg.value
            if arg.type.kind not in _STORED_AS or len(atoms) == 4:
                raise TypingError(
                    "an exception can carry at most 4 real numbers that are not constant"
                )
            atom = self.cast(arg, _STORED_AS[arg.type.kind])
            atoms.append(
                self.op(oc.BITCAST if atom.type is float64 else oc.CAST, types.uint64, atom)
            )
            return RunTimeValue(arg.type.kind)

        site = RaiseSite(
            exception, tuple(map(stored, args)), *self.function.source.frame(self.line)
        )
        self.block.append(ir.Raise(self.line, [], atoms, site=site))

    def check(self, holds: Atom, exception: type[BaseException], *message: Any) -> None:
        """Raise, with a message made of these pieces, unless ``holds``."""
        if not isinstance(holds, Const) or not holds.value:
            with self.when(self.negate(holds)):
                self.throw(exception, list(message))

    # Values

    def integer(self, atom: Atom) -> Value:
        """Return what would be a plain int in Python, such as a length."""
        return Value(numbers.weakened(atom.type, self.weak), (atom,))

    def close(self, values: Sequence[Value], only: Container[str] | None = None) -> list[Value]:
        """Return the values as another function must get them."""
        return list(values)

    def reopen(self, values: Sequence[Value]) -> list[Value]:
        """Return what another function has returned, as this one holds it."""
        return list(values)

    def as_index(self, value: Value, what: str = "an index") -> Atom:
        value = self.present(value)
        if value.kind not in "iub":
            hint = ": use // to divide, or int()" if value.kind == "f" else value.hint
            raise TypingError(f"{what} must be an integer, got {value.type}{hint}")
        return self.cast(value.atom, int64)

    def not_none(self, value: Value) -> Value:
        """Return the value of an Optional, raising if it is None."""
        if not isinstance(value.type, types.Optional):
            return value
        self.check(value.atom, TypeError, f"expected {value.type.type}, got None")
        return Value(value.type.type, value.atoms[1:])

    def present(self, value: Value) -> Value:
        """Return what a value computes as: not None, an IntEnum's number, the array of bytes."""
        if isinstance(value.type, Scalar | types.Array):
            return value
        value = self.not_none(value)
        if (number := value.numeric) is not value:
            return Value(numbers.weakened(number.type, self.weak), number.atoms)
        return value.items[0] if value.tagged(bytes) else value

    def truth(self, value: Value) -> Atom:
        return registry.attempt(self, bool, value).atom

    def cast(self, atom: Atom, t: Scalar, implicit: bool = False) -> Atom:
        """Convert a number. ``implicit`` marks a widening that the source does not spell out."""
        given, t = atom.type, t.strong
        if given is t:
            return atom
        if not (given._is_number and t._is_number):
            return self.convert(Value(given, (atom,)), t).atom
        if given._computes_in not in (given, t):
            return self.cast(self.cast(atom, given._computes_in), t)
        if t is boolean:
            return self.test(atom, "!=", 0)
        if isinstance(t, types.Complex):
            parts = self.parts(atom) if given.kind == "c" else (atom, zero(t.underlying_float))
            return self.op(
                oc.COMPLEX, t, *(self.cast(p, t.underlying_float, implicit) for p in parts)
            )
        if given.kind == "c":
            raise TypingError(f"cannot convert {given} to {t}: take .real, .imag or abs()")
        if given.kind == "f" and t.kind in "iu" and t.itemsize < 4:
            # As in numba-cuda: stop at the limits of 16 bits, and only then wrap to 8.
            atom, half = (
                self.cast(atom, types.int32),
                types.int16 if t.kind == "i" else types.uint16,
            )
            for opcode, limit in ((oc.MAX, half.minval), (oc.MIN, half.maxval)):
                atom = self.op(opcode, types.int32, atom, Const(types.int32, limit))
        elif t._computes_in is not t:
            # Rounding twice can differ from rounding once. No float16 is large enough for that.
            if t is not types.float16 and given.itemsize >= 4 and given is not float32:
                atom = self.op(oc.TO_ODD, float32, atom)
            elif given.kind != "f":
                atom = self.cast(atom, t._computes_in)
        widens = implicit and given is float32 and t is float64
        return self.op(oc.WIDEN if widens else oc.CAST, t, atom)

    def parts(self, number: Atom) -> tuple[Atom, Atom]:
        part = number.type.underlying_float
        return self.op(oc.REAL, part, number), self.op(oc.IMAG, part, number)

    def number(self, value: Value, t: Scalar, implicit: bool = False) -> Atom:
        """Convert a value that must be a number."""
        value = self.present(value)
        if not isinstance(value.type, Scalar):
            raise TypingError(f"cannot convert {value.type} to {t.strong}{value.hint}")
        return self.cast(value.atom, t, implicit)

    def convert(self, value: Value, t: Any, implicit: bool = False) -> Value:
        """Convert to a type that a join or a signature has chosen."""
        result = (
            value if value.type is t else registry.attempt(self, Hook.CONVERT, value, t, implicit)
        )
        if result is NotImplemented:
            raise TypingError(f"cannot convert {value.type} to {t}{value.hint}")
        return result
