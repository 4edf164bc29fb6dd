"""Allocated arrays that change hands: under branches, loops, calls, tuples and exceptions.

These outweigh the other productions, since a wrong reference count needs several in a row to show.
"""

from __future__ import annotations

from fuzzer import kinds
from fuzzer.grammar import KIND, STATEMENT, add, production
from fuzzer.kinds import Kind, vector, vectors
from fuzzer.productions.control import loop
from fuzzer.writer import Variable, Writer, indent

_OWNED = vector("int64", 2)
_TWO = vectors("int64", 2)


def _owned(*_: object) -> Kind:
    return _OWNED


add(KIND, "ownership", {_owned: 30, lambda *_: _TWO: 10})
add(
    "vector",
    "ownership",
    {
        "({same} if {bool} else {same})": 4,
        "pick({same}, {same}, {bool})": 3,
        "first({same}, {same})": 3,
        "halves({same}, {int})[{0 1}]": 4,
        "copied({same}, {int} % 3)": 2,
        "{vectors}[{0 1}]": 4,
    },
)
add("vectors", "ownership", {"halves({vector}, {int})": 5, "({vector}, {same}[0])": 3})
add(
    STATEMENT,
    "ownership",
    {
        "{target} = {same}": 30,
        "{target}, {other_target} = {same}, {name}": 10,
        "{target}, {other_target} = {vectors}": 10,
        "{same}[-1] = {int}": 8,
        "note(log, {same}[0])": 8,
    },
    leaf=True,
    about=_owned,
)
add(STATEMENT, "ownership", {"{target} = {same}": 8}, leaf=True, about=lambda _: _TWO)
add(STATEMENT, "ownership", {"if {bool}:\n{block}\nelse:\n{block}": 12})


@production(STATEMENT, "ownership", 25, leaf=True)
def _declaration(w: Writer, _: Kind) -> str:
    kind = _TWO if w.rng.random() < 0.25 else _OWNED
    value = w.expression(kind)
    return f"{w.declare(Variable(w.fresh('v'), kind))} = {value}"


@production(STATEMENT, "ownership", 12)
def _for(w: Writer, _: Kind) -> str:
    return loop(w, w.fill("for _ in {range}"))


@production(STATEMENT, "ownership", 10, leaf=True)
def _carried(w: Writer, _: Kind) -> str:
    """The array of one round is still read after the next round has made its own."""
    kept, made, i = w.fresh("v"), w.fresh("v"), w.fresh("i")
    steps = [
        f"{made} = np.full({{extent}}, {i} + {{natural}})",
        f"note(log, {kept}[0])",
        f"if {i} {{== !=}} 1:\n    {kept} = {made}[{{: ::-1}}]\n    {{pass continue}}",
        f"{made}[0] = {{int}}",
    ]
    text = w.fill(f"{kept} = {{same}}\nfor {i} in range(4):\n{indent(steps)}", _OWNED)
    w.declare(Variable(kept, _OWNED))
    return text


@production(STATEMENT, "ownership", 8)
def _for_each_array(w: Writer, _: Kind) -> str:
    return loop(w, w.fill("for {target} in {vectors}", _OWNED))


@production(STATEMENT, "ownership", 6)
def _for_each_item(w: Writer, _: Kind) -> str:
    item = Variable(w.fresh("i"), kinds.INT)
    return loop(w, w.fill(f"for {item.name} in {{same}}[:2]", _OWNED), item)


@production(STATEMENT, "ownership", 5, leaf=True)
def _optional_array(w: Writer, _: Kind) -> str:
    name = w.fresh("v")
    head = w.fill(f"if ({name} := maybe({{same}}, {{bool}})) is not None:", _OWNED)
    return f"{head}\n{indent([w.fill(f'{name}[{{index}}] += {{int}}', _OWNED)])}"
