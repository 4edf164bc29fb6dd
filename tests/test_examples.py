import importlib
import shutil

import numpy as np
import pytest

from cuda.core._toolchain.headers import toolkit_folders
from support import ROOT, download, kernel_from, run_python, upload

EXAMPLES = ROOT / "examples"
HISTOGRAM = EXAMPLES / "histogram.py"


def test_with_no_gpu_the_main_job_links_and_says_that_it_did_not_launch():
    env = {"CUDA_VISIBLE_DEVICES": "", "CUDA_CORE_LINKER": None}
    output = run_python(HISTOGRAM, env=env).stdout
    assert "Linked 2 units" in output
    assert "NOT launched" in output


@pytest.mark.gpu
@pytest.mark.parametrize(("name", "kind"), [("nvJitLink", "ltoir"), ("driver", "ptx")])
def test_the_main_job_under_each_backend(name, kind):
    output = run_python(HISTOGRAM, env={"CUDA_CORE_LINKER": name}).stdout
    assert f"backend is {name}, so the units are compiled to {kind}" in output
    assert "134 MB" in output
    assert "matches NumPy's" in output


def test_the_small_jit_builds_and_caches_with_no_gpu(tmp_path):
    script = (
        "from elementwise_jit import CACHE, build\n"
        "code = build('relu(x) * a', (('x', True), ('a', False)), 'sm_90')\n"
        "print(code.code_type, len(CACHE))"
    )
    env = {"CUDA_CORE_CACHE_DIR": tmp_path, "CUDA_CORE_LINKER": None}
    for _ in range(2):
        assert run_python("-Bc", script, env=env, cwd=EXAMPLES).stdout == "cubin 3\n"
    assert len((EXAMPLES / "elementwise_jit.py").read_text().splitlines()) < 150


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["nvJitLink", "driver"])
def test_the_small_jit_under_each_backend(name):
    output = run_python(EXAMPLES / "elementwise_jit.py", env={"CUDA_CORE_LINKER": name}).stdout
    assert f"matches NumPy's, linked by {name}" in output


@pytest.fixture(scope="module")
def launcher(tmp_path_factory):
    """The outside Cython module, built against the .pxd files of the package under test."""
    folder = shutil.copytree(EXAMPLES / "cython_launcher", tmp_path_factory.mktemp("x") / "build")
    # A toolkit's folder has the header that the runtime's wheel lacks.
    flags = " ".join(["-O0", *(f"-I{include}" for include in toolkit_folders())])
    run_python("setup.py", "build_ext", "--inplace", cwd=folder, env={"CXXFLAGS": flags})
    return folder


def test_an_outside_cython_module_builds_and_imports(launcher):
    result = run_python(
        "-c", "import launcher as m; m.launch_one_block(*[None] * 5)", cwd=launcher, check=False
    )
    assert "TypeError" in result.stderr


@pytest.mark.gpu
def test_an_outside_cython_module_launches(launcher, stream, monkeypatch):
    monkeypatch.syspath_prepend(launcher)
    kernel = kernel_from('extern "C" __global__ void k(int* x, int n) { x[threadIdx.x] = n; }')
    out = upload(np.zeros(4, "i4"), stream)
    importlib.import_module("launcher").launch_one_block(stream, kernel, out, 7, 3)
    assert download(out, "i4", stream).tolist() == [7, 7, 7, 0]
