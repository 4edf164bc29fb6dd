"""The toolchain in a process that it does not control: old libraries, no home, no toolkit."""

import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from cuda.bindings import nvjitlink, nvrtc

from cuda import pathfinder
from cuda.core import CUDAError, Linker, NVRTCError, ObjectCode, Program, jit
from cuda.core._toolchain import folders, link_thread
from cuda.core._toolchain.nvjitlink import NvJitLinkJob
from cuda.core._utils import libraries
from cuda.core._utils.cuda_utils import CONTEXT_LOST, driver_error
from cuda.core.utils import FileStreamProgramCache, InMemoryProgramCache
from support import in_child
from support.backends import force
from support.kernels import ARCH, CALLEE, CALLER, EMPTY
from support.releases import IS_CUDA_12, is_before

STORE = "__global__ void k(int* a) {\n  *a = 1;\n}\n"
OLD_PTX = b".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"


@pytest.fixture
def release(monkeypatch):
    """Makes the libraries claim another release, and records the flags that they are given."""
    load, seen = libraries.load, []

    def spy(module, name, position):
        real = getattr(module, name)

        def call(*arguments):
            seen.extend(map(os.fsdecode, arguments[position]))
            # The library at hand may be older than it claims.
            flags = [flag for flag in arguments[position] if "no-cache" not in os.fsdecode(flag)]
            return real(*arguments[: position - 1], len(flags), flags)

        monkeypatch.setattr(module, name, call)

    def claim(*version):
        claimed = libraries.Version(*version)
        monkeypatch.setattr(libraries, "load", lambda name: load(name)._replace(version=claimed))
        return seen

    def on_its_thread(_, work):
        return link_thread.call(work, load("nvJitLink").version)

    if is_before("nvJitLink", 12, 9):  # Whatever it claims.
        monkeypatch.setattr(NvJitLinkJob, "_on_a_sound_thread", on_its_thread)
    spy(nvrtc, "nvrtcCompileProgram", 2)
    spy(nvjitlink, "create", 1)
    force(monkeypatch, "nvjitlink")
    return claim


@pytest.mark.parametrize(
    ("version", "compiling", "linking"),
    [
        ((12, 3), [], "--no-cache"),
        ((12, 4), ["--minimal"], "--no-cache"),
        ((12, 8), ["--minimal"], "-no-cache"),
        ((13, 0), ["--minimal", "--no-cache"], "-no-cache"),
    ],
)
def test_a_library_gets_only_the_optional_flags_that_it_knows(release, version, compiling, linking):
    flags, options = release(*version), {**ARCH, "no_cache": True}
    Program(EMPTY, "c++", {**options, "minimal": True}).compile("ptx")
    assert [flag for flag in sorted(flags) if "arch" not in flag] == compiling
    flags.clear()
    Linker(ObjectCode.from_ptx(OLD_PTX), options=options).link("cubin")
    assert {flag for flag in flags if "arch" not in flag} == {linking}


@pytest.mark.parametrize(
    ("version", "is_blamed"), [((12, 3), True), ((12, 8), not IS_CUDA_12), ((13, 0), False)]
)
def test_a_failure_of_a_cuda_12_library_names_it_and_the_cure(release, version, is_blamed):
    release(*version)
    with pytest.raises(NVRTCError, match="nonsense") as compiling:
        Program("nonsense", "c++", ARCH).compile("ptx")
    with pytest.raises(CUDAError) as linking:
        Linker(Program(EMPTY, "c++", ARCH).compile("ptx"), options={"arch": "sm_10"}).link("cubin")
    for name, error in {"NVRTC": compiling.value, "nvJitLink": linking.value}.items():
        cure = f"build for CUDA {libraries.cuda_major()}"
        words = f"{libraries.load(name)} is older", "load_nvidia_dynamic_lib", cure
        assert [word in str(error) for word in words] == [is_blamed] * 3


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH"])
def test_a_missing_compiler_gives_the_toolkit_that_was_searched(monkeypatch, variable):
    import cuda.pathfinder as pathfinder

    def refuse(name):
        raise pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(pathfinder, "load_nvidia_dynamic_lib", refuse)
    monkeypatch.setattr(libraries, "load", libraries.load.__wrapped__)
    monkeypatch.setenv(variable, "/opt/elsewhere")
    with pytest.raises(CUDAError, match=f"{variable} is /opt/elsewhere.*pip install"):
        Program(EMPTY, "c++", ARCH).compile("ptx")


@pytest.mark.parametrize("status", [226, 700, 810, 911])
def test_statuses_that_lose_the_context_say_so(status):
    assert status in CONTEXT_LOST
    assert "context is lost" in str(driver_error(status))


