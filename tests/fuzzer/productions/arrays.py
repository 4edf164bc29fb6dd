"""Views that alias, writes through them, and local, shared and allocated arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fuzzer import kinds
from fuzzer.grammar import CORE, KIND, STATEMENT, Unavailable, add, hole, production
from fuzzer.kinds import BOOL, FLOAT, INT, UINT64, UNSIGNED, Kind, matrix, vector, vectors
from fuzzer.productions.control import loop
from fuzzer.writer import Helper, Variable, Writer, indent


def _vector_of(dtypes: Sequence[str]) -> Callable[..., Kind]:
    """Return what chooses a kind of vector, of one of these dtypes, that can be had here."""

    def choose(w: Writer, *_: Kind) -> Kind:
        held = [v for v in w.place.variables if v.kind.name == "vector" and v.kind.dtype in dtypes]
        kind = w.recent(held).kind
        return vector(kind.dtype, min(kind.shape[0], w.rng.choice((2, 3, 4))))

    return choose


def _held(name: str, dtypes: Sequence[str] = kinds.DTYPES) -> Callable[[Writer], Kind]:
    """Return what chooses the kind of an existing variable."""
    return lambda w: (
        w.recent(
            [v for v in w.place.variables if v.kind.name == name and v.kind.dtype in dtypes]
        ).kind
    )


ANY_VECTOR, INT_VECTOR = _vector_of(kinds.DTYPES), _vector_of(kinds.INT_DTYPES)

hole("dtype")(lambda w, kind: f"np.{kind.dtype}")
hole("signed_dtype")(lambda w, kind: "np.int" + kind.dtype.partition("int")[2])
hole("least")(lambda w, kind: str(kind.shape[0]))
hole("vector")(lambda w, kind: w.expression(vector(kind.dtype, kind.shape[0])))
hole("longer")(lambda w, kind: w.expression(vector(kind.dtype, kind.shape[0] + 1)))
hole("double")(lambda w, kind: w.expression(vector(kind.dtype, kind.shape[0] * 2)))
hole("matrix")(lambda w, kind: w.expression(matrix(kind.dtype)))
hole("vectors")(lambda w, kind: w.expression(vectors(kind.dtype, kind.shape[0])))
hole("int_vector")(lambda w, _: w.expression(INT_VECTOR(w)))
hole("place")(lambda w, kind: str(w.rng.randrange(-kind.shape[0], kind.shape[0])))


@hole("element")
def _element(w: Writer, kind: Kind) -> str:
    """Return a value to store. An integer of any width will do, since a store wraps."""
    return w.expression(INT if kind.element is UNSIGNED else kind.element)


add("index", CORE, {"{place}": 3, "{variable_int} % {least}": 1}, leaf=True)
add("index", CORE, {"{int} % {least}": 1, "{int} % (2 * {least}) - {least}": 1})
add("index", "unsigned", {"{unsigned} % {least} - 1": 1})

# Reading

for _kind, _dtypes in {
    INT: kinds.INT_DTYPES,
    UNSIGNED: kinds.UNSIGNED_DTYPES,
    UINT64: ("uint64",),
    FLOAT: kinds.FLOAT_DTYPES,
}.items():
    add(_kind, CORE, {"{name}[{place}]": 5}, leaf=True, about=_held("vector", _dtypes))
    add(_kind, CORE, {"{name}[{index}]": 2}, about=_held("vector", _dtypes))
    add(
        _kind, "views", {"{same}[{index}]": 4, "{same}.{min max}()": 0.7}, about=_vector_of(_dtypes)
    )
    add(
        _kind,
        "matrices",
        {
            "{matrix}[{0 1 -1}, {int} % 2]": 4,
            "{matrix}[{0 -2}][{0 1}]": 1,
            "{matrix}.flat[{1 3}]": 1,
        },
        about=_vector_of(_dtypes),
    )
add(INT, "views", {"{same}.{sum argmax argmin}()": 2, "sum({same})": 0.5}, about=INT_VECTOR)
add(INT, "views", {"{same}.view({signed_dtype})[{index}]": 1}, about=INT_VECTOR)
add("bound", CORE, {"{variable_int}": 1, "{literal}": 1, "None": 1}, leaf=True)
add("bound", CORE, {"{int}": 1, "{int} % 12 - 6": 2})
add("slice", CORE, {"{bound}:{bound}": 2, "{bound}:{bound}:{divisor}": 2}, leaf=True)
add(INT, "views", {"{same}[{slice}].sum()": 1.5, "len({same}[{slice}])": 1.5}, about=INT_VECTOR)
add(INT, "views", {"len({same})": 1, "{same}.size": 0.5}, about=ANY_VECTOR)
add(INT, "matrices", {"{matrix}.shape[{0 1}]": 3, "{matrix}.sum()": 1}, about=INT_VECTOR)
add(BOOL, "views", {"({int} in {same})": 1, "{same}.{any all}()": 1}, about=INT_VECTOR)

# Views

add(KIND, "views", {ANY_VECTOR: 6, lambda w, _: vectors(ANY_VECTOR(w).dtype, 2): 1})
add(KIND, "matrices", {lambda w, _: matrix(ANY_VECTOR(w).dtype): 5})
add(KIND, "locals", {ANY_VECTOR: 3})
add("vector", CORE, {"{name}": 6}, leaf=True)
add(
    "vector",
    "views",
    {
        "{longer}[1:]": 3,
        "{longer}[:-1]": 2,
        "{longer}[{int} % 2:]": 2,
        "{same}[:{least}]": 1,
        "{same}[-{least}:]": 1,
        "{same}[::-1]": 2,
        "{same}[::{int} % 2 * 2 - 1]": 0.7,
        "{double}[{0 1}::2]": 1.5,
        "{same}[{: ...}]": 0.5,
        "{same}[None][0]": 0.3,
        "{vectors}[{0 1}]": 1,
        "{vectors}[{int} % 2]": 0.5,
        "pick({same}, {same}, {bool})": 1.5,
    },
)
add("vectors", CORE, {"{name}": 4, "({vector}, {vector})": 2}, leaf=True)
add("vectors", "views", {"{same}[::-1]": 1})

# A run-time -1, which the compiler cannot see to be one.
add("unknown", CORE, {"-1": 1, "({variable_int} | -1)": 1, "min({variable_int} % 2, -1)": 1}, True)
add("grid", CORE, {"2, {unknown}": 2, "({unknown}, 2)": 2, "2, 2": 1}, leaf=True)
add("matrix", CORE, {"{name}": 6, "{double}[:4].reshape({grid})": 2}, leaf=True)
add(
    "matrix",
    "matrices",
    {"{same}.T": 3, "{same}[::-1]": 1, "{same}[:, ::-1]": 1, "{same}[-2:, :2]": 1},
)


@production("matrix", "matrices", 3, leaf=True)
def _oblong(w: Writer, kind: Kind) -> str:
    shape = "{2, 3,} {unknown}" if w.rng.random() < 0.5 else "{unknown}, {2 3}"
    return w.fill(f"{{same}}[:6].reshape({shape})", vector(kind.dtype, 6))


@production("vector", "matrices", 6)
def _part_of_a_matrix(w: Writer, kind: Kind) -> str:
    parts = ["[{index}]", "[:, {index}]", "[{index}, ::-1]"] if kind.shape == (2,) else []
    parts += [".ravel()"] if kind.shape <= (4,) and "allocation" in w.topics else []
    if not parts:
        raise Unavailable
    return w.fill("{same}" + w.rng.choice(parts), matrix(kind.dtype))


# Writing

add(STATEMENT, CORE, {"{name}[{index}] = {element}": 2}, leaf=True, about=_held("vector"))
add(
    STATEMENT,
    "views",
    {
        "{same}[{index}] = {element}": 3,
        "{same}[:{least}] = {same}[:{least}]": 3,
        "{same}[1:{least}] = {same}[:{least} - 1]": 3,
        "{same}[:{least} - 1] = {same}[1:{least}]": 1,
        "{same}[:] = {element}": 0.7,
        "{same}[:{least}] = {same}[:1]": 0.5,
        "{same}[{slice}] = {element}": 1,
        "{name}[:] = {name}[::-1]": 0.5,
        "{name}[:2] = {name}[1], {name}[0]": 0.3,
        "{double}[:2 * {least}:2] = {same}[:{least}]": 1,
        "{same}.fill({element})": 0.3,
        "{same}[:2] = {element}, {element}": 0.7,
        "{name}[0], {name}[{index}] = {name}[{index}], {name}[0]": 0.7,
    },
    leaf=True,
    about=ANY_VECTOR,
)
add(
    STATEMENT,
    "in-place",
    {
        "{same}[{index}] {+= -= *= ^= |=} {int}": 4,
        "{name}[{index}] {//= %=} {divisor}": 1,
        "{same}[:{least}] {+= -= *= ^=} {same}[:{least}]": 2,
        "{name}[1:{least}] {+= -=} {name}[:{least} - 1]": 1,
        "{name}[:] {+= -= *= &=} {natural}": 1,
        "operator.{iadd isub imul ixor}({same}, {1 2 3})": 2,
        "{name}[:] {+= -=} {name}[{index}]": 0.5,
        "{same}[:2] = {int_vector}[:2]": 1,
        "operator.setitem({same}, {index}, {int})": 0.5,
        "np.{add subtract}({same}[:2], {same}[:2], {same}[:2])": 1,
    },
    leaf=True,
    about=INT_VECTOR,
)
add(
    STATEMENT,
    "in-place",
    {"{target} {+= -= *= ^=} {natural}": 2},
    leaf=True,
    about=_held("vector", kinds.INT_DTYPES),
)
add(
    STATEMENT,
    "matrices",
    {
        "{same}[{index}, {index}] = {element}": 3,
        "{same}[:2, :2] = {same}[:2, :2]": 2,
        "{same}[:, :2] = {vector}[:2]": 1,
        "{same}[{index}] = {element}": 1,
        "{name}[:2, :2] = {name}[:2, :2].T": 0.7,
        "{name}[:, :2] = {name}[{index}, :2]": 0.7,
        "{name}[0], {name}[1] = {name}[1], {name}[0]": 0.5,
    },
    leaf=True,
    about=_held("matrix"),
)
add(
    STATEMENT,
    "matrices",
    {
        "{matrix}[:2, :2] = {matrix}[-2:, -2:]": 1,
        "{matrix}[:2, :2] {+= -= *=} {matrix}[:2, :2]": 1,
        "{matrix}[:, :2] {+= ^=} {same}[:2]": 1,
    },
    leaf=True,
    about=INT_VECTOR,
)
add(STATEMENT, "views", {"{target}, {other_target} = {vectors}": 1}, True, _held("vector"))


@production(STATEMENT, "views", 1, about=ANY_VECTOR)
def _for_each_array(w: Writer, kind: Kind) -> str:
    items, target = w.fill("{vectors}", kind), Variable(w.fresh("v"), kind)
    return loop(w, f"for {target.name} in {items}", target)


@production(STATEMENT, "matrices", 1.5, about=_held("matrix"))
def _for_each_row(w: Writer, kind: Kind) -> str:
    items, target = w.expression(kind), Variable(w.fresh("v"), vector(kind.dtype, 2))
    return loop(w, f"for {target.name} in {items}", target)


# Local and shared arrays. Each is filled on the line that declares it.


def _new_kind(w: Writer) -> Kind:
    held = [v.kind.dtype for v in w.place.variables if v.kind.dtype]
    return vector(w.rng.choice([*held, w.rng.choice(kinds.DTYPES)]), w.rng.choice((2, 3, 4, 6)))


def _declare_array(w: Writer, kind: Kind, constructor: str) -> str:
    name = w.fresh("v")
    template = f"{name} = {constructor}; {name}[:] = {{element}}; {name}[{{place}}] = {{element}}"
    text = w.fill(template, kind)
    w.declare(Variable(name, kind))
    return text


@production(STATEMENT, "locals", 4, leaf=True, about=_new_kind)
def _local_array(w: Writer, kind: Kind) -> str:
    # In a loop, Python would make a new one in each round and numba-cuda would not.
    if w.place.in_loop or (w.place.cycle and w.place.result.dtype):
        raise Unavailable
    return _declare_array(w, kind, "cuda.local.array({least}, {dtype})")


@production(STATEMENT, "locals", 2, leaf=True, about=_new_kind)
def _shared_array(w: Writer, kind: Kind) -> str:
    if w.place.in_loop or not w.place.in_entry:
        raise Unavailable
    if kind.dtype in kinds.INT_DTYPES and kind.shape <= (4,):
        # The kernel zeroes dynamic shared memory, and every such array is a view of it.
        text = w.fill("cuda.shared.array(0, {dtype})[:{least}]", kind)
        return f"{w.declare(Variable(w.fresh('v'), kind))} = {text}"
    return _declare_array(w, kind, "cuda.shared.array({least}, {dtype})")


def _define_local_maker(w: Writer, kind: Kind) -> Helper:
    """Define a helper that fills its local array in steps, from one that may be an earlier one."""
    if w.place.cycle:
        raise Unavailable
    parameters = (Variable(w.fresh("k"), kind), Variable(w.fresh("k"), INT))
    helper = Helper(w.fresh(w.prefix + "_h"), parameters, kind)
    given, number = (p.name for p in parameters)
    with w.at(variables=list(parameters), depth=1, in_comprehension=False):
        body = [
            "made = cuda.local.array({least}, {dtype}); made[:] = {element}",
            f"made[{{index}}] = {given}[{{index}}]",
            f"made[{{place}}] = {given}[{{place}}]",
            w.rng.choice(
                ("return made", "return made[::-1]", f"return pick(made, {given}, {{bool}})")
            ),
        ]
        text = w.fill(indent(body), kind)
    w.definitions.append(f"def {helper.name}(log, {given}, {number}):\n{text}")
    w.helpers.append(helper)
    return helper


@production("vector", "locals", 4)
def _returned_local_array(w: Writer, kind: Kind) -> str:
    return w.fill(_define_local_maker(w, kind).name + "(log, {same}, {int})", kind)


@production(STATEMENT, "locals", 3, about=ANY_VECTOR)
def _local_array_carried_round_a_loop(w: Writer, kind: Kind) -> str:
    start, maker = w.expression(kind), _define_local_maker(w, kind).name
    name = w.declare(Variable(w.fresh("v"), kind))
    older = w.declare(Variable(w.fresh("v"), kind))
    made = f"{maker}(log, {{{name} {name} {older}}}, {{int}})"
    steps = (
        f"{name} = {made}",
        f"{older}, {name} = {name}, {made}",
        f"{older} = pick({name}, {older}, {{bool}})[::-1]; {name} = {made}",
        f"{name} = first({made}, {made})",
    )
    rounds = w.fill(f"for _ in {{range}}:\n    {w.rng.choice(steps)}")
    return f"{name} = {older} = {start}\n{rounds}"


# Allocated arrays

add("extent", CORE, {"{least}": 1, "{least} + {variable_int} % 3": 2}, leaf=True)
add(KIND, "allocation", {lambda w, _: _new_kind(w): 3})
add(
    "vector",
    "allocation",
    {
        "np.{zeros ones}({extent}, {dtype})": 2,
        "np.arange({extent}).astype({dtype})": 2,
        "(np.arange({extent}) + {variable_int} % 100).astype({dtype})": 1,
        "np.full({extent}, {dtype}({variable_int} % 100), {dtype})": 2,
    },
    leaf=True,
)
add(
    "vector",
    "allocation",
    {
        "{same}.{copy flatten ravel}()": 4,
        "np.{zeros_like ones_like}({same})": 0.5,
        "({same}[:{least}] {+ - *} {same}[:{least}])": 4,
        "np.{minimum maximum}({same}[:{least}], {same}[:{least}])": 1,
    },
)
add(INT, "allocation", {"({int_vector}.astype(np.int64) {+ - *} {int})[{0 1 -1}]": 2})
add(INT, "allocation", {"np.array([np.int64({int}), {literal}])[{int} % 2]": 1})
add("matrix", "allocation", {"{same}.copy()": 2, "({same}[:2, :2] + {vector}[:2])": 2})
