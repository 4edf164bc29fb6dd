"""What a kernel takes from its launch: the block's size, the architecture, and its cluster."""

from __future__ import annotations

from fuzzer.grammar import add
from fuzzer.kinds import INT

add(
    INT,
    "launch",
    {
        "cuda.block.{size shape[0] shape[-1]}": 1,
        "len(cuda.local.array(cuda.block.size + {1 2}, np.int8))": 0.5,
        "cuda.cluster.{rank size shape[1]}": 0.5,
    },
    leaf=True,
)
add(INT, "launch", {"({int} if cuda.compute_capability {< >=} (99, 0) else {int})": 1})
