"""Dataclasses: as values under the topic "structs", and shared and written under "references"."""

from __future__ import annotations

from fuzzer.grammar import CORE, KIND, STATEMENT, add, always, hole, production
from fuzzer.kinds import BOOL, INT, Kind
from fuzzer.productions.control import loop
from fuzzer.writer import Variable, Writer, indent

CELL = Kind("cell", "note(log, {0}.total)")
BOX = Kind(
    "box",
    "note(log, {0}.first.total); note(log, {0}.second.total); note(log, {0}.count); "
    "note(log, {0}.spare.total if {0}.spare else -1)",
)

hole("cell")(lambda w, _: w.expression(CELL))
hole("box")(lambda w, _: w.expression(BOX))
hole("small")(lambda w, _: w.fill("np.int64({int} % 50)"))

add(CELL, CORE, {"{name}": 12, "Cell({1 2 9})": 1, "Cell({small}, {4 6})": 1}, leaf=True)
add(BOX, CORE, {"{name}": 12, "Box({cell})": 1, "Box({cell}, {cell})": 1}, leaf=True)

_CELLS = {
    "Cell(y={small}, x={small})": 1,
    "({cell} + {cell})": 2,
    "({2 3} * {cell})": 0.5,
    "{box}.{first second}": 5,
    "({box}.spare or {cell})": 1,
    "replace({cell}, y={small})": 0.7,
    "copy.copy({cell})": 0.7,
    "{min max}({cell}, {cell})": 1,
    "({cell}, {cell})[{int} % 2]": 2,
    "pick({cell}, {cell}, {bool})": 2,
}
_BOXES = {"Box({cell}, {cell}, {cell})": 1, "Fixed({box}, {small}).box": 1, "copy.copy({box})": 1}

for _topic, _weight in (("structs", 1), ("references", 3)):
    add(KIND, _topic, {always(CELL): 4 * _weight, always(BOX): 3 * _weight})
    add(CELL, _topic, _CELLS)
    add(BOX, _topic, _BOXES)
    add(INT, _topic, {"{cell}.{x y total}": 6, "{box}.count": 1})
    add(BOOL, _topic, {"({cell} {comparison} {cell})": 3, "({box}.spare {== !=} {cell})": 1})

add(CELL, "references", {"{cell}.absorb({cell})": 3, "{box}.turn()": 2})
add(INT, "references", {"{cell}.bump()": 5})
add(BOOL, "references", {"({cell} is {cell})": 3, "({box}.spare is not {cell})": 1})
add(
    STATEMENT,
    "references",
    {
        "{cell}.{x y} = {small}": 12,
        "{cell}.y += {1 2}": 4,
        "{box}.{first second spare} = {cell}": 10,
        "{box}.spare = None": 1,
        "{cell}.absorb({cell})": 6,
        "{box}.turn()": 4,
        "{target} = {same}": 8,
        "{target} += {same}": 2,
        "{target}, {other_target} = {same}, {name}": 4,
    },
    leaf=True,
    about=always(CELL),
)


@production(STATEMENT, "references", 20, leaf=True)
@production(STATEMENT, "structs", 5, leaf=True)
def _declaration(w: Writer, _: Kind) -> str:
    kind = w.rng.choice((CELL, CELL, BOX))
    value = w.expression(kind)
    return f"{w.declare(Variable(w.fresh('v'), kind))} = {value}"


@production(STATEMENT, "references", 6)
def _for_each(w: Writer, _: Kind) -> str:
    item = Variable(w.fresh("v"), CELL)
    return loop(w, w.fill(f"for {item.name} in ({{cell}}, {{cell}})"), item)


@production(STATEMENT, "references", 6, leaf=True)
def _carried(w: Writer, _: Kind) -> str:
    """The object of one round is still in use when the next round has made its own."""
    kept, made, i = w.fresh("v"), w.fresh("v"), w.fresh("i")
    steps = [
        f"{made} = {{cell}} + Cell({i})",
        f"{made}.absorb({kept})",
        f"if {i} {{== !=}} 1:\n    {kept} = {made}\n    {{pass continue}}",
        f"{made}.y = {{small}}",
    ]
    text = w.fill(f"{kept} = {{cell}}\nfor {i} in range(4):\n{indent(steps)}")
    w.declare(Variable(kept, CELL))
    return text
