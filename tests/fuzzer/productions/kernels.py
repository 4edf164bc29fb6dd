"""What tuned kernels use: Const parameters, and loads and stores of several elements."""

from __future__ import annotations

from fuzzer.grammar import CORE, STATEMENT, add, hole, production
from fuzzer.kinds import INT, Kind
from fuzzer.productions.arrays import ANY_VECTOR, INT_VECTOR
from fuzzer.writer import Writer

_SPECIALISED = """\
def {name}(x, n: cuda.Const[int], how: cuda.Const[str] = "add", *, step: cuda.Const = 1):
    taps = cuda.local.array(n, np.int64)
    for i in cuda.literal_unroll(range(n)):
        taps[i] = x % 100 + i * step
    if how == "add":
        return taps.sum() + isinstance(step, bool)
    return taps[n - 1] if n > 1 else {name}(x, n + 2)
"""


@production(INT, "const", 4)
def _specialised_call(w: Writer, _: Kind) -> str:
    name = f"{w.prefix}specialised"
    if (definition := _SPECIALISED.format(name=name)) not in w.definitions:
        w.definitions.append(definition)
    return w.fill(name + "({int}, {const_arguments})")


add("size", CORE, {"{1 2 3 len(TAPS) OPTIONS['gain']}": 1}, leaf=True)
add(
    "const_arguments",
    CORE,
    {
        "{size}": 1,
        "{size}, {'add' 'last'}": 1,
        "step={1 True 0 False -2}, n={size} {+ *} {size}": 2,
    },
    leaf=True,
)


@hole("run", repeats=True)
def _run(w: Writer, kind: Kind) -> str:
    """Return a count of elements that the vector has, and that take at most 16 bytes."""
    return str(w.rng.randint(2, 2 if kind.dtype.endswith("64") else kind.shape[0]))


add(
    INT,
    "wide",
    {
        "cuda.load_vector({same}, 0, {run})[{0 1 -1}]": 2,
        "cuda.load_vector({same}, -{run}, {run})[{0 -1}]": 1,
        "cuda.load_vector({longer}, {int} % 2, {run})[{int} % 2]": 2,
        "sum(cuda.load_vector({same}, {int} % 12 - 4, {run}, fill={0 3}))": 3,
        "cuda.load_vector({matrix}, ({int} % 2, 0), 2)[{0 1}]": 1,
    },
    about=INT_VECTOR,
)
add(
    STATEMENT,
    "wide",
    {
        "cuda.store_vector({same}, {0 -2}, ({element}, {element}))": 2,
        "cuda.store_vector({longer}, {int} % 2, cuda.load_vector({same}, 0, {run})[::-1])": 2,
        "cuda.store_vector({same}, {int} % 12 - 4, ({element},) * {run}, clip=True)": 2,
    },
    leaf=True,
    about=ANY_VECTOR,
)
