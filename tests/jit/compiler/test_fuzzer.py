"""Random programs give what Python gives. And the fuzzer would notice if they did not."""

import dataclasses

import pytest

from cuda.core import jit as cuda
from cuda.core.jit._compiler import ir, pipeline
from cuda.core.jit._compiler.ir import opcodes as oc
from fuzzer import campaign, grammar, reducer, runner
from fuzzer.oracle import Ambiguous, Interpreter
from fuzzer.programs import BATCH, PARAMETERS, Program, Setting, generate
from support import run_python


@pytest.fixture(autouse=True)
def counting_allocations(monkeypatch):
    monkeypatch.setattr(cuda.config, "CUDA_NRT_STATS", True)


@pytest.fixture
def on_cpu(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")


def share_that_agrees(seeds):
    verdicts = campaign.check_seeds(seeds)
    advice = f"{campaign.summary(verdicts)}\nSee python -m fuzzer --replay SEED --reduce"
    assert not campaign.failures(verdicts), advice
    return sum(verdict.status == "agreed" for verdict in verdicts) / len(verdicts)


def test_random_programs_each_in_its_own_kernel(target):
    assert share_that_agrees(range(0, 16 * BATCH, BATCH)) > 0.8


def test_many_random_programs(on_cpu, monkeypatch):
    """Half of each batch runs, since the types of the arguments change only between batches."""
    monkeypatch.setenv("CUDA_CORE_CPU_FLAGS", "-O0")
    seeds = [batch * BATCH + n for batch in range(25) for n in range(1, 1 + BATCH // 2)]
    assert share_that_agrees(seeds) > 0.9


def test_every_production_is_used():
    unused = {entry.rule for entries in grammar.PRODUCTIONS.values() for entry in entries}
    for seed in range(5000):
        unused -= {entry.rule for entry in generate(seed).productions}
        if not unused:
            break
    assert not unused


def written(*lines):
    """Return a program whose ``a`` and ``q`` are uint8, and whose ``z`` is a float16."""
    setting = Setting(("uint8", "int8", "uint8"), ("int8", "float16"), "apart", True, True, False)
    return Program(0, setting, "\n    ".join([f"def p0({PARAMETERS}):", *lines]) + "\n")


def in_python(*lines):
    program = written("a[:] = 200; q[:] = 3; c[:] = -128", *lines)
    return Interpreter(program).run(next(program.inputs())).result


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("a[0] + a[1]", 400),
        ("(a[0] >> 4) - 20", -8),
        ("(q[0] & 15) - a[0]", -197),
        ("a.sum() - 2000", -400),
        ("-c[0]", 128),
        ("np.uint8(a[0] + 57)", 1),
        ("(a[:2] + a[:2])[0]", 144),
        ("np.uint32(-1) * np.uint32(-1) % 97", (2**32 - 1) ** 2 % 97),
        ("np.uint64(-1) >> 60", 15),
        ("int(np.float16(1024) + 1)", 1025),
    ],
)
def test_the_oracle_computes_exactly(expression, value):
    assert in_python(f"return {expression}") == value


@pytest.mark.parametrize(
    "statement",
    [
        "q[0] - a[0]",
        "x = q[0]; x -= a[0]",
        "-q[0]",
        "~q[0]",
        "abs(c[0])",
        "np.uint64(1) - 2",
        "np.uint32(-1) * np.uint32(-1) + 0",
        "x = 2**62; x += x",
        "len(a) << 60",
        "x << -1",
        "x // 0",
        "1 / 3",
        "np.float16(2048) + 1",
        "np.float32(1) * 16777217",
    ],
)
def test_the_oracle_gives_no_answer_where_a_kernel_may_differ(statement):
    with pytest.raises(Ambiguous):
        in_python(statement, "return 0")


def miscompile(monkeypatch, change):
    def observer(stage, functions):
        for stmt in (stmt for f in functions for stmt in ir.walk(f.body + f.exit)):
            if isinstance(stmt, ir.Op):
                change(stmt)

    monkeypatch.setattr(pipeline, "observers", [*pipeline.observers, observer])


def test_a_wrong_answer_is_found_and_reduced(on_cpu, monkeypatch):
    def xor_is_or(op):
        op.opcode = oc.OR if op.opcode is oc.XOR else op.opcode

    program = written("a[1] = x", "if x != 12345:", "    note(log, (q[0] ^ 7) + 1)", "return y")
    assert runner.check([program])[0].status == "agreed"
    miscompile(monkeypatch, xor_is_or)
    smallest = reducer.reduce(program)
    assert smallest.source == written("note(log, (q[0] ^ 7))", "return y").source


def test_a_leak_is_found(on_cpu, monkeypatch):
    def never_release(op):
        op.opcode = oc.FORGET if op.opcode is oc.RELEASE else op.opcode

    miscompile(monkeypatch, never_release)
    (verdict,) = runner.check([written("return a.copy()[0]")])
    assert (verdict.status, verdict.reason) == ("wrong", "a leak")


def test_one_program_that_does_not_compile_leaves_its_batch_to_run(on_cpu, monkeypatch):
    def break_the_ir(op):
        op.args = op.args[:1] if op.opcode is oc.XOR else op.args

    miscompile(monkeypatch, break_the_ir)
    bodies = ["return y", "return len({1: x})", "return x ^ 1", "return q[0] - a[0] - a[1] - 1"]
    programs = [
        dataclasses.replace(p, seed=seed, source=p.source.replace("p0", f"p{seed}"))
        for seed, p in enumerate(written("q[0], a[0] = 0, 1", body) for body in bodies)
    ]
    statuses = [verdict.status for verdict in runner.check(programs)]
    assert statuses == ["agreed", "refused", "crashed", "discarded"]


def test_the_command_line():
    command = ["-m", "fuzzer", "--target", "cpu", "--topics", "control"]
    done = run_python(*command, "--seed", 14, "--count", 4, "--jobs", 2)
    assert "4 seeds from 14, on the cpu target\n4 programs: 4 agreed" in done.stdout
    done = run_python(*command, "--replay", 15, env={"PYTHONHASHSEED": 1})
    assert generate(15, ["control"]).source + "# agreed" in done.stdout


def test_a_kernel_that_takes_its_process_down_is_reported():
    # The profiling hook runs at the start of every function, and here it is a null pointer.
    flags = "-O0 -finstrument-functions -Wl,--defsym=__cyg_profile_func_enter=0"
    command = ["-m", "fuzzer", "--target", "cpu", "--count", 1]
    done = run_python(*command, env={"CUDA_CORE_CPU_FLAGS": flags}, check=False)
    assert done.returncode == 1 and "seed 0 crashed: the process died" in done.stdout
