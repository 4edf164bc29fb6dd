"""Reads the bytecode of Python 3.11 to 3.14 as a graph of steps that is the same for all of them.

This is the only module that knows opcodes. The proof trusts it, so it only renames and splits.
"""

from __future__ import annotations

import ast
import dis
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

VERSION = sys.version_info[:2]
NEWEST = (3, 14)

#: What a ``match`` asks of a sequence, as attributes that no program can name.
IS_SEQUENCE, LENGTH, ITEM = "<is sequence>", "<length>", "<item>"
DEFAULTS, KEYWORD_DEFAULTS, ANNOTATIONS, _CLOSURE, ANNOTATE = 1, 2, 4, 8, 16


class Refusal(Exception):
    """The code cannot be decompiled. ``feature`` is what kernels lack, if that is the reason."""

    def __init__(self, line: int, feature: str | None = None) -> None:
        self.line, self.feature = line, feature


class Variable(NamedTuple):
    name: str
    is_free: bool


@dataclass(eq=False, slots=True, repr=False)
class Step:
    """One operation on the stack. ``other`` follows a false BRANCH, or a FOR that has run out."""

    op: str
    arg: Any
    index: int
    line: int
    position: tuple
    next: Any = None
    other: Any = None

    @property
    def effect(self) -> tuple[int, int]:
        """How many values it takes, and how many it gives."""
        effect = _EFFECTS[self.op]
        return effect(self.arg) if callable(effect) else effect


def _each(names: str, value: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


_EFFECTS: dict[str, Any] = {
    **_each("JUMP DELETE DELETE_GLOBAL", (0, 0)),
    **_each("CONST NULL BUILTIN LOAD GLOBAL SAVE COPY", (0, 1)),
    **_each("POP STORE STORE_GLOBAL DELETE_ATTR BRANCH RETURN YIELD", (1, 0)),
    **_each("NOT UNARY ATTR TO_TUPLE CONVERT KEEP", (1, 1)),
    **_each("FOR IMPORT_FROM", (1, 2)),
    **_each("STORE_ATTR DELETE_ITEM", (2, 0)),
    **_each("BINARY INPLACE COMPARE CHAIN ITEM IMPORT", (2, 1)),
    **_each("TUPLE LIST SET MAP SLICE STRING CALL CALL_KW CALL_STAR", lambda count: (count, 1)),
    **_each("APPEND EXTEND", (1, 0)),
    "STORE_ITEM": (3, 0),
    "SWAP": (0, 0),
    "RAISE": lambda count: (count, 0),
    "KEY_MAP": lambda count: (count + 1, 1),
    "UNPACK": lambda arg: (1, arg[0]),
    "FORMAT": lambda arg: (1 + arg[1], 1),
    "FUNCTION": lambda arg: (arg[1].bit_count(), 1),
}

_OPERATORS = (
    *(ast.Add, ast.BitAnd, ast.FloorDiv, ast.LShift, ast.MatMult, ast.Mult, ast.Mod),
    *(ast.BitOr, ast.Pow, ast.RShift, ast.Sub, ast.Div, ast.BitXor),
)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Eq, ast.NotEq, ast.Gt, ast.GtE)
_COMPARISON_SHIFT = {(3, 11): 0, (3, 12): 4}.get(VERSION, 5)
_BUILTINS = (AssertionError, NotImplementedError, tuple, all, any)
_CONVERSIONS = (-1, *b"sra")

_LACKED = {
    **_each("PUSH_EXC_INFO", "try"),
    **_each("BEFORE_WITH LOAD_SPECIAL", "with"),
    **_each("LOAD_BUILD_CLASS", "a class definition"),
    **_each("MAP_ADD DICT_UPDATE", "a dict"),
    **_each("BUILD_TEMPLATE BUILD_INTERPOLATION", "a template string"),
    **_each("MATCH_CLASS MATCH_MAPPING", "a class or mapping pattern"),
    **_each("SEND GET_YIELD_FROM_ITER", "yield"),
}

