"""What differs under CUDA 12. These run with either cuda-bindings, and with older fake drivers."""

import ast
import contextlib
import ctypes
import locale
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import cydriver
from cuda.bindings import driver as bindings
from packaging.requirements import Requirement
from packaging.version import Version

import cuda.core
from cuda.core import (
    CUDAError,
    Device,
    Host,
    LegacyPinnedMemoryResource,
    Linker,
    ManagedMemoryResource,
    NVRTCError,
    ObjectCode,
    PinnedMemoryResource,
    Program,
    VirtualMemoryResource,
    _version,
    jit,
    utils,
)
from cuda.core.__main__ import mismatches
from cuda.core._toolchain import images
from cuda.core._utils import cuda12, libraries
from cuda.core.graph import GraphDefinition
from support import ROOT, build_library, download, fake_driver, in_child, run_python, upload
from support.kernels import ARCH, CALLEE, CALLER, EMPTY
from support.releases import IS_CUDA_12, PlainManagedResource, is_before

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SOURCES = ROOT / "cuda_core"
needs_bindings_12 = pytest.mark.skipif(not IS_CUDA_12, reason="needs cuda-bindings 12")

# Each is called only after `require_cuda` or `has_cuda`.
ONLY_IN_13 = {
    "cuDevSmResourceSplit",
    "cuGraphExecGetId",
    "cuGraphGetId",
    "cuGraphNodeGetLocalId",
    "cuGraphNodeGetToolsId",
    "cuMemDiscardAndPrefetchBatchAsync",
    "cuMemDiscardBatchAsync",
}
# The later version of the first needs driver 12.8. That of the second is no default in CUDA 13.
SAME_SIGNATURE = {"cuEventElapsedTime", "cuStreamGetCtx"}


def on_driver(version):
    return in_child(LD_PRELOAD=fake_driver.library, FAKE_CUDA_VERSION=version)


def calls_to(*names):
    return [call for call in fake_driver.take_calls() if call in names]


def new_stream():
    Device(0).set_current()
    return Device(0).create_stream()


@pytest.mark.parametrize("wanted", ["cuda-core>=1.1", "cuda-core[cu12]>=1,<2", "cuda-core==1.3.1"])
def test_dependents_accept_our_version(wanted):
    assert _version.DISTRIBUTION_VERSION in Requirement(wanted).specifier


def test_the_version_is_the_api_level_and_then_our_release():
    version = Version(_version.DISTRIBUTION_VERSION)
    assert (version.public, version.local) == (cuda.core.__version__, _version.RELEASE)
    assert (ROOT / f"docs/source/release/{_version.RELEASE}-notes.rst").is_file()


@pytest.mark.parametrize(
    ("extra", "accepted"),
    [
        (None, "12.9.4 13.0.2 13.5.1"),
        ("cu12", "12.9.4"),
        ("minimal-sysctk12", "12.9.4"),
        ("cu13", "13.0.2 13.5.1"),
        ("minimal-sysctk13", "13.0.2 13.5.1"),
    ],
)
def test_an_extra_chooses_the_major_of_cuda_bindings(extra, accepted):
    versions = ["12.8.0", "12.9.4", "13.0.1", "13.0.2", "13.5.1", "14.0.0"]
    lines = PROJECT["dependencies"] + PROJECT["optional-dependencies"].get(extra, [])
    for requirement in map(Requirement, lines):
        if requirement.name == "cuda-bindings":
            versions = list(requirement.specifier.filter(versions))
    assert versions == accepted.split()


def test_each_wheel_that_a_cure_names_is_in_the_extra():
    extra = {Requirement(line).name for line in PROJECT["optional-dependencies"]["cu12"]}
    assert extra == {"cuda-bindings", *cuda12.WHEELS.values()}


def test_every_function_that_the_package_names_is_accounted_for():
    texts = (path.read_text() for path in SOURCES.rglob("*.p[xy]*") if path.suffix != ".pyc")
    names = {
        name
        for text in texts
        for name in re.findall(r'(?:\bcu\.|[*"])(cu[A-Z][^\W_]+)\b(?!{)', text)
    }
    assert len(names) > 150
    offered = set(cydriver.__pyx_capi__)
    unadapted = names - cuda12.STAND_INS.keys()
    assert {x for x in unadapted if cuda12.name_in_bindings(x) not in offered} <= ONLY_IN_13
    if IS_CUDA_12:
        has_versions = {x for x in unadapted if {f"{x}_v2", f"{x}_v3"} & offered}
        assert {x for x in has_versions if cuda12.name_in_bindings(x) == x} <= SAME_SIGNATURE


