"""Calls that NVIDIA's cuda.core takes, and the classes of error that programs for it catch."""

import copy
import ctypes
import gc
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cuda.core as cc
from cuda.core import graph, utils
from cuda.core._utils.bindings import cu
from support import ONE_THREAD, download, fake_driver, kernel_from, run_for, upload
from support.fake_driver import on_fake_driver
from support.kernels import ARCH, EMPTY, STORE
from support.specimens import ON_A_DEVICE, Specimens


class Pointer:
    """Has a value for int(), as CuPy's pointers do, but is no integer."""

    def __init__(self, value):
        self.value = value

    def __int__(self):
        return self.value


@pytest.mark.parametrize("one", [True, np.True_, 1.0, np.float32(1), Pointer(1)])
@pytest.mark.parametrize(
    "read",
    [
        lambda n: cc.Buffer.from_handle(64, n).size,
        lambda n: cc.LaunchConfig(grid=1, block=1, shmem_size=n).shmem_size,
        lambda n: utils.InMemoryProgramCache(max_size_bytes=n)._limit,
        lambda n: cc.VirtualMemoryResourceOptions(peers=[n]).peers[0],
        lambda n: cc.pack_host_copy_args(64, 128, n)[-8],
    ],
)
def test_a_whole_number_of_any_type_is_an_int(read, one):
    assert repr(read(one)) == "1"
    for wrong in (1.5, float("nan"), float("inf"), "1", np.ones(1)):
        with pytest.raises(TypeError, match="must be an integer"):
            read(wrong)


def test_an_address_is_what_int_gives_but_no_float():
    assert cc.Buffer.from_handle(Pointer(64), 1).handle == 64
    with pytest.raises(TypeError):
        cc.Buffer.from_handle(64.0, 1)


def test_extents_may_be_bools_or_the_shape_of_a_scalar():
    assert cc.LaunchConfig(grid=(), block=(True, 2)) == cc.LaunchConfig(grid=1, block=(1, 2))


def test_name_expressions_may_be_none_and_are_for_cxx_alone():
    ptx = cc.Program(EMPTY, "c++", ARCH).compile("ptx", None).code
    with pytest.warns(UserWarning, match="name_expressions"):
        assert cc.Program(ptx, "ptx", ARCH).compile("cubin", ["k"]).symbol_mapping == {}


def test_a_cache_key_does_not_read_the_code():
    request = {"code": "any text", "code_type": "ptx", "options": ARCH, "target_type": "cubin"}
    key = utils.make_program_cache_key(**request, extra_digest=b"a")
    assert utils.make_program_cache_key(**request, extra_digest=bytearray(b"a")) == key
    assert utils.make_program_cache_key(**request, extra_digest=b"a", name_expressions=["k"]) == key


def test_a_closed_program_tells_its_backend():
    (program := cc.Program(EMPTY, "c++")).close()
    assert program.backend == "NVRTC"


@on_fake_driver
def test_arguments_for_a_device():
    s = Specimens(ON_A_DEVICE)
    assert cc.Device(False) is s.device
    assert s.device.allocate(1e3, stream=s.stream).size == 1000
    assert s.device.create_stream(options={"priority": False}).priority == 0
    assert utils.StridedMemoryView.from_buffer(s.src, (True, 2), itemsize=4.0).shape == (1, 2)
    assert s.source.instantiate(False).handle
    assert s.source.allocate(64.0, device=False, memory_type=None).memory_type == "device"
    assert s.source.memcpy(Pointer(s.buffer.handle), s.src, 8.0).dst == s.buffer.handle
    assert len(s.source.switch(s.source.create_condition(np.True_), 2.0).branches) == 2
    s.empty_node.succ = s.kernel_node
    assert set(s.empty_node.succ) == {s.kernel_node}
    assert copy.deepcopy([s.condition]) == [s.condition]
    with pytest.raises(TypeError, match="GraphCondition"):
        pickle.dumps(s.condition)


