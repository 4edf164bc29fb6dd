"""`export_library` and `load_library`."""

import collections
import dataclasses
import hashlib
import json
import pickle
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from cuda import core
from cuda.core import jit as cuda
from cuda.core.jit import _compiler
from cuda.core.jit._libraries import container, facts, portable, stored
from support import ROOT, TESTS, fake_driver, run_python
from support.fake_driver import on_fake_driver
from support.releases import is_before

HERE = Path(__file__).parent
SAMPLE = TESTS / "stored" / "library.v1.culib"
NO_GPU = {"CUDA_VISIBLE_DEVICES": "", "CUDA_CORE_JIT_TARGET": None, "CUDA_CORE_LINKER": None}


def both_ways(folder, archs, **env):
    """Return what the launches give from the source, and then from a library with that gone."""
    for name in "shipped_kernels.py", "shipped_launches.py":
        shutil.copy(HERE / name, folder)
    run_python("-B", "shipped_kernels.py", "a b.culib", *archs, env=NO_GPU, cwd=folder)
    env |= {"CUDA_CORE_JIT_TARGET": None, "CUDA_CORE_LINKER": None}
    results = []
    for source in "jit", "a b.culib":
        output = run_python("-B", "shipped_launches.py", source, env=env, cwd=folder).stdout
        results.append(json.loads(output))
        (folder / "shipped_kernels.py").unlink(missing_ok=True)
    assert results[0][-1][0] == "NegativeError"
    assert results[0][-1][1].startswith("-3 is negative")
    return results


def test_the_driver_gets_what_the_jit_gives_it(tmp_path):
    compiled, loaded = both_ways(tmp_path, ["sm_90"], LD_PRELOAD=fake_driver.library())
    assert len({launch[0] for launch in compiled[:-1]}) == 11
    assert loaded == compiled


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_a_gpu_computes_what_the_jit_does(tmp_path, device, kind):
    compiled, loaded = both_ways(tmp_path, [f"sm_{device.arch}" if kind == "cubin" else "sm_75"])
    assert loaded == compiled


@pytest.mark.gpu
def test_the_stored_sample_runs():
    library, x = cuda.load_library(SAMPLE), np.zeros(4, "f4")
    library.fill[1, 4](x, 3)
    assert x.tolist() == [3, 4, 5, 6]
    with pytest.raises(ValueError, match="-1 is negative"):
        library.fill[1, 1](x, -1)


@on_fake_driver
def test_the_stored_sample_launches():
    cuda.config.CUDA_NRT_HEAP_SIZE = 2**22
    library = cuda.load_library(SAMPLE)
    assert list(library) == ["fill"]
    assert "fill(array(float32, 1d, C), int32, 1): sm_80, sm_90, PTX for sm_80" in repr(library)
    for device in 0, 1:
        with cuda.gpus[device]:
            x = cuda.device_array(4, "f4")
            address, *others = fake_driver.launch_made_by(library.fill[1, 4], x, 3).parameters
            assert (address, others[0]) == (struct.pack("P", x._ptr), struct.pack("i", 3))
    # Stored code relies on these. To change one, raise the format's version and keep the old.
    assert _compiler.ERROR_RECORD.format == "<IIQ3I3I4Q"
    assert (_compiler.SMALL, _compiler.SMALL_GRID) == (2**30, 2**20)


