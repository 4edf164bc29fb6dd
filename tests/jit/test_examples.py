import importlib.util
import re

import pytest

from support import ROOT, run_python


def run(name, *needs, **env):
    for package in needs:
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"needs {package}")
    return run_python(ROOT / "examples" / f"jit_{name}.py", env=env).stdout


@pytest.mark.parametrize(
    "name", ["matmul", "reduction", "histogram", "monte_carlo", "path_tracer", "rmsnorm"]
)
def test_an_example_matches_its_reference(target, name):
    output = run(name, CUDA_CORE_JIT_TARGET=target)
    assert "matches" in output
    assert ("CPU target" in output) == (target == "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["nvJitLink", "driver"])
def test_tensors_with_linked_code(backend):
    output = run("torch_linking", "torch", CUDA_CORE_LINKER=backend)
    assert f"linked by {backend}, matches" in output


@pytest.mark.parametrize(("name", "package"), [("torch_op", "torch"), ("jax_call", "jax")])
def test_an_operation_of_a_framework(target, name, package):
    env = {"CUDA_CORE_JIT_TARGET": target, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    assert "matches" in run(name, package, **env)


def test_a_dask_cluster(target):
    output = run("dask", "distributed", CUDA_CORE_JIT_TARGET=target)
    assert "from 2 worker processes, matches" in output


CHECKED = {"CUDA_CORE_JIT_TARGET": "cpu", "CUDA_CORE_JIT_CHECK": "1"}
# What a programmer might have written without each barrier, and without each atomic.
SLIPS = {
    r"cuda\.syncthreads\(\)": "pass",
    r"cuda\.atomic\.add\((\w+), (.*), (.*)\)\n": r"\1[\2] += \3\n",
}


@pytest.mark.parametrize("name", ["matmul", "reduction", "histogram", "monte_carlo", "rmsnorm"])
def test_the_checker_passes_an_example_and_none_with_a_slip(name, tmp_path):
    assert "matches" in run(name, **CHECKED)
    text = (ROOT / "examples" / f"jit_{name}.py").read_text()
    for pattern, slip in SLIPS.items():
        for found in re.finditer(pattern, text):
            mutant = tmp_path / "mutant.py"
            mutant.write_text(text[: found.start()] + found.expand(slip) + text[found.end() :])
            assert "CheckError" in run_python(mutant, env=CHECKED, check=False).stderr, found[0]
