"""Compare random kernels with Python. Run it from ``tests/``, or with that on PYTHONPATH."""

from __future__ import annotations

import argparse
import contextlib

from cuda.core import jit as cuda
from fuzzer import campaign, grammar, reducer, runner
from fuzzer.programs import BATCH, Program, generate


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m fuzzer", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="the seed of the first program; the others follow it")
    add("--count", type=int, default=1000, help="how many programs to generate")
    add("--jobs", type=int, default=1, help="how many processes to use")
    add("--seconds", type=float, help="stop early, after this time")
    add("--exitfirst", action="store_true", help="stop at the first program that fails")
    add("--batch", type=int, choices=(1, 2, 4, 8, BATCH), default=BATCH, help="programs a kernel")
    add("--target", choices=("cpu", "cuda"), default=cuda.config.target)
    add("--topics", nargs="+", choices=grammar.topics(), default=(), help="use only these")
    add("--replay", type=int, nargs="+", metavar="SEED", help="run each alone, and print it")
    add("--reduce", action="store_true", help="with --replay, make one that fails smaller first")
    return parser


def _replay(program: Program, reduce: bool) -> runner.Verdict:
    (verdict,) = runner.check([program])
    if reduce and verdict.status != "agreed":
        program = reducer.reduce(program)
        (verdict,) = runner.check([program])
    print(f"# {program.setting}\n{program.source}# {verdict.status}: {verdict.reason}")
    print(verdict.detail, flush=True)
    return verdict


def _campaign(options: argparse.Namespace) -> list[runner.Verdict]:
    seeds, verdicts = range(options.seed, options.seed + options.count), []
    work = campaign.batches(seeds, options.batch)
    stream = campaign.run(work, options.target, options.jobs, options.topics, options.seconds)
    with contextlib.closing(stream), contextlib.suppress(KeyboardInterrupt):
        for verdict in stream:
            verdicts.append(verdict)
            if verdict.failed:
                print(f"seed {verdict.seed} {verdict.status}: {verdict.reason}", flush=True)
            if verdict.failed and options.exitfirst:
                break
    print(f"{len(verdicts)} seeds from {options.seed}, on the {options.target} target")
    print(campaign.summary(verdicts), flush=True)
    return verdicts


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if min(options.count, options.jobs) < 1 or min(options.replay or [options.seed]) < 0:
        parser.error("--count and --jobs must be at least 1, and a seed at least 0")
    if options.replay:
        campaign.prepare(options.target)
        programs = [generate(seed, options.topics) for seed in options.replay]
        verdicts = [_replay(program, options.reduce) for program in programs]
    else:
        verdicts = _campaign(options)
    return 1 if campaign.failures(verdicts) else 0


if __name__ == "__main__":
    raise SystemExit(main())
