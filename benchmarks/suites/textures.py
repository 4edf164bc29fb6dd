"""A filtered fetch and a surface write in a kernel of the JIT, against the same in CUDA C++."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from harness import Measure, Row, Target
from suites._jits import jit_of
from suites.jit_kernels import SIDE, close, on_device_clock

GRID, BLOCK = (SIDE // 32, SIDE // 8), (32, 8)
SOURCE = """
extern "C" __global__ void blur(cudaSurfaceObject_t out, cudaTextureObject_t image) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  surf2Dwrite(tex2D<float>(image, x, y), out, x * 4, y, cudaBoundaryModeZero);
}
"""

row = Row("texture-blur", f"a filtered copy of {SIDE} x {SIDE} float32", (Target("C++"),), 7)


def timed(launch_with: Callable[..., None]) -> Iterator[Measure]:
    import numpy as np

    from cuda.core import Device
    from cuda.core.texture import OpaqueArrayOptions, ResourceDescriptor

    cuda = jit_of("ours")
    device, image = Device(), np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    device.set_current()
    options, stream = OpaqueArrayOptions((SIDE, SIDE), "float32", 1, True), device.default_stream
    source, out = (device.create_opaque_array(options) for _ in range(2))
    source.copy_from(image, stream=stream)
    texture = device.create_texture_object(
        resource=ResourceDescriptor.from_opaque_array(source), options={"filter_mode": "linear"}
    )
    surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(out))
    yield on_device_clock(cuda, partial(launch_with, surface, texture))
    found = out.copy_to(np.empty_like(image), stream=stream)
    stream.sync()
    close(found[1:, 1:], (image[1:, 1:] + image[:-1, 1:] + image[1:, :-1] + image[:-1, :-1]) / 4)


@row.contender("ours")
def ours() -> Iterator[Measure]:
    cuda = jit_of("ours")

    @cuda.jit
    def blur(out: Any, image: Any) -> None:
        x, y = cuda.grid(2)
        out.write(image.fetch(x, y), x, y)

    yield from timed(blur[GRID, BLOCK])


@row.contender("C++", process="ours")
def by_hand() -> Iterator[Measure]:
    from cuda.core import Device, LaunchConfig, Program, launch

    kernel = Program(SOURCE, "c++").compile("cubin").get_kernel("blur")
    config = LaunchConfig(grid=GRID, block=BLOCK)
    yield from timed(partial(launch, Device().default_stream, config, kernel))
