"""Program and Linker through their .pxd files."""

import importlib
import shutil
from pathlib import Path

import pytest

from cuda.core import CUDAError, Linker, NVRTCError, Program
from cuda.core.utils import InMemoryProgramCache
from support import run_python
from support.backends import force
from support.kernels import ARCH, CALLEE, CALLER, EMPTY
from support.releases import assert_names_the_undefined

SOURCE = Path(__file__).with_name("outside_compiler.pyx")
RELOCATABLE = {**ARCH, "relocatable_device_code": True}


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    """The outside module. It is C, and is built with no CUDA header."""
    folder = tmp_path_factory.mktemp("outside")
    shutil.copy(SOURCE, folder)
    command = "-m", "Cython.Build.Cythonize", "-3", "--inplace", SOURCE.name
    run_python(*command, cwd=folder, env={"CFLAGS": "-O0"})
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module(SOURCE.stem)


@pytest.fixture(autouse=True)
def with_nvjitlink(monkeypatch):
    force(monkeypatch, "nvjitlink")


@pytest.mark.parametrize("target", ["ptx", "ltoir"])
def test_it_makes_what_python_makes(compiler, target):
    cache = InMemoryProgramCache()
    cubin, log = compiler.build([CALLER.encode(), CALLEE.encode()], target, ARCH, cache)
    units = [Program(source, "c++", RELOCATABLE).compile(target) for source in (CALLER, CALLEE)]
    assert cubin == Linker(*units, options={**ARCH, "verbose": True}).link("cubin")
    assert "registers" in log
    assert len(cache) == 3


@pytest.mark.parametrize("name", ["nvjitlink", "driver"])
def test_the_backend_is_the_probes(compiler, name, monkeypatch):
    force(monkeypatch, name)
    assert compiler.backend() is Linker.which_backend()
    assert compiler.backend().value.lower() == name


def test_only_the_given_bytes_are_source(compiler):
    program = compiler.program_of(EMPTY.encode() + b"#error beyond", len(EMPTY), ARCH)
    assert type(program) is Program
    assert program.compile("ptx") == Program(EMPTY, "c++", ARCH).compile("ptx")
    with pytest.raises(ValueError, match="size is -1"):
        compiler.program_of(b"", -1, ARCH)


def test_it_takes_objects_from_python_until_they_are_closed(compiler):
    program = Program(EMPTY, "c++", ARCH)
    linker = Linker(compiler.compile_program(program, "ptx"), options=ARCH)
    assert compiler.link(linker) == linker.link("cubin")
    program.close()
    linker.close()
    with pytest.raises(RuntimeError, match="Program has been closed"):
        compiler.compile_program(program, "ptx")
    with pytest.raises(RuntimeError, match="Linker has been closed"):
        compiler.link(linker)


def test_errors_come_through(compiler, capfd):
    with pytest.raises(NVRTCError, match="no_such_type"):
        compiler.build([b"no_such_type x;"], "ptx", ARCH)
    with pytest.raises(CUDAError) as caught:
        compiler.build([CALLER.encode()], "ptx", ARCH)
    assert_names_the_undefined("Undefined reference to 'twice'", caught.value, capfd)
    with pytest.raises(ValueError, match="At least one ObjectCode"):
        compiler.build([], "ptx", ARCH)
