"""compute-sanitizer finds nothing in the examples: no bad access, and no failed driver call."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("example", ["histogram", "graph_solver", "jit_reduction"])
def test_memcheck_is_clean(example):
    path = os.pathsep.join([os.environ["PATH"], f"{os.getenv('CUDA_HOME')}/bin"])
    if (sanitizer := shutil.which("compute-sanitizer", path=path)) is None:
        pytest.skip("needs compute-sanitizer")
    command = [sanitizer, "--error-exitcode=1", sys.executable, ROOT / "examples" / f"{example}.py"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=150)
    assert "ERROR SUMMARY: 0 errors" in result.stdout, result.stdout[:4000]
    assert result.returncode == 0, result.stderr
