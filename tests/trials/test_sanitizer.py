"""compute-sanitizer finds no bad access and no failed driver call, in the examples and in NRT."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.gpu


JIT_EXAMPLES = ["matmul", "reduction", "histogram", "monte_carlo", "torch_linking"]


def assert_clean(*arguments, tool="memcheck"):
    path = os.pathsep.join([os.environ["PATH"], f"{os.getenv('CUDA_HOME')}/bin"])
    if (sanitizer := shutil.which("compute-sanitizer", path=path)) is None:
        pytest.skip("needs compute-sanitizer")
    command = [sanitizer, f"--tool={tool}", "--error-exitcode=1", sys.executable, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=150)
    summary = "RACECHECK SUMMARY: 0 hazards" if tool == "racecheck" else "ERROR SUMMARY: 0 errors"
    assert summary in result.stdout, result.stdout[:4000]
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", ["histogram", *(f"jit_{x}" for x in JIT_EXAMPLES)])
def test_an_example_is_clean(name):
    if "torch" in name and importlib.util.find_spec("torch") is None:
        pytest.skip("needs torch")
    assert_clean(ROOT / "examples" / f"{name}.py")


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck"])
@pytest.mark.parametrize("name", ["matmul", "attention"])
def test_a_tile_example_is_clean(name, tool):
    assert_clean(ROOT / "examples" / f"tile_{name}.py", tool=tool)


@pytest.mark.skipif(
    "PYTEST_XDIST_WORKER" in os.environ,
    reason="the sanitizer breaks conditional nodes while other processes use the GPU",
)
def test_the_graph_example_is_clean_alone():
    assert_clean(ROOT / "examples/graph_solver.py")


def test_the_allocator_is_clean():
    tests = ROOT / "tests/jit/targets/nrt/test_allocator.py"
    assert_clean("-m", "pytest", "-q", "-m", "gpu", "-k", "overlap or many_streams", tests)
