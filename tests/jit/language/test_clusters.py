"""Clusters of blocks, and their distributed shared memory."""

import itertools
import pickle

import numpy as np
import pytest

from cuda.core import jit as cuda
from support import ROOT, fake_driver, run_python
from support.fake_driver import on_fake_driver


@pytest.fixture
def clusters(target):
    if target == "cuda" and cuda.get_current_device().compute_capability < (9, 0):
        pytest.skip("clusters need compute capability 9.0")


@cuda.jit(device=True)
def next_blocks(array):
    return cuda.cluster.map(array, (cuda.cluster.rank + 1) % cuda.cluster.size)


def pass_round(out):
    own = cuda.shared.array((2, 3), np.int32)
    mine = out[cuda.blockIdx.x, cuda.blockIdx.y, cuda.blockIdx.z]
    if cuda.threadIdx.x > 2:
        return
    own[0, cuda.threadIdx.x] = (cuda.blockIdx.x, cuda.blockIdx.y, cuda.blockIdx.z)[cuda.threadIdx.x]
    cuda.cluster.sync()
    mine[0, cuda.threadIdx.x] = next_blocks(own)[0, cuda.threadIdx.x]
    next_blocks(next_blocks(own.T[:, 1]))[cuda.threadIdx.x] = cuda.cluster.rank
    cuda.cluster.sync()
    mine[1, cuda.threadIdx.x] = own[1, cuda.threadIdx.x]
    mine[2, cuda.threadIdx.x] = cuda.cluster.shape[cuda.threadIdx.x]


@pytest.mark.parametrize(("cluster", "check"), [((1, 1, 1), 0), ((4, 1, 1), 0), ((2, 2, 2), 1)])
def test_blocks_reach_their_neighbours(clusters, monkeypatch, cluster, check):
    monkeypatch.setattr(cuda.config, "CHECK", check)
    grid, size = (4, 4, 2), np.prod(cluster)
    out = np.zeros((*grid, 3, 3), np.int32)
    cuda.jit(pass_round, cluster=cluster)[grid, 64](out)
    for block in itertools.product(*map(range, grid)):
        inner = np.mod(block, cluster)
        rank = np.ravel_multi_index(inner, cluster, order="F")
        following = block - inner + np.unravel_index((rank + 1) % size, cluster, order="F")
        assert out[block].tolist() == [list(following), [(rank - 1) % size] * 3, list(cluster)]


def histogram(values, counts):
    bins = cuda.shared.array(13_000, np.int32)  # Too many to be static.
    for i in range(cuda.threadIdx.x, bins.size, cuda.blockDim.x):
        bins[i] = 0
    cuda.cluster.sync()
    if cuda.grid(1) < values.size:
        owner, place = divmod(values[cuda.grid(1)], bins.size)
        cuda.atomic.add(cuda.cluster.map(bins, owner), place, 1)
    cuda.cluster.sync()
    for i in range(cuda.threadIdx.x, bins.size, cuda.blockDim.x):
        cuda.atomic.add(counts, cuda.cluster.rank * bins.size + i, bins[i])


@pytest.mark.parametrize("check", [0, 1])
def test_a_histogram_across_a_cluster(clusters, monkeypatch, check):
    monkeypatch.setattr(cuda.config, "CHECK", check)
    values = np.random.default_rng(0).integers(0, 26_000, 300)
    kernel, counts = cuda.jit(histogram, cluster=2), np.zeros(26_000, np.int32)
    pickle.loads(pickle.dumps(kernel)).forall(values.size, 128)(values, counts)
    np.testing.assert_array_equal(counts, np.bincount(values, minlength=counts.size))


def test_the_example(clusters, target):
    env = {"CUDA_CORE_JIT_TARGET": target}
    assert "matches" in run_python(ROOT / "examples" / "jit_cluster_histogram.py", env=env).stdout


def test_a_rank_outside_the_cluster_raises(clusters):
    @cuda.jit(cluster=2)
    def kernel(rank):
        cuda.cluster.map(cuda.shared.array(1, np.int32), rank)[0] = 1

    with pytest.raises(IndexError, match="no block of rank 2 in a cluster of 2"):
        kernel[2, 1](2)
        cuda.synchronize()
    with pytest.raises(ValueError, match=r"whole clusters of \(2, 1, 1\) blocks, got \(3, 1, 1\)"):
        kernel[3, 1](0)