_NOT, _POP, _NULL, _COPY = ("NOT", None), ("POP", None), ("NULL", None), ("COPY", 1)
#: The opcodes whose steps do not depend on their argument.
_PLAIN: dict[str, list[tuple[str, Any]]] = {
    # Cells follow from the scopes, and GET_ITER from the loop that it starts.
    **_each("NOP RESUME PRECALL NOT_TAKEN MAKE_CELL COPY_FREE_VARS GET_ITER", []),
    **_each("POP_TOP POP_ITER", [_POP]),
    "PUSH_NULL": [_NULL],
    "UNARY_NOT": [_NOT],
    "UNARY_POSITIVE": [("UNARY", ast.UAdd)],
    "UNARY_NEGATIVE": [("UNARY", ast.USub)],
    "UNARY_INVERT": [("UNARY", ast.Invert)],
    "BINARY_SUBSCR": [("ITEM", None)],
    "STORE_SUBSCR": [("STORE_ITEM", None)],
    "DELETE_SUBSCR": [("DELETE_ITEM", None)],
    "BINARY_SLICE": [("SLICE", 2), ("ITEM", None)],
    "STORE_SLICE": [("SLICE", 2), ("STORE_ITEM", None)],
    "LIST_TO_TUPLE": [("TO_TUPLE", None)],
    "RETURN_VALUE": [("RETURN", None)],
    "RETURN_GENERATOR": [("CONST", None)],
    "YIELD_VALUE": [("YIELD", None), ("CONST", None)],
    "LOAD_ASSERTION_ERROR": [("BUILTIN", AssertionError)],
    "FORMAT_SIMPLE": [("FORMAT", (-1, False))],
    "FORMAT_WITH_SPEC": [("FORMAT", (-1, True))],
    "GET_LEN": [_COPY, ("ATTR", LENGTH)],
}
#: The opcodes that become one step, with a number as its argument, a name, or a variable.
_COUNTED = {
    **{name: name for name in ("COPY", "SWAP")},
    **{f"BUILD_{name}": name for name in ("TUPLE", "LIST", "SET", "SLICE", "STRING")},
    **_each("LIST_APPEND SET_ADD", "APPEND"),
    **_each("LIST_EXTEND SET_UPDATE DICT_MERGE", "EXTEND"),
    "BUILD_CONST_KEY_MAP": "KEY_MAP",
    "RAISE_VARARGS": "RAISE",
    "LOAD_SMALL_INT": "CONST",
}
_NAMED = {
    **{name: name for name in ("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR")},
    "IMPORT_FROM": "IMPORT_FROM",
    "IMPORT_NAME": "IMPORT",
}
_OF_VARIABLES = {
    **_each("LOAD_FAST LOAD_FAST_CHECK LOAD_FAST_BORROW LOAD_DEREF LOAD_CLOSURE", ("LOAD",)),
    **_each("STORE_FAST STORE_DEREF", ("STORE",)),
    **_each("DELETE_FAST DELETE_DEREF", ("DELETE",)),
    **_each("LOAD_FAST_LOAD_FAST LOAD_FAST_BORROW_LOAD_FAST_BORROW", ("LOAD", "LOAD")),
    "LOAD_FAST_AND_CLEAR": ("SAVE",),
    "STORE_FAST_LOAD_FAST": ("STORE", "LOAD"),
    "STORE_FAST_STORE_FAST": ("STORE", "STORE"),
}
#: All that the handler of an inlined comprehension or of a generator does before it raises again.
_TIDYING = {"SWAP", "POP_TOP", "STORE_FAST", "STORE_FAST_STORE_FAST", "CALL_INTRINSIC_1", "NOP"}


class _Instruction(NamedTuple):
    name: str
    arg: int
    start: int  # in code units, with any EXTENDED_ARG
    position: tuple


def _instructions(code: CodeType) -> Iterator[_Instruction]:
    """Decode the code. ``dis`` would take longer, and prints each constant."""
    high, start = 0, None
    units = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    positions: Iterator[tuple] = iter(code.co_positions())
    for unit, (opcode, low) in enumerate(units):
        position = next(positions, (None,) * 4)
        if not opcode:  # It fills the space of an inline cache.
            continue
        start = unit if start is None else start
        if opcode == dis.EXTENDED_ARG:
            high = (high | low) << 8
        else:
            yield _Instruction(dis.opname[opcode], high | low, start, position)
            high, start = 0, None


