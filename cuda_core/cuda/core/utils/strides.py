"""What indexing, reshaping and broadcasting do to a layout, by NumPy's rules.

Shapes and strides are tuples of integers. Strides and offsets are in bytes, and offsets count from
the first element.
"""

from cuda.core._exchange.strides import (
    broadcast,
    byte_bounds,
    dense_strides,
    index,
    is_contiguous,
    reshape,
)

__all__ = ["broadcast", "byte_bounds", "dense_strides", "index", "is_contiguous", "reshape"]
