"""Tells whether a function's tree compiles to a code object.

Only that function is compiled, in a stand-in for the scopes around it, so the cost does not grow
with its file, and it does not matter whether a notebook compiled the statements of a cell apart.
"""

from __future__ import annotations
import __future__

import ast
import bisect
import dis
import functools
import inspect
import itertools
import operator
import struct
import sys
from collections.abc import Callable, Collection, Iterator
from types import CodeType
from typing import Any

from cuda.core.jit import _parsing

_FUTURES = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag
#: The flags that say only what a function is inside of. Python 3.14 marks a method.
_SURROUNDINGS = inspect.CO_NESTED | getattr(inspect, "CO_METHOD", 0)
_PLACE: dict[str, Any] = {"lineno": 1, "col_offset": 0}

_exact_steps = operator.attrgetter("co_code", "co_exceptiontable")
#: Python 3.13's releases load each other's code, but put GET_ITER in different places. It follows
#: from the loop that it starts, and the others do nothing.
_FILLERS = {dis.opmap[name] for name in ("GET_ITER", "NOP", "EXTENDED_ARG")}
_interface = operator.attrgetter(
    "co_names",
    "co_varnames",
    "co_cellvars",
    "co_freevars",
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
)

_LOAD_ATTR, _LOAD_GLOBAL = dis.opmap["LOAD_ATTR"], dis.opmap["LOAD_GLOBAL"]
_LOAD_METHOD = dis.opmap.get("LOAD_METHOD", _LOAD_ATTR)  # Gone in Python 3.14.
#: For each instruction that ends by loading a variable, the bits of its argument that say which.
_VARIABLE_BITS = {
    dis.opmap[name]: bits
    for name, bits in {
        "LOAD_FAST": -1,
        "LOAD_FAST_BORROW": -1,
        "LOAD_FAST_CHECK": -1,
        "LOAD_DEREF": -1,
        "LOAD_FAST_LOAD_FAST": 15,
        "LOAD_FAST_BORROW_LOAD_FAST_BORROW": 15,
        "STORE_FAST_LOAD_FAST": 15,
    }.items()
    if name in dis.opmap
}


