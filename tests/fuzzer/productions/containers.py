"""Tuples, named tuples, comprehensions and iterators."""

from __future__ import annotations

from fuzzer.grammar import ANY, CORE, KIND, STATEMENT, add, always, hole, production
from fuzzer.kinds import BOOL, INT, PAIR, POINT, Kind
from fuzzer.productions.control import counter, loop
from fuzzer.writer import Variable, Writer, indent

add(KIND, "tuples", {always(PAIR): 3, always(POINT): 3})

add(PAIR, CORE, {"{name}": 4, "({variable_int}, {int})": 2}, leaf=True)
add(
    PAIR,
    "tuples",
    {
        "({int}, {int})": 3,
        "{pair}[::-1]": 1,
        "({pair} + {pair})[1:3]": 1,
        "({int}, *{pair})[:2]": 1,
        "(({int},) * 2)": 0.5,
        "divmod({int}, {divisor})": 1,
        "tuple({point})": 1,
    },
)
add(POINT, CORE, {"{name}": 4, "Point({variable_int})": 1, "ORIGIN": 0.5}, leaf=True)
add(POINT, "tuples", {"Point({int}, {int})": 3, "Point(y={int}, x={int})": 2, "Point(*{pair})": 1})
add(
    INT,
    "tuples",
    {
        "{pair}[{0 1 -1 -2}]": 3,
        "{pair}[{int} % 2]": 2,
        "{point}.{x y}": 4,
        "{point}[{bool}]": 1,
        "{sum min max len}({pair})": 2,
        "({pair}, {point})[{0 1}][{0 1}]": 1,
        "(Crossed({int}, {int}) + Crossed(*{pair}))[{0 1 -1}]": 0.15,
    },
)
add(
    BOOL,
    "tuples",
    {
        "({pair} {comparison} {pair})": 3,
        "({point} {== != <} {pair})": 1,
        "({int} in {pair})": 2,
        "({int} not in ({literal}, {int}, {literal}))": 1,
    },
)
add(ANY, "tuples", {"({same}, {same})[{int} % 2]": 0.7})
add(
    STATEMENT,
    "tuples",
    {
        "{target}, {other_target} = {pair}": 2,
        "{other_target}, {target} = {point}": 1,
        "{target}, (_, {other_target}) = {int}, {pair}": 0.7,
        "*_, {target} = {int}, *{pair}": 0.5,
    },
    leaf=True,
)

# Comprehensions. Their number of items is a constant, and their variable often hides another.

add("items", CORE, {"range({1 2 3})": 3, "TAPS": 0.5, "({variable_int}, {int})": 2}, leaf=True)
add("items", CORE, {"{pair}": 2, "reversed({pair})": 0.5})


def _comprehension(w: Writer, element: str, items: str = "{items}", condition: str = "") -> str:
    name = counter(w, hides=True).name
    with w.at(in_comprehension=True):
        clauses = f" for {name} in {w.fill(items)}"
        w.declare(Variable(name, INT, assignable=False))
        if items == "{items}" and w.rng.random() < 0.2:
            inner = w.fresh("i")
            second = (f"range(3) if {inner} != {{0 1}}", f"({name}, {{natural}})")
            clauses += w.fill(f" for {inner} in {w.rng.choice(second)}")
            w.declare(Variable(inner, INT, assignable=False))
        return w.fill(element.replace("@", name)) + clauses + w.fill(condition)


hole("each_int")(lambda w, _: _comprehension(w, "@ {+ - * ^} {int}"))
hole("each_of_two")(lambda w, _: _comprehension(w, "@ {+ - ^} {int}", "{pair}"))
hole("each_lazily")(lambda w, _: _comprehension(w, "@ {+ - ^} {int}", "{uniform}"))
hole("some_tests")(lambda w, _: _comprehension(w, "note(log, @) % 3", condition=" if {bool}"))
hole("each_test")(lambda w, _: _comprehension(w, "note(log, @) {comparison} {int}"))

add(INT, "comprehensions", {"{sum min max}([{each_int}])": 6, "{sum min max}({each_int})": 6})
add(INT, "comprehensions", {"[{each_int}][{0 -1}]": 2, "total(*[{each_int}])": 1})
add(INT, "comprehensions", {"{sum add_up}({each_lazily})": 3})
add(BOOL, "comprehensions", {"{any all}({some_tests})": 4, "{any all}({each_lazily})": 1})
add(PAIR, "comprehensions", {"tuple({each_of_two})": 4})
add(BOOL, "comprehensions", {"{any all}({each_test})": 12, "{any all}([{each_test}])": 3})

# Iterators

add("iterable", CORE, {"{range}": 2, "{items}": 1}, leaf=True)
add("reversible", CORE, {"{range}": 1, "{pair}": 1}, leaf=True)
add("iterable", "iterators", {"reversed({reversible})": 2, "{int_vector}[:3]": 3}, leaf=True)
add("iterator", CORE, {"enumerate({iterable})": 2, "enumerate({iterable}, {int})": 1}, leaf=True)
# A tuple of mixed types is unrolled, so what it is zipped with needs a constant length too.
add("uniform", CORE, {"{range}": 1, "{int_vector}[:3]": 1, "reversed({range})": 0.5}, leaf=True)
add("iterator", CORE, {"zip({uniform}, {uniform})": 2, "zip({items}, {items})": 1}, leaf=True)
add("iterator", CORE, {"np.ndindex(2, {1 2})": 0.5}, leaf=True)
add("iterable", "comprehensions", {"({each_lazily})": 2})
add(INT, "iterators", {"add_up({iterable})": 1, "sum({iterable})": 2, "len({range})": 1})
add(BOOL, "iterators", {"({int} in {range})": 2, "{any all}({iterable})": 2, "bool({range})": 0.2})


def _loop_over_pairs(w: Writer, iterator: str) -> str:
    first, second = counter(w), Variable(w.fresh("i"), INT)
    return loop(w, f"for {first.name}, {second.name} in {iterator}", first, second)


@production(STATEMENT, "iterators", 4)
def _for_each(w: Writer, _: Kind) -> str:
    items, target = w.fill("{iterable}"), counter(w)
    return loop(w, f"for {target.name} in {items}", target)


@production(STATEMENT, "iterators", 4)
def _for_each_pair(w: Writer, _: Kind) -> str:
    return _loop_over_pairs(w, w.fill("{iterator}"))


@production(STATEMENT, "iterators", 2)
def _kept_iterator(w: Writer, _: Kind) -> str:
    """It has its operands from when it was made, and it goes on from where it was left."""
    name = w.fresh("it")
    lines = [w.fill(f"{name} = {{iterator}}"), *w.statements(1, 1)]
    if w.rng.random() < 0.15:
        lines.append(f"for _ in {name}:\n{indent(['break'])}")
    return "\n".join([*lines, _loop_over_pairs(w, name)])


add(
    STATEMENT,
    "comprehensions",
    {"note(log, {any all}(({target} := note(log, item)) % 3 for item in {outermost}))": 1},
    leaf=True,
)


@hole("outermost")
def _outermost(w: Writer, _: Kind) -> str:
    """Return an iterable for a comprehension, where Python allows no ``:=``."""
    with w.at(in_comprehension=True):
        return w.expression(PAIR)


@production(STATEMENT, "comprehensions", 0.7)
def _kept_generator(w: Writer, _: Kind) -> str:
    """Its elements are computed when they are asked for, from the variables as they are then."""
    name = w.fresh("it")
    lines = [w.fill(f"{name} = ({{each_int}})"), *w.statements(1, 1)]
    return "\n".join([*lines, f"note(log, sum({name}))"])
