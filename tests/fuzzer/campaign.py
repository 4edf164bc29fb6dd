"""Runs a range of seeds in worker processes, and counts the verdicts."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import itertools
import multiprocessing
import queue
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from cuda.core import jit as cuda
from cuda.core.jit._compiler import pipeline
from cuda.core.jit._compiler.ir import verifier
from fuzzer import runner
from fuzzer.programs import BATCH, generate
from fuzzer.runner import Verdict
from support import decompiling

#: A worker that takes longer over a batch is in a loop that never ends.
_BATCH_SECONDS = 150


def batches(seeds: Iterable[int], size: int = BATCH) -> Iterator[list[int]]:
    """Group seeds that can share a kernel. ``size`` must divide BATCH."""
    return (list(batch) for _, batch in itertools.groupby(seeds, lambda seed: seed // size))


def check_seeds(seeds: Iterable[int], topics: Sequence[str] = ()) -> list[Verdict]:
    """Judge the seeds in this process."""
    return [
        verdict
        for batch in batches(seeds)
        for verdict in runner.check([generate(seed, topics) for seed in batch])
    ]


def failures(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if verdict.failed]


def prepare(target: str) -> None:
    """Set up a process: verify the IR after every pass, and count allocations."""
    cuda.config.target, cuda.config.CUDA_NRT_STATS, cuda.config.CACHE_SIZE = target, True, 0
    decompiling.follow_environment()
    pipeline.observers.append(verifier.verify_all)
    gc.set_threshold(100_000)  # A compile makes many objects that live until its end.


def _check_in_time(seeds: list[int], topics: Sequence[str]) -> list[Verdict]:
    faulthandler.dump_traceback_later(_BATCH_SECONDS, exit=True)
    try:
        return check_seeds(seeds, topics)
    finally:
        faulthandler.cancel_dump_traceback_later()


class _Worker:
    """A process that is replaced when a kernel takes it down."""

    def __init__(self, target: str, topics: Sequence[str]) -> None:
        self._target, self._topics = target, topics
        self.process = self._start()
        self.is_closing = False

    def _start(self) -> ProcessPoolExecutor:
        spawn = multiprocessing.get_context("spawn")
        return ProcessPoolExecutor(1, spawn, prepare, (self._target,))

    def check(self, seeds: list[int]) -> list[Verdict]:
        try:
            return self.process.submit(_check_in_time, seeds, self._topics).result()
        except BrokenProcessPool:
            if self.is_closing:
                raise
            self.process = self._start()
        if len(seeds) == 1:
            return [Verdict(seeds[0], "crashed", "the process died, or did not finish")]
        half = len(seeds) // 2
        verdicts = self.check(seeds[:half]) + self.check(seeds[half:])
        if not failures(verdicts):
            verdicts[0] = Verdict(seeds[0], "crashed", "the process died, but only in a batch")
        return verdicts


def run(
    work: Iterable[list[int]], target: str, jobs: int, topics: Sequence[str], seconds: float | None
) -> Iterator[Verdict]:
    """Yield the verdicts on these batches as they come, until the time is up."""
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    workers = [_Worker(target, topics) for _ in range(jobs)]
    for worker in workers:
        idle.put(worker)

    def check(batch: list[int]) -> list[Verdict]:
        worker = idle.get()
        try:
            return worker.check(batch)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(jobs)
    try:
        with contextlib.suppress(TimeoutError):
            for done in as_completed([threads.submit(check, batch) for batch in work], seconds):
                yield from done.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.is_closing = True
        for process in multiprocessing.active_children():
            process.kill()
        threads.shutdown()
        for worker in workers:
            worker.process.shutdown()


def summary(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    programs = len(verdicts) - counts["discarded"]
    lines = [
        f"{programs} programs: {counts['agreed']} agreed with Python in "
        f"{sum(verdict.launches for verdict in verdicts)} launches, "
        f"{counts['refused']} refused ({counts['refused'] / max(programs, 1):.1%}), "
        f"{counts['wrong']} wrong, {counts['crashed']} crashed. "
        f"{counts['discarded']} more had no input with one right answer."
    ]
    seeds: dict[tuple[str, str], list[int]] = {}
    for verdict in sorted(verdicts, key=lambda verdict: verdict.seed):
        if verdict.status != "agreed":
            seeds.setdefault((verdict.status, verdict.reason), []).append(verdict.seed)
    for (status, reason), found in sorted(seeds.items(), key=lambda x: (x[0][0], -len(x[1]))):
        shown = " ".join(map(str, found[:8]))
        lines.append(f"{len(found):6} {status}: {reason} (seeds {shown})")
    return "\n".join(lines)
