"""Run this project, the C limit and each installed peer in interleaved rounds on one GPU.

Only ratios within one run mean anything: the driver's own cost moves from run to run.
NVIDIA's cuda.core has this project's import name, so peers run under --peer-python, without
PYTHONPATH. A peer that is not installed there is left out, and its rows say so.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from harness import ROWS, SUMMARIES, Results, Row, load_suites


class Absent(Exception):
    """A peer is not installed."""


class Worker:
    def __init__(self, process: str, peer_python: str) -> None:
        env = dict(os.environ)
        if process != "ours":
            env.pop("PYTHONPATH", None)
        python = sys.executable if process == "ours" else peer_python
        command = [python, str(Path(__file__).with_name("worker.py"))]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.child = subprocess.Popen(command, env=env, text=True, **pipes)
        self.identity: str | None = None

    def ask(self, verb: str, row: str, name: str) -> Any:
        assert self.child.stdin and self.child.stdout
        print(json.dumps([verb, row, name]), file=self.child.stdin, flush=True)
        reply = json.loads(self.child.stdout.readline() or '{"error": "the worker died"}')
        if "absent" in reply:
            raise Absent(reply["absent"])
        if "error" in reply:
            raise RuntimeError(f"{name} failed on {row}:\n{reply['error']}")
        return reply.get("value")


def run_row(row: Row, workers: dict[str, Worker]) -> dict[str, float]:
    """Return each contender's median. A contender whose result is wrong raises."""
    entered = {}
    for name, (process, _) in row.contenders.items():
        worker = workers[process]
        try:
            worker.identity = worker.identity or worker.ask("identify", "", process)
            worker.ask("start", row.name, name)
            entered[name] = worker
        except Absent as reason:
            if process == "ours" and not worker.identity:
                raise SystemExit(str(reason)) from None
            print(f"  {name} is left out: {reason}")
    samples: dict[str, list[float]] = {name: [] for name in entered}
    for _ in range(row.rounds):
        for name, worker in entered.items():
            samples[name].append(worker.ask("measure", row.name, name))
    for name, worker in entered.items():
        worker.ask("check", row.name, name)
    return {name: statistics.median(values) for name, values in samples.items()}


def spell(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:.4g} {unit}"
    scale, name = (1e6, "us") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {name}"


def report(title: str, value: float | None, at_most: float | None) -> dict[str, object]:
    """Print a figure. One that lacks a contender is printed too, so that no target goes unseen."""
    text = "not measured" if value is None else f"{value:.3f}"
    if at_most is not None:
        verdict = "" if value is None else ": met" if value <= at_most else ": MISSED"
        text += f"  (at most {at_most:.4g}{verdict})"
    print(f"  {title}: {text}", flush=True)
    return {"title": title, "value": value, "at_most": at_most}


def card() -> str:
    from cuda.core import CUDAError, Device

    try:
        return Device(0).name
    except CUDAError:  # The rows of the CPU target can still run.
        return "no GPU"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["*"], help="patterns of row names")
    parser.add_argument("--json", default="benchmark.json", help="where to write the results")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--list", action="store_true", help="only list the rows")
    arguments = parser.parse_args()
    load_suites()
    rows = [
        row for row in ROWS.values() if any(fnmatch.fnmatch(row.name, x) for x in arguments.rows)
    ]
    if arguments.list or not rows:
        print(*(f"{row.name:<27} {row.title}" for row in ROWS.values()), sep="\n")
        return int(not rows)

    processes = {process for row in rows for process, _ in row.contenders.values()}
    workers = {process: Worker(process, arguments.peer_python) for process in processes}
    results: Results = {}
    output: dict[str, Any] = {"card": card(), "rows": {}, "failed": []}
    print(output["card"])
    for row in rows:
        print(f"{row.name}: {row.title}", flush=True)
        try:
            medians = results[row.name] = run_row(row, workers)
        except (RuntimeError, BrokenPipeError) as error:
            print(error)
            output["failed"].append(row.name)
            continue
        print("  " + ", ".join(f"{name} {spell(x, row.unit)}" for name, x in medians.items()))
        ratios = [
            report(f"{x.ours} / {x.against}", x.ratio(medians), x.at_most) for x in row.targets
        ]
        output["rows"][row.name] = {
            "title": row.title,
            "unit": row.unit,
            "medians": medians,
            "ratios": ratios,
            "left_out": [name for name in row.contenders if name not in medians],
        }
    print("summary")
    output["summary"] = [report(*line) for summary in SUMMARIES for line in summary(results)]
    output["imported"] = {process: worker.identity for process, worker in workers.items()}
    for process, worker in workers.items():
        print(f"{process}: {worker.identity}")
        worker.child.communicate()
    Path(arguments.json).write_text(json.dumps(output, indent=1) + "\n")
    return int(bool(output["failed"]))


if __name__ == "__main__":
    sys.exit(main())
