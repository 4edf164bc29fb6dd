"""An independent cuda.core: a CUDA object model for Python."""

from cuda.core._version import __version__ as __version__

# Lets tests and benchmarks tell this package from NVIDIA's, which has the same import name.
_INDEPENDENT = True
