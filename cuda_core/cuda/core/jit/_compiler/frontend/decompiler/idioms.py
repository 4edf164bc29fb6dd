"""Prepares steps for lifting: one for each idiom, and one copy of what the optimiser copied."""

from __future__ import annotations

from typing import Any

from cuda.core.jit._compiler.frontend.decompiler.steps import Refusal, Step, reachable

_CHAIN = [("SWAP", 2), ("COPY", 2)]
_LONGEST_ENDING = 10  # in steps; the optimiser copies four instructions at most


def _following(step: Step | None, count: int) -> list[Step]:
    found: list[Step] = []
    while step and len(found) < count:
        found.append(step)
        step = step.next
    return found


def fuse(steps: list[Step]) -> list[Step]:
    """Make a CHAIN of each link of ``a < b < c``, and a KEEP of a branch that keeps its operand.

    The path of a link that fails is dropped, as the syntax implies it.
    """
    for step in steps:
        if step.op not in ("SWAP", "COPY"):
            continue
        run = _following(step, 6)
        ops = [found.op for found in run]
        if ops[:3] == ["SWAP", "COPY", "COMPARE"] and [(s.op, s.arg) for s in run[:2]] == _CHAIN:
            step.op, step.arg, step.next = (
                "CHAIN",
                run[2].arg,
                run[3 if ops[3] == "BRANCH" else 5].next,
            )
        elif ops[:2] == ["COPY", "BRANCH"] and step.arg == 1:
            step.op, step.next, step.other = "KEEP", run[1].next, run[1].other
        elif ops[:4] == ["COPY", "BUILTIN", "COMPARE", "BRANCH"]:
            # Python 3.14 inlines any(), all() and tuple() of a generator, beside the plain call.
            step.op, step.next = "JUMP", run[3].other
    return reachable(steps[0])


def stacks(steps: list[Step]) -> dict[Step, tuple[Step, ...]]:
    """Return the stack before each step, as the steps that made its values on the first path."""
    before: dict[Step, tuple[Step, ...]] = {steps[0]: ()}
    for step in steps:
        taken, given = step.effect
        depth = step.arg if step.op in ("COPY", "SWAP") else taken
        if step not in before or not 0 <= depth <= len(before[step]):
            raise Refusal(step.line)
        stack = list(before[step])
        if step.op == "SWAP":
            stack[-1], stack[-depth] = stack[-depth], stack[-1]
        stack[len(stack) - taken :] = [step] * given
        if step.next:
            before.setdefault(step.next, tuple(stack))
        if step.other:
            before.setdefault(step.other, tuple(stack[:-2] if step.op == "FOR" else stack))
    return before


def subjects(steps: list[Step]) -> set[Step]:
    """Return each COPY of a value that is dropped in the end, as the subject of a ``match`` is."""
    before = stacks(steps)
    tested = {arm for step in steps if step.op == "KEEP" for arm in (step.next, step.other)}
    dropped = {before[step][-1] for step in steps if step.op == "POP" and step not in tested}
    return {s for s in steps if s.op == "COPY" and s.arg == 1 and before[s][-1] in dropped}


def endings(steps: list[Step]) -> dict[Step, int]:
    """Number the steps that run straight to the function's end, alike if they do the same."""
    numbers: dict[Any, int] = {}
    found: dict[Step, int] = {}
    for step in reversed(steps):
        if not step.other and (not step.next or step.next in found):
            is_object = step.op in ("CONST", "FUNCTION")  # 1 equals 1.0, and code ignores its file.
            arg = id(step.arg[0] if step.op == "FUNCTION" else step.arg) if is_object else step.arg
            key = step.op, arg, found.get(step.next)
            found[step] = numbers.setdefault(key, len(numbers))
    return found


def merge_endings(steps: list[Step], trust_positions: bool) -> list[Step]:
    """Undo the optimiser's copying of a short ending over each jump to it.

    It matters, since a variable has one type where paths meet. A copy has its original's line
    and columns. In code that has none, only the copies inside an expression can be told.
    """
    numbers, before = endings(steps), stacks(steps)
    originals: dict[Any, Step] = {}
    merged: dict[Step, Step] = {}
    linked = [step for step in steps if step.next]
    # The later parts of one instruction have no position of their own.
    parts = {step.next for step in linked if step.next.position is step.position}
    vague = {step.next for step in linked if step.next.position == step.position} - parts

    def mark(step: Step) -> object:
        if trust_positions and step.position[2] is not None and step not in vague:
            return None if step in parts else (step.position, len(before[step]))
        below = before[step][:-1]
        if not below or below[-1].op in ("FOR", "SAVE"):
            return None
        # The paths of an expression meet just before what was computed earlier is used.
        later = _following(step.next, _LONGEST_ENDING)
        return None if any(before[other][:-1] == below for other in later) else below

    for step, number in numbers.items():
        original = step
        if step.op == "LOAD":  # Python 3.13 fuses it with the step before, so go by the next.
            twin = originals.setdefault((number, merged.get(step.next, step.next)), step)
            if twin.next is not step.next and parts.intersection((step, twin)):
                original = twin
        if original is step and (found := mark(step)):
            original = originals.setdefault((number, found), step)
        if not before[step] or before[original][-1:] != before[step][-1:]:
            merged[step] = merged.get(original, original)
    # A copy inside `a and (b if c else d)` lies between the branch and the place that it leads to.
    starts: dict[Step, int] = {}
    for keep in reversed(steps):
        if keep.op == "KEEP":
            starts.update({arm: keep.index for arm in (keep.next, keep.other) if arm.op != "POP"})
    ends: dict[int, Step] = {}
    for step, number in numbers.items():
        if step in starts:
            ends[number] = step
        elif (
            number in ends and starts[ends[number]] < step.index and merged.get(step, step) is step
        ):
            merged[step] = merged.get(ends[number], ends[number])
    for step in steps:
        step.next, step.other = merged.get(step.next, step.next), merged.get(step.other, step.other)
    return reachable(steps[0])
