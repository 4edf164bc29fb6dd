"""Answers, for the whole program, whether two pointers can lead into the same memory."""

from __future__ import annotations

from collections import defaultdict

from cuda.core.jit._compiler import ir
from cuda.core.jit._compiler.ir import opcodes as oc
from cuda.core.jit._compiler.passes.pointers import pointers_among
from cuda.core.jit.types import boolean

#: A set of regions is a bit mask. One bit is for all the memory that the program is given.
_GIVEN, _ANYWHERE = 1, -1
_DERIVING = (oc.COPY, oc.SELECT, oc.OFFSET, oc.BYTE_OFFSET, oc.CAST)


def decide_aliasing(functions: list[ir.Function]) -> None:
    """Replace each MAY_ALIAS by its answer."""
    bits: dict[object, int] = {}
    regions: dict[ir.Atom, int] = defaultdict(int, dict.fromkeys(functions[-1].params, _GIVEN))
    flows: dict[object, list[object]] = defaultdict(list)
    questions = []

    def region(place: object) -> int:
        return 2 << bits.setdefault(place, len(bits))

    for function in functions:
        for stmt in ir.walk(function.body):
            given, made = pointers_among(stmt.args), pointers_among(stmt.dests)
            for arg in given:
                if isinstance(arg, ir.Const):
                    is_own = getattr(arg.value, "space", "dynamic") != "dynamic"
                    regions[arg] = region(arg.value) if is_own else _GIVEN
            match stmt:
                case ir.Return():
                    for position, arg in enumerate(stmt.args):
                        flows[arg].append((function, position))
                case ir.Call(callee=callee):
                    for arg, param in zip(stmt.args, callee.params, strict=True):
                        flows[arg].append(param)
                    for position, dest in enumerate(stmt.dests):
                        flows[callee, position].append(dest)
                case ir.Op(opcode=oc.MAY_ALIAS):
                    questions.append(stmt)
                case ir.Op(opcode=opcode) if opcode in _DERIVING and given:
                    for arg in given:
                        flows[arg] += made
                case ir.Op(opcode=opcode):
                    for dest in made:
                        regions[dest] |= region(stmt) if opcode is oc.DATA else _ANYWHERE
    _spread(regions, flows)
    for op in questions:
        answer = bool(regions[op.args[0]] & regions[op.args[1]])
        op.opcode, op.args = oc.COPY, [ir.Const(boolean, answer)]


def _spread(regions: dict, flows: dict[object, list[object]]) -> None:
    work = list(regions)
    while work:
        source = work.pop()
        for dest in flows.get(source, ()):
            if regions[source] & ~regions[dest]:
                regions[dest] |= regions[source]
                work.append(dest)
