"""Finds the syntax tree of a Python function."""

from __future__ import annotations

import ast
import dis
import functools
import hashlib
import linecache
import os
import sys
import textwrap
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

from cuda.core.jit._compiler import limits
from cuda.core.jit.errors import TypingError

FunctionNode = ast.FunctionDef | ast.Lambda

_EXPORT_VERSION = 1
_IMPORTED_AT = time.time()


@dataclass(eq=False)
class FunctionSource:
    """A function's tree. Line ``n`` of the tree is line ``n + offset`` of ``file``."""

    node: FunctionNode
    name: str
    file: str
    lines: list[str]
    offset: int
    flow: Any = None  # what the front end found out about its names, kept between compiles

    def frame(self, line: int) -> tuple[str, int, str, str]:
        """Return the file, line number, function name and text of a line of the tree."""
        text = self.lines[line - 1].strip() if 0 < line <= len(self.lines) else ""
        return self.file, line + self.offset, self.name, text


class _ByIdentity:
    """A weak table of code objects. Their own equality ignores which file they come from."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref, Any]] = {}

    def get(self, code: CodeType) -> Any:
        return self._entries.get(id(code), (None, None))[1]

    def put(self, code: CodeType, value: object) -> None:
        entries, key = self._entries, id(code)
        entries[key] = weakref.ref(code, lambda _: entries.pop(key, None)), value


_texts = _ByIdentity()
_sources = _ByIdentity()


def from_source(
    text: str | bytes, name: str | None = None, namespace: dict[str, Any] | None = None
) -> Any:
    """Run Python source text, and return a function that it defines, ready for ``jit``.

    That is the function called ``name``, or else the last one. The text runs with a copy of
    ``namespace`` as its globals, and may use ``@cuda.jit`` itself.
    """
    if isinstance(text, bytes):
        from importlib.util import decode_source

        text = decode_source(text)
    if not isinstance(text, str):
        raise TypeError(f"from_source takes Python source as a str, got {type(text).__name__}")
    if len(text) > limits.SOURCE_CHARACTERS:
        raise limits.LimitError(f"the source is over {limits.SOURCE_CHARACTERS} characters long")
    text = text.removeprefix("\ufeff").rstrip("\0").replace("\r\n", "\n").replace("\r", "\n")
    text = textwrap.dedent(text)
    file = f"<source {hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}>"
    try:
        tree = ast.parse(text, file)
        code = compile(text, file, "exec", dont_inherit=True)
    except (RecursionError, MemoryError):
        raise limits.LimitError("the source is nested too deeply for Python to read") from None
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not defined or (name is not None and name not in defined):
        wanted = "no function" if name is None else f"no function named {name!r}"
        raise ValueError(f"the source defines {wanted}; it has {defined}")
    lines = _split(text)
    for inner in _code_objects(code):
        _texts.put(inner, lines)
    scope = {"__name__": "<source>", **(namespace or {})}
    exec(code, scope)
    return scope[name or defined[-1]]


def remember(func: Callable[..., Any]) -> None:
    """Keep the text of the function's file as it is now, in case it is edited later."""
    code = getattr(func, "__code__", None)
    if code and _texts.get(code) is None and (lines := _read(func)):
        _texts.put(code, lines)


def export_source(func: Callable[..., Any]) -> tuple:
    """Return what ``import_source`` needs to compile a copy of ``func`` in another process."""
    source = function_source(func)
    return _EXPORT_VERSION, source.offset, source.lines


def import_source(func: Callable[..., Any], data: tuple) -> None:
    """Attach the result of ``export_source`` to a function that was rebuilt from its code."""
    if data[0] != _EXPORT_VERSION:
        raise ValueError(f"this function's source was stored in the unknown format {data[0]!r}")
    _, offset, lines = data
    if found := _find(func.__code__, lines, offset):
        _sources.put(func.__code__, found)


def function_source(func: Callable[..., Any]) -> FunctionSource:
    """Return the tree of ``func``, or raise a TypingError that says how else to supply it."""
    code = func.__code__
    source = _sources.get(code)
    if source is None:
        lines = _texts.get(code) or _read(func)
        source = _find_quickly(code, lines) or _find(code, lines, 0)
        if source is None:
            why = "has changed since it was imported" if lines else "is not available"
            raise TypingError(
                f"the source of {code.co_name} ({code.co_filename}) {why}. Import the function "
                "from a file, or pass its text to cuda.from_source()"
            )
        _sources.put(code, source)
    return source


def _split(text: str) -> list[str]:
    # str.splitlines also breaks at form feeds and Unicode separators, which Python does not.
    return [line + "\n" for line in text.split("\n")]


