"""Where kernels run: a GPU or the CPU."""
