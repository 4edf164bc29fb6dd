"""Builds the Cython extensions. All other metadata is in pyproject.toml."""

import os
import re
import sys
from pathlib import Path

import Cython
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("cuda_core")
REFCOUNT = str(SOURCES / "cuda/core/_utils/refcount.h")
JOBS = int(os.environ.get("CUDA_CORE_BUILD_JOBS") or len(os.sched_getaffinity(0)))
HEADERS = ("cuda.h", "cudaProfiler.h")
WHEELS = (["cu13"], ["cuda_runtime", "cuda_profiler_api"])  # Their folders, in CUDA 13 and in 12.
FLAGS = [
    "-std=c++17",
    "-O2",
    "-g0",
    "-fno-plt",
    # The driver empties the instruction cache in each launch. With these, what is declared inline
    # joins its caller, and rare work stays apart.
    "--param=max-inline-insns-single=200",
    "-fno-inline-functions-called-once",
    *("-include", REFCOUNT),
]
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # Annotations are for the stubs; C types are declared with cdef.
    "auto_pickle": False,  # A raw handle must never reach a pickle.
}
# Cython 3.3.0 assigns to an attribute by dropping the old value, then storing the new; 3.3.1 mends
# that. The release is not excluded, since a build with no network has to use the Cython at hand.
# Delete `store_before_dropping` when pyproject.toml asks for 3.3.1 or later.
CYTHON_THAT_DROPS_FIRST = "3.3.0"
DROP_THEN_STORE = re.compile(r"__Pyx_DECREF\((?:\(PyObject \*\))?(.*->\w+)\);\n +\1 = (.*);")


def store_before_dropping(source: Path) -> None:
    """Make the C++ of Cython 3.3.0 store first, and leave that of other releases alone.

    Dropping a resource can release the GIL or run Python. Whoever then read the attribute would
    get an object that is being destroyed.
    """
    if Cython.__version__ != CYTHON_THAT_DROPS_FIRST:
        return
    text, count = DROP_THEN_STORE.subn(r"__Pyx_DECREF_SET(\1, \2);", source.read_text("utf-8"))
    if count:
        source.write_text(text, "utf-8")


def cuda_includes() -> list[str]:
    """Find the driver's headers in wheels, or else in an installed toolkit, of either major."""
    choices = [
        [Path(entry, "nvidia", x) for x in wheels] for wheels in WHEELS for entry in sys.path
    ]
    toolkits = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    for roots in [*choices, *([Path(toolkit)] for toolkit in toolkits)]:
        folders = [root / "include" for root in roots]
        if all(any((folder / name).is_file() for folder in folders) for name in HEADERS):
            return list(map(str, folders))
    raise SystemExit(
        "cuda.h and cudaProfiler.h were not found. Build with isolation (pip's default), "
        "or set CUDA_HOME to a CUDA 12 or 13 toolkit."
    )


class Build(build_ext):
    """Runs Cython only when extensions are built, so that an sdist holds no generated C++."""

    def run(self) -> None:
        generated = cythonize(
            self.extensions,
            build_dir="build/cython",
            include_path=[str(SOURCES)],
            compiler_directives=DIRECTIVES,
            nthreads=JOBS,
        )
        sources = {extension.name: extension.sources for extension in generated}
        for extension in self.extensions:
            extension.sources = sources[extension.name]
            store_before_dropping(Path(extension.sources[0]))
            extension.include_dirs += cuda_includes()
        self.parallel = JOBS
        super().run()


if __name__ == "__main__":
    setup(
        ext_modules=[
            Extension(
                ".".join(path.relative_to(SOURCES).with_suffix("").parts),
                [str(path)],
                language="c++",
                depends=[REFCOUNT],
                extra_compile_args=FLAGS,
            )
            for path in sorted(SOURCES.rglob("*.pyx"))
        ],
        cmdclass={"build_ext": Build},
    )
