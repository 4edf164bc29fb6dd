"""Runs programs as kernels on the current target, and compares them with the oracle.

Starting a compiler costs more than a program does, so a batch of programs shares one kernel.
"""

from __future__ import annotations

import itertools
import re
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from cuda.core import jit as cuda
from fuzzer import library
from fuzzer.oracle import Ambiguous, Interpreter, Outcome
from fuzzer.productions import textures
from fuzzer.programs import PARAMETERS, SHARED_BYTES, THREADS, Input, Program

LAUNCHES = 4
_INPUTS_TRIED = 10

_KERNEL = f"""
def kernel(out, which, thread, size, {PARAMETERS}):
    if cuda.threadIdx.x != thread:
        return
"""
_ZERO_SHARED = "    cuda.shared.array(0, np.uint8)[:] = 0\n"


@dataclass(frozen=True)
class Verdict:
    seed: int
    status: Literal["agreed", "refused", "discarded", "wrong", "crashed"]
    reason: str = ""
    detail: str = ""
    launches: int = 0
    allocations: int = 0

    @property
    def failed(self) -> bool:
        return self.status in ("wrong", "crashed")


@dataclass
class Trial:
    """A program, with the inputs for which Python's answer is the only right one."""

    program: Program
    cases: list[tuple[Input, Outcome]] = field(default_factory=list)
    ambiguity: str = ""

    @classmethod
    def of(cls, program: Program) -> Trial:
        trial, interpreter = cls(program), Interpreter(program)
        for given in itertools.islice(program.inputs(), _INPUTS_TRIED):
            try:
                trial.cases.append((given, interpreter.run(given)))
            except Ambiguous as ambiguous:
                trial.ambiguity = str(ambiguous)
            if len(trial.cases) == LAUNCHES:
                break
        return trial


def check(programs: Sequence[Program]) -> list[Verdict]:
    """Judge programs that have one Setting."""
    trials = [Trial.of(program) for program in programs]
    verdicts = [Verdict(t.program.seed, "discarded", t.ambiguity) for t in trials if not t.cases]
    verdicts += _run_together([trial for trial in trials if trial.cases])
    return sorted(verdicts, key=lambda verdict: verdict.seed)


def kernel_source(programs: Sequence[Program]) -> str:
    calls = [
        f"    if which == {position}:\n        out[0] = {program.name}({PARAMETERS})\n"
        for position, program in enumerate(programs)
    ]
    if any("cuda.shared.array(0" in program.source for program in programs):
        calls.insert(0, _ZERO_SHARED)
    return "\n".join([library.SOURCE, *(p.source for p in programs), _KERNEL]) + "".join(calls)


def _run_together(trials: list[Trial]) -> list[Verdict]:
    """Run the trials in one kernel. If that does not compile, find the programs at fault."""
    if not trials:
        return []
    try:
        kernel = _Kernel([trial.program for trial in trials])
        return [kernel.judge(position, trial) for position, trial in enumerate(trials)]
    except Exception as error:
        frames = getattr(error, "frames", ())
        named = {name for frame in frames for name in re.findall(r"\bp\d+", frame[3])}
        culprits = [t for t in trials if t.program.name in named or len(trials) == 1]
        verdicts = [_failure(trial.program.seed, error) for trial in culprits]
    if culprits:
        return verdicts + _run_together([trial for trial in trials if trial not in culprits])
    half = len(trials) // 2
    return _run_together(trials[:half]) + _run_together(trials[half:])


def _failure(seed: int, error: Exception) -> Verdict:
    if isinstance(error, cuda.TypingError):
        return Verdict(seed, "refused", _without_particulars(error.reason), str(error))
    reason = f"{type(error).__name__}: {_without_particulars(str(error))}"
    return Verdict(seed, "crashed", reason, "".join(traceback.format_exception(error, limit=-6)))


def _is_refusal(error: Exception, expected: Outcome) -> bool:
    """Say whether an error at run time is one of the limits that the manual gives."""
    if isinstance(error, ValueError):
        return "overlaps its target" in str(error) and expected.had_overlap
    return isinstance(error, RecursionError) and cuda.config.target == "cuda"


def _without_particulars(message: str) -> str:
    """Shorten a message, and take out its names and numbers, so that it can be counted."""
    return re.sub(r"'\w+'|\w*\d\w*", "_", message.partition("\n")[0])[:90]


class _Kernel:
    def __init__(self, programs: Sequence[Program]) -> None:
        source = kernel_source(programs)
        self._names = {**library.namespace(), "np": np, "cuda": cuda}
        self._names |= textures.named_in(source, cuda)
        function = cuda.from_source(source, namespace=self._names)
        boundscheck = programs[0].setting.boundscheck
        self._kernel = cuda.jit(function, nrt=True, boundscheck=boundscheck, cluster=1)
        self._spoiled = False

    def judge(self, position: int, trial: Trial) -> Verdict:
        seed, start = trial.program.seed, cuda.rtsys.get_allocation_stats()
        refusal = None
        for given, expected in trial.cases:
            try:
                got = self._launch(position, given)
            except (ValueError, RecursionError, IndexError, UnboundLocalError) as error:
                if not self._kernel.overloads:
                    raise
                if _is_refusal(error, expected):
                    refusal = Verdict(seed, "refused", _without_particulars(str(error)), str(error))
                    continue
                got = Outcome(raised=(type(error).__name__, str(error)))
            if got != expected:
                detail = f"{given}\nPython: {expected}\nkernel: {got}"
                reason = f"raises {got.raised[0]}" if got.raised else "another answer"
                return Verdict(seed, "wrong", reason, detail)
        end = cuda.rtsys.get_allocation_stats()
        allocations, frees = end.alloc - start.alloc, end.free - start.free
        if allocations != frees:
            return Verdict(seed, "wrong", "a leak", f"{allocations} allocations, {frees} frees")
        return refusal or Verdict(seed, "agreed", "", "", len(trial.cases), allocations)

    def _launch(self, position: int, given: Input) -> Outcome:
        memory, arguments = given.arguments()
        out = np.zeros(1, np.int64)

        def run() -> Any:
            size = 2**31 if given.large else 0  # A large argument asks for the other variant.
            launch = self._kernel[1, THREADS, 0, SHARED_BYTES]
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                launch(out, position, given.thread, size, *arguments)  # Mode.WRAP == 1 warns.
            cuda.synchronize()
            return out[0]

        outcome = Outcome.of(run, memory)
        if not self._spoiled:
            library.spoil(self._names)
            self._spoiled = True
        return outcome