def faulty(out, fault):
    own = cuda.shared.array(1, np.int64)
    own[0] = cuda.cluster.rank
    if fault != 1:
        cuda.cluster.sync()
    if fault == 2:
        own[0] = 5
    if fault != 6 or cuda.cluster.rank == 0:
        out[cuda.blockIdx.y % (2 if fault == 3 else 4)] = next_blocks(own)[0]
    if fault != 6 and (fault != 4 or cuda.cluster.rank):
        cuda.cluster.sync()
    if fault == 0:  # The barrier orders global memory too.
        out[4 + cuda.blockIdx.y] = out[cuda.blockIdx.y ^ 1]


def test_the_checker_knows_clusters(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    monkeypatch.setattr(cuda.config, "CHECK", True)
    kernel, out = cuda.jit(faulty, cluster=(1, 2)), np.zeros(8, np.int64)
    kernel[(1, 4), 1](out, 0)
    assert out.tolist() == [1, 0, 1, 0, 0, 1, 0, 1]
    for fault, message, rows in [
        (1, "of another block, which may not have started", {0}),
        (2, r"a data race on own\[0\].*Put cuda.cluster.sync", {0, 1}),
        (3, r"a data race on out\[0\].*No barrier orders two blocks", {0, 2}),
        (4, "only some threads reach|may have ended", {0, 1}),
        (6, r"own\[0\], in shared memory of another block, which may have ended", {0, 1}),
    ]:
        with pytest.raises(cuda.CheckError, match=f"(?s){message}") as caught:
            kernel[(1, 4), 1](out, fault)
        assert {block[1] for block, _ in caught.value.threads} == rows


def test_a_fence_after_the_barrier_publishes_the_whole_cluster(monkeypatch):
    monkeypatch.setattr(cuda.config, "target", "cpu")
    monkeypatch.setattr(cuda.config, "CHECK", True)

    @cuda.jit(cluster=2)
    def last_one_sums(parts, done):
        parts[cuda.blockIdx.x] = cuda.blockIdx.x
        cuda.cluster.sync()
        if cuda.cluster.rank == 0:
            cuda.threadfence()
            if cuda.atomic.add(done, 0, 1) == 2:
                done[1] = parts.sum()

    done = np.zeros(2, np.int64)
    last_one_sums[6, 1](np.zeros(6, np.int64), done)
    assert done[1] == 15


@on_fake_driver
def test_what_the_driver_is_given():
    out = cuda.device_array((4, 4, 4, 3, 3), np.int32)
    kernel = cuda.jit(pass_round, cluster=(2, 4, 2))
    made = fake_driver.launch_made_by(kernel[(4, 4, 4), 32], out)
    assert (made.grid, made.cluster) == ((4, 4, 4), (2, 4, 2))
    assert kernel.get_kernel(out).attributes.non_portable_cluster_size_allowed
    assert ".reqnctapercluster 2, 4, 2" in kernel.inspect_asm(kernel.signatures[0])
    made = fake_driver.launch_made_by(cuda.jit(pass_round, cluster=4).forall(33, 32), out)
    assert (made.grid, made.cluster) == ((4, 1, 1), (4, 1, 1))
    with cuda.gpus[1]:
        out = cuda.device_array_like(out)
        with pytest.raises(cuda.TypingError, match="clusters need compute capability"):
            kernel[(4, 4, 4), 32](out)
        alone = fake_driver.launch_made_by(cuda.jit(pass_round, cluster=1)[1, 32], out)
        assert alone.cluster == (0, 0, 0)


@pytest.mark.parametrize(
    ("line", "cluster", "message"),
    [
        ("cuda.cluster.sync()", None, "needs a kernel with clusters"),
        ("cuda.cluster.map(a, 0)[0] = 1", 2, "in shared memory, got one in global"),
        ("cuda.cluster.map(a, 0)[0] = 1", 1, "in shared memory, got one in global"),
        ("cuda.cluster.map(cuda.local.array(2, 'i4'), 0)[0] = 1", 2, "got one in local"),
        ("cuda.cluster.map(cuda.shared.array(2, 'i4'), 0.5)", 2, "takes an integer"),
        ("cuda.cg.this_grid().sync()", 2, "cannot synchronise the grid"),
    ],
)
def test_refusals(line, cluster, message):
    kernel = cuda.from_source(f"def kernel(a):\n    {line}", namespace={"cuda": cuda})
    with pytest.raises(cuda.TypingError, match=message):
        cuda.compile_ptx(kernel, "(i4[:],)", cc=(9, 0), cluster=cluster)


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": 17},
        {"cluster": (1, 1, 1, 2)},
        {"cluster": 0},
        {"cluster": 2.0},
        {"cluster": 2, "device": True},
        {"cluster": 2, "launch_bounds": (32, 1, 2)},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises((TypeError, ValueError), match="cluster"):
        cuda.jit(pass_round, **options)
