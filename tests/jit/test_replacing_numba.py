"""Programs written for numba-cuda run unedited, whether or not it or numba is installed."""

import importlib.util
import os
import textwrap

import pytest

from support import run_python

HAS_NUMBA = importlib.util.find_spec("numba") is not None
needs_numba = pytest.mark.skipif(not HAS_NUMBA, reason="needs numba")

# Each world is made by a sitecustomize, which also shows that `run` keeps an existing one.
NO_NUMBA = """
import sys
from importlib.machinery import PathFinder
class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name == "numba" else PathFinder.find_spec(name, path, target)
sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
"""
# numba-cuda is found through such a finder. Ours must answer before it is asked.
WITH_A_REDIRECTOR = """
import sys
class Redirector:
    def find_spec(self, name, path=None, target=None):
        assert not name.startswith("numba.cuda"), name
sys.meta_path.insert(0, Redirector())
"""
WORLDS = [
    pytest.param(NO_NUMBA, id="no_numba"),
    pytest.param("", id="installed", marks=needs_numba),
    pytest.param(WITH_A_REDIRECTOR, id="redirected", marks=needs_numba),
]


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a script, in a folder whose name has a space."""
    folder = tmp_path / "my programs"
    folder.mkdir()

    def run(script, *command, world="", check=True, **env):
        (folder / "program.py").write_text(textwrap.dedent(script))
        (folder / "sitecustomize.py").write_text(world)
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        env = {"CUDA_CORE_JIT_TARGET": "cpu", "PYTHONPATH": path, **env}
        command = command or ("-m", "cuda.core", "run", "program.py")
        return run_python(*command, env=env, cwd=folder, check=check)

    return run


PROGRAM = """
    import multiprocessing, subprocess, sys, warnings
    import numpy as np
    import numba.cuda.random
    from numba import cuda, float32, guvectorize, types, vectorize
    from numba.core.errors import NumbaPerformanceWarning, TypingError
    from numba.cuda import libdevice
    from numba.cuda.cudadrv.devicearray import DeviceNDArray
    from numba.cuda.extending import overload

    def root(x):
        raise NotImplementedError

    @overload(root)
    def choose(x):
        if isinstance(x, cuda.types.Float):
            return lambda x: libdevice.sqrtf(x)

    @cuda.jit(types.void(float32[::1]))
    def roots(x):
        stage = numba.cuda.shared.array(4, float32)
        stage[cuda.threadIdx.x] = root(x[cuda.grid(1)])
        cuda.syncthreads()
        x[cuda.grid(1)] = stage[3 - cuda.threadIdx.x]

    @vectorize([float32(float32, float32)], target="cuda")
    def add(a, b):
        return a + b

    @guvectorize(["void(f4[:], f4[:])"], "(n)->()", target="cuda", nopython=True)
    def total(row, out):
        out[0] = row.sum()

    def compute():
        x = np.array([1, 4, 9, 16], "f4")
        with warnings.catch_warnings(record=True, action="always") as caught:
            roots[1, 4](x)
        assert [issubclass(w.category, NumbaPerformanceWarning) for w in caught] == [True, True]
        sums = add(cuda.to_device(x), x)
        assert isinstance(sums, DeviceNDArray)
        return cuda.jit.__module__, x.tolist(), float(total(sums.copy_to_host()))

    if __name__ == "__main__":
        print(compute())
        try:
            cuda.jit("void()")(lambda: open)
        except TypingError:
            print("refused")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(compute), flush=True)
        subprocess.run([sys.executable, "-c", "import numba; print(numba.cuda.jit.__module__)"])
