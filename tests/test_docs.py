"""The Python blocks of each page run in order, as one script.

With no GPU the JIT runs on its CPU target, and blocks that have ``:class: gpu`` are left out.
"""

import importlib.util
import re
import textwrap

import pytest

from support import ROOT, run_python

RST_BLOCK = re.compile(
    r"^(?P<indent> *)\.\. code-block:: python\n(?P<options>(?: +:.*\n)*)"
    r"(?P<code>(?:\n|(?P=indent) .*\n)+)",
    re.MULTILINE,
)
MARKDOWN_BLOCK = re.compile(r"^```python\n(?P<options>)(?P<code>.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "source").rglob("*.rst"))]


def script(page, with_gpu):
    blocks = (MARKDOWN_BLOCK if page.suffix == ".md" else RST_BLOCK).finditer(page.read_text())
    kept = (block for block in blocks if with_gpu or "gpu" not in block["options"])
    return "".join(textwrap.dedent(block["code"]) for block in kept)


def cases():
    for page in PAGES:
        for target, marks in ("cpu", ()), ("cuda", pytest.mark.gpu):
            if code := script(page, with_gpu=target == "cuda"):
                yield pytest.param(code, target, marks=marks, id=f"{page.stem}-{target}")


@pytest.mark.parametrize(("code", "target"), list(cases()))
def test_the_code_on_a_page_runs(code, target, tmp_path):
    for name in re.findall(r"^import (torch|jax)$", code, re.MULTILINE):
        if importlib.util.find_spec(name) is None:
            pytest.skip(f"needs {name}")
    (tmp_path / "page.py").write_text(code)
    env = {"CUDA_CORE_JIT_TARGET": target, "CUDA_CORE_LINKER": None, "CUDA_CORE_ENABLE_NRT": None}
    env |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_CPP_MIN_LOG_LEVEL": "3"}
    assert run_python("page.py", env=env, cwd=tmp_path).stderr == ""
