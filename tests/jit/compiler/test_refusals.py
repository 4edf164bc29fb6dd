"""What is outside the language, or past a limit, gets a short error that names the place."""

import random
import sys
import textwrap

import numpy as np
import pytest

from cuda.core import jit as cuda
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.lowering import registry
from support import decompiling
from support.language import NAMESPACE, cubin, generated

SIGNATURE = "(f4[::1], i8[:, :], i8, u8, f8, c8)"
HEAD = "def kernel(a, m, i, u, x, z):\n"


def refusal(body, **names):
    source = HEAD + textwrap.indent(body, "    ")
    func = cuda.from_source(source, namespace={**NAMESPACE, "TABLE": np.ones(3), **names})
    with pytest.raises(cuda.TypingError) as caught:
        generated(func, SIGNATURE)
    return caught.value


@pytest.mark.parametrize(
    ("body", "message"),
    {
        "a[x] = 1": "an index must be an integer, got float64: use //",
        "a[0, 1] = 1": "2 indices are too many for array(float32, 1d, C)",
        "a[m] = 1": "an index must be an integer, got array(int64, 2d, A)",
        "a[0] = z": "cannot convert complex64 to float32",
        "a[0] = 'text'": "cannot store str 'text' in an element of type float32",
        "a[0] = x & 1": "the operator & cannot take float64 and int64",
        "a[0] = z < z": "the operator < cannot take complex64 and complex64",
        "m += x": "+= gives float64, which array(int64, 2d, A) cannot hold",
        "a[0] = missing": "the name 'missing' is not defined",
        "a[0] = y; y = 1": "the variable 'y' is read before it is assigned",
        "a[0] = a.shpe[0]": "has no attribute 'shpe' in kernels; did you mean 'shape'?",
        "a[0] = cuda.threadIdx.w": "has no attribute 'w'",
        "a[0] = i if x else u": "this expression is int64 on one path and uint64 on another",
        "a[0] = (a, m)[i][0]": "needs a constant index",
        "a[0] = (1, 2)[2]": "out of range",
        "a[0] = 2**64": "does not fit in 64",
        "a[0] = math.sqrt(z)": "sqrt takes a real number, got complex64",
        "a[0] = math.sqrt()": "wrong arguments for sqrt",
        "a[0] = np.fft.fft(a)": "kernels cannot call numpy.fft",
        "open('file')": "kernels cannot call open",
        "i()": "a value of type int64 cannot be called",
        "if a: pass": "neither true nor false: use .any()",
        "for k in i: pass": "a value of type int64 has no items",
        "p, q = 1, 2, 3": "cannot unpack 3 values into 2 names",
        "t = [1, 2]; t[0] = 1": "use cuda.local.array",
        "d = {}": "kernels cannot use a dict",
        "with a: pass": "kernels cannot use with",
        "yield 1": "kernels cannot use yield",
        "return 1": "kernel cannot return a value, and this is int64",
        "raise 5": "expected an exception class, got int64",
        "print(a)": "print cannot show array(float32, 1d, C)",
        "TABLE[0] = 1": "captured from the host is a constant",
        "global TABLE; TABLE = 1": "cannot assign to the global",
        "cuda.shared.array(i, np.float32)": "the shape of a shared array must be a constant",
        "cuda.shared.array(2**16, np.float32)": "holds at most 232448 bytes, got 262144",
        "cuda.local.array(-1, np.float32)": "cannot have the shape (-1,)",
        "cuda.local.array(2, object)": "expected a dtype",
        "cuda.grid(4)": "1, 2 or 3 dimensions, got 4",
        "cuda.atomic.add(m, 0, 1)": "needs an integer for each axis",
        "cuda.atomic.xor(a, 0, 1)": "takes an array of int32, int64, uint32, uint64; got float32",
        "cuda.atomic.add(cuda.local.array(1, np.int32), 0, 1)": "cannot do this to a local array",
        "cuda.stwt(cuda.shared.array(1, np.int32), 0, 1)": "cannot do this to a shared",
        "cuda.const.array_like(x)": "expected an array, got float64",
        "cuda.stcg(TABLE, 0, 1)": "captured from the host is a constant",
        "cuda.carray(a, 3)": "expected a pointer, got array(float32, 1d, C)",
        "if i: y += 1": "the variable 'y' is read before it is assigned",
    }.items(),
)
def test_refusal(body, message):
    error = refusal(body)
    assert message in error.reason
    assert [frame[1:3] for frame in error.frames] == [(2, "kernel")]
    assert decompiling.IS_ON or error.frames[0][3] == body


