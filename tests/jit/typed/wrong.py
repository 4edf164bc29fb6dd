"""Each line that is marked is a mistake. Under ``--strict``, mypy fails if it misses one."""

import numpy as np

from cuda.core import jit as cuda
from cuda.core.jit import bf16, fp8, libdevice, random, tiles


@cuda.jit
def bare(x: cuda.Array[float], n: int) -> None: ...


@cuda.jit("void(f4[:], i8)", debug=True)
def declared(x: cuda.Array[float], n: cuda.Const[int]) -> None: ...


@cuda.jit(device=True)
def twice(x: int) -> int:
    return 2 * x


def launches(x: np.ndarray) -> None:
    bare[1, 32](x)  # type: ignore[call-arg]
    bare[1, 32](x, 1.5)  # type: ignore[arg-type]
    bare[1, 32]([1.0], 1)  # type: ignore[arg-type]
    bare[1, 32](x, m=1)  # type: ignore[call-arg]
    bare[32](x, 1)  # type: ignore[index]
    bare[1.5, 32](x, 1)  # type: ignore[index]
    bare.forall(8)(1, 1)  # type: ignore[arg-type]
    declared[1, 32](x, "1")  # type: ignore[arg-type]
    cuda.jit(launches)[1, 1]()  # type: ignore[call-arg]
    cuda.jit(launches, lineinfo=True)[1, 1](1)  # type: ignore[arg-type]
    twice[1, 1](1)  # type: ignore[misc]
    cuda.jit(fast_math=True)  # type: ignore[call-overload]
    cuda.jit(literals="wek")  # type: ignore[call-overload]
    cuda.to_device(x).copy_to_hots()  # type: ignore[attr-defined]
    bare.reprot()  # type: ignore[attr-defined]


def kernel(x: cuda.Array[float], image: cuda.Texture[float]) -> None:
    twice(x[0])  # type: ignore[arg-type]
    x[x[0]]  # type: ignore[call-overload]
    _ = x.shap  # type: ignore[attr-defined]
    _, _ = cuda.grid(1)  # type: ignore[misc]
    cuda.grid(4)  # type: ignore[call-overload]
    cuda.syncthread()  # type: ignore[attr-defined]
    _ = cuda.threadIdx.w  # type: ignore[attr-defined]
    cuda.threadIdx.x = 1  # type: ignore[misc]
    cuda.atomic.mul(x, 0, 1)  # type: ignore[attr-defined]
    cuda.atomic.add(x, 1)  # type: ignore[call-arg]
    cuda.shared.array(32)  # type: ignore[call-overload]
    cuda.block.reduce(1, twice)  # type: ignore[arg-type]
    cuda.popc(1.5)  # type: ignore[arg-type]
    twice(cuda.float32(1))  # type: ignore[arg-type]
    _ = cuda.float32x2(1, 2).z  # type: ignore[attr-defined]
    cuda.float32x3(1, 2)  # type: ignore[call-overload]
    image.read(0)  # type: ignore[attr-defined]
    libdevice.sinff(1.0)  # type: ignore[attr-defined]
    libdevice.powf(1.0)  # type: ignore[call-arg]
    bf16.hadd(1.0)  # type: ignore[call-arg]
    fp8.fp8_e4m3(x)  # type: ignore[arg-type]
    random.xoroshiro128p_next(x)  # type: ignore[call-arg]
    tiles.zeros((8, 8, 8), np.float32)  # type: ignore[arg-type]
    _ = tiles.load(x, 0, (8, 8)).size  # type: ignore[attr-defined]
    _ = cuda.types.flaot32  # type: ignore[attr-defined]
    _ = cuda.config.TARGET  # type: ignore[attr-defined]
