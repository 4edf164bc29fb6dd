"""Finds the syntax tree of a Python function.

The code object is the truth: a text is used only if it compiles to that code object. If
none does, the code object is decompiled.
"""

from __future__ import annotations

import ast
import itertools
import linecache
import operator
import os
import sys
import textwrap
import tokenize
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from types import CodeType, SimpleNamespace
from typing import Any

from cuda.core.jit import _parsing
from cuda.core.jit._compiler import limits
from cuda.core.jit._compiler.frontend import bytecode
from cuda.core.jit._compiler.interface import SourceText
from cuda.core.jit.errors import TypingError

FunctionNode = ast.FunctionDef | ast.Lambda

_EXPORT_VERSION = 1
_PYTEST = "@pytest_ar"  # what rewritten assertions call the module that rewrote them
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
#: The fields that hold a name which Python mangles inside a class.
_MANGLED = {
    ast.Name: ("id",),
    ast.Attribute: ("attr",),
    ast.arg: ("arg",),
    ast.alias: ("name", "asname"),
    ast.FunctionDef: ("name",),
    ast.MatchAs: ("name",),
    ast.MatchStar: ("name",),
}


@dataclass(eq=False, repr=False)
class FunctionSource:
    """A function's tree, and the text that it was parsed from."""

    node: FunctionNode
    text: SourceText
    flow: Any = None  # what the front end found out about its names, for later compiles too
    is_decompiled: bool = False

    def inner(self, node: FunctionNode) -> FunctionSource:
        """Return the source of a function that is written inside this one."""
        name = getattr(node, "name", "<lambda>")
        return FunctionSource(node, replace(self.text, name=name, first_line=node.lineno))


class _ByIdentity:
    """A weak table of code objects. Their own equality ignores which file they come from."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref, Any]] = {}

    def get(self, code: CodeType) -> Any:
        return self._entries.get(id(code), (None, None))[1]

    def put(self, code: CodeType, value: object) -> None:
        entries, key = self._entries, id(code)
        entries[key] = weakref.ref(code, lambda _: entries.pop(key, None)), value


_texts = _ByIdentity()  # lines, and the offset of their numbers
_sources = _ByIdentity()


def from_source(
    text: str | bytes, name: str | None = None, namespace: dict[str, Any] | None = None
) -> Any:
    """Run Python source text, and return a function that it defines, ready for ``jit``.

    That is the function called ``name``, or else the last one. The text runs with a copy of
    ``namespace`` as its globals, and may use ``@cuda.jit`` itself.
    """
    import hashlib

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
        code = compile(text, file, "exec", dont_inherit=True)
        tree = _parsing.parse(text)
    except (RecursionError, MemoryError):
        raise limits.LimitError("the source is nested too deeply for Python to read") from None
    defined = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    if not defined or (name is not None and name not in defined):
        wanted = "no function" if name is None else f"no function named {name!r}"
        raise ValueError(f"the source defines {wanted}; it has {defined}")
    lines = _split(text)
    for inner in bytecode.code_objects(code):
        _texts.put(inner, (lines, 0))
    scope = {"__name__": "<source>", **(namespace or {})}
    exec(code, scope)
    return scope[name or defined[-1]]


def remember(func: Callable[..., Any]) -> None:
    """Keep the text of the function's file as it is now, in case it is edited later."""
    code = getattr(func, "__code__", None)
    if code and _texts.get(code) is None:
        linecache.checkcache(code.co_filename)
        if lines := linecache.getlines(code.co_filename, getattr(func, "__globals__", None)):
            _texts.put(code, (lines, 0))


def export_source(func: Callable[..., Any]) -> tuple:
    """Return what ``import_source`` needs to compile a copy of ``func`` in another process."""
    found = function_source(func)
    if found.is_decompiled:  # The copy can be decompiled as well.
        return _EXPORT_VERSION, 0, []
    return _EXPORT_VERSION, found.text.offset, found.text.lines


def import_source(func: Callable[..., Any], data: tuple) -> None:
    """Attach the result of ``export_source`` to a function that was rebuilt from its code."""
    if data[0] != _EXPORT_VERSION:
        raise ValueError(f"this function's source was stored in the unknown format {data[0]!r}")
    _, offset, lines = data
    _texts.put(func.__code__, (lines, offset))


def function_source(func: Callable[..., Any]) -> FunctionSource:
    """Return the tree of ``func``, from its text or else from its code."""
    code = func.__code__
    source = _sources.get(code)
    if source is None:
        try:
            source = _search(func)
        except RecursionError:
            source = _search_on_a_new_stack(func)
        _sources.put(code, source)
    return source


