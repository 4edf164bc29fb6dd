"""The pickles in stored/ were made by release 1.0, and must open. New ones name what will stay."""

import inspect
import io
import pickle
import pickletools
import pkgutil
import sys
import urllib.parse

import cloudpickle
import numpy as np
import pytest

from cuda.core import GraphMemoryResource, jit
from cuda.core.jit import libdevice, types
from support import TESTS, in_child, run_python
from support.fake_driver import on_fake_driver
from support.fake_nvml import on_both_fakes

STORED = TESTS / "stored"
RECORD = np.dtype([("x", "f4"), ("n", "i2", (2,))])
PLUS_ONE = 'extern "C" __device__ double plus_one(double x) { return x + 1; }'
# What each stored kernel makes of [0, 1, 2, 3].
RESULTS = {
    "names": [2, 4, 6, 8],
    "specialized": [2, 4, 6, 8],
    "intrinsics": [3, 4, 6, 9],
    "declared": [1, 2, 3, 4],
    "linked": [0, 1, 4, 9],
    "signatures": [0, 0, 1, 1],
    "options": [0, 1.5, 3, 4.5],
    "constants": [16, 17, 20, 28],
}
KERNEL_FORMAT = {f"cuda.core.jit._pickling:{name}" for name in ("_new", "_restore", "_unpickle")}

needs_312 = pytest.mark.skipif(sys.version_info[:2] != (3, 12), reason="holds code objects of 3.12")
needs_numpy_2 = pytest.mark.skipif(
    np.__version__ < "2", reason="holds an aligned dtype of NumPy 2, which NumPy 1 cannot unpickle"
)


def round_trip(tool):
    return lambda name: pickle.loads(tool.dumps(load(name)))


def load(name):
    return pickle.loads((STORED / name).read_bytes())


@pytest.fixture(
    params=[load, round_trip(pickle), round_trip(cloudpickle)],
    ids=["as stored", "pickled again", "cloudpickled again"],
)
def opened(request, monkeypatch):
    monkeypatch.setattr(jit.config, "target", "cpu")
    return request.param


def paths_in(data):
    """Return each "module:name" that a pickle names, with those of the pickles inside it."""
    found = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}:{name}")
            return super().find_class(module, name)

    file = io.BytesIO(data)
    unpickler = Noting(file)
    while file.tell() < len(data):
        unpickler.load()
    for _, argument, _ in pickletools.genops(data):
        if isinstance(argument, bytes) and argument.startswith(b"\x80\x05\x95"):
            found |= paths_in(argument)
    return found


def private_paths_in(value, tool=pickle):
    paths = paths_in(tool.dumps(value))
    return {path for path in paths if path.startswith("cuda.core") and "._" in path}


@needs_numpy_2
@on_fake_driver
def test_each_public_name_opens_as_what_it_names_today():
    stored = load("names.v1.pickle")
    assert len(stored) > 300
    for path, value in stored.items():
        today = pkgutil.resolve_name(path)
        if inspect.ismethod(today) or not callable(today):
            assert type(value) is type(today), path
        else:
            assert value is today, path


def test_types_open(opened):
    assert opened("jit_objects.v1.pickle")["types"] == [
        types.boolean,
        types.uint8,
        types.float16,
        types.complex64,
        types.weak_int,
        types.weak_float,
        types.Record(RECORD),
        types.Record(RECORD, aligned=False),
        types.float32[:, ::1],
        types.Array(types.int64, 3, "A", readonly=True, aligned=False, owned=True),
        types.UniTuple(types.int32, 2),
        types.NamedTuple([types.int8, types.float64], urllib.parse.DefragResult),
        types.CPointer(types.float32),
        types.voidptr,
        types.none,
        types.Optional(types.int16),
        types.Constant("text"),
        types.void(types.float32[:], types.int64),
    ]


def test_intrinsics_and_declared_functions_open_and_can_be_called(opened):
    stored = opened("jit_objects.v1.pickle")
    (twice, negate, sine), (plus_one, other) = stored["intrinsics"], stored["declared"]

    @jit.jit
    def kernel(x):
        x[0], x[1], x[2], x[3] = twice(x[0]), negate(x[1]), sine(np.float32(0)), plus_one(x[3])

    values = np.full(4, 3.0)
    kernel[1, 1](values)
    assert values.tolist() == [6, -3, 0, 4]
    assert (twice.pure, twice.__doc__, negate.pure) == (True, "Doubles.", False)
    assert sine.spellings == libdevice.fast_sinf.spellings
    assert [(code.name, code.data) for code in plus_one.link] == [("plus_one.cu", PLUS_ONE)]
    assert (other.name, other.abi, other.use_cooperative) == ("other", "numba", True)
    assert other.sig == types.int32(types.int32)


