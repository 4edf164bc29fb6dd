import dataclasses
import io
import pickle
import warnings
from collections import deque
from pathlib import Path

import numpy as np
import pytest

from cuda.core import CUDAError, Device, Linker, LinkerOptions, Program, ProgramOptions
from cuda.core._toolchain import option_table as table
from cuda.core._utils import driver, libraries
from cuda.core.typing import CompilerBackendType as Backend
from support import in_child
from support.backends import force
from support.fake_driver import on_fake_driver
from support.kernels import ARCH, CALLEE, CALLER, EMPTY
from support.releases import is_before, skip_before

SAMPLES = {
    "max_register_count": 32,
    "optimization_level": 3,
    "ptxas_options": ["-v", "-O2"],
    "frandom_seed": "seed",
    "kernels_used": "k",
    "variables_used": ["v"],
    "extra_sources": [("extra", "; nothing")],
    "define_macro": "A",
    "undefine_macro": ["A", "B"],
    "include_path": ".",
    "pre_include": "cuda_fp16.h",
    "std": "c++20",
    "optimization_info": "inline",
    "diag_error": 177,
    "diag_suppress": [177, 550],
    "diag_warn": 177,
    "fdevice_time_trace": "trace",
    "split_compile": 2,
    "split_compile_extended": 2,
    "ofast_compile": "min",
    "create_pch": "made.pch",
    "use_pch": "made.pch",
    "pch_dir": ".",
}
ON = ("debug", "lineinfo", "restrict")
MATH = """
extern "C" __global__ void k(float* a, float* b) {
  int idle;
  a[0] = a[1] * a[2] + a[3];
  b[0] = sqrtf(b[1]) / __sinf(b[2]) + sinf(b[3]);
}
"""


def names(kind):
    return [field.name for field in dataclasses.fields(kind) if field.name not in ("name", "arch")]


def compiled(source, **options):
    logs = io.StringIO()
    code = Program(source, "c++", {**ARCH, **options}).compile("ptx", logs=logs).code
    return code.decode() + logs.getvalue()


def test_the_table_and_the_dataclasses_agree():
    assert set(table.OPTIONS) == {*names(ProgramOptions), *names(LinkerOptions)}


@pytest.mark.parametrize("backend", list(Backend))
def test_no_option_is_dropped_in_silence(backend):
    for name, option in table.OPTIONS.items():
        if getattr(option, backend.name.lower()) == table.NO_FLAG:
            continue
        settings = {name: option.kind(SAMPLES.get(name, True), name)}
        with warnings.catch_warnings(action="error"):
            try:
                outcome = table.flags_for(settings, backend)
            except (UserWarning, CUDAError) as complaint:
                outcome = name in str(complaint)
        assert outcome, name


# These depend on the compiler's release, or have tests of their own.
APART = {"numba_debug", "use_bundled_headers", "use_pch", "extra_sources", "use_libdevice"}
# The release of NVRTC that brought each of the later ones.
SINCE = {
    **{name: (12, 8) for name in names(ProgramOptions) if "pch" in name},
    **dict.fromkeys(("device_float128", "fdevice_time_trace"), (12, 8)),
    **dict.fromkeys(("frandom_seed", "ofast_compile"), (12, 9)),
}


@pytest.mark.parametrize("name", sorted(set(names(ProgramOptions)) - APART))
def test_nvrtc_accepts_its_spelling(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skip_before("NVRTC", *SINCE.get(name, (12, 4)))
    options = {
        "arch": "sm_90" if is_before("NVRTC", 12, 8) else "sm_100",
        name: SAMPLES.get(name, True),
    }
    target = "ltoir" if "lto" in name or name == "link_time_optimization" else "ptx"
    assert Program(EMPTY, "c++", options).compile(target).code


@pytest.fixture(scope="module")
def units():
    options = {**ARCH, "relocatable_device_code": True}
    return [Program(source, "c++", options).compile("ltoir") for source in (CALLER, CALLEE)]


@pytest.mark.parametrize("name", sorted(set(names(LinkerOptions)) - {"incremental", "numba_debug"}))
def test_nvjitlink_accepts_its_spelling(name, units, monkeypatch):
    force(monkeypatch, "nvjitlink")
    linker = Linker(*units, options={**ARCH, name: SAMPLES.get(name, True)})
    with warnings.catch_warnings(action="error"):
        assert linker.link("ptx" if name == "ptx" else "cubin").code


@pytest.mark.parametrize(
    ("options", "appears", "goes"),
    [
        ({"ftz": True}, ".ftz.", None),
        ({"fma": False}, "add.rn.f32", None),
        ({"prec_div": False}, "div.full", "div.rn"),
        ({"prec_sqrt": False}, "sqrt.approx", "sqrt.rn"),
        ({"use_fast_math": True}, "div.approx.ftz", "div.rn"),
        ({"lineinfo": True}, ".file", None),
        ({"debug": True}, ".target sm_90, debug", None),
        ({"disable_warnings": True}, None, "idle"),
        ({"diag_suppress": 177}, None, "idle"),
        ({"no_display_error_number": True}, None, "#177"),
    ],
    ids=str,
)
def test_an_option_changes_the_output(options, appears, goes):
    plain, changed = compiled(MATH), compiled(MATH, **options)
    assert changed != plain
    assert appears is None or (appears in changed and appears not in plain)
    assert goes is None or (goes in plain and goes not in changed)


@pytest.mark.parametrize(
    ("value", "flags"),
    [
        ("A", ["A"]),
        (("N", 4), ["N=4"]),
        (["A", ("B", "x y")], ["A", "B=x y"]),
        ((("A", 1), ("B", 2.5)), ["A=1", "B=2.5"]),
        ({"ON": True}, ["ON=true"]),
    ],
)
def test_macros(value, flags):
    spelled = ProgramOptions(**ARCH, define_macro=value).as_bytes("nvrtc")
    assert spelled == [b"-arch=sm_90", *(f"--define-macro={flag}".encode() for flag in flags)]


def test_as_bytes(monkeypatch):
    options = ProgramOptions(**ARCH, debug=True, ftz=False)
    assert options.as_bytes("nvrtc") == [b"-arch=sm_90", b"--device-debug", b"--ftz=false"]
    assert options.as_bytes("nvvm", "ltoir") == [b"-arch=compute_90", b"-g", b"-ftz=0", b"-gen-lto"]
    with pytest.raises(ValueError, match="backend"):
        options.as_bytes("driver")
    force(monkeypatch, "nvjitlink")
    assert LinkerOptions(**ARCH, ftz=True, time=False).as_bytes() == [b"-arch=sm_90", b"-ftz=1"]
    force(monkeypatch, "driver")
    with pytest.raises(RuntimeError, match="not in use"):
        LinkerOptions(**ARCH).as_bytes()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"debug": "no"}, TypeError),
        ({"max_register_count": "many"}, TypeError),
        ({"max_register_count": True}, TypeError),
        ({"max_register_count": -1}, ValueError),
        ({"include_path": [1]}, TypeError),
        ({"define_macro": [("A", 1, 2)]}, TypeError),
        ({"std": "c++\0"}, ValueError),
        ({"extra_sources": [("a", "")]}, ValueError),
    ],
    ids=str,
)
def test_a_bad_value_names_its_option(options, error):
    with pytest.raises(error, match=next(iter(options))):
        ProgramOptions(**options)