def _search_on_a_new_stack(func: Any) -> FunctionSource:
    """Python's compiler shares the recursion limit with our callers, who may be near it."""
    from concurrent.futures import ThreadPoolExecutor

    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_search, func).result()
    except RecursionError:
        raise limits.LimitError(
            f"the statements and expressions of {func.__code__.co_name} are nested too deeply: "
            "split them, with variables or device functions"
        ) from None


def _search(func: Any) -> FunctionSource:
    return written_source(func) or decompiled_source(func)


def written_source(func: Any) -> FunctionSource | None:
    """Return the function as it was written, if some text compiles to its code."""
    tried: list[list[str]] = []
    for lines, offset in _possible_texts(func):
        if lines and lines not in tried:
            tried.append(lines)
            excerpt = _own_lines(func.__code__, lines, offset)
            if found := (excerpt and _find(func, *excerpt)) or _find(func, lines, offset):
                return found
    return None


def decompiled_source(func: Any) -> FunctionSource:
    """Return a tree that is proved to do what the function's code does."""
    from cuda.core.jit._compiler.frontend.decompiler import steps, tree

    code = func.__code__
    try:
        if has_rewritten_assertions(code):
            raise steps.Refusal(code.co_firstlineno)
        node = limits.with_room(tree.decompile)(code)
    except steps.Refusal as refusal:
        error = TypingError(
            f"kernels cannot use {refusal.feature}"
            if refusal.feature
            else f"no text compiles to {code.co_name}, and its code cannot be decompiled at this "
            "line. Write the statement more simply, import the function from its file, or pass "
            "its text to cuda.from_source()"
        )
        error.frames.append((code.co_filename, refusal.line, code.co_name, ""))
        raise error from None
    text = SourceText(code.co_name, code.co_filename, tree.Lines(node), 0, node.lineno)
    return FunctionSource(node, text, is_decompiled=True)


def has_rewritten_assertions(code: CodeType) -> bool:
    """Say whether pytest has turned the function's assertions into calls of its own."""
    return any(_PYTEST in inner.co_names for inner in bytecode.code_objects(code))


def _split(text: str) -> list[str]:
    # str.splitlines also breaks at form feeds and Unicode separators, which Python does not.
    return [line + "\n" for line in text.split("\n")]


def _possible_texts(func: Any) -> Iterator[tuple[list[str], int]]:
    """Yield each text that the function may have come from, the likeliest first."""
    code = func.__code__
    file = code.co_filename
    if remembered := _texts.get(code):
        yield remembered
    yield linecache.getlines(file, func.__globals__), 0
    if hasattr(linecache, "_getlines_from_code"):  # the prompt of Python 3.13
        yield linecache._getlines_from_code(code), 0
    if file == "<string>" and sys.argv[:1] == ["-c"]:
        for argument in sys.orig_argv[1:]:
            yield _split(argument), 0
    # linecache goes by a file's time and size, which an edit can leave as they were.
    if os.path.isfile(file):
        try:
            with tokenize.open(file) as stream:
                lines = stream.readlines()
        except (OSError, SyntaxError, ValueError):
            return
        yield lines, 0


def _own_lines(code: CodeType, lines: list[str], offset: int) -> tuple[list[str], int] | None:
    """Cut out the function's lines: to parse a long file takes longer than the whole front end."""
    first = code.co_firstlineno - offset
    if code.co_name == "<lambda>" or not 0 < first <= len(lines):
        return None
    ends = filter(None, map(operator.itemgetter(1), code.co_positions()))
    last = max(first, max(ends, default=0) - offset)
    indent = len(lines[first - 1]) - len(lines[first - 1].lstrip())
    # Python leaves no trace of dead code, so the body may go on past the last instruction.
    while last < len(lines):
        text = lines[last].lstrip()
        if text and text[0] != "#" and len(lines[last]) - len(text) <= indent:
            break
        last += 1
    head = ["if 1:\n"] if indent else []
    return head + lines[first - 1 : last], offset + first - 1 - len(head)


def _find(func: Any, lines: list[str], offset: int) -> FunctionSource | None:
    """Return the function among these lines that compiles to the code of ``func``."""
    code, text = func.__code__, "".join(lines)
    try:
        tree = _parsing.parse(text)
        rewritten = _as_pytest_compiled(func, text, offset)
    except (SyntaxError, ValueError):
        return None
    first = code.co_firstlineno - offset
    written = _candidates(tree, code, first)
    compiled = _candidates(rewritten, code, code.co_firstlineno) if rewritten else written
    for (node, class_name), (twin, _) in zip(written, compiled, strict=True):
        name = getattr(node, "name", "<lambda>")
        if sum(map(len, lines[node.lineno - 1 : node.end_lineno])) > limits.SOURCE_CHARACTERS:
            raise limits.LimitError(f"{name} is over {limits.SOURCE_CHARACTERS} characters long")
        for imported in _possible_imports(code, rewritten or tree):
            level = bytecode.optimization_level(twin, code, class_name, imported)
            if level is None:
                continue
            if isinstance(node, ast.AsyncFunctionDef):
                raise TypingError(f"{name} is an async function, which cannot be compiled")
            if class_name and "__" in text:
                _mangle(node, class_name)
            if level or "__debug__" in text:
                _apply_optimization(node, debug=not level, asserts=not level or bool(rewritten))
            return FunctionSource(
                node, SourceText(name, code.co_filename, lines, offset, node.lineno)
            )
    return None


