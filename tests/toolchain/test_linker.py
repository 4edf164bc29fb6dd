import pickle
import re
import warnings

import pytest
from cuda.bindings import nvjitlink

from cuda.core import CUDAError, Linker, ObjectCode, Program
from cuda.core._utils import libraries
from cuda.core.utils import InMemoryProgramCache, elf_sections
from support import run_for
from support.backends import force
from support.kernels import ARCH, CALLEE, CALLER, EMPTY, STORE
from support.releases import assert_names_the_undefined, is_before

BUSY = """
extern "C" __global__ void k(float* x) {
  float v[64];
  for (int i = 0; i < 64; ++i) v[i] = x[i * x[0] > 0];
  for (int r = 0; r < x[1]; ++r)
#pragma unroll
    for (int i = 0; i < 64; ++i) v[i] = v[i] * v[(i + 1) % 64] + i;
  for (int i = 0; i < 64; ++i) x[i] = v[i];
}
"""
BY_HAND = b".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n"


def unit(source, kind, **options):
    return Program(source, "c++", {"relocatable_device_code": True, **options}).compile(kind)


def from_the_future(ptx, version):
    code = re.sub(rb"\.version \d+\.\d+", b".version %d.%d" % version, ptx.code)
    return ObjectCode.from_ptx(code, name="new.ptx")


@pytest.fixture
def with_nvjitlink(monkeypatch):
    force(monkeypatch, "nvjitlink")


@pytest.mark.usefixtures("with_nvjitlink")
class TestWithoutADriver:
    def test_a_finished_cubin_is_not_left_out_in_silence(self):
        finished = unit(EMPTY, "cubin", relocatable_device_code=False, name="done", **ARCH)
        is_refused = is_before("nvJitLink", 12, 6)
        expect, kind = (pytest.raises, CUDAError) if is_refused else (pytest.warns, RuntimeWarning)
        with expect(kind, match="done is a finished cubin.*relocatable_device_code=True"):
            linked = Linker(finished, unit(CALLEE, "ptx", **ARCH), options=ARCH).link("cubin")
        assert is_refused or ".text.k" not in elf_sections(linked.code)

    @pytest.mark.parametrize("kinds", [("ptx", "ptx"), ("ltoir", "ltoir"), ("ltoir", "cubin")])
    def test_linking_for_a_named_arch(self, kinds):
        units = unit(CALLER, kinds[0], **ARCH), unit(CALLEE, kinds[1], **ARCH)
        cubin = Linker(*units, options={"arch": "compute_90", "name": "both"}).link("cubin")
        assert (cubin.code_type, cubin.name, cubin.code[:4]) == ("cubin", "both", b"\x7fELF")

    def test_lto_inlines_and_one_linker_gives_two_targets(self):
        linker = Linker(unit(CALLER, "ltoir", **ARCH), unit(CALLEE, "ltoir", **ARCH), options=ARCH)
        assert linker.link("cubin").code_type == "cubin"
        ptx = linker.link("ptx").code
        assert b".entry k" in ptx
        assert b"call" not in ptx

    def test_an_unresolved_name_carries_the_status_and_the_log(self, capfd):
        linker = Linker(unit(CALLER, "ptx", **ARCH), options=ARCH)
        with pytest.raises(CUDAError) as caught:
            linker.link("cubin")
        assert_names_the_undefined("twice", caught.value, capfd)
        assert isinstance(caught.value, nvjitlink.nvJitLinkError)
        assert isinstance(caught.value.status, nvjitlink.Result)
        assert pickle.loads(pickle.dumps(caught.value)).log == caught.value.log
        linker.close()
        assert caught.value.log == linker.get_error_log()

    def test_input_newer_than_the_library(self):
        library = libraries.load("nvJitLink")
        newer = from_the_future(unit(CALLEE, "ptx", **ARCH), (9, 99))
        with pytest.raises(CUDAError, match=r"new\.ptx is from CUDA 13\.99") as caught:
            Linker(newer, options=ARCH).link("cubin")
        assert f"nvJitLink {library.version} ({library.path})" in str(caught.value)

    def test_the_info_log_handle_and_close(self):
        linker = Linker(unit(BUSY, "ptx", **ARCH), options={**ARCH, "ptxas_options": "-v"})
        assert int(linker.handle)
        linker.link("cubin")
        assert "registers" in linker.get_info_log()
        linker.close()
        assert linker.is_closed
        with pytest.raises(RuntimeError, match="closed"):
            linker.link("cubin")

    def test_newer_features_work_or_name_the_release_that_they_need(self):
        version, caller = libraries.load("nvJitLink").version, unit(CALLER, "ltoir", **ARCH)
        incremental = {**ARCH, "incremental": True}
        if version >= (13, 2):
            partial = Linker(caller, options=incremental).link("cubin")
            assert Linker(partial, unit(CALLEE, "cubin", **ARCH), options=ARCH).link("cubin").code
        else:
            with pytest.raises(CUDAError, match=r"incremental needs nvJitLink 13\.2"):
                Linker(caller, options=incremental)
        linker = Linker(caller, unit(CALLEE, "ltoir", **ARCH), options=ARCH)
        if version >= (13, 3) and hasattr(nvjitlink, "get_linked_ltoir"):
            assert Linker(linker.link("ltoir"), options=ARCH).link("cubin").code
        else:
            with pytest.raises(CUDAError, match=r"needs .* 13\.3"):
                linker.link("ltoir")

    @pytest.mark.parametrize(
        ("ptx", "options", "words"),
        [
            (b"junk", {}, "no .version"),
            (BY_HAND.replace(b"ret;", b"nonsense;"), {}, "nonsense"),
            (BY_HAND, {"arch": "sm_10"}, "sm_10"),
            (BY_HAND, {"ptx": True}, "only from LTO-IR"),
            (None, {"ptxas_options": "--nonsense"}, "nonsense"),
            (None, {"arch": "sm_80"}, "target"),
        ],
        ids=["cut", "syntax", "arch", "target", "flag", "older"],
    )
    def test_what_is_wrong_in_itself_raises_at_construction(self, ptx, options, words):
        code = ObjectCode.from_ptx(ptx) if ptx else unit(CALLEE, "ptx", **ARCH)
        with pytest.raises(CUDAError, match=words) as caught:
            Linker(code, options=ARCH | options)
        assert isinstance(caught.value, nvjitlink.nvJitLinkError)
        if "ptx" not in options:
            with pytest.raises(nvjitlink.nvJitLinkError, match=words):
                Program(code.code, "ptx", ARCH | options)

    def test_a_cache_hit_assembles_none_of_a_compiler_s_ptx(self, monkeypatch):
        ptx, cache = unit(BUSY, "ptx", **ARCH), InMemoryProgramCache()
        first = Linker(ptx, options=ARCH).link("cubin", cache=cache)
        monkeypatch.delattr(nvjitlink, "add_data")
        assert Linker(ptx, options=ARCH).link("cubin", cache=cache) == first

    def test_an_ignored_option_warns_once(self):
        with pytest.warns(UserWarning, match="ftz") as caught:
            Linker(ObjectCode.from_ptx(BY_HAND), options={**ARCH, "ftz": True}).link("cubin")
        assert len(caught) == 1

    def test_bad_input(self):
        ptx, ltoir = unit(CALLEE, "ptx", **ARCH), unit(CALLEE, "ltoir", **ARCH)
        with pytest.raises(ValueError, match="At least one"):
            Linker()
        with pytest.raises(TypeError, match="ObjectCode, got list"):
            Linker([ptx])
        with pytest.raises(ValueError, match="Unsupported target"):
            Linker(ptx, options=ARCH).link("fatbin")
        with pytest.raises(ValueError, match="only from LTO-IR"):
            Linker(ptx, options=ARCH).link("ptx")
        with pytest.raises(ValueError, match="ptx=True"):
            Linker(ltoir, options={**ARCH, "ptx": True}).link("cubin")
        with pytest.raises(ValueError, match="link_time_optimization=False"):
            Linker(ltoir, options={**ARCH, "link_time_optimization": False})


