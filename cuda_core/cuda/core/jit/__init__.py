"""Compile Python functions to GPU kernels."""
