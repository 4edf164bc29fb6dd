"""Runs a program's text in Python, with stand-ins for ``np`` and ``cuda``."""

from __future__ import annotations

import ast
import functools
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from cuda.core.jit import Const
from fuzzer import kinds, library
from fuzzer.oracle import numbers, wide
from fuzzer.oracle.arrays import Array, from_numpy, wrap
from fuzzer.oracle.numbers import Ambiguous
from fuzzer.productions import textures
from fuzzer.programs import SHARED_BYTES, THREADS, Input, Program

_BINARY = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv"},
    **{"Mod": "mod", "Pow": "pow", "LShift": "lshift", "RShift": "rshift"},
    **{"BitAnd": "and", "BitOr": "or", "BitXor": "xor"},
}
_UNARY = {"UAdd": operator.pos, "USub": operator.neg, "Invert": operator.invert}
_REDUCING = (ast.Mod, ast.FloorDiv, ast.RShift, ast.BitAnd)
_OPERATORS = {name: getattr(operator, f"__{name}__") for name in _BINARY.values()}


@dataclass(frozen=True)
class Outcome:
    """What a run leaves: an exception, or a result and the memory of the arguments."""

    raised: tuple[Any, ...] | None = None
    result: int | None = None
    memory: tuple[list[Any], ...] = ()
    had_overlap: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, run: Callable[[], int], memory: Iterable[np.ndarray]) -> Outcome:
        try:
            result = run()
        except library.Stop as stop:
            return cls(raised=("Stop", *map(int, stop.args)))
        except AssertionError as error:
            if type(error) is not AssertionError:
                raise
            return cls(raised=("AssertionError",))
        return cls(None, int(result), tuple(array.tolist() for array in memory))


def _binary(name: str, x: Any, y: Any, is_reduced: bool = False) -> Any:
    if isinstance(x, Array):
        return x.combine(_OPERATORS[name], y)
    return numbers.binary(_OPERATORS[name], x, y, is_reduced)


def _in_place(name: str, x: Any, y: Any) -> Any:
    if not isinstance(x, Array):
        return _binary(name, x, y)
    x.note_overlap(y)
    x[...] = _binary(name, x, y)
    return x


class _Operand:
    """The right side of ``x += y``. Python keeps its order of evaluation, and then asks this."""

    def __init__(self, value: Any) -> None:
        self.value = value


for _name in _OPERATORS:
    setattr(_Operand, f"__r{_name}__", lambda y, x, name=_name: _in_place(name, x, y.value))


class _Watch(ast.NodeTransformer):
    """Sends each arithmetic operator through the functions above."""

    def _call(self, node: ast.AST, function: str, *args: ast.expr | str) -> ast.Call:
        place = {"lineno": node.lineno, "col_offset": node.col_offset}
        nodes = [arg if isinstance(arg, ast.AST) else ast.Constant(arg, **place) for arg in args]
        return ast.Call(ast.Name(function, ast.Load(), **place), nodes, [], **place)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        reduces = isinstance(node.op, _REDUCING) and isinstance(node.left, ast.BinOp)
        self.generic_visit(node)
        if reduces:
            node.left.args.append(ast.copy_location(ast.Constant(True), node))
        return self._call(node, "_binary", _BINARY[type(node.op).__name__], node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not) or isinstance(node.operand, ast.Constant):
            return node
        return self._call(node, "_unary", type(node.op).__name__, node.operand)

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        # Early releases of Python 3.12 let the variable out of its scope, if a lambda captures it.
        self.generic_visit(node)
        items = ast.copy_location(ast.GeneratorExp(node.elt, node.generators), node)
        return self._call(node, "list", items)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        node.value = self._call(node, "_Operand", node.value)
        return node


def _compile(source: str) -> CodeType:
    return compile(_Watch().visit(ast.parse(source)), "<program>", "exec")


