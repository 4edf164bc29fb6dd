"""Device arrays, and host arrays that kernels reach."""