"""


@pytest.mark.parametrize("world", WORLDS[:2])
def test_a_program_and_its_children_run_unedited(run, target, world):
    result = str(("cuda.core.jit", [4.0, 3.0, 2.0, 1.0], 20.0))
    lines = run(PROGRAM, world=world, CUDA_CORE_JIT_TARGET=target).stdout.splitlines()
    assert lines == [result, "refused", result, "cuda.core.jit"]


@pytest.mark.parametrize("world", WORLDS)
def test_every_module_loads_and_an_internal_names_its_alternative(run, world):
    script = """
        import importlib, pytest
        from cuda.core import jit
        from cuda.core.jit._replacement.table import MODULES
        jit.replace_numba()
        jit.replace_numba()
        for name in MODULES:
            exec(f"from {name} import *", {})
        from numba import cuda
        assert cuda.jit is jit.jit and cuda.random is jit.random and cuda.float32x4 is jit.float32x4
        from numba.cuda import cg, fp16
        from numba.cuda._internal.cuda_bf16 import __hadd
        assert (cg.this_grid, fp16.hadd, __hadd) == (jit.cg.this_grid, jit.fp16.hadd, jit.bf16.hadd)
        assert cuda.cudadrv.driver.Stream is jit.driver.Stream and "to_device" in dir(cuda)
        for statement, message in {
            "import numba.cuda.cudadrv.nvvm": "numba.cuda.cudadrv.nvvm is not.*Program",
            "from numba.cuda import cudaimpl": "numba.cuda.cudaimpl is not.*jit.extending",
            "from numba.cuda.compiler import CUDACompiler": "CUDACompiler is not.*cuda.compile",
            "from numba.cuda.simulator.kernel import x": "NUMBA_ENABLE_CUDASIM",
        }.items():
            with pytest.raises(ImportError, match=message):
                exec(statement)
        with pytest.raises(AttributeError, match="numba.cuda.nvvm is not offered"):
            cuda.nvvm
    """
    run(script, "program.py", world=world)


def test_without_numba_its_cpu_side_is_said_to_be_missing(run):
    script = """
        import numba
        for use in ("from numba import njit", "import numba.typed", "numba.vectorize([])"):
            try:
                exec(use)
            except ImportError as error:
                print(str(error).endswith("pip install numba"))
    """
    assert run(script, world=NO_NUMBA).stdout.split() == ["True"] * 3


@needs_numba
def test_numbas_cpu_side_is_untouched_and_may_be_imported_first(run):
    script = """
        import numba, numpy as np
        from numba import vectorize
        numba.config.CUDA_LOW_OCCUPANCY_WARNINGS = 0
        before = dict(vars(numba))
        from cuda.core import jit
        jit.replace_numba()
        assert all(vars(numba)[name] is value for name, value in before.items())
        assert jit.config.CUDA_WARN_ON_IMPLICIT_COPY and not jit.config.CUDA_LOW_OCCUPANCY_WARNINGS
        twice = numba.njit(lambda x: 2 * x)
        assert twice(2) == 4 and type(twice).__name__ == "CPUDispatcher"
        ufunc = vectorize(["f8(f8)"], target="cuda")(lambda x: twice(x))
        assert ufunc(np.ones(2)).tolist() == [2, 2]
    """
    run(script, "program.py")


def test_it_is_too_late_once_numba_cuda_is_imported(run):
    script = """
        import sys, types
        sys.modules["numba.cuda"] = types.ModuleType("numba.cuda")
        from cuda.core import jit
        jit.replace_numba()
    """
    assert "RuntimeError: numba.cuda has already" in run(script, "program.py", check=False).stderr


SETTINGS = """
    import os
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    import numba
    os.environ["NUMBA_CUDA_NRT_STATS"] = "1"
    from numba import config, cuda
    from cuda.core.jit import config as ours

    assert cuda.config is config and config.ENABLE_CUDASIM and ours.target == "cpu"
    assert ours.CUDA_NRT_STATS and not ours.CUDA_WARN_ON_IMPLICIT_COPY
    assert ours.CUDA_DEFAULT_PTX_CC == (8, 0) and config.CUDA_LOW_OCCUPANCY_WARNINGS
    function = cuda.jit(lambda x: x + 1, device=True)
    assert function(1) == 2 and function.targetoptions["debug"]
    assert function.targetoptions["opt"] is False
    config.CUDA_ENABLE_NRT = False
    config.CUDA_ENABLE_PYNVJITLINK = config.ANYTHING_ELSE = 1
    config.ENABLE_CUDASIM = 0
    config.DISABLE_CUDA = 1
    assert not ours.CUDA_ENABLE_NRT and ours.target == "cuda" and not cuda.is_available()
