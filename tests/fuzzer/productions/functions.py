"""Helpers, recursion and closures."""

from __future__ import annotations

from collections.abc import Sequence

from fuzzer.grammar import ANY, CORE, KIND, STATEMENT, Unavailable, add, always, hole, production
from fuzzer.kinds import FUNCTION, FUNCTIONS, INT, Kind, vector
from fuzzer.productions.control import counter
from fuzzer.writer import Helper, Place, Variable, Writer, indent, observations

_MOST_DEFINITIONS = 3
_DEPTH = Variable("depth", INT, assignable=False)


def _parameters(w: Writer, result: Kind) -> tuple[Variable, ...]:
    """Choose parameters. An array can only be made from another, and numbers from an integer."""
    wanted = [INT, *(w.kind() for _ in range(w.rng.randrange(3)))]
    if result.dtype:
        wanted.append(vector(result.dtype, 4))
    return tuple(Variable(w.fresh("k"), kind, kind.joins) for kind in wanted)


def _head(helper: Helper) -> str:
    return f"def {helper.name}(log, {', '.join(p.name for p in helper.parameters)}):"


def _body(w: Writer, known: Sequence[Variable], most: int) -> list[str]:
    lines = w.statements(0, most)
    return [*lines, *observations(w.place.variables, but=known), w.fill("return {result}")]


def _inside(helper: Helper, cycle: tuple[Helper, ...] = ()) -> dict[str, object]:
    return vars(Place(list(helper.parameters), helper.result, blocks=1, cycle=cycle))


def call(w: Writer, helper: Helper, depth: str = "({int} % 3)") -> str:
    args = [w.fill(depth) if p is _DEPTH else w.expression(p.kind) for p in helper.parameters]
    if w.rng.random() < 0.2:
        # Keywords are evaluated as they are written, and not in the order of the parameters.
        args = [f"{p.name}={arg}" for p, arg in zip(helper.parameters, args, strict=True)][::-1]
    return f"{helper.name}(log, {', '.join(args)})"


def new_helper(w: Writer, result: Kind, *first: Variable) -> Helper:
    if len(w.definitions) >= _MOST_DEFINITIONS or w.place.cycle:
        raise Unavailable
    return Helper(w.fresh(w.prefix + "_h"), (*first, *_parameters(w, result)), result)


@production(ANY, "helpers", 5)
def _call_new_helper(w: Writer, kind: Kind) -> str:
    helper = new_helper(w, kind)
    text = call(w, helper)
    with w.at(**_inside(helper)):
        body = _body(w, helper.parameters, 2)
    decorator = w.fill("@cuda.jit(device=True, inline={True False})\n")
    decorator = decorator if w.rng.random() < 0.25 else ""
    w.definitions.append(f"{decorator}{_head(helper)}\n{indent(body)}")
    w.helpers.append(helper)
    return text


@production(ANY, CORE, 4)
def _call_again(w: Writer, kind: Kind) -> str:
    fitting = [helper for helper in w.helpers if helper.result.satisfies(kind)]
    if not fitting:
        raise Unavailable
    return call(w, w.rng.choice(fitting))


@production(INT, "helpers", 2)
def _call_wrapper(w: Writer, kind: Kind) -> str:
    fitting = [h for h in w.helpers if h.result is INT and _DEPTH not in h.parameters]
    if not fitting:
        raise Unavailable
    inner = w.rng.choice(fitting)
    wrapper = Helper(w.fresh(w.prefix + "_w"), inner.parameters, INT)
    text = call(w, wrapper)
    names = ", ".join(p.name for p in inner.parameters)
    body = indent([f"return {inner.name}(log, {names}) // 2 + 1"])
    w.definitions.append(f"@functools.wraps({inner.name})\n{_head(wrapper)}\n{body}")
    return text


@production(ANY, "recursion", 4)
def _call_new_cycle(w: Writer, kind: Kind) -> str:
    """Define from one to three functions that call each other, each time with less depth."""
    first = new_helper(w, kind, _DEPTH)
    if not all(parameter.kind.joins for parameter in first.parameters) and w.rng.random() < 0.8:
        raise Unavailable  # Closures that hold closures soon make too many types.
    others = w.rng.choice((0, 0, 1, 2))
    names = [w.fresh(w.prefix + "_h") for _ in range(others)]
    cycle = (first, *(Helper(name, first.parameters, kind) for name in names))
    text, definitions = call(w, first), []
    for position, helper in enumerate(cycle):
        with w.at(**{**_inside(helper), "depth": 0}):
            base = w.fill("if depth <= 0:\n    return {result}")
        with w.at(**{**_inside(helper, cycle), "depth": 1}):
            value = call(w, cycle[position - 1], "depth - 1")
            step = f"{w.declare(Variable(w.fresh('v'), kind))} = {value}"
            body = [base, step, *_body(w, helper.parameters, 1)]
        definitions.append(f"{_head(helper)}\n{indent(body)}")
    w.definitions += definitions
    w.helpers += cycle
    return text


@production(ANY, "recursion", 6)
def _recurse(w: Writer, kind: Kind) -> str:
    if not w.place.cycle or not w.place.cycle[0].result.satisfies(kind):
        raise Unavailable
    return call(w, w.rng.choice(w.place.cycle), "depth - {1 1 2}")