def test_an_error_names_each_call_that_led_to_it():
    def helper(value):
        return value[0]

    def kernel(out):
        out[0] = helper(out[0])

    with pytest.raises(cuda.TypingError) as caught:
        generated(kernel, "(f4[:],)")
    line = helper.__code__.co_firstlineno
    assert str(caught.value).splitlines() == [
        "a value of type float32 cannot be indexed",
        f'  File "{__file__}", line {line + 1}, in helper',
        "    return value[0]",
        f'  called from File "{__file__}", line {line + 4}, in kernel',
        "    out[0] = helper(out[0])",
    ]


def test_an_impossible_join_is_an_error_where_it_is_read():
    error = refusal("y = a\nfor k in range(i):\n    y = k\nx = 1\nprint(y)")
    assert "'y' is array(float32, 1d, C) on one path and int64 on another" in error.reason
    assert error.frames[0][1] == 6


def test_recursion_needs_a_way_out():
    assert "cannot tell what f returns" in refusal("def f(n): return f(n) + 1\nf(1)").reason


def chain(count):
    functions = [f"def f{n}(x): return f{n - 1}(x) + 1" for n in range(1, count)]
    return cuda.from_source("\n".join(["def f0(x): return x", *functions]))


@pytest.mark.parametrize(
    ("body", "names", "message"),
    [
        ("a[0] = " + " + ".join(["x"] * 600), {}, "nested more than 500 deep"),
        ("if i: u = 1\n" + "elif i: u = 2\n" * 600 + "a[0] = u", {}, "nested more than 500 deep"),
        ("def f(t): return f((t, 1)) + f((1, t))\nf(1)", {}, "32"),
        ("def f(*t): return f(*t, 1) + f(*t, 1.0)\nf()", {}, "new argument types more than 32"),
        ("t = x\n" + "t = t, t\n" * 40, {}, "a tuple holds at most 4096 values"),
        ("t = None\nwhile i: t = (t,)\nprint(t)", {}, "keep changing"),
        ("a[0] = BIG[i]", {"BIG": np.zeros(2**19 + 1)}, "the limit is 4194304"),
        ("t = [k for k in range(10**9)]", {}, "cannot unroll more than 4096"),
        ("a[0] = f(x)", {"f": lambda: chain(limits.CALL_DEPTH)}, "nested over 1000 deep"),
        ("t = a\n" + "t = zip(t, t)\n" * 40, {}, "this zip holds more than 32768 values"),
        ("t = 'a'\n" + "t += t\n" * 40, {}, "a string holds at most 1048576 characters"),
        ("print(f'{1:99999999999}')", {}, "too wide"),
    ],
    ids=range(12),
)
def test_limit(body, names, message):
    before = sys.getrecursionlimit()
    names = {name: value() if callable(value) else value for name, value in names.items()}
    assert message in refusal(body, **names).reason
    assert sys.getrecursionlimit() == before


def test_only_the_shape_of_a_large_array_can_be_captured():
    func = cuda.from_source("def f(a): a[0] = len(BIG)", namespace={"BIG": np.zeros(2**20)})
    assert f"store(a, 0, {2**20})" in generated(func, "(i8[::1],)").dump()


def test_limit_on_operations(monkeypatch):
    monkeypatch.setattr(limits, "OPERATIONS", 5000)
    loops = "".join(f"{' ' * depth}for k in (1, 2.0):\n" for depth in range(19))
    assert "more than 5000 operations" in refusal(loops + " " * 19 + "pass").reason


def test_just_within_the_limits():
    body = "a[0] = " + " + ".join(["x"] * 450) + "\nif i: pass\n"
    body += "".join(f"elif u == {n}: a[1] = {n}\n" for n in range(450))
    body += "".join(f"{' ' * depth}for k{depth} in range(i):\n" for depth in range(19))
    body += " " * 19 + "u += x\na[2] = f(u)"
    func = cuda.from_source(HEAD + textwrap.indent(body, " "), namespace={"f": chain(900)})
    assert generated(func, SIGNATURE).source.count("static __device__") == 900