@pytest.fixture
def homeless(monkeypatch, tmp_path):
    """A user with no entry in the password file, in an empty folder. Gives the temporary one."""

    def unknown(uid):
        raise KeyError(uid)

    for name in ("work", "temporary"):
        (tmp_path / name).mkdir()
    for name in ("HOME", "XDG_CACHE_HOME", "CUDA_CORE_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr("pwd.getpwuid", unknown)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
    folders._temporary_folder.cache_clear()
    yield tmp_path / "temporary"
    folders._temporary_folder.cache_clear()
    assert os.listdir() == []


@pytest.mark.parametrize(
    "setting",
    ["A=", "HOME=", "HOME=gone", "XDG_CACHE_HOME=~/.cache", "CUDA_CORE_CACHE_DIR=~/kernels"],
)
@pytest.mark.filterwarnings("error")
def test_with_no_home_the_cache_is_a_temporary_folder(homeless, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    for cache in (FileStreamProgramCache(), FileStreamProgramCache("~/mine")):
        Program(STORE, "c++", {**ARCH, "lineinfo": True}).compile("cubin", cache=cache)
        assert len(cache) == 1
        assert cache.path.is_relative_to(homeless)


def test_a_temporary_folder_that_others_can_write_is_not_used(homeless):
    (shared := homeless / f"cuda-core-{os.geteuid()}").mkdir()
    shared.chmod(0o777)
    cache = FileStreamProgramCache()
    cache["key"] = b"code"
    assert cache["key"] == b"code"
    assert not any(shared.iterdir())


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert FileStreamProgramCache("~/mine").path == tmp_path / "mine"


@pytest.mark.gpu
@in_child(HOME=None, XDG_CACHE_HOME=None, CUDA_CORE_CACHE_DIR=None)
def test_kernels_run_with_no_home(tmp_path):
    import pwd

    @jit.jit
    def store(out):
        out[0] = 7

    os.chdir(tmp_path)
    os.environ["TMPDIR"] = str(tmp_path)
    pwd.getpwuid = {}.__getitem__
    store[1, 1](out := np.zeros(1))
    assert out[0] == 7
    assert not os.path.exists("~")


def named_file(program, **more):
    ptx = program.compile("ptx", **more).code.decode()
    return Path(re.search(r'\.file\s+1\s+"([^"]+)"', ptx)[1]), ptx


@pytest.mark.parametrize("option", ["lineinfo", "debug"])
@pytest.mark.parametrize(
    ("name", "saved"),
    [(None, "default_program.cu"), ("a/b.cu", "b.cu"), ("k" * 300, "k" * 200 + ".cu")],
    ids=["unnamed", "named", "long"],
)
def test_line_information_names_a_copy_of_the_source(option, name, saved):
    file, ptx = named_file(Program(STORE, "c++", {**ARCH, option: True, "name": name}))
    assert (file.name, file.read_text()) == (saved, STORE)
    assert re.search(r"\.loc\s+1 2 ", ptx)


def test_line_information_names_the_source_if_that_is_a_file(tmp_path):
    (source := tmp_path / "own.cu").write_text(STORE)
    assert named_file(Program(source, "c++", {**ARCH, "lineinfo": True}))[0] == source


def test_line_information_keeps_the_search_for_headers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", 'a "quoted\\" folder')
    Path("store.h").write_text(STORE)
    program = Program('#include "store.h"', "c++", {**ARCH, "lineinfo": True})
    assert b".entry" in program.compile("ptx").code


def test_a_cache_hit_restores_the_copy_that_clearing_removed():
    program, cache = Program(STORE, "c++", {**ARCH, "lineinfo": True}), InMemoryProgramCache()
    file, _ = named_file(program, cache=cache)
    subprocess.run([sys.executable, "-m", "cuda.core", "cache", "clear"], check=True)
    assert not file.exists()
    assert named_file(program, cache=cache)[0].read_text() == STORE
    assert len(cache) == 1


def test_the_copy_goes_elsewhere_if_the_cache_cannot_be_written(homeless, monkeypatch):
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", f"{os.devnull}/cache")
    file, _ = named_file(Program(STORE, "c++", {**ARCH, "lineinfo": True}))
    assert file.is_relative_to(homeless)
    assert file.read_text() == STORE


@in_child(CUDA_CORE_LINKER="nvjitlink")
def test_a_link_fails_though_nvjitlink_has_stopped_saying_so():
    """Once it has refused some PTX, nvJitLink 12.9 or 13.5 reports success for any link."""
    with pytest.raises(CUDAError, match="version"):
        future = b".version 99.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"
        Linker(ObjectCode.from_ptx(future), options=ARCH).link("cubin")
    caller = Program(CALLER, "c++", {**ARCH, "relocatable_device_code": True}).compile("ptx")
    with pytest.raises(CUDAError, match="NVJITLINK_ERROR_INTERNAL"):
        Linker(caller, options=ARCH).link("cubin")


@in_child(CUDA_CORE_LINKER="nvjitlink")
def test_a_linker_can_be_dropped_by_a_thread_that_did_not_use_it():
    options = {**ARCH, "relocatable_device_code": True}
    made, create, destroy = set(), nvjitlink.create, nvjitlink.destroy
    nvjitlink.create = lambda *flags: made.add(state := create(*flags)) or state
    nvjitlink.destroy = lambda state: made.remove(state) or destroy(state)

    def used_linker(kind):
        units = [Program(source, "c++", options).compile(kind) for source in (CALLER, CALLEE)]
        (linker := Linker(*units, options=ARCH)).link("cubin")
        return linker

    with ThreadPoolExecutor(1) as pool:
        for kind in ["ptx", "ltoir"] * 3:
            pool.submit(used_linker, kind).result().close()
            assert len(made) == 1
        outliving = pool.submit(used_linker, "ltoir").result()
    outliving.close()
    used_linker("ltoir").close()
    assert len(made) == is_before("nvJitLink", 12, 6)  # Those link on a thread that stays.


@in_child
def test_threads_take_turns_to_load_a_library():
    """A second thread would find NVRTC 13.0 mapped, and compile before its builtins are loaded."""
    load, steps = pathfinder.load_nvidia_dynamic_lib, []

    def load_slowly(name):
        steps.append("start")
        time.sleep(0.1)
        loaded = load(name)
        steps.append("end")
        return loaded

    pathfinder.load_nvidia_dynamic_lib = load_slowly
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(libraries.load, ["NVRTC"] * 3))) == 1
    assert steps and steps == ["start", "end"] * (len(steps) // 2)