def test_every_call_passes_as_many_arguments_as_the_bindings_take():
    wrong, seen = [], 0
    for path in (path for path in SOURCES.rglob("*.py") if "cu.cu" in path.read_text()):
        for call in ast.walk(ast.parse(path.read_text())):
            owner, _, name = ast.unparse(getattr(call, "func", ast.Pass())).partition(".")
            is_a_stand_in = IS_CUDA_12 and name in cuda12.STAND_INS
            if owner != "cu" or not re.fullmatch(r"cu[A-Z]\w+", name) or is_a_stand_in:
                continue
            function = getattr(bindings, cuda12.name_in_bindings(name), None)
            if function and not any(isinstance(each, ast.Starred) for each in call.args):
                code, seen = function.__code__, seen + 1
                fewest = code.co_argcount - len(function.__defaults__ or ())
                if not fewest <= len(call.args) <= code.co_argcount:
                    wrong.append(f"{path.name}:{call.lineno} {name}")
    assert seen > 80
    assert wrong == []


@on_driver(12040)
def test_a_driver_before_12_5_is_refused_each_time():
    for _ in range(2):
        with pytest.raises(CUDAError, match=r"CUDA 12\.4, and 12\.5 is needed: install driver 555"):
            Device()
    assert not jit.is_available()


@on_driver(12050)
def test_what_needs_a_newer_driver_says_so():
    stream, graph = new_stream(), GraphDefinition()
    managed, condition = PlainManagedResource().allocate(8), graph.create_condition()
    refusals = [
        ("13.0", ManagedMemoryResource),
        ("13.0", lambda: managed.discard(stream=stream)),
        ("13.0", lambda: managed.discard_prefetch(Host(), stream=stream)),
        ("13.0", lambda: VirtualMemoryResource(0, {"location_type": "host", "handle_type": None})),
        ("13.0", lambda: graph.allocate(8, memory_type="host")),
        ("13.0", lambda: graph.allocate(8, memory_type="managed")),
        ("12.8", lambda: graph.if_else(condition)),
        ("12.8", lambda: graph.switch(condition, 1)),
    ]
    for release, ask in refusals:
        with pytest.raises(NotImplementedError, match=f"needs CUDA {release} .* for CUDA 12.5: "):
            ask()
    assert not graph.nodes()


@needs_bindings_12
@on_driver(13000)
def test_bindings_12_on_a_driver_for_13_name_the_extra():
    with pytest.raises(CUDAError, match=r"cuda-bindings is for CUDA 12\.9: install the cu13 extra"):
        ManagedMemoryResource()


@on_driver(12050)
def test_attributes_that_the_driver_does_not_know():
    properties = Device(0).properties
    values = {name: getattr(properties, name) for name in cuda12.LATE_ATTRIBUTES}
    assert {name for name, value in values.items() if value} == {
        "host_numa_memory_pools_supported",
        "host_numa_virtual_memory_management_supported",
    }
    fake_driver.fail("cuDeviceGetAttribute", 1)
    with pytest.raises(CUDAError, match="INVALID_VALUE"):
        properties.warp_size  # noqa: B018


@on_driver(12050)
def test_multiprocessors_split_as_cuda_12_documents():
    hopper, ampere = (Device(n).resources.sm for n in range(2))
    assert (hopper.min_partition_size, hopper.coscheduled_alignment) == (8, 8)
    assert (ampere.min_partition_size, ampere.coscheduled_alignment) == (4, 2)
    groups, rest = hopper.split({"count": [None] * 3})
    assert [part.sm_count for part in (*groups, rest)] == [16, 16, 16, 16]


def copy_in_a_batch(stream, order):
    values = [np.full(size, size, "u1") for size in (3, 5)]
    sources = [LegacyPinnedMemoryResource().allocate(len(each)) for each in values]
    for source, each in zip(sources, values, strict=True):
        ctypes.memmove(int(source.handle), each.ctypes.data, len(each))
    targets = [upload(np.zeros_like(each), stream) for each in values]
    utils.copy_batch(stream, sources, targets, options=utils.CopyOptions(order))
    return targets


