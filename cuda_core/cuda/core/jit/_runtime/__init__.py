"""Streams, devices, the order of work on memory, transfers, and kernels' exceptions."""