@pytest.mark.gpu
@pytest.mark.parametrize("callee", ["preferred", "ptx", "cubin"])
def test_linked_code_runs(backend, stream, callee):
    kind = "ltoir" if Linker.which_backend() == "nvJitLink" else "ptx"
    units = unit(CALLER, kind), unit(CALLEE, kind if callee == "preferred" else callee)
    assert run_for("i4", 1, stream, Linker(*units).link("cubin").get_kernel("k"), 21) == 42


@pytest.mark.gpu
def test_logs_and_options_under_each_backend(backend, device, capfd):
    linker = Linker(unit(CALLER, "ptx"))
    with pytest.raises(CUDAError) as caught:
        linker.link("cubin")
    assert_names_the_undefined("twice", caught.value, capfd)
    assert caught.value.status
    assert caught.value.log == linker.get_error_log()
    assert int(linker.handle)

    def registers(**options):
        linker = Linker(unit(BUSY, "ptx"), options=options)
        with warnings.catch_warnings(action="error"):
            count = linker.link("cubin").get_kernel("k").attributes.num_regs
        assert "verbose" not in options or linker.get_info_log()
        return count

    assert registers(max_register_count=32, verbose=True, lineinfo=True) <= 32 < registers()
    assert registers(debug=True, optimization_level=0) > 0


@pytest.mark.gpu
def test_the_driver_warns_of_or_refuses_what_it_lacks(monkeypatch, device):
    force(monkeypatch, "driver")
    ptx = unit(CALLEE, "ptx")
    with pytest.warns(UserWarning, match="ptxas_options is not supported by the driver"):
        Linker(ptx, options={"ptxas_options": "-v"}).link("cubin")
    with pytest.raises(ValueError, match="incremental is not supported by the driver"):
        Linker(ptx, options={"incremental": True}).link("cubin")


@pytest.mark.gpu
def test_ptx_newer_than_the_driver_names_both_versions(monkeypatch, device):
    force(monkeypatch, "driver")
    kernel = from_the_future(unit(BUSY, "ptx"), (9, 99)).get_kernel("k")
    with pytest.raises(CUDAError, match=rf"CUDA 13\.99.*CUDA {libraries.driver_version()}"):
        kernel.attributes.preferred_shared_memory_carveout = 50


@pytest.mark.gpu
def test_ptx_as_new_as_nvjitlink_runs_whatever_the_driver(with_nvjitlink, stream):
    major, minor = libraries.load("nvJitLink").version
    newest = major - 4, minor - ((12, 6) <= (major, minor) < (13, 0))
    ptx = from_the_future(unit(STORE, "ptx", define_macro="VALUE=7"), newest)
    print("nvJitLink", (major, minor), "driver", libraries.driver_version())
    assert run_for("i4", 1, stream, ptx.get_kernel("k")) == 7