@needs_bindings_12
@pytest.mark.parametrize(("order", "waits"), [("stream", 0), ("any", 0), ("during_api_call", 1)])
@on_driver(12050)
def test_a_batch_before_12_8_is_single_copies(order, waits):
    targets = copy_in_a_batch(stream := new_stream(), order)
    assert calls_to("cuMemcpyBatchAsync", "cuStreamSynchronize") == ["cuStreamSynchronize"] * waits
    assert [download(each, "u1", stream).tolist() for each in targets] == [[3] * 3, [5] * 5]


@needs_bindings_12
@on_driver(12080)
def test_a_batch_from_12_8_is_one_call():
    copy_in_a_batch(new_stream(), "during_api_call")
    assert calls_to("cuMemcpyBatchAsync", "cuStreamSynchronize") == ["cuMemcpyBatchAsync"]


@needs_bindings_12
@on_driver(12050)
def test_each_prefetch_of_a_batch_goes_to_its_own_place():
    stream, seen = new_stream(), []
    buffers = [PlainManagedResource().allocate(size) for size in (1, 2, 3, 4)]
    prefetch = utils.driver.cuMemPrefetchAsync

    def record(address, size, place, *rest):
        seen.append((size, place.id))
        prefetch(address, size, place, *rest)

    utils.driver.cuMemPrefetchAsync = record
    utils.prefetch_batch(stream, buffers, [Device(1), Device(1), Device(0), Host(3)])
    assert seen == [(1, 1), (2, 1), (3, 0), (4, 3)]


@needs_bindings_12
@on_driver(12050)
def test_the_process_has_one_pinned_pool():
    stream = new_stream()
    first, second, own = PinnedMemoryResource(), PinnedMemoryResource(), PinnedMemoryResource({})
    assert int(first.handle) == int(second.handle) != int(own.handle)
    first.close()
    assert second.allocate(8, stream=stream).is_host_accessible


def build_a_diamond():
    graph = GraphDefinition()
    top = graph.empty()
    left, right = top.join(), top.join()
    bottom = left.join(right)
    bottom.pred.add(top)
    assert (set(top.succ), len(graph.edges())) == ({left, right, bottom}, 5)
    bottom.pred.discard(top)
    assert set(bottom.pred) == {left, right}
    return graph


@needs_bindings_12
@on_driver(12050)
def test_graphs_on_the_oldest_driver():
    stream = new_stream()
    build_a_diamond().instantiate().launch(stream)
    buffer, builder = Device().allocate(8, stream=stream), Device().create_graph_builder()
    builder.begin_building()
    body = builder.while_loop(builder.create_condition()).begin_building()
    buffer.fill(1, stream=body)
    body.end_building()
    builder.end_building().complete().launch(stream)
    assert "cuStreamUpdateCaptureDependencies" in fake_driver.take_calls()


@pytest.mark.gpu
def test_the_calls_that_differ_work_on_a_device(device, stream):
    build_a_diamond().instantiate().launch(stream)
    targets = copy_in_a_batch(stream, "stream")
    assert [download(each, "u1", stream).tolist() for each in targets] == [[3] * 3, [5] * 5]
    pinned = PinnedMemoryResource().allocate(4, stream=stream)
    pinned.fill(7, stream=stream)
    stream.sync()
    assert ctypes.string_at(int(pinned.handle), 4) == b"\7" * 4

    first, second = (PlainManagedResource().allocate(1 << 16) for _ in range(2))
    first.preferred_location = device
    utils.prefetch_batch(stream, [first, second], [device, Host()])
    stream.sync()
    assert (first.preferred_location, second.preferred_location) == (device, None)
    assert (first.last_prefetch_location, second.last_prefetch_location) == (device, Host())


def test_ptx_tells_the_release_that_it_needs():
    ptx = Program(EMPTY, "c++", ARCH).compile("ptx")
    release = libraries.load("NVRTC").version
    assert images.made_by(ptx._image) == ((12, 5) if release == (12, 6) else release)


@in_child(LC_ALL="C.UTF-8")
def test_a_compile_keeps_the_locale_of_its_thread():
    def encoding_after(source):
        with contextlib.suppress(NVRTCError):
            Program(source, "c++", ARCH).compile("ptx")
        return locale.getencoding()

    sources = [EMPTY, "nonsense"] * 2
    with ThreadPoolExecutor(2) as pool:
        assert {*pool.map(encoding_after, sources), *map(encoding_after, sources)} == {"UTF-8"}


