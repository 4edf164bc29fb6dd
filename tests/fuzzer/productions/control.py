"""Variables, branches, loops and early exits."""

from __future__ import annotations

from fuzzer.grammar import ANY, CORE, STATEMENT, Unavailable, add, hole, production
from fuzzer.kinds import INT, Kind
from fuzzer.writer import Variable, Writer, indent

hole("same")(lambda w, kind: w.expression(kind))
hole("name", repeats=True)(lambda w, kind: w.variable(kind))
hole("target", repeats=True)(lambda w, kind: w.variable(kind, to_assign=True))
hole("other_target", repeats=True)(lambda w, kind: w.variable(kind, to_assign=True))
hole("variable_int")(lambda w, _: w.variable(INT))
hole("result")(lambda w, _: w.expression(w.place.result))
hole("block")(lambda w, _: w.block())


def any_kind(w: Writer) -> Kind:
    return w.kind()


def assignable_kind(w: Writer) -> Kind:
    return w.recent([v for v in w.place.variables if v.assignable and v.kind.joins]).kind


@hole("new", repeats=True)
def _new(w: Writer, kind: Kind) -> str:
    """Declare a variable. Holes are filled from the left, so only later ones can name it."""
    return w.declare(Variable(w.fresh("v"), kind, kind.joins))


@production(STATEMENT, CORE, 7, leaf=True, about=any_kind)
def _declaration(w: Writer, kind: Kind) -> str:
    value = w.expression(kind)
    return f"{_new(w, kind)} = {value}"


add(STATEMENT, CORE, {"{target} = {same}": 4}, leaf=True, about=assignable_kind)
add(
    STATEMENT,
    CORE,
    {
        "{target}, {other_target} = {other_target}, {same}": 0.7,
        "{target} = {other_target} = {same}": 0.3,
    },
    leaf=True,
    about=assignable_kind,
)
add(
    STATEMENT,
    CORE,
    {
        "{target} {+= += -= -= *= &= |= ^=} {int}": 3,
        "{target} {//= %=} {divisor}": 0.6,
        "{target} {<<= >>=} {shift}": 0.4,
        "note(log, {int})": 2,
    },
    leaf=True,
)
add(ANY, CORE, {"({same} if {bool} else {same})": 1.5})


@production(INT, "control", 2)
def _walrus(w: Writer, kind: Kind) -> str:
    if w.place.in_comprehension:
        raise Unavailable
    return w.fill("({target} := {int})")


add(STATEMENT, CORE, {"if {bool}:\n{block}": 2, "if {bool}:\n{block}\nelse:\n{block}": 2})
add(
    STATEMENT,
    "control",
    {
        "if {int}:\n{block}\nelif {bool}:\n{block}": 1,
        "match {int} % 4:\n    case 0 | 2:\n{case}\n    case {1 3 _}:\n{case}": 1,
    },
)


@hole("case")
def _case(w: Writer, _: Kind) -> str:
    return "\n".join("    " + line for line in w.block().splitlines())


def loop(w: Writer, head: str, *targets: Variable) -> str:
    """Return a loop with this head, which binds ``targets``."""
    text = f"{head}:\n{w.block(*targets, in_loop=True)}"
    has_else = "exits" in w.topics and w.rng.random() < 0.3
    return text + w.fill("\nelse:\n{block}") if has_else else text


def counter(w: Writer, hides: bool = False) -> Variable:
    """Return a variable to bind, often one that exists: a loop assigns it, and a scope hides it."""
    existing = [v for v in w.place.variables if v.kind is INT and (hides or v.assignable)]
    existing = [v for v in existing if v.name != "depth"]  # A recursion must end.
    if existing and w.rng.random() < 0.35:
        return w.recent(existing)
    return Variable(w.fresh("i"), INT)


add("range", CORE, {"range({1 2 3 4})": 2, "range({variable_int} % {3 4})": 3}, leaf=True)
add(
    "range",
    CORE,
    {
        "range({int} % 5 - 2, {int} % 4)": 1,
        "range({int} % 7, {(-2) 0 1}, -{1 2 3})": 1,
        "range({name}, {name} + {2 3 5}, {int} % 2 + 1)": 1,
    },
)
add("range", "unsigned", {"range({unsigned} % 4 - 2, {unsigned} & np.uint8(3))": 2})


@production(STATEMENT, CORE, 2.5)
def _for(w: Writer, _: Kind) -> str:
    items, target = w.fill("{range}"), counter(w)
    return loop(w, f"for {target.name} in {items}", target)


@production(STATEMENT, "control", 2.5)
def _while(w: Writer, _: Kind) -> str:
    rounds = w.declare(Variable(w.fresh("n"), INT, assignable=False))
    head = w.fill(f"while ({rounds} := {rounds} + 1) < {{3 4}} and {{bool}}")
    return f"{rounds} = 0\n{loop(w, head)}"


@production(STATEMENT, "control", 1)
def _while_true(w: Writer, _: Kind) -> str:
    rounds = w.declare(Variable(w.fresh("n"), INT, assignable=False))
    leave = w.fill(f"{rounds} += 1\nif {rounds} > 3 or {{bool}}:\n    break")
    return f"{rounds} = 0\nwhile True:\n{indent([leave])}\n{w.block(in_loop=True)}"


@production(STATEMENT, "control", 1.5)
@production(STATEMENT, "unsigned", 1.5)
def _accumulation(w: Writer, _: Kind) -> str:
    """A variable that starts as a literal, and takes its type from what comes round the loop."""
    items, total = w.fill("{range}"), w.fresh("v")
    forms = (f"{total} {{+= -= ^= *=}} @", f"{total} = {{min max}}({total}, @)", f"{total} = @")
    step = w.fill(w.rng.choice(forms).replace("@", w.rng.choice(("{int}", "{unsigned}"))))
    w.declare(Variable(total, INT))
    return w.fill(f"{total} = {{natural}}\n") + f"for _ in {items}:\n    {step}"


@production(STATEMENT, "exits", 8, leaf=True)
@production(STATEMENT, CORE, 2, leaf=True)
def _jump(w: Writer, _: Kind) -> str:
    if not w.place.in_loop:
        raise Unavailable
    return w.fill("if {bool}:\n    {break continue}")


add(
    STATEMENT,
    "exits",
    {
        "if {bool}:\n    return {result}": 4,
        "if {int} % 7 == 1:\n    raise Stop({int})": 0.7,
        "assert {int} % 7 != 1": 0.5,
    },
    leaf=True,
)