def code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield ``code`` and all that is nested in it."""
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += _inner(code)


def optimization_level(
    node: ast.AST, code: CodeType, class_name: str | None, imported: Collection[str]
) -> int | None:
    """Return the level of ``-O`` at which the function compiles to ``code``, or None if at none.

    ``class_name`` is the innermost class around it, and ``imported`` what its module imports.
    """
    module, depth = _in_context(node, code, class_name, imported)
    attempts = {}
    for level in dict.fromkeys((min(sys.flags.optimize, 2), 0, 1, 2)):
        try:
            compiled = _parsing.compile_tree(module, code.co_flags & _FUTURES, level)
        except (SyntaxError, ValueError):
            return None
        for _ in range(depth):
            compiled = _inner(compiled)[-1]  # Lambdas in decorators and defaults come before it.
        if _fingerprint(compiled, _exact_steps) == _fingerprint(code, _exact_steps):
            return level
        attempts[level] = compiled
    wanted = _fingerprint(code, _essential_steps)
    for level, compiled in attempts.items():
        if _fingerprint(compiled, _essential_steps) == wanted:
            return level
    return None


def apparent_imports(code: CodeType) -> set[str]:
    """Return the names that ``code`` treats as imported.

    Python compiles ``a.b()`` as a method call, unless a statement of the module imports ``a``.
    """
    owners: set[str] = set()
    receivers: set[str] = set()
    for inner in code_objects(code):
        names, variables = dict(enumerate(inner.co_names)), dict(enumerate(_variables(inner)))
        for (opcode, argument), (following, attribute) in itertools.pairwise(_instructions(inner)):
            if following not in (_LOAD_ATTR, _LOAD_METHOD):
                continue
            if opcode == _LOAD_GLOBAL:
                name = names.get(argument >> 1, "_")
            elif opcode in _VARIABLE_BITS:
                name = variables.get(argument & _VARIABLE_BITS[opcode], "_")
            else:
                continue
            is_method = attribute & 1 if sys.version_info >= (3, 12) else following == _LOAD_METHOD
            (receivers if is_method else owners).add(name)
    return owners - receivers


def _instructions(code: CodeType) -> Iterator[tuple[int, int]]:
    """Return each opcode and argument. ``dis`` would take longer than the rest of the check."""
    opcodes = code.co_code[::2]
    # Opcode 0 fills the space of inline caches.
    steps = itertools.compress(zip(opcodes, code.co_code[1::2], strict=True), opcodes)
    return _with_long_arguments(steps) if dis.EXTENDED_ARG in opcodes else steps


def _with_long_arguments(steps: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    high = 0
    for opcode, low in steps:
        if opcode == dis.EXTENDED_ARG:
            high = (high | low) << 8
        else:
            yield opcode, high | low
            high = 0


def _variables(code: CodeType) -> tuple[str, ...]:
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    return (*code.co_varnames, *cells, *code.co_freevars)


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _in_context(
    node: Any, code: CodeType, class_name: str | None, imported: Collection[str]
) -> tuple[ast.Module, int]:
    """Return a module around the function, and how many code objects down the function is."""
    statement: Any = ast.Expr(node, **_PLACE) if isinstance(node, ast.Lambda) else node
    depth = 2 if getattr(node, "type_params", None) else 1
    common: dict[str, Any] = {"decorator_list": [], **_PLACE}
    if class_name or code.co_freevars:
        # A class also hides the function's own name from it. One called _ mangles nothing.
        statement = ast.ClassDef(class_name or "_", [], [], [statement], **common)
        depth += 1
    if code.co_freevars:
        free = [ast.arg(name, **_PLACE) for name in code.co_freevars]
        body = [statement]
        if statement.name not in code.co_freevars:
            body.insert(0, ast.Global([statement.name], **_PLACE))
        parameters = ast.arguments([], free, None, [], [], None, [])
        statement = ast.FunctionDef("_", parameters, body, **common)
        depth += 1
    imports = [ast.Import([ast.alias(name, **_PLACE)], **_PLACE) for name in imported]
    return ast.Module([*imports, statement], []), depth


def _essential_steps(code: CodeType) -> object:
    """Return the instructions and handlers without fillers, and so with each place as an index."""
    listing: Any = dis.Bytecode(code)
    try:
        steps = [step for step in listing if step.opcode not in _FILLERS]
    except (IndexError, ValueError):  # It names what it lacks, or a number too long to print.
        return _exact_steps(code)
    place = functools.partial(bisect.bisect_left, [step.offset for step in steps])
    return (
        *((s.opcode, place(s.argval) if s.opcode in dis.hasjrel else s.arg) for s in steps),
        *((*map(place, entry[:3]), *entry[3:]) for entry in listing.exception_entries),
    )


def _fingerprint(value: Any, steps: Callable[[CodeType], object]) -> object:
    """Return what is equal for two constants only if they act alike, as 1 and 1.0 do not."""
    kind = type(value)
    if kind in (int, bool, str, bytes):
        return kind, value
    if kind in (float, complex):
        return kind, struct.pack("dd", value.real, value.imag)
    if kind in (tuple, frozenset):
        return kind, kind(_fingerprint(item, steps) for item in value)
    if kind is slice:  # A constant since Python 3.14.
        return kind, _fingerprint((value.start, value.stop, value.step), steps)
    if kind is not CodeType:
        return kind, id(value)
    if not value.co_flags & inspect.CO_OPTIMIZED:
        # The body of a class holds its place in the file, and no kernel can run one.
        return kind, value.co_name
    flags = value.co_flags & ~_SURROUNDINGS
    return kind, flags, _interface(value), steps(value), _fingerprint(value.co_consts, steps)