def test_a_link_needs_no_device_where_there_is_a_driver(tmp_path):
    """nvJitLink's cache starts the driver, and before 12.5 the link fails if that does."""
    (source := tmp_path / "driver.cpp").write_text('extern "C" int cuInit(int) { return 100; }')
    script = (
        "from cuda.core import Linker, Program\n"
        f"Linker(Program({EMPTY!r}, 'c++', {ARCH}).compile('ltoir'), options={ARCH}).link('cubin')"
    )
    driver = build_library("libcuda.so", source)
    run_python("-c", script, env={"LD_PRELOAD": driver, "CUDA_CORE_LINKER": None})


def link(*sources, target="ptx", relocatable=True):
    options = {**ARCH, "relocatable_device_code": relocatable}
    units = [Program(source, "c++", options).compile(target) for source in sources]
    return Linker(*units, options=ARCH).link("cubin")


@in_child(CUDA_CORE_LINKER="nvjitlink")
def test_a_refused_input_neither_stops_other_threads_nor_hides_their_failures():
    with contextlib.suppress(CUDAError):
        link(CALLER, CALLEE, CALLEE)
    with pytest.raises(CUDAError, match="version"):
        Linker(ObjectCode.from_ptx(b".version 99.0\n.target sm_75\n"), options=ARCH)
    with pytest.raises(CUDAError, match="NVJITLINK_ERROR_INTERNAL"):
        link(CALLER)
    with ThreadPoolExecutor(3) as pool:
        assert len({code.code for code in pool.map(link, [CALLER] * 6, [CALLEE] * 6)}) == 1


@in_child(CUDA_CORE_LINKER="nvjitlink")
def test_a_finished_cubin_that_is_refused_gets_the_cure():
    if not is_before("nvJitLink", 12, 6):
        assert link(EMPTY, target="cubin", relocatable=False)
        return
    with pytest.raises(CUDAError, match=r"default_program is a finished .*relocatable_device_code"):
        link(EMPTY, target="cubin", relocatable=False)


def test_the_figures_of_a_linked_kernel_are_not_printed(capfd, monkeypatch):
    monkeypatch.setattr(jit.config, "target", "cpu")
    twice = jit.declare_device("twice", "int32(int32)", link=jit.CUSource(CALLEE), abi="c")

    @jit.jit("void(i4[::1])")
    def kernel(x):
        x[0] = twice(x[0])

    assert kernel.get_regs_per_thread("(i4[::1],)") > 0
    assert capfd.readouterr().err == ""


def test_only_an_old_cub_is_blamed_for_a_missing_header(tmp_path):
    (cub := tmp_path / "cub").mkdir()
    (cub / "block.cuh").write_text("#include <cstdio>\n")
    for version, is_blamed in (200302, True), (200400, False):
        (cub / "version.cuh").write_text(f"#define CUB_VERSION {version}\n")
        with pytest.raises(NVRTCError, match="cstdio") as caught:
            Program(f'#include "{cub}/block.cuh"', "c++", ARCH).compile("ptx")
        assert ("--upgrade nvidia-cuda-cccl-cu12" in str(caught.value)) == is_blamed


def test_the_toolkits_headers_are_whole():
    headers = ("cuda_fp16.h", "cooperative_groups.h", "mma.h", "cuda/std/cstdint")
    source = "".join(f"#include <{name}>\n" for name in headers) + EMPTY
    assert b".entry" in Program(source, "c++", {**ARCH, "std": "c++17"}).compile("ptx").code


@pytest.mark.parametrize(
    ("driver", "compiler", "words"),
    [
        ((12, 9), (12, 9), None),
        ((13, 0), (12, 9), None),
        ((12, 2), (12, 9), "12.5 is needed"),
        ((12, 6), (12, 9), "pip install 'nvidia-cuda-nvrtc-cu12==12.6.*'"),
        ((12, 9), (13, 0), "too old for NVRTC and nvJitLink"),
    ],
)
def test_info_gives_the_cure_for_cuda_12(driver, compiler, words):
    release = libraries.Version(*compiler)
    found = mismatches(
        {"driver": libraries.Version(*driver), "NVRTC": release, "nvJitLink": release}
    )
    assert [words in text for text in found] == [True] * bool(words)
