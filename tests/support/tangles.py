"""Random functions of tangled syntax, which the fuzzer's typed programs would seldom hold.

They are for Python alone to run: every operand is a call that logs itself, and whose result
depends on all the calls before it. Only the standard library is used.
"""

import ast
import random
import re
import textwrap
import warnings

_ATOMS = ["t({n})"] * 8 + ["{v}"] * 3 + ["0", "1", "None", "True", "-2.5", "(1, 2)"]
_EXPRESSIONS = [
    *["({e} and {e})", "({e} or {e})", "({e} if {e} else {e})"] * 4,
    *["(not {e})"] * 3,
    *("({e} and {e} or {e})", "({e} or {e} or {e})", "t({e}, {e})", "t({e}, k={e})"),
    *("(t({n}) < t({e}))", "(t({n}) < t({e}) <= t({e}))", "(0 < t({n}) != t({e}) in (1, 2))"),
    *("({e} is None)", "({e} is not None)", "(t({n}) + t({e}))", "(t({n}) not in {1, 2, 3})"),
    *(
        "(-t({e}))",
        "(-(1 if True else {e}) + 2)",
        "({v} := {e})",
        "t(*[{e}, {e}], k={e})",
        "t({e}, *({e},))",
        "o[{e}:{e}]",
    ),
    *("o[{e}, ::{e}]", "t([1, 2, 3], ({e}, {e}))", "t((lambda p, q={e}: {e})({e}))", "o.f"),
    *("t([{c} for i in r({n}) if {c}])", "t(*({c} for i, j in zip(r({n}), r({n}))))"),
    *("t([{c} for i in r({n}) for j in r({n}) if {c} if {c}])", "any({c} for i in r({n}))"),
    *("t([{c} for i in r({n}) for j in [{c}]])", "t(tuple({c} for i in r({n}) if {c}))"),
    *("t(f'a{t({n})}{t({n})!r:>{t({n})}}')", "t('%s and %r' % (t({n}), t({n})))"),
]
_SIMPLE = [
    *["t({n})", "{v} = {e}"] * 4,
    *("{e}", "o[{e}] = {e}", "o.f = {e}", "o[{e}] += t({e})", "o.f *= t({e})", "o[1:{e}] -= 1"),
    *("{v}, {v} = {e}, {e}", "{v}, o[{e}], {v} = {e}, {e}, {e}", "{v} = {v} = {e}", "pass"),
    *("o[{e}] = {v} = o.f = {e}", "({v}, {v}), *{v} = ({e}, {e}), {e}", "assert {e}, {e}"),
    *("assert {e}", "del {v}; a = b = c = 0", "import os.path as {v}", "a = t({n}); a += 1"),
    "from os import sep as {v}, curdir",
]
_JUMPS = ["return", "return {e}", "return {v}", "return t({n}, {e})", "raise KeyError({e})"]
_COMPOUND = [
    *["if {e}:\n{b}", "if {e}:\n{b}\nelse:\n{b}", "if {e}:\n{b}\nelif {e}:\n{b}\nelse:\n{b}"] * 2,
    *("for {v} in r({n}):\n{l}", "for {v} in r({n}):\n{l}\nelse:\n{b}"),
    *(
        "while t({n}):\n{l}",
        "while {e} and t({n}):\n{l}\nelse:\n{b}",
        "while t({e}) or t({n}):\n{l}",
    ),
    "while True:\n    t({n})\n{l}",
    "while True:\n    while t({n}):\n{ll}\n{l}",
    "def g(p, /, q=1, *s, k: int = {e}):\n{f}\nt(g({e}))",
    "match t({e}):\n    case 0:\n{bb}\n    case 1 | 2 if {e}:\n{bb}\n    case _:\n{bb}",
    "match t({e}):\n    case None:\n{bb}\n    case {v} if {e}:\n{bb}\n    case 1 as {v}:\n{bb}",
    "match {e}, t({n}):\n    case 0, {v}:\n{bb}\n    case (a, 1) | (1, a) if {e}:\n{bb}",
    "match (t({n}), t({n})), {e}:\n    case (a, 1), b:\n{bb}\n    case _, _:\n{bb}",
]


