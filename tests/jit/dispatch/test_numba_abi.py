"""PTX that a program launches itself, with the parameters that numba-cuda's kernels have."""

import dataclasses
import re
import struct

import numpy as np
import pytest

from cuda.core import LaunchConfig, ObjectCode, launch
from cuda.core import jit as cuda
from cuda.core.jit._compiler import Parameter
from cuda.core.jit._dispatch.numba_abi import with_numbas_parameters
from cuda.core.jit._targets.cpu.build import build

SIGNATURE = "void(f8[:, :], i8[::1], UniTuple(f8, 2), c16)"


def fill(out, unread, pair, z):
    i, j = cuda.grid(2)
    assert j < out.shape[1]
    out[i, j] = pair[1] * i + j + z.imag


def flattened(array, address):
    return [0, 0, array.size, array.itemsize, address, *array.shape, *array.strides]


def arguments(out, address):
    return [*flattened(out, address), *flattened(np.zeros(1, int), 0), 0.0, 10.0, 0.0, 0.5]


EXPECTED = [[0.5, 1.5, 2.5], [10.5, 11.5, 12.5]]


def test_the_wrapper_picks_out_what_the_kernel_reads(cpu):
    found = cuda.jit(fill, launch_bounds=64).compile(SIGNATURE)
    out = np.zeros((3, 4)).T[::2]
    values = arguments(out, out.ctypes.data)
    ptx = found._codelibrary.get_asm_str()
    assert f".entry {found.entry_name}(" in ptx
    assert ".maxntid 64" in ptx
    assert len(set(re.findall(rf"{found.entry_name}_param_\d+", ptx))) == len(values)

    slots = tuple(Parameter("value", 0, (), 0, cuda.int64, 8 * n, 8) for n in range(len(values)))
    wrapped = with_numbas_parameters(found._compiled.for_any_launch())
    kernel = build(dataclasses.replace(wrapped, parameters=slots))
    block = b"".join(struct.pack("d" if isinstance(x, float) else "q", x) for x in values)
    kernel.launch((1, 1, 1), (2, 4, 1), 0, bytearray(block))
    assert out.tolist() == EXPECTED


@pytest.mark.gpu
def test_its_ptx_runs(stream):
    found, out = cuda.jit(fill).compile(SIGNATURE), cuda.to_device(np.zeros((2, 3)))
    kernel = ObjectCode.from_ptx(found._codelibrary.get_asm_str().encode())
    values = arguments(np.zeros((2, 3)), int(out.device_ctypes_pointer))
    values = [np.float64(x) if isinstance(x, float) else np.int64(x) for x in values]
    launch(stream, LaunchConfig(grid=1, block=(2, 4)), kernel.get_kernel(found.entry_name), *values)
    stream.sync()
    assert out.copy_to_host().tolist() == EXPECTED


def test_a_kernel_that_allocates_is_refused(cpu):
    @cuda.jit("void(f8[:])")
    def kernel(out):
        out[0] = np.ones(len(out)).sum()

    (found,) = kernel.overloads.values()
    with pytest.raises(TypeError, match="needs its heap"):
        found._codelibrary.get_asm_str()


@pytest.mark.gpu
def test_the_carveout_is_set_through_the_loaded_function():
    found = cuda.jit(fill).compile(SIGNATURE)
    function, carveouts = found._codelibrary.get_cufunc(), []
    for preference in ({"prefer_shared": True}, {"prefer_cache": True}, {"prefer_equal": True}, {}):
        function.cache_config(**preference)
        carveouts.append(found.kernel.attributes.preferred_shared_memory_carveout)
    assert carveouts == [100, 0, 50, -1]
    with pytest.raises(ValueError, match="101"):
        function.set_shared_memory_carveout(101)


@pytest.mark.gpu
def test_the_context_gives_the_occupancy_of_a_loaded_function():
    found, context = cuda.jit(fill).compile(SIGNATURE), cuda.current_context()
    function, multiprocessors = found._codelibrary.get_cufunc(), context.device.MULTIPROCESSOR_COUNT
    resident = context.get_active_blocks_per_multiprocessor(function, 128, 0)
    assert resident * multiprocessors == found.max_cooperative_grid_blocks(128)
    assert context.get_max_potential_block_size(function, 0, 0, 0)[1] == found.report().block_size
