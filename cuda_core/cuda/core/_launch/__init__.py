"""LaunchConfig, argument packing, and launches of kernels and host functions."""
