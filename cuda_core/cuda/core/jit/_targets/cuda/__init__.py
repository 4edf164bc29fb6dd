"""The CUDA target: from C++ to a cubin."""
