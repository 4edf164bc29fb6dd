"""The examples: their results on each path, their machine code, and what the checker says."""

import inspect
import io
import runpy

import numpy as np
import pytest

from cuda.core import Program
from cuda.core import jit as cuda
from cuda.core.jit import tiles, types
from cuda.core.jit._compiler import Definition, LaunchFacts, Options, compile_kernel
from support import ROOT
from support.tiles import Placed, random, run


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"tile_{name}.py"))


@pytest.mark.parametrize(
    ("name", "kernel", "most"), [("matmul", "linear", 30), ("attention", "attention", 60)]
)
def test_an_example_is_short_and_right_and_has_no_race(
    target, name, kernel, most, capsys, monkeypatch
):
    monkeypatch.setattr(cuda.config, "CHECK", True)
    module = example(name)
    module["main"]()
    assert "matches" in capsys.readouterr().out
    assert len(inspect.getsourcelines(module[kernel].py_func)[0]) < most


def test_attention_at_odd_sizes(path):
    module, rng = example("attention"), np.random.default_rng(0)
    cases = [(70, 150, 24, "padded", False), (130, 67, 29, "shifted", True)]
    for queries, keys, depth, how, is_causal in [*cases, (140, 140, 32, "padded", True)]:
        q, k, v = (random(rng, (1, 2, n, depth), np.float16) for n in (queries, keys, keys))
        arrays = [Placed(x, how) for x in (q, k, v, q * 0)]
        run(module["attention"], 3, 128, *arrays, is_causal, 32, 64, 32)
        expected = module["reference"](q, k, v, is_causal)
        np.testing.assert_allclose(arrays[3].fetch(), expected, rtol=2e-3, atol=2e-3)


def assembled(kernel, architecture, *args, is_small=True):
    """Return the PTX, once the assembler has found nothing to spill or to serialise."""
    facts = LaunchFacts(lambda: architecture, (256, 1, 1))
    definition = Definition(kernel.py_func, Options(fastmath=True), facts=facts)
    args = [x if isinstance(x, types.Type) else types.Constant(x) for x in args]
    source = compile_kernel(definition, types.void(*args), is_small).source
    arch = "sm_{}{}".format(*architecture) + ("a" if architecture == (9, 0) else "")
    options = {"arch": arch, "std": "c++17", "minimal": True, "ftz": True, "no_cache": True}
    log = io.StringIO()
    Program(source, "c++", options | {"ptxas_options": "--verbose"}).compile("cubin", logs=log)
    assert " 0 bytes stack frame, 0 bytes spill stores" in log.getvalue(), log.getvalue()
    assert "serializ" not in log.getvalue()
    return bytes(Program(source, "c++", options).compile("ptx").code).decode()


@pytest.mark.parametrize(
    ("architecture", "width", "instructions"),
    [
        ((7, 5), 128, ["fma.rn"]),
        ((8, 0), 256, ["cp.async.cg", "ldmatrix", "mma.sync.aligned.m16n8k16"]),
        ((9, 0), 256, ["cp.async.bulk.tensor", "cp.async.cg", "m64n256k16"]),
    ],
)
def test_the_product_assembles(architecture, width, instructions):
    matrix, kernel = types.bfloat16[:, ::1], example("matmul")["linear"]
    args = matrix, matrix, types.float32[::1], matrix, 128, width, 64
    ptx = assembled(kernel, architecture, *args, is_small=False)
    assert [name for name in instructions if name not in ptx] == []


def test_attention_assembles_with_its_weights_in_registers():
    arrays = [types.bfloat16[:, :, :, ::1]] * 4
    ptx = assembled(example("attention")["attention"], (9, 0), *arrays, True, 128, 128, 128)
    assert ptx.count("wgmma.mma_async.sync.aligned.m64n128k16") == 16
    assert "wgmma.wait_group.sync.aligned 1" in ptx


def test_the_checker_sees_through_tile_code(cpu, monkeypatch):
    monkeypatch.setattr(cuda.config, "CHECK", True)

    @cuda.jit
    def kernel(a, out, seen, step, shift):
        shared, i = cuda.shared.array(32, np.float32), cuda.threadIdx.x
        shared[i], total = i, tiles.zeros((16, 8), np.float32)
        # The loop has barriers here, and none on Hopper.
        for x in tiles.stream(tiles.rows(a, 0, (16, 8))):
            total += x
        seen[cuda.grid(1)] = shared[(i + shift) % 32]
        tiles.store(out, (cuda.blockIdx.x * step, 0), total)

    a, out = np.ones((16, 8), np.float32), np.zeros((32, 8), np.float32)
    kernel[2, 32](a, out, np.zeros(64), 16, 0)
    assert out.all()
    with pytest.raises(cuda.CheckError, match=r"a data race on out\[15, 0\](.|\n)*tiles\.store"):
        kernel[2, 32](a, out, np.zeros(64), 15, 0)
    with pytest.raises(cuda.CheckError, match="a data race on shared"):
        kernel[2, 32](a, out, np.zeros(64), 16, 1)


def test_aligned_arrays_get_code_that_has_only_the_copy_engine():
    matrix, kernel = types.bfloat16[:, ::1], example("matmul")["linear"]
    ptx = assembled(kernel, (9, 0), matrix, matrix, types.float32[::1], matrix, 128, 256, 64)
    for name in ("cp.async.bulk.tensor.2d.shared", "cp.async.bulk.tensor.2d.global", "m64n256k16"):
        assert name in ptx
    assert "cp.async.cg" not in ptx