def test_linkable_code_and_marked_arrays_open(opened):
    stored = opened("jit_objects.v1.pickle")
    binary = jit.Cubin, jit.LTOIR, jit.Fatbin, jit.Object, jit.Archive
    assert [(type(code), code.data, code.nrt) for code in stored["code"]] == [
        (jit.CUSource, "text", True),
        (jit.PTXSource, "ptx", False),
        *((kind, b"bytes", False) for kind in binary),
    ]
    assert [(type(marked), marked.value.tolist()) for marked in stored["wrappers"]] == [
        (kind, [0, 1, 2]) for kind in (jit.In, jit.Out, jit.InOut)
    ]
    assert [(type(array), array.tolist()) for array in stored["host_arrays"]] == [
        (jit.devicearray.MappedNDArray, [3, 3]),
        (jit.devicearray.ManagedNDArray, [3, 3]),
    ]


def test_what_the_jit_returns_opens(opened):
    stored = opened("jit_objects.v1.pickle")
    assert "widen(array(float32, 1d, C))" in str(stored["reports"])
    assert "x[0] = x[0] * 0.1" in stored["reports"][0].widenings[0].text
    assert isinstance(stored["error"], jit.TypingError)
    assert str(stored["error"]) == 'a reason\n  File "sample.py", line 3, in kernel\n    x = y'
    assert stored["device"] == stored["context"].device == jit.get_current_device()
    assert stored["device"].name == stored["device_name"].decode() == "CPU target"
    assert (stored["memory_info"].free, stored["memory_info"].total) == (1, 2)
    assert stored["allocation_stats"].alloc == 0
    assert stored["address"].value == 7


@needs_312
@pytest.mark.parametrize("name", RESULTS)
def test_a_kernel_opens_and_runs(opened, name):
    values = np.arange(4.0)
    opened("kernels.v1.py312.pickle")[name][1, 4](values)
    assert values.tolist() == RESULTS[name]


@needs_312
def test_a_kernel_keeps_its_options_and_signatures(opened):
    stored = opened("kernels.v1.py312.pickle")
    assert stored["specialized"].specialized
    with pytest.raises(TypeError, match="int8"):
        stored["signatures"][1, 1](np.zeros(1, np.int8))
    with pytest.raises(IndexError):
        stored["options"][1, 4](np.zeros(3))
    assert {report.carveout for report in stored["options"].report()} == {50}


@needs_312
def test_device_functions_and_reductions_open_and_run(opened):
    stored = opened("kernels.v1.py312.pickle")
    half = stored["half"]

    @jit.jit
    def kernel(states, x):
        i = jit.grid(1)
        x[i] -= jit.random.xoroshiro128p_uniform_float32(states, i) + half(9)

    values = np.zeros(4)
    stored["random"][1, 4](jit.random.create_xoroshiro128p_states(4, seed=1), values)
    kernel[1, 4](jit.random.create_xoroshiro128p_states(4, seed=1), values)
    assert values == pytest.approx([-4] * 4)
    assert stored["total"](np.arange(10.0)) == 45


@needs_312
@in_child(CUDA_CORE_JIT_TARGET="cpu")
def test_a_cloudpickled_function_that_launches_a_kernel_opens_and_runs():
    assert load("task.v1.py312.pickle")() == (RESULTS["names"], True)


def test_a_pickle_opens_before_anything_is_imported():
    script = "import pickle, sys; print(type(pickle.loads(bytes.fromhex(sys.argv[1]))).__name__)"
    data = b"ccuda.core.jit._nrt.heap\n_Runtime\n)R."
    assert run_python("-c", script, data.hex()).stdout == "_Runtime\n"


def test_options_of_every_class_open():
    stored = load("default_options.v1.pickle")
    assert len(stored) > 10
    for name, options in stored.items():
        given = {key: getattr(options, key) for key in {"resources", "box_dim"} & {*vars(options)}}
        assert type(options).__name__ == name and options == type(options)(**given)


@on_fake_driver
def test_memory_resources_open():
    for_graphs, virtual = load("resources.v1.pickle")
    assert for_graphs is GraphMemoryResource(1)
    assert virtual.allocate(64).device_id == 1


@needs_312
@pytest.mark.parametrize("tool", [pickle, cloudpickle])
def test_a_new_kernel_pickle_names_only_public_paths_and_its_format(tool):
    assert private_paths_in(load("kernels.v1.py312.pickle"), tool) == KERNEL_FORMAT


@pytest.mark.parametrize("tool", [pickle, cloudpickle])
def test_the_parts_of_a_kernel_name_only_public_paths(tool):
    stored = load("jit_objects.v1.pickle")
    parts = [stored[kind] for kind in ("types", "intrinsics", "declared", "code", "wrappers")]
    assert private_paths_in([parts, jit.atomic.add, jit.to_device, jit.Reduce], tool) == set()


@needs_numpy_2
@on_both_fakes
def test_nothing_names_a_private_path_that_is_not_promised():
    """The object model's paths are promised by the stored pickles that name them."""
    files = list(STORED.glob("*.v1.pickle"))
    promised = {path for file in files for path in paths_in(file.read_bytes())}
    promised = {path for path in promised if not path.startswith("cuda.core.jit.")}
    exports = [getattr(jit, name) for name in jit.__all__]
    values = [value for value in exports if not inspect.ismodule(value)]
    named = private_paths_in([values, *(load(file.name) for file in files)])
    assert {path.partition(":")[0] for path in named - promised} == {"cuda.core.jit._pickled_names"}