def _read(func: Any) -> list[str]:
    code = func.__code__
    file = code.co_filename
    if file == "<string>":
        # It is either `python -c` or some exec(): only a comparison can tell.
        command = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-c"] else ""
        lines = _split(command)
        return lines if _compiles_to(lines, code) else []
    linecache.checkcache(file)
    lines = linecache.getlines(file, func.__globals__)
    if not lines and hasattr(linecache, "_getlines_from_code"):  # the prompt of Python 3.13
        lines = linecache._getlines_from_code(code)
    try:
        edited = os.stat(file).st_mtime > _IMPORTED_AT
    except (OSError, ValueError):
        edited = False
    # pytest rewrites assertions, and so the code of a module that it has loaded never matches.
    if edited and "@pytest_ar" not in func.__globals__ and not _compiles_to(lines, code):
        return ["\n"]
    return lines


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _essence(code: CodeType) -> list[tuple[str, str]]:
    """Return the instructions, less what depends on the code that was compiled along with them.

    Python calls ``a.b()`` in another way if the same text imports ``a``, and a notebook compiles
    each statement of a cell apart.
    """
    return [
        (
            step.opname.replace("METHOD", "ATTR"),
            repr(step.argval) * (step.opcode not in dis.hasjrel),
        )
        for step in dis.get_instructions(code)
        if step.opname not in ("PUSH_NULL", "EXTENDED_ARG")
        and not isinstance(step.argval, CodeType)
    ]


@functools.lru_cache(maxsize=4)
def _compile_file(text: str) -> list[CodeType]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_code_objects(compile(text, "<file>", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return []


def _compiles_to(lines: list[str], code: CodeType) -> bool:
    return any(
        (c.co_name, c.co_firstlineno) == (code.co_name, code.co_firstlineno)
        and _essence(c) == _essence(code)
        for c in _compile_file("".join(lines))
    )


def _find_quickly(code: CodeType, lines: list[str]) -> FunctionSource | None:
    """Parse only the function's own lines: a long file takes longer than the whole front end."""
    first = code.co_firstlineno
    if code.co_name == "<lambda>" or first > len(lines):
        return None
    last = max((end for _, end, _, _ in code.co_positions() if end), default=first)
    indent = len(lines[first - 1]) - len(lines[first - 1].lstrip())
    # Python leaves no trace of dead code, so the body may go on past the last instruction.
    while last < len(lines):
        text = lines[last].lstrip()
        if text and text[0] != "#" and len(lines[last]) - len(text) <= indent:
            break
        last += 1
    head = ["if 1:\n"] if indent else []
    return _find(code, head + lines[first - 1 : last], first - 1 - len(head))


def _same_parameters(spec: ast.arguments, code: CodeType) -> bool:
    written = [p.arg for p in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)]
    compiled = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    # In a class, Python puts the class's name before a name that starts with two underscores.
    return len(written) == len(compiled) and all(map(str.endswith, compiled, written))


def _find(code: CodeType, lines: list[str], offset: int) -> FunctionSource | None:
    try:
        tree = ast.parse("".join(lines))
    except (SyntaxError, ValueError):
        return None
    first = code.co_firstlineno - offset
    lambdas = []
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
            if min(n.lineno for n in (node, *node.decorator_list)) != first:
                continue
            if not _same_parameters(node.args, code):
                return None  # some tool has rewritten the function and kept its position
            if isinstance(node, ast.AsyncFunctionDef):
                raise TypingError(f"{node.name} is an async function, which cannot be compiled")
            if sum(map(len, lines[first - 1 : node.end_lineno])) > limits.SOURCE_CHARACTERS:
                raise limits.LimitError(
                    f"{node.name} is over {limits.SOURCE_CHARACTERS} characters long"
                )
            return FunctionSource(node, node.name, code.co_filename, lines, offset)
        if isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == first:
            lambdas.append(node)
    # Of several lambdas on a line, it is the innermost whose body holds all of the instructions.
    places = [
        (line - offset, column)
        for line, _, column, end in code.co_positions()
        if line and column is not None and end
    ]
    for node in reversed(lambdas):
        body = node.body
        start, stop = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        if places:
            matches = all(start <= place < stop for place in places)
        else:  # it returns a constant, to which Python gives no position
            alone = compile(ast.Expression(node), code.co_filename, "eval", dont_inherit=True)
            matches = any(
                (c.co_code, repr(c.co_consts)) == (code.co_code, repr(code.co_consts))
                for c in alone.co_consts
                if isinstance(c, CodeType)
            )
        if matches or len(lambdas) == 1:
            return FunctionSource(node, "<lambda>", code.co_filename, lines, offset)
    return None