class _Writer:
    def __init__(self, seed):
        self.rng, self.calls = random.Random(seed), 0

    def fill(self, template, depth, in_loop=False):
        """Fill holes: Expression, one for a Comprehension, Block, Loop's body, Function's body."""

        def hole(match):
            kind = match[1]
            self.calls += 1
            if kind == "n":
                return str(self.calls)
            if kind == "v":
                return self.rng.choice("abc")
            if kind in ("e", "c"):
                text = self.expression(min(depth, 3) - 1)
                return f"t({self.calls}, i)" if kind == "c" and ":=" in text else text
            block = self.block(depth - 1, kind[0] == "l" or (in_loop and kind != "f"))
            return textwrap.indent("a = b = c = p\n" * (kind == "f") + block, "    " * len(kind))

        return re.sub(r"\{(\w+)\}", hole, template)

    def expression(self, depth):
        is_atom = depth < 0 or self.rng.random() < 0.45
        template = self.rng.choice(_ATOMS if is_atom else _EXPRESSIONS)
        return self.fill(template, depth)

    def block(self, depth, in_loop):
        rng, lines = self.rng, []
        for _ in range(rng.choice((0, 1, 1, 1, 2, 3))):
            is_compound = depth > 0 and rng.random() < 0.55
            lines.append(
                self.fill(rng.choice(_COMPOUND if is_compound else _SIMPLE), depth, in_loop)
            )
        if rng.random() < 0.35:
            lines.append(self.fill(rng.choice(_JUMPS + ["break", "continue"] * 4 * in_loop), depth))
        return "\n".join(lines) or "pass"


def generate(seed):
    """Return the text of a function ``f``."""
    writer = _Writer(seed)
    body = "\n".join(writer.block(1 + seed % 4, False) for _ in range(2))
    return "def f(a, b, c):\n" + textwrap.indent(body, "    ") + "\n"


def without_positions(text):
    """Parse the text, and leave all its nodes on one spot, as a program that builds trees does."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if node._attributes:
            node.lineno, node.end_lineno, node.col_offset, node.end_col_offset = 1, 1, 0, 0
    return tree


def code_of(source):
    with warnings.catch_warnings(action="ignore"):
        module = compile(source, "<tangle>", "exec")
    return next(constant for constant in module.co_consts if hasattr(constant, "co_code"))


class _Sequence(ast.NodeTransformer):
    """The decompiler measures a pattern's subject by a constant function, as only the JIT can."""

    def visit_Constant(self, node):
        measure = ast.copy_location(ast.Name("len", ast.Load()), node)
        return measure if callable(node.value) else node


def runnable(function):
    """Return the code of a decompiled function."""
    return code_of(ast.Module([_Sequence().visit(function)], []))


_MUTATIONS = [
    *[(" and ", " or "), (" or ", " and "), ("not ", ""), ("break", "continue"), (" < ", " <= ")],
    *[("continue", "pass"), ("else:", "if 1:"), ("elif", "if"), ("while t", "if t"), ("1", "0")],
    *[(" a", " b"), ("a, b", "b, a"), ("return", "a = b = c = 0;"), ("\n        t(", "\n    t(")],
]


def mutated(text, rng):
    """Return the text with one small change, which need not be valid Python."""
    places = [(m, new) for old, new in _MUTATIONS for m in re.finditer(re.escape(old), text)]
    match, new = rng.choice(places)
    return text[: match.start()] + new + text[match.end() :]


def trace(code, seed):
    """Run a function's code, and return all that it did."""
    rng, log = random.Random(seed), []

    def t(*args, **keywords):
        log.append(repr((args, keywords)))
        if len(log) > 200:
            raise TimeoutError
        return rng.choice((0, 0, 1, 2))

    class Logged:
        __getitem__ = __getattr__ = __setitem__ = __setattr__ = staticmethod(t)

    scope = {"t": t, "r": lambda n: range(t(n) + t(n)), "o": Logged(), "i": 0}
    try:
        log.append(repr(type(trace)(code, scope)(0, 1, 2)))
    except (AssertionError, KeyError, TimeoutError) as error:
        log.append(repr(error))
    return log
