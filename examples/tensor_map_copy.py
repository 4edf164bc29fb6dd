"""Copy a matrix tile by tile with Hopper's tensor memory accelerator, mirroring the tiles' order.

One thread of each block moves a whole tile through shared memory, and computes no address: two
tensor maps describe the matrices. The source has padded rows, and the destination has none.
"""

import sys

import numpy as np

from cuda.core import Device, LaunchConfig, Program, launch
from cuda.core.utils import StridedMemoryView

ROWS, COLUMNS, PADDING, TILE = 256, 384, 16, 32

SOURCE = r"""
struct alignas(64) TensorMap { char opaque[128]; };  // As CUtensorMap in cuda.h.

extern "C" __global__ void mirror_tiles(const __grid_constant__ TensorMap to,
                                        const __grid_constant__ TensorMap from) {
    __shared__ alignas(128) float storage[TILE][TILE];
    __shared__ unsigned long long barrier_storage;
    unsigned tile = __cvta_generic_to_shared(storage);
    unsigned barrier = __cvta_generic_to_shared(&barrier_storage);
    int row = blockIdx.y * TILE, column = blockIdx.x * TILE;
    int mirrored = (gridDim.x - 1 - blockIdx.x) * TILE;

    // The barrier opens when the tile's bytes have arrived. Coordinates go innermost first.
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
                 :: "r"(barrier) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 :: "r"(barrier), "n"(sizeof storage) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3}], [%4];"
                 :: "r"(tile), "l"(&from), "r"(column), "r"(row), "r"(barrier) : "memory");
    for (unsigned arrived = 0; !arrived;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0;"
                     " selp.u32 %0, 1, 0, p; }" : "=r"(arrived) : "r"(barrier) : "memory");

    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 :: "l"(&to), "r"(mirrored), "r"(row), "r"(tile) : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
"""


def main() -> None:
    device = Device()
    if device.compute_capability < (9, 0):
        sys.exit(f"tensor maps need compute capability 9.0 or higher, and {device.name} is older")
    device.set_current()
    stream = device.create_stream()
    program = Program(SOURCE, "c++", {"define_macro": ("TILE", TILE)})
    kernel = program.compile("cubin").get_kernel("mirror_tiles")

    def matrix(pitch: int) -> StridedMemoryView:
        buffer = device.allocate(ROWS * pitch * 4, stream=stream)
        return StridedMemoryView.from_buffer(buffer, (ROWS, COLUMNS), (pitch, 1), dtype=np.float32)

    values = np.random.default_rng(0).random((ROWS, COLUMNS), np.float32)
    source, target = matrix(COLUMNS + PADDING), matrix(COLUMNS)
    source.copy_from(StridedMemoryView(values), stream)

    maps = [view.as_tensor_map(box_dim=(TILE, TILE)) for view in (target, source)]
    launch(stream, LaunchConfig(grid=(COLUMNS // TILE, ROWS // TILE), block=1), kernel, *maps)

    result = np.empty_like(values)
    target.copy_to(StridedMemoryView(result), stream)
    if not np.array_equal(result, values.reshape(ROWS, -1, TILE)[:, ::-1].reshape(ROWS, COLUMNS)):
        sys.exit("the tiles differ from NumPy's")
    print(f"all {ROWS * COLUMNS // TILE**2} tiles match NumPy's")


if __name__ == "__main__":
    main()
