"""What docs/source/building-a-jit.rst offers to the author of another JIT."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from cuda.bindings.driver import CUresult
from cuda.bindings.nvrtc import nvrtcResult

from cuda.core import CUDAError, Program
from cuda.core.utils import driver, elf_sections
from support import fake_driver
from support.fake_driver import on_fake_driver
from support.import_graph import read_imports, within

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "cuda_core" / "cuda" / "core"
PAGE = (ROOT / "docs" / "source" / "building-a-jit.rst").read_text()
LISTED = set(re.findall(r"^   \* - ``cuda\.core\.(_[\w.]+)``$", PAGE, re.MULTILINE))
INTERNAL = {"_exchange.attributes", "_launch.arguments", "_memory.pool", "_memory.spare"}


def test_each_pxd_file_is_listed_or_internal():
    paths = (path.relative_to(SOURCES).with_suffix("") for path in SOURCES.rglob("*.pxd"))
    modules = {".".join(path.parts) for path in paths if path.parts[0] != "jit"}
    assert modules - INTERNAL == LISTED


def test_the_jit_cimports_only_what_is_listed():
    used = {
        module
        for importer, _, module, is_cimport in read_imports(SOURCES)
        if is_cimport and within(importer, "jit") and not within(module, "jit")
    }
    assert used
    assert used <= LISTED


@on_fake_driver
def test_a_driver_call_returns_its_values_or_raises():
    assert driver.cuDeviceGetCount() == 2
    assert driver.CUresult is CUresult
    for status, is_sticky in (700, True), (1, False):
        fake_driver.fail("cuDeviceGetCount", status)
        with pytest.raises(CUDAError, match=CUresult(status).name) as caught:
            driver.cuDeviceGetCount()
        assert caught.value.is_sticky == is_sticky


def test_only_the_driver_has_sticky_errors():
    assert not CUDAError("no status").is_sticky
    assert not CUDAError(status=nvrtcResult.NVRTC_ERROR_COMPILATION).is_sticky


@pytest.fixture(scope="module")
def cubin():
    source = """
    __constant__ char greeting[] = "hello";
    extern "C" __global__ void k(char* out) {
      __shared__ volatile char room[4096];
      room[threadIdx.x] = greeting[threadIdx.x];
      *out = room[1];
    }
    """
    return Program(source, "c++", {"arch": "sm_90"}).compile("cubin").code


def test_the_sections_of_a_cubin(cubin):
    sections = elf_sections(cubin)
    assert sections[".nv.constant3"] == b"hello\0"
    assert ".text.k" in sections
    assert ".nv.shared.k" not in sections


@pytest.mark.skipif(not shutil.which("readelf"), reason="needs readelf")
def test_sections_are_where_readelf_finds_them(cubin, tmp_path):
    (path := tmp_path / "k.cubin").write_bytes(cubin)
    table = subprocess.run(["readelf", "-SW", path], capture_output=True, text=True).stdout
    rows = re.findall(r"\] (\.\S+) .* [0-9a-f]{16} (\w+) (\w+)", table)
    expected = {name: cubin[int(offset, 16) :][: int(size, 16)] for name, offset, size in rows}
    sections = elf_sections(cubin)
    assert sections == {name: expected[name] for name in sections}


def test_what_is_no_whole_elf_file_is_refused(cubin):
    for code in b"", b".version 9.0", cubin[:60], cubin[: len(cubin) // 2]:
        with pytest.raises(ValueError, match="not a whole 64-bit ELF"):
            elf_sections(code)
    with pytest.raises(TypeError, match="bytes"):
        elf_sections("k.cubin")
