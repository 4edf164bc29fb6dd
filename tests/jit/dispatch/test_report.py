"""``report(cc=...)`` with no GPU, and the lines that a report lists."""

import itertools
import math
import operator
import pickle
import subprocess

import numpy as np
import pytest
from cuda.pathfinder import find_nvidia_header_directory

from cuda.core import Device
from cuda.core import jit as cuda
from cuda.core.jit._targets.cuda.occupancy import MULTIPROCESSORS
from support import run_python

# The toolkit's own calculator, which needs no GPU.
CALCULATOR = r"""
#include <stdio.h>
#include <cuda_occupancy.h>
int main() {
  cudaOccDeviceProp d;
  cudaOccFuncAttributes f;
  cudaOccDeviceState s;
  cudaOccResult r;
  int threads, carveout;
  size_t shared;
  while (scanf("%d %d %d %zu %d %d %zu %d", &d.computeMajor, &d.computeMinor,
               &d.maxThreadsPerMultiprocessor, &d.sharedMemPerMultiprocessor, &threads, &f.numRegs,
               &shared, &carveout) == 8) {
    d.maxThreadsPerBlock = f.maxThreadsPerBlock = 1024, d.warpSize = 32, d.numSms = 1;
    d.regsPerBlock = d.regsPerMultiprocessor = 65536, d.sharedMemPerBlock = 49152;
    d.reservedSharedMemPerBlock = d.computeMajor >= 8 ? 1024 : 0;
    d.sharedMemPerBlockOptin = d.sharedMemPerMultiprocessor - d.reservedSharedMemPerBlock;
    f.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN, f.maxDynamicSharedSizeBytes = shared;
    f.numBlockBarriers = 1, s.carveoutConfig = (cudaOccCarveoutConfig)carveout;
    bool failed = cudaOccMaxActiveBlocksPerMultiprocessor(&r, &d, &f, &s, threads, shared);
    printf("%d\n", failed ? -1 : r.activeBlocksPerMultiprocessor);
  }
}
"""


def test_occupancy_is_what_the_toolkits_calculator_gives(tmp_path):
    if (headers := find_nvidia_header_directory("cudart")) is None:
        pytest.skip("needs the toolkit's headers")
    (tmp_path / "main.cpp").write_text(CALCULATOR)
    subprocess.run(["c++", f"-I{headers}", "main.cpp"], cwd=tmp_path, check=True)
    shapes = [1, 32, 100, 256, 700, 1024], [8, 33, 64, 129, 255], [0, 5000, 40000, 70000, 230000]
    cases = list(itertools.product(MULTIPROCESSORS.items(), *shapes, [-1, 0, 30, 100]))
    text = "\n".join(
        " ".join(map(str, (*cc, unit.threads, unit.shared_kib[-1] * 1024, *launch)))
        for (cc, unit), *launch in cases
    )
    answers = subprocess.check_output(tmp_path / "a.out", input=text, text=True).split()
    # An older toolkit does not know the newest architectures.
    known = [(case, int(n)) for case, n in zip(cases, answers, strict=True) if n != "-1"]
    assert len(known) >= len(cases) / 2
    assert [(case, n) for case, n in known if case[0][1].resident_blocks(*case[1:]) != n] == []


def root(x):
    return math.sqrt(x * 0.5)


def costly(x, wide, n):
    tile = cuda.shared.array(1000, np.float32)
    small = np.zeros(4, np.float32)
    tile[n] = wide[0]
    large = x + small[n]
    wide[1] = wide[2]
    x[0] = np.float32(root(large[n])) + tile[1]
    wide[3] = cuda.block.reduce(wide[4], operator.add)
    cuda.atomic.add(wide, 5, 1)


def test_a_report_lists_the_costly_lines():
    (report,) = cuda.jit(costly).report("void(f4[:], f8[:], i8)", cc=(9, 0))
    assert [line.text for line in report.heap_lines] == ["large = x + small[n]"]
    assert [line.text[:11] for line in report.float64_lines] == [
        "return math",
        "wide[3] = c",
        "cuda.atomic",
    ]
    assert {line.file for line in report.float64_lines} == {__file__}
    assert f"line {report.heap_lines[0].line}: large = x" in str(report)
    assert report.arch == "sm_90" and report.shared_bytes >= 4000
    assert pickle.loads(pickle.dumps(report)) == report


def by_architecture(x):
    tile = cuda.shared.array(8192 if cuda.compute_capability >= (8, 0) else 1024, np.float32)
    tile[cuda.threadIdx.x] = cuda.block.size
    x[0] = tile[len(x)]


def test_a_report_is_for_the_architecture_and_block_that_it_is_given(target):
    kernel, x = cuda.jit(by_architecture), np.zeros(1, np.float32)
    kernel[1, 64](x)
    (old,), (new,) = kernel.report(cc=(7, 5)), kernel.report(cc=(8, 0), block_size=128)
    assert (old.shared_bytes, old.block_size, old.occupancy) == (4096, 64, 1)
    assert (new.shared_bytes, new.occupancy) == (32768, 4 * 128 / 2048)
    assert kernel.report(cc=(7, 5), sharedmem=65536)[0].occupancy == 0
    kernel[1, 64](x)
    assert x[0] == 64


def test_a_report_needs_no_device():
    script = """if True:
        from cuda.core import jit as cuda
        @cuda.jit("void(f4[:])", launch_bounds=256)
        def kernel(x):
            x[0] += 1
        print(kernel.report(cc=(9, 0)))
    """
    env = {"CUDA_CORE_JIT_TARGET": "cuda", "CUDA_VISIBLE_DEVICES": ""}
    assert "100% with blocks of 256" in run_python("-c", script, env=env).stdout


@pytest.mark.parametrize("cc", [90, "sm_90", (9,), (9.0, 0), (6, 1), (8, 10)], ids=repr)
def test_a_bad_capability_is_refused(cc):
    with pytest.raises((TypeError, ValueError), match="compute capability"):
        cuda.jit(root).report(cc=cc)


@pytest.mark.gpu
def test_the_table_agrees_with_the_driver():
    kernel, cc = cuda.jit(by_architecture), tuple(Device().compute_capability)
    kernel[1, 96](cuda.device_array(1, np.float32))
    for shared in (0, 10000):
        (ours,), (theirs,) = kernel.report(sharedmem=shared, cc=cc), kernel.report(sharedmem=shared)
        assert (ours.registers, ours.occupancy) == (theirs.registers, theirs.occupancy)
