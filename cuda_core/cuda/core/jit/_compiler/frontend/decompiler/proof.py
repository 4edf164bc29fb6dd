"""Proves that two code objects do the same, by running them side by side on symbols.

An *event* is a step that could be noticed: a load, an operator, a call, a branch. The two must
have the same events with the same operands, on every path, and must have stored the same values by
each event. Jumps, constants and the shuffling of the stack are no events, so it does not matter
how the optimiser threaded, copied or reordered them. Nothing here relies on the decompiler.
"""

from __future__ import annotations

import ast
import collections
import inspect
import itertools
import struct
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal, Step, read

#: Starts the names of the variables that hold what the original keeps on its stack.
TEMPORARY = "match."

#: A symbol, which is a number, or a tuple of a tag and its parts.
Term = Any

_NULL = ("NULL",)
_COMPOUND = ("TUPLE", "SLICE", "NOT")
_NEGATED = {ast.IsNot: ast.Is, ast.NotIn: ast.In}
_KIND_FLAGS = (
    inspect.CO_VARARGS
    | inspect.CO_VARKEYWORDS
    | inspect.CO_GENERATOR
    | inspect.CO_COROUTINE
    | inspect.CO_ASYNC_GENERATOR
)
#: So many times the steps of both are enough for any pair that a compiler wrote.
_EFFORT = 64


def parameters(code: CodeType) -> tuple[str, ...]:
    stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars.bit_count()]


def _interface(code: CodeType) -> object:
    return parameters(code), code.co_argcount, code.co_posonlyargcount, code.co_flags & _KIND_FLAGS


def _constant(value: Any) -> Term:
    """Return a term that is equal for two constants only if they act alike, unlike 1 and 1.0."""
    kind = type(value)
    if kind is tuple:
        return "TUPLE", *map(_constant, value)
    if kind is slice:
        return "SLICE", *map(_constant, (value.start, value.stop, value.step))
    if kind is frozenset:
        return "CONST", kind, frozenset(map(_constant, value)), bool(value)
    if kind in (float, complex):
        return "CONST", kind, struct.pack("dd", value.real, value.imag), bool(value)
    if kind in (int, bool, str, bytes, type(None), type(...)):
        return "CONST", kind, value, bool(value)
    return "OBJECT", id(value)


def _tag(term: Term) -> str:
    return term[0] if type(term) is tuple else ""


def _negation(term: Term) -> Term:
    if _tag(term) == "NOT" and _tag(term[1]) == "NOT":
        return term[1]
    truth = _truth(term)
    return ("NOT", term) if truth is None else _constant(not truth)


def _truth(term: Term) -> bool | None:
    tag = _tag(term)
    return term[3] if tag == "CONST" else len(term) > 1 if tag == "TUPLE" else None


@dataclass(slots=True)
class _Run:
    """One of the two functions, at some point of one path."""

    step: Step
    stack: list[Term] = field(default_factory=list)
    temporaries: dict[str, Term] = field(default_factory=dict)
    is_negated: bool = False  # the BRANCH that it has stopped at tests the opposite of its operand

    def take(self, count: int) -> list[Term]:
        if count > len(self.stack):
            raise Refusal(self.step.line)
        taken = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return taken

    def fork(self, step: Step) -> _Run:
        return _Run(step, list(self.stack), dict(self.temporaries))

    def advance(self, facts: dict[Term, bool], passed: set[Step]) -> dict[Any, Term]:
        """Go to the next event, or round a loop that has none. Return what was stored."""
        stores: dict[Any, Term] = {}
        laps = []
        for lap in (passed, set[Step]()):
            while self.step not in lap:
                lap.add(self.step)
                if (following := self.quietly(facts, stores)) is None:
                    return stores
                self.step = following
            laps.append(self.fork(self.step))
        if laps[0] != laps[1]:
            raise Refusal(self.step.line)
        self.step = Step("RAISE", 0, -1, self.step.line, ())
        return {"for ever": True}

    def quietly(self, facts: dict[Term, bool], stores: dict[Any, Term]) -> Step | None:
        """Take the step and return the next, unless it is an event."""
        step, stack = self.step, self.stack
        match step.op:
            case "LOAD" if step.arg.name in self.temporaries:
                stack.append(self.temporaries[step.arg.name])
            case "STORE" if step.arg.name.startswith(TEMPORARY):
                self.temporaries[step.arg.name] = stack.pop()
            case "STORE":
                stores[step.arg] = stack.pop()
            case "CONST":
                stack.append(_constant(step.arg))
            case "NULL":
                stack.append(_NULL)
            case "POP":
                stack.pop()
            case "COPY":
                stack.append(stack[-step.arg])
            case "SWAP":
                stack[-1], stack[-step.arg] = stack[-step.arg], stack[-1]
            case "NOT":
                stack.append(_negation(stack.pop()))
            case "TUPLE":
                stack.append(("TUPLE", *self.take(step.arg)))
            case "SLICE":
                stack.append(("SLICE", *self.take(step.arg), _constant(None))[:4])
            case "UNPACK" if _tag(stack[-1]) == "TUPLE" and step.arg == (len(stack[-1]) - 1, None):
                stack += stack.pop()[:0:-1]
            case "BRANCH":
                self.is_negated = False
                while _tag(stack[-1]) == "NOT":
                    stack[-1], self.is_negated = stack[-1][1], not self.is_negated
                truth = facts.get(stack[-1], _truth(stack[-1]))
                if truth is None:
                    return None
                stack.pop()
                return self.arm(truth)
            case op if op != "JUMP":
                return None
        return step.next

    def arm(self, truth: bool) -> Step:
        return self.step.next if truth != self.is_negated else self.step.other

    def event(self) -> tuple:
        """Take the operands of the event, and return all that the other's must equal."""
        op, arg = self.step.op, self.step.arg
        if op == "LOAD" and arg.name.startswith(TEMPORARY):
            raise Refusal(self.step.line)
        operands = self.take(self.step.effect[0])
        if op in ("APPEND", "EXTEND"):
            operands.append(self.stack[-arg])
        if op in ("CALL", "CALL_KW", "CALL_STAR"):
            operands = [operand for operand in operands if operand != _NULL]
        if op in ("APPEND", "EXTEND", "CALL", "CALL_KW", "CALL_STAR", "FOR"):
            arg = None
        elif op == "COMPARE":
            arg = _NEGATED.get(arg, arg)
        elif op == "FUNCTION":
            arg = arg[1]
        return op, arg, operands

    def finish(self, results: list[Term]) -> None:
        if self.step.op == "COMPARE" and self.step.arg in _NEGATED:
            results = [_negation(results[0])]
        self.stack += results
        self.step = self.step.next


