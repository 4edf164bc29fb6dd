"""What a benchmark suite is made of. A suite is a module in suites/ that defines Rows.

A suite is imported by every worker, so it imports each library inside the contender that uses it.
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

SUITES = Path(__file__).with_name("suites")
BATCH = 200

# Takes one sample, and returns it in the row's unit.
Measure = Callable[[], float]
# A generator: it sets up, yields its Measure, and when resumed checks the result.
Contender = Callable[[], Iterator[Measure]]
# For each row's name, each contender's median.
Results = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Target:
    """`ours` divided by `against` should be at most `at_most`. None only reports the ratio."""

    against: str
    at_most: float | None = None
    ours: str = "ours"

    def ratio(self, medians: dict[str, float]) -> float | None:
        """Return None if either contender was left out."""
        if self.ours in medians and self.against in medians:
            return medians[self.ours] / medians[self.against]
        return None


@dataclass
class Row:
    """One piece of work, which several contenders do in interleaved rounds."""

    name: str
    title: str
    targets: tuple[Target, ...] = ()
    rounds: int = 60
    unit: str = "s"
    contenders: dict[str, tuple[str, Contender]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        ROWS[self.name] = self

    def contender(self, name: str, process: str | None = None) -> Callable[[Contender], Contender]:
        """Register a contender. "ours" and "C" share the process that has this project, so they
        share a driver state too. Any other runs in a process of its name, without this project.
        """

        def register(function: Contender) -> Contender:
            self.contenders[name] = process or ("ours" if name == "C" else name), function
            return function

        return register


ROWS: dict[str, Row] = {}
# Each gives figures that span rows, as (title, value, at most or None).
SUMMARIES: list[Callable[[Results], Iterator[tuple[str, float, float | None]]]] = []


def load_suites() -> None:
    for path in sorted(SUITES.glob("[!_]*.py")):
        importlib.import_module(f"suites.{path.stem}")


def per_call(batch: Callable[[], object], sync: Callable[[], object]) -> Measure:
    """Time the host's side of `batch`, which makes BATCH calls, with `sync` between samples."""

    def measure() -> float:
        batch()  # Wakes the caches, which the other contenders have used meanwhile.
        sync()
        start = time.perf_counter()
        batch()
        elapsed = time.perf_counter() - start
        sync()
        return elapsed / BATCH

    return measure


@functools.cache
def c_library(name: str) -> ctypes.CDLL:
    """Compile and load a C file in suites/ that calls the driver. For the "ours" process."""
    from cuda.core._toolchain.headers import toolkit_folders

    ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/{name}.so"
        includes = [f"-I{include}" for include in toolkit_folders()]
        command = ["gcc", "-O2", "-shared", "-fPIC", *includes, SUITES / name, "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(library)