def _candidates(tree: ast.Module, code: CodeType, first: int) -> list[tuple[Any, str | None]]:
    """Return the functions that ``code`` may be, the nearest first, each with its class's name."""
    is_lambda = code.co_name == "<lambda>"
    found: list[tuple[int, Any, str | None]] = []
    pending: list[tuple[Any, str | None]] = [(tree, _class_of(code))]
    while pending:
        node, class_name = pending.pop()
        if isinstance(node, ast.Lambda) and node.lineno == first:
            found.append((0, node, class_name))
        elif isinstance(node, _DEFINITIONS) and not is_lambda:
            distance = abs(min(part.lineno for part in (node, *node.decorator_list)) - first)
            if not distance:  # Nothing inside it starts on that line, so look no further.
                found.append((0, node, class_name))
                continue
            if node.name == code.co_name:
                found.append((distance, node, class_name))
        for child in ast.iter_child_nodes(node):
            if is_lambda or not isinstance(child, ast.expr):
                is_member = isinstance(node, ast.ClassDef) and isinstance(child, ast.stmt)
                pending.append((child, node.name if is_member else class_name))
    return [entry[1:] for entry in sorted(found, key=lambda entry: entry[0])]


def _class_of(code: CodeType) -> str | None:
    """Return the name of the innermost class around a function, as its qualified name gives it."""
    scopes = code.co_qualname.split(".")
    classes = [
        name
        for name, following in itertools.pairwise(scopes)
        if name.isidentifier() and following != "<locals>"
    ]
    return classes[-1] if classes else None


def _possible_imports(code: CodeType, tree: ast.Module) -> Iterator[set[str]]:
    """Yield what the code shows of its module's imports; then, as it can mislead, the text's."""
    yield (apparent := bytecode.apparent_imports(code))
    written = set()
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.alias):
            written.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, (*_DEFINITIONS, ast.ClassDef, ast.expr)):
            pending += ast.iter_child_nodes(node)
    if written != apparent:
        yield written - {"*"}


def _as_pytest_compiled(func: Any, text: str, offset: int) -> ast.Module | None:
    """If pytest rewrote the function's assertions, have it do the same to a tree of the text."""
    rewriter = func.__globals__.get(_PYTEST) or sys.modules.get("_pytest.assertion.rewrite")
    if rewriter is None or not has_rewritten_assertions(func.__code__):
        return None
    names = {name for inner in bytecode.code_objects(func.__code__) for name in inner.co_names}
    # With the hook for assertions that pass, the code holds their text and line numbers.
    config = SimpleNamespace(getini=lambda _: "_call_assertion_pass" in names)
    text = "\n" * offset + text
    tree = _parsing.parse(text)
    rewriter.rewrite_asserts(tree, text.encode(), None, config)
    return tree


def _mangle(function: ast.AST, class_name: str) -> None:
    """Spell each private name as Python does inside a class: ``__x`` in ``A`` is ``_A__x``."""
    stem = class_name.lstrip("_")

    def mangled(name: Any) -> Any:
        is_private = name and name.startswith("__") and not name.endswith("__") and "." not in name
        return f"_{stem}{name}" if stem and is_private else name

    for node in ast.walk(function):
        if isinstance(node, ast.Global | ast.Nonlocal):
            node.names = list(map(mangled, node.names))
        for field in _MANGLED.get(type(node), ()):
            setattr(node, field, mangled(getattr(node, field)))


def _apply_optimization(function: ast.AST, debug: bool, asserts: bool) -> None:
    """Write into the tree what ``-O`` did to the code, which this process's flag need not tell."""

    def settled(node: Any) -> Any:
        is_flag = isinstance(node, ast.Name) and node.id == "__debug__"
        return ast.copy_location(ast.Constant(debug), node) if is_flag else node

    for node in ast.walk(function):
        for field, value in ast.iter_fields(node):
            setattr(
                node, field, list(map(settled, value)) if type(value) is list else settled(value)
            )
        if isinstance(node, ast.Assert) and not asserts:
            # The test stays, unreached, since a name that it assigns is local all the same.
            always = ast.copy_location(ast.Constant(True), node)
            node.test = ast.copy_location(ast.BoolOp(ast.Or(), [always, node.test]), node)