@production(STATEMENT, "recursion", 2)
def _dead_call(w: Writer, _: Kind) -> str:
    """Range analysis removes this call, which changes the order in which functions are met."""
    kind, i = w.kind(), w.fresh("i")
    if not kind.joins:
        raise Unavailable
    text = _call_new_cycle(w, kind)
    live = call(w, w.helpers[-1])
    name = w.declare(Variable(w.fresh("v"), kind))
    return f"for {i} in range(3):\n    if {i} > 5:\n        {text}\n{name} = {live}"


add(INT, "helpers", {"total({int}, {int})": 1, "total(*{pair}, start={int})": 1})
add(ANY, "helpers", {"pick({same}, {same}, {bool})": 1, "first({same}, {int})": 0.5})

# Closures


def captured(w: Writer) -> list[Variable]:
    """Return the variables as an inner function has them: to assign one would make another."""
    return [Variable(v.name, v.kind, assignable=False) for v in w.place.variables]


def _lambda(w: Writer, has_default: bool) -> str:
    parameter, extra = counter(w, hides=True).name, counter(w, hides=True).name
    has_default = has_default and extra != parameter
    default = w.fill(f", {extra}={{int}}") if has_default else ""
    with w.at(variables=captured(w), in_comprehension=True, depth=max(w.place.depth, 0)):
        for name in [extra, parameter] if has_default else [parameter]:
            w.declare(Variable(name, INT, assignable=False))
        body = w.fill(f"{extra if has_default else parameter} {{+ - ^}} {{int}}")
    return f"(lambda {parameter}{default}: {body})"


hole("lambda")(lambda w, _: _lambda(w, has_default=False))
add(KIND, "closures", {always(FUNCTION): 4, always(FUNCTIONS): 2})
add(FUNCTION, CORE, {"{name}": 2, "{lambda}": 3, "adder({variable_int})": 1}, leaf=True)
add(FUNCTION, "closures", {lambda w, _: _lambda(w, has_default=True): 3, "{functions}[{0 1}]": 1})
add(FUNCTION, "closures", {"first({function}, 0)": 1, "compose({function}, {function})": 1})
add(FUNCTIONS, CORE, {"{name}": 2, "({lambda}, {lambda})": 2}, leaf=True)
add(FUNCTIONS, "closures", {"({function}, {function})": 2})
add(INT, "closures", {"{name}({variable_int})": 5}, leaf=True, about=always(FUNCTION))
add(INT, "closures", {"{name}[{0 1}]({int})": 4}, about=always(FUNCTIONS))
add(INT, "closures", {"{function}({int})": 4, "twice({function}, {int})": 1})


@production(FUNCTIONS, "closures", 3)
def _lambdas_in_a_comprehension(w: Writer, _: Kind) -> str:
    """Each sees the last item, unless a default has kept its own."""
    n = counter(w, hides=True).name
    with w.at(in_comprehension=True):
        items = w.fill("({int}, {int})")
    default = w.rng.choice(("", f", {n}={n}"))
    return w.fill(f"[lambda arg{default}: arg {{+ - *}} {n} for {n} in ") + items + "]"


hole("new_function", repeats=True)(lambda w, _: w.fresh("f"))


@hole("late")
def _late(w: Writer, _: Kind) -> str:
    """Return an integer for an inner function to compute when it is called."""
    with w.at(variables=captured(w), in_comprehension=True):
        return w.expression(INT)


add(
    STATEMENT,
    "closures",
    {
        # It is made before its variable changes.
        "{new_function} = {function}\n{target} = {int}\nnote(log, {new_function}({int}))": 2,
        # It is made in a loop, and sees the round's variable as that is at the call.
        "for {target} in {range}:\n"
        "    {new_function} = lambda: {target} - {late}\n"
        "    {target} += {int}\n"
        "    note(log, {new_function}())": 1,
        # Each call of the outer one has a variable of its own.
        "def {new_function}(n):\n"
        "    inner = lambda m: n * 3 - m + {late}\n"
        "    n += {late}\n"
        "    return inner\n"
        "note(log, compose({new_function}({int}), {new_function}({int}))({int}))": 1,
        "def {new_function}(n, kept={int}):\n"
        "    return kept - {late} if n <= 0 else {new_function}(n - 1) + {late}\n"
        "{target} = {int}\n"
        "note(log, {new_function}({int} % 3))": 1,
        # The second has the first as its default, and then takes its name.
        "{new_function} = {function}\n"
        "{new_function} = lambda n, earlier={new_function}: earlier(n) - {late}\n"
        "note(log, {new_function}({int}))": 0.7,
    },
    leaf=True,
)


@production(STATEMENT, "closures", 4)
def _inner_def(w: Writer, _: Kind) -> str:
    parameters = [Variable(counter(w, hides=True).name, INT), Variable(w.fresh("k"), INT)]
    default = w.fill(w.rng.choice((", ", ", *, ")) + parameters[1].name + "={int}")
    inner = Place(captured(w), blocks=w.place.blocks - 1, cycle=w.place.cycle)
    with w.at(**vars(inner)):
        for parameter in parameters:
            w.declare(parameter)
        body = _body(w, w.place.variables, 1)
    name = w.declare(Variable(w.fresh("f"), FUNCTION, assignable=False))
    return f"def {name}({parameters[0].name}{default}):\n{indent(body)}"