def _cast(dtype: str) -> Callable[[Any], Any]:
    def cast(value: Any) -> Any:
        return numbers.exact(numbers.convert(value, dtype))

    cast.dtype = np.dtype(dtype)
    return cast


def _ufunc(name: str, x: Array, y: Array, out: Array) -> None:
    out.note_overlap(x, y)
    out[...] = _binary(name, x, y)


def _sum(items: Iterable[Any]) -> Any:
    return functools.reduce(functools.partial(_binary, "add"), items, 0)


def _enumerate(items: Iterable[Any], start: int = 0) -> Iterable[tuple[int, Any]]:
    return ((numbers.signed(count), item) for count, item in enumerate(items, start))


_FROM_NUMPY = "zeros ones full arange array zeros_like ones_like minimum maximum"
_NUMPY = SimpleNamespace(
    **{name: from_numpy(getattr(np, name)) for name in _FROM_NUMPY.split()},
    **{dtype: _cast(dtype) for dtype in kinds.DTYPES},
    add=functools.partial(_ufunc, "add"),
    subtract=functools.partial(_ufunc, "sub"),
    ndindex=np.ndindex,
)
_STAND_INS = {
    "_binary": _binary,
    "_unary": lambda name, x: numbers.unary(_UNARY[name], x),
    "_Operand": _Operand,
    "abs": functools.partial(numbers.unary, abs),
    "divmod": lambda x, y: (_binary("floordiv", x, y), _binary("mod", x, y)),
    "enumerate": _enumerate,
    "float": lambda x: x if isinstance(x, float) else float(x),  # a kernel keeps a float's type
    "sum": _sum,
    "np": _NUMPY,
    "math": SimpleNamespace(
        **{name: getattr(math, name) for name in ("floor", "ceil", "trunc")},
        fabs=functools.partial(numbers.unary, abs),
        gcd=lambda x, y: numbers.binary(math.gcd, x, y),
    ),
    "operator": SimpleNamespace(
        **{name: functools.partial(_binary, name) for name in _OPERATORS},
        **{f"i{name}": functools.partial(_in_place, name) for name in _OPERATORS},
        setitem=operator.setitem,
    ),
}
_LIBRARY = _compile(library.SOURCE)


def _cuda(thread: int) -> SimpleNamespace:
    dynamic = np.zeros(SHARED_BYTES, np.uint8)

    def array(length: int, cast: Any) -> Array:
        return Array(np.zeros(length, cast.dtype) if length else dynamic.view(cast.dtype))

    return SimpleNamespace(
        jit=lambda **options: lambda function: function,
        local=SimpleNamespace(array=array),
        shared=SimpleNamespace(array=array),
        threadIdx=SimpleNamespace(x=thread),
        blockDim=SimpleNamespace(x=THREADS),
        block=SimpleNamespace(size=THREADS, shape=(THREADS, 1, 1)),
        cluster=SimpleNamespace(rank=0, size=1, shape=(1, 1, 1)),
        compute_capability=(0, 0),
        Const=Const,
        literal_unroll=lambda items: items,
        load_vector=wide.load_vector,
        store_vector=wide.store_vector,
        grid=lambda dimensions: thread,
    )


class Interpreter:
    def __init__(self, program: Program) -> None:
        self._names = {name: wrap(value) for name, value in library.namespace().items()}
        self._names |= {**_STAND_INS, **textures.models(), "cuda": _cuda(0)}
        exec(_LIBRARY, self._names)
        exec(_compile(program.source), self._names)
        self._entry = self._names[program.name]

    def run(self, given: Input) -> Outcome:
        """Return what the program does with this input, or raise Ambiguous."""
        memory, arguments = given.arguments()
        self._names["cuda"] = _cuda(given.thread)
        Array.overlaps = 0
        try:
            outcome = Outcome.of(lambda: self._entry(*map(wrap, arguments)), memory)
        except ZeroDivisionError:
            raise Ambiguous("a division by zero") from None
        return replace(outcome, had_overlap=Array.overlaps > 0)