def test_damage_anywhere_is_refused(tmp_path):
    whole, file = SAMPLE.read_bytes(), tmp_path / "damaged"
    places = [*range(64), *range(64, len(whole), len(whole) // 150), len(whole) - 1]
    flipped = (whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in places)
    holed = (whole[:at] + whole[at + 1 :] for at in places)
    cut = (whole[:at] for at in places)
    for group in flipped, holed, cut, [whole + b"\0", whole.replace(b"\n", b"\r\n")]:
        for content in group:
            file.write_bytes(content)
            with pytest.raises(ValueError, match="is damaged"):
                cuda.load_library(file)


def test_a_later_format_and_a_wrong_index_are_refused(tmp_path):
    file, body = tmp_path / "later", b"\2" + SAMPLE.read_bytes()[41:]
    file.write_bytes(SAMPLE.read_bytes()[:8] + hashlib.sha256(body).digest() + body)
    with pytest.raises(ValueError, match=r"has format 2.*upgrade"):
        cuda.load_library(file)
    container.write(file, container.read(SAMPLE)[0], [])
    with pytest.raises(ValueError, match="index cannot be read"):
        cuda.load_library(file)


def double(x):
    return 2 * x


@cuda.jit
def apply(x, /, *more, op: cuda.Const = double, kind: cuda.Const[np.dtype] = np.float32):
    x[0] = kind(op(x[0]) + more[0])


@cuda.jit(cluster=2)
def sized(x):
    x[0] = cuda.block.size


@on_fake_driver
def test_what_a_launch_is_refused_for(tmp_path):
    kernels = {
        apply: [(cuda.float32[::1], cuda.int8, op, np.float32) for op in (double, abs)],
        ("renamed", sized): "void(f4[::1])",
    }
    blocks = {("renamed", sized): [(8, 4)]}
    cuda.export_library(tmp_path / "k", kernels, "sm_90", blocks=blocks)
    library, x = cuda.load_library(tmp_path / "k"), cuda.device_array(4, "f4")
    launch = library.apply[1, 1]
    for keywords in {}, {"op": "double"}, {"op": abs, "kind": cuda.float32}:
        launch(x, 1, **keywords)
        launch(np.zeros(8, "f4")[::2], 1, **keywords)
    made = fake_driver.launch_made_by(library["renamed"][4, (8, 4)], x)
    assert (made.grid, made.cluster) == ((4, 1, 1), (2, 1, 1))
    frozen = np.zeros(4, "f4")
    frozen.flags.writeable = False
    unaligned = cuda.device_array(17, "u1")[1:].view("f4")
    with cuda.gpus[1]:
        elsewhere = cuda.device_array(4, "f4")
    listing = r"(?s)No matching.* has:\n  apply\(array\(float32, 1d, C\), int8, 'double', float32\)"
    for action, kind, message in [
        (lambda: launch(x[::2], 1), TypeError, listing),
        (lambda: launch(unaligned, 1), TypeError, listing),
        (lambda: launch(x, 1.5), TypeError, listing),
        (lambda: launch(x, 1, op=double), TypeError, "to be passed as 'double'"),
        (lambda: launch(x, 1, kind=np.float64), TypeError, listing),
        (lambda: launch(), TypeError, "missing a required argument"),
        (lambda: launch(x, 128), OverflowError, "does not fit in int8"),
        (lambda: launch(frozen, 1), TypeError, r"argument 0 \(x\) of apply is read-only"),
        (lambda: launch(elsewhere, 1), RuntimeError, "which is sm_80. It has sm_90, PTX for sm_90"),
        (lambda: library.renamed[2, 32](x), ValueError, r"for the blocks \(8, 4, 1\)"),
        (lambda: library.other, AttributeError, "It has: apply, renamed"),
        (lambda: library["other"], KeyError, "It has: apply, renamed"),
        (lambda: library.apply(x), ValueError, "was not specified"),
        (lambda: pickle.dumps(library.apply), TypeError, "cannot be pickled"),
    ]:
        with pytest.raises(kind, match=message):
            action()
    cuda.config.target = "cpu"
    with pytest.raises(RuntimeError, match="for GPUs only"):
        launch(np.zeros(1, "f4"), 1)


@on_fake_driver
def test_a_newer_card_gets_the_ptx_through_the_drivers_linker(tmp_path):
    kernel = cuda.jit(lambda x: x.fill(1), max_registers=40)
    archs = ["sm_75"] if is_before("NVRTC", 12, 8) else ["sm_75", "sm_100"]
    cuda.export_library(tmp_path / "k", {("fill", kernel): ["void(f4[::1])"]}, archs)
    library, x = cuda.load_library(tmp_path / "k"), cuda.device_array(4, "f4")
    with pytest.raises(core.CUDAError, match="could not compile the library's PTX"):
        library.fill[1, 1](x)  # The fake linker compiles nothing.
    assert "link" not in fake_driver.live()
    cubin, _ = cuda.compile(kernel, "void(f4[::1])", device=False, cc=(9, 0), output="cubin")
    given, add = [], stored.driver.cuLinkAddData

    def compiling(state, kind, text, size, *rest):
        given.append(text)
        add(state, stored.driver.CUjitInputType.CU_JIT_INPUT_CUBIN, cubin, len(cubin), *rest)

    stored.driver.cuLinkAddData = compiling
    assert fake_driver.launch_made_by(library.fill[3, 1], x).grid == (3, 1, 1)
    (text,) = given
    assert b".target sm_75" in text
    assert text.endswith(b"\0")


def test_each_field_of_compiled_code_is_stored_or_known_not_to_matter():
    (signature,) = container.read(SAMPLE)[0]["kernels"]["fill"]["signatures"]
    written = facts.encode(facts.decode(signature["variants"][0] | {"raises": []}, ()))
    others = {field.name for field in dataclasses.fields(_compiler.Compiled)} - written.keys()
    stored_otherwise = {"signature", "assumes", "for_any_launch"}
    refused = {"captured", "written_addresses"}
    unused = {"source", "externals", "link", "widenings", "dump", "sees_layout", "functions"}
    of_the_cpu_target = {"with_probes", "probes", "for_debugger"}
    assert others == {*stored_otherwise, *refused, *unused, *of_the_cpu_target}


def test_types_and_values_survive():
    nested = np.dtype([("when", "M8[s]"), ("inner", [("b", "S3"), ("c", "c8")], (2, 3))])
    point = collections.namedtuple("point", "x y")
    samples = [np.zeros((2, 2), d, "F") for d in (nested, "m8[ms]", "U2", "?", cuda.bfloat16.dtype)]
    kinds = [*map(cuda.typeof, [*samples, point(1, (None, "text")), np.zeros(1, nested)[0]])]
    for kind in *kinds, cuda.types.voidptr, cuda.types.tensor_map, cuda.float8_e5m2:
        data = json.loads(json.dumps(portable.encode_type(portable.portable(kind))))
        assert portable.decode_type(data) is portable.portable(kind)
    value = (None, True, 2**64, -0.0, float("nan"), 1j, "é", b"\0", [np.float16(1.5)])
    data = json.loads(json.dumps(portable.encode_value(value), allow_nan=False))
    assert repr(portable.decode_value(data)) == repr(value)


def test_what_cannot_be_exported_leaves_the_old_file(cpu, tmp_path):
    table, one = cuda.to_device(np.zeros(1)), ["void(f8[::1])"]
    with_callback = cuda.CUSource("", setup_callback=print)

    def k(x):
        x[0] = 1

    def captures(x):
        x[0] = table[0]

    def opaque(x, other=np.zeros(1)):  # noqa: B008
        pass

    (file := tmp_path / "k").write_text("old")
    for arguments, message in [
        (({},), "expected a dict of kernels"),
        (({k: one},), "use @cuda.jit"),
        (({cuda.jit(k, device=True): one},), "is a device function"),
        (({cuda.autotune({"op": [abs]})(apply): one},), "export its .kernel"),
        (({cuda.jit(k): None},), "a list of signatures"),
        (({cuda.jit(k): ["void(f8)"]},), r"exporting k: \(float64\) for sm_80"),
        (({cuda.jit(k): one, cuda.jit(k): one},), "two kernels are called k"),
        (({cuda.jit(lambda x: None): one},), "must be an identifier"),
        (({cuda.jit(k): one}, ["90"]), "archs is a list such as"),
        (({cuda.jit(captures): one},), "pass it as an argument"),
        (({cuda.jit(k, link=[with_callback]): one},), "callback"),
        (({cuda.jit(opaque): ["void(f8, f8[::1])"]},), "the default of other"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            cuda.export_library(file, *arguments)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def run_example(tmp_path, **env):
    folder = shutil.copytree(ROOT / "examples" / "shipped_package", tmp_path / "package")
    run_python("-B", "kernels.py", env=NO_GPU, cwd=folder)
    (folder / "kernels.py").unlink()
    env |= {"CUDA_CORE_JIT_TARGET": None}
    return run_python("-m", "saxpy", env=env, cwd=folder, check=False)


def test_the_example_package_builds_and_launches(tmp_path):
    result = run_example(tmp_path, LD_PRELOAD=fake_driver.library())
    assert "Not equal to tolerance" in result.stderr  # No kernel runs there.


@pytest.mark.gpu
def test_the_example_package_runs(tmp_path):
    result = run_example(tmp_path)
    assert "matches NumPy's, with no compiler loaded" in result.stdout, result.stderr
