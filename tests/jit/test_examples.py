import importlib.util

import pytest

from support import ROOT, run_python


def run(name, *needs, **env):
    for package in needs:
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"needs {package}")
    return run_python(ROOT / "examples" / f"jit_{name}.py", env=env).stdout


@pytest.mark.parametrize("name", ["matmul", "reduction", "histogram", "monte_carlo"])
def test_an_example_matches_its_reference(target, name):
    output = run(name, CUDA_CORE_JIT_TARGET=target)
    assert "matches" in output
    assert ("CPU target" in output) == (target == "cpu")


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["nvJitLink", "driver"])
def test_tensors_with_linked_code(backend):
    output = run("torch_linking", "torch", CUDA_CORE_LINKER=backend)
    assert f"linked by {backend}, matches" in output


@pytest.mark.gpu
def test_a_pytorch_operator():
    assert "each match" in run("torch_op", "torch")


def test_a_dask_cluster(target):
    output = run("dask", "distributed", CUDA_CORE_JIT_TARGET=target)
    assert "from 2 worker processes, matches" in output
