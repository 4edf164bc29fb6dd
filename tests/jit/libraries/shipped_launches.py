"""Launches of the kernels in shipped_kernels.py, which this does not import.

Run it with "jit" or the path of a library. It prints what the driver was given, or on a GPU what
the kernels computed.
"""

import ctypes
import dataclasses
import enum
import hashlib
import json
import os
import re
import sys
from pathlib import Path

import numpy as np

from cuda import core, pathfinder
from cuda.core import jit as cuda
from cuda.core.jit._compiler import ERROR_RECORD
from cuda.core.utils import driver
from support import fake_driver

RECORD = np.dtype([("tag", "u1"), ("pair", "f4", (2,))], align=True)
#: The parameters that give the error record, its tag, and the heap.
PER_PROCESS = {"check": np.s_[-2:], "recurse": np.s_[-3:-1], "allocate": np.s_[-3:]}


@dataclasses.dataclass(frozen=True)
class Affine:
    scale: float
    shift: object


class Mode(enum.IntEnum):
    ADD = 1
    SUBTRACT = -1


def launches(k):
    """Yield each launch and its arguments. The first argument gets the result."""

    def ramp(*shape, dtype="f4"):
        return cuda.to_device((np.arange(np.prod(shape)) % 7).astype(dtype).reshape(shape))

    yield k.scale[2, 32], ramp(64), 2.5
    yield k.scale.forall(32, 32), ramp(64)[::2], 3
    yield k.scale[1, 64, 0, 60_000], ramp(64, dtype="i8"), 2**40
    yield k.scale[1, 64], ramp(64), np.float16(2), 3
    yield k.combine[1, 1], ramp(2), Affine(2.0, ramp(3)), Mode.SUBTRACT, None, ramp(3, dtype=RECORD)
    yield k.allocate[1, 4], ramp(4), 5
    yield k.linked[1, 4], ramp(4)
    yield k.recurse[1, 1], ramp(2, dtype="i8")
    yield k.product[1, 128], ramp(64, 64), ramp(64, 64, dtype="f2"), ramp(64, 64, dtype="f2")
    # No tensor map can have rows of 126 bytes, so this takes the other variant.
    yield k.product[1, 128], ramp(64, 64), ramp(64, 63, dtype="f2"), ramp(63, 64, dtype="f2")
    yield k.check[1, 1], ramp(4), -3


def on_fake_driver(kernels):
    loaded, get_kernel = [], core.ObjectCode.get_kernel

    def noting(code, name):
        kernel = get_kernel(code, name)
        loaded.append((hashlib.sha256(code.code).hexdigest(), kernel))
        return kernel

    core.ObjectCode.get_kernel = noting
    driver.cuCtxGetLimit = lambda _: 2**16  # The fake has no stack.
    for launch, *args in launches(kernels):
        made = fake_driver.launch_made_by(launch, *args)
        code, kernel = next(pair for pair in loaded if int(pair[1].handle) == made.kernel)
        names = "preferred_shared_memory_carveout", "max_dynamic_shared_size_bytes"
        attributes = [getattr(kernel.attributes, name) for name in names]
        words, hidden = made.parameters, []
        if span := PER_PROCESS.get(launch.dispatcher.__name__):
            hidden, words[span] = words[span], []
        arrays = [x for arg in args for x in (arg, getattr(arg, "shift", 0)) if hasattr(x, "_ptr")]
        text = " ".join(word.hex() for word in words)
        for number, array in enumerate(arrays):
            text = text.replace(array._ptr.to_bytes(8, "little").hex(), f"<array {number}>")
        assert all(any(word) for word in hidden)
        yield code, attributes, made.grid, made.block, made.shared, made.cluster, text
    address, tag = (int.from_bytes(word, "little") for word in hidden)
    raised = ERROR_RECORD.pack(1, 1, tag, *[0] * 6, 2**64 - 3, 0, 0, 0)  # As the kernel would.
    ctypes.memmove(address, raised, len(raised))


def on_gpu(kernels):
    for launch, out, *others in launches(kernels):
        launch(out, *others)
        if launch.dispatcher.__name__ != "check":
            # With its gaps, since a copy that skips them needs NVRTC.
            whole = cuda.devicearray.DeviceNDArray(out.alloc_size, 1, "u1", gpu_data=out.gpu_data)
            yield whole.copy_to_host().view(out.dtype).tolist()


def refuse(name, load=pathfinder.load_nvidia_dynamic_lib):
    assert name not in ("nvrtc", "nvJitLink", "nvvm")
    return load(name)


def main(source):
    cuda.config.CUDA_NRT_HEAP_SIZE = 2**22
    if source == "jit":
        import shipped_kernels as kernels
    else:
        pathfinder.load_nvidia_dynamic_lib = refuse
        sys.modules |= dict.fromkeys(["cuda.bindings.nvrtc", "cuda.bindings.nvjitlink"])
        kernels = cuda.load_library(source)
    is_fake = "libcuda" in os.environ.get("LD_PRELOAD", "")
    results = list((on_fake_driver if is_fake else on_gpu)(kernels))
    try:
        cuda.synchronize()
    except ArithmeticError as error:
        results.append([type(error).__name__, re.sub(r'File ".*/', 'File "', str(error))])
    if source != "jit":
        assert not re.search("nvrtc\\.so|nvJitLink", Path("/proc/self/maps").read_text())
        assert "shipped_kernels" not in sys.modules
    print(json.dumps(results))


if __name__ == "__main__":
    import shipped_launches  # The classes must be those that the kernels' module imports.

    shipped_launches.main(sys.argv[1])