def read(code: CodeType) -> list[Step]:
    """Return the steps that can be reached, in their order. No edge leads to a mere jump."""
    reader = _Reader(code)
    try:
        return reachable(reader.link())
    except (LookupError, AttributeError):  # No compiler wrote this.
        raise Refusal(reader.line) from None


def reachable(entry: Step) -> list[Step]:
    found, pending = {entry}, [entry]
    while pending:
        step = pending.pop()
        for target in (step.next, step.other):
            if target and target not in found:
                found.add(target)
                pending.append(target)
    return sorted(found, key=lambda step: (step is not entry, step.index))


class _Reader:
    def __init__(self, code: CodeType) -> None:
        self.code, self.line = code, code.co_firstlineno
        self.instructions = list(_instructions(code))
        self.numbers = {found.start: n for n, found in enumerate(self.instructions)}
        own = dict.fromkeys((*code.co_varnames, *code.co_cellvars))
        self.variables = [Variable(name, False) for name in own]
        self.variables += [Variable(name, True) for name in code.co_freevars]
        self.steps: list[Step] = []
        self.at = 0

    def link(self) -> Step:
        firsts = []  # for each instruction, the index of the step at which it starts
        for self.at, instruction in enumerate(self.instructions):  # noqa: B020
            self.line = instruction.position[0] or self.line
            firsts.append(len(self.steps))
            for op, arg in self.translate(instruction.name, instruction.arg):
                self.steps.append(Step(op, arg, len(self.steps), self.line, instruction.position))
        self.check_handlers()
        steps = self.steps
        for step in steps:
            following = steps[step.index + 1] if step.index + 1 < len(steps) else None
            if step.op == "JUMP":
                step.next = steps[firsts[step.arg]]
            elif step.op == "BRANCH":
                (number, when), step.arg = step.arg, None
                target = steps[firsts[number]]
                step.next, step.other = (target, following) if when else (following, target)
            elif step.op == "FOR":
                step.arg = firsts[step.arg]  # where its body ends
                step.next, step.other = following, steps[step.arg]
            elif step.op not in ("RETURN", "RAISE", "UNKNOWN"):
                step.next = following
        for step in steps:
            step.next, step.other = _past_jumps(step.next), _past_jumps(step.other)
        entry = _past_jumps(steps[0])
        for step in reachable(entry):
            if step.op == "UNKNOWN" or not (step.next or step.op in ("RETURN", "RAISE")):
                raise Refusal(step.line)
        return entry

    def check_handlers(self) -> None:
        """Steps have no edges for exceptions, so no handler may do more than pass one on."""
        for entry in dis.Bytecode(self.code).exception_entries:  # type: ignore[attr-defined]
            number = self.numbers[entry.target // 2]
            while self.instructions[number].name in _TIDYING:
                number += 1
            if self.instructions[number].name != "RERAISE":
                raise Refusal(self.instructions[number].position[0] or self.line, "try")

    def name_at(self, distance: int) -> str:
        number = self.at + distance
        return self.instructions[number].name if 0 <= number < len(self.instructions) else ""

    def target(self, distance: int) -> int:
        """Return the number of the instruction that this one jumps to."""
        is_last = self.at + 1 == len(self.instructions)
        end = len(self.code.co_code) // 2 if is_last else self.instructions[self.at + 1].start
        return self.numbers[end - distance if "BACKWARD" in self.name_at(0) else end + distance]

    def translate(self, name: str, arg: int) -> list[tuple[str, Any]]:
        if name in _OF_VARIABLES:
            ops = _OF_VARIABLES[name]
            numbers = divmod(arg, 16) if len(ops) == 2 else (arg,)
            return [(op, self.variables[n]) for op, n in zip(ops, numbers, strict=True)]
        if name in _PLAIN:
            return _PLAIN[name]
        if name in _COUNTED:
            return [(_COUNTED[name], arg)]
        if name in _NAMED:
            return [(_NAMED[name], self.code.co_names[arg])]
        if name in _LACKED:
            raise Refusal(self.line, _LACKED[name])
        if "JUMP" in name:
            return self.jump(name, self.target(arg))
        method: Callable[[int], list[tuple[str, Any]]] | None = getattr(self, "_" + name, None)
        return method(arg) if method else [("UNKNOWN", name)]

    def jump(self, name: str, target: int) -> list[tuple[str, Any]]:
        if "_IF_" not in name:
            return [("JUMP", target)]
        if name.endswith("_NONE"):
            return [("CONST", None), ("COMPARE", ast.Is), ("BRANCH", (target, "NOT" not in name))]
        branch = ("BRANCH", (target, "TRUE" in name))
        return [_COPY, branch, _POP] if name.endswith("OR_POP") else [branch]

    def _FOR_ITER(self, arg: int) -> list[tuple[str, Any]]:
        # A loop that runs out drops its iterator, and skips the instructions that would.
        skipped = {(3, 11): 0, (3, 12): 1}.get(VERSION, 2)
        return [("FOR", self.target(arg) + skipped)]

    def _LOAD_CONST(self, arg: int) -> list[tuple[str, Any]]:
        return [("CONST", self.code.co_consts[arg])]

    _KW_NAMES = _LOAD_CONST

    def _RETURN_CONST(self, arg: int) -> list[tuple[str, Any]]:
        return [*self._LOAD_CONST(arg), ("RETURN", None)]

    def _LOAD_COMMON_CONSTANT(self, arg: int) -> list[tuple[str, Any]]:
        return [("BUILTIN", _BUILTINS[arg])]

    def _LOAD_GLOBAL(self, arg: int) -> list[tuple[str, Any]]:
        load, null = ("GLOBAL", self.code.co_names[arg >> 1]), [_NULL] * (arg & 1)
        return [load, *null] if VERSION >= (3, 13) else [*null, load]

    def _LOAD_ATTR(self, arg: int) -> list[tuple[str, Any]]:
        number, is_method = divmod(arg, 2) if VERSION >= (3, 12) else (arg, False)
        return self._LOAD_METHOD(number) if is_method else [("ATTR", self.code.co_names[number])]

    def _LOAD_METHOD(self, arg: int) -> list[tuple[str, Any]]:
        return [("ATTR", self.code.co_names[arg]), _NULL]

    def _LOAD_SUPER_ATTR(self, arg: int) -> list[tuple[str, Any]]:
        """The stack has ``super``, the class and the object, however the call was written."""
        return [_NULL, ("CALL", 4), ("ATTR", self.code.co_names[arg >> 2]), *[_NULL] * (arg & 1)]

    def _BINARY_OP(self, arg: int) -> list[tuple[str, Any]]:
        form, operator = divmod(arg, len(_OPERATORS))
        op = ("BINARY", "INPLACE", "ITEM")[form]
        return [(op, None if op == "ITEM" else _OPERATORS[operator])]

    def _COMPARE_OP(self, arg: int) -> list[tuple[str, Any]]:
        compare = ("COMPARE", _COMPARISONS[arg >> _COMPARISON_SHIFT])
        return [compare, *self._TO_BOOL(0)] if VERSION >= (3, 13) and arg & 16 else [compare]

    def _IS_OP(self, arg: int) -> list[tuple[str, Any]]:
        return [("COMPARE", ast.IsNot if arg else ast.Is)]

    def _CONTAINS_OP(self, arg: int) -> list[tuple[str, Any]]:
        return [("COMPARE", ast.NotIn if arg else ast.In)]

    def _TO_BOOL(self, arg: int) -> list[tuple[str, Any]]:
        is_implied = self.name_at(1) in ("POP_JUMP_IF_TRUE", "POP_JUMP_IF_FALSE", "UNARY_NOT")
        return [] if is_implied else [_NOT, _NOT]

    def _CALL_INTRINSIC_1(self, arg: int) -> list[tuple[str, Any]]:
        name = {5: "UNARY_POSITIVE", 6: "LIST_TO_TUPLE"}.get(arg)
        return _PLAIN[name] if name else [("UNKNOWN", arg)]

    def _BUILD_MAP(self, arg: int) -> list[tuple[str, Any]]:
        return [("MAP", 2 * arg)]

    def _FORMAT_VALUE(self, arg: int) -> list[tuple[str, Any]]:
        return [("FORMAT", (_CONVERSIONS[arg & 3], bool(arg & 4)))]

    def _CONVERT_VALUE(self, arg: int) -> list[tuple[str, Any]]:
        return [("CONVERT", _CONVERSIONS[arg])]

    # A call takes the function and its arguments, with a NULL among them unless it is a method's.

    def _CALL(self, arg: int) -> list[tuple[str, Any]]:
        has_names = self.name_at(-2 if VERSION == (3, 11) else -1) == "KW_NAMES"
        return self._CALL_KW(arg) if has_names else [("CALL", arg + 2)]

    def _CALL_KW(self, arg: int) -> list[tuple[str, Any]]:
        return [("CALL_KW", arg + 3)]

    def _CALL_FUNCTION_EX(self, arg: int) -> list[tuple[str, Any]]:
        return [("CALL_STAR", 4 if VERSION >= (3, 14) else 3 + (arg & 1))]

    def _MAKE_FUNCTION(self, flags: int) -> list[tuple[str, Any]]:
        """Fold in the code and the closure, which must be the variables of the same names."""
        if VERSION >= (3, 13):
            flags, distance = 0, 1
            while self.name_at(distance) == "SET_FUNCTION_ATTRIBUTE":
                flags |= self.instructions[self.at + distance].arg
                distance += 1
        code = self.steps[-1].arg
        expected = [("LOAD", name) for name in code.co_freevars]
        expected += [("TUPLE", len(expected))] if flags & _CLOSURE else []
        taken = self.steps[-1 - len(expected) :]
        if [(s.op, s.arg.name if s.op == "LOAD" else s.arg) for s in taken[:-1]] != expected:
            raise Refusal(self.line)
        for step in taken:
            step.op, step.arg = "NOTHING", None
        return [("FUNCTION", (code, flags & ~_CLOSURE))]

    def _SET_FUNCTION_ATTRIBUTE(self, arg: int) -> list[tuple[str, Any]]:
        is_folded = self.name_at(-1) in ("MAKE_FUNCTION", "SET_FUNCTION_ATTRIBUTE")
        return [] if is_folded else [("UNKNOWN", arg)]

    def _MATCH_SEQUENCE(self, arg: int) -> list[tuple[str, Any]]:
        following = self.instructions[self.at + 1 : self.at + 6]
        tests = [i.arg >> _COMPARISON_SHIFT for i in following if i.name == "COMPARE_OP"]
        measures = "GET_LEN" in (self.name_at(2), self.name_at(3))
        if not measures or tests[:1] != [_COMPARISONS.index(ast.Eq)]:
            raise Refusal(self.line, "*rest in a pattern")
        return [_COPY, ("ATTR", IS_SEQUENCE)]

    def _UNPACK_SEQUENCE(self, count: int) -> list[tuple[str, Any]]:
        if [step.arg for step in self.steps[-4:-3] if step.op == "ATTR"] != [LENGTH]:
            return [("UNPACK", (count, None))]
        items = [[_COPY, ("ATTR", f"{ITEM}{n}"), ("SWAP", 2)] for n in reversed(range(count))]
        return [*(step for item in items for step in item), _POP]

    def _UNPACK_EX(self, arg: int) -> list[tuple[str, Any]]:
        after, before = divmod(arg, 256)
        return [("UNPACK", (before + 1 + after, before))]


def _past_jumps(step: Any) -> Any:
    """Return the first step that does something, or a JUMP to itself if there is none."""
    passed: dict[Step, None] = {}
    while step and step.op in ("JUMP", "NOTHING") and step not in passed:
        passed[step] = None
        step = step.next
    for jump in passed:
        jump.next = step
    if step in passed:
        step.op, step.arg = "JUMP", None
    return step