"""


@pytest.mark.parametrize("world", WORLDS[:2])
def test_numbas_variables_and_settings_take_effect(run, world):
    variables = {"CUDA_WARN_ON_IMPLICIT_COPY": 0, "CUDA_DEBUGINFO": 1, "OPT": 0}
    variables = {f"NUMBA_{name}": value for name, value in variables.items()}
    run(
        SETTINGS, world=world, CUDA_CORE_JIT_TARGET=None, NUMBA_CUDA_DEFAULT_PTX_CC=8.0, **variables
    )


def test_they_count_only_once_numba_is_replaced_and_a_bad_one_is_named(run):
    script = """
        from cuda.core import jit
        print(jit.config.target, jit.config.CUDA_LOW_OCCUPANCY_WARNINGS)
        jit.replace_numba()
    """
    env = {"CUDA_CORE_JIT_TARGET": None, "NUMBA_ENABLE_CUDASIM": "perhaps"}
    result = run(script, "program.py", check=False, **env)
    assert result.stdout == "cuda False\n"
    assert "ValueError: NUMBA_ENABLE_CUDASIM must be true or false" in result.stderr


def test_a_memory_manager_and_the_default_stream_come_from_variables(run):
    script = """
        from numba import cuda
        class _numba_memory_manager(cuda.HostOnlyCUDAMemoryManager):
            memalloc = get_ipc_handle = interface_version = None
            def initialize(self): pass
            def get_memory_info(self): return "the manager's"
        if __name__ == "__main__":
            from cuda.core import PER_THREAD_DEFAULT_STREAM, _stream
            print(cuda.current_context().get_memory_info())
            print(_stream.default_stream() is PER_THREAD_DEFAULT_STREAM)
    """
    env = {"NUMBA_CUDA_MEMORY_MANAGER": "program", "NUMBA_CUDA_PER_THREAD_DEFAULT_STREAM": 1}
    assert run(script, world=NO_NUMBA, **env).stdout == "the manager's\nTrue\n"


def test_numbas_own_memory_manager_can_be_installed_and_derived_from(run):
    script = """
        import numpy as np
        from numba import cuda
        from numba.cuda.cudadrv.driver import NumbaCUDAMemoryManager

        sizes = []

        class Counting(NumbaCUDAMemoryManager):
            def memalloc(self, size):
                sizes.append(size)
                return super().memalloc(size)

        @cuda.jit
        def double(x):
            x[cuda.grid(1)] *= 2

        for manager in (Counting, NumbaCUDAMemoryManager):
            cuda.set_memory_manager(manager)
            cuda.close()
            x = cuda.to_device(np.arange(3, dtype="i4"))
            double[1, 3](x)
            free, total = cuda.current_context().get_memory_info()
            print(x.copy_to_host(), sizes, 0 < free <= total)
    """
    assert run(script, world=NO_NUMBA).stdout == "[0 2 4] [12] True\n" * 2


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]])
@pytest.mark.parametrize(
    "start", [["-O", "-m", "cuda.core"], ["-Om", "cuda.core"], ["-Omcuda.core"]]
)
def test_run_is_as_python_is(run, start, program):
    script = """
        import sys
        print(__name__, sys.argv[1:], sys.flags.optimize, "cuda.core" in sys.modules)
        sys.exit(3)
    """
    result = run(script, *start, "run", *program, "-h", "a b", check=False)
    assert (result.returncode, result.stdout) == (3, "__main__ ['-h', 'a b'] 1 False\n")


def test_run_says_what_it_needs(run):
    assert "usage: " in run("", "-m", "cuda.core", "run", check=False).stderr
    assert "-I and -S" in run("", "-m", "cuda.core", "run", "-I", "program.py", check=False).stderr