@on_fake_driver
def test_an_error_has_the_class_of_both_implementations():
    s = Specimens(ON_A_DEVICE)
    refusals = [
        (lambda: s.program.compile(None), TypeError, ValueError),
        (lambda: cc.Program(EMPTY, None), TypeError, RuntimeError),
        (lambda: cc.ProgramOptions(define_macro=1), TypeError, RuntimeError),
        (lambda: setattr(s.config, "grid", "1"), ValueError, TypeError),
        (lambda: cc.Stream.from_handle(-1), ValueError, OverflowError),
        (lambda: cc.Device(2**40), ValueError, OverflowError),
        (lambda: s.source.allocate(8, device=7), ValueError, cc.CUDAError),
        (lambda: s.source.memset(s.src, 0, 65), ValueError, cc.CUDAError),
        (lambda: s.occupancy.max_active_blocks_per_multiprocessor(0, 0), ValueError, cc.CUDAError),
        (lambda: s.managed.accessed_by.add(None), ValueError, TypeError),
        (lambda: s.managed.discard(stream=s.building), TypeError, cc.CUDAError),
        (lambda: s.source.id, cc.CUDAError, NotImplementedError),
        (lambda: s.attributes.device_node_update_supported, ValueError, NotImplementedError),
    ]
    for call, ours, theirs in refusals:
        with pytest.raises(ours) as caught:
            call()
        assert isinstance(caught.value, theirs)


@on_fake_driver
def test_a_kernel_from_a_handle_unloads_its_code_only_when_it_goes():
    cc.Device().set_current()
    original = kernel_from(EMPTY)
    again = cc.Kernel.from_handle(original.handle)
    del original
    assert "library" in fake_driver.live()
    del again
    assert "library" not in fake_driver.live()


@pytest.mark.gpu
@pytest.mark.parametrize("target", ["cubin", "ptx"])
def test_a_kernel_from_a_handle_outlives_the_original(stream, target):
    original = kernel_from(STORE, target=target, define_macro="VALUE=7")
    again = cc.Kernel.from_handle(int(original.handle))
    del original
    gc.collect()
    assert run_for("i4", 1, stream, again) == 7


@pytest.mark.gpu
def test_a_queue_takes_a_shared_event(stream):
    event = stream.record(options={"ipc_enabled": True})
    queue = multiprocessing.get_context("spawn").Queue()
    queue.put(event)
    assert queue._reader.poll(30)  # Only another process could open it.
    assert event.ipc_descriptor._reserved in queue._reader.recv_bytes()


@pytest.mark.gpu
def test_a_thread_with_no_context_copies_with_options(stream):
    source, target = upload(np.arange(4), stream), upload(np.zeros(4), stream)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(source.copy_to, target, stream=stream, options=utils.CopyOptions()).result()
        assert not int(pool.submit(cu.cuCtxGetCurrent).result())
    assert download(target, int, stream).tolist() == [0, 1, 2, 3]


@pytest.mark.gpu
def test_user_data_may_be_a_list_of_bytes(stream):
    seen = []
    read = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda at: seen.append(ctypes.string_at(at, 2)))
    cc.host_launch(stream, read, user_data=[1, 2])
    stream.sync()
    assert seen == [b"\1\2"]


@pytest.mark.gpu
def test_no_block_fits_in_any_amount_of_shared_memory(device):
    assert kernel_from(EMPTY).occupancy.max_active_blocks_per_multiprocessor(32.0, 2**40) == 0


@pytest.mark.gpu
def test_the_kernel_of_a_node_keeps_its_code_loaded(stream):
    definition, out = graph.GraphDefinition(), upload(np.zeros(1, "i4"), stream)
    node = definition.launch(ONE_THREAD, kernel_from(STORE, define_macro="VALUE=7"), out)
    again = cc.Kernel.from_handle(node.kernel.handle)
    del definition, node
    gc.collect()
    assert run_for("i4", 1, stream, again) == 7


MISNAMED = pytest.mark.parametrize(
    ("made", "called"), [("ptx", "cubin"), ("cubin", "ptx"), ("cubin", "fatbin")]
)


def misnamed(made, called, **options):
    code = cc.Program(STORE, "c++", {**options, "define_macro": "VALUE=7"}).compile(made).code
    return pickle.loads(pickle.dumps(getattr(cc.ObjectCode, f"from_{called}")(code)))


@MISNAMED
def test_code_links_as_what_it_is_and_keeps_its_name(made, called):
    code = misnamed(made, called, **ARCH, relocatable_device_code=True)
    assert code.code_type == called
    assert b".text.k" in cc.Linker(code, options=ARCH).link("cubin").code


@pytest.mark.gpu
@MISNAMED
def test_code_loads_as_what_it_is(stream, made, called):
    assert run_for("i4", 1, stream, misnamed(made, called).get_kernel("k")) == 7