@pytest.mark.parametrize(
    ("given", "same"),
    [
        ({"split_compile": True}, {"split_compile": 0}),
        ({"split_compile": False, "include_path": False, "std": "", "pre_include": ()}, {}),
        ({"ptxas_options": "", "ofast_compile": "", "undefine_macro": ["", ""]}, {}),
        ({"debug": 2, "lineinfo": "1", "restrict": np.True_}, dict.fromkeys(ON, True)),
        ({"debug": [], "ftz": "", "fma": np.int8(0)}, {"ftz": False, "fma": False}),
        ({"max_register_count": "32"}, {"max_register_count": 32}),
        ({"max_register_count": np.float32(32)}, {"max_register_count": 32}),
        ({"diag_suppress": range(177, 179)}, {"diag_suppress": [177, 178]}),
        ({"diag_suppress": np.array([177, 550])}, {"diag_suppress": [177, 550]}),
        ({"include_path": deque([Path("a"), b"b"])}, {"include_path": ["a", "b"]}),
        ({"define_macro": deque([("N", np.int32(4))])}, {"define_macro": "N=4"}),
        ({"frandom_seed": 2**40}, {"frandom_seed": str(2**40)}),
    ],
    ids=str,
)
def test_other_spellings_of_a_value(given, same):
    options = ProgramOptions(**ARCH, **given)
    assert options.as_bytes("nvrtc") == ProgramOptions(**ARCH, **same).as_bytes("nvrtc")
    skip_before("NVRTC", *max(SINCE.get(name, (12, 4)) for name in given))
    assert Program(EMPTY, "c++", options).compile("ptx").code


@on_fake_driver
def test_an_arch_that_was_not_given_reads_as_the_current_device_s():
    options = ProgramOptions()
    twin = pickle.loads(pickle.dumps(options))
    Program(EMPTY, "c++", options)
    assert not driver.is_started()
    assert options.arch == "sm_90"
    Device(1).set_current()
    assert options.arch == twin.arch == "sm_80"


@in_child(CUDA_VISIBLE_DEVICES="")
def test_with_no_gpu_it_reads_as_none():
    assert ProgramOptions().arch is None


def test_options_that_a_backend_lacks(monkeypatch):
    force(monkeypatch, "nvjitlink")
    ptx = Program(EMPTY, "c++", ARCH).compile("ptx").code
    with pytest.warns(UserWarning, match="define_macro is not supported by the nvJitLink"):
        Program(ptx, "ptx", {**ARCH, "define_macro": "A"}).compile("cubin")
    with pytest.warns(UserWarning, match="ftz is ignored"):
        Program(ptx, "ptx", {**ARCH, "ftz": True}).compile("cubin")
    with pytest.raises(CUDAError, match="std is not supported by the NVVM"):
        Program("", "nvvm", {**ARCH, "std": "c++17"}).compile("ptx")
    with pytest.raises(ValueError, match="extra_sources is not supported by the NVRTC"):
        Program(EMPTY, "c++", {**ARCH, "extra_sources": [("a", "b")]})
    with pytest.warns(DeprecationWarning, match="numba_debug"):
        LinkerOptions(numba_debug=True)


def test_bundled_headers_work_or_name_the_release_that_they_need():
    program = Program(
        f"#include <cuda_fp16.h>\n{EMPTY}", "c++", {**ARCH, "use_bundled_headers": True}
    )
    if libraries.load("NVRTC").version >= (13, 3):
        assert b".entry k" in program.compile("ptx").code
    else:
        with pytest.raises(CUDAError, match=r"needs NVRTC 13\.3"):
            program.compile("ptx")
