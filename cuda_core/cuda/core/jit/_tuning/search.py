"""Compiles the variants of a kernel, and times them on the caller's own arguments."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from cuda.core import CUDAError
from cuda.core.jit._arrays.device import DeviceNDArray
from cuda.core.jit._compiler import Compiled
from cuda.core.jit._dispatch import hooks
from cuda.core.jit._dispatch.dispatcher import Dispatcher, Types
from cuda.core.jit._dispatch.launcher import Launch
from cuda.core.jit._dispatch.specialization import Specialization
from cuda.core.jit._runtime import faults
from cuda.core.jit._targets.selection import target_of
from cuda.core.jit._tuning.case import Case, Variant
from cuda.core.jit._tuning.snapshot import Snapshot
from cuda.core.jit._tuning.space import describe
from cuda.core.jit._tuning.timings import Timing

#: What says that a variant cannot be compiled or launched. TypingError is a TypeError.
REFUSALS = (TypeError, ValueError, OverflowError, CUDAError)

#: Every variant runs once a round. Rounds take turns, so that a change of clock rate hits all.
_MOST_ROUNDS, _FEWEST_ROUNDS = 16, 3
_ENOUGH_SECONDS = 0.2  # Of one variant's runs.
_HOPELESS = 2  # A variant that is this many times as slow as the best gets no more rounds.
_QUIET_SECONDS = 1.0  # A search that ends sooner shows no progress.
_PRINT = re.compile(r"^(\s*)printf\(", re.MULTILINE)

#: Each thread's error records for trials, by device.
_spare_records = threading.local()


def _silent(compiled: Compiled) -> Compiled:
    large, checked = compiled.for_any_launch, compiled.with_probes
    return dataclasses.replace(
        compiled,
        source=_PRINT.sub(r"\1while (false) printf(", compiled.source),
        for_any_launch=large and (lambda: _silent(large())),
        with_probes=checked and (lambda: _silent(checked())),
    )


class TrialKernel(Dispatcher):
    """A kernel's double. It prints nothing, and has its own copy of linked code's variables."""

    def __init__(self, kernel: Dispatcher) -> None:
        super().__init__(kernel.py_func, kernel._declared, kernel._options)
        self._is_trial = True
        self._silenced: set[Specialization] = set()

    def _specialization(self, argtypes: Types, may_start: bool = True) -> Specialization:
        found = super()._specialization(argtypes, may_start)
        if found not in self._silenced:
            self._silenced.add(found)
            found._set_code(_silent(found._compiled))
        return found


def lowered(launch: Launch, variant: Variant) -> Specialization:
    """Return what a launch would run, as C++."""
    with hooks.under_way(launch, variant.args):
        found = launch.dispatcher._resolve(variant.argtypes)
    if launch.dispatcher._hooks and launch.dispatcher._hooks.by_shape is not None:
        raise RuntimeError("autotune cannot take a kernel that is marked launch-config sensitive")
    return found


def build(launch: Launch, found: Specialization, case: Case) -> None:
    """Make the machine code, and refuse a launch that is too large for it."""
    target = target_of(case.device)
    with target.using(case.device):
        executable = found._for_launch(target, case.is_large)._on(target)
        executable.load(case.device)
        threads = math.prod(launch.blockdim or ())
        if threads > (most := executable.attribute("max_threads_per_block")):
            raise ValueError(f"a block has at most {most} threads of this code, got {threads}")


class _Progress:
    """A line on the terminal, which a long search rewrites and then removes."""

    def __init__(self, name: str) -> None:
        self._name, self._start, self._is_shown = name, time.monotonic(), False
        self._is_wanted = sys.stderr is not None and sys.stderr.isatty()

    def show(self, step: str, done: int, total: int) -> None:
        if self._is_wanted and time.monotonic() - self._start >= _QUIET_SECONDS:
            self._write(f"tuning {self._name}: {step} {done} of {total}")
            self._is_shown = True

    def close(self) -> None:
        if self._is_shown:
            self._write("")

    def _write(self, text: str) -> None:
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


class _Search:
    def __init__(self, kernel: TrialKernel, case: Case, variants: Sequence[Variant]) -> None:
        self.kernel, self.case, self.variants = kernel, case, variants
        self.target, self.progress = target_of(case.device), _Progress(kernel.__name__)
        self.launches: dict[int, Launch] = {}  # Of the variants that are not skipped.
        self.errors: dict[int, Exception] = {}
        self.samples: list[list[float]] = [[] for _ in variants]

    @contextlib.contextmanager
    def skipping(self, index: int) -> Iterator[None]:
        try:
            yield
        except REFUSALS as error:
            self.errors[index] = error
            self.launches.pop(index, None)

    def compile(self) -> list[Compiled]:
        """The front end holds the GIL, so it runs here while other threads run the compilers."""
        jobs, pool = {}, ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            for index, variant in enumerate(self.variants):
                self.progress.show("reading", index + 1, len(self.variants))
                with self.skipping(index):
                    launch = self.launches[index] = variant.launch_of(self.kernel, self.case)
                    found = lowered(launch, variant)
                    jobs[index] = found, pool.submit(build, launch, found, self.case)
            for done, (index, (_, job)) in enumerate(jobs.items(), 1):
                self.progress.show("compiling", done, len(jobs))
                with self.skipping(index):
                    job.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [jobs[index][0]._compiled for index in self.launches]

    def measure(self, snapshot: Snapshot) -> None:
        self.events = self.target.event(True), self.target.event(True)
        self.filler = self._filler()
        with self._own_error_record():
            try:
                for number in range(1, _MOST_ROUNDS + 1):
                    for done, index in enumerate(runners := self._runners(number), 1):
                        self.progress.show(f"round {number}, timing", done, len(runners))
                        self._run(index)
                        snapshot.restore()
            finally:
                self._undo(snapshot)

    def _runners(self, number: int) -> list[int]:
        if number == 1:
            return list(self.launches)
        least = {index: min(self.samples[index]) for index in self.launches}
        bar = _HOPELESS * min(least.values(), default=0) if number > _FEWEST_ROUNDS else math.inf
        left = [index for index, seconds in least.items() if seconds <= bar]
        if len(left) == 1 and number > 2:
            return []
        # The first run includes loading the code, so there is always a second.
        return [i for i in left if number == 2 or least[i] * number < _ENOUGH_SECONDS]

    def _filler(self) -> tuple[Any, Any] | None:
        """Return two arrays, a copy between which fills the L2 cache."""
        size = self.target.device_attribute(self.target.current_device(), "L2_CACHE_SIZE")
        with contextlib.suppress(CUDAError, MemoryError):  # The timings only get noisier.
            first, second = (DeviceNDArray(size, 1, np.uint8, self.case.stream) for _ in "ab")
            return first, second
        return None

    def _run(self, index: int) -> None:
        (start, end), stream, variant = self.events, self.case.stream, self.variants[index]
        if self.filler:  # It also keeps the GPU busy, so that the host's delays are not timed.
            self.target.transfer(*self.filler, True, stream)
        try:
            with self.skipping(index):
                self.target.record_event(start, stream)
                self.launches[index]._run(variant.args)
                self.target.record_event(end, stream)
            if index in self.errors:
                return
            end.sync()
            if error := self._raised():
                raise error
        except Exception as error:
            error.add_note(f"This was in a trial of {describe(variant.configuration)}.")
            raise
        self.samples[index].append((end - start) / 1000)

    def _raised(self) -> BaseException | None:
        record = faults.per_thread.records.get(self.case.device)
        return None if record is None else record.take()

    @contextlib.contextmanager
    def _own_error_record(self) -> Iterator[None]:
        """An earlier kernel's exception must wait for the caller, and not hide a trial's."""
        usual = faults.per_thread.records
        faults.per_thread.records = vars(_spare_records).setdefault("records", {})
        try:
            yield
        finally:
            faults.per_thread.records = usual

    def _undo(self, snapshot: Snapshot) -> None:
        """Restore the arrays. A Ctrl-C is put off until the copies are queued."""
        interruption = None
        while True:
            try:
                snapshot.restore()
                break
            except KeyboardInterrupt as error:
                interruption = error
        # Other libraries' streams, and the host, may use the arrays as soon as this returns.
        self.target.wait_for_stream(self.case.stream)
        self._raised()
        if interruption:
            raise interruption

    def timings(self) -> list[Timing]:
        if not self.launches:
            raise none_works(self.variants, self.errors)
        return [
            Timing(variant.configuration, None, _reason(self.errors[index]))
            if index in self.errors
            else Timing(variant.configuration, min(self.samples[index]), None)
            for index, variant in enumerate(self.variants)
        ]


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def none_works(variants: Sequence[Variant], errors: dict[int, Exception]) -> Exception:
    """Return the first variant's error, with a note of the others'."""
    lines = [f"  {describe(variants[i].configuration)}: {_reason(errors[i])}" for i in errors]
    first = errors[min(errors)]
    first.add_note("\n".join([f"None of the {len(lines)} variants can launch:", *lines[:20]]))
    return first


def search(
    kernel: TrialKernel, case: Case, variants: Sequence[Variant], others: list[Any] | None
) -> list[Timing]:
    """Return a timing for each variant. The arrays, and `others`, are left as they were."""
    job = _Search(kernel, case, variants)
    with contextlib.closing(job.progress), job.target.using(case.device):
        compiled = job.compile()
        if job.launches:
            job.measure(Snapshot(case, compiled, others))
    return job.timings()
