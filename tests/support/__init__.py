"""What many tests share."""

import functools
import hashlib
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from cuda.core import Device, LaunchConfig, Program, launch

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
ONE_THREAD = LaunchConfig(grid=1, block=1)

_CALL = """
import pickle, runpy, sys
if __name__ == "__main__":
    file, name, arguments = sys.argv[1:]
    runpy.run_path(file)[name].__wrapped__(**pickle.loads(bytes.fromhex(arguments)))
"""


def run_python(*arguments, env=None, check=True, timeout=150, cwd=None):
    """Run Python in a fresh process. An `env` value of None removes the variable."""
    merged = {**os.environ, **(env or {})}
    merged["PYTHONPATH"] = os.pathsep.join(filter(None, [merged.get("PYTHONPATH"), str(TESTS)]))
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=timeout,
        cwd=cwd,
    )
    assert not check or result.returncode == 0, f"exit {result.returncode}\n{result.stderr}"
    return result


def in_child(test=None, **env):
    """Run a test in a fresh process, with these variables set. Its arguments must pickle."""
    if test is None:
        return functools.partial(in_child, **env)

    @functools.wraps(test)
    def run(**arguments):
        values = {name: value() if callable(value) else value for name, value in env.items()}
        packed = pickle.dumps(arguments).hex()
        file = inspect.getfile(test)
        print(run_python("-c", _CALL, file, test.__name__, packed, env=values).stdout, end="")

    return run


def build_library(name, *sources, flags=()):
    """Compile C++ files into a shared library, once for each content. Return its path."""
    read = [*sources, *sorted(sources[0].parent.glob("*.h"))]
    content = b"".join([repr(flags).encode(), *(path.read_bytes() for path in read)])
    digest = hashlib.sha256(content).hexdigest()[:16]
    folder = Path(tempfile.gettempdir(), f"cuda-core-tests-{os.getuid()}", digest)
    library = folder / name
    if not library.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = folder / f"{os.getpid()}.draft"
        command = ["g++", "-std=c++17", "-shared", "-fPIC", f"-Wl,-soname,{name}", *flags]
        subprocess.run([*command, *sources, "-o", draft], check=True)
        draft.replace(library)
    return library


def kernel_from(source, name="k", target="cubin", **options):
    """Compile C++ for the current device, and return one of its kernels."""
    return Program(source, "c++", options).compile(target).get_kernel(name)


def upload(array, stream):
    buffer = Device().allocate(array.nbytes, stream=stream)
    buffer.copy_from(array, stream=stream)
    return buffer


def download(buffer, dtype, stream):
    array = buffer.copy_to(np.empty(buffer.size // np.dtype(dtype).itemsize, dtype), stream=stream)
    stream.sync()
    return array


def run_for(dtype, count, stream, kernel, *args, config=ONE_THREAD):
    """Launch a kernel whose first parameter is a zeroed array, and return that array."""
    out = upload(np.zeros(count, dtype), stream)
    launch(stream, config, kernel, out, *args)
    return download(out, dtype, stream)