ATOMS = """a m i u x z 0 -1 2 2.5 1j True None 'f4' () ... TABLE np.float32 a.dtype (i,x) [1,2] a[0]
m[0] m.T a[::-1] range(i) math.sin cuda.laneid (lambda:i) y y y""".split()  # noqa: SIM905
FORMS = """$+$ $-$ $*$ $/$ $//$ $%$ $**$ $<<$ $&$ $@$ -$ ~$ $<$ $==$ $<$<$ $[$] $[$,$] $[$:$:$]
($,$) F($) F($) F($,$) F($,$) F($,$,$) F() F(*$) $($) $.N $.N() $.N($)
$.N($,$) f"{$}" """.split()  # noqa: SIM905
FORMS += [
    "$ if $ else $",
    "$ and $",
    "not $",
    "$ is $",
    "$ in $",
    "[$ for k in $]",
    "F($, dtype=$)",
]
STATEMENTS = ["y = $", "y = $", "y = $", "a[0] = $", "m[$] = $", "y += $", "y, q = $", "print($)"]
STATEMENTS += ["if $: y = $", "for y in $: x = $", "while $: y = $", "assert $, $", "($).real = $"]


def accepted_of(sources, namespace=NAMESPACE):
    """Return the kernels that compile, longest first. Any error but a refusal is raised."""
    accepted = []
    for source in sources:
        try:
            accepted.append(generated(cuda.from_source(source, namespace=namespace), SIGNATURE))
        except cuda.TypingError:
            pass
        except Exception as error:
            error.add_note(source)
            raise
    return sorted(accepted, key=lambda c: -len(c.source))


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_random_programs_compile_or_are_refused():
    functions = [obj for obj, _ in registry.RULES.values() if callable(obj)]
    functions.sort(key=lambda obj: f"{getattr(obj, '__module__', '')} {obj.__name__}")
    members = sorted({name for _, name in registry.ATTRIBUTES})
    namespace = {**NAMESPACE, "TABLE": np.ones(3)} | {f"F{n}": f for n, f in enumerate(functions)}
    rng = random.Random(0)

    def fill(form, depth):
        def replace(c):
            if c == "$":
                nests = depth and rng.random() < 0.7
                inner = fill(rng.choice(FORMS), depth - 1) if nests else rng.choice(ATOMS)
                # Python 3.11 allows no quotes of an f-string's own kind inside it.
                return "(1)" if form == 'f"{$}"' and '"' in inner else f"({inner})"
            return {"F": f"F{rng.randrange(len(functions))}", "N": rng.choice(members)}.get(c, c)

        return "".join(map(replace, form))

    def program():
        body = fill(rng.choice(STATEMENTS), rng.choice((1, 1, 1, 2)))
        return f"{HEAD} y = {rng.choice(ATOMS[:-3])}\n {body}\n"

    accepted = accepted_of((program() for _ in range(4000)), namespace)
    assert len(accepted) > 400
    for compiled in accepted[:200:20]:
        assert cubin(compiled)


VALUES = [
    "0",
    "i",
    "x",
    "z",
    "u",
    "None",
    "(p, 1)",
    "(x, q)",
    "a",
    "a[::2]",
    "np.ones(i)",
    "p",
    "q",
    "r",
]
VALUES += ["p + 1", "q[0]", "r * 0.5", "p if q else r", "p or q", "f(p)", "g()", "(q := r)", "a[p]"]
SIMPLE = [
    *["p = $", "q = $", "r = $"] * 3,
    "p, q = q, $",
    "print($)",
    "a[0] = $",
    "del r",
    "p += $",
]
COMPOUND = ["if i > 2:", "if p is None:", "if $:", "while i > 3:", "while $:", "for r in range(i):"]
COMPOUND += ["for p in (1, x):", "for q in a:", "while True:"]


def changing_types(rng):
    """Return a program whose variables change type under branches and loops."""

    def block(depth, in_loop):
        for _ in range(rng.randrange(1, 4)):
            if depth and rng.random() < 0.5:
                head = rng.choice(COMPOUND)
                yield head
                yield from (" " + s for s in block(depth - 1, in_loop or head[0] != "i"))
                if rng.random() < 0.3:
                    yield from ["else:", *(" " + s for s in block(depth - 1, in_loop))]
            else:
                jumps = ["return", "raise KeyError", *["break", "continue"] * 2 * in_loop]
                yield rng.choice(jumps if rng.random() < 0.15 else SIMPLE)

    start = ["def f(v): return f(v) if i > 9 else v", "g = lambda: q", "p = q = 1", "r = x"]
    lines = [line.replace("$", rng.choice(VALUES)) for line in (*start, *block(3, False))]
    return HEAD + textwrap.indent("\n".join([*lines, rng.choice(["print(p)", "a[0] = r"])]), " ")


def test_random_joins_compile_or_are_refused():
    rng = random.Random(0)
    accepted = accepted_of(changing_types(rng) for _ in range(600))
    assert len(accepted) > 100
    for compiled in accepted[:5]:
        assert cubin(compiled)
