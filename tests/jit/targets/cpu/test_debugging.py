"""The manual's session in gdb works, and a build for a debugger computes the same."""

import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import ROOT, run_python

PAGE = (ROOT / "docs" / "source" / "debugging.rst").read_text()
SMOOTH, ORBIT = (
    textwrap.dedent(code) for code in re.findall(r"python\n(?: +:.*\n)*\n((?:\n|   .*\n)+)", PAGE)
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    made = tmp_path / "my kernels"
    made.mkdir()
    monkeypatch.setenv("CUDA_CORE_JIT_TARGET", "cpu")
    monkeypatch.setenv("CUDA_CORE_CPU_SYMBOLS", str(made / "symbols"))
    for name in ("CUDA_CORE_CPU_FLAGS", "CUDA_CORE_JIT_CHECK"):
        monkeypatch.delenv(name, raising=False)
    return made


@pytest.mark.skipif(not shutil.which("gdb"), reason="needs gdb")
def test_the_session_in_the_manual(folder):
    (folder / "smooth.py").write_text(SMOOTH)
    session = PAGE.partition("python smooth.py\n")[2].partition("\n\n")[0].splitlines()
    typed = [line.split("(gdb) ")[1] for line in session if "(gdb)" in line]
    commands = [word for command in typed for word in ("-ex", command)]
    gdb = ["gdb", "-q", "-nx", "-batch", *commands, "--args", sys.executable, "smooth.py"]
    done = subprocess.run(gdb, cwd=folder, capture_output=True, text=True, timeout=150)
    if "ptrace" in done.stderr:
        pytest.skip("this machine lets no process trace another")
    shown = iter([line.split() for line in done.stdout.splitlines()])
    for expected in (line.split() for line in session if "(gdb)" not in line):
        assert expected in shown, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("objdump"), reason="needs binutils")
def test_the_library_outlives_the_process_and_has_only_the_kernels_lines(folder):
    (folder / "orbit.py").write_text(ORBIT)
    run_python("orbit.py", cwd=folder)
    (library,) = (folder / "symbols").glob("orbit_kernel-*.so")
    listing = ["objdump", "--disassemble=orbit_kernel", "--line-numbers", library]
    code = subprocess.check_output(listing, text=True)
    places = set(re.findall(r"/(\w+\.\w+):(\d+)", code))
    assert {("orbit.py", "9"), ("orbit.py", "10")} <= places
    assert places <= {("orbit.py", str(line)) for line in range(4, 11)}


@dataclass
class Tally:
    count: int
    weight: float


def add(tally, x):
    tally.count += 1
    tally.weight += x


def awkward(x, out, int):
    double, printf, errors, threadIdx, t1, v_x, i64, __LINE__, cc_cpu = 1, 2, 3, 4, 5, 6, 7, 8, 9
    größe = x[::2]
    int = int + cuda.threadIdx.x
    int = int / 2
    tally = Tally(0, 0.0)
    for value in größe + größe:
        add(tally, value)
    if int < 0:
        raise ValueError("v_x cc_show(i64, x)")
    pair = (tally.weight, 1j * tally.count)
    out[0] = double + printf + errors + threadIdx + t1 + v_x + i64 + __LINE__ + cc_cpu
    out[1], out[2] = int + pair[0], pair[1].imag


def test_names_that_cpp_uses_change_no_result(target):
    out = np.zeros(3)
    cuda.jit(awkward, debug=True, opt=False)[1, 1](np.arange(6.0), out, 5)
    assert out.tolist() == [45, 14.5, 3]
