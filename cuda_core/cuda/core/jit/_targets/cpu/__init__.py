"""The CPU target: runs kernels on the host, for development without a GPU."""