def _generalise(original: _Run, copy: _Run) -> object:
    """Forget all but which values the two share, and return a key for that state."""
    live = set(original.stack)
    copy.temporaries = {name: t for name, t in copy.temporaries.items() if t in live}
    shared = live.intersection((*copy.stack, *copy.temporaries.values())) - {_NULL}
    if original.step.op == "BRANCH":  # Its outcome must go on to tell the truth of these.
        negation = _negation(original.stack[-1])
        shared -= {negation, _negation(negation)}
    symbols: dict[Term, int] = {}

    def renamed(term: Term) -> Term:
        if term in shared or type(term) is int:
            return symbols.setdefault(term, len(symbols))
        return (term[0], *map(renamed, term[1:])) if term[0] in _COMPOUND else term

    key = []
    for run in (original, copy):
        run.stack = list(map(renamed, run.stack))
        run.temporaries = {name: renamed(term) for name, term in run.temporaries.items()}
        is_negated = run.step.op == "BRANCH" and run.is_negated
        key.append((run.step, is_negated, *run.stack, frozenset(run.temporaries.items())))
    return tuple(key)


def prove(original: CodeType, copy: CodeType, proved: set | None = None) -> None:
    """Raise a Refusal, with a line of ``original``, unless ``copy`` does just what it does."""
    proved = set() if proved is None else proved
    if (id(original), id(copy)) in proved:
        return
    if _interface(original) != _interface(copy):
        raise Refusal(original.co_firstlineno)
    first, second = read(original), read(copy)
    entries = collections.Counter(t for step in first for t in (step.next, step.other))
    joins = {step for step in first if entries[step] + (step is first[0]) > 1}
    budget = _EFFORT * (len(first) + len(second))
    fresh = itertools.count(-1, -1)  # The symbols that _generalise gives are not negative.
    seen = set()
    pending: list[tuple[_Run, _Run, dict]] = [(_Run(first[0]), _Run(second[0]), {})]
    while pending:
        left, right, facts = pending.pop()
        passed: set[Step] = set()
        try:
            if left.advance(facts, passed) != right.advance(facts, set()):
                raise Refusal(left.step.line)
            if not joins.isdisjoint(passed):
                if (state := _generalise(left, right)) in seen:
                    continue
                seen.add(state)
            event, step = left.event(), left.step
            if event != right.event() or (budget := budget - len(passed)) < 0:
                raise Refusal(step.line)
        except IndexError:  # A step took more than the stack had.
            raise Refusal(left.step.line) from None
        if step.op == "BRANCH":
            for truth in (False, True):
                facts = {event[2][0]: truth}
                pending.append((left.fork(left.arm(truth)), right.fork(right.arm(truth)), facts))
            continue
        if step.op == "FOR":
            pending.append((left.fork(step.other), right.fork(right.step.other), {}))
        elif step.op == "FUNCTION":
            prove(step.arg[0], right.step.arg[0], proved)
        if step.next:
            results = list(itertools.islice(fresh, step.effect[1]))
            left.finish(results)
            right.finish(results)
            pending.append((left, right, {}))
    proved.add((id(original), id(copy)))
