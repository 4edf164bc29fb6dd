"""Build with: python setup.py build_ext --inplace"""

from cuda.pathfinder import find_nvidia_header_directory
from Cython.Build import cythonize
from setuptools import Extension, setup

# cuda-bindings' .pxd files include cuda.h and cudaProfiler.h.
extension = Extension("launcher", ["launcher.pyx"], [find_nvidia_header_directory("cudart")])
setup(ext_modules=cythonize([extension], language_level=3))
