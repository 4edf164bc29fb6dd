"""The disk cache, through `compile`, which shares its code with launches and needs no GPU."""

import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest

from cuda.core import Linker
from cuda.core import jit as cuda
from cuda.core._toolchain.nvrtc import NvrtcJob
from cuda.core.utils import FileStreamProgramCache

OFFSET = 1
factor = cuda.declare_device("factor", "int32()", abi="c")


def helper(x):
    return x + OFFSET


def kernel(x):
    x[0] = helper(x[0])


def linking(x):
    x[0] *= factor()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(monkeypatch):
    jobs, run = [], NvrtcJob.run
    monkeypatch.setattr(NvrtcJob, "run", lambda job: jobs.append(job) or run(job))
    return jobs


def build(function=kernel, cc=(9, 0), **options):
    return cuda.compile(function, "(f4[::1],)", device=False, output="cubin", cc=cc, **options)[0]


def test_the_cache_is_on_unless_it_is_turned_off(compiles, monkeypatch):
    assert build() == build()
    assert len(compiles) == 1
    build(cache=False)
    monkeypatch.setattr(cuda.config, "CACHE_SIZE", 0)
    build()
    assert len(compiles) == 3


def test_a_change_of_global_callee_option_or_architecture_gives_new_code(monkeypatch):
    codes = [build(), build(cc=(8, 0)), build(fastmath=True), build(lineinfo=True)]
    monkeypatch.setitem(globals(), "OFFSET", 2)
    codes.append(build())
    monkeypatch.setitem(globals(), "helper", lambda x: -x)
    codes.append(build())
    assert len(set(codes)) == len(codes)


def test_cached_code_does_not_get_round_the_switch_for_nrt(monkeypatch):
    def allocating(x):
        x[0] = np.ones(x.size).sum()

    for state in True, False:
        monkeypatch.setattr(cuda.config, "CUDA_ENABLE_NRT", state)
        with nullcontext() if state else pytest.raises(cuda.TypingError, match="NRT is off"):
            cuda.compile_ptx(allocating, "(f4[:],)")


def test_the_default_folder_is_the_users(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_CORE_CACHE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path))
    for xdg, expected in ("", ".cache"), (tmp_path / "xdg", "xdg"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(xdg))
        build()
        assert len(list(tmp_path.glob(f"{expected}/cuda-core/*/{'?' * 64}"))) == 1


def write_factor(folder, header, extra=""):
    (folder / "factor.h").write_text(f"#define FACTOR {header}")
    source = f'#include "factor.h"\nextern "C" __device__ int factor() {{ return FACTOR{extra}; }}'
    (folder / "factor.cu").write_text(source)
    return [folder / "factor.cu"]


def test_a_change_of_linked_file_or_header_gives_new_code(tmp_path, compiles):
    if Linker.which_backend() == "driver":
        pytest.skip("the driver links only with a GPU")
    codes = [build(linking, link=write_factor(tmp_path, *v)) for v in [(3,), (5,), (5, "+2"), (3,)]]
    assert len(set(codes)) == 3
    assert codes[0] == codes[3]
    assert len(compiles) == 4  # The kernel once, and each version of the file.


def test_a_launch_sees_each_change(target, tmp_path, monkeypatch):
    x = np.ones(1, "f4")
    for header, extra in (3, ""), (5, ""), (5, "+2"):
        cuda.jit(link=write_factor(tmp_path, header, extra))(linking)[1, 1](x)
    for offset in 1, 10:
        monkeypatch.setitem(globals(), "OFFSET", offset)
        cuda.jit(kernel)[1, 1](x)
    assert x[0] == 3 * 5 * 7 + 11


@pytest.mark.gpu
def test_a_launch_finds_its_code_in_the_cache(device, compiles):
    """With no context yet, a launch would also compile the kernel that warms NVRTC up."""
    x = np.zeros(1, "f4")
    for _ in range(2):
        cuda.jit(kernel)[1, 1](x)
    assert (x[0], len(compiles)) == (2, 1)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_entry_that_was_cut_short_is_compiled_again(folder, kept):
    whole = build()
    (entry,) = folder.glob("*/" + "?" * 64)
    entry.write_bytes(entry.read_bytes()[: int(kept * len(whole))])
    assert build() == whole


def test_a_folder_that_cannot_be_written_only_warns(folder):
    folder.write_text("a file is in the way")
    with pytest.warns(RuntimeWarning, match="could not be cached"):
        assert build() == build(cache=False)


def test_the_size_is_limited(monkeypatch):
    monkeypatch.setattr(cuda.config, "CACHE_SIZE", 2 * len(build()) + 500)
    for offset in range(2, 6):
        monkeypatch.setitem(globals(), "OFFSET", offset)
        build()
    assert len(FileStreamProgramCache()) == 2


def test_processes_share_an_empty_cache():
    script = f"import runpy, sys; sys.stdout.buffer.write(runpy.run_path({__file__!r})['build']())"
    command = [sys.executable, "-c", script]
    children = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(8)]
    assert {child.communicate()[0] for child in children} == {build(cache=False)}
    assert len(FileStreamProgramCache()) == 1
